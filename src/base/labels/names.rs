//! The names that mean something to Prometheus, and how any name is written.

use std::fmt::{self, Write};

use crate::base::characters::is_unprintable;

pub(crate) const METRIC_NAME: &str = "__name__";
pub(crate) const ALERT_NAME: &str = "alertname";
pub(crate) const ALERT_STATE: &str = "alertstate";
/// The metrics that alerting rules write.
pub(crate) const ALERTS: &str = "ALERTS";
pub(crate) const ALERTS_FOR_STATE: &str = "ALERTS_FOR_STATE";
/// The metric that a server writes at each scrape, whether or not the target answers.
pub(crate) const UP: &str = "up";
/// The labels that a server gives each series of a target.
pub(crate) const JOB: &str = "job";
pub(crate) const INSTANCE: &str = "instance";
/// The upper bound of a classic histogram's bucket.
pub(crate) const BUCKET_BOUND: &str = "le";
pub(crate) const BUCKETS_ENDING: &str = "_bucket";

pub(crate) fn is_named_as_counter(metric: &str) -> bool {
    ["_total", "_count", "_sum", BUCKETS_ENDING].iter().any(|ending| metric.ends_with(ending))
}

/// Whether the two metrics are one histogram, as native and as classic buckets.
pub(crate) fn name_one_histogram(one: &str, other: &str) -> bool {
    one.strip_suffix(BUCKETS_ENDING) == Some(other) || other.strip_suffix(BUCKETS_ENDING) == Some(one)
}

/// Whether the name is that of a classic histogram's buckets, as scraped or as recorded: `took_bucket`,
/// `job:took_bucket:rate5m`, `took_bucket_rate5m`.
pub(crate) fn is_named_as_buckets(metric: &str) -> bool {
    metric.match_indices(BUCKETS_ENDING).any(|(place, _)| {
        let rest = &metric[place + BUCKETS_ENDING.len()..];
        matches!(rest, "" | "s")
            || [":", "_rate", "_irate", "_increase", "_total"].iter().any(|it| rest.starts_with(it))
    })
}

/// Whether `name` can be written without quotes where PromQL expects a metric name.
pub(crate) fn is_plain_metric_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b':'))
}

pub(crate) fn is_plain_label_name(name: &str) -> bool {
    is_plain_metric_name(name) && !name.contains(':')
}

/// A label name, quoted only if PromQL needs it to be.
pub(crate) struct LabelName<'a>(pub &'a str);

impl fmt::Display for LabelName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if is_plain_label_name(self.0) { f.write_str(self.0) } else { Quoted(self.0).fmt(f) }
    }
}

/// A string literal of Go and PromQL, free of unprintable characters.
pub(crate) struct Quoted<'a>(pub &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        for c in self.0.chars() {
            match c {
                '"' | '\\' => write!(f, "\\{c}")?,
                '\n' => f.write_str("\\n")?,
                '\r' => f.write_str("\\r")?,
                '\t' => f.write_str("\\t")?,
                _ if c.is_ascii_control() => write!(f, "\\x{:02x}", c as u32)?,
                _ if is_unprintable(c) || (c.is_whitespace() && c != ' ') => write!(f, "\\u{:04x}", c as u32)?,
                _ => f.write_char(c)?,
            }
        }
        f.write_char('"')
    }
}

#[cfg(test)]
mod tests {
    use super::is_named_as_buckets;

    #[test]
    fn a_metric_about_buckets_is_not_a_histograms_buckets() {
        assert!(["took_bucket", "job:took_bucket:rate5m", "took_bucket_rate5m"].into_iter().all(is_named_as_buckets));
        assert!(!["s3_bucket_wait_seconds", "tokenbucket", "took"].into_iter().any(is_named_as_buckets));
    }
}
