//! Writes a node's output into a store: samples where it is true, a staleness marker where that ends, and its verdicts.

use rustc_hash::FxHashMap;

use super::View;
use crate::labels::Labels;
use crate::series::{Author, Conflict, STALE, Store, VerdictTrack};
use crate::time::Grid;
use crate::verdict::Truth;

pub struct Recorder {
    author: Author,
    steps: Grid,
    /// For each element, its series in the store and its verdict so far.
    targets: Vec<(usize, Truth)>,
    /// The elements whose verdict so far may not be the idle one.
    unsettled: Vec<usize>,
}

impl Recorder {
    pub fn new(author: Author, steps: Grid) -> Self {
        Self { author, steps, targets: Vec::new(), unsettled: Vec::new() }
    }

    /// Says which series the elements are. Those of an earlier plan that this one lacks stay on as idle rows, to be ended.
    pub fn bind(&mut self, labels: &[Labels], store: &mut Store) {
        let mut earlier: FxHashMap<_, _> = self.targets.drain(..).collect();
        let ids = labels.iter().map(|labels| store.intern(labels));
        self.targets.extend(ids.map(|id| (id, earlier.remove(&id).unwrap_or_default())));
        self.targets.extend(earlier.into_iter().filter(|(_, truth)| *truth != Truth::NoData));
        self.unsettled = (0..self.targets.len()).collect();
    }

    /// Writes nothing at the steps marked in `skipped`. Returns the samples that another author had got to first.
    pub fn record(
        &mut self,
        view: View<'_>,
        steps: Grid,
        skipped: &[bool],
        store: &mut Store,
    ) -> Vec<(usize, Conflict)> {
        let mut conflicts = Vec::new();
        let is_skipped = |step: usize| skipped.get(step).copied().unwrap_or(false);
        self.unsettled.extend(view.rows().map(|(element, _)| element));
        self.unsettled.sort();
        self.unsettled.dedup();
        for &element in &self.unsettled {
            let (id, latest) = &mut self.targets[element];
            let Some(row) = view.live_row(element).or((*latest != view.idle()).then(|| view.idle_row())) else {
                continue;
            };
            let series = store.get_mut(*id);
            let mut start = 0;
            while let Some(&truth) = row.truths.get(start) {
                let len = (start..row.truths.len())
                    .take_while(|step| row.truths[*step] == truth && !is_skipped(*step))
                    .count();
                if len > 0 && truth != *latest {
                    if series.verdicts.iter().all(|track| track.author != self.author) {
                        series.verdicts.push(VerdictTrack {
                            author: self.author,
                            steps: self.steps,
                            changes: Vec::new(),
                        });
                    }
                    let track = series.verdicts.iter_mut().filter(|track| track.author == self.author);
                    track.for_each(|track| track.changes.push((steps.at(start), truth)));
                    if std::mem::replace(latest, truth).is_true() {
                        conflicts.extend(
                            series.write(steps.at(start), STALE, self.author).err().map(|conflict| (*id, conflict)),
                        );
                    }
                }
                if len > 0 && truth.is_true() {
                    let lost = series.write_run(steps.slice(start, len), &row.values[start..start + len], self.author);
                    conflicts.extend(lost.into_iter().map(|conflict| (*id, conflict)));
                }
                start += len.max(1);
            }
        }
        self.unsettled.retain(|element| self.targets[*element].1 != view.idle());
        conflicts
    }
}
