//! The sum and the mean of many histograms, with each bucket's rounding error carried along.

use super::buckets::{Bucket, Buckets};
use super::layout::{Incompatible, Layout, Reconciled};
use super::model::{Histogram, ResetHint};
use crate::base::float::CompensatedSum;

pub struct Sum {
    /// The running sums, in the layout that all the terms so far have in common.
    sums: Histogram,
    /// The rounding error of each running sum, with exactly the same buckets.
    errors: Histogram,
    terms: usize,
    pub reconciled: Reconciled,
    /// The first hint that said for certain whether there was a reset.
    certain_hint: ResetHint,
    pub has_conflicting_hints: bool,
}

impl Sum {
    /// Adds up `terms`. Returns `None` if there are none.
    pub fn of<'a>(mut terms: impl Iterator<Item = &'a Histogram>) -> Result<Option<Self>, Incompatible> {
        let Some(first) = terms.next() else { return Ok(None) };
        let mut sum = Self {
            sums: first.clone(),
            errors: zeroed(first),
            terms: 1,
            reconciled: Reconciled::No,
            certain_hint: first.hint,
            has_conflicting_hints: false,
        };
        for term in terms {
            sum.add(term)?;
        }
        Ok(Some(sum))
    }

    fn add(&mut self, term: &Histogram) -> Result<(), Incompatible> {
        let layout = Layout::common(&self.sums, term)?;
        self.reconciled = self.reconciled.max(self.sums.reconciled_with(term));
        if !self.sums.has_layout(&layout) {
            self.sums = self.sums.in_layout(&layout).into_owned();
            self.errors = self.errors.in_layout(&layout).into_owned();
        }
        let term = term.in_layout(&layout);
        let Self { sums, errors, .. } = self;
        add_to(&mut sums.count, &mut errors.count, term.count);
        add_to(&mut sums.sum, &mut errors.sum, term.sum);
        add_to(&mut sums.zero_count, &mut errors.zero_count, term.zero_count);
        add_buckets(&mut sums.positive, &mut errors.positive, &term.positive);
        add_buckets(&mut sums.negative, &mut errors.negative, &term.negative);
        sums.hint = sums.hint.of_sum_with(term.hint);
        self.has_conflicting_hints |= self.certain_hint.contradicts(term.hint);
        if matches!(self.certain_hint, ResetHint::Unknown | ResetHint::Gauge) {
            self.certain_hint = term.hint;
        }
        self.terms += 1;
        Ok(())
    }

    pub fn total(self) -> Histogram {
        let Self { mut sums, errors, .. } = self;
        sums.count += errors.count;
        sums.sum += errors.sum;
        sums.zero_count += errors.zero_count;
        for (sums, errors) in [(&mut sums.positive, &errors.positive), (&mut sums.negative, &errors.negative)] {
            for (sum, error) in sums.counts_mut().iter_mut().zip(errors.counts()) {
                *sum += error;
            }
        }
        sums
    }

    /// The mean. `terms` must be the terms that were summed, and are read again only if the sum overflowed.
    pub fn mean<'a>(self, terms: impl Iterator<Item = &'a Histogram>) -> Histogram {
        let count = self.terms as f64;
        if has_overflowed(&self.sums) {
            let shares: Vec<_> = terms.map(|term| term.clone().divided_by(count)).collect();
            if let Ok(Some(sum)) = Self::of(shares.iter()) {
                return sum.total();
            }
        }
        Self { sums: self.sums.divided_by(count), errors: self.errors.divided_by(count), ..self }.total()
    }
}

fn zeroed(histogram: &Histogram) -> Histogram {
    let mut zeroed = Histogram { count: 0.0, sum: 0.0, zero_count: 0.0, ..histogram.clone() };
    zeroed.positive.counts_mut().fill(0.0);
    zeroed.negative.counts_mut().fill(0.0);
    zeroed
}

fn has_overflowed(histogram: &Histogram) -> bool {
    let totals = [histogram.count, histogram.sum, histogram.zero_count];
    totals.iter().chain(histogram.positive.counts()).chain(histogram.negative.counts()).any(|it| it.is_infinite())
}

#[inline(always)]
fn add_to(sum: &mut f64, error: &mut f64, term: f64) {
    CompensatedSum { sum: *sum, error: *error } = CompensatedSum { sum: *sum, error: *error }.plus(term);
}

fn add_buckets(sums: &mut Buckets, errors: &mut Buckets, terms: &Buckets) {
    if sums.has_indexes_of(terms) {
        for ((sum, error), term) in sums.counts_mut().iter_mut().zip(errors.counts_mut()).zip(terms.counts()) {
            add_to(sum, error, *term);
        }
        return;
    }
    if terms.indexes().iter().any(|index| sums.indexes().binary_search(index).is_err()) {
        *sums = sums.combined(terms, |sum, _| sum);
        *errors = errors.combined(terms, |error, _| error);
    }
    let mut place = 0;
    for Bucket { index, count } in terms.iter() {
        while sums.indexes()[place] < index {
            place += 1;
        }
        add_to(&mut sums.counts_mut()[place], &mut errors.counts_mut()[place], count);
    }
}
