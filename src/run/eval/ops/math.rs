//! The functions of one number.

use std::f64::consts::PI;

use chrono::{DateTime, Datelike, Timelike};

use crate::base::float;
use crate::base::verdict::Truth;
use crate::run::eval::row::RowMut;
use crate::syntax::promql::{DateFn, MathFn};

/// Go's `math.Max`, for which only an infinity outranks NaN.
pub fn larger(a: f64, b: f64) -> f64 {
    match (a, b) {
        (f64::INFINITY, _) | (_, f64::INFINITY) => f64::INFINITY,
        _ if a.is_nan() || b.is_nan() => f64::NAN,
        _ => std::cmp::max_by(a, b, f64::total_cmp),
    }
}

pub fn smaller(a: f64, b: f64) -> f64 {
    -larger(-a, -b)
}

/// `first` and `second` are the scalar arguments at each step, and empty where there is none.
pub fn math(function: MathFn, row: &mut RowMut<'_>, first: &[f64], second: &[f64]) {
    for (step, (truth, value)) in row.truths.iter_mut().zip(&mut *row.values).enumerate() {
        let x = *value;
        *value = match function {
            MathFn::Clamp if second[step] < first[step] => {
                *truth = (*truth).min(Truth::False);
                x
            }
            MathFn::Clamp => larger(first[step], smaller(second[step], x)),
            MathFn::ClampMin => larger(first[step], x),
            MathFn::ClampMax => smaller(first[step], x),
            MathFn::Round => {
                let scale = first.get(step).map_or(1.0, |nearest| 1.0 / nearest);
                (x * scale + 0.5).floor() / scale
            }
            MathFn::Sgn if x == 0.0 => x,
            MathFn::Sgn => x.signum(),
            MathFn::Abs => x.abs(),
            MathFn::Ceil => x.ceil(),
            MathFn::Floor => x.floor(),
            MathFn::Sqrt => x.sqrt(),
            MathFn::Exp => libm::exp(x),
            MathFn::Ln => libm::log(x),
            MathFn::Log2 => float::log2(x),
            MathFn::Log10 => float::log10(x),
            MathFn::Deg => x * 180.0 / PI,
            MathFn::Rad => x * PI / 180.0,
            MathFn::Sin => libm::sin(x),
            MathFn::Cos => libm::cos(x),
            MathFn::Tan => libm::tan(x),
            MathFn::Asin => libm::asin(x),
            MathFn::Acos => libm::acos(x),
            MathFn::Atan => libm::atan(x),
            MathFn::Sinh => libm::sinh(x),
            MathFn::Cosh => libm::cosh(x),
            MathFn::Tanh => libm::tanh(x),
            MathFn::Asinh => libm::asinh(x),
            MathFn::Acosh => libm::acosh(x),
            MathFn::Atanh => libm::atanh(x),
        };
    }
}

pub fn date(function: DateFn, seconds: f64) -> f64 {
    if seconds.is_nan() {
        return f64::NAN;
    }
    let Some(time) = DateTime::from_timestamp(seconds as i64, 0) else { return f64::NAN };
    match function {
        DateFn::DayOfMonth => time.day().into(),
        DateFn::DayOfWeek => time.weekday().num_days_from_sunday().into(),
        DateFn::DayOfYear => time.ordinal().into(),
        DateFn::DaysInMonth => time.num_days_in_month().into(),
        DateFn::Hour => time.hour().into(),
        DateFn::Minute => time.minute().into(),
        DateFn::Month => time.month().into(),
        DateFn::Year => time.year().into(),
    }
}
