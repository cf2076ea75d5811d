//! A ratio of events over a window.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use crate::base::labels::{BUCKET_BOUND, METRIC_NAME, MatchOp, Matcher};
use crate::base::time::Duration;
use crate::model::rules::Slo;
use crate::syntax::promql::Selector;

/// One side of a ratio: what it counts, and over which windows.
#[derive(Clone, Debug, Default)]
pub struct Counts {
    pub selectors: Vec<Selector>,
    /// The windows of `rate` and `increase`.
    pub rate_windows: Vec<Duration>,
    /// The windows over which a gauge's samples are summed or counted.
    pub(super) sample_windows: Vec<Duration>,
    /// Whether an `or` stands in for missing series.
    pub has_fallback: bool,
    pub has_offset: bool,
    /// Whether series are divided by others on the way, so that the value counts nothing.
    pub is_quotient: bool,
    /// The functions and aggregations on the way, `sum` aside.
    pub(super) operations: BTreeSet<&'static str>,
}

/// Which events the numerator of a ratio counts, going by its names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Events {
    Bad,
    Good,
    Unclear,
}

/// An expression whose value is `offset + scale × numerator / denominator`.
#[derive(Clone, Debug)]
pub struct Ratio {
    /// `None` for a ratio of gauges.
    pub window: Option<Duration>,
    pub scale: f64,
    pub offset: f64,
    /// The budget by which the expression itself divides.
    pub budget: Option<f64>,
    pub slo: Option<Slo>,
    pub numerator: Counts,
    /// Empty where only the metric's name says that it is a ratio.
    pub denominator: Counts,
    /// Several ratios are added, so that the total can pass 1.
    pub is_summed: bool,
}

impl Counts {
    /// Adds what a recording rule counts. Its selectors are taken once, however many paths lead to them.
    pub(super) fn include(&mut self, recorded: &Self) {
        let known: FxHashSet<_> = self.selectors.iter().collect();
        let new: Vec<_> = recorded.selectors.iter().filter(|selector| !known.contains(selector)).cloned().collect();
        self.selectors.extend(new);
        self.rate_windows.extend(&recorded.rate_windows);
        self.sample_windows.extend(&recorded.sample_windows);
        self.has_fallback |= recorded.has_fallback;
        self.has_offset |= recorded.has_offset;
        self.is_quotient |= recorded.is_quotient;
        self.operations.extend(&recorded.operations);
    }

    pub(super) fn reading(selector: &Selector, window: Option<Duration>) -> Self {
        Self { selectors: vec![selector.clone()], rate_windows: Vec::from_iter(window), ..Self::default() }
    }

    pub(super) fn window(&self) -> Option<Duration> {
        let named = self.selectors.iter().filter_map(|selector| window_in_name(selector.metric_name()?));
        self.rate_windows.iter().chain(&self.sample_windows).copied().max().or(named.max())
    }

    /// Matchers on labels say more than the metric's name, and so are asked first.
    pub fn events(&self) -> Events {
        let matchers = self.selectors.iter().flat_map(|selector| &selector.0);
        let (names, labels): (Vec<_>, Vec<_>) = matchers.partition(|matcher| matcher.name == METRIC_NAME);
        match labels.into_iter().chain(names).find_map(selects_bad_events) {
            Some(true) => Events::Bad,
            Some(false) => Events::Good,
            None => Events::Unclear,
        }
    }
}

/// `None` for a matcher whose words say nothing about it.
pub fn selects_bad_events(matcher: &Matcher) -> Option<bool> {
    let has_any = |text: &str, words: &[&str]| words.iter().any(|word| text.to_lowercase().contains(word));
    let is_status = has_any(&matcher.name, &["code", "status"]);
    let names_bad = match matcher.value.trim_start_matches(['^', '(', '[']).chars().next() {
        Some('4' | '5') if is_status => true,
        Some('2' | '3') if is_status => false,
        _ if matcher.name == BUCKET_BOUND => false,
        _ if has_any(&matcher.value, &["err", "fail", "bad", "drop", "timeout", "unavail"]) => true,
        _ if has_any(&matcher.value, &["succe", "good", "availab"]) => false,
        _ if matcher.value.split(|it: char| !it.is_alphabetic()).any(|word| word.eq_ignore_ascii_case("ok")) => false,
        _ => return None,
    };
    Some(names_bad == matches!(matcher.op, MatchOp::Equal | MatchOp::Regex))
}

/// The `5m` of `slo:sli_error:ratio_rate5m`.
pub(super) fn window_in_name(name: &str) -> Option<Duration> {
    NamedWindow::of(name).map(|named| named.window)
}

/// A metric's name, split around the window in it.
#[derive(Clone, Copy)]
pub struct NamedWindow<'a> {
    pub before: &'a str,
    pub window: Duration,
    pub after: &'a str,
}

impl<'a> NamedWindow<'a> {
    pub fn of(name: &'a str) -> Option<Self> {
        let mut end = name.len();
        for word in name.rsplit([':', '_']) {
            let digits = word.trim_start_matches(char::is_alphabetic);
            if let Some(window) = digits.parse().ok().filter(|window: &Duration| window.is_positive()) {
                return Some(Self { before: &name[..end - digits.len()], window, after: &name[end..] });
            }
            end = end.saturating_sub(word.len() + 1);
        }
        None
    }
}

impl Ratio {
    pub(super) fn new(window: Option<Duration>, numerator: Counts, denominator: Counts) -> Self {
        Self { window, scale: 1.0, offset: 0.0, budget: None, slo: None, numerator, denominator, is_summed: false }
    }

    pub(super) fn mapped(self, scale: f64, offset: f64) -> Self {
        Self { scale: self.scale * scale, offset: self.offset * scale + offset, ..self }
    }

    /// The bare ratio at which the expression has `value`.
    pub fn bare(&self, value: f64) -> f64 {
        (value - self.offset) / self.scale
    }

    /// Whether both sides count events in a window.
    pub fn divides_rates(&self) -> bool {
        !self.numerator.rate_windows.is_empty() && !self.denominator.rate_windows.is_empty()
    }

    /// Whether the numerator counts some of the denominator's events, so that the ratio is at most 1.
    pub fn is_share(&self) -> bool {
        matches!((&self.numerator.selectors[..], &self.denominator.selectors[..]),
            ([part], [whole]) if part.narrows(whole) && part != whole)
            && self.divides_rates()
            && self.numerator.operations == self.denominator.operations
            && self.numerator.rate_windows == self.denominator.rate_windows
    }

    /// Whether it is the share of events that failed, or of those that succeeded, and not a mean such as a latency.
    pub fn is_of_outcomes(&self) -> bool {
        let mut names = self.numerator.selectors.iter().filter_map(Selector::metric_name);
        let is_mean = names.any(|name| ["_sum", "_seconds_total"].iter().any(|ending| name.ends_with(ending)));
        !is_mean && self.numerator.events() != Events::Unclear
    }

    /// Whether the two measure the same events, windows aside.
    pub fn has_events_of(&self, other: &Self) -> bool {
        self.numerator.selectors == other.numerator.selectors
            && self.denominator.selectors == other.denominator.selectors
            && self.numerator.has_offset == other.numerator.has_offset
    }
}
