//! The events of a latency SLO: a histogram's observations, of which those above a bound are bad.

use std::fmt::Display;

use crate::base::histogram::BucketEdges;
use crate::base::labels::{BUCKET_BOUND, BUCKETS_ENDING, Matcher};
use crate::base::number;
use crate::base::time::Duration;
use crate::syntax::promql::Selector;

/// Each ending of a metric's name, with the power of ten of its unit in seconds.
const METRIC_UNITS: [(&str, i32); 7] = [
    ("_milliseconds", -3),
    ("_millis", -3),
    ("_ms", -3),
    ("_microseconds", -6),
    ("_us", -6),
    ("_nanoseconds", -9),
    ("_ns", -9),
];
const WRITTEN_UNITS: [(&str, i32); 6] = [("s", 0), ("ms", -3), ("us", -6), ("µs", -6), ("μs", -6), ("ns", -9)];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HistogramKind {
    Classic,
    Native,
}

impl HistogramKind {
    pub fn word(self) -> &'static str {
        match self {
            Self::Classic => "classic",
            Self::Native => "native",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Latency {
    /// Without a kind, either selector may find the histogram, or for some targets one and for some the other.
    pub kind: Option<HistogramKind>,
    pub native: Selector,
    /// The series of its classic buckets.
    pub buckets: Selector,
    /// The latency bound, in the metric's own unit. An observation of exactly this much is good.
    pub under: f64,
    pub under_as_written: String,
    /// The selector of the SLO's kind, or else the one that the user wrote.
    pub written: Selector,
}

impl Latency {
    pub fn check_selector(written: &Selector) -> Result<(), &'static str> {
        written.metric_name().ok_or("`histogram` must name its metric")?;
        if written.0.iter().any(|matcher| matcher.name == BUCKET_BOUND) {
            return Err("`histogram` takes no `le`: give the bound as `under`");
        }
        Ok(())
    }

    /// `under` is a duration, or a number in the metric's own unit.
    pub fn new(written: &Selector, under: &str, kind: Option<HistogramKind>) -> Result<Self, String> {
        let under_as_written = under.trim().to_owned();
        let name = written.metric_name().unwrap_or_default();
        let name = name.strip_suffix(BUCKETS_ENDING).unwrap_or(name);
        let bound = match under.trim().parse::<f64>() {
            Ok(number) => Some(number),
            Err(_) if name.ends_with("_bytes") => {
                return Err(format!("{name} is in bytes, so `under` is a plain number"));
            }
            Err(_) => in_unit_of(name, &under.replace(' ', "").to_lowercase()),
        };
        let Some(under) = bound.filter(|bound| bound.is_finite() && *bound > 0.0) else {
            return Err(format!(
                "`{under}` is not a bound: write 300ms, 1.5s, or a number above 0 in the metric's unit"
            ));
        };
        let buckets = written.renamed(&format!("{name}{BUCKETS_ENDING}"));
        let native = written.renamed(name);
        let written = match kind {
            Some(HistogramKind::Classic) => buckets.clone(),
            Some(HistogramKind::Native) => native.clone(),
            None => written.clone(),
        };
        Ok(Self { kind, native, buckets, under, under_as_written, written })
    }

    /// The series of the classic bucket that counts every observation.
    pub fn last_bucket(&self) -> Selector {
        let mut selector = self.buckets.clone();
        selector.0.push(Matcher::equal(BUCKET_BOUND, "+Inf"));
        selector
    }

    /// The series of the classic bucket whose edge is the bound, in any spelling that a server stores.
    pub fn bucket_at_bound(&self) -> Selector {
        let mut spellings = vec![number::plain(self.under), number::open_metrics(self.under)];
        spellings.dedup();
        let mut selector = self.buckets.clone();
        selector.0.push(match &spellings[..] {
            [only] => Matcher::equal(BUCKET_BOUND, only),
            several => Matcher::one_of(BUCKET_BOUND, several.iter().map(String::as_str)),
        });
        selector
    }

    /// The bucket that the bound lies inside, unless it is one of these values of `le` itself.
    pub fn classic_bucket<'a>(&self, written: impl Iterator<Item = &'a str>) -> Option<BucketEdges> {
        let edges: Vec<f64> = written.filter_map(|edge| edge.parse().ok()).collect();
        if edges.is_empty() || edges.contains(&self.under) {
            return None;
        }
        Some(BucketEdges {
            lower: edges.iter().copied().filter(|edge| *edge < self.under).fold(0.0, f64::max),
            upper: edges.iter().copied().filter(|edge| *edge > self.under).fold(f64::INFINITY, f64::min),
        })
    }

    /// What to say when the bound lies inside a bucket of `place`, which is the metric or one of its series.
    pub fn off_edge(&self, slo: &str, place: impl Display, edges: BucketEdges) -> String {
        let opening =
            format!("the bound of the SLO {slo}, {}, is not a bucket's edge in {place}", number::plain(self.under));
        let [lower, upper] = [edges.lower, edges.upper].map(number::plain);
        if self.kind == Some(HistogramKind::Classic) {
            format!("{opening}: the nearest are {lower} and {upper}, and with `kind: classic` the SLO is then unknown")
        } else if edges.upper.is_infinite() {
            format!("{opening}: the last edge is {lower}, and all that is above it counts as bad")
        } else if edges.lower <= 0.0 {
            format!("{opening}: the first edge is {upper}, and how much below it is bad is an estimate")
        } else {
            format!("{opening}: the nearest are {lower} and {upper}, and how much between them is bad is an estimate")
        }
    }
}

/// Converts a duration to the metric's unit. It goes through decimal text, so that 300ms is exactly the float of
/// `le="0.3"`.
fn in_unit_of(metric: &str, duration: &str) -> Option<f64> {
    let own = METRIC_UNITS.iter().find(|(ending, _)| metric.ends_with(ending)).map_or(0, |(_, power)| *power);
    let (digits, unit) = duration.split_at(duration.find(char::is_alphabetic)?);
    match WRITTEN_UNITS.iter().find(|(name, _)| *name == unit) {
        Some((_, power)) => format!("{digits}e{}", power - own).parse().ok(),
        None => format!("{}e{}", duration.parse::<Duration>().ok()?.millis(), -3 - own).parse().ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::in_unit_of;

    #[test]
    fn a_bound_is_turned_into_the_unit_that_the_metric_is_named_for() {
        let in_seconds = ["300ms", "0.3s", "300000us", "1m30s"].map(|text| in_unit_of("took_seconds", text));
        assert_eq!(in_seconds, [Some(0.3), Some(0.3), Some(0.3), Some(90.0)]);
        assert_eq!(in_unit_of("took_milliseconds", "1.1s"), Some(1100.0));
        assert_eq!(in_unit_of("took_seconds", "fast"), None);
    }
}
