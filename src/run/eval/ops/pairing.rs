//! Which elements of a join's many side are paired with which partners, within one match group.

use intervaltree::IntervalTree;

use crate::base::time::{Duration, Timestamp};
use crate::run::eval::life::Life;

/// A group with more pairs than this keeps only the pairs whose two sides are alive at the same time.
const MAX_UNFILTERED_PAIRS: usize = 1000;

/// With a single element or partner, every pair is kept in any case.
pub fn is_large(elements: usize, partners: usize) -> bool {
    elements > 1 && partners > 1 && elements.saturating_mul(partners) > MAX_UNFILTERED_PAIRS
}

/// Finds the elements of a large group that are alive at a given time. Elements are identified by their index in the
/// group.
pub struct LifeIndex {
    tree: IntervalTree<Timestamp, usize>,
    firsts: Vec<Timestamp>,
    lasts: Vec<Timestamp>,
    len: usize,
}

impl LifeIndex {
    pub fn new(elements: impl ExactSizeIterator<Item = Life>) -> Self {
        let len = elements.len();
        let living: Vec<_> = elements.enumerate().filter(|(_, life)| !life.is_never()).collect();
        let mut firsts: Vec<_> = living.iter().map(|(_, life)| life.first).collect();
        let mut lasts: Vec<_> = living.iter().map(|(_, life)| life.last).collect();
        firsts.sort_unstable();
        lasts.sort_unstable();
        let tree = living.iter().map(|(place, life)| (life.first..life.last + Duration::MILLISECOND, *place)).collect();
        Self { tree, firsts, lasts, len }
    }

    /// Counts the elements that are alive at the same time as `partner`, without listing them.
    pub fn count(&self, partner: Life) -> usize {
        if partner.is_never() {
            return 0;
        }
        let born = self.firsts.partition_point(|first| *first <= partner.last);
        born - self.lasts.partition_point(|last| *last < partner.first)
    }

    /// For each partner, the elements to pair it with. An element or partner that overlaps with nothing still gets one
    /// pair, so that it can have a verdict.
    pub fn paired_with(&self, partners: &[Life]) -> Vec<Vec<usize>> {
        let mut is_paired = vec![false; self.len];
        let mut pairs = Vec::new();
        for partner in partners {
            let mut places = Vec::new();
            if !partner.is_never() {
                places.extend(self.tree.query(partner.first..partner.last + Duration::MILLISECOND).map(|it| it.value));
            }
            if places.is_empty() {
                places.push(0);
            }
            for place in &places {
                is_paired[*place] = true;
            }
            pairs.push(places);
        }
        if let Some(of_first) = pairs.first_mut() {
            of_first.extend((0..self.len).filter(|place| !is_paired[*place]));
        }
        pairs
    }
}
