//! Runs the rules over one test's series, and then its cases.

use super::dispatched::Dispatched;
use super::file::TestGroup;
use super::inputs::Inputs;
use super::outcome::TestResult;
use super::run::{EvaluatedTest, Setup};
use super::suite::Suite;
use super::unseen::{ignored_intervals, later_failures};
use super::{alerts, notifications, samples, timeline};
use crate::base::diagnostic::{Diagnostic, InputError};
use crate::base::time::Timestamp;
use crate::commands::replay::bound_off_edge;
use crate::model::series::Store;
use crate::run::engine::Wanted;
use crate::syntax::promql::Expr;

/// Runs a test, and warns of what it does not show.
pub fn run(suite: &Suite<'_>, test: &TestGroup, result: &mut TestResult) -> Result<(), InputError> {
    let inputs = Inputs::read(suite, test, test.last_time(), &mut result.warnings)?;
    let resets = test.resets_from(inputs.steps.start);
    let run = judge(Setup::new(suite, test, &inputs, &resets), test, result)?;
    if result.failures.is_empty() && !run.setup.is_replayed() {
        result.about_intervals = ignored_intervals(&run, test);
        result.warnings.extend(later_failures(&run.setup, test));
    }
    // Series that were made for other alerts say nothing of an SLO.
    let may_have_result = suite.rules.may_have_result_on(inputs.series.label_sets());
    let mut asked_about = suite.worth_asking(test, &may_have_result);
    if asked_about.is_empty() {
        asked_about = may_have_result;
    }
    for slo in suite.rules.slos_called_by(&asked_about) {
        let off_edge = bound_off_edge(slo, &run.outcome.store);
        result.warnings.extend(off_edge.map(|message| Diagnostic::warning(message).at(slo.name.location.clone())));
    }
    Ok(())
}

/// An error is what kept the cases from being checked.
pub fn judge<'a>(setup: Setup<'a>, test: &TestGroup, result: &mut TestResult) -> Result<EvaluatedTest<'a>, InputError> {
    let suite = setup.suite;
    let queries: Vec<_> = test.expr_cases.iter().map(|case| samples::parse(suite, test, case)).collect();
    let outcome = setup.evaluate(&wanted(&setup, test, queries.iter().flatten()));
    let run = EvaluatedTest { setup, outcome };
    if suite.options.dumps_series {
        result.series = dump(&run.outcome.store, run.setup.start());
    }
    // A server goes on when a rule fails.
    if !run.outcome.failures.is_empty() && !run.setup.is_replayed() {
        return Err(first_failures(&run));
    }
    for case in &test.alert_cases {
        alerts::check(&run, case, result);
    }
    for (case, query) in test.expr_cases.iter().zip(queries) {
        if let Err(failure) = query.and_then(|query| samples::check(&run, case, &query, test.interval)) {
            result.failures.push(failure);
        }
    }
    if !test.timeline_cases.is_empty() {
        let instances = timeline::Instances::of(&run);
        for case in &test.timeline_cases {
            if let Err(failure) = timeline::check(&run, &instances, case, result) {
                result.failures.push(failure);
                result.evidence.extend(suite.failed(&case.alertname));
            }
        }
    }
    if !test.notification_cases.is_empty() {
        let dispatched = Dispatched::new(&run, test)?;
        for case in &test.notification_cases {
            let earlier_failures = result.failures.len();
            notifications::check(&run, &dispatched, case, result);
            if result.failures.len() > earlier_failures {
                result.evidence.extend(case.alertname.iter().flat_map(|name| suite.failed(name)));
            }
        }
    }
    Ok(run)
}

/// The alerts that the cases name or that could fire, what the annotations and the queries read, and whatever else could fail.
fn wanted<'q>(setup: &Setup<'_>, test: &TestGroup, queries: impl Iterator<Item = &'q Expr>) -> Wanted {
    let suite = setup.suite;
    let may_have_result = suite.rules.may_have_result_on(setup.inputs.series.label_sets());
    let mut alerts: Vec<_> =
        may_have_result.iter().copied().filter(|id| suite.rules.rule(*id).alert.is_some()).collect();
    alerts.extend(suite.worth_asking(test, &may_have_result));
    let mut wanted =
        Wanted { rules: alerts, reads: suite.annotation_reads.clone(), may_fail: may_have_result, ..Wanted::default() };
    wanted.reads.is_open_ended |= suite.options.dumps_series;
    for query in queries {
        wanted.reads.add(query);
    }
    for case in &test.alert_cases {
        if let Some(name) = &case.alertname {
            wanted.snapshots.entry(name.to_string()).or_default().push(setup.step_at(case.eval_time));
        }
    }
    wanted
}

/// Like promtool, a test stops at the first evaluation at which a rule fails.
fn first_failures(run: &EvaluatedTest<'_>) -> InputError {
    let earliest = run.outcome.failures.values().map(|failures| failures.first).min();
    let mut errors = Vec::new();
    for (id, failures) in run.outcome.failures.iter().filter(|(_, failures)| Some(failures.first) == earliest) {
        let rule = run.setup.suite.rules.rule(*id);
        let time = failures.first - run.setup.start();
        let message = format!("the rule `{}` failed at {time}: {}", &*rule.name, failures.message);
        errors.push(Diagnostic::error(message).at(rule.expr.text.location.clone()));
    }
    InputError(errors)
}

fn dump(store: &Store, start: Timestamp) -> String {
    let mut all: Vec<_> = store.iter().filter(|series| !series.values.is_empty()).collect();
    all.sort_by_key(|series| &series.labels);
    let mut out = String::new();
    for series in all {
        out += &format!("    {} ", series.labels);
        for (index, time) in series.samples.times.iter().enumerate() {
            out += &format!(" {}@{}", series.value(index), time - start);
        }
        out.push('\n');
    }
    out
}
