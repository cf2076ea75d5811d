//! Counts a latency SLO's events in PromQL.
//!
//! A series is *torn* in a window if it changes its kind or its buckets there, so that no one form has all its events.
//! The bad events of its group are then NaN, which is unknown.

use super::latency::{HistogramKind, Latency};
use super::window::{EventCounts, SloWindow};
use crate::base::labels::BUCKET_BOUND;
use crate::syntax::promql::{
    AggregateOp, Arithmetic, BinaryOp, Build, Comparison, Edges, Expr, Grouping, Selector, SetOp,
};

use HistogramKind::{Classic, Native};

/// Two counts of the same events differ by less than this factor.
const BEYOND_ROUNDING: f64 = 1.000001;

pub fn latency_counts(latency: &Latency, window: &SloWindow<'_>) -> EventCounts {
    let builder = CountBuilder { latency, window, build: window.build };
    let Counts { eligible, bad, torn } = match latency.kind {
        Some(Classic) => builder.classic(),
        Some(Native) => builder.native(),
        None => builder.either(),
    };
    let unknown = window.build.arithmetic(window.sum(torn), Arithmetic::Mul, window.build.number(f64::NAN));
    EventCounts { eligible, bad: builder.or(unknown, bad) }
}

struct Counts {
    eligible: Expr,
    bad: Expr,
    /// An element for each torn series.
    torn: Expr,
}

struct CountBuilder<'a> {
    latency: &'a Latency,
    window: &'a SloWindow<'a>,
    build: Build,
}

fn but_for_bound() -> Grouping {
    Grouping::Without(vec![BUCKET_BOUND.to_owned()])
}

fn other(kind: HistogramKind) -> HistogramKind {
    match kind {
        Classic => Native,
        Native => Classic,
    }
}

impl CountBuilder<'_> {
    fn classic(&self) -> Counts {
        let eligible = self.window.sum(self.window.increase(&self.total(Classic)));
        let good = self.window.sum(self.window.increase(&self.latency.bucket_at_bound()));
        let lacks_bound = self.unless(self.samples(&self.total(Classic)), self.has_bound_throughout());
        Counts {
            bad: self.build.arithmetic(eligible.clone(), Arithmetic::Sub, good),
            eligible,
            torn: self.or(self.only(Native), lacks_bound),
        }
    }

    fn native(&self) -> Counts {
        let eligible = self.window.sum(self.events(Native));
        Counts {
            bad: self.sum_of_slow(self.slow(&self.latency.native, self.events(Native)), &eligible),
            eligible,
            torn: self.or(self.only(Classic), self.changes_schema()),
        }
    }

    /// Of a series that is there in both kinds, the kind with more events is counted.
    fn either(&self) -> Counts {
        let with_margin =
            self.build.arithmetic(self.events(Native), Arithmetic::Mul, self.build.number(BEYOND_ROUNDING));
        let classic_wins = self.compare(self.events(Classic), Comparison::Greater, with_margin);
        let either = |native, classic| self.or(self.unless(native, classic_wins.clone()), classic);
        let eligible = self.window.sum(either(self.events(Native), self.events(Classic)));
        let slow = either(
            self.slow(&self.latency.native, self.events(Native)),
            self.slow(&self.latency.buckets, self.events(Classic)),
        );

        let fewest_samples =
            self.build.aggregate(AggregateOp::Min, but_for_bound(), self.samples(&self.latency.buckets));
        let changes_edges = self.compare(fewest_samples, Comparison::Less, self.samples(&self.total(Classic)));
        let classic_falls_short = self.or(self.only(Native), self.unless(changes_edges, self.has_bound_throughout()));
        let needs_classic = self.and(self.only(Classic), classic_falls_short);
        Counts { bad: self.sum_of_slow(slow, &eligible), eligible, torn: self.or(self.changes_schema(), needs_classic) }
    }

    /// The series of this kind that count every observation.
    fn total(&self, kind: HistogramKind) -> Selector {
        match kind {
            Classic => self.latency.last_bucket(),
            Native => self.latency.native.clone(),
        }
    }

    fn events(&self, kind: HistogramKind) -> Expr {
        let increase = self.window.increase(&self.total(kind));
        match kind {
            Classic => self.build.aggregate(AggregateOp::Sum, but_for_bound(), increase),
            Native => self.build.call("histogram_count", [increase]),
        }
    }

    fn slow(&self, histogram: &Selector, events: Expr) -> Expr {
        let [from, to] = [self.latency.under, f64::INFINITY].map(|bound| self.build.number(bound));
        let share = self.build.call("histogram_fraction", [from, to, self.window.increase(histogram)]);
        self.build.arithmetic(share, Arithmetic::Mul, events)
    }

    fn sum_of_slow(&self, slow: Expr, eligible: &Expr) -> Expr {
        // The share of an idle series is NaN, which would spoil the sum.
        let least = self.build.number(f64::NEG_INFINITY);
        let slow = self.build.binary(slow, BinaryOp::Filter(Comparison::Greater), Grouping::default(), least);
        self.window.or_zero(self.window.sum(slow), eligible)
    }

    fn samples(&self, selector: &Selector) -> Expr {
        self.window.of_all_read("count_over_time", selector)
    }

    /// The series that were scraped only as this kind at some time in the window.
    fn only(&self, kind: HistogramKind) -> Expr {
        let [own, others] = [kind, other(kind)].map(|kind| self.total(kind));
        let at_some_time =
            self.window.ever(self.unless(self.build.instant(own.clone()), self.build.instant(others.clone())));
        // Without a staleness marker, the other kind seems to go on for the lookback.
        let [own, others] = [own, others].map(|it| self.build.call("timestamp", [self.window.at_end(&it)]));
        self.or(at_some_time, self.unless(own.clone(), self.compare(others, Comparison::GreaterOrEqual, own)))
    }

    fn has_bound_throughout(&self) -> Expr {
        let bucket = self.latency.bucket_at_bound();
        let mut at_bound = self.samples(&bucket);
        // A bound with two spellings, such as 1 and 1.0, has two series across an upgrade of the server.
        if bucket.0.last().is_some_and(|bound| bound.pattern().is_some()) {
            at_bound = self.build.aggregate(AggregateOp::Max, but_for_bound(), at_bound);
        }
        self.compare(at_bound, Comparison::Equal, self.samples(&self.total(Classic)))
    }

    /// `increase` leaves out a series that changes between custom and exponential buckets.
    fn changes_schema(&self) -> Expr {
        let native = &self.latency.native;
        let fewest = self.build.number(if self.window.edges == Edges::Plain { 2.0 } else { 1.0 });
        let enough = BinaryOp::Filter(Comparison::GreaterOrEqual);
        let has_enough =
            self.build.binary(self.window.of_inside("count_over_time", native), enough, Grouping::default(), fewest);
        self.build.set(has_enough, SetOp::Unless, Grouping::default(), self.window.increase(native))
    }

    fn compare(&self, lhs: Expr, comparison: Comparison, rhs: Expr) -> Expr {
        self.build.binary(lhs, BinaryOp::Filter(comparison), but_for_bound(), rhs)
    }

    fn and(&self, lhs: Expr, rhs: Expr) -> Expr {
        self.build.set(lhs, SetOp::And, but_for_bound(), rhs)
    }

    fn unless(&self, kept: Expr, removed: Expr) -> Expr {
        self.build.set(kept, SetOp::Unless, but_for_bound(), removed)
    }

    fn or(&self, first: Expr, second: Expr) -> Expr {
        self.build.set(first, SetOp::Or, Grouping::default(), second)
    }
}
