//! Counter resets, and the hints that Prometheus's storage gives about them.

use super::layout::Layout;
use super::model::{Histogram, ResetHint};

impl Histogram {
    /// Whether the counter started again between `earlier`, the sample before, and this one.
    pub(crate) fn follows_reset(&self, earlier: &Self) -> bool {
        match self.hint {
            ResetHint::Reset => true,
            ResetHint::NotReset => false,
            ResetHint::Unknown | ResetHint::Gauge => self.cannot_continue(earlier),
        }
    }

    /// Whether there must have been a reset since `earlier`. Without one, counts never fall and buckets only get
    /// coarser.
    fn cannot_continue(&self, earlier: &Self) -> bool {
        let Ok(layout) = Layout::common(self, earlier) else { return true };
        if self.count < earlier.count || !(self.schema.is_custom() || self.has_layout(&layout)) {
            return true;
        }
        let now = self.in_layout(&layout);
        let before = earlier.in_layout(&layout);
        now.zero_count < before.zero_count
            || now.positive.has_fallen_since(&before.positive)
            || now.negative.has_fallen_since(&before.negative)
    }

    /// The hint that this sample is read back with, if it is stored right after `earlier`. Storage does not record
    /// resets. It starts a new chunk at a reset or a new layout, and a chunk's first sample has an unknown hint.
    pub(crate) fn hint_once_stored(&self, earlier: Option<&Self>) -> ResetHint {
        let continues = |earlier: &Self| {
            !earlier.is_gauge()
                && self.schema == earlier.schema
                && self.zero_threshold == earlier.zero_threshold
                && !self.cannot_continue(earlier)
        };
        match self.hint {
            ResetHint::Gauge => ResetHint::Gauge,
            ResetHint::Unknown | ResetHint::NotReset if earlier.is_some_and(continues) => ResetHint::NotReset,
            ResetHint::Unknown | ResetHint::NotReset | ResetHint::Reset => ResetHint::Unknown,
        }
    }
}
