//! Tells which tests to keep from promtool: it would refuse them, or take far longer than they are worth.

use crate::base::time::Duration;
use crate::model::analysis::Analysis;
use crate::search::cases::{FIRST_EDGE, Scenario, Test, TestEnvironment};
use crate::syntax::promql::ExprKind;

/// promtool's cap is 10,000, and a query holds a few samples beside those of its windows.
const MOST_SAMPLES: usize = 9000;
/// A small native histogram counts as so many samples.
const SAMPLES_IN_A_HISTOGRAM: usize = 16;

/// Killing a few more mutants is worth only a second or two of promtool's time.
const ALWAYS_AFFORDED_STEPS: usize = 45;
const MOST_EVALUATIONS: usize = 15_000;

pub fn is_too_long(env: &TestEnvironment<'_>, test: &Test) -> bool {
    let length = test.scenario().end;
    let is_slow = length.steps_of(env.step) > ALWAYS_AFFORDED_STEPS && env.evaluations_in(length) > MOST_EVALUATIONS;
    (test.is_optional && is_slow) || has_too_many_samples(env.rules, env.step, test.scenario())
}

/// promtool runs every rule in every test, so a window of any rule counts.
fn has_too_many_samples(rules: &Analysis<'_>, step: Duration, scenario: &Scenario) -> bool {
    let has_histograms = scenario.series.keys().any(|labels| labels.get(FIRST_EDGE).is_some());
    let weight = if has_histograms { SAMPLES_IN_A_HISTOGRAM } else { 1 };
    let series_count = scenario.series.len().max(1);
    // A subquery may be as fine as a second, and holds all its series at once.
    if scenario.end.steps_of(scenario.interval.min(Duration(1000))) * weight * series_count <= MOST_SAMPLES {
        return false;
    }
    for id in rules.may_have_result_on(scenario.label_sets().iter()) {
        for node in rules.rule(id).expr.written.descendants() {
            let Some(length) = node.window().map(|window| window.min(scenario.end)) else { continue };
            let samples = match node.kind() {
                ExprKind::Subquery(subquery) => {
                    let spacing = subquery.step.as_ref().map(|it| it.in_rule()).filter(|it| it.is_positive());
                    length.steps_of(spacing.unwrap_or(step)) * series_count
                }
                ExprKind::Range(range) if !rules.writers().of(&range.selector).is_empty() => length.steps_of(step),
                ExprKind::Range(range) if scenario.series.keys().any(|labels| range.selector.matches(labels)) => {
                    length.steps_of(scenario.interval)
                }
                _ => 0,
            };
            if samples * weight > MOST_SAMPLES {
                return true;
            }
        }
    }
    false
}
