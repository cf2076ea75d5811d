//! An operator's output for a run of steps: for each live series, a row of verdicts and a row of values.

use std::sync::Arc;

use crate::verdict::Truth;

/// An evaluation error, in Prometheus's words.
pub type Failure = Arc<str>;

/// A series without a row has the block's idle verdict at every step, and costs nothing.
#[derive(Debug, Default)]
pub struct Block {
    width: usize,
    /// Each live series' id and the slot of its row. Slot 0 holds the idle row.
    index: Vec<(usize, usize)>,
    truths: Vec<Truth>,
    values: Vec<f64>,
    /// At most one for a step, in order of step.
    failures: Vec<(usize, Failure)>,
}

/// A false element keeps the value that failed its test. Values of unknown elements mean nothing.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub truths: &'a [Truth],
    pub values: &'a [f64],
}

pub struct RowMut<'a> {
    pub truths: &'a mut [Truth],
    pub values: &'a mut [f64],
}

impl RowMut<'_> {
    #[inline]
    pub fn set(&mut self, step: usize, value: f64) {
        (self.truths[step], self.values[step]) = (Truth::True, value);
    }

    pub fn copy_from(&mut self, row: Row<'_>) {
        self.truths.copy_from_slice(row.truths);
        self.values.copy_from_slice(row.values);
    }

    /// Has `fill` compute the first step, and repeats it.
    pub fn fill_like_first(&mut self, fill: impl FnOnce(&mut RowMut<'_>)) {
        fill(&mut RowMut { truths: &mut self.truths[..1], values: &mut self.values[..1] });
        let (truth, value) = (self.truths[0], self.values[0]);
        self.truths.fill(truth);
        self.values.fill(value);
    }

    /// Takes over each step at which `row` knows more.
    pub fn absorb(&mut self, row: Row<'_>) {
        for (((truth, value), new_truth), new_value) in
            self.truths.iter_mut().zip(&mut *self.values).zip(row.truths).zip(row.values)
        {
            (*truth, *value) = if *new_truth > *truth { (*new_truth, *new_value) } else { (*truth, *value) };
        }
    }
}

impl Block {
    pub fn new(width: usize, idle: Truth) -> Self {
        Self { width, truths: vec![idle; width], values: vec![f64::NAN; width], ..Self::default() }
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn idle(&self) -> Truth {
        self.truths[0]
    }

    pub fn reserve(&mut self, rows: usize) {
        self.index.reserve(rows);
        self.truths.reserve(rows * self.width);
        self.values.reserve(rows * self.width);
    }

    /// Adds a row that starts out idle. Rows may be added in any order of id.
    pub fn add(&mut self, id: usize) -> RowMut<'_> {
        let start = self.truths.len();
        self.index.push((id, self.index.len() + 1));
        self.truths.extend_from_within(..self.width);
        self.values.extend_from_within(..self.width);
        RowMut { truths: &mut self.truths[start..], values: &mut self.values[start..] }
    }

    pub fn add_copy(&mut self, id: usize, row: Row<'_>) -> RowMut<'_> {
        let start = self.truths.len();
        self.index.push((id, self.index.len() + 1));
        self.truths.extend_from_slice(row.truths);
        self.values.extend_from_slice(row.values);
        RowMut { truths: &mut self.truths[start..], values: &mut self.values[start..] }
    }

    pub fn fail(&mut self, step: usize, message: impl Into<Failure>) {
        self.failures.push((step, message.into()));
    }

    pub fn finish(&mut self) {
        self.index.sort_unstable();
        self.failures.sort_by_key(|(step, _)| *step);
        self.failures.dedup_by_key(|(step, _)| *step);
    }

    /// Verdicts stay, to explain an unknown result by.
    pub fn release_values(&mut self) {
        self.values = Vec::new();
    }

    pub fn view(&self) -> View<'_> {
        View { block: self, first: 0, len: self.width }
    }
}

/// Some consecutive steps of a block.
#[derive(Clone, Copy)]
pub struct View<'a> {
    block: &'a Block,
    first: usize,
    len: usize,
}

impl<'a> View<'a> {
    pub fn slice(self, first: usize, len: usize) -> Self {
        Self { first: self.first + first, len, ..self }
    }

    pub fn width(self) -> usize {
        self.len
    }

    pub fn idle(self) -> Truth {
        self.block.idle()
    }

    #[inline]
    fn slot(self, slot: usize) -> Row<'a> {
        let start = slot * self.block.width + self.first;
        let range = start..start + self.len;
        Row { truths: &self.block.truths[range.clone()], values: self.block.values.get(range).unwrap_or(&[]) }
    }

    pub fn idle_row(self) -> Row<'a> {
        self.slot(0)
    }

    #[inline]
    pub fn live_row(self, id: usize) -> Option<Row<'a>> {
        let index = &self.block.index;
        let dense = index.get(id).filter(|(found, _)| *found == id);
        dense
            .or_else(|| index.binary_search_by_key(&id, |(id, _)| *id).ok().map(|at| &index[at]))
            .map(|(_, slot)| self.slot(*slot))
    }

    #[inline]
    pub fn row(self, id: usize) -> Row<'a> {
        self.live_row(id).unwrap_or_else(|| self.idle_row())
    }

    /// The live rows, in order of id.
    pub fn rows(self) -> impl ExactSizeIterator<Item = (usize, Row<'a>)> + Clone {
        self.block.index.iter().map(move |(id, slot)| (*id, self.slot(*slot)))
    }

    /// The live rows among `ids`, which rise. It costs as much as the shorter of the two lists.
    pub fn live_among(self, ids: &[usize]) -> impl Iterator<Item = (usize, Row<'a>)> {
        let few_ids = ids.len() <= self.block.index.len();
        let by_id = ids
            .iter()
            .take(if few_ids { usize::MAX } else { 0 })
            .filter_map(move |id| Some((*id, self.live_row(*id)?)));
        by_id.chain(
            self.rows().take(if few_ids { 0 } else { usize::MAX }).filter(|(id, _)| ids.binary_search(id).is_ok()),
        )
    }

    pub fn failures(self) -> impl Iterator<Item = (usize, &'a Failure)> {
        let all = &self.block.failures;
        let from = all.partition_point(|(step, _)| *step < self.first);
        all[from..]
            .iter()
            .map(move |(step, failure)| (step - self.first, failure))
            .take_while(move |(step, _)| *step < self.len)
    }

    /// For each step, how many of `ids` are true.
    pub fn count_true(self, ids: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let mut counts = vec![0; self.len];
        for row in ids.into_iter().filter_map(|id| self.live_row(id)) {
            counts.iter_mut().zip(row.truths).for_each(|(count, truth)| *count += usize::from(truth.is_true()));
        }
        counts
    }

    /// The verdicts of `combined`, for a node whose values may have been released.
    pub fn combined_truths<'s>(self, ids: &[usize], scratch: &'s mut Scratch) -> &'s [Truth] {
        scratch.truths.clear();
        scratch.truths.resize(self.len, if ids.is_empty() { self.idle() } else { Truth::NoData });
        for id in ids {
            scratch
                .truths
                .iter_mut()
                .zip(self.row(*id).truths)
                .for_each(|(truth, member)| *truth = (*truth).max(*member));
        }
        &scratch.truths
    }

    /// Many elements, in order of id, as one: at each step, the member that knows most.
    pub fn combined<'s>(self, ids: &[usize], scratch: &'s mut Scratch) -> Row<'s>
    where
        'a: 's,
    {
        match ids {
            [] => self.idle_row(),
            [id] => self.row(*id),
            _ => {
                scratch.truths.clear();
                scratch.truths.resize(self.len, Truth::NoData);
                scratch.values.clear();
                scratch.values.resize(self.len, f64::NAN);
                let mut out = RowMut { truths: &mut scratch.truths, values: &mut scratch.values };
                let live = self.live_among(ids).map(|(_, row)| out.absorb(row)).count();
                if live < ids.len() {
                    out.absorb(self.idle_row());
                }
                Row { truths: &scratch.truths, values: &scratch.values }
            }
        }
    }
}

#[derive(Default)]
pub struct Scratch {
    truths: Vec<Truth>,
    values: Vec<f64>,
}
