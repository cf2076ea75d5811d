//! The steps of a subquery, and its result over all of them.

use std::sync::Arc;

use super::feeds::FeedFinder;
use super::plan::{NodeId, Plan};
use crate::base::time::{Duration, Grid, Timestamp};
use crate::model::series::{Author, Store};
use crate::run::eval::annotation::Annotations;
use crate::run::eval::block::Failure;
use crate::run::eval::logical::SubqueryScan;
use crate::run::eval::ops::select::SubqueryResult;
use crate::run::eval::recorder::{Recorder, Recording, Visibility};
use crate::run::eval::selection::Selection;
use crate::run::eval::settings::Lineage;

const MAX_STEPS: usize = 50_000_000;

/// The subquery's steps that lie in some window of `outer`, each once. Returns a failing result if there are too many.
pub fn timeline(scan: SubqueryScan, outer: &[Grid]) -> Result<Vec<Grid>, SubqueryResult> {
    let SubqueryScan { placement, step, .. } = scan;
    let mut stretches: Vec<(Timestamp, Timestamp)> = Vec::new();
    for outer in outer.iter().filter(|outer| outer.len > 0) {
        let has_gaps = placement.at.is_none() && outer.step > placement.range.times(2);
        for part in outer.chunks(if has_gaps { 1 } else { outer.len }) {
            let from = placement.end(part.start) - placement.range + Duration::MILLISECOND;
            let to = placement.end(part.last());
            match stretches.last_mut() {
                Some((_, end)) if from <= *end + step => *end = to,
                _ => stretches.push((from, to)),
            }
        }
    }
    let mut grids: Vec<_> = stretches.into_iter().map(|(from, to)| Grid::aligned(from, to, step)).collect();
    grids.retain(|grid| grid.len > 0);
    if grids.iter().map(|grid| grid.len).sum::<usize>() <= MAX_STEPS {
        return Ok(grids);
    }
    let failure = Failure::from(format!("the subquery has more than the limit of {MAX_STEPS} steps"));
    let ends = outer.iter().flat_map(|grid| grid.times()).map(|time| placement.end(time));
    let failures = ends.map(|end| (end, failure.clone())).collect();
    Err(SubqueryResult { selection: Arc::default(), failures, can_fail: true, annotations: Annotations::default() })
}

/// Evaluates `root` at each step of `timeline`. The grids must all be parts of one grid.
pub fn record(plan: &Plan, root: NodeId, timeline: &[Grid]) -> SubqueryResult {
    let whole = match timeline.first().zip(timeline.last()) {
        Some((first, last)) => Grid::spanning(first.start, last.last(), first.step),
        None => Grid::single(Timestamp::EPOCH),
    };
    let mut store = Store::default();
    let mut failures = Vec::new();
    let mut annotations = Annotations::default();
    let mut recorder = Recorder::new(Author::INPUT, whole, Visibility::AtOnce);
    recorder.bind(plan.labels(root), &mut store);
    if plan.settings.lineage == Lineage::Kept {
        recorder.note_feeds(FeedFinder::new(plan).feeds(root), &mut store);
    }
    for frame in plan.frames(timeline) {
        let view = frame.view(root);
        failures.extend(view.failures().map(|(step, failure)| (frame.steps.at(step), failure.clone())));
        annotations.include(view.annotations());
        recorder.record(Recording { view, steps: frame.steps, is_skipped: &vec![false; view.width()] }, &mut store);
    }
    let selection = Arc::new(Selection::complete(store.iter().cloned().collect()));
    SubqueryResult { selection, failures, can_fail: plan.can_fail(root), annotations }
}
