//! True, false, or unknown for a reason.

use serde::{Serialize, Serializer};

/// What an expression says about one label set at one time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Prometheus returns the element.
    True,
    /// There was data, and a filter dropped it.
    False,
    /// There was nothing to judge by.
    Unknown(Gap),
}

/// Why a verdict is unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Gap {
    /// A selector had no samples.
    NoData,
    /// A ratio's numerator had no samples while its denominator did.
    NoErrorSeries,
    /// A window had too few samples for its function.
    TooFewSamples,
    /// A NaN was compared; in a ratio of counts, there was no traffic.
    Nan,
    /// An operation got native histograms where it needs floats, or the reverse, or samples that do not go together.
    WrongType,
}

impl Verdict {
    pub(crate) fn word(self) -> &'static str {
        match self {
            Self::True => "true",
            Self::False => "false",
            Self::Unknown(_) => "unknown",
        }
    }

    pub(crate) fn gap(self) -> Option<Gap> {
        if let Self::Unknown(gap) = self { Some(gap) } else { None }
    }
}

impl Gap {
    pub(crate) fn is_missing_telemetry(self) -> bool {
        let truth = match self {
            Self::NoData => Truth::NoData,
            Self::NoErrorSeries => Truth::NoErrorSeries,
            Self::TooFewSamples => Truth::TooFewSamples,
            Self::Nan => Truth::Nan,
            Self::WrongType => Truth::WrongType,
        };
        !truth.has_telemetry()
    }
}

impl Serialize for Verdict {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.word())
    }
}

impl Serialize for Gap {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(match self {
            Self::NoData | Self::NoErrorSeries => "no_data",
            Self::TooFewSamples => "too_few_samples",
            Self::Nan => "nan",
            Self::WrongType => "wrong_type",
        })
    }
}

/// A verdict in one byte, ordered by how much is known, so that the logic is `min` and `max` over columns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u8)]
pub(crate) enum Truth {
    #[default]
    NoData,
    TooFewSamples,
    /// A function or arithmetic dropped the element for the type of its samples.
    WrongType,
    NoErrorSeries,
    /// A ratio's numerator has too few samples so far, while its denominator has enough.
    NewErrorSeries,
    /// A comparison dropped it for that reason, or a ratio's numerator was dropped so while its denominator is there.
    Incomparable,
    Nan,
    False,
    True,
}

impl Truth {
    /// Kleene's `and`, which is also the verdict of any operation on two operands.
    #[inline(always)]
    pub fn and(self, other: Self) -> Self {
        if self == Self::False || other == Self::False { Self::False } else { self.min(other) }
    }

    #[inline(always)]
    pub fn is_true(self) -> bool {
        self == Self::True
    }

    #[inline(always)]
    pub fn known(holds: bool) -> Self {
        if holds { Self::True } else { Self::False }
    }

    /// Whether there was something to compare. A quiet night is data.
    pub fn has_data(self) -> bool {
        self >= Self::Incomparable
    }

    /// Whether samples are arriving, even if a ratio has only its denominator.
    pub fn has_telemetry(self) -> bool {
        self >= Self::NoErrorSeries
    }

    /// The verdict of a ratio whose denominator is true.
    #[inline(always)]
    pub fn over_live_denominator(self) -> Self {
        match self {
            Self::NoData => Self::NoErrorSeries,
            Self::TooFewSamples => Self::NewErrorSeries,
            Self::WrongType => Self::Incomparable,
            Self::NoErrorSeries | Self::NewErrorSeries | Self::Incomparable | Self::Nan | Self::False | Self::True => {
                self
            }
        }
    }
}

impl From<Truth> for Verdict {
    fn from(truth: Truth) -> Self {
        match truth {
            Truth::NoData => Self::Unknown(Gap::NoData),
            Truth::NoErrorSeries => Self::Unknown(Gap::NoErrorSeries),
            Truth::TooFewSamples | Truth::NewErrorSeries => Self::Unknown(Gap::TooFewSamples),
            Truth::WrongType | Truth::Incomparable => Self::Unknown(Gap::WrongType),
            Truth::Nan => Self::Unknown(Gap::Nan),
            Truth::False => Self::False,
            Truth::True => Self::True,
        }
    }
}
