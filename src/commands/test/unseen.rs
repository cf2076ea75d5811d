//! What a server would make of a passing test's series, and the test does not show.

use super::file::TestGroup;
use super::inputs::Inputs;
use super::run::{EvaluatedTest, Setup};
use crate::base::diagnostic::{Diagnostic, Level, Location};
use crate::base::labels::Labels;
use crate::base::time::{Duration, Timestamp};
use crate::model::rules::{Group, RuleId};
use crate::run::engine::{Options, Outcome, Schedule, Wanted};

/// Values such as `1x1000000` are a way to say "for ever".
const MAX_LATER_STEPS: usize = 10_000;

/// A test runs every group at its `evaluation_interval`. This warns where a group's own would give a case another
/// result, and notes a slower group that happens not to.
pub fn ignored_intervals(run: &EvaluatedTest<'_>, test: &TestGroup) -> Option<Diagnostic> {
    let Setup { suite, inputs, .. } = run.setup;
    let step = inputs.steps.step;
    let has_own_interval = |group: &&Group| group.interval.is_some_and(|interval| interval != step);
    if !suite.has_own_intervals {
        return None;
    }
    let groups_behind = |alerts: Vec<RuleId>| {
        let rules = suite.rules.dependencies().closure(alerts);
        rules.into_iter().map(|id| suite.rules.group(id)).filter(has_own_interval)
    };
    let asserted = suite.worth_asking(test, &suite.rules.may_have_result_on(inputs.series.label_sets()));
    let slowest = groups_behind(asserted.clone()).max_by_key(|group| group.interval)?;
    let schedule = Schedule::OwnIntervals { from: inputs.steps.start, to: inputs.steps.last() };
    let server = Setup { suite, inputs, options: Options { schedule, ..run.setup.options.clone() } };
    let on_server = server.evaluate(&Wanted { rules: asserted, ..Wanted::default() });

    for Checked { alert, offset, location } in checked_times(test) {
        let time = run.setup.step_at(offset);
        let (tested, real) = (alerting(&run.outcome, alert, time), alerting(&on_server, alert, time));
        let slowest = groups_behind(suite.rules.raising(alert).to_vec()).max_by_key(|group| group.interval);
        if let Some(group) = slowest
            && tested != real
        {
            let instead = match (tested.is_empty(), real.is_empty()) {
                (_, true) => format!("would not be firing at {offset}"),
                (true, _) => format!("would be firing at {offset}"),
                (false, false) => format!("would have other instances at {offset}"),
            };
            let why = format!("at the group's own interval, {alert} {instead}");
            return Some(ignored(Level::Warning, group, step).why(why).at(location.clone()));
        }
    }
    if slowest.interval > Some(step) {
        let why = "these cases come out the same at the group's own interval".to_owned();
        return Some(ignored(Level::Note, slowest, step).why(why).at(slowest.name.location.clone()));
    }
    None
}

fn ignored(level: Level, group: &Group, step: Duration) -> Diagnostic {
    let own = group.interval.unwrap_or(step);
    let message = format!(
        "tests ignore a group's own `interval`: `{}` runs every {own} on a server, and every {step} here",
        &*group.name
    );
    Diagnostic::new(level, message).with_help(format!("to test it as it runs, set `evaluation_interval: {own}`"))
}

/// A time at which a case looks at an alert.
struct Checked<'a> {
    alert: &'a str,
    offset: Duration,
    location: &'a Location,
}

fn checked_times(test: &TestGroup) -> Vec<Checked<'_>> {
    let mut all = Vec::new();
    for case in &test.alert_cases {
        if let Some(alert) = &case.alertname {
            all.push(Checked { alert, offset: case.eval_time, location: &case.location });
        }
    }
    for case in &test.timeline_cases {
        for state in &case.states {
            all.push(Checked { alert: &case.alertname, offset: state.from, location: &state.location });
        }
    }
    all
}

fn alerting<'o>(outcome: &'o Outcome, alert: &str, time: Timestamp) -> Vec<&'o Labels> {
    let histories = outcome.histories.iter().filter(|history| history.name == alert);
    histories.flat_map(|history| history.alerting_at(time)).collect()
}

/// A test ends at its last `eval_time`, though its series may go on to make a rule fail.
pub fn later_failures(setup: &Setup<'_>, test: &TestGroup) -> Vec<Diagnostic> {
    let Setup { suite, inputs, .. } = *setup;
    let last_step = inputs.steps.last() - inputs.steps.start;
    if inputs.extent < last_step + inputs.steps.step {
        return Vec::new();
    }
    let until = inputs.extent.min(last_step + inputs.steps.step.times(MAX_LATER_STEPS));
    let Ok(longer) = Inputs::read(suite, test, until, &mut Vec::new()) else { return Vec::new() };
    let wanted = Wanted { may_fail: suite.rules.may_have_result_on(longer.series.label_sets()), ..Wanted::default() };
    let outcome = Setup::new(suite, test, &longer, setup.options.resets).evaluate(&wanted);
    let mut warnings = Vec::new();
    for (id, failures) in &outcome.failures {
        let rule = suite.rules.rule(*id);
        let time = failures.first - setup.start();
        let message = format!(
            "the rule `{}` would fail on this test's series at {time}, after its last `eval_time` of {}",
            &*rule.name,
            test.last_time()
        );
        let why = format!("{}: {}", rule.expr.text.location, failures.message);
        warnings.push(Diagnostic::warning(message).why(why).at(test.location.clone()));
    }
    warnings
}
