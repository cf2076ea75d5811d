//! The native histograms of the series that are being read. They are kept apart, so that floats pay nothing for them.

use std::collections::BTreeMap;

use super::author::Author;
use super::column::{Clash, Origin};
use super::data::{Series, is_stale};
use super::samples::Duplicates;
use crate::base::histogram::{Outline, Reconstruction, SampleValue, reconstruct};
use crate::base::labels::Labels;
use crate::base::time::Timestamp;

/// One series' histograms, in any order.
#[derive(Default)]
pub struct HistogramColumn {
    places: Vec<Place>,
    outlines: Vec<Outline>,
}

#[derive(Clone, Copy)]
struct Place {
    time: Timestamp,
    origin: Origin,
}

struct Sample {
    place: Place,
    value: SampleValue,
}

impl HistogramColumn {
    pub fn push(&mut self, time: Timestamp, mut outline: Outline, origin: Origin) {
        if let Some(latest) = self.outlines.last() {
            outline.share_layout_with(latest);
        }
        self.places.push(Place { time, origin });
        self.outlines.push(outline);
    }

    fn sort(&mut self) {
        if !self.places.is_sorted_by_key(|place| place.time) {
            let mut all: Vec<_> = self.places.drain(..).zip(self.outlines.drain(..)).collect();
            all.sort_by_key(|(place, _)| place.time);
            (self.places, self.outlines) = all.into_iter().unzip();
        }
    }

    /// The series of these samples and of those in `floats`.
    pub fn merged_with(self, floats: &Series, duplicates: Option<Duplicates>) -> Result<Series, Clash> {
        let mut samples = Vec::new();
        for (time, value) in floats.entries() {
            // Floats go first, so no message shows this origin.
            samples.push(Sample { place: Place { time, origin: Origin::default() }, value });
        }
        for (place, outline) in self.places.into_iter().zip(self.outlines) {
            samples.push(Sample { place, value: outline.into_histogram().into() });
        }
        samples.sort_by_key(|sample| sample.place.time);
        let mut series = Series::empty(floats.labels.clone());
        let mut samples = samples.into_iter().peekable();
        while let Some(Sample { place, mut value }) = samples.next() {
            while let Some(other) = samples.next_if(|other| other.place.time == place.time) {
                value = settle(value, other, duplicates)?;
            }
            series.insert(place.time, value, Author::INPUT);
        }
        Ok(series)
    }
}

/// `later` is a histogram. The greater of two histograms is the one with more observations.
fn settle(earlier: SampleValue, later: Sample, duplicates: Option<Duplicates>) -> Result<SampleValue, Clash> {
    if is_stale(earlier.float()) || earlier.repeats(&later.value) {
        return Ok(later.value);
    }
    let count = |value: &SampleValue| value.histogram().map(|histogram| histogram.count());
    match duplicates {
        Some(Duplicates::First) => Ok(earlier),
        Some(Duplicates::Max) if count(&earlier) >= count(&later.value) => Ok(earlier),
        Some(Duplicates::Last | Duplicates::Max) => Ok(later.value),
        None => Err(Clash { time: later.place.time, values: [earlier, later.value], origin: later.place.origin }),
    }
}

/// Settles the layouts of those that came without, and returns a note on each metric where that took a guess.
pub fn settle_layouts<'a>(columns: impl Iterator<Item = (&'a Labels, &'a mut HistogramColumn)>) -> Vec<String> {
    let mut by_metric = BTreeMap::<&str, Vec<&mut HistogramColumn>>::new();
    for (labels, column) in columns {
        column.sort();
        by_metric.entry(labels.metric_name()).or_default().push(column);
    }
    let mut notes = Vec::new();
    for (metric, mut columns) in by_metric {
        let mut outlines: Vec<_> = columns.iter_mut().map(|column| std::mem::take(&mut column.outlines)).collect();
        if reconstruct(&mut outlines) == Reconstruction::TakenAsExponential {
            notes.push(format!(
                "The native histogram {metric} came without its schema, and all its bounds are powers of two. It was \
                 read as exponential. If it has custom buckets, quantiles and fractions inside a bucket are off."
            ));
        }
        for (column, outlines) in columns.into_iter().zip(outlines) {
            column.outlines = outlines;
        }
    }
    notes
}
