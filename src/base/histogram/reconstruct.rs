//! Infers the layouts of one metric's outlines. A sample shows only the buckets that are not empty. But a series keeps
//! its layout from one sample to the next, and the series of a metric usually share a layout.

use std::ops::Range;

use super::model::Histogram;
use super::outline::{Evidence, Interval, Outline, with_custom_buckets};
use super::schema::Schema;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reconstruction {
    Evident,
    /// Every bound is a power of two, so an exponential schema is only a guess.
    TakenAsExponential,
}

/// Infers the layout of every sample. Each series' samples must be in order of time.
pub fn reconstruct(metric: &mut [Vec<Outline>]) -> Reconstruction {
    let shows = |evidence: Evidence| metric.iter().flatten().any(|sample| sample.evidence == evidence);
    let has_custom = shows(Evidence::Custom);
    let is_guess = shows(Evidence::Either) && !has_custom && !shows(Evidence::Exponential);
    for series in &mut *metric {
        if has_custom && series.iter().all(|sample| sample.evidence != Evidence::Exponential) {
            take_as_custom(series);
        }
    }
    unite_custom_bounds(metric);
    let usual = metric.iter().flatten().find(|sample| sample.evidence != Evidence::None);
    // Default to the finest schema, because adding such a histogram to another loses none of the other's detail.
    let usual = match usual.map(|sample| &sample.histogram.schema) {
        Some(custom @ Schema::Custom(_)) => custom.clone(),
        Some(Schema::Exponential(_)) | None => Schema::Exponential(*Schema::RESOLUTIONS.end()),
    };
    for series in metric {
        fill_in_schemas(series, &usual);
        fill_in_zero_thresholds(series);
    }
    if is_guess { Reconstruction::TakenAsExponential } else { Reconstruction::Evident }
}

fn take_as_custom(series: &mut [Outline]) {
    for sample in series.iter_mut().filter(|sample| sample.evidence == Evidence::Either) {
        let buckets = sample.histogram.buckets();
        let intervals: Vec<_> = buckets
            .map(|it| Interval { lower: it.lower, upper: it.upper, includes_lower: false, count: it.count })
            .collect();
        sample.histogram = with_custom_buckets(sample.histogram.totals(), &intervals);
        sample.evidence = Evidence::Custom;
    }
}

/// The bounds of the buckets seen so far of one custom layout, ascending.
#[derive(Default)]
struct SeenBuckets(Vec<Range<f64>>);

impl SeenBuckets {
    fn of(histogram: &Histogram) -> Self {
        Self(histogram.buckets().map(|bucket| bucket.lower..bucket.upper).collect())
    }

    /// The bucket's index, or the index at which to insert it.
    fn find(&self, bucket: &Range<f64>) -> usize {
        self.0.partition_point(|seen| seen.end <= bucket.start)
    }

    /// Whether no two buckets overlap, unless they are the same.
    fn agrees_with(&self, other: &Self) -> bool {
        other
            .0
            .iter()
            .all(|bucket| self.0.get(self.find(bucket)).is_none_or(|it| it == bucket || it.start >= bucket.end))
    }

    fn include(&mut self, other: &Self) {
        for bucket in &other.0 {
            let place = self.find(bucket);
            if self.0.get(place) != Some(bucket) {
                self.0.insert(place, bucket.clone());
            }
        }
    }

    fn schema(&self) -> Schema {
        let mut bounds: Vec<_> = self.0.iter().flat_map(|it| [it.start, it.end]).filter(|it| it.is_finite()).collect();
        bounds.dedup();
        Schema::Custom(bounds.into())
    }
}

/// Consecutive samples of one series whose custom buckets can belong to one layout.
struct LayoutStretch {
    series: usize,
    samples: Range<usize>,
    seen: SeenBuckets,
}

fn stretches_of(metric: &[Vec<Outline>]) -> Vec<LayoutStretch> {
    let mut stretches = Vec::<LayoutStretch>::new();
    for (series, samples) in metric.iter().enumerate() {
        for (place, sample) in samples.iter().enumerate().filter(|(_, it)| it.evidence == Evidence::Custom) {
            let seen = SeenBuckets::of(&sample.histogram);
            match stretches.last_mut() {
                Some(stretch) if stretch.series == series && stretch.seen.agrees_with(&seen) => {
                    stretch.seen.include(&seen);
                    stretch.samples.end = place + 1;
                }
                Some(_) | None => stretches.push(LayoutStretch { series, samples: place..place + 1, seen }),
            }
        }
    }
    stretches
}

/// Gives samples whose buckets agree the union of their bounds. Otherwise adding them would drop every bound that they
/// do not share.
fn unite_custom_bounds(metric: &mut [Vec<Outline>]) {
    let stretches = stretches_of(metric);
    let mut layouts = Vec::<SeenBuckets>::new();
    let mut layout_of_stretch = Vec::new();
    for stretch in &stretches {
        let place = match layouts.iter().position(|layout| layout.agrees_with(&stretch.seen)) {
            Some(place) => place,
            None => {
                layouts.push(SeenBuckets::default());
                layouts.len() - 1
            }
        };
        layouts[place].include(&stretch.seen);
        layout_of_stretch.push(place);
    }
    let schemas: Vec<_> = layouts.iter().map(SeenBuckets::schema).collect();
    for (stretch, layout) in stretches.into_iter().zip(layout_of_stretch) {
        let united = &schemas[layout];
        for sample in metric[stretch.series][stretch.samples].iter_mut().filter(|it| it.evidence == Evidence::Custom) {
            let Histogram { schema, positive, .. } = &mut sample.histogram;
            *positive = positive.regrouped(|index| united.index_of(schema.bound(index)));
            *schema = united.clone();
        }
    }
}

/// Fills in the schema of samples without buckets. Such a counter has just started, so it takes the schema of the next
/// sample.
fn fill_in_schemas(series: &mut [Outline], usual: &Schema) {
    let last_known = series.iter().rfind(|sample| sample.evidence != Evidence::None);
    let mut schema = last_known.map_or(usual, |sample| &sample.histogram.schema).clone();
    for sample in series.iter_mut().rev() {
        if sample.evidence != Evidence::None {
            schema = sample.histogram.schema.clone();
        } else if !(schema.is_custom() && sample.shows_zero_threshold) {
            sample.histogram.schema = schema.clone();
        }
    }
}

/// Fills in the zero threshold of samples whose zero bucket is empty, and so not shown. A threshold that seemed to
/// shrink would be read as a reset.
fn fill_in_zero_thresholds(series: &mut [Outline]) {
    let first_known = series.iter().find(|sample| sample.shows_zero_threshold);
    let mut threshold = first_known.map_or(0.0, |sample| sample.histogram.zero_threshold);
    for Outline { histogram, shows_zero_threshold, .. } in series {
        if *shows_zero_threshold {
            threshold = histogram.zero_threshold;
        } else if !histogram.schema.is_custom() {
            let innermost = histogram.buckets().map(|it| it.lower.abs().min(it.upper.abs())).fold(threshold, f64::min);
            histogram.zero_threshold = if innermost < threshold { 0.0 } else { threshold };
        }
    }
}
