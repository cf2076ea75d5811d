//! Where a histogram's buckets begin and end.

use std::ops::RangeInclusive;
use std::sync::{Arc, LazyLock};

use crate::base::float;

/// Bucket `i` lies above the bound `i - 1`, and reaches through the bound `i`.
#[derive(Clone, Debug, PartialEq)]
pub enum Schema {
    /// The bound `i` is `2^(i / 2^n)`, so each step up halves the buckets.
    Exponential(i32),
    /// The finite bounds, rising. One more bucket lies above the last.
    Custom(Arc<[f64]>),
}

impl Default for Schema {
    fn default() -> Self {
        Self::Exponential(0)
    }
}

impl Schema {
    pub const RESOLUTIONS: RangeInclusive<i32> = -4..=FINEST;
    /// The number that stands for custom buckets where a schema is written as one.
    pub const CUSTOM_NUMBER: i32 = -53;

    pub fn is_custom(&self) -> bool {
        matches!(self, Self::Custom(_))
    }

    pub fn number(&self) -> i32 {
        match self {
            Self::Exponential(resolution) => *resolution,
            Self::Custom(_) => Self::CUSTOM_NUMBER,
        }
    }

    /// The indexes of the buckets that some float can fall into.
    pub fn indexes(&self) -> RangeInclusive<i32> {
        match self {
            Self::Exponential(resolution) => {
                let index = |exponent: i32| (f64::from(exponent) * f64::from(*resolution).exp2()).ceil() as i32;
                index(f64::MIN_EXP - f64::MANTISSA_DIGITS as i32)..=index(f64::MAX_EXP) + 1
            }
            Self::Custom(bounds) => 0..=bounds.len() as i32,
        }
    }

    pub fn bound(&self, index: i32) -> f64 {
        match self {
            Self::Exponential(resolution) => exponential_bound(*resolution, index),
            Self::Custom(bounds) => match usize::try_from(index) {
                Ok(place) => bounds.get(place).copied().unwrap_or(f64::INFINITY),
                Err(_) => f64::NEG_INFINITY,
            },
        }
    }

    /// The bucket that holds `value`, which under an exponential schema must be positive.
    pub fn index_of(&self, value: f64) -> i32 {
        match self {
            Self::Exponential(resolution) => {
                let guess = (value.min(f64::MAX).log2() * f64::from(*resolution).exp2()).ceil() as i32;
                // The logarithm may have rounded across a bound.
                let near = guess.saturating_sub(1)..=guess.saturating_add(1);
                near.into_iter().find(|index| value <= self.bound(*index)).unwrap_or(guess)
            }
            Self::Custom(bounds) => bounds.partition_point(|bound| *bound < value) as i32,
        }
    }
}

const FINEST: i32 = 8;

/// The bounds of the finest schema in `[0.5, 1)`. They are computed by halving the buckets repeatedly, so that they
/// round as Prometheus's do.
static MANTISSAS: LazyLock<Vec<f64>> = LazyLock::new(|| {
    let mut bounds = vec![0.5];
    for resolution in 1..=FINEST {
        let growth = float::exp2(float::exp2(f64::from(-resolution)));
        bounds = bounds.iter().flat_map(|bound| [*bound, bound * growth]).collect();
    }
    bounds
});

fn exponential_bound(resolution: i32, index: i32) -> f64 {
    let finest_index = i64::from(index) << (FINEST - resolution);
    let mantissa = MANTISSAS[finest_index.rem_euclid(1 << FINEST) as usize];
    let exponent = (finest_index >> FINEST).clamp(-2000, 2000) as i32 + 1;
    // 2^1024 overflows a float. Its bucket ends at `f64::MAX`, and the next bucket holds the infinite observations.
    if mantissa == 0.5 && exponent == f64::MAX_EXP + 1 { f64::MAX } else { libm::ldexp(mantissa, exponent) }
}
