//! promtool's way to write a histogram: `{{schema:0 count:4 sum:5 buckets:[1 2 1] offset:-1}}`.

use nom::branch::alt;
use nom::bytes::complete::{tag, take_while1};
use nom::character::complete::{char, multispace0};
use nom::multi::many0;
use nom::sequence::{delimited, preceded, separated_pair};
use nom::{IResult, Parser};

use super::buckets::{Bucket, Buckets};
use super::model::{Histogram, ResetHint};
use super::schema::Schema;
use crate::base::diagnostic::did_you_mean;
use crate::base::number;

const KEYS: [&str; 11] = [
    "schema",
    "count",
    "sum",
    "z_bucket",
    "z_bucket_w",
    "custom_values",
    "counter_reset_hint",
    "offset",
    "buckets",
    "n_offset",
    "n_buckets",
];

impl ResetHint {
    const ALL: [Self; 4] = [Self::Unknown, Self::Reset, Self::NotReset, Self::Gauge];

    pub(crate) fn word(self) -> &'static str {
        match self {
            Self::Unknown => "unknown",
            Self::Reset => "reset",
            Self::NotReset => "not_reset",
            Self::Gauge => "gauge",
        }
    }
}

enum Written<'a> {
    Word(&'a str),
    List(Vec<&'a str>),
}

/// The `key:value` pairs between the braces.
struct Fields<'a>(Vec<(&'a str, Written<'a>)>);

fn word(input: &str) -> IResult<&str, &str, ()> {
    preceded(multispace0, take_while1(|it: char| it.is_alphanumeric() || "_.+-".contains(it))).parse(input)
}

fn fields(input: &str) -> IResult<&str, Fields<'_>, ()> {
    let list = delimited((multispace0, char('[')), many0(word), (multispace0, char(']')));
    let field = separated_pair(word, char(':'), alt((list.map(Written::List), word.map(Written::Word))));
    delimited(tag("{{"), many0(field), (multispace0, tag("}}"))).map(Fields).parse(input)
}

fn read<T: std::str::FromStr>(key: &str, text: &str, wanted: &str) -> Result<T, String> {
    text.parse().map_err(|_| format!("`{key}` takes {wanted}, not `{text}`"))
}

impl Fields<'_> {
    fn check_keys(&self) -> Result<(), String> {
        for (place, (key, _)) in self.0.iter().enumerate() {
            if !KEYS.iter().any(|known| known.eq_ignore_ascii_case(key)) {
                let help = did_you_mean(key, KEYS).unwrap_or_else(|| format!("it has {}", KEYS.join(", ")));
                return Err(format!("a histogram has no `{key}`; {help}"));
            }
            if self.0[..place].iter().any(|(earlier, _)| earlier.eq_ignore_ascii_case(key)) {
                return Err(format!("`{key}` is given twice"));
            }
        }
        Ok(())
    }

    fn get(&self, key: &str) -> Option<&Written<'_>> {
        self.0.iter().find(|(written, _)| written.eq_ignore_ascii_case(key)).map(|(_, value)| value)
    }

    fn word(&self, key: &str) -> Result<Option<&str>, String> {
        match self.get(key) {
            Some(Written::Word(text)) => Ok(Some(text)),
            Some(Written::List(_)) => Err(format!("`{key}` takes one value, not a list")),
            None => Ok(None),
        }
    }

    fn number(&self, key: &str) -> Result<f64, String> {
        read(key, self.word(key)?.unwrap_or("0"), "a number")
    }

    fn whole_number(&self, key: &str) -> Result<i32, String> {
        read(key, self.word(key)?.unwrap_or("0"), "a whole number")
    }

    fn list(&self, key: &str) -> Result<Vec<f64>, String> {
        match self.get(key) {
            Some(Written::List(items)) => items.iter().map(|item| read(key, item, "numbers")).collect(),
            Some(Written::Word(_)) => Err(format!("`{key}` takes a list, such as [1 2 1]")),
            None => Ok(Vec::new()),
        }
    }

    fn schema(&self) -> Result<Schema, String> {
        let bounds = self.list("custom_values")?;
        match self.whole_number("schema")? {
            Schema::CUSTOM_NUMBER => {
                if !bounds.is_sorted_by(|lower, upper| lower < upper) || bounds.iter().any(|it| !it.is_finite()) {
                    return Err("`custom_values` must be finite and rise; the bucket up to +Inf is implied".to_owned());
                }
                Ok(Schema::Custom(bounds.into()))
            }
            _ if !bounds.is_empty() => Err(format!("`custom_values` need `schema:{}`", Schema::CUSTOM_NUMBER)),
            resolution if Schema::RESOLUTIONS.contains(&resolution) => Ok(Schema::Exponential(resolution)),
            other => Err(format!("there is no schema {other}: write -4 to 8, or -53 for custom buckets")),
        }
    }

    fn buckets(&self, key: &str, offset_key: &str, schema: &Schema) -> Result<Buckets, String> {
        let offset = self.whole_number(offset_key)?;
        let possible = schema.indexes();
        let mut buckets = Vec::new();
        for (place, count) in self.list(key)?.into_iter().enumerate() {
            let index = offset.saturating_add(place as i32);
            if !possible.contains(&index) {
                let (first, last) = possible.into_inner();
                return Err(format!("`{key}` reaches bucket {index}, and this histogram has only {first} to {last}"));
            }
            buckets.push(Bucket { index, count });
        }
        Ok(buckets.into_iter().collect())
    }

    fn hint(&self) -> Result<ResetHint, String> {
        let Some(text) = self.word("counter_reset_hint")? else { return Ok(ResetHint::Unknown) };
        let hint = ResetHint::ALL.into_iter().find(|hint| hint.word().eq_ignore_ascii_case(text));
        hint.ok_or_else(|| format!("`counter_reset_hint` is unknown, reset, not_reset or gauge, not `{text}`"))
    }

    fn histogram(&self) -> Result<Histogram, String> {
        self.check_keys()?;
        let schema = self.schema()?;
        let histogram = Histogram {
            count: self.number("count")?,
            sum: self.number("sum")?,
            zero_threshold: self.number("z_bucket_w")?,
            zero_count: self.number("z_bucket")?,
            positive: self.buckets("buckets", "offset", &schema)?,
            negative: self.buckets("n_buckets", "n_offset", &schema)?,
            hint: self.hint()?,
            schema,
        };
        if histogram.zero_threshold.is_nan() || histogram.zero_threshold < 0.0 {
            return Err("`z_bucket_w` must be 0 or more".to_owned());
        }
        let has_zero_bucket = histogram.zero_count != 0.0 || histogram.zero_threshold != 0.0;
        if histogram.schema.is_custom() && (has_zero_bucket || !histogram.negative.is_empty()) {
            return Err("with custom buckets there is no `z_bucket`, `z_bucket_w` or `n_buckets`".to_owned());
        }
        Ok(histogram)
    }
}

fn list(numbers: impl Iterator<Item = f64>) -> String {
    format!("[{}]", numbers.map(|it| number::general(it, None)).collect::<Vec<_>>().join(" "))
}

/// Writes the buckets from the first that is not empty to the last that is not empty.
fn write_buckets(buckets: &Buckets, key: &str, offset_key: &str, parts: &mut Vec<String>) {
    let Some(first) = buckets.populated().next() else { return };
    let mut counts = Vec::new();
    for bucket in buckets.populated() {
        counts.resize((bucket.index - first.index) as usize, 0.0);
        counts.push(bucket.count);
    }
    if first.index != 0 {
        parts.push(format!("{offset_key}:{}", first.index));
    }
    parts.push(format!("{key}:{}", list(counts.into_iter())));
}

impl Histogram {
    /// Reads the histogram that `text` starts with, and returns what follows it too.
    pub(crate) fn from_notation(text: &str) -> Result<(Self, &str), String> {
        let (rest, fields) =
            fields(text).map_err(|_| "a histogram is written as {{schema:0 count:4 sum:5 buckets:[1 2 1]}}")?;
        Ok((fields.histogram()?, rest))
    }

    /// Writes promtool's notation. Fields that are 0 are left out, so that histograms which promtool considers equal
    /// give the same text.
    pub(crate) fn notation(&self) -> String {
        let mut parts = Vec::new();
        let numbers = [
            ("schema", f64::from(self.schema.number())),
            ("count", self.count),
            ("sum", self.sum),
            ("z_bucket", self.zero_count),
            ("z_bucket_w", self.zero_threshold),
        ];
        for (key, value) in numbers {
            if value != 0.0 {
                parts.push(format!("{key}:{}", number::general(value, None)));
            }
        }
        if let Schema::Custom(bounds) = &self.schema
            && !bounds.is_empty()
        {
            parts.push(format!("custom_values:{}", list(bounds.iter().copied())));
        }
        if self.hint != ResetHint::Unknown {
            parts.push(format!("counter_reset_hint:{}", self.hint.word()));
        }
        write_buckets(&self.positive, "buckets", "offset", &mut parts);
        write_buckets(&self.negative, "n_buckets", "n_offset", &mut parts);
        format!("{{{{{}}}}}", parts.join(" "))
    }

    /// The reason that Prometheus would refuse to store this histogram, if there is one.
    pub(crate) fn fault_as_sample(&self) -> Option<&'static str> {
        let counts = self.positive.counts().iter().chain(self.negative.counts());
        let is_negative = counts.chain([&self.count, &self.zero_count]).any(|count| *count < 0.0);
        is_negative.then_some("a histogram sample cannot have a negative count")
    }
}
