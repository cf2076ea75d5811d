//! When an element may be true, as far as the times of the samples tell.

use super::block::ElementId;
use super::shape::ByElement;
use crate::base::time::Timestamp;

/// The element is not true at any step outside `first..=last`.
#[derive(Clone, Copy, Debug)]
pub struct Life {
    pub first: Timestamp,
    pub last: Timestamp,
}

pub type Lives = ByElement<Life>;

impl Life {
    pub const ALWAYS: Self = Self { first: Timestamp(i64::MIN / 2), last: Timestamp(i64::MAX / 2) };
    pub const NEVER: Self = Self { first: Self::ALWAYS.last, last: Self::ALWAYS.first };

    /// The life of an element that is true only while one of `ids` is true.
    pub fn of_any(ids: &[ElementId], lives: &Lives) -> Self {
        ids.iter().fold(Self::NEVER, |life, id| life.or(lives[*id]))
    }

    pub fn or(self, other: Self) -> Self {
        Self { first: self.first.min(other.first), last: self.last.max(other.last) }
    }

    pub fn and(self, other: Self) -> Self {
        let both = Self { first: self.first.max(other.first), last: self.last.min(other.last) };
        if both.is_never() { Self::NEVER } else { both }
    }

    pub fn is_never(self) -> bool {
        self.first > self.last
    }
}
