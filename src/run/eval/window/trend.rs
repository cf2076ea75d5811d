//! The sums that fit a line to some samples, and how far that line can be from the one that Prometheus fits.

use super::summary::{Estimate, ORDINARY, Summary};

/// Bounds on rounding errors, in units of `f64::EPSILON`. Prometheus rounds each term and a few compensated totals. A
/// summary's sums are plain, and a sample goes through up to a chunk of merges and then the levels of the tree.
const THEIR_ROUNDINGS: f64 = 8.0;
const OUR_ROUNDINGS: f64 = 256.0;

/// x is a sample's time in milliseconds, and y its value, both less those of the first sample. So a large level or a late
/// date costs no precision.
#[derive(Clone, Copy)]
pub struct Trend {
    count: f64,
    first_time: f64,
    first_value: f64,
    last_time: f64,
    x: f64,
    y: f64,
    xx: f64,
    xy: f64,
    lowest: f64,
    highest: f64,
}

impl Summary for Trend {
    const EMPTY: Self = Self { count: 0.0, ..Self::of(0.0, 0.0) };

    #[inline(always)]
    fn merge(self, later: Self) -> Self {
        if self.count == 0.0 {
            return later;
        }
        if later.count == 0.0 {
            return self;
        }
        let (dx, dy) = (later.first_time - self.first_time, later.first_value - self.first_value);
        let (x, y) = (later.x + later.count * dx, later.y + later.count * dy);
        Self {
            count: self.count + later.count,
            last_time: later.last_time,
            x: self.x + x,
            y: self.y + y,
            xx: self.xx + (later.xx + dx * (later.x + x)),
            xy: self.xy + (later.xy + dx * y + dy * later.x),
            // A NaN spoils the sums, so these need not mind it.
            lowest: if later.lowest < self.lowest { later.lowest } else { self.lowest },
            highest: if later.highest > self.highest { later.highest } else { self.highest },
            ..self
        }
    }
}

/// A slope for each millisecond, and how far Prometheus's can be from it.
struct Slope {
    value: f64,
    error: f64,
}

impl Trend {
    pub const fn of(time: f64, value: f64) -> Self {
        Self {
            count: 1.0,
            first_time: time,
            first_value: value,
            last_time: time,
            x: 0.0,
            y: 0.0,
            xx: 0.0,
            xy: 0.0,
            lowest: value,
            highest: value,
        }
    }

    fn greatest(&self) -> f64 {
        self.lowest.abs().max(self.highest.abs())
    }

    /// Prometheus counts time from `origin`.
    #[inline(always)]
    fn fitted(&self, origin: f64) -> Option<Slope> {
        let width = self.last_time - self.first_time;
        let furthest = (self.first_time - origin).abs().max((self.last_time - origin).abs());
        let mean_x = self.x / self.count;
        let per_variance = (self.xx - self.x * mean_x).recip();
        let value = (self.xy - self.y * mean_x) * per_variance;
        let unit = f64::EPSILON * self.count * per_variance;
        let of_covariance =
            THEIR_ROUNDINGS * furthest * self.greatest() + OUR_ROUNDINGS * width * (self.highest - self.lowest);
        let of_variance = THEIR_ROUNDINGS * furthest * furthest + OUR_ROUNDINGS * width * width;
        let error = unit * (of_covariance + of_variance * value.abs());
        (per_variance > 0.0 && ORDINARY.contains(&self.greatest())).then_some(Slope { value, error })
    }

    /// The change in a second.
    #[inline(always)]
    pub fn slope(&self) -> Option<Estimate> {
        let Slope { value, error } = self.fitted(self.first_time)?;
        Some(Estimate { value: 1000.0 * value, relative_error: error / value.abs() })
    }

    /// The value so many seconds after `now`, which is in milliseconds.
    #[inline(always)]
    pub fn prediction(&self, now: f64, seconds: f64) -> Option<Estimate> {
        let slope = self.fitted(now)?;
        let since_mean = (now - self.first_time) - self.x / self.count;
        let value = self.first_value + self.y / self.count + slope.value * (since_mean + 1000.0 * seconds);
        let lever = (now - self.first_time).abs() + since_mean.abs() + 1000.0 * seconds.abs();
        let roundings = THEIR_ROUNDINGS * (self.greatest() + slope.value.abs() * lever)
            + OUR_ROUNDINGS * (self.highest - self.lowest);
        Some(Estimate { value, relative_error: (slope.error * lever + f64::EPSILON * roundings) / value.abs() })
    }
}
