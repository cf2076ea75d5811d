//! A range of values, and what arithmetic and comparisons make of it.

use crate::base::number::{plain, tidy};
use crate::syntax::promql::{Arithmetic, Comparison};

/// No value lies outside it, NaN aside. Not every one inside need occur. Both ends belong to it, so "above 5" begins at
/// the next float after 5.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ValueRange {
    pub least: f64,
    pub most: f64,
    pub is_whole: bool,
}

impl ValueRange {
    pub const ANY: Self = Self::between(f64::NEG_INFINITY, f64::INFINITY);
    pub(super) const EMPTY: Self = Self::whole(f64::INFINITY, f64::NEG_INFINITY);
    pub(super) const NOT_NEGATIVE: Self = Self::between(0.0, f64::INFINITY);
    pub(super) const SHARE: Self = Self::between(0.0, 1.0);

    pub(super) const fn between(least: f64, most: f64) -> Self {
        Self { least, most, is_whole: false }
    }

    pub(super) const fn whole(least: f64, most: f64) -> Self {
        Self { least, most, is_whole: true }
    }

    pub(super) fn just(value: f64) -> Self {
        if value.is_nan() { Self::ANY } else { Self { least: value, most: value, is_whole: value.fract() == 0.0 } }
    }

    pub fn is_empty(self) -> bool {
        self.least > self.most
    }

    pub fn contains(self, value: f64) -> bool {
        self.least <= value && value <= self.most && (!self.is_whole || value.fract() == 0.0)
    }

    pub(super) fn union(self, other: Self) -> Self {
        Self {
            least: self.least.min(other.least),
            most: self.most.max(other.most),
            is_whole: self.is_whole && other.is_whole,
        }
    }

    pub(super) fn intersection(self, other: Self) -> Self {
        let (least, most) = (self.least.max(other.least), self.most.min(other.most));
        if self.is_whole || other.is_whole {
            Self::whole(least.ceil(), most.floor())
        } else {
            Self::between(least, most)
        }
    }

    /// The values that pass a comparison with some value of `limit`.
    pub fn passing(self, comparison: Comparison, limit: Self) -> Self {
        // An infinity has no neighbour beyond it.
        let above = |bound: f64| {
            if bound == f64::INFINITY { Self::EMPTY } else { Self::between(bound.next_up(), f64::INFINITY) }
        };
        let below = |bound: f64| {
            if bound == f64::NEG_INFINITY { Self::EMPTY } else { Self::between(f64::NEG_INFINITY, bound.next_down()) }
        };
        self.intersection(match comparison {
            _ if limit.is_empty() => Self::EMPTY,
            Comparison::Greater => above(limit.least),
            Comparison::GreaterOrEqual => Self::between(limit.least, f64::INFINITY),
            Comparison::Less => below(limit.most),
            Comparison::LessOrEqual => Self::between(f64::NEG_INFINITY, limit.most),
            Comparison::Equal => limit,
            Comparison::NotEqual if limit.least != limit.most => Self::ANY,
            Comparison::NotEqual => {
                self.intersection(below(limit.least)).or_none().union(self.intersection(above(limit.least)).or_none())
            }
        })
    }

    /// An empty range has ends that mean nothing, and must not widen a union.
    pub(super) fn or_none(self) -> Self {
        if self.is_empty() { Self::EMPTY } else { self }
    }

    /// Whether both have values, and no pair of them passes the comparison.
    pub fn never_passes(self, comparison: Comparison, limit: Self) -> bool {
        !self.is_empty() && !limit.is_empty() && self.passing(comparison, limit).is_empty()
    }

    pub fn always_passes(self, comparison: Comparison, limit: Self) -> bool {
        self.never_passes(comparison.negated(), limit)
    }

    /// Rounding keeps the order of floats, so the extremes are the results at the corners.
    pub(super) fn combined(self, op: Arithmetic, right: Self) -> Self {
        if self.is_empty() || right.is_empty() {
            return Self::EMPTY;
        }
        let is_whole = self.is_whole && right.is_whole && op != Arithmetic::Div;
        match op {
            Arithmetic::Pow if self.least >= 0.0 => return Self::NOT_NEGATIVE,
            Arithmetic::Pow | Arithmetic::Atan2 => return Self::ANY,
            Arithmetic::Div if right.least < 0.0 && right.most >= 0.0 => return Self::ANY,
            Arithmetic::Mod => {
                let size = right.least.abs().max(right.most.abs()).next_down();
                let least = if self.least >= 0.0 { 0.0 } else { -size };
                return Self::between(least, size).intersection(Self { is_whole, ..Self::ANY });
            }
            Arithmetic::Add | Arithmetic::Sub | Arithmetic::Mul | Arithmetic::Div => {}
        }
        let mut corners = Self::EMPTY;
        for one in [self.least, self.most] {
            // Adding 0 turns -0 into 0, by which a division keeps its sign.
            for other in [right.least + 0.0, right.most + 0.0] {
                let value = op.apply(one, other);
                if !value.is_nan() {
                    corners = corners.union(Self::just(value));
                } else if op == Arithmetic::Mul {
                    corners = corners.union(Self::just(0.0));
                }
            }
        }
        if corners.is_empty() { Self::ANY } else { Self { is_whole, ..corners } }
    }

    /// The range of a function that never falls as its argument grows.
    pub(super) fn mapped(self, function: fn(f64) -> f64) -> Self {
        if self.is_empty() { self } else { Self::between(function(self.least), function(self.most)) }
    }

    /// The range of a sum of one or more values.
    pub(super) fn summed(self) -> Self {
        if self.is_empty() {
            return self;
        }
        Self {
            least: if self.least >= 0.0 { self.least } else { f64::NEG_INFINITY },
            most: if self.most <= 0.0 { self.most } else { f64::INFINITY },
            ..self
        }
    }

    /// The range of a mean.
    pub(super) fn blended(self) -> Self {
        Self { is_whole: self.is_whole && self.least >= self.most, ..self }
    }

    /// Words that follow "is", such as "never below 1".
    pub fn in_words(self) -> String {
        let is_round = |value: f64| value == 0.0 || (value.abs() > f64::MIN_POSITIVE && tidy(value) == value);
        let [least, most] =
            [self.least, self.most].map(|end| plain(if end.abs() < f64::MIN_POSITIVE { 0.0 } else { tidy(end) }));
        let from = if is_round(self.least) { format!("never below {least}") } else { format!("always above {least}") };
        let to = if is_round(self.most) { format!("never above {most}") } else { format!("always below {most}") };
        match (self.least.is_finite(), self.most.is_finite()) {
            _ if self.least == self.most => format!("always {least}"),
            (true, true) if self.is_whole => format!("a whole number from {least} to {most}"),
            (true, true) if is_round(self.least) && is_round(self.most) => format!("between {least} and {most}"),
            (true, true) => format!("{from} and {to}"),
            (true, false) if self.is_whole => format!("a whole number from {least} up"),
            (true, false) => from,
            (false, true) => to,
            (false, false) => "a whole number".to_owned(),
        }
    }
}
