//! Adds and subtracts histograms, with the annotations that Prometheus would give.

use super::annotation::{Annotations, Operation, Remark};
use crate::base::histogram::{Combined, Histogram, Incompatible, Reconciled, Sum};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reduction {
    Sum,
    Mean,
}

impl Annotations {
    fn noted(&mut self, combined: Combined, operation: Operation) -> Histogram {
        if combined.reconciled == Reconciled::Yes {
            self.add(Remark::ReconciledBounds(operation), "");
        }
        combined.histogram
    }
}

pub fn add(one: &Histogram, other: &Histogram, annotations: &mut Annotations) -> Result<Histogram, Incompatible> {
    Ok(annotations.noted(one.plus(other)?, Operation::Addition))
}

pub fn subtract(one: &Histogram, other: &Histogram, annotations: &mut Annotations) -> Result<Histogram, Incompatible> {
    Ok(annotations.noted(one.minus(other)?, Operation::Subtraction))
}

pub fn summarise<'a>(
    summary: Reduction,
    terms: impl Iterator<Item = &'a Histogram> + Clone,
    annotations: &mut Annotations,
) -> Result<Histogram, Incompatible> {
    let Some(sum) = Sum::of(terms.clone())? else { return Ok(Histogram::default()) };
    if sum.has_conflicting_hints {
        annotations.add(Remark::ConflictingResets(Operation::Aggregation), "");
    }
    if sum.reconciled == Reconciled::Yes {
        annotations.add(Remark::ReconciledBounds(Operation::Aggregation), "");
    }
    Ok(match summary {
        Reduction::Sum => sum.total(),
        Reduction::Mean => sum.mean(terms),
    })
}
