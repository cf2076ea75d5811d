//! Lays a fault over series.

use super::counters::Counters;
use super::kind::FaultKind;
use crate::base::histogram::SampleValue;
use crate::base::labels::{BUCKET_BOUND, INSTANCE, Labels, UP};
use crate::base::period::Period;
use crate::base::time::{Duration, Timestamp};
use crate::model::series::{Author, STALE, Series, Store, is_stale};
use crate::syntax::promql::Selector;

/// What a successor's `instance` has after that of the target which it replaces.
const SUCCESSOR: &str = "-new";

/// A series' samples and staleness markers, in order of time.
type Entries = Vec<(Timestamp, SampleValue)>;

#[derive(Clone, Debug)]
pub struct Fault {
    pub kind: FaultKind,
    pub at: Timestamp,
    /// How long it lasts, or how late samples are.
    pub length: Duration,
    /// The series that it befalls.
    pub target: Selector,
}

/// `labels`, with the `instance` of the target that was there before, if they are a successor's.
pub fn as_predecessor(labels: &Labels) -> Labels {
    match labels.value(INSTANCE).strip_suffix(SUCCESSOR) {
        Some(earlier) => labels.with([(INSTANCE, earlier)]),
        None => labels.clone(),
    }
}

impl Fault {
    pub fn period(&self) -> Period {
        Period { from: self.at, to: self.at + self.length }
    }

    /// When the server is down.
    pub fn outage(&self) -> Option<Period> {
        (self.kind == FaultKind::ServerRestart).then(|| self.period())
    }

    /// Returns whether some series was of a kind that the fault befalls.
    pub fn lay_over(&self, store: &mut Store, counters: &Counters) -> bool {
        let mut has_effect = false;
        for id in store.matching(&self.target) {
            let series = store.get(id).clone();
            for changed in self.outcome_for(&series, counters.include(&series)) {
                store.insert(changed);
                has_effect = true;
            }
        }
        has_effect
    }

    /// What becomes of a series, and its successor if it gets one. Empty if the fault does not touch it.
    fn outcome_for(&self, series: &Series, is_counter: bool) -> Vec<Series> {
        let entries: Entries = series.entries().collect();
        let period = self.period();
        let first = entries.partition_point(|(time, _)| *time < self.at);
        let end = entries.partition_point(|(time, _)| *time < period.to);
        let same = |entries| vec![rebuilt(series, series.labels.clone(), entries)];
        match self.kind {
            _ if first == entries.len() => Vec::new(),
            FaultKind::MissedScrape | FaultKind::TargetDown => {
                same(with_failed_scrapes(entries, first..end.max(first + 1), series.labels.metric_name() == UP))
            }
            FaultKind::TargetReplaced | FaultKind::TargetDoubled => {
                let (old_end, new_start) =
                    if self.kind == FaultKind::TargetReplaced { (first, end) } else { (end, first) };
                let mut later = entries[new_start..].to_vec();
                if is_counter {
                    count_from_zero(&mut later);
                }
                let labels = series.labels.with([(INSTANCE, format!("{}{SUCCESSOR}", series.labels.value(INSTANCE)))]);
                let all = entries.len();
                let earlier = with_failed_scrapes(entries, old_end..all, false);
                vec![rebuilt(series, series.labels.clone(), earlier), rebuilt(series, labels, later)]
            }
            FaultKind::CounterReset | FaultKind::FirstError | FaultKind::NoTraffic if !is_counter => Vec::new(),
            FaultKind::CounterReset => {
                let mut entries = entries;
                count_from_zero(&mut entries[first..]);
                same(entries)
            }
            FaultKind::FirstError => {
                let born = entries.iter().position(|(_, value)| !is_marker(value) && events(value) != 0.0);
                // The buckets of a histogram are all born together.
                if born.is_some_and(|born| born < first) || series.labels.get(BUCKET_BOUND).is_some() {
                    return Vec::new();
                }
                same(entries[born.unwrap_or(entries.len())..].to_vec())
            }
            FaultKind::NoTraffic => same(standing_still(entries, first..end)),
            FaultKind::LateSamples => {
                let mut late = series.clone();
                let author = Author { delay: self.length, ..Author::INPUT };
                late.rewrite(|time, _| time < self.at, entries[first..].to_vec(), author);
                vec![late]
            }
            // A server that stops writes no markers.
            FaultKind::ServerRestart => same([&entries[..first], &entries[end..]].concat()),
        }
    }
}

/// Samples that an earlier fault made late stay so.
fn rebuilt(earlier: &Series, labels: Labels, entries: Entries) -> Series {
    let mut series = Series::empty(labels);
    for (time, value) in entries {
        let author = earlier.samples.author_of(earlier.samples.times.count_through(time).saturating_sub(1));
        // Each time comes once, so nothing conflicts.
        series.write(time, value, author).ok();
    }
    series
}

fn is_marker(value: &SampleValue) -> bool {
    is_stale(value.float())
}

fn events(value: &SampleValue) -> f64 {
    value.histogram().map_or(value.float(), |histogram| histogram.count())
}

fn with_failed_scrapes(mut entries: Entries, failed: std::ops::Range<usize>, is_up: bool) -> Entries {
    if is_up {
        for (_, value) in entries[failed].iter_mut().filter(|(_, value)| !is_marker(value)) {
            *value = 0.0.into();
        }
    } else if !failed.is_empty() {
        entries[failed.start].1 = STALE.into();
        entries.drain(failed.start + 1..failed.end);
    }
    entries
}

fn difference(value: &SampleValue, taken: &SampleValue) -> SampleValue {
    match (value.histogram(), taken.histogram()) {
        (Some(own), Some(taken)) => match own.minus(taken) {
            Ok(mut rest) => {
                // Storage works out afresh whether it is a reset.
                rest.histogram.hint = Default::default();
                rest.histogram.into()
            }
            Err(_) => value.clone(),
        },
        (None, _) | (_, None) => (value.float() - taken.float()).into(),
    }
}

/// Takes `lost` off each sample, until the counter resets by itself.
fn count_less(entries: &mut [(Timestamp, SampleValue)], lost: &SampleValue) {
    let mut before = events(lost);
    for (_, value) in entries.iter_mut().filter(|(_, value)| !is_marker(value)) {
        if events(value) < before {
            break;
        }
        before = events(value);
        *value = difference(value, lost);
    }
}

fn count_from_zero(entries: &mut [(Timestamp, SampleValue)]) {
    if let Some((_, first)) = entries.iter().find(|(_, value)| !is_marker(value)).cloned() {
        count_less(entries, &first);
    }
}

fn standing_still(mut entries: Entries, idle: std::ops::Range<usize>) -> Entries {
    let samples: Vec<_> = (0..idle.end).filter(|place| !is_marker(&entries[*place].1)).collect();
    let before = samples.iter().rfind(|place| **place < idle.start).or(samples.first());
    let (Some(&before), Some(&last)) = (before, samples.last()) else { return entries };
    let standing = entries[before].1.clone();
    let lost = difference(&entries[last].1, &standing);
    for place in samples.into_iter().filter(|place| idle.contains(place)) {
        entries[place].1 = standing.clone();
    }
    if events(&lost) >= 0.0 {
        count_less(&mut entries[idle.end..], &lost);
    }
    entries
}
