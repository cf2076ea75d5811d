//! Writes a node's output into a store: samples where it is true, a staleness marker where that ends, and its verdicts.

use rustc_hash::FxHashMap;

use super::block::{ElementId, View};
use super::row::Row;
use super::shape::ByElement;
use crate::base::histogram::SampleValue;
use crate::base::labels::Labels;
use crate::base::time::{Grid, Timestamp};
use crate::base::verdict::Truth;
use crate::model::series::{Author, Conflict, Feeds, STALE, SeriesId, Store};

pub struct Recorder {
    author: Author,
    /// All the steps that will be recorded.
    timeline: Grid,
    targets: ByElement<Target>,
    /// The elements whose latest verdict may not be the idle one.
    unsettled: Vec<ElementId>,
    visibility: Visibility,
    /// The first step after each restart of the server. By then it has forgotten which series to mark stale.
    fresh_starts: Vec<Timestamp>,
    /// Samples that belong between those that another rule has written. They are inserted together at the end, because
    /// each single insertion would move all the later samples.
    held_back: FxHashMap<SeriesId, Vec<(Timestamp, SampleValue)>>,
}

/// When the recorded samples must be in the store.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Visibility {
    AtOnce,
    WhenFinished,
}

#[derive(Clone, Copy)]
struct Target {
    series: SeriesId,
    latest: Truth,
}

/// Some steps to record.
#[derive(Clone, Copy)]
pub struct Recording<'a> {
    pub view: View<'a>,
    pub steps: Grid,
    /// For each step, whether nothing is written at it.
    pub is_skipped: &'a [bool],
}

impl Recorder {
    pub fn new(author: Author, timeline: Grid, visibility: Visibility) -> Self {
        Self {
            author,
            timeline,
            targets: ByElement::new(),
            unsettled: Vec::new(),
            visibility,
            fresh_starts: Vec::new(),
            held_back: FxHashMap::default(),
        }
    }

    pub fn with_fresh_starts(self, fresh_starts: Vec<Timestamp>) -> Self {
        Self { fresh_starts, ..self }
    }

    /// The series that the recorder may have written to.
    pub fn series(&self) -> Vec<SeriesId> {
        self.targets.iter().map(|target| target.series).collect()
    }

    /// Maps each element to its series. A series of an earlier plan that has no element now is kept as an idle row, so
    /// that it can be marked stale.
    pub fn bind(&mut self, elements: &ByElement<Labels>, store: &mut Store) {
        let mut earlier: FxHashMap<_, _> = self.targets.drain(..).map(|it| (it.series, it.latest)).collect();
        for labels in elements {
            let series = store.intern(labels);
            self.targets.push(Target { series, latest: earlier.remove(&series).unwrap_or_default() });
        }
        for (series, latest) in earlier {
            if latest != Truth::NoData {
                self.targets.push(Target { series, latest });
            }
        }
        self.unsettled = self.targets.indices().collect();
    }

    /// Records on each element's series which input series it is computed from.
    pub fn note_feeds(&self, feeds: &ByElement<Feeds>, store: &mut Store) {
        for (target, feeds) in self.targets.iter().zip(feeds) {
            let series = store.get_mut(target.series);
            series.feeds = Some(Feeds::of_any(series.feeds.iter().chain([feeds])));
        }
    }

    /// Records the steps. Returns the samples that conflict with samples that another author wrote first.
    pub fn record(&mut self, recording: Recording<'_>, store: &mut Store) -> Vec<Conflict> {
        let view = recording.view;
        let mut elements = std::mem::take(&mut self.unsettled);
        elements.extend(view.rows().map(|(element, _)| element));
        elements.sort();
        elements.dedup();
        let mut conflicts = Vec::new();
        for &element in &elements {
            let row = match view.live_row(element) {
                Some(row) => row,
                None if self.targets[element].latest != view.idle() => view.idle_row(),
                None => continue,
            };
            self.record_row(element, row, recording, store, &mut conflicts);
        }
        elements.retain(|element| self.targets[*element].latest != view.idle());
        self.unsettled = elements;
        conflicts
    }

    /// Whether the recorder will write nothing until some verdict changes.
    pub fn is_silent(&self) -> bool {
        !self.unsettled.iter().any(|element| self.targets[*element].latest.is_true())
    }

    /// The first step at which some verdict is not the one that was last recorded.
    pub fn first_change(&self, view: View<'_>) -> Option<usize> {
        let live = view.rows().map(|(element, _)| element);
        let change = |element: ElementId| {
            let row = view.live_row(element).unwrap_or_else(|| view.idle_row());
            row.truths.iter().position(|truth| *truth != self.targets[element].latest)
        };
        live.chain(self.unsettled.iter().copied()).filter_map(change).min()
    }

    /// Writes the samples that were held back. Returns those that conflict with samples that another author wrote
    /// first.
    pub fn finish(self, store: &mut Store) -> Vec<Conflict> {
        let mut conflicts = Vec::new();
        for (series, entries) in self.held_back {
            conflicts.extend(store.get_mut(series).write_among(entries, self.author));
        }
        conflicts
    }

    /// Records one row, a stretch of equal verdicts at a time.
    fn record_row(
        &mut self,
        element: ElementId,
        row: Row<'_>,
        Recording { steps, is_skipped, .. }: Recording<'_>,
        store: &mut Store,
        conflicts: &mut Vec<Conflict>,
    ) {
        let target = &mut self.targets[element];
        let series = store.get_mut(target.series);
        let mut held_back = self.held_back.get_mut(&target.series);
        if held_back.is_none() && self.visibility == Visibility::WhenFinished && series.latest() >= Some(steps.start) {
            held_back = Some(self.held_back.entry(target.series).or_default());
        }
        let mut start = 0;
        while let Some(&truth) = row.truths.get(start) {
            let len = (start..steps.len).take_while(|step| row.truths[*step] == truth && !is_skipped[*step]).count();
            if len == 0 {
                start += 1;
                continue;
            }
            if truth != target.latest {
                series.note_verdict(self.author, self.timeline, steps.at(start), truth);
                if target.latest.is_true() && !self.fresh_starts.contains(&steps.at(start)) {
                    match &mut held_back {
                        Some(entries) => entries.push((steps.at(start), STALE.into())),
                        None => conflicts.extend(series.write(steps.at(start), STALE.into(), self.author).err()),
                    }
                }
                target.latest = truth;
            }
            if truth.is_true() {
                let samples = (start..start + len).map(|step| (steps.at(step), row.value(step)));
                match &mut held_back {
                    Some(entries) => entries.extend(samples),
                    None if row.histograms.is_empty() => {
                        let values = &row.values[start..][..len];
                        conflicts.extend(series.write_run(steps.slice(start, len), values, self.author));
                    }
                    None => {
                        for (time, value) in samples {
                            conflicts.extend(series.write(time, value, self.author).err());
                        }
                    }
                }
            }
            start += len;
        }
    }
}
