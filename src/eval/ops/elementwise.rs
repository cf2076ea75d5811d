//! Operations on each element by itself, with scalars as further arguments.

use std::borrow::Cow;

use multiversion::multiversion;

use super::math::{date, math};
use super::operator::{Context, Operator};
use crate::eval::block::{Block, ElementId, Row, RowMut, View};
use crate::eval::life::{Life, Lives};
use crate::promql::{Arithmetic, BinaryOp, Comparison, DateFn, MathFn};
use crate::verdict::Truth;

/// Applies its transforms in turn, each row in one visit. With none, only the labels change.
#[derive(Default)]
pub struct Elementwise(pub Vec<Transform>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Transform {
    pub function: ElementFn,
    pub arguments: Vec<Argument>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ElementFn {
    Negate,
    Math(MathFn),
    Date(DateFn),
    /// `vector op scalar`
    ScalarRight(BinaryOp),
    /// `scalar op vector`
    ScalarLeft(BinaryOp),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Argument {
    Constant(Number),
    /// The operator's input at this place.
    Input(usize),
}

/// A float that equals another if their bits do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Number(u64);

impl Number {
    pub fn new(value: f64) -> Self {
        Self(value.to_bits())
    }

    pub fn get(self) -> f64 {
        f64::from_bits(self.0)
    }
}

impl ElementFn {
    pub fn keeps_name(self) -> bool {
        matches!(self, Self::ScalarLeft(BinaryOp::Filter(_)) | Self::ScalarRight(BinaryOp::Filter(_)))
    }

    /// `first` and `second` are the scalar arguments at each step, and empty where there is none.
    fn apply(self, row: &mut RowMut<'_>, first: &[f64], second: &[f64]) {
        match self {
            Self::Negate => {
                for value in &mut *row.values {
                    *value = -*value;
                }
            }
            Self::Date(function) => {
                for value in &mut *row.values {
                    *value = date(function, *value);
                }
            }
            Self::Math(function) => math(function, row, first, second),
            Self::ScalarRight(op) => apply_right(op, row, first),
            Self::ScalarLeft(op) => apply_left(op, first, row),
        }
    }
}

impl Transform {
    fn argument<'a>(&self, place: usize, inputs: &[View<'a>]) -> Cow<'a, [f64]> {
        match self.arguments.get(place) {
            Some(Argument::Constant(number)) => vec![number.get(); inputs[0].width()].into(),
            Some(Argument::Input(input)) => inputs[*input].scalar().into(),
            None => Cow::default(),
        }
    }
}

impl Operator for Elementwise {
    fn evaluate(&self, _: &Context<'_>, inputs: &[View<'_>], out: &mut Block) {
        let arguments: Vec<_> = self.0.iter().map(|it| [it.argument(0, inputs), it.argument(1, inputs)]).collect();
        out.reserve(inputs[0].rows().len());
        for (id, row) in inputs[0].rows() {
            let mut result = out.add_copy(id, row);
            for (transform, [first, second]) in self.0.iter().zip(&arguments) {
                transform.function.apply(&mut result, first, second);
            }
        }
    }

    fn life(&self, id: ElementId, inputs: &[&Lives]) -> Life {
        inputs[0][id]
    }
}

/// Applies `op` to two rows. A filter keeps the left value.
pub fn apply_to_rows(op: BinaryOp, lhs: Row<'_>, rhs: Row<'_>, out: &mut RowMut<'_>) {
    for ((truth, lhs), rhs) in out.truths.iter_mut().zip(lhs.truths).zip(rhs.truths) {
        *truth = lhs.and(*rhs);
    }
    out.values.copy_from_slice(lhs.values);
    apply_right(op, out, rhs.values);
}

/// `row op rhs`. Each common operator has a loop of its own, with no branch inside it.
#[multiversion(targets = "simd")]
fn apply_right(op: BinaryOp, row: &mut RowMut<'_>, rhs: &[f64]) {
    match op {
        BinaryOp::Arithmetic(Arithmetic::Add) => compute(row, rhs, |a, b| a + b),
        BinaryOp::Arithmetic(Arithmetic::Sub) => compute(row, rhs, |a, b| a - b),
        BinaryOp::Arithmetic(Arithmetic::Mul) => compute(row, rhs, |a, b| a * b),
        BinaryOp::Arithmetic(Arithmetic::Div) => compute(row, rhs, |a, b| a / b),
        BinaryOp::Arithmetic(op) => compute(row, rhs, |a, b| op.apply(a, b)),
        BinaryOp::Bool(test) => compute(row, rhs, |a, b| f64::from(test.holds(a, b))),
        BinaryOp::Filter(Comparison::Greater) => filter(row, rhs, Comparison::Greater),
        BinaryOp::Filter(Comparison::GreaterOrEqual) => filter(row, rhs, Comparison::GreaterOrEqual),
        BinaryOp::Filter(test) => filter(row, rhs, test),
        BinaryOp::Set(_) => {}
    }
}

/// `lhs op row`. A filter keeps the row's value.
#[multiversion(targets = "simd")]
fn apply_left(op: BinaryOp, lhs: &[f64], row: &mut RowMut<'_>) {
    match op {
        BinaryOp::Arithmetic(Arithmetic::Sub) => compute(row, lhs, |b, a| a - b),
        BinaryOp::Arithmetic(Arithmetic::Mul) => compute(row, lhs, |b, a| a * b),
        BinaryOp::Arithmetic(op) => compute(row, lhs, |b, a| op.apply(a, b)),
        BinaryOp::Bool(test) => apply_right(BinaryOp::Bool(test.mirrored()), row, lhs),
        BinaryOp::Filter(test) => apply_right(BinaryOp::Filter(test.mirrored()), row, lhs),
        BinaryOp::Set(_) => {}
    }
}

#[inline(always)]
fn compute(row: &mut RowMut<'_>, others: &[f64], op: impl Fn(f64, f64) -> f64) {
    for (value, other) in row.values.iter_mut().zip(others) {
        *value = op(*value, *other);
    }
}

#[inline(always)]
fn filter(row: &mut RowMut<'_>, limits: &[f64], test: Comparison) {
    for ((truth, value), limit) in row.truths.iter_mut().zip(&*row.values).zip(limits) {
        let failed = if value.is_nan() | limit.is_nan() { Truth::Nan } else { Truth::False };
        *truth = if truth.is_true() & !test.holds(*value, *limit) { failed } else { *truth };
    }
}
