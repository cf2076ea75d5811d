//! An operator's output for a run of steps: for each live element, a row of verdicts and a row of values.

use std::sync::Arc;

use super::annotation::Annotations;
use super::row::{HistogramCell, Row, RowMut, absorb_truths, count_true};
use crate::base::verdict::Truth;

index_vec::define_index_type! {
    /// One of the label sets that an operator has.
    pub struct ElementId = u32;
    // The ids of a block come from its operator's shape, which has checked them.
    DISABLE_MAX_INDEX_CHECK = true;
}

impl ElementId {
    /// The element of a scalar.
    pub const ONLY: Self = Self::from_raw_unchecked(0);
}

/// An evaluation error, in Prometheus's words.
pub type Failure = Arc<str>;

/// One operator's output for consecutive steps. An element without a row has the block's idle verdict at every step,
/// and costs nothing.
#[derive(Debug)]
pub struct Block {
    width: usize,
    index: Vec<LiveElement>,
    /// The rows, one after another. The first is the idle row.
    truths: Vec<Truth>,
    values: Vec<f64>,
    /// Stays empty until some element has a histogram, so that blocks of floats pay nothing.
    histograms: Vec<HistogramCell>,
    /// The failures, at most one for each step, in order of step.
    failures: Vec<(usize, Failure)>,
    pub annotations: Annotations,
}

#[derive(Clone, Copy, Debug)]
struct LiveElement {
    id: ElementId,
    /// Where its row begins.
    start: usize,
}

impl Block {
    pub fn new(width: usize, idle: Truth) -> Self {
        Self {
            width,
            index: Vec::new(),
            truths: vec![idle; width],
            values: vec![f64::NAN; width],
            histograms: Vec::new(),
            failures: Vec::new(),
            annotations: Annotations::default(),
        }
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn cells(&self) -> usize {
        self.truths.len()
    }

    pub fn idle(&self) -> Truth {
        self.truths[0]
    }

    pub fn reserve(&mut self, rows: usize) {
        self.index.reserve(rows);
        self.truths.reserve(rows * self.width);
        self.values.reserve(rows * self.width);
    }

    /// Lets the block's rows hold histograms.
    pub fn make_room_for_histograms(&mut self) {
        self.histograms.resize(self.truths.len(), None);
    }

    /// Adds a row that starts out idle. Rows may be added in any order of id.
    pub fn add(&mut self, id: ElementId) -> RowMut<'_> {
        self.truths.extend_from_within(..self.width);
        self.values.extend_from_within(..self.width);
        self.last_row_as(id)
    }

    pub fn add_constant(&mut self, id: ElementId, truth: Truth, value: f64) {
        self.truths.resize(self.truths.len() + self.width, truth);
        self.values.resize(self.values.len() + self.width, value);
        self.last_row_as(id);
    }

    pub fn add_copy(&mut self, id: ElementId, row: Row<'_>) -> RowMut<'_> {
        self.truths.extend_from_slice(row.truths);
        self.values.extend_from_slice(row.values);
        let mut copy = self.last_row_as(id);
        copy.copy_histograms_from(row);
        copy
    }

    #[inline]
    fn last_row_as(&mut self, id: ElementId) -> RowMut<'_> {
        let start = self.truths.len() - self.width;
        self.index.push(LiveElement { id, start });
        if !self.histograms.is_empty() {
            self.make_room_for_histograms();
        }
        let histograms = self.histograms.get_mut(start..).unwrap_or_default();
        RowMut { truths: &mut self.truths[start..], values: &mut self.values[start..], histograms }
    }

    /// Reserves rows in a block that will hold verdicts and no values.
    pub fn reserve_verdicts(&mut self, rows: usize) {
        self.release_values();
        self.index.reserve(rows);
        self.truths.reserve(rows * self.width);
    }

    /// Moves the rows of `other` here, without their values.
    pub fn take_verdicts(&mut self, other: &mut Self) {
        let shift = self.truths.len() - self.width;
        self.index.extend(other.index.drain(..).map(|it| LiveElement { start: it.start + shift, ..it }));
        self.truths.extend_from_slice(&other.truths[self.width..]);
        other.truths.truncate(self.width);
        other.values.truncate(self.width);
        other.histograms.clear();
        self.annotations.include(&other.annotations);
    }

    pub fn fail(&mut self, step: usize, message: impl Into<Failure>) {
        self.failures.push((step, message.into()));
    }

    pub fn finish(&mut self) {
        self.index.sort_by_key(|element| element.id);
        self.failures.sort_by_key(|(step, _)| *step);
        self.failures.dedup_by_key(|(step, _)| *step);
        if self.histograms.iter().all(Option::is_none) {
            self.histograms = Vec::new();
        }
    }

    /// Frees the values. The verdicts stay, because they are needed to explain an unknown result.
    pub fn release_values(&mut self) {
        self.values = Vec::new();
        self.histograms = Vec::new();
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

    pub fn has_histograms(self) -> bool {
        !self.block.histograms.is_empty()
    }

    /// The annotations of the whole block, not only of these steps.
    pub fn annotations(self) -> &'a Annotations {
        &self.block.annotations
    }

    #[inline]
    fn row_at(self, start: usize) -> Row<'a> {
        let range = start + self.first..start + self.first + self.len;
        Row {
            truths: &self.block.truths[range.clone()],
            values: self.block.values.get(range.clone()).unwrap_or(&[]),
            histograms: self.block.histograms.get(range).unwrap_or(&[]),
        }
    }

    pub fn idle_row(self) -> Row<'a> {
        self.row_at(0)
    }

    #[inline]
    pub fn live_row(self, id: ElementId) -> Option<Row<'a>> {
        let index = &self.block.index;
        // If all elements are live, an element's id is also its position in the index.
        let element = match index.get(id.index()) {
            Some(element) if element.id == id => element,
            _ => &index[index.binary_search_by_key(&id, |element| element.id).ok()?],
        };
        Some(self.row_at(element.start))
    }

    #[inline]
    pub fn row(self, id: ElementId) -> Row<'a> {
        self.live_row(id).unwrap_or_else(|| self.idle_row())
    }

    /// The value of a scalar at each step.
    pub fn scalar(self) -> &'a [f64] {
        self.row(ElementId::ONLY).values
    }

    /// The live rows, in order of id.
    pub fn rows(self) -> impl ExactSizeIterator<Item = (ElementId, Row<'a>)> + Clone {
        self.block.index.iter().map(move |element| (element.id, self.row_at(element.start)))
    }

    /// The live rows among `ids`, which must be ascending. The cost follows the shorter of `ids` and the block's rows.
    pub fn live_among(self, ids: &[ElementId]) -> Vec<Row<'a>> {
        if ids.len() <= self.block.index.len() {
            ids.iter().filter_map(|id| self.live_row(*id)).collect()
        } else {
            self.rows().filter(|(id, _)| ids.binary_search(id).is_ok()).map(|(_, row)| row).collect()
        }
    }

    pub fn failures(self) -> impl Iterator<Item = (usize, &'a Failure)> {
        let all = &self.block.failures;
        let from = all.partition_point(|(step, _)| *step < self.first);
        let to = all.partition_point(|(step, _)| *step < self.first + self.len);
        all[from..to].iter().map(move |(step, failure)| (step - self.first, failure))
    }

    /// For each step, how many elements are true.
    pub fn count_true(self) -> Vec<usize> {
        count_true(self.len, self.rows().map(|(_, row)| row))
    }

    /// The verdicts of `combined`, for a node whose values may have been released.
    pub fn combined_truths<'s>(self, ids: &[ElementId], scratch: &'s mut Scratch) -> &'s [Truth] {
        scratch.truths.clear();
        scratch.truths.resize(self.len, if ids.is_empty() { self.idle() } else { Truth::NoData });
        for id in ids {
            absorb_truths(&mut scratch.truths, self.row(*id).truths);
        }
        &scratch.truths
    }

    /// Combines several elements into one row, which has at each step the member with the highest verdict. `ids` must
    /// be ascending.
    pub fn combined<'s>(self, ids: &[ElementId], scratch: &'s mut Scratch) -> Row<'s>
    where
        'a: 's,
    {
        match ids {
            [] => return self.idle_row(),
            [id] => return self.row(*id),
            _ => {}
        }
        scratch.truths.clear();
        scratch.truths.resize(self.len, Truth::NoData);
        scratch.values.clear();
        scratch.values.resize(self.len, f64::NAN);
        scratch.histograms.clear();
        if self.has_histograms() {
            scratch.histograms.resize(self.len, None);
        }
        let mut out =
            RowMut { truths: &mut scratch.truths, values: &mut scratch.values, histograms: &mut scratch.histograms };
        let live = self.live_among(ids);
        for row in &live {
            out.absorb(*row);
        }
        if live.len() < ids.len() {
            out.absorb(self.idle_row());
        }
        Row { truths: &scratch.truths, values: &scratch.values, histograms: &scratch.histograms }
    }
}

#[derive(Default)]
pub struct Scratch {
    truths: Vec<Truth>,
    values: Vec<f64>,
    histograms: Vec<HistogramCell>,
}
