//! `# TYPE`, which decides how Prometheus 3 stores `le` and `quantile`.

use crate::base::labels::{BUCKET_BOUND, Labels};
use crate::base::number;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum MetricType {
    Histogram,
    Summary,
    #[default]
    Other,
}

impl MetricType {
    /// As in Prometheus, a type holds until the next one, whichever metric it names.
    pub fn declared_by(line: &[u8]) -> Option<Self> {
        let comment = line.strip_prefix(b"#")?.trim_ascii_start();
        let mut words = comment.split(u8::is_ascii_whitespace);
        if words.next()? != b"TYPE" {
            return None;
        }
        Some(match words.next_back()? {
            b"histogram" => Self::Histogram,
            b"summary" => Self::Summary,
            _ => Self::Other,
        })
    }

    /// A bucket's bound or a quantile is stored in one spelling: `1` as `1.0`, and `0.50` as `0.5`.
    pub fn normalised(self, labels: Labels) -> Labels {
        let name = match self {
            Self::Histogram => BUCKET_BOUND,
            Self::Summary => "quantile",
            Self::Other => return labels,
        };
        match labels.get(name).and_then(stored_spelling) {
            Some(stored) => labels.with([(name, stored)]),
            None => labels,
        }
    }
}

fn stored_spelling(written: &str) -> Option<String> {
    let value: f64 = written.parse().ok()?;
    // To Go, a number too large for a float is no number.
    if value.is_infinite() && written.contains(|character: char| character.is_ascii_digit()) {
        return None;
    }
    Some(number::open_metrics(value))
}
