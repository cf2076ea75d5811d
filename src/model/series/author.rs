//! Who wrote a sample. Whole timelines are computed at once, so a reader must be told what did not exist yet.

use crate::base::time::Duration;

/// The order of writers that are due at the same time. The lower turn goes first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Turn {
    #[default]
    Input,
    /// The rule at this place among those that run together.
    Rule(u32),
    /// A reader that comes after every rule.
    Last,
}

impl Turn {
    pub fn next(self) -> Self {
        match self {
            Self::Input => Self::Rule(0),
            Self::Rule(rule) => Self::Rule(rule + 1),
            Self::Last => Self::Last,
        }
    }
}

/// The input, or a rule.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Author {
    pub turn: Turn,
    /// How long after a sample's timestamp it is written: the group's `query_offset`.
    pub delay: Duration,
}

impl Author {
    pub const INPUT: Self = Self { turn: Turn::Input, delay: Duration::ZERO };

    /// How far behind the clock this author's latest timestamp is, for a reader with the given turn.
    pub fn lag(self, reader: Turn) -> Duration {
        if self.turn < reader { self.delay } else { self.delay + Duration::MILLISECOND }
    }
}
