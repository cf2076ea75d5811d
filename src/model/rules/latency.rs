//! The events of a latency SLO: a histogram's observations, of which those above a bound are bad.

use std::fmt::Display;

use crate::base::histogram::BucketEdges;
use crate::base::labels::{BUCKET_BOUND, BUCKETS_ENDING, Matcher};
use crate::base::number;
use crate::base::time::Duration;
use crate::syntax::promql::{
    AggregateOp, Arithmetic, BinaryOp, Build, Comparison, Expr, ExprKind, Grouping, Selector, SetOp, Timing,
};

/// Two counts of the same events differ by less than this factor.
const BEYOND_ROUNDING: f64 = 1.000001;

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

/// Either selector may find the histogram, or for some targets one and for some the other.
#[derive(Clone, Debug)]
pub struct Latency {
    pub native: Selector,
    /// The series of its classic buckets.
    pub buckets: Selector,
    /// The latency bound, in the metric's own unit. An observation of exactly this much is good.
    pub under: f64,
    /// The selector as the user wrote it: either the native histogram or the classic buckets.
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
    pub fn new(written: &Selector, under: &str) -> Result<Self, String> {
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
        Ok(Self { native: written.renamed(name), buckets, under, written: written.clone() })
    }

    /// The series of the classic bucket that counts every observation.
    pub fn last_bucket(&self) -> Selector {
        let mut selector = self.buckets.clone();
        selector.0.push(Matcher::equal(BUCKET_BOUND, "+Inf"));
        selector
    }

    /// All events and the bad ones, for each series. Of one that is there in both kinds, only one kind is counted.
    pub(super) fn counts(&self, increase: impl Fn(&Selector) -> Expr, timing: &Timing, build: Build) -> [Expr; 2] {
        let but_for_bound = || Grouping::Without(vec![BUCKET_BOUND.to_owned()]);
        let unless = |kept, removed| build.set(kept, SetOp::Unless, but_for_bound(), removed);
        let or = |first, second| build.set(first, SetOp::Or, Grouping::default(), second);
        let is_above =
            |value, limit| build.binary(value, BinaryOp::Filter(Comparison::Greater), Grouping::default(), limit);
        let in_native = build.call("histogram_count", [increase(&self.native)]);
        let in_classic = build.aggregate(AggregateOp::Sum, but_for_bound(), increase(&self.last_bucket()));

        // The kind that is still scraped wins, since it has the latest events. If both are, the one with more of them does.
        let [native_now, classic_now] =
            [self.native.clone(), self.last_bucket()].map(|it| build.node(ExprKind::Instant(it, timing.clone())));
        let with_margin = build.arithmetic(in_native.clone(), Arithmetic::Mul, build.number(BEYOND_ROUNDING));
        let classic_wins = or(
            unless(is_above(in_classic.clone(), with_margin), unless(native_now.clone(), classic_now.clone())),
            unless(classic_now, native_now),
        );
        let either = |native, classic| or(unless(native, classic_wins.clone()), classic);

        let slow = |selector, all| {
            let arguments = [build.number(self.under), build.number(f64::INFINITY), increase(selector)];
            let share = build.call("histogram_fraction", arguments);
            build.arithmetic(share, Arithmetic::Mul, all)
        };
        let bad = either(slow(&self.native, in_native.clone()), slow(&self.buckets, in_classic.clone()));
        // A share times its total is a whole number only to within rounding.
        let bad = build.call("round", [bad, build.number(1e-6)]);
        // The share of an idle series is NaN, which would spoil the sum.
        [either(in_native, in_classic), is_above(bad, build.number(f64::NEG_INFINITY))]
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
        if edges.upper.is_infinite() {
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
