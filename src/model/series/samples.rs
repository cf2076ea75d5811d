//! What to make of samples that can be taken in more than one way.

/// What NaN stands for. Programs that export series print a staleness marker as NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NanMeaning {
    /// A sample whose value is NaN.
    Sample,
    /// A staleness marker: the series has ended, until its next sample.
    Stale,
}

impl NanMeaning {
    pub(crate) const ALL: [Self; 2] = [Self::Sample, Self::Stale];

    pub(crate) fn word(self) -> &'static str {
        match self {
            Self::Sample => "sample",
            Self::Stale => "stale",
        }
    }
}

/// Which value to keep where a series has several at one time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Duplicates {
    /// The first, in the order of the files and of their lines.
    First,
    /// The last, in that order.
    Last,
    /// The greatest. Any number is greater than NaN.
    Max,
}

impl Duplicates {
    pub(crate) const ALL: [Self; 3] = [Self::First, Self::Last, Self::Max];

    pub(crate) fn word(self) -> &'static str {
        match self {
            Self::First => "first",
            Self::Last => "last",
            Self::Max => "max",
        }
    }

    pub(super) fn choose(self, earlier: f64, later: f64) -> f64 {
        match self {
            Self::First => earlier,
            Self::Last => later,
            Self::Max => earlier.max(later),
        }
    }
}
