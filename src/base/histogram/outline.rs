//! A histogram as Prometheus's API and `promtool tsdb dump` give it: the bounds of the buckets that are not empty, and
//! no schema.

use super::buckets::Bucket;
use super::model::Histogram;
use super::schema::Schema;

#[derive(Clone, Copy, Debug)]
pub struct Interval {
    pub lower: f64,
    pub upper: f64,
    pub includes_lower: bool,
    pub count: f64,
}

/// A sample whose layout is a first guess, which `reconstruct` settles from the samples around it.
#[derive(Clone, Debug)]
pub struct Outline {
    pub(super) histogram: Histogram,
    pub(super) evidence: Evidence,
    pub(super) shows_zero_threshold: bool,
}

/// What the sample itself says about its schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Evidence {
    /// The sample came with its layout.
    Stated,
    Exponential,
    /// The sample has custom buckets, and shows some of their bounds.
    Custom,
    /// The sample's bounds are powers of two, which either kind of schema may have.
    Either,
    /// The sample has no buckets, except perhaps the zero bucket.
    None,
}

impl Interval {
    fn is_zero_bucket(&self) -> bool {
        self.includes_lower && self.lower == -self.upper && self.upper.is_finite()
    }

    fn is_negative(&self) -> bool {
        self.includes_lower && self.lower < 0.0 && self.upper <= 0.0
    }

    fn mirrored(self) -> Self {
        Self { lower: -self.upper, upper: -self.lower, ..self }
    }
}

impl From<Histogram> for Outline {
    fn from(histogram: Histogram) -> Self {
        Self { histogram, evidence: Evidence::Stated, shows_zero_threshold: true }
    }
}

impl Outline {
    /// `buckets` must be in ascending order.
    pub fn new(count: f64, sum: f64, buckets: &[Interval]) -> Result<Self, String> {
        let is_ordered = buckets.iter().all(|it| it.lower < it.upper || (it.is_zero_bucket() && it.upper == 0.0))
            && buckets.is_sorted_by(|below, above| below.upper <= above.lower);
        if !is_ordered {
            return Err("a histogram's buckets overlap, or are not in order".to_owned());
        }
        let zero = buckets.iter().find(|it| it.is_zero_bucket());
        let totals = Histogram {
            count,
            sum,
            zero_threshold: zero.map_or(0.0, |it| it.upper),
            zero_count: zero.map_or(0.0, |it| it.count),
            ..Histogram::default()
        };
        let outer = || buckets.iter().copied().filter(|it| !it.is_zero_bucket());
        let negative: Vec<_> = outer().rev().filter(Interval::is_negative).map(Interval::mirrored).collect();
        let positive: Vec<_> = outer().filter(|it| !it.is_negative()).collect();
        let blank = Self { histogram: totals, evidence: Evidence::None, shows_zero_threshold: zero.is_some() };
        if negative.is_empty() && positive.is_empty() {
            return Ok(blank);
        }
        if let Some(fitted) = Schema::RESOLUTIONS.rev().find_map(|it| blank.fitted(it, &negative, &positive)) {
            return Ok(fitted);
        }
        if zero.is_some() {
            return Err("a histogram has a zero bucket, and bounds of no exponential schema".to_owned());
        }
        Ok(Self { histogram: with_custom_buckets(blank.histogram, buckets), evidence: Evidence::Custom, ..blank })
    }

    /// Reads `{count:4, sum:5, (0.5,1]:1, (1,2]:3}`, and returns what follows it too.
    pub fn from_text(text: &str) -> Result<(Self, &str), String> {
        let malformed = || "a histogram is written as {count:4, sum:5, (0.5,1]:1, (1,2]:3}".to_owned();
        let (inside, rest) = text.strip_prefix('{').and_then(|it| it.split_once('}')).ok_or_else(malformed)?;
        let mut fields = inside.split(", ");
        let mut total = |key: &str| fields.next()?.strip_prefix(key)?.parse().ok();
        let (count, sum) = total("count:").zip(total("sum:")).ok_or_else(malformed)?;
        let buckets: Vec<_> = fields.map(interval).collect::<Option<_>>().ok_or_else(malformed)?;
        Ok((Self::new(count, sum, &buckets)?, rest))
    }

    pub fn share_layout_with(&mut self, other: &Self) {
        self.histogram.share_layout_with(&other.histogram);
    }

    pub fn into_histogram(self) -> Histogram {
        self.histogram
    }

    /// Adds these buckets, if they fit the exponential schema `resolution`. Each side is ordered away from zero.
    fn fitted(&self, resolution: i32, negative: &[Interval], positive: &[Interval]) -> Option<Self> {
        let schema = Schema::Exponential(resolution);
        let is_power_of_two = |bound: f64| libm::frexp(bound).0 == 0.5;
        let bounds = || negative.iter().chain(positive).flat_map(|it| [it.lower, it.upper]);
        let is_surely_exponential = self.shows_zero_threshold
            || !negative.is_empty()
            || bounds().any(|bound| bound > 0.0 && !is_power_of_two(bound) && is_bound_of(&schema, bound));
        let mut fitted = self.clone();
        for (side, intervals) in
            [(&mut fitted.histogram.negative, negative), (&mut fitted.histogram.positive, positive)]
        {
            let mut buckets = Vec::with_capacity(intervals.len());
            for interval in intervals {
                if interval.lower < 0.0 || !is_bound_of(&schema, interval.upper) {
                    return None;
                }
                let index = index_ending_at(&schema, interval.upper);
                let lower = schema.bound(index - 1);
                // The innermost bucket is shown from where the zero bucket ends.
                if interval.lower > lower
                    && buckets.is_empty()
                    && is_surely_exponential
                    && !is_bound_of(&FINEST, interval.lower)
                {
                    fitted.histogram.zero_threshold = interval.lower;
                    fitted.shows_zero_threshold = true;
                } else if interval.lower != lower {
                    return None;
                }
                buckets.push(Bucket { index, count: interval.count });
            }
            *side = buckets.into_iter().collect();
        }
        fitted.histogram.schema = schema;
        fitted.evidence = if is_surely_exponential { Evidence::Exponential } else { Evidence::Either };
        Some(fitted)
    }
}

const FINEST: Schema = Schema::Exponential(*Schema::RESOLUTIONS.end());

fn index_ending_at(schema: &Schema, bound: f64) -> i32 {
    if bound.is_finite() { schema.index_of(bound) } else { *schema.indexes().end() }
}

fn is_bound_of(schema: &Schema, bound: f64) -> bool {
    bound > 0.0 && schema.bound(index_ending_at(schema, bound)) == bound
}

fn interval(text: &str) -> Option<Interval> {
    let (bounds, count) = text.split_once(':')?;
    let (lower, upper) = bounds.strip_prefix(['(', '['])?.strip_suffix([')', ']'])?.split_once(',')?;
    Some(Interval {
        lower: lower.parse().ok()?,
        upper: upper.parse().ok()?,
        includes_lower: text.starts_with('['),
        count: count.parse().ok()?,
    })
}

/// Gives `histogram` these buckets, under a custom schema that has only their bounds.
pub(super) fn with_custom_buckets(histogram: Histogram, buckets: &[Interval]) -> Histogram {
    let mut bounds: Vec<_> = buckets.iter().flat_map(|it| [it.lower, it.upper]).filter(|it| it.is_finite()).collect();
    bounds.dedup();
    let schema = Schema::Custom(bounds.into());
    let positive = buckets.iter().map(|it| Bucket { index: schema.index_of(it.upper), count: it.count }).collect();
    Histogram { schema, positive, ..histogram }
}
