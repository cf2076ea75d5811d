//! The series of a file as they are written, and which followed which.

use std::sync::Arc;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

index_vec::define_index_type! {
    /// One spelling of a series' name and labels.
    pub struct TextId = u32;
}

struct Entry {
    text: Arc<[u8]>,
    /// The series that came after this one last time. Each scrape lists the series in much the same order.
    successor: TextId,
}

#[derive(Default)]
pub struct Catalog {
    entries: IndexVec<TextId, Entry>,
    ids: FxHashMap<Arc<[u8]>, TextId>,
}

impl Catalog {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline(always)]
    pub fn text(&self, id: TextId) -> &[u8] {
        &self.entries[id].text
    }

    pub fn find(&self, text: &[u8]) -> Option<TextId> {
        self.ids.get(text).copied()
    }

    pub fn intern(&mut self, text: Arc<[u8]>) -> TextId {
        *self.ids.entry(text).or_insert_with_key(|text| {
            let successor = self.entries.next_idx();
            self.entries.push(Entry { text: text.clone(), successor })
        })
    }

    pub fn into_texts(self) -> impl Iterator<Item = Arc<[u8]>> {
        self.entries.into_iter().map(|entry| entry.text)
    }

    /// Nothing if `id` is not of this catalog.
    #[inline(always)]
    pub fn successor(&self, id: TextId) -> Option<TextId> {
        Some(self.entries.get(id)?.successor)
    }

    pub fn set_successor(&mut self, id: TextId, successor: TextId) {
        self.entries[id].successor = successor;
    }
}
