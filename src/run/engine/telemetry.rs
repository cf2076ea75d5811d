//! The verdicts of a rule's missing-telemetry alert.

use index_vec::index_vec;

use super::conditions::Binder;
use crate::base::labels::{LabelIndex, Labels};
use crate::base::time::{Duration, Timestamp};
use crate::base::verdict::Truth;
use crate::run::eval::{Block, ByElement, ElementId, Frame, Plan, Scratch, View};

/// The element of the empty label set, which also stands for all the others.
const EVERYTHING: ElementId = ElementId::ONLY;

/// Watches for label sets that vanish. Its elements are the label sets that the rule has had, without metric names.
pub struct Telemetry {
    remember: Duration,
    label_sets: LabelIndex<ElementId>,
    watched: ByElement<Watched>,
    /// Maps each of the rule's elements to its label set.
    label_set_of: ByElement<ElementId>,
    /// The label sets that may yet be reported as missing, even if they are not seen again.
    remembered: Vec<ElementId>,
    any_last_seen: Option<Timestamp>,
}

#[derive(Default, Clone)]
struct Watched {
    /// The rule's elements that have the label set.
    elements: Vec<ElementId>,
    last_seen: Option<Timestamp>,
}

impl Telemetry {
    pub fn new(remember: Duration) -> Self {
        let mut label_sets = LabelIndex::default();
        label_sets.intern(Labels::default());
        Self {
            remember,
            label_sets,
            watched: index_vec![Watched::default()],
            label_set_of: ByElement::new(),
            remembered: Vec::new(),
            any_last_seen: None,
        }
    }

    pub fn labels(&self) -> &ByElement<Labels> {
        self.label_sets.sets()
    }

    /// One of the rule's elements that has the label set.
    pub fn rule_element(&self, label_set: ElementId) -> Option<ElementId> {
        self.watched[label_set].elements.first().copied()
    }

    pub fn bind(&mut self, elements: &ByElement<Labels>) {
        for watched in &mut self.watched {
            watched.elements.clear();
        }
        self.label_set_of.clear();
        for (element, labels) in elements.iter_enumerated() {
            let id = self.label_sets.intern(labels.without_name());
            if id == self.watched.next_idx() {
                self.watched.push(Watched::default());
            }
            self.watched[id].elements.push(element);
            self.label_set_of.push(id);
        }
    }

    /// The verdict of a label set that has no row: it was forgotten, or never seen.
    pub fn settled_truth(&self, label_set: ElementId) -> Truth {
        if self.watched[label_set].last_seen.is_some() { Truth::False } else { Truth::NoData }
    }

    /// The label sets that may be seen or missed in a block, in order.
    fn take_candidates(&mut self, rule: View<'_>) -> Vec<ElementId> {
        // Where all of an element's conditions have telemetry, so has its verdict.
        if rule.idle().has_telemetry() {
            self.remembered.clear();
            return self.watched.indices().collect();
        }
        let mut candidates = std::mem::take(&mut self.remembered);
        candidates.push(EVERYTHING);
        candidates.extend(rule.rows().map(|(element, _)| self.label_set_of[element]));
        candidates.sort_unstable();
        candidates.dedup();
        candidates
    }

    /// True for each label set that was seen lately and not now, and for the empty one if none was seen lately.
    pub fn verdicts(&mut self, binder: &Binder<'_>, plan: &Plan, frame: &Frame<'_>, failed: &[bool]) -> Block {
        let steps = frame.steps;
        let remember = self.remember;
        let is_recent = |seen: Option<Timestamp>, now: Timestamp| seen.is_some_and(|seen| now - seen < remember);
        let mut block = Block::new(steps.len, Truth::NoData);
        let mut any_seen = vec![false; steps.len];
        // The empty label set goes last, as it depends on all the others.
        for id in self.take_candidates(frame.view(binder.root)).into_iter().rev() {
            let watched = &mut self.watched[id];
            let seen = seen_steps(&watched.elements, binder, plan, frame, failed);
            if id != EVERYTHING && watched.last_seen.is_none() && !seen.contains(&true) {
                continue;
            }
            let row = block.add(id);
            row.values.fill(1.0);
            for (step, now) in steps.times().enumerate() {
                if seen[step] {
                    any_seen[step] = true;
                    watched.last_seen = Some(now);
                }
                let has_vanished = !seen[step] && is_recent(watched.last_seen, now);
                if id == EVERYTHING {
                    if any_seen[step] {
                        self.any_last_seen = Some(now);
                    }
                    row.truths[step] = Truth::known(has_vanished || !is_recent(self.any_last_seen, now));
                } else if watched.last_seen.is_some() {
                    row.truths[step] = Truth::known(has_vanished);
                }
            }
            if is_recent(watched.last_seen, steps.last()) {
                self.remembered.push(id);
            }
        }
        block.finish();
        block
    }
}

/// For each step, whether every condition of one of `elements` has telemetry.
fn seen_steps(
    elements: &[ElementId],
    binder: &Binder<'_>,
    plan: &Plan,
    frame: &Frame<'_>,
    failed: &[bool],
) -> Vec<bool> {
    let mut scratch = Scratch::default();
    let mut seen = vec![false; failed.len()];
    for &element in elements {
        let mut is_complete: Vec<_> = failed.iter().map(|failed| !failed).collect();
        for condition in binder.binding(plan, element).conditions() {
            let truths = frame.view(condition.node).combined_truths(&condition.ids, &mut scratch);
            for (is_complete, truth) in is_complete.iter_mut().zip(truths) {
                *is_complete &= truth.has_telemetry();
            }
        }
        for (seen, is_complete) in seen.iter_mut().zip(is_complete) {
            *seen |= is_complete;
        }
    }
    seen
}
