//! A histogram as Prometheus's remote protocols send it. The field numbers are those of `prompb/types.proto`.

use super::buckets::{Bucket, Buckets};
use super::model::{Histogram, ResetHint};
use super::schema::Schema;

/// An integer histogram has the fields with whole numbers and deltas. A float histogram has the others.
#[derive(prost::Message)]
pub struct WireHistogram {
    #[prost(uint64, tag = "1")]
    whole_count: u64,
    #[prost(double, tag = "2")]
    float_count: f64,
    /// A staleness marker has its NaN here.
    #[prost(double, tag = "3")]
    pub sum: f64,
    #[prost(sint32, tag = "4")]
    schema: i32,
    #[prost(double, tag = "5")]
    zero_threshold: f64,
    #[prost(uint64, tag = "6")]
    whole_zero_count: u64,
    #[prost(double, tag = "7")]
    float_zero_count: f64,
    #[prost(message, repeated, tag = "8")]
    negative_spans: Vec<Span>,
    #[prost(sint64, repeated, tag = "9")]
    negative_deltas: Vec<i64>,
    #[prost(double, repeated, tag = "10")]
    negative_counts: Vec<f64>,
    #[prost(message, repeated, tag = "11")]
    positive_spans: Vec<Span>,
    #[prost(sint64, repeated, tag = "12")]
    positive_deltas: Vec<i64>,
    #[prost(double, repeated, tag = "13")]
    positive_counts: Vec<f64>,
    #[prost(int32, tag = "14")]
    reset_hint: i32,
    #[prost(int64, tag = "15")]
    pub timestamp: i64,
    #[prost(double, repeated, tag = "16")]
    custom_bounds: Vec<f64>,
}

/// A run of buckets, and how many indexes lie between the last run and it.
#[derive(prost::Message)]
struct Span {
    #[prost(sint32, tag = "1")]
    offset: i32,
    #[prost(uint32, tag = "2")]
    length: u32,
}

impl WireHistogram {
    /// The remote read of Prometheus 3.5 sends custom buckets without their bounds.
    pub fn lacks_bounds(&self) -> bool {
        self.schema == Schema::CUSTOM_NUMBER && self.custom_bounds.is_empty()
    }

    /// `None` if its schema is unknown, or its buckets do not fit that schema.
    pub fn decoded(&self) -> Option<Histogram> {
        let schema = match self.schema {
            Schema::CUSTOM_NUMBER if self.custom_bounds.is_sorted() => Schema::Custom(self.custom_bounds[..].into()),
            resolution if Schema::RESOLUTIONS.contains(&resolution) => Schema::Exponential(resolution),
            _ => return None,
        };
        Some(Histogram {
            count: self.whole_count as f64 + self.float_count,
            sum: self.sum,
            zero_threshold: self.zero_threshold,
            zero_count: self.whole_zero_count as f64 + self.float_zero_count,
            positive: buckets(&schema, &self.positive_spans, &self.positive_deltas, &self.positive_counts)?,
            negative: buckets(&schema, &self.negative_spans, &self.negative_deltas, &self.negative_counts)?,
            schema,
            hint: match self.reset_hint {
                1 => ResetHint::Reset,
                2 => ResetHint::NotReset,
                3 => ResetHint::Gauge,
                _ => ResetHint::Unknown,
            },
        })
    }
}

fn buckets(schema: &Schema, spans: &[Span], deltas: &[i64], float_counts: &[f64]) -> Option<Buckets> {
    let mut counts = float_counts.to_vec();
    let mut count = 0_i64;
    for delta in deltas {
        count = count.checked_add(*delta)?;
        counts.push(count as f64);
    }
    let mut counts = counts.into_iter();
    let mut buckets: Vec<Bucket> = Vec::new();
    let mut index = 0_i32;
    for span in spans {
        index = index.checked_add(span.offset)?;
        for _ in 0..span.length {
            if !schema.indexes().contains(&index) || buckets.last().is_some_and(|last| last.index >= index) {
                return None;
            }
            buckets.push(Bucket { index, count: counts.next()? });
            index += 1;
        }
    }
    Some(buckets.into_iter().collect())
}
