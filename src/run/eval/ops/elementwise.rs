//! Operations on each element by itself, with scalars as further arguments.

use std::borrow::Cow;
use std::sync::Arc;

use multiversion::multiversion;

use super::math::{date, larger, math, smaller};
use super::mixed::operate;
use super::operator::{Context, Operator};
use crate::base::histogram::{Histogram, SampleType, SampleValue};
use crate::base::verdict::Truth;
use crate::run::eval::annotation::{Annotations, Remark};
use crate::run::eval::block::{Block, ElementId, View};
use crate::run::eval::life::{Life, Lives};
use crate::run::eval::row::{Row, RowMut, StepResult};
use crate::syntax::promql::{Arithmetic, BinaryOp, Comparison, DateFn, HistogramFn, MathFn, SortOrder};

/// Applies a chain of transforms, visiting each row once. With no transforms, only the labels change.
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
    /// `histogram_count(vector)`
    OfHistogram(HistogramFn),
    /// `sort(vector)`, which drops histograms
    OnlyFloats,
    /// `max_of(scalar, scalar)`
    FirstOf(SortOrder),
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
        match self {
            Self::ScalarLeft(op) | Self::ScalarRight(op) => op.keeps_name(),
            Self::OnlyFloats => true,
            Self::Negate | Self::Math(_) | Self::Date(_) | Self::OfHistogram(_) | Self::FirstOf(_) => false,
        }
    }

    /// `first` and `second` are the scalar arguments at each step, and empty where there is none.
    fn apply(self, row: &mut RowMut<'_>, first: &[f64], second: &[f64], annotations: &mut Annotations) {
        let histograms = row.take_histograms();
        for (step, _) in &histograms {
            row.truths[*step] = Truth::NoData;
        }
        self.apply_to_floats(row, first, second, annotations);
        for (step, histogram) in histograms {
            row.put(step, self.of_histogram(histogram, first.get(step).copied().unwrap_or(f64::NAN), annotations));
        }
    }

    fn of_histogram(self, histogram: Arc<Histogram>, scalar: f64, annotations: &mut Annotations) -> StepResult {
        match self {
            Self::Negate => Ok(Arc::unwrap_or_clone(histogram).times(-1.0).into()),
            Self::OfHistogram(function) => Ok(SampleValue::Float(match function {
                HistogramFn::Avg => histogram.sum() / histogram.count(),
                HistogramFn::Count => histogram.count(),
                HistogramFn::Stddev => histogram.variance().sqrt(),
                HistogramFn::Stdvar => histogram.variance(),
                HistogramFn::Sum => histogram.sum(),
            })),
            Self::ScalarRight(op) => operate(op, SampleValue::Histogram(histogram), scalar.into(), annotations),
            Self::ScalarLeft(op) => operate(op, scalar.into(), SampleValue::Histogram(histogram), annotations),
            Self::Math(_) | Self::Date(_) | Self::OnlyFloats | Self::FirstOf(_) => Err(Truth::WrongType),
        }
    }

    fn apply_to_floats(self, row: &mut RowMut<'_>, first: &[f64], second: &[f64], annotations: &mut Annotations) {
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
            Self::OfHistogram(_) => _ = drop_floats(row),
            Self::OnlyFloats => {}
            Self::FirstOf(SortOrder::Descending) => compute(row, first, larger),
            Self::FirstOf(SortOrder::Ascending) => compute(row, first, smaller),
            Self::ScalarRight(op @ BinaryOp::Trim(_)) | Self::ScalarLeft(op @ BinaryOp::Trim(_)) => {
                if drop_floats(row) {
                    annotations.add(Remark::IncompatibleTypes(SampleType::Float, op, SampleType::Float), "");
                }
            }
            Self::ScalarRight(op) => apply_right(op, row, first),
            Self::ScalarLeft(op) => apply_left(op, first, row),
        }
    }
}

/// Gives each true step the verdict `WrongType`. Returns whether there were any such steps.
fn drop_floats(row: &mut RowMut<'_>) -> bool {
    let has_any = row.truths.contains(&Truth::True);
    for truth in row.truths.iter_mut().filter(|truth| truth.is_true()) {
        *truth = Truth::WrongType;
    }
    has_any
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
        let mut annotations = Annotations::default();
        out.reserve(inputs[0].rows().len());
        for (id, row) in inputs[0].rows() {
            let mut result = out.add_copy(id, row);
            for (transform, [first, second]) in self.0.iter().zip(&arguments) {
                transform.function.apply(&mut result, first, second, &mut annotations);
            }
        }
        out.annotations.include(&annotations);
    }

    fn life(&self, id: ElementId, inputs: &[&Lives]) -> Life {
        inputs[0][id]
    }
}

/// Applies `op` to two rows. A filter keeps the left value.
pub fn apply_to_rows(op: BinaryOp, lhs: Row<'_>, rhs: Row<'_>, out: &mut RowMut<'_>, annotations: &mut Annotations) {
    for ((truth, lhs), rhs) in out.truths.iter_mut().zip(lhs.truths).zip(rhs.truths) {
        *truth = lhs.and(*rhs);
    }
    out.values.copy_from_slice(lhs.values);
    apply_right(op, out, rhs.values);
    let trims = matches!(op, BinaryOp::Trim(_));
    if out.histograms.is_empty() && !trims {
        return;
    }
    for step in 0..out.truths.len() {
        let are_there = lhs.truths[step].is_true() && rhs.truths[step].is_true();
        if are_there && (trims || lhs.histogram(step).is_some() || rhs.histogram(step).is_some()) {
            out.put(step, operate(op, lhs.value(step), rhs.value(step), annotations));
        }
    }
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
        BinaryOp::Set(_) | BinaryOp::Trim(_) => {}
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
        BinaryOp::Set(_) | BinaryOp::Trim(_) => {}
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
