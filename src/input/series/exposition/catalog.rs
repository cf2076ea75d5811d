//! The series of a file as they are written, and which followed which.

use std::hash::BuildHasher;
use std::ops::Range;

use index_vec::IndexVec;
use rustc_hash::{FxBuildHasher, FxHashMap};

index_vec::define_index_type! {
    /// One spelling of a series' name and labels.
    pub struct TextId = u32;
}

struct Entry {
    text: Range<usize>,
    /// The series that came after this one last time. Each scrape lists the series in much the same order.
    successor: TextId,
    /// An earlier entry with the same hash, or else this one.
    collision: TextId,
}

#[derive(Default)]
pub struct Catalog {
    /// End to end, so that a scrape walks through memory in order.
    texts: Vec<u8>,
    entries: IndexVec<TextId, Entry>,
    latest_by_hash: FxHashMap<u64, TextId>,
}

impl Catalog {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline(always)]
    pub fn text(&self, id: TextId) -> &[u8] {
        &self.texts[self.entries[id].text.clone()]
    }

    /// The texts that were added after the first `count`.
    pub fn texts_after(&self, count: usize) -> impl Iterator<Item = &[u8]> {
        (count..self.len()).map(|index| self.text(TextId::new(index)))
    }

    pub fn find(&self, text: &[u8]) -> Option<TextId> {
        let mut id = *self.latest_by_hash.get(&FxBuildHasher.hash_one(text))?;
        while self.text(id) != text {
            if self.entries[id].collision == id {
                return None;
            }
            id = self.entries[id].collision;
        }
        Some(id)
    }

    pub fn intern(&mut self, text: &[u8]) -> TextId {
        if let Some(id) = self.find(text) {
            return id;
        }
        let id = self.entries.next_idx();
        let collision = self.latest_by_hash.insert(FxBuildHasher.hash_one(text), id).unwrap_or(id);
        let start = self.texts.len();
        self.texts.extend_from_slice(text);
        self.entries.push(Entry { text: start..self.texts.len(), successor: id, collision })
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
