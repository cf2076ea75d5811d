//! The timestamps of series that are still being read. Series of one target have the same ones, jitter included, so
//! each series holds only a length and the id of a list that starts with its times.

use index_vec::{IndexVec, index_vec};
use rustc_hash::{FxHashMap, FxHashSet};

use super::times::Times;
use crate::base::time::Timestamp;

index_vec::define_index_type! {
    struct ListId = u32;
    DEFAULT = ListId::from_raw_unchecked(0);
}

/// The first `len` times of a list. The default is empty.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Prefix {
    list: ListId,
    len: usize,
}

impl Prefix {
    pub fn len(self) -> usize {
        self.len
    }
}

/// The series that is furthest along a list never leaves it, so there are no more lists than series.
pub struct SharedTimes {
    lists: IndexVec<ListId, Times>,
    /// The list that goes on from a prefix with another time than the prefix's own list does.
    branches: FxHashMap<(Prefix, Timestamp), ListId>,
    finished: FxHashMap<Prefix, Times>,
    distinct: FxHashSet<Times>,
}

impl Default for SharedTimes {
    fn default() -> Self {
        Self {
            lists: index_vec![Times::default()],
            branches: FxHashMap::default(),
            finished: FxHashMap::default(),
            distinct: FxHashSet::default(),
        }
    }
}

impl SharedTimes {
    /// `time` must be later than the prefix's last.
    #[inline(always)]
    pub fn push(&mut self, prefix: &mut Prefix, time: Timestamp) {
        let list = &mut self.lists[prefix.list];
        if prefix.len == list.len() {
            list.push(time);
        } else if list.at(prefix.len) != time {
            prefix.list = self.branch(*prefix, time);
        }
        prefix.len += 1;
    }

    /// `times` must rise, and start after the prefix's last.
    pub fn extend(&mut self, prefix: &mut Prefix, mut times: &[Timestamp]) {
        while let Some(first) = times.first() {
            self.push(prefix, *first);
            times = &times[1..];
            let list = &mut self.lists[prefix.list];
            let agreed = list.agreement(prefix.len, times);
            prefix.len += agreed;
            times = &times[agreed..];
            if prefix.len == list.len() {
                list.extend(times.iter().copied());
                prefix.len += times.len();
                return;
            }
        }
    }

    #[cold]
    fn branch(&mut self, prefix: Prefix, time: Timestamp) -> ListId {
        *self.branches.entry((prefix, time)).or_insert_with(|| {
            let mut list = self.lists[prefix.list].first_few(prefix.len);
            list.push(time);
            self.lists.push(list)
        })
    }

    pub fn iter(&self, prefix: Prefix) -> impl Iterator<Item = Timestamp> {
        self.lists[prefix.list].iter().take(prefix.len)
    }

    /// Equal prefixes give times of one identity.
    pub fn finish(&mut self, prefix: Prefix) -> Times {
        if let Some(times) = self.finished.get(&prefix) {
            return times.clone();
        }
        let times = self.share(self.lists[prefix.list].first_few(prefix.len));
        self.finished.insert(prefix, times.clone());
        times
    }

    /// The same times, with the identity of any equal ones that are finished.
    pub fn share(&mut self, times: Times) -> Times {
        if let Some(known) = self.distinct.get(&times) {
            return known.clone();
        }
        self.distinct.insert(times.clone());
        times
    }
}
