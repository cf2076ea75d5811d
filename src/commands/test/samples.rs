//! `promql_expr_test`: an expression's result at one time.

use std::collections::BTreeMap;

use super::diff::line_diff;
use super::edges;
use super::file::{ExpectedSample, ExprCase, Leniency, TestGroup};
use super::run::EvaluatedTest;
use super::suite::Suite;
use crate::base::diagnostic::Diagnostic;
use crate::base::histogram::{Histogram, ResetHint, SampleValue};
use crate::base::labels::Labels;
use crate::base::number;
use crate::base::time::Duration;
use crate::base::verdict::{Gap, Verdict};
use crate::model::series::Turn;
use crate::render::unmatched::unmatched;
use crate::render::words;
use crate::run::eval::{Element, QueryResult, Viewpoint, instant_query};
use crate::syntax::promql::{Expr, parse_labels};

/// Prometheus fills a chunk with at least so many histograms.
const FEWEST_IN_CHUNK: usize = 10;

pub fn parse(suite: &Suite<'_>, test: &TestGroup, case: &ExprCase) -> Result<Expr, Diagnostic> {
    let Some(text) = &case.expr else {
        return Err(Diagnostic::error("an expression test needs `expr`").at(case.location.clone()));
    };
    suite.tested.written.parse_query(text, test.counting).map_err(|error| text.diagnose(error))
}

/// `interval` is that of the input series.
pub fn check(run: &EvaluatedTest<'_>, case: &ExprCase, query: &Expr, interval: Duration) -> Result<(), Diagnostic> {
    let setup = &run.setup;
    let failed = |failure| {
        Diagnostic::error(format!("the expression failed at {}: {failure}", case.eval_time)).at(case.location.clone())
    };
    let viewpoint = Viewpoint { now: setup.inputs.steps.last(), turn: Turn::Last };
    let time = setup.start() + case.eval_time;
    let result = instant_query(&run.outcome.store, query, time, viewpoint, setup.options.settings).map_err(failed)?;
    let elements = if let QueryResult::Vector(elements) = &result { elements.clone() } else { Vec::new() };
    let mut unclaimed: BTreeMap<_, _> = result.into_values().map_err(failed)?.into_iter().collect();
    let actual_lines = unclaimed.iter().map(|(labels, value)| line(labels, value)).collect();

    let may_begin_chunk = case.eval_time >= setup.inputs.steps.step.min(interval).times(FEWEST_IN_CHUNK);
    let mut expected_lines = Vec::new();
    let mut problems = Vec::new();
    let mut first_at_fault = None;
    for sample in &case.expected {
        let labels = labels_of(sample)?;
        let expected = value_of(sample)?;
        expected_lines.push(line(&labels, &expected));
        let problem = match unclaimed.remove(&labels) {
            Some(actual) if may_begin_chunk && lacks_only_the_hint(&expected, &actual, case.leniency) => None,
            Some(actual) => difference(&expected, &actual, case.leniency),
            None => {
                let dropped_for_type = || elements.iter().find(|it| it.verdict == Verdict::Unknown(Gap::WrongType));
                let element = elements.iter().find(|element| element.labels == labels).or_else(dropped_for_type);
                let why = why_absent(element, query);
                Some(format!("expected {}, {why}", written(&expected)))
            }
        };
        let Some(problem) = problem else { continue };
        problems.push(format!("{labels}: {problem}"));
        first_at_fault.get_or_insert(&sample.location);
    }
    for (labels, value) in unclaimed {
        problems.push(format!("{labels}: not expected, got {}", written(&value)));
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

fn line(labels: &Labels, value: &SampleValue) -> String {
    format!("{labels} {}\n", written(value))
}

/// Writes a value as a test file would.
fn written(value: &SampleValue) -> String {
    value.histogram().map_or_else(|| value.to_string(), |histogram| histogram.notation())
}

fn value_of(sample: &ExpectedSample) -> Result<SampleValue, Diagnostic> {
    let Some(text) = &sample.histogram else { return Ok(sample.value.into()) };
    let refuse = |message: &str| Diagnostic::error(message).at(text.location.clone());
    if sample.value != 0.0 {
        return Err(refuse("a sample has `value` or `histogram`, never both"));
    }
    match Histogram::from_notation(text.trim()).map_err(|message| refuse(&message))? {
        (histogram, "") => Ok(histogram.into()),
        _ => Err(refuse("`histogram` takes one histogram, with nothing after its braces")),
    }
}

/// Under promtool, the first sample of a chunk has no `not_reset`. Where a chunk ends depends on how well it compresses.
fn lacks_only_the_hint(expected: &SampleValue, actual: &SampleValue, leniency: Leniency) -> bool {
    let Some(histogram) = expected.histogram().filter(|it| it.hint == ResetHint::Unknown) else { return false };
    difference(&Histogram::clone(histogram).with_hint(ResetHint::NotReset).into(), actual, leniency).is_none()
}

/// Nothing if `actual` is as expected.
fn difference(expected: &SampleValue, actual: &SampleValue, leniency: Leniency) -> Option<String> {
    match (expected, actual) {
        (SampleValue::Float(expected), SampleValue::Float(actual)) if is_close(*expected, *actual, leniency) => None,
        (SampleValue::Float(expected), SampleValue::Float(actual)) => {
            Some(format!("expected {}, {}", number::plain(*expected), other_value(*expected, *actual, leniency)))
        }
        (SampleValue::Histogram(expected), SampleValue::Histogram(actual)) => {
            // promtool compares histograms as text: NaN matches NaN, and `fuzzy_compare` does not apply.
            let leniency = Leniency { allows_last_bit: false, ..leniency };
            let differences =
                expected.differences(actual, |a, b| (a.is_nan() && b.is_nan()) || is_close(a, b, leniency));
            if differences.is_empty() {
                return None;
            }
            let lines = differences.iter().map(|it| format!("\n  {}: expected {}, got {}", it.what, it.own, it.other));
            Some(format!("got {}{}", actual.notation(), lines.collect::<String>()))
        }
        (SampleValue::Float(_) | SampleValue::Histogram(_), _) => {
            Some(format!("expected {}, got {}", written(expected), written(actual)))
        }
    }
}

fn labels_of(sample: &ExpectedSample) -> Result<Labels, Diagnostic> {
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
