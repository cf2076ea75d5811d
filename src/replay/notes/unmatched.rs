//! Selectors that match nothing.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use crate::analysis::is_false_when_missing;
use crate::diagnostic::{did_you_mean, nearest};
use crate::labels::{METRIC_NAME, MatchOp, Matcher, Quoted};
use crate::promql::Selector;
use crate::series::Store;

/// A sentence about each selector that matches nothing, with the likeliest slip.
pub fn unmatched<'s>(selectors: impl Iterator<Item = &'s Selector>, store: &Store) -> Vec<String> {
    let mut seen = FxHashSet::default();
    let mut sentences = Vec::new();
    for selector in selectors {
        if !is_false_when_missing(selector) && seen.insert(selector) && store.matching(selector).is_empty() {
            sentences.push(format!("{selector} matched no series.{}", hint(selector, store).unwrap_or_default()));
        }
    }
    sentences
}

fn hint(selector: &Selector, store: &Store) -> Option<String> {
    let name = selector.metric_name().unwrap_or("");
    if !store.has_metric(name) {
        return nearest(name, store.names()).map(|near| format!(" The nearest name is {near}."));
    }
    let named = || store.named(name).map(|series| &series.labels);
    let is_culprit = |matcher: &&Matcher| matcher.name != METRIC_NAME && !named().any(|labels| matcher.matches(labels));
    let culprit = selector.0.iter().find(is_culprit)?;
    let instead = what_is_there(culprit, named().map(|labels| labels.value(&culprit.name)).collect());
    Some(format!(" None of that name has {culprit}{instead}"))
}

/// Ends a sentence about a matcher that accepts none of `values`.
fn what_is_there(matcher: &Matcher, mut values: BTreeSet<&str>) -> String {
    const MOST_LISTED: usize = 5;
    values.remove("");
    if values.is_empty() {
        return ", or that label at all.".to_owned();
    }
    if matcher.op == MatchOp::Equal
        && let Some(guess) = did_you_mean(&matcher.value, values.iter().copied())
    {
        return format!("; {guess}");
    }
    let listed: Vec<_> = values.iter().take(MOST_LISTED).map(|value| Quoted(value).to_string()).collect();
    let qualifier = if values.len() > MOST_LISTED { "the likes of " } else { "" };
    format!(", only {qualifier}{}.", listed.join(", "))
}
