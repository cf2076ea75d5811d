//! `alert_timeline_test`: one instance's state at every step.

use super::alerts::describe;
use super::coverage::{Assertion, Evidence};
use super::file::TimelineCase;
use super::group::Run;
use super::outcome::GroupOutcome;
use crate::alert::State;
use crate::diagnostic::Diagnostic;
use crate::labels::ALERT_NAME;
use crate::replay::engine::{Engine, History, InstanceHistory, Options, World};
use crate::report::{strip, style};
use crate::time::{Duration, Timestamp};

/// The times from which each state holds.
type Changes = Vec<(Timestamp, State)>;

pub fn check(run: &Run<'_>, case: &TimelineCase, outcome: &mut GroupOutcome) {
    let start = run.steps.start;
    let first_step_from =
        |offset: Duration| start + ((Timestamp::EPOCH + offset).ceil_to(run.steps.step) - Timestamp::EPOCH);
    let (from, to) = (first_step_from(case.states[0].0), run.step_at(case.until));
    let expected: Changes = case.states.iter().map(|(offset, state, _)| (first_step_from(*offset), *state)).collect();
    let is_skipped =
        |index: &usize| expected.get(index + 1).map_or(expected[*index].0 > to, |next| next.0 == expected[*index].0);
    if let Some(skipped) = (0..expected.len()).find(is_skipped) {
        let message = format!("no evaluation falls where this state is expected; they are {} apart", run.steps.step);
        return outcome.failures.push(Diagnostic::error(message).at(case.states[skipped].2.clone()));
    }
    let chosen = match instance(run, case, from, to) {
        Ok(chosen) => chosen,
        Err(failure) => return outcome.failures.push(failure),
    };
    if chosen.is_none()
        && run.histories(&case.alertname).flat_map(|history| &history.instances).any(|it| !it.stretches.is_empty())
    {
        outcome.warnings.push(
            super::suite::warning("`labels` picks none of this alert's instances").at(case.alertname.location.clone()),
        );
    }
    let actual = changes(chosen.map(|(_, instance)| instance), from, to);
    let state_at = |changes: &Changes, time| changes.partition_point(|(start, _)| *start <= time) - 1;
    let differs = |time: &Timestamp| expected[state_at(&expected, *time)].1 != actual[state_at(&actual, *time)].1;
    let Some(time) = expected.iter().chain(&actual).map(|(time, _)| *time).filter(differs).min() else {
        let history = chosen.map(|(history, _)| history).or_else(|| run.histories(&case.alertname).next());
        return outcome.evidence.extend(
            history.into_iter().flat_map(|history| assertions(&actual).map(|it| Evidence::new(history, run, it))),
        );
    };

    let (_, wanted, location) = &case.states[state_at(&expected, time)];
    let message = format!(
        "{} is {} at {}, not {}",
        &*case.alertname,
        actual[state_at(&actual, time)].1.word(),
        time - start,
        wanted.word()
    );
    let cells = strip::cells(from, to, run.steps.step);
    let line = |title, changes| format!("{title} {} {} {}\n", from - start, strip::draw(cells, changes), to - start);
    let pointer = " ".repeat(format!("expected {} ", from - start).len() + cells.count_through(time) - 1);
    let strips =
        format!("{}{}{pointer}^\n{}\n", line("expected", &expected), line("actual  ", &actual), strip::legend());
    let listed: Vec<_> = actual.iter().map(|(time, state)| format!("{}: {}", *time - start, state.word())).collect();
    let failure =
        Diagnostic::error(message).at(location.clone()).why(style::plain(&strips) + &explain(run, case, chosen, time));
    outcome
        .failures
        .push(failure.help(format!("what happened, to paste if it is right:\nexp_states: {{{}}}", listed.join(", "))));
}

fn changes(instance: Option<&InstanceHistory>, from: Timestamp, to: Timestamp) -> Changes {
    let later = instance
        .iter()
        .flat_map(|instance| &instance.stretches)
        .filter(|stretch| stretch.start > from && stretch.start <= to);
    let mut changes = vec![(from, instance.map_or(State::Unknown, |instance| instance.state_at(from)))];
    changes.extend(later.map(|stretch| (stretch.start, stretch.state)));
    changes.dedup_by_key(|(_, state)| *state);
    changes
}

type Chosen<'a> = Option<(&'a History, &'a InstanceHistory)>;

/// The instance that the case's labels pick. One that never existed is unknown throughout.
fn instance<'a>(
    run: &'a Run<'_>,
    case: &'a TimelineCase,
    from: Timestamp,
    to: Timestamp,
) -> Result<Chosen<'a>, Diagnostic> {
    let has_labels =
        |instance: &InstanceHistory| case.labels.iter().all(|(name, value)| instance.labels.value(name) == value);
    let all = run
        .histories(&case.alertname)
        .flat_map(|history| history.instances.iter().map(move |instance| (history, instance)));
    let mut found: Vec<_> =
        all.filter(|(_, instance)| has_labels(instance) && !instance.stretches.is_empty()).collect();
    // Missing telemetry always has an instance for the empty label set, which is not the one meant while it stays quiet.
    if found.len() > 1 && *run.jobs[found[0].0.job].rule.name != *case.alertname {
        let size = |instance: &InstanceHistory| instance.labels.iter().count();
        let fewest = found.iter().map(|(_, instance)| size(instance)).min();
        let has_larger = found.iter().any(|(_, instance)| Some(size(instance)) > fewest);
        found.retain(|(_, instance)| {
            !has_larger
                || Some(size(instance)) > fewest
                || changes(Some(instance), from, to).iter().any(|(_, state)| state.is_active())
        });
    }
    if found.len() < 2 {
        return Ok(found.pop());
    }
    let listed: Vec<_> =
        found.iter().take(10).map(|(_, instance)| instance.labels.without(ALERT_NAME).to_string()).collect();
    let failure = Diagnostic::error(format!("{} has {} instances that this could mean", &*case.alertname, found.len()))
        .why(listed.join("\n"));
    Err(failure
        .at(case.alertname.location.clone())
        .help("pick one with `labels`; an empty value picks one without that label".to_owned()))
}

/// Runs the alert again, to see its conditions at a step that was not known to matter the first time.
fn explain(run: &Run<'_>, case: &TimelineCase, chosen: Chosen<'_>, time: Timestamp) -> String {
    let first = run.world.options;
    let probes = [(case.alertname.to_string(), vec![time])].into_iter().collect();
    let options = Options {
        settings: first.settings,
        external: first.external.clone(),
        resets: first.resets,
        probes,
        ..Options::default()
    };
    let mut engine = Engine::new(run.jobs, run.schedule, World::new(&options, run.input.clone(), true));
    engine.run(chosen.map_or_else(
        || run.histories(&case.alertname).map(|history| history.job).collect(),
        |(history, _)| vec![history.job],
    ));
    let histories =
        engine.world.histories.iter().filter(|history| chosen.is_none_or(|(chosen, _)| chosen.job == history.job));
    let mut snapshots = histories.flat_map(|history| &history.snapshots);
    let Some((_, chosen)) = chosen else {
        let conditions = snapshots
            .find(|snapshot| snapshot.instances.is_empty())
            .map(|snapshot| crate::report::words::conditions(&snapshot.without_instances, &[], "  "));
        return format!(
            "no instance with these labels ever had data\n{}",
            style::plain(&conditions.unwrap_or_default())
        );
    };
    let found = snapshots.flat_map(|snapshot| &snapshot.instances).find(|instance| instance.labels == chosen.labels);
    found.map_or(String::new(), |instance| format!("at {} {}", time - run.steps.start, describe(run, instance)))
}

fn assertions(states: &Changes) -> impl Iterator<Item = Assertion> {
    let has = |wanted: fn(State) -> bool| states.iter().any(|(_, state)| wanted(*state));
    let is_released = states.windows(2).any(|pair| pair[0].1.is_alerting() && !pair[1].1.is_alerting());
    let made = [
        (Assertion::Firing, has(State::is_alerting)),
        (Assertion::Silent, has(|state| !state.is_alerting())),
        (Assertion::Hold, has(|state| state == State::Held)),
        (Assertion::Release, is_released),
    ];
    made.into_iter().filter_map(|(assertion, is_made)| is_made.then_some(assertion))
}
