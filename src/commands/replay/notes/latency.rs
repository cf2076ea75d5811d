//! What makes a latency SLO's counts an estimate, or unknown: a bound inside a bucket, and a histogram that changes its form.

use std::collections::BTreeMap;

use crate::base::histogram::BucketEdges;
use crate::base::labels::{BUCKET_BOUND, Labels, METRIC_NAME};
use crate::base::number::counted;
use crate::base::period::Period;
use crate::base::time::Timestamp;
use crate::base::zone::Zone;
use crate::model::rules::{HistogramKind, Latency, Slo};
use crate::model::series::{Series, Store};

/// One histogram in the forms in which it was scraped: native, classic buckets, or both.
#[derive(Default)]
struct Scraped<'s> {
    native: Option<&'s Series>,
    buckets: Vec<&'s Series>,
}

/// The SLO's histograms, keyed by their labels with the native histogram's name.
fn histograms<'s>(latency: &Latency, store: &'s Store) -> BTreeMap<Labels, Scraped<'s>> {
    let name = latency.native.metric_name().unwrap_or_default();
    let mut all = BTreeMap::<Labels, Scraped<'_>>::new();
    for series in store.select(&latency.native).into_iter().map(|id| store.get(id)) {
        if series.histograms().is_some() {
            all.entry(series.labels.clone()).or_default().native = Some(series);
        }
    }
    for series in store.select(&latency.buckets).into_iter().map(|id| store.get(id)) {
        all.entry(series.labels.with([(BUCKET_BOUND, ""), (METRIC_NAME, name)])).or_default().buckets.push(series);
    }
    all
}

/// A sentence without its capital and its full stop, about the series whose bad events are the roughest estimate.
pub fn bound_off_edge(slo: &Slo, store: &Store) -> Option<String> {
    let latency = slo.latency()?;
    let all = histograms(latency, store);
    let mut widest: Option<(&Labels, BucketEdges)> = None;
    let mut is_every_series = true;
    for (labels, scraped) in &all {
        let Some(edges) = scraped.bucket_around(latency) else {
            is_every_series = false;
            continue;
        };
        if widest.is_none_or(|(_, so_far)| edges.by_width(&so_far).is_gt()) {
            widest = Some((labels, edges));
        }
    }
    let (labels, edges) = widest?;
    let place = if is_every_series { labels.metric_name().to_owned() } else { labels.to_string() };
    Some(latency.off_edge(&slo.name, place, edges))
}

/// A sentence for each way in which some of the SLO's histograms change, about the first that does.
pub fn changes_of_form(slo: &Slo, store: &Store, zone: Zone) -> Vec<String> {
    let Some(latency) = slo.latency() else { return Vec::new() };
    let mut by_kind = BTreeMap::<Change, Vec<(Labels, Timestamp)>>::new();
    for (labels, scraped) in histograms(latency, store) {
        for change in Change::ALL {
            if let Some(time) = scraped.time_of(change, latency) {
                by_kind.entry(change).or_default().push((labels.clone(), time));
            }
        }
    }
    let mut sentences = Vec::new();
    for (change, changed) in by_kind {
        let (labels, time) = &changed[0];
        let others = match changed.len() - 1 {
            0 => String::new(),
            more => format!(" (and {})", counted(more, "other")),
        };
        sentences.push(format!(
            "At {}, {labels}{others} {}. The SLO {} is unknown in any window across that time, and so is its budget.",
            zone.exact(*time),
            change.words(),
            &*slo.name
        ));
    }
    sentences
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Change {
    /// Neither kind of histogram has all the events.
    Kind,
    /// Only the kind that the SLO does not name is there.
    OtherKind,
    ClassicEdge,
    /// Between custom and exponential buckets.
    Schema,
}

impl Change {
    const ALL: [Self; 4] = [Self::Kind, Self::OtherKind, Self::ClassicEdge, Self::Schema];

    fn words(self) -> &'static str {
        match self {
            Self::Kind => "changes between classic and native",
            Self::OtherKind => "is scraped only as the kind of histogram that the SLO's `kind` does not name",
            Self::ClassicEdge => "gains or loses a bucket at the bound",
            Self::Schema => "changes between custom and exponential buckets",
        }
    }
}

fn life(series: &Series) -> Option<Period> {
    Some(Period { from: series.samples.times.first()?, to: series.samples.times.last()? })
}

fn covers(outer: Period, inner: Period) -> bool {
    outer.from <= inner.from && inner.to <= outer.to
}

fn bound(bucket: &Series) -> Option<f64> {
    bucket.labels.value(BUCKET_BOUND).parse().ok()
}

impl Scraped<'_> {
    fn classic_life(&self) -> Option<Period> {
        life(self.buckets.iter().find(|bucket| bound(bucket) == Some(f64::INFINITY))?)
    }

    /// The native histogram, unless the SLO asks for the classic one.
    fn native_read_by(&self, latency: &Latency) -> Option<&Series> {
        if latency.kind == Some(HistogramKind::Classic) { None } else { self.native }
    }

    /// Whether the classic buckets are needed. They are not if the native histogram covers all their time.
    fn are_buckets_read(&self, latency: &Latency) -> bool {
        if let Some(kind) = latency.kind {
            return kind == HistogramKind::Classic;
        }
        match (self.native.and_then(life), self.classic_life()) {
            (Some(native), Some(classic)) => !covers(native, classic),
            (native, _) => native.is_none(),
        }
    }

    fn classic_bucket_around(&self, latency: &Latency) -> Option<BucketEdges> {
        latency.classic_bucket(self.buckets.iter().map(|bucket| bucket.labels.value(BUCKET_BOUND)))
    }

    fn bucket_around(&self, latency: &Latency) -> Option<BucketEdges> {
        let mut found = Vec::new();
        if let Some(series) = self.native_read_by(latency) {
            let mut samples = series.histograms().into_iter().flat_map(|all| all.within(0..series.values.len()));
            found.extend(samples.find_map(|histogram| histogram.edges_around(latency.under)));
        }
        if self.are_buckets_read(latency) {
            found.extend(self.classic_bucket_around(latency));
        }
        found.into_iter().max_by(BucketEdges::by_width)
    }

    fn time_of(&self, change: Change, latency: &Latency) -> Option<Timestamp> {
        match change {
            Change::OtherKind => {
                let (native, classic) = (self.native.and_then(life), self.classic_life());
                let (own, other) = match latency.kind? {
                    HistogramKind::Native => (native, classic?),
                    HistogramKind::Classic => (classic, native?),
                };
                match own {
                    Some(own) if own.from <= other.from => (own.to < other.to).then_some(own.to),
                    Some(_) | None => Some(other.from),
                }
            }
            Change::Kind if latency.kind.is_some() => None,
            Change::Kind => {
                let (native, classic) = (life(self.native?)?, self.classic_life()?);
                (!covers(native, classic) && !covers(classic, native)).then_some(native.from.max(classic.from))
            }
            Change::ClassicEdge if self.are_buckets_read(latency) => self.change_of_edge(latency),
            Change::ClassicEdge => None,
            Change::Schema => {
                let series = self.native_read_by(latency)?;
                let histograms = series.histograms()?;
                let is_custom = |place: usize| histograms.get(place).map(|it| it.schema().is_custom());
                let place = histograms.changes_of_kind().iter().find(|at| is_custom(**at) != is_custom(**at - 1))?;
                Some(series.samples.times.at(*place))
            }
        }
    }

    /// When a classic bucket next to the bound appears or disappears, if one does.
    fn change_of_edge(&self, latency: &Latency) -> Option<Timestamp> {
        let whole = self.classic_life()?;
        let around = self.classic_bucket_around(latency);
        let read = around.map_or([latency.under; 2], |edges| [edges.lower, edges.upper]);
        let buckets = self.buckets.iter().filter(|bucket| bound(bucket).is_some_and(|edge| read.contains(&edge)));
        let partial = buckets.filter_map(|bucket| life(bucket)).find(|own| !covers(*own, whole))?;
        Some(if partial.from > whole.from { partial.from } else { partial.to })
    }
}
