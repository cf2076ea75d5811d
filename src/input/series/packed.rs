//! The samples of one series at eight bytes each, while the rest of a large document is being read.

use std::sync::Arc;

use crate::base::histogram::Outline;
use crate::base::time::Timestamp;
use crate::model::series::{ReadSamples, Times};

pub struct Packed {
    float_times: Times,
    values: Vec<f64>,
    histograms: Vec<(Timestamp, Outline)>,
}

/// `sorted` may have a time twice, which no grid can.
pub fn as_times(sorted: Vec<Timestamp>) -> Times {
    if sorted.is_sorted_by(|one, next| one < next) {
        sorted.into_iter().collect()
    } else {
        Times::Listed(Arc::new(sorted))
    }
}

impl From<ReadSamples> for Packed {
    fn from(ReadSamples { mut floats, histograms }: ReadSamples) -> Self {
        floats.sort_by_key(|(time, _)| *time);
        let (times, values) = floats.into_iter().unzip();
        Self { float_times: as_times(times), values, histograms }
    }
}

impl Packed {
    /// The times of the floats and of the histograms, in order.
    pub fn times(&self) -> Times {
        if self.histograms.is_empty() {
            return self.float_times.clone();
        }
        let mut times: Vec<_> = self.float_times.iter().chain(self.histograms.iter().map(|(time, _)| *time)).collect();
        times.sort();
        as_times(times)
    }

    pub fn unpack(self) -> ReadSamples {
        ReadSamples { floats: self.float_times.iter().zip(self.values).collect(), histograms: self.histograms }
    }
}
