//! Operations on each element by itself, with scalars as further inputs.

use std::f64::consts::PI;

use chrono::{DateTime, Datelike, Timelike};
use multiversion::multiversion;

use super::{Context, Operator, scalar_values};
use crate::eval::block::{Block, Row, RowMut, View};
use crate::float;
use crate::promql::{Arithmetic, BinaryOp, Comparison, DateFn, MathFn};
use crate::verdict::Truth;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Elementwise {
    /// Only the labels change.
    Copy,
    Negate,
    Math(MathFn),
    Date(DateFn),
    /// `vector op scalar`
    ScalarRight(BinaryOp),
    /// `scalar op vector`
    ScalarLeft(BinaryOp),
}

impl Operator for Elementwise {
    fn evaluate(&self, _: &Context<'_>, inputs: &[View<'_>], out: &mut Block) {
        let (first, second) = (scalar_values(inputs.get(1)), scalar_values(inputs.get(2)));
        out.reserve(inputs[0].rows().len());
        for (id, row) in inputs[0].rows() {
            let mut result = out.add_copy(id, row);
            match *self {
                Self::Copy => {}
                Self::Negate => result.values.iter_mut().for_each(|value| *value = -*value),
                Self::Date(function) => result.values.iter_mut().for_each(|value| *value = date(function, *value)),
                Self::Math(function) => math(function, &mut result, first, second),
                Self::ScalarRight(op) => apply(op, row.values, first, &mut result),
                Self::ScalarLeft(BinaryOp::Filter(test)) => {
                    apply(BinaryOp::Filter(test.mirrored()), row.values, first, &mut result)
                }
                Self::ScalarLeft(op) => apply(op, first, row.values, &mut result),
            }
        }
    }
}

/// Applies `op` to two rows. A filter keeps the left value.
pub fn apply_to_rows(op: BinaryOp, lhs: Row<'_>, rhs: Row<'_>, out: &mut RowMut<'_>) {
    out.truths.iter_mut().zip(lhs.truths).zip(rhs.truths).for_each(|((truth, lhs), rhs)| *truth = lhs.and(*rhs));
    out.values.copy_from_slice(lhs.values);
    apply(op, lhs.values, rhs.values, out);
}

/// `out` comes with the verdicts of the operands, and the values that a filter keeps.
#[multiversion(targets = "simd")]
fn apply(op: BinaryOp, lhs: &[f64], rhs: &[f64], out: &mut RowMut<'_>) {
    // A loop for each common operator, with no branch inside it.
    #[inline(always)]
    fn compute(out: &mut RowMut<'_>, lhs: &[f64], rhs: &[f64], op: impl Fn(f64, f64) -> f64) {
        out.values.iter_mut().zip(lhs).zip(rhs).for_each(|((value, lhs), rhs)| *value = op(*lhs, *rhs));
    }
    #[inline(always)]
    fn filter(out: &mut RowMut<'_>, lhs: &[f64], rhs: &[f64], test: Comparison) {
        for ((truth, lhs), rhs) in out.truths.iter_mut().zip(lhs).zip(rhs) {
            let failed = if lhs.is_nan() | rhs.is_nan() { Truth::Nan } else { Truth::False };
            *truth = if truth.is_true() & !test.holds(*lhs, *rhs) { failed } else { *truth };
        }
    }
    match op {
        BinaryOp::Arithmetic(Arithmetic::Add) => compute(out, lhs, rhs, |a, b| a + b),
        BinaryOp::Arithmetic(Arithmetic::Sub) => compute(out, lhs, rhs, |a, b| a - b),
        BinaryOp::Arithmetic(Arithmetic::Mul) => compute(out, lhs, rhs, |a, b| a * b),
        BinaryOp::Arithmetic(Arithmetic::Div) => compute(out, lhs, rhs, |a, b| a / b),
        BinaryOp::Arithmetic(op) => compute(out, lhs, rhs, |a, b| op.apply(a, b)),
        BinaryOp::Bool(test) => compute(out, lhs, rhs, |a, b| f64::from(test.holds(a, b))),
        BinaryOp::Filter(Comparison::Greater) => filter(out, lhs, rhs, Comparison::Greater),
        BinaryOp::Filter(Comparison::GreaterOrEqual) => filter(out, lhs, rhs, Comparison::GreaterOrEqual),
        BinaryOp::Filter(test) => filter(out, lhs, rhs, test),
        BinaryOp::Set(_) => {}
    }
}

/// Go's `math.Max`, for which only an infinity outranks NaN.
fn larger(a: f64, b: f64) -> f64 {
    match (a, b) {
        (f64::INFINITY, _) | (_, f64::INFINITY) => f64::INFINITY,
        _ if a.is_nan() || b.is_nan() => f64::NAN,
        _ => std::cmp::max_by(a, b, f64::total_cmp),
    }
}

fn smaller(a: f64, b: f64) -> f64 {
    -larger(-a, -b)
}

fn math(function: MathFn, row: &mut RowMut<'_>, first: &[f64], second: &[f64]) {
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

fn date(function: DateFn, seconds: f64) -> f64 {
    let Some(time) = DateTime::from_timestamp(seconds as i64, 0).filter(|_| !seconds.is_nan()) else { return f64::NAN };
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
