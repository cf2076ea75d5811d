//! Float arithmetic in the order that Prometheus and Go use, since promtool compares results exactly.

use std::f64::consts::{LOG2_E, LOG10_E};

/// A sum that carries its rounding error along (Kahan-Neumaier).
#[derive(Clone, Copy, Debug, Default)]
pub struct CompensatedSum {
    pub sum: f64,
    pub error: f64,
}

impl CompensatedSum {
    pub fn starting_at(sum: f64) -> Self {
        Self { sum, error: 0.0 }
    }

    /// Written without branches, so that loops over columns of sums vectorise.
    #[inline(always)]
    pub fn plus(self, term: f64) -> Self {
        let sum = self.sum + term;
        let (large, small) = if self.sum.abs() >= term.abs() { (self.sum, term) } else { (term, self.sum) };
        let error = self.error + ((large - sum) + small);
        Self { sum, error: if sum.abs() == f64::INFINITY { 0.0 } else { error } }
    }

    #[inline(always)]
    pub fn total(self) -> f64 {
        self.sum + self.error
    }
}

/// The mean of one or more values: a plain sum while that stays finite, and a running mean from there on.
pub fn mean(values: &[f64]) -> f64 {
    let Some((first, rest)) = values.split_first() else { return f64::NAN };
    let mut sum = CompensatedSum::starting_at(*first);
    for (index, value) in rest.iter().enumerate() {
        let next = sum.plus(*value);
        if next.sum.is_infinite() {
            return running_mean(sum, index + 1, &rest[index..]);
        }
        sum = next;
    }
    let count = values.len() as f64;
    sum.sum / count + sum.error / count
}

/// Goes on from the `sum` of `seen` values, keeping their mean instead, which cannot overflow.
fn running_mean(sum: CompensatedSum, seen: usize, rest: &[f64]) -> f64 {
    let mut count = seen as f64;
    let mut mean = CompensatedSum { sum: sum.sum / count, error: sum.error / count };
    for value in rest {
        count += 1.0;
        let kept = (count - 1.0) / count;
        mean = CompensatedSum { sum: kept * mean.sum, error: kept * mean.error }.plus(value / count);
    }
    mean.total()
}

/// Interpolates between the two nearest ranks. NaN ranks lowest. Reorders `values`.
pub fn quantile(q: f64, values: &mut [f64]) -> f64 {
    if values.is_empty() || q.is_nan() {
        return f64::NAN;
    }
    if !(0.0..=1.0).contains(&q) {
        return f64::INFINITY.copysign(q);
    }
    let rank = q * (values.len() - 1) as f64;
    let nan_first = |a: &f64, b: &f64| a.partial_cmp(b).unwrap_or_else(|| b.is_nan().cmp(&a.is_nan()));
    let (_, lower, above) = values.select_nth_unstable_by(rank as usize, nan_first);
    let upper = above.iter().copied().min_by(nan_first).unwrap_or(*lower);
    let weight = rank - rank.floor();
    *lower * (1.0 - weight) + upper * weight
}

/// Go raises to the whole part of an exponent by repeated squaring, which rounds differently from C's `pow`.
pub fn pow(base: f64, exponent: f64) -> f64 {
    let is_ordinary = |x: f64| x.is_finite() && x != 0.0;
    if !is_ordinary(base) || !is_ordinary(exponent) || base == 1.0 || exponent.abs() >= 9e18 {
        return libm::pow(base, exponent);
    }
    if exponent.abs() == 0.5 {
        return if exponent > 0.0 { base.sqrt() } else { 1.0 / base.sqrt() };
    }
    let mut whole = exponent.abs().trunc() as u64;
    let mut fraction = exponent.abs().fract();
    if fraction > 0.5 {
        whole += 1;
        fraction -= 1.0;
    }
    let mut product = if fraction == 0.0 { 1.0 } else { libm::exp(fraction * libm::log(base)) };
    let (mut square, mut square_scale) = libm::frexp(base);
    let mut scale = 0;
    while whole != 0 {
        if square_scale.abs() > 4096 {
            scale += square_scale;
            break;
        }
        if whole & 1 == 1 {
            product *= square;
            scale += square_scale;
        }
        let (mantissa, shift) = libm::frexp(square * square);
        square = mantissa;
        square_scale = 2 * square_scale + shift;
        whole >>= 1;
    }
    if exponent < 0.0 { libm::ldexp(1.0 / product, -scale) } else { libm::ldexp(product, scale) }
}

pub fn log2(value: f64) -> f64 {
    match libm::frexp(value) {
        (0.5, scale) => f64::from(scale - 1),
        (mantissa, scale) => f64::from(scale) + libm::log(mantissa) * LOG2_E,
    }
}

pub fn log10(value: f64) -> f64 {
    libm::log(value) * LOG10_E
}
