//! Who evaluates an expression, and which series that reader can see.

use rustc_hash::FxHashSet;

use crate::model::series::{SeriesId, Store, Turn};
use crate::syntax::promql::Selector;

/// The rule or query that evaluates an expression, and the store that it reads.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub store: &'a Store,
    pub turn: Turn,
    /// The selectors that may match what the rules being evaluated write.
    pub cycle_selectors: &'a [Selector],
    /// The only series that the steps to be evaluated can see, where that is known.
    pub among: Option<&'a FxHashSet<SeriesId>>,
}

impl<'a> Reader<'a> {
    /// A reader of series that nothing writes to during the evaluation.
    pub fn of(store: &'a Store, turn: Turn) -> Self {
        Self { store, turn, cycle_selectors: &[], among: None }
    }

    pub(super) fn select(&self, selector: &Selector) -> Vec<SeriesId> {
        match self.among {
            Some(among) => self.store.select_among(selector, among),
            None => self.store.select(selector),
        }
    }
}
