//! One copy of each name and value, for the many label sets of an input that have it.

use std::sync::Arc;

use rustc_hash::FxHashSet;

#[derive(Default)]
pub struct Interner(FxHashSet<Arc<str>>);

impl Interner {
    pub fn intern(&mut self, text: &str) -> Arc<str> {
        if let Some(known) = self.0.get(text) {
            return known.clone();
        }
        let text: Arc<str> = text.into();
        self.0.insert(text.clone());
        text
    }
}
