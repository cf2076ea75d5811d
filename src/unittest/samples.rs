//! `promql_expr_test`: an expression's result at one time.

use std::collections::BTreeMap;

use super::file::{ExprCase, Leniency, TestGroup};
use super::group::Run;
use super::outcome::line_diff;
use super::suite::Suite;
use crate::diagnostic::Diagnostic;
use crate::eval::{Element, LAST_TURN, QueryResult, instant_query};
use crate::labels::Labels;
use crate::number;
use crate::promql::{Expr, parse_labels};
use crate::replay::unmatched;
use crate::report::words;
use crate::rules::Slo;
use crate::verdict::Verdict;

pub fn parse(suite: &Suite<'_>, test: &TestGroup, case: &ExprCase) -> Result<Expr, Diagnostic> {
    let text = case
        .expr
        .as_ref()
        .ok_or_else(|| Diagnostic::error("an expression test needs `expr`").at(case.location.clone()))?;
    Slo::parse_query(text, &suite.rules.slos(), test.counting).map_err(|error| text.diagnose(error))
}

fn is_close(expected: f64, actual: f64, leniency: Leniency) -> bool {
    let is_neighbour = expected.next_up() == actual || expected.next_down() == actual;
    let distance = (expected - actual).abs();
    // promtool lets no NaN match. A tolerance is our own, and so can.
    let is_tolerated = (distance.is_finite()
        && distance <= leniency.tolerance * expected.abs().max(actual.abs()).max(1.0))
        || (leniency.tolerance > 0.0 && expected.is_nan() && actual.is_nan());
    expected == actual || (leniency.allows_last_bit && is_neighbour) || is_tolerated
}

pub fn check(run: &Run<'_>, case: &ExprCase, query: Result<Expr, Diagnostic>) -> Result<(), Diagnostic> {
    let (query, time) = (query?, run.steps.start + case.eval_time);
    let failed = |failure| {
        Diagnostic::error(format!("the expression failed at {}: {failure}", case.eval_time)).at(case.location.clone())
    };
    let result =
        instant_query(&run.world.store, &query, time, (run.steps.last(), LAST_TURN), run.world.options.settings)
            .map_err(failed)?;
    let elements = if let QueryResult::Vector(elements) = &result { elements.clone() } else { Vec::new() };
    let mut actual: BTreeMap<_, _> = result.into_samples().map_err(failed)?.into_iter().collect();
    let line = |labels: &Labels, value: f64| format!("{labels} {}\n", number::plain(value));
    let (mut all_expected, all_actual) =
        (Vec::new(), actual.iter().map(|(labels, value)| line(labels, *value)).collect());

    let (mut problems, mut location) = (Vec::new(), None);
    for sample in &case.expected {
        if sample.is_histogram {
            return Err(Diagnostic::error("native histogram samples are not supported").at(sample.location.clone()));
        }
        let labels = sample
            .labels
            .as_ref()
            .map(|text| parse_labels(text).map_err(|error| text.diagnose(error)))
            .transpose()?
            .unwrap_or_default();
        all_expected.push(line(&labels, sample.value));
        let expected = number::plain(sample.value);
        problems.push(match actual.remove(&labels) {
            Some(value) if is_close(sample.value, value, case.leniency) => continue,
            Some(value) if is_close(sample.value, value, Leniency { tolerance: 1e-9, ..case.leniency }) => {
                format!(
                    "{labels}: expected {expected}, got {}; `match: {{tolerance: 1e-9}}` would accept that",
                    number::plain(value)
                )
            }
            Some(value) => format!("{labels}: expected {expected}, got {}", number::plain(value)),
            None => format!(
                "{labels}: expected {expected}, {}",
                why_absent(elements.iter().find(|element| element.labels == labels), &query)
            ),
        });
        location.get_or_insert(&sample.location);
    }
    problems
        .extend(actual.iter().map(|(labels, value)| format!("{labels}: not expected, got {}", number::plain(*value))));
    if problems.is_empty() {
        return Ok(());
    }
    problems.extend(unmatched(query.selectors(), &run.world.store));
    let failure = Diagnostic::error(format!("the expression gives another result at {}", case.eval_time))
        .why(problems.join("\n"));
    Err(failure
        .at(location.unwrap_or(&case.location).clone())
        .help(run.suite.options.shows_diff.then(|| line_diff(all_expected, all_actual))))
}

fn why_absent(element: Option<&Element>, query: &Expr) -> String {
    match element.map(|element| (element, element.verdict)) {
        Some((element, Verdict::Unknown(gap))) => {
            format!("but it is unknown: {}", words::gap(gap, element.selector.as_deref(), query.looks_like_ratio()))
        }
        Some((element, Verdict::False)) if element.value.is_nan() => "but it is false".to_owned(),
        Some((element, Verdict::False)) => format!("but it is false, with the value {}", number::plain(element.value)),
        Some(_) => "but it is listed twice".to_owned(),
        None => "but there is no such element".to_owned(),
    }
}
