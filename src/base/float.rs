//! Float arithmetic in the order that Prometheus and Go use, since promtool compares results exactly.

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E, LOG10_E};

/// A sum that carries its rounding error along (Kahan-Neumaier).
#[derive(Clone, Copy, Debug, Default)]
pub struct CompensatedSum {
    pub sum: f64,
    pub error: f64,
}

impl CompensatedSum {
    pub const ZERO: Self = Self { sum: 0.0, error: 0.0 };

    /// The exact product, unless it overflows or underflows.
    #[inline(always)]
    pub fn product(a: f64, b: f64) -> Self {
        let sum = a * b;
        Self { sum, error: a.mul_add(b, -sum) }
    }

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

    /// The sum of both. Its error means nothing once it is not finite.
    #[inline(always)]
    pub fn merge(self, other: Self) -> Self {
        let sum = self.sum + other.sum;
        let taken = sum - self.sum;
        let lost = (self.sum - (sum - taken)) + (other.sum - taken);
        Self { sum, error: (self.error + other.error) + lost }
    }

    #[inline]
    pub fn divided_by(self, count: usize) -> f64 {
        self.sum / count as f64 + self.error / count as f64
    }
}

/// Welford's running variance, as `stdvar_over_time` keeps it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Variance {
    pub count: f64,
    pub mean: CompensatedSum,
    pub squares: CompensatedSum,
}

impl Variance {
    #[inline(always)]
    pub fn plus(self, value: f64) -> Self {
        let count = self.count + 1.0;
        let delta = value - self.mean.total();
        let mean = self.mean.plus(delta / count);
        Self { count, mean, squares: self.squares.plus(delta * (value - mean.total())) }
    }

    pub fn value(self) -> f64 {
        self.squares.total() / self.count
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
    sum.divided_by(values.len())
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

/// Where a quantile lies among values that are in order: between two ranks, which count from 0.
#[derive(Clone, Copy)]
pub struct Position {
    pub lower: usize,
    pub upper: usize,
    weight: f64,
}

impl Position {
    /// The error is what the quantile is where it lies nowhere.
    #[inline]
    pub fn of(q: f64, count: usize) -> Result<Self, f64> {
        if count == 0 || q.is_nan() {
            return Err(f64::NAN);
        }
        if !(0.0..=1.0).contains(&q) {
            return Err(f64::INFINITY.copysign(q));
        }
        let rank = q * (count - 1) as f64;
        let lower = rank as usize;
        Ok(Self { lower, upper: (lower + 1).min(count - 1), weight: rank - rank.floor() })
    }

    #[inline]
    pub fn interpolate(self, lower: f64, upper: f64) -> f64 {
        lower * (1.0 - self.weight) + upper * self.weight
    }
}

/// Interpolates between the two nearest ranks. NaN ranks lowest. Reorders `values`.
pub fn quantile(q: f64, values: &mut [f64]) -> f64 {
    let position = match Position::of(q, values.len()) {
        Ok(position) => position,
        Err(value) => return value,
    };
    let nan_first = |a: &f64, b: &f64| a.partial_cmp(b).unwrap_or_else(|| b.is_nan().cmp(&a.is_nan()));
    let (_, lower, above) = values.select_nth_unstable_by(position.lower, nan_first);
    let upper = above.iter().copied().min_by(nan_first).unwrap_or(*lower);
    position.interpolate(*lower, upper)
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

/// ln 2, split so that a small whole number times the first part is exact.
const LN_2_HIGH: f64 = 0.693_147_180_369_123_8;
const LN_2_LOW: f64 = 1.908_214_929_270_587_7e-10;

fn polynomial(x: f64, coefficients: &[f64]) -> f64 {
    coefficients.iter().rev().fold(0.0, |higher, coefficient| coefficient + x * higher)
}

/// The logarithm of a number in `[0.5, 1)`. C's rounds differently just below √½, which is a bucket's bound.
fn ln_of_mantissa(mantissa: f64) -> f64 {
    const ODD: [f64; 4] =
        [0.666_666_666_666_673_5, 0.285_714_287_436_623_9, 0.181_835_721_616_180_5, 0.147_981_986_051_165_86];
    const EVEN: [f64; 3] = [0.399_999_999_994_094_2, 0.222_221_984_321_497_84, 0.153_138_376_992_093_73];
    if !(0.5..1.0).contains(&mantissa) {
        return libm::log(mantissa);
    }
    let (halvings, excess) =
        if mantissa < FRAC_1_SQRT_2 { (-1.0, mantissa * 2.0 - 1.0) } else { (0.0, mantissa - 1.0) };
    let ratio = excess / (2.0 + excess);
    let square = ratio * ratio;
    let fourth = square * square;
    let series = square * polynomial(fourth, &ODD) + fourth * polynomial(fourth, &EVEN);
    let half_square = 0.5 * excess * excess;
    halvings * LN_2_HIGH - ((half_square - (ratio * (half_square + series) + halvings * LN_2_LOW)) - excess)
}

/// 2 to the power of `exponent`, to the bit as Go has it: histograms' bounds and quantiles are made with it.
pub fn exp2(exponent: f64) -> f64 {
    const COEFFICIENTS: [f64; 5] = [
        1.0 / 6.0,
        -0.002_777_777_777_701_559_3,
        6.613_756_321_437_934e-5,
        -1.653_390_220_546_525_2e-6,
        4.138_136_797_057_238_5e-8,
    ];
    if !(-1074.0..1024.0).contains(&exponent) {
        return libm::exp2(exponent);
    }
    let whole = (exponent + 0.5_f64.copysign(exponent)).trunc();
    let high = (exponent - whole) * LN_2_HIGH;
    let low = -(exponent - whole) * LN_2_LOW;
    let reduced = high - low;
    let square = reduced * reduced;
    let correction = reduced - square * polynomial(square, &COEFFICIENTS);
    libm::ldexp(1.0 - ((low - (reduced * correction) / (2.0 - correction)) - high), whole as i32)
}

pub fn log2(value: f64) -> f64 {
    match libm::frexp(value) {
        (0.5, scale) => f64::from(scale - 1),
        (mantissa, scale) => f64::from(scale) + ln_of_mantissa(mantissa) * LOG2_E,
    }
}

pub fn log10(value: f64) -> f64 {
    libm::log(value) * LOG10_E
}
