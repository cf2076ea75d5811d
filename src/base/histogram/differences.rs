//! Where two histograms differ, for a failed test to show.

use super::buckets::Bucket;
use super::model::{Histogram, HistogramBucket};
use super::schema::Schema;
use crate::base::number;

pub struct Difference {
    /// The part that differs, such as `sum` or `bucket 1, (1,2]`.
    pub what: String,
    pub own: String,
    pub other: String,
}

impl Histogram {
    /// Lists the differences in everything that promtool's notation shows. Buckets are compared only if the schemas are
    /// equal.
    pub(crate) fn differences(&self, other: &Self, is_close: impl Fn(f64, f64) -> bool) -> Vec<Difference> {
        let mut all = Vec::new();
        let mut compare = |what: &dyn Fn() -> String, own: f64, other: f64| {
            if !is_close(own, other) {
                all.push(Difference { what: what(), own: number::plain(own), other: number::plain(other) });
            }
        };
        compare(&|| "count".to_owned(), self.count, other.count);
        compare(&|| "sum".to_owned(), self.sum, other.sum);
        compare(&|| "z_bucket".to_owned(), self.zero_count, other.zero_count);
        if self.schema == other.schema {
            let name =
                |kind: &str, index: i32, bucket: HistogramBucket| format!("{kind} {index}, {}", self.interval(bucket));
            for pair in self.negative.paired_with(&other.negative) {
                let bucket = self.negative_bucket(Bucket { index: pair.index, count: pair.own });
                compare(&|| name("negative bucket", pair.index, bucket), pair.own, pair.other);
            }
            for pair in self.positive.paired_with(&other.positive) {
                let bucket = self.positive_bucket(Bucket { index: pair.index, count: pair.own });
                compare(&|| name("bucket", pair.index, bucket), pair.own, pair.other);
            }
        }
        let settings = |it: &Self| [it.schema_in_words(), number::plain(it.zero_threshold), it.hint.word().to_owned()];
        let names = ["schema", "z_bucket_w", "counter_reset_hint"];
        for ((what, own), other) in names.into_iter().zip(settings(self)).zip(settings(other)) {
            if own != other {
                all.push(Difference { what: what.to_owned(), own, other });
            }
        }
        all
    }

    fn schema_in_words(&self) -> String {
        match &self.schema {
            Schema::Exponential(resolution) => resolution.to_string(),
            Schema::Custom(bounds) => {
                format!("custom_values [{}]", bounds.iter().map(|it| number::plain(*it)).collect::<Vec<_>>().join(" "))
            }
        }
    }
}
