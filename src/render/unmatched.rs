//! Selectors that match nothing.

use rustc_hash::FxHashSet;

use super::hints::what_is_there;
use crate::base::diagnostic::nearest;
use crate::base::labels::{METRIC_NAME, Matcher};
use crate::model::analysis::{is_false_when_missing, native_in_place_of};
use crate::model::series::Store;
use crate::syntax::promql::Selector;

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
        if let Some((native, instead)) = native_in_place_of(name)
            && store.named(native).any(|series| series.histograms().is_some())
        {
            return Some(format!(" {native} is a native histogram: {instead}."));
        }
        return nearest(name, store.names()).map(|near| format!(" The nearest name is {near}."));
    }
    let named = || store.named(name).map(|series| &series.labels);
    let is_culprit = |matcher: &&Matcher| matcher.name != METRIC_NAME && !named().any(|labels| matcher.matches(labels));
    let culprit = selector.0.iter().find(is_culprit)?;
    let instead = what_is_there(culprit, named().map(|labels| labels.value(&culprit.name)).collect());
    Some(format!(" None of that name has {culprit}{instead}"))
}
