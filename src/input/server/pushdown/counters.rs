//! An SLO's counters, thinned to the few samples that give the same error budget.
//!
//! The reported span is cut into parts. Where a counter does not reset within a part, its lowest value there is its first,
//! so that and its last stand for all the others. A part with a reset is fetched raw, as is one with native histograms.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::diagnostic::InputError;
use crate::base::labels::{Labels, METRIC_NAME};
use crate::base::time::{Duration, Grid, Timestamp};
use crate::input::server::collected::Collected;
use crate::input::server::request::Calls;
use crate::input::server::slice::{Ask, Slice};
use crate::syntax::promql::Selector;

/// Enough for the chart of a budget.
const PARTS: i64 = 100;

/// One counter within one part.
#[derive(Clone, Copy, Default)]
struct Summary {
    lowest: f64,
    last: f64,
    resets: f64,
    has_histograms: bool,
}

#[derive(Clone, Copy)]
enum Statistic {
    Lowest,
    Last,
    Resets,
}

impl Statistic {
    const ALL: [Self; 3] = [Self::Lowest, Self::Last, Self::Resets];

    fn function(self) -> &'static str {
        match self {
            Self::Lowest => "min_over_time",
            Self::Last => "last_over_time",
            Self::Resets => "resets",
        }
    }
}

/// One counter in `(after, through]`.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Part {
    labels: Labels,
    after: Timestamp,
    through: Timestamp,
}

struct Question<'a> {
    query: String,
    metric: &'a str,
    statistic: Statistic,
    /// The ends of the parts.
    ends: Grid,
}

/// Each selector names its metric. Series other than `wanted` are passed over.
pub fn fetch_thinned(
    calls: &mut Calls<'_>,
    selectors: &[Selector],
    wanted: &BTreeSet<&Labels>,
    collected: &mut Collected,
) -> Result<(), InputError> {
    let mut raw_parts = Vec::new();
    for (part, summary) in summaries(calls, selectors)? {
        if !wanted.contains(&part.labels) {
            continue;
        }
        if summary.resets > 0.0 || summary.has_histograms {
            raw_parts.push(part);
        } else {
            let first = (part.after + Duration::MILLISECOND, summary.lowest);
            collected.add(part.labels, vec![first, (part.through, summary.last)]);
        }
    }
    let queries: Vec<_> = raw_parts.iter().map(|part| selector_of(&part.labels).to_string()).collect();
    let mut slices = Vec::new();
    for (part, query) in raw_parts.iter().zip(&queries) {
        slices.push(Slice { query, ask: Ask::Samples, after: part.after, through: part.through });
    }
    calls.run(&slices, |received| {
        // The selector also matches series that have more labels.
        if received.labels == raw_parts[received.slice].labels {
            collected.add(received.labels, received.samples);
        }
    })
}

fn selector_of(labels: &Labels) -> Selector {
    Selector::of_pairs(labels.iter())
}

fn summaries(calls: &mut Calls<'_>, selectors: &[Selector]) -> Result<BTreeMap<Part, Summary>, InputError> {
    let lookback = calls.request.options.settings.lookback;
    let mut questions = Vec::new();
    for selector in selectors {
        for ends in parts(calls.request.from, calls.request.to, lookback) {
            for statistic in Statistic::ALL {
                let query = format!("{}({selector}[{}])", statistic.function(), ends.step);
                questions.push(Question { query, metric: selector.metric_name().unwrap_or(""), statistic, ends });
            }
        }
    }
    let slices: Vec<_> = questions.iter().map(|it| Slice::at_steps(&it.query, it.ends, lookback)).collect();
    let mut summaries = BTreeMap::<Part, Summary>::new();
    calls.run(&slices, |received| {
        let question = &questions[received.slice];
        let labels = received.labels.with([(METRIC_NAME, question.metric)]);
        let part = |through| Part { labels: labels.clone(), after: through - question.ends.step, through };
        for (through, _) in received.samples.histograms {
            summaries.entry(part(through)).or_default().has_histograms = true;
        }
        for (through, value) in received.samples.floats {
            let summary = summaries.entry(part(through)).or_default();
            match question.statistic {
                Statistic::Lowest => summary.lowest = value,
                Statistic::Last => summary.last = value,
                Statistic::Resets => summary.resets = value,
            }
        }
    })?;
    Ok(summaries)
}

/// The ends of the parts, in runs of equally long ones. Counting starts from the last sample of the one before `from`.
fn parts(from: Timestamp, to: Timestamp, lookback: Duration) -> Vec<Grid> {
    let length = Duration::minutes(((to - from).millis() / Duration::minutes(PARTS).millis()).max(1));
    let whole = ((to - from).millis() / length.millis()) as usize;
    let rest = to - (from + length.times(whole));
    let mut runs =
        vec![Grid { start: from, step: lookback, len: 1 }, Grid { start: from + length, step: length, len: whole }];
    if rest.is_positive() {
        runs.push(Grid { start: to, step: rest, len: 1 });
    }
    runs
}
