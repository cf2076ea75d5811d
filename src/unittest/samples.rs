//! `promql_expr_test`: an expression's result at one time.

use std::collections::BTreeMap;

use super::diff::line_diff;
use super::edges;
use super::file::{ExpectedSample, ExprCase, Leniency, TestGroup};
use super::run::Run;
use super::suite::Suite;
use crate::diagnostic::Diagnostic;
use crate::eval::{Element, QueryResult, Viewpoint, instant_query};
use crate::labels::Labels;
use crate::number;
use crate::promql::{Expr, parse_labels};
use crate::replay::unmatched;
use crate::report::words;
use crate::rules::Slo;
use crate::series::Turn;
use crate::verdict::Verdict;

pub fn parse(suite: &Suite<'_>, test: &TestGroup, case: &ExprCase) -> Result<Expr, Diagnostic> {
    let Some(text) = &case.expr else {
        return Err(Diagnostic::error("an expression test needs `expr`").at(case.location.clone()));
    };
    Slo::parse_query(text, &suite.tested.written.slos(), test.counting).map_err(|error| text.diagnose(error))
}

pub fn check(run: &Run<'_>, case: &ExprCase, query: &Expr) -> Result<(), Diagnostic> {
    let setup = &run.setup;
    let failed = |failure| {
        Diagnostic::error(format!("the expression failed at {}: {failure}", case.eval_time)).at(case.location.clone())
    };
    let viewpoint = Viewpoint { now: setup.inputs.steps.last(), turn: Turn::Last };
    let time = setup.start() + case.eval_time;
    let result = instant_query(&run.outcome.store, query, time, viewpoint, setup.options.settings).map_err(failed)?;
    let elements = if let QueryResult::Vector(elements) = &result { elements.clone() } else { Vec::new() };
    let mut unclaimed: BTreeMap<_, _> = result.into_samples().map_err(failed)?.into_iter().collect();
    let actual_lines = unclaimed.iter().map(|(labels, value)| line(labels, *value)).collect();

    let mut expected_lines = Vec::new();
    let mut problems = Vec::new();
    let mut first_at_fault = None;
    for sample in &case.expected {
        let labels = labels_of(sample)?;
        expected_lines.push(line(&labels, sample.value));
        let instead = match unclaimed.remove(&labels) {
            Some(value) if is_close(sample.value, value, case.leniency) => continue,
            Some(value) => other_value(sample.value, value, case.leniency),
            None => why_absent(elements.iter().find(|element| element.labels == labels), query),
        };
        problems.push(format!("{labels}: expected {}, {instead}", number::plain(sample.value)));
        first_at_fault.get_or_insert(&sample.location);
    }
    for (labels, value) in unclaimed {
        problems.push(format!("{labels}: not expected, got {}", number::plain(value)));
    }
    if problems.is_empty() {
        return Ok(());
    }
    problems.extend(unmatched(query.selectors(), &run.outcome.store));
    Err(Diagnostic::error(format!("the expression gives another result at {}", case.eval_time))
        .why(problems.join("\n") + &edges::of_query(run, query, time))
        .at(first_at_fault.unwrap_or(&case.location).clone())
        .with_help(setup.suite.options.shows_diff.then(|| line_diff(expected_lines, actual_lines))))
}

fn line(labels: &Labels, value: f64) -> String {
    format!("{labels} {}\n", number::plain(value))
}

fn labels_of(sample: &ExpectedSample) -> Result<Labels, Diagnostic> {
    if sample.is_histogram {
        return Err(Diagnostic::error("native histogram samples are not supported").at(sample.location.clone()));
    }
    match &sample.labels {
        Some(text) => parse_labels(text).map_err(|error| text.diagnose(error)),
        None => Ok(Labels::default()),
    }
}

fn is_close(expected: f64, actual: f64, leniency: Leniency) -> bool {
    let is_neighbour = expected.next_up() == actual || expected.next_down() == actual;
    if expected == actual || (leniency.allows_last_bit && is_neighbour) {
        return true;
    }
    // promtool lets no NaN match. A tolerance is our own, and so can.
    if expected.is_nan() && actual.is_nan() {
        return leniency.tolerance > 0.0;
    }
    let distance = (expected - actual).abs();
    distance.is_finite() && distance <= leniency.tolerance * expected.abs().max(actual.abs()).max(1.0)
}

fn other_value(expected: f64, actual: f64, leniency: Leniency) -> String {
    let mut text = format!("got {}", number::plain(actual));
    if is_close(expected, actual, Leniency { tolerance: 1e-9, ..leniency }) {
        text += "; `match: {tolerance: 1e-9}` would accept that";
    }
    text
}

fn why_absent(element: Option<&Element>, query: &Expr) -> String {
    let Some(element) = element else { return "but there is no such element".to_owned() };
    match element.verdict {
        Verdict::Unknown(gap) => {
            format!("but it is unknown: {}", words::gap(gap, element.selector.as_deref(), query.looks_like_ratio()))
        }
        Verdict::False if element.value.is_nan() => "but it is false".to_owned(),
        Verdict::False => format!("but it is false, with the value {}", number::plain(element.value)),
        Verdict::True => "but it is listed twice".to_owned(),
    }
}
