//! The verdicts of an alert's missing-telemetry companion.

use super::conditions::Binder;
use crate::eval::{Block, Frame, Plan, Scratch};
use crate::labels::{LabelIndex, Labels};
use crate::time::{Duration, Timestamp};
use crate::verdict::Truth;

pub struct Telemetry {
    remember: Duration,
    /// The empty label set comes first.
    label_sets: LabelIndex,
    /// For each label set, the rule's elements that have it, and when it was last seen.
    watched: Vec<(Vec<usize>, Option<Timestamp>)>,
    any_last_seen: Option<Timestamp>,
}

impl Telemetry {
    pub fn new(remember: Duration) -> Self {
        let mut label_sets = LabelIndex::default();
        label_sets.intern(Labels::default());
        Self { remember, label_sets, watched: vec![Default::default()], any_last_seen: None }
    }

    pub fn labels(&self) -> &[Labels] {
        self.label_sets.sets()
    }

    /// The rule's elements that have the label set.
    pub fn elements(&self, label_set: usize) -> &[usize] {
        &self.watched[label_set].0
    }

    pub fn bind(&mut self, elements: &[Labels]) {
        self.watched.iter_mut().for_each(|(elements, _)| elements.clear());
        for (element, labels) in elements.iter().enumerate() {
            let id = self.label_sets.intern(labels.without_name());
            self.watched.resize_with(self.label_sets.len(), Default::default);
            self.watched[id].0.push(element);
        }
    }

    /// True for each label set that was seen lately and not now, and for the empty one if none was seen lately.
    pub fn verdicts(&mut self, binder: &Binder<'_>, plan: &Plan, frame: &Frame<'_>, failed: &[bool]) -> Block {
        let (steps, mut scratch) = (frame.steps, Scratch::default());
        let is_recent = |seen: Option<Timestamp>, step| seen.is_some_and(|seen| steps.at(step) - seen < self.remember);
        let (mut block, mut any_seen) = (Block::new(steps.len, Truth::NoData), vec![false; steps.len]);
        // The empty label set goes last, as it depends on all the others.
        for (id, (elements, last_seen)) in self.watched.iter_mut().enumerate().rev() {
            let mut seen = vec![false; steps.len];
            for element in elements.iter() {
                let mut complete: Vec<_> = failed.iter().map(|failed| !failed).collect();
                for condition in
                    binder.binding(plan, *element).conditions.iter().filter_map(|(_, elements)| elements.as_ref())
                {
                    let row = frame.view(condition.node).combined_truths(&condition.ids, &mut scratch);
                    complete.iter_mut().zip(row).for_each(|(complete, truth)| *complete &= truth.has_telemetry());
                }
                seen.iter_mut().zip(complete).for_each(|(seen, complete)| *seen |= complete);
            }
            if id > 0 && last_seen.is_none() && !seen.contains(&true) {
                continue;
            }
            let row = block.add(id);
            row.values.fill(1.0);
            for (step, is_seen) in seen.into_iter().enumerate() {
                any_seen[step] |= is_seen;
                *last_seen = if is_seen { Some(steps.at(step)) } else { *last_seen };
                if id == 0 && any_seen[step] {
                    self.any_last_seen = Some(steps.at(step));
                }
                let is_missing =
                    (!is_seen && is_recent(*last_seen, step)) || (id == 0 && !is_recent(self.any_last_seen, step));
                row.truths[step] =
                    if id == 0 || last_seen.is_some() { Truth::known(is_missing) } else { Truth::NoData };
            }
        }
        block.finish();
        block
    }
}
