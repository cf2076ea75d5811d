//! The series that a script has loaded.

use std::collections::BTreeMap;

use crate::base::histogram::{Histogram, SampleValue};
use crate::base::labels::{Labels, METRIC_NAME};
use crate::base::time::{Duration, Timestamp};
use crate::model::series::notation::Notation;
use crate::model::series::{Author, STALE, Store};
use crate::syntax::promql::{self, parse_labels_prefix};

pub type Samples = Vec<(Labels, Vec<(Timestamp, SampleValue)>)>;

#[derive(Default)]
pub struct Loaded {
    series: BTreeMap<Labels, BTreeMap<Timestamp, SampleValue>>,
    pub has_start_timestamps: bool,
}

pub fn duration(text: &str) -> Duration {
    Duration::from_seconds(promql::parse(text).unwrap().constant().unwrap()).unwrap()
}

pub fn samples(notation: &str, start: Timestamp, step: Duration) -> Vec<(Timestamp, SampleValue)> {
    let samples = Notation::parse(notation).unwrap_or_else(|error| panic!("{notation}: {error:?}")).samples(usize::MAX);
    samples.into_iter().map(|(index, value)| (start + step.times(index), value)).collect()
}

/// The labels that a line starts with, and its values.
pub fn series_line(line: &str) -> (Labels, &str) {
    let before_histograms = line.split("{{").next().unwrap();
    match parse_labels_prefix(before_histograms) {
        Ok((rest, labels)) if line.parse::<f64>().is_err() => {
            (labels, line[before_histograms.len() - rest.len()..].trim())
        }
        _ => (Labels::default(), line),
    }
}

/// One classic histogram at one time.
#[derive(Default)]
struct Classic {
    /// Each bound, with the count up to it.
    buckets: Vec<(f64, f64)>,
    count: Option<f64>,
    sum: f64,
}

impl Classic {
    fn native(mut self) -> Option<Histogram> {
        self.buckets.sort_by(|a, b| a.0.total_cmp(&b.0));
        self.buckets.dedup_by_key(|(bound, _)| *bound);
        let count = self.count.or(self.buckets.last().map(|(_, count)| *count))?;
        self.buckets.retain(|(bound, _)| bound.is_finite());
        let bounds: Vec<_> = self.buckets.iter().map(|(bound, _)| bound.to_string()).collect();
        let totals: Vec<_> = [0.0].into_iter().chain(self.buckets.iter().map(|it| it.1)).chain([count]).collect();
        let counts: Vec<_> = totals.windows(2).map(|pair| (pair[1] - pair[0]).to_string()).collect();
        let fields = format!("custom_values:[{}] buckets:[{}]", bounds.join(" "), counts.join(" "));
        let text = format!("{{{{schema:-53 count:{count} sum:{} {fields}}}}}", self.sum);
        Some(Histogram::from_notation(&text).unwrap().0)
    }
}

impl Loaded {
    pub fn load(&mut self, command: &str, lines: &[&str]) {
        let (kind, step) = command.split_once(' ').unwrap();
        let mut new = BTreeMap::new();
        for (labels, values) in lines.iter().map(|line| series_line(line)) {
            if values.starts_with('@') {
                self.has_start_timestamps = true;
            } else {
                new.insert(labels, samples(values, Timestamp::EPOCH, duration(step)));
            }
        }
        if kind == "load_with_nhcb" {
            self.add_native_equivalents(&new);
        }
        for (labels, samples) in new {
            self.series.entry(labels).or_default().extend(samples);
        }
    }

    fn add_native_equivalents(&mut self, series: &BTreeMap<Labels, Vec<(Timestamp, SampleValue)>>) {
        let mut classics = BTreeMap::<(Labels, Timestamp), Classic>::new();
        for (labels, samples) in series {
            let Some((name, part @ ("bucket" | "count" | "sum"))) = labels.metric_name().rsplit_once('_') else {
                continue;
            };
            let bound = labels.value("le").parse().ok();
            for (time, value) in samples.iter().filter(|(_, value)| value.float().to_bits() != STALE.to_bits()) {
                let classic = classics.entry((labels.with([("le", ""), (METRIC_NAME, name)]), *time)).or_default();
                match part {
                    "bucket" => classic.buckets.extend(bound.map(|bound| (bound, value.float()))),
                    "count" => classic.count = Some(value.float()),
                    _ => classic.sum = value.float(),
                }
            }
        }
        for ((labels, time), classic) in classics {
            self.series.entry(labels).or_default().extend(classic.native().map(|it| (time, it.into())));
        }
    }

    pub fn store(&self) -> Store {
        let mut store = Store::default();
        for (labels, samples) in &self.series {
            let id = store.intern(labels);
            for (time, value) in samples {
                assert!(store.get_mut(id).write(*time, value.clone(), Author::INPUT).is_ok());
            }
        }
        store
    }

    pub fn has_type_or_unit_labels(&self) -> bool {
        self.series.keys().any(|labels| labels.get("__type__").or(labels.get("__unit__")).is_some())
    }
}
