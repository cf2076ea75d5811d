//! The warnings and infos that Prometheus returns beside a result, in its words.

use std::fmt;

use crate::base::histogram::SampleType;
use crate::base::labels::Quoted;
use crate::base::number;
use crate::syntax::promql::BinaryOp;

/// The most annotations to keep. Further ones would tell the reader nothing new.
const MOST_KEPT: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub struct Annotation {
    pub remark: Remark,
    /// The metric's name, or empty if the element has lost its name.
    metric: Box<str>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Remark {
    /// Holds the quantile as text, because NaN does not equal itself.
    BadQuantile(String),
    BadRatio(f64),
    BadBucketLabel(String),
    MixedTypes,
    MixedTypesInAggregation,
    MixedClassicAndNative,
    MixedSchemas,
    NotCounter,
    NotGauge,
    IncompatibleLayouts(BinaryOp),
    ConflictingResets(Operation),
    MaybeNotCounter,
    ForcedMonotonic,
    IncompatibleTypes(SampleType, BinaryOp, SampleType),
    /// Holds the aggregation's name.
    IgnoredInAggregation(&'static str),
    IgnoredInWindow,
    QuantileIsNan,
    QuantileIsSkewed,
    FractionLeavesOutNan,
    ReconciledBounds(Operation),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Addition,
    Subtraction,
    Aggregation,
}

/// Distinct annotations, in the order in which they were added.
#[derive(Clone, Debug, Default)]
pub struct Annotations(Vec<Annotation>);

impl Annotations {
    pub fn add(&mut self, remark: Remark, metric: &str) {
        if self.0.len() < MOST_KEPT && !self.0.iter().any(|known| known.remark == remark && *known.metric == *metric) {
            self.0.push(Annotation { remark, metric: metric.into() });
        }
    }

    pub fn include(&mut self, others: &Self) {
        for other in &others.0 {
            self.add(other.remark.clone(), &other.metric);
        }
    }

    /// Adds a warning for the first of `quantiles` that is not between 0 and 1.
    pub fn check_quantiles(&mut self, quantiles: &[f64]) {
        if let Some(bad) = quantiles.iter().find(|quantile| !(0.0..=1.0).contains(*quantile)) {
            self.add(Remark::BadQuantile(number::general(*bad, None)), "");
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Annotation> {
        self.0.iter()
    }
}

impl Annotation {
    /// Whether Prometheus reports this as a warning, and not as an info.
    pub fn is_warning(&self) -> bool {
        match self.remark {
            Remark::BadQuantile(_)
            | Remark::BadRatio(_)
            | Remark::BadBucketLabel(_)
            | Remark::MixedTypes
            | Remark::MixedTypesInAggregation
            | Remark::MixedClassicAndNative
            | Remark::MixedSchemas
            | Remark::NotCounter
            | Remark::NotGauge
            | Remark::IncompatibleLayouts(_)
            | Remark::ConflictingResets(_) => true,
            Remark::MaybeNotCounter
            | Remark::ForcedMonotonic
            | Remark::IncompatibleTypes(..)
            | Remark::IgnoredInAggregation(_)
            | Remark::IgnoredInWindow
            | Remark::QuantileIsNan
            | Remark::QuantileIsSkewed
            | Remark::FractionLeavesOutNan
            | Remark::ReconciledBounds(_) => false,
        }
    }

    /// Whether it is a warning, or says that samples were left out.
    pub fn is_worth_showing(&self) -> bool {
        self.is_warning()
            || matches!(
                self.remark,
                Remark::IncompatibleTypes(..) | Remark::IgnoredInAggregation(_) | Remark::IgnoredInWindow
            )
    }

    pub fn message(&self) -> String {
        let name = Quoted(&self.metric);
        let named = if self.metric.is_empty() { String::new() } else { format!(" for metric name {name}") };
        match &self.remark {
            Remark::BadQuantile(quantile) => format!("quantile value should be between 0 and 1, got {quantile}"),
            Remark::BadRatio(ratio) => {
                let written = number::general(*ratio, None);
                format!("ratio value should be between -1 and 1, got {written}, capping to {}", ratio.signum())
            }
            Remark::BadBucketLabel(value) => {
                format!("bucket label \"le\" is missing or has a malformed value of {}{named}", Quoted(value))
            }
            Remark::MixedTypes => format!("encountered a mix of histograms and floats{named}"),
            Remark::MixedTypesInAggregation => "encountered a mix of histograms and floats for aggregation".to_owned(),
            Remark::MixedClassicAndNative => format!("vector contains a mix of classic and native histograms{named}"),
            Remark::MixedSchemas => {
                format!("vector contains a mix of histograms with exponential and custom buckets schemas{named}")
            }
            Remark::NotCounter => format!("this native histogram metric is not a counter: {name}"),
            Remark::NotGauge => format!("this native histogram metric is not a gauge: {name}"),
            Remark::IncompatibleLayouts(op) => {
                format!("incompatible bucket layout encountered for binary operator {}", op.symbol())
            }
            Remark::ConflictingResets(operation) => format!("conflicting counter resets during histogram {operation}"),
            Remark::MaybeNotCounter => {
                format!("metric might not be a counter, name does not end in _total/_sum/_count/_bucket: {name}")
            }
            Remark::ForcedMonotonic => {
                format!("input to histogram_quantile needed to be fixed for monotonicity{named}")
            }
            Remark::IncompatibleTypes(lhs, op, rhs) => {
                let op = op.symbol();
                format!("incompatible sample types encountered for binary operator \"{op}\": {lhs} {op} {rhs}")
            }
            Remark::IgnoredInAggregation(aggregation) => format!("ignored histogram in {aggregation} aggregation"),
            Remark::IgnoredInWindow => {
                format!("ignored histograms in a range containing both floats and histograms{named}")
            }
            Remark::QuantileIsNan => format!("input to histogram_quantile has NaN observations, result is NaN{named}"),
            Remark::QuantileIsSkewed => {
                format!("input to histogram_quantile has NaN observations, result is skewed higher{named}")
            }
            Remark::FractionLeavesOutNan => {
                format!(
                    "input to histogram_fraction has NaN observations, which are excluded from all fractions{named}"
                )
            }
            Remark::ReconciledBounds(operation) => {
                format!("mismatched custom buckets were reconciled during {operation}")
            }
        }
    }
}

impl fmt::Display for Annotation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PromQL {}: {}", if self.is_warning() { "warning" } else { "info" }, self.message())
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Addition => "addition",
            Self::Subtraction => "subtraction",
            Self::Aggregation => "aggregation",
        })
    }
}
