//! The input series of one test.

use std::collections::BTreeMap;

use crate::labels::Labels;
use crate::number::{plain, tidy};
use crate::series::Store;
use crate::series::notation::Notation;
use crate::time::{Duration, Grid, Timestamp};

#[derive(Clone, Debug, PartialEq)]
pub struct Scenario {
    /// Between samples.
    pub interval: Duration,
    /// The time of the last evaluation.
    pub end: Duration,
    pub series: BTreeMap<Labels, Track>,
    /// When the alert's owner resets it.
    pub reset: Option<Duration>,
}

/// The values of one series.
#[derive(Clone, Debug, PartialEq)]
pub struct Track {
    /// A counter never jumps: each piece goes on from the one before.
    pub is_counter: bool,
    /// In order. Before the first there are no samples.
    pub pieces: Vec<Piece>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Piece {
    /// The place of its first sample.
    pub from: usize,
    /// `None` while the series is gone.
    pub line: Option<Line>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Line {
    pub first: f64,
    /// From one sample to the next.
    pub slope: f64,
}

impl Scenario {
    pub fn without_series(&self) -> Self {
        Self { series: BTreeMap::new(), ..self.clone() }
    }

    pub fn until(&self, end: Duration) -> Self {
        Self { end, ..self.clone() }
    }

    /// This one up to its end, and then for `length` the way that `next` ends.
    pub fn then(&self, next: &Self, length: Duration) -> Self {
        let from = self.sample_count();
        let mut joined = self.until(self.end + length);
        for (labels, track) in &next.series {
            joined.series.entry(labels.clone()).or_insert(Track { is_counter: track.is_counter, pieces: Vec::new() });
        }
        let stretch = self.interval.seconds() / next.interval.seconds();
        for (labels, track) in &mut joined.series {
            let line = next.series.get(labels).and_then(|track| track.pieces.last()?.line);
            track.pieces.retain(|piece| piece.from < from);
            track
                .pieces
                .push(Piece { from, line: line.map(|line| Line { slope: tidy(line.slope * stretch), ..line }) });
        }
        joined
    }

    /// With those series of `other` that this one does not have.
    pub fn beside(&self, other: &Self) -> Self {
        let mut both = other.until(self.end.max(other.end));
        both.series.extend(self.series.clone());
        both
    }

    pub fn relabelled(&self, mut change: impl FnMut(&Labels) -> Labels) -> Self {
        let series = self.series.iter().map(|(labels, track)| (change(labels), track.clone())).collect();
        Self { series, ..self.without_series() }
    }

    pub fn sample_count(&self) -> usize {
        self.grid().len
    }

    fn grid(&self) -> Grid {
        Grid::spanning(Timestamp::EPOCH, Timestamp::EPOCH + self.end, self.interval)
    }

    /// Each series that has a sample, with its values in promtool's notation.
    pub fn written(&self) -> Vec<(&Labels, String)> {
        let all = self.series.iter().map(|(labels, track)| (labels, track.notation(self.sample_count())));
        all.filter(|(_, values)| !values.is_empty()).collect()
    }

    /// By way of the notation, so that the values are rounded as they will be when the test is read.
    pub fn store(&self) -> Store {
        let mut store = Store::default();
        for (labels, values) in self.written() {
            if let Ok(notation) = Notation::parse(&values) {
                store.insert(notation.series(labels.clone(), self.grid()));
            }
        }
        store
    }
}

impl Track {
    fn notation(&self, sample_count: usize) -> String {
        let mut words = Vec::new();
        let mut written = 0;
        let mut last_value = None;
        for Run { from, len, line } in self.runs(sample_count) {
            if written > 0 && from > written {
                words.push("stale".to_owned());
                written += 1;
            }
            match from - written {
                0 => {}
                1 => words.push("_".to_owned()),
                gap => words.push(format!("_x{gap}")),
            }
            let first = match last_value {
                Some(last) if self.is_counter => tidy(last + line.slope),
                Some(_) | None => line.first,
            };
            words.push(match (len - 1, line.slope) {
                (0, _) => plain(first),
                (more, 0.0) => format!("{}x{more}", plain(first)),
                (more, slope) => {
                    format!("{}{}{}x{more}", plain(first), if slope > 0.0 { "+" } else { "" }, plain(slope))
                }
            });
            last_value = Some(first + line.slope * (len - 1) as f64);
            written = from + len;
        }
        if written > 0 && written < sample_count {
            words.push("stale".to_owned());
        }
        words.join(" ")
    }

    /// The stretches that have samples, each as long as it can be.
    fn runs(&self, sample_count: usize) -> Vec<Run> {
        let mut runs: Vec<Run> = Vec::new();
        for (place, piece) in self.pieces.iter().enumerate() {
            let end = self.pieces.get(place + 1).map_or(sample_count, |next| next.from.min(sample_count));
            let Some(line) = piece.line else { continue };
            if piece.from >= end {
                continue;
            }
            let run = Run { from: piece.from, len: end - piece.from, line };
            match runs.last_mut() {
                Some(last) if self.goes_on(last, &run) => last.len += run.len,
                Some(_) | None => runs.push(run),
            }
        }
        runs
    }

    fn goes_on(&self, run: &Run, next: &Run) -> bool {
        let has_no_jump = self.is_counter || next.line.first == tidy(run.line.first + run.line.slope * run.len as f64);
        run.from + run.len == next.from && run.line.slope == next.line.slope && has_no_jump
    }
}

struct Run {
    from: usize,
    len: usize,
    line: Line,
}
