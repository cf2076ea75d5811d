//! Gives a layout the label sets of real series, in place of made-up ones.

use std::collections::{BTreeMap, BTreeSet};

use index_vec::IndexVec;

use super::layout::{Layout, SourceId};
use super::variables::Var;
use crate::base::labels::{BUCKET_BOUND, Labels, METRIC_NAME};
use crate::base::time::Duration;
use crate::model::series::{Series, Store};

/// More series than this of one selector only make a drill slower.
const MOST_MEMBERS: usize = 12;
const GAPS_MEASURED: usize = 9;

/// For each class of labels that must be equal, the values that it may have.
type Values<'s> = BTreeMap<Var, BTreeSet<&'s str>>;

/// Returns the longest of their scrape intervals, or `None` if `real` has none of the series that the layout needs.
pub fn adopt(layout: &mut Layout, real: &Store) -> Option<Duration> {
    let chosen = joinable(layout, real);
    let interval = chosen.iter().flatten().filter_map(|series| scrape_interval(series)).max()?;
    let model = chosen.indices().find(|id| !chosen[*id].is_empty())?;
    for id in chosen.indices() {
        let mut all: Vec<_> = chosen[id].iter().map(|series| series.labels.clone()).collect();
        if all.is_empty() {
            all = chosen[model].iter().map(|series| sibling(layout, id, model, &series.labels)).collect();
        }
        let source = &mut layout.sources[id];
        if source.buckets.is_some() {
            all = all.iter().map(|labels| labels.without(BUCKET_BOUND)).collect();
        }
        source.real = all.into_iter().collect::<BTreeSet<_>>().into_iter().collect();
        source.dimensions.clear();
    }
    layout.dimensions.clear();
    Some(interval)
}

/// Each label of a source that the rules name, with its class.
fn classes(layout: &Layout, id: SourceId) -> impl Iterator<Item = (&str, Var)> {
    let labels = &layout.requirements.leaves[layout.sources[id].leaf].labels;
    labels.iter().map(|(name, var)| (name.as_str(), layout.requirements.variables.class(*var)))
}

/// A few real series for each source, chosen so that those of different sources can be joined.
fn joinable<'s>(layout: &Layout, real: &'s Store) -> IndexVec<SourceId, Vec<&'s Series>> {
    let variables = &layout.requirements.variables;
    let mut chosen = IndexVec::new();
    for (id, source) in layout.sources.iter_enumerated() {
        let passes = |series: &&Series| {
            classes(layout, id)
                .all(|(name, class)| variables.matchers(class).iter().all(|it| it.accepts(series.labels.value(name))))
        };
        let selected = real.select(&layout.requirements.leaves[source.leaf].selector).into_iter();
        chosen.push(selected.map(|id| &**real.get(id)).filter(passes).collect::<Vec<_>>());
    }
    // The first round finds the values that all sources have, and the second keeps few of them.
    let mut values = Values::new();
    for most in [usize::MAX, MOST_MEMBERS] {
        for (id, all) in chosen.iter_mut_enumerated() {
            let has_partner = |series: &&Series| {
                classes(layout, id)
                    .all(|(name, class)| values.get(&class).is_none_or(|it| it.contains(series.labels.value(name))))
            };
            all.retain(has_partner);
            all.truncate(most.saturating_mul(if layout.sources[id].buckets.is_some() { MOST_MEMBERS } else { 1 }));
            if all.is_empty() {
                continue;
            }
            for (name, class) in classes(layout, id) {
                values.insert(class, all.iter().map(|series| series.labels.value(name)).collect());
            }
        }
    }
    chosen
}

/// The labels for a series that does not exist yet, such as a counter of errors, beside a real series of `model`.
fn sibling(layout: &Layout, id: SourceId, model: SourceId, real: &Labels) -> Labels {
    let made_up = layout.members(id, |_| 1).pop().unwrap_or_default();
    let shared: Vec<_> = classes(layout, model).collect();
    let is_own = |label: &(&str, Var)| {
        label.0 == METRIC_NAME
            || (!shared.contains(label) && !layout.requirements.variables.matchers(label.1).is_empty())
    };
    real.with(classes(layout, id).filter(is_own).map(|(name, _)| (name, made_up.value(name))))
}

/// The median of the last gaps between its samples, in whole seconds.
fn scrape_interval(series: &Series) -> Option<Duration> {
    let times = &series.samples.times;
    let mut gaps: Vec<_> =
        (1..times.len()).rev().take(GAPS_MEASURED).map(|it| times.at(it) - times.at(it - 1)).collect();
    gaps.sort_unstable();
    Duration::from_seconds(gaps.get(gaps.len() / 2)?.seconds().round().max(1.0))
}
