//! What one sample holds.

use std::fmt;
use std::sync::Arc;

use super::model::Histogram;
use crate::base::number;

/// The value of a sample.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum SampleValue {
    /// A number.
    Float(f64),
    /// A native histogram.
    Histogram(Arc<Histogram>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SampleType {
    Float,
    Histogram,
}

impl SampleValue {
    pub(crate) fn sample_type(&self) -> SampleType {
        match self {
            Self::Float(_) => SampleType::Float,
            Self::Histogram(_) => SampleType::Histogram,
        }
    }

    pub(crate) fn of(float: f64, histogram: Option<&Arc<Histogram>>) -> Self {
        histogram.cloned().map_or(Self::Float(float), Self::Histogram)
    }

    /// The float value, or NaN for a histogram.
    pub(crate) fn float(&self) -> f64 {
        match self {
            Self::Float(value) => *value,
            Self::Histogram(_) => f64::NAN,
        }
    }

    pub(crate) fn histogram(&self) -> Option<&Arc<Histogram>> {
        match self {
            Self::Float(_) => None,
            Self::Histogram(histogram) => Some(histogram),
        }
    }

    /// Whether storage treats the two values as one sample written twice.
    pub(crate) fn repeats(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Float(own), Self::Float(other)) => own.to_bits() == other.to_bits(),
            (Self::Histogram(own), Self::Histogram(other)) => own.equals(other),
            (Self::Float(_) | Self::Histogram(_), _) => false,
        }
    }
}

impl From<f64> for SampleValue {
    fn from(value: f64) -> Self {
        Self::Float(value)
    }
}

impl From<Histogram> for SampleValue {
    fn from(histogram: Histogram) -> Self {
        Self::Histogram(Arc::new(histogram))
    }
}

impl fmt::Display for SampleValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Float(value) => f.write_str(&number::plain(*value)),
            Self::Histogram(histogram) => histogram.fmt(f),
        }
    }
}

impl fmt::Display for SampleType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Float => "float",
            Self::Histogram => "histogram",
        })
    }
}
