//! Binary operators where an operand is a native histogram, or should be one.

use std::sync::Arc;

use crate::base::histogram::{Histogram, Incompatible, SampleValue};
use crate::base::verdict::Truth;
use crate::run::eval::annotation::{Annotations, Operation, Remark};
use crate::run::eval::combining::{add, subtract};
use crate::run::eval::row::StepResult;
use crate::syntax::promql::{Arithmetic, BinaryOp, Comparison};

/// Applies `op` to one pair of values. Two floats get here only under a trim operator, which rejects them.
pub fn operate(op: BinaryOp, lhs: SampleValue, rhs: SampleValue, annotations: &mut Annotations) -> StepResult {
    use SampleValue::{Float, Histogram as Buckets};
    let types = Remark::IncompatibleTypes(lhs.sample_type(), op, rhs.sample_type());
    let result = match (lhs, op, rhs) {
        (Buckets(histogram), BinaryOp::Arithmetic(Arithmetic::Mul), Float(factor))
        | (Float(factor), BinaryOp::Arithmetic(Arithmetic::Mul), Buckets(histogram)) => {
            Ok(Arc::unwrap_or_clone(histogram).times(factor))
        }
        (Buckets(histogram), BinaryOp::Arithmetic(Arithmetic::Div), Float(divisor)) => {
            Ok(Arc::unwrap_or_clone(histogram).divided_by(divisor))
        }
        (Buckets(histogram), BinaryOp::Trim(kept), Float(limit)) => Ok(histogram.trimmed(kept, limit)),
        (Buckets(lhs), BinaryOp::Arithmetic(Arithmetic::Add), Buckets(rhs)) => {
            check_hints(&lhs, &rhs, Operation::Addition, annotations);
            add(&lhs, &rhs, annotations)
        }
        (Buckets(lhs), BinaryOp::Arithmetic(Arithmetic::Sub), Buckets(rhs)) => {
            check_hints(&lhs, &rhs, Operation::Subtraction, annotations);
            subtract(&lhs, &rhs, annotations)
        }
        (Buckets(lhs), BinaryOp::Filter(test @ (Comparison::Equal | Comparison::NotEqual)), Buckets(rhs)) => {
            return if holds(test, &lhs, &rhs) { Ok(Buckets(lhs)) } else { Err(Truth::False) };
        }
        (Buckets(lhs), BinaryOp::Bool(test @ (Comparison::Equal | Comparison::NotEqual)), Buckets(rhs)) => {
            return Ok(Float(f64::from(holds(test, &lhs, &rhs))));
        }
        (Buckets(_) | Float(_), _, _) => {
            annotations.add(types, "");
            return Err(if matches!(op, BinaryOp::Filter(_)) { Truth::Incomparable } else { Truth::WrongType });
        }
    };
    match result {
        Ok(histogram) => Ok(histogram.without_empty_buckets().into()),
        Err(Incompatible) => {
            annotations.add(Remark::IncompatibleLayouts(op), "");
            Err(Truth::WrongType)
        }
    }
}

fn holds(test: Comparison, lhs: &Histogram, rhs: &Histogram) -> bool {
    lhs.equals(rhs) == (test == Comparison::Equal)
}

fn check_hints(lhs: &Histogram, rhs: &Histogram, operation: Operation, annotations: &mut Annotations) {
    if lhs.hint.contradicts(rhs.hint) {
        annotations.add(Remark::ConflictingResets(operation), "");
    }
}
