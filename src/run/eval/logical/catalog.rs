//! Resolves selectors to series. A selector that matches the same series in several stores gets one id.

use std::sync::Arc;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::reader::Reader;
use crate::model::series::{Series, Store};
use crate::run::eval::selection::Selection;
use crate::syntax::promql::Selector;

index_vec::define_index_type! {
    pub struct SelectionId = u32;
}

pub struct Selected {
    pub selector: Arc<Selector>,
    pub selection: Arc<Selection>,
}

#[derive(Default)]
pub struct Catalog<'a> {
    pub selected: IndexVec<SelectionId, Selected>,
    /// Maps each selector to the stores in which it has been resolved, and to the result in each.
    known: FxHashMap<Arc<Selector>, Vec<(&'a Store, SelectionId)>>,
}

impl<'a> Catalog<'a> {
    /// Resolves a selector whose series nothing will write to.
    pub fn complete(&mut self, selector: &Selector, reader: Reader<'a>) -> SelectionId {
        let store = reader.store;
        let known = self.known.get(selector).map_or(&[][..], Vec::as_slice);
        if let Some((_, id)) = known.iter().find(|(other, _)| std::ptr::eq(*other, store)) {
            return *id;
        }
        if let Some((_, id)) = known.first().filter(|(other, _)| other.agrees_on(store, selector)) {
            return *id;
        }
        let series: Vec<_> = reader.select(selector).into_iter().map(|id| store.get(id).clone()).collect();
        let is_same = |id: &SelectionId| are_same(self.selected[*id].selection.complete_series(), &series);
        let id = match known.iter().map(|(_, id)| *id).find(is_same) {
            Some(id) => id,
            None => self.add(selector, Selection::complete(series.into())),
        };
        self.known.entry(self.selected[id].selector.clone()).or_default().push((store, id));
        id
    }

    /// Resolves a selector whose series a cycle of rules is writing. A plan for a cycle reads only one store.
    pub fn growing(&mut self, selector: &Selector, reader: Reader<'a>) -> SelectionId {
        let store = reader.store;
        if let Some([(_, id), ..]) = self.known.get(selector).map(Vec::as_slice) {
            return *id;
        }
        let id = self.add(selector, Selection::growing(reader.select(selector), store));
        self.known.insert(self.selected[id].selector.clone(), vec![(store, id)]);
        id
    }

    fn add(&mut self, selector: &Selector, selection: Selection) -> SelectionId {
        self.selected.push(Selected { selector: Arc::new(selector.clone()), selection: Arc::new(selection) })
    }
}

fn are_same(some: &[Arc<Series>], others: &[Arc<Series>]) -> bool {
    some.len() == others.len() && some.iter().zip(others).all(|(one, other)| Arc::ptr_eq(one, other))
}
