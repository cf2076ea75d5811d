//! The buckets on one side of zero: a count for some of the indexes.

use std::sync::Arc;

/// An index that is not listed has a count of 0.
#[derive(Clone, Debug, Default)]
pub struct Buckets {
    /// The bucket indexes, ascending. The samples of a series usually have the same indexes, and share one list.
    indexes: Option<Arc<[i32]>>,
    counts: Vec<f64>,
}

#[derive(Clone, Copy, Debug)]
pub struct Bucket {
    pub index: i32,
    pub count: f64,
}

/// One index, with its count on each of two sides.
#[derive(Clone, Copy)]
pub struct BucketPair {
    pub index: i32,
    pub own: f64,
    pub other: f64,
}

/// The indexes must not decrease. Consecutive buckets with the same index are added up.
impl FromIterator<Bucket> for Buckets {
    fn from_iter<T: IntoIterator<Item = Bucket>>(buckets: T) -> Self {
        let buckets = buckets.into_iter();
        let mut indexes = Vec::with_capacity(buckets.size_hint().0);
        let mut counts = Vec::with_capacity(buckets.size_hint().0);
        for bucket in buckets {
            match counts.last_mut() {
                Some(count) if indexes.last() == Some(&bucket.index) => *count += bucket.count,
                Some(_) | None => {
                    indexes.push(bucket.index);
                    counts.push(bucket.count);
                }
            }
        }
        Self { indexes: (!indexes.is_empty()).then(|| indexes.into()), counts }
    }
}

impl Buckets {
    pub fn indexes(&self) -> &[i32] {
        self.indexes.as_deref().unwrap_or_default()
    }

    pub fn counts(&self) -> &[f64] {
        &self.counts
    }

    pub fn counts_mut(&mut self) -> &mut [f64] {
        &mut self.counts
    }

    pub fn is_empty(&self) -> bool {
        self.counts.is_empty()
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Bucket> + '_ {
        self.indexes().iter().zip(&self.counts).map(|(index, count)| Bucket { index: *index, count: *count })
    }

    pub fn populated(&self) -> impl Iterator<Item = Bucket> + '_ {
        self.iter().filter(|bucket| bucket.count != 0.0)
    }

    pub fn has_indexes_of(&self, other: &Self) -> bool {
        std::ptr::eq(self.indexes(), other.indexes()) || self.indexes() == other.indexes()
    }

    pub fn share_indexes_with(&mut self, other: &Self) {
        if self.has_indexes_of(other) {
            self.indexes.clone_from(&other.indexes);
        }
    }

    pub fn remove_empty(&mut self) {
        if self.counts.contains(&0.0) {
            *self = self.populated().collect();
        }
    }

    /// Yields every index that either side lists, ascending, with both counts.
    pub fn paired_with<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = BucketPair> + 'a {
        let mut own = self.iter().peekable();
        let mut other = other.iter().peekable();
        std::iter::from_fn(move || {
            let index = own.peek().into_iter().chain(other.peek()).map(|bucket| bucket.index).min()?;
            let is_due = |bucket: &Bucket| bucket.index == index;
            Some(BucketPair {
                index,
                own: own.next_if(is_due).map_or(0.0, |bucket| bucket.count),
                other: other.next_if(is_due).map_or(0.0, |bucket| bucket.count),
            })
        })
    }

    pub fn combined(&self, other: &Self, combine: impl Fn(f64, f64) -> f64) -> Self {
        if !self.has_indexes_of(other) {
            let bucket = |pair: BucketPair| Bucket { index: pair.index, count: combine(pair.own, pair.other) };
            return self.paired_with(other).map(bucket).collect();
        }
        let counts = self.counts.iter().zip(&other.counts).map(|(own, other)| combine(*own, *other)).collect();
        Self { indexes: self.indexes.clone(), counts }
    }

    /// Whether some count is lower than it was in `earlier`.
    pub fn has_fallen_since(&self, earlier: &Self) -> bool {
        if self.has_indexes_of(earlier) {
            return self.counts.iter().zip(&earlier.counts).any(|(now, before)| now < before);
        }
        self.paired_with(earlier).any(|pair| pair.own < pair.other)
    }

    /// Moves each bucket to `new_index`, and adds up those that meet. `new_index` must preserve the order.
    pub fn regrouped(&self, new_index: impl Fn(i32) -> i32) -> Self {
        self.iter().map(|bucket| Bucket { index: new_index(bucket.index), ..bucket }).collect()
    }
}
