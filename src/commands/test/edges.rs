//! Samples that Prometheus 2 read and Prometheus 3 does not: those at the very start of a window, or of the lookback.

use super::run::EvaluatedTest;
use crate::base::time::{Duration, Timestamp};
use crate::model::analysis::Reads;
use crate::model::rules::RuleId;
use crate::model::series::Series;
use crate::syntax::promql::{Edges, Expr, ExprKind, Timing};

const MAX_SENTENCES: usize = 3;

/// For a failed case about these rules: a line for each selector that misses such a sample at `time`.
pub fn of_rules(run: &EvaluatedTest<'_>, rules: Vec<RuleId>, time: Timestamp) -> String {
    explain(run, None, rules, time)
}

pub fn of_query(run: &EvaluatedTest<'_>, query: &Expr, time: Timestamp) -> String {
    let mut reads = Reads::default();
    reads.add(query);
    explain(run, Some(query), reads.writers(run.setup.suite.rules.writers()), time)
}

fn explain(run: &EvaluatedTest<'_>, query: Option<&Expr>, roots: Vec<RuleId>, time: Timestamp) -> String {
    let rules = &run.setup.suite.rules;
    let mut expressions = Vec::from_iter(query.cloned());
    for id in rules.dependencies().closure(roots) {
        expressions.push(rules.rule(id).expr.lowered(run.setup.options.counting));
    }
    let mut sentences = Vec::new();
    for node in expressions.iter().flat_map(Expr::descendants) {
        if let Some(sentence) = missed_by(run, node, time)
            && !sentences.contains(&sentence)
        {
            sentences.push(sentence);
        }
    }
    sentences.iter().take(MAX_SENTENCES).map(|sentence| format!("\n{sentence}")).collect()
}

/// Explains a sample at the very edge of a window, but only if it decides whether there is a result. Nearly every
/// window has a sample at its edge.
fn missed_by(run: &EvaluatedTest<'_>, node: &Expr, time: Timestamp) -> Option<String> {
    const CHANGE: &str = "which Prometheus 3 leaves out and Prometheus 2 did not";
    let Timing { at: None, .. } = node.timing()? else { return None };
    let end = time - node.timing()?.offset_in_rule();
    let store = &run.outcome.store;
    let given = store.matching(node.as_selector()?).into_iter().map(|id| store.get(id));
    let fewest_after_edge = |length: Duration| given.clone().filter_map(|it| after_edge(it, end - length, end)).min();
    match node.kind() {
        ExprKind::Instant(selector, _) => {
            let lookback = run.setup.options.settings.lookback;
            let is_missed = fewest_after_edge(lookback)? == 0;
            is_missed.then(|| format!("the only sample of {selector} within reach is exactly {lookback} old, {CHANGE}"))
        }
        ExprKind::Range(range) if range.edges == Edges::Plain => {
            let window = range.range.in_rule();
            match fewest_after_edge(window)? {
                0 => Some(format!("the only sample of {range} is exactly {window} old, {CHANGE}")),
                1 => Some(format!("{range} has one sample; a second is exactly {window} old, {CHANGE}")),
                _ => None,
            }
        }
        _ => None,
    }
}

/// If the series has a sample at `edge`: how many follow it through `end`.
fn after_edge(series: &Series, edge: Timestamp, end: Timestamp) -> Option<usize> {
    let is_marked_stale = series.stale_markers.times.iter().any(|time| edge < time && time <= end);
    let mut times = series.samples.times.iter().skip_while(|time| *time < edge);
    if is_marked_stale || times.next() != Some(edge) {
        return None;
    }
    Some(times.take_while(|time| *time <= end).count())
}
