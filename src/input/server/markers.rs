//! Finds the staleness markers that the query API leaves out of raw samples.
//!
//! A marker can only be where a series misses a sample. There the server is asked which series have a recent sample and
//! yet no value: those have been marked.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::around::{Question, ask};
use super::request::Calls;
use crate::base::diagnostic::InputError;
use crate::base::labels::{ALERT_NAME, ALERTS, ALERTS_FOR_STATE, Labels};
use crate::base::period::Period;
use crate::base::time::{Duration, Timestamp};
use crate::input::series::usual_spacing;
use crate::model::series::{Author, STALE, Series, SeriesId, Store};
use crate::model::server::ServerFacts;
use crate::syntax::promql::Selector;

/// A marker comes one spacing after the last sample. It is looked for a little longer.
const SPACINGS_SEARCHED: usize = 3;

/// A series that misses some samples.
struct Broken {
    id: SeriesId,
    spacing: Spacing,
    /// From each sample after which one is missing, to the next sample.
    gaps: Vec<Period>,
}

/// A series that is there at every other scrape looks like one that is scraped half as often, so there are two guesses.
#[derive(Clone, Copy)]
struct Spacing {
    shortest: Duration,
    longest: Duration,
}

/// `fetched` are the selectors that the series came by, up to `through`.
pub fn add_markers(
    calls: &mut Calls<'_>,
    store: &mut Store,
    fetched: &[Selector],
    through: Timestamp,
) -> Result<(), InputError> {
    let lookback = calls.request.options.settings.lookback;
    let spacings = Spacings::of(store, calls.request.facts, lookback);
    let mut groups = BTreeMap::<_, Vec<Broken>>::new();
    for selector in fetched {
        for id in store.matching(selector) {
            let series = store.get(id);
            let spacing = spacings.of_series(series);
            let gaps = gaps(series, spacing.shortest, through);
            if !gaps.is_empty() && spacing.shortest < lookback {
                let metric = series.labels.metric_name();
                // Spacings that differ by a little jitter share a query.
                let key = (selector.renamed(metric).to_string(), metric.to_owned(), spacing.shortest.millis().ilog2());
                groups.entry(key).or_default().push(Broken { id, spacing, gaps });
            }
        }
    }
    let questions: Vec<_> =
        groups.iter().map(|((selector, metric, _), broken)| question(selector, metric, broken, lookback)).collect();
    let answers = ask(calls, &questions)?;
    for ((broken, question), answer) in groups.values().zip(&questions).zip(answers) {
        for Broken { id, spacing, gaps } in broken {
            let Some(stale_at) = answer.get(&store.get(*id).labels) else { continue };
            let series = store.edit(*id);
            for gap in gaps {
                let first = stale_at.get(stale_at.partition_point(|(time, _)| *time <= gap.from));
                let Some(&(seen, _)) = first.filter(|(time, _)| *time < gap.to) else { continue };
                let mut due = [gap.from + spacing.longest, gap.from + spacing.shortest].into_iter();
                let time = due.find(|due| seen - question.step < *due && *due <= seen).unwrap_or(seen);
                if !series.has_marker_within(gap.from, gap.to) {
                    // There is no entry inside a gap, so there is no conflict.
                    series.write(time, STALE.into(), Author::INPUT).ok();
                }
            }
        }
    }
    Ok(())
}

fn gaps(series: &Series, spacing: Duration, through: Timestamp) -> Vec<Period> {
    let times = &series.samples.times;
    let mut gaps: Vec<_> = (1..times.len())
        .map(|index| Period { from: times.at(index - 1), to: times.at(index) })
        .filter(|gap| gap.length() > spacing.and_a_half())
        .collect();
    let last = times.last().filter(|last| *last + spacing <= through);
    gaps.extend(last.map(|from| Period { from, to: through + Duration::MILLISECOND }));
    gaps
}

fn question(selector: &str, metric: &str, broken: &[Broken], lookback: Duration) -> Question {
    let shortest = broken.iter().map(|it| it.spacing.shortest).min().unwrap_or(lookback);
    // A marker may last for only one spacing, less some jitter, and a step must fall into that time.
    let step = Duration((shortest.millis() * 3 / 4).max(1));
    let mut periods = Vec::new();
    let mut window = step;
    for Broken { spacing, gaps, .. } in broken {
        let searched = spacing.longest.times(SPACINGS_SEARCHED).min(lookback);
        window = window.max(searched);
        for gap in gaps {
            let to = gap.to.min(gap.from + searched) - Duration::MILLISECOND;
            // The last step is the end of the period, which for the last gap is as far as anything is known.
            periods.push(Period { from: to - step.times((to - gap.from).steps_of(step).saturating_sub(1)), to });
        }
    }
    let query = format!("last_over_time({selector}[{window}]) unless {selector}");
    Question { query, metric: metric.to_owned(), step, periods }
}

/// How often series are written, by what the server says and by how often their neighbours are.
struct Spacings<'a> {
    facts: &'a ServerFacts,
    of_rules: FxHashMap<&'a str, Duration>,
    of_targets: FxHashMap<Labels, Duration>,
    usual: Duration,
}

fn target(labels: &Labels) -> Labels {
    labels.filtered(|name| matches!(name, "job" | "instance"))
}

impl<'a> Spacings<'a> {
    fn of(store: &Store, facts: &'a ServerFacts, lookback: Duration) -> Self {
        let all: Vec<&Series> = store.iter().map(AsRef::as_ref).collect();
        let mut of_targets = FxHashMap::<Labels, Duration>::default();
        for series in all.iter().filter(|series| rule_name(&series.labels).is_none()) {
            if let Some(spacing) = series.samples.times.spacing() {
                of_targets.entry(target(&series.labels)).and_modify(|it| *it = spacing.min(*it)).or_insert(spacing);
            }
        }
        let of_rules = facts.rules().map(|(group, rule)| (rule.name.as_str(), group.interval)).collect();
        let usual = usual_spacing(&all).unwrap_or(Duration((lookback.millis() / 20).max(1)));
        Self { facts, of_rules, of_targets, usual }
    }

    fn of_series(&self, series: &Series) -> Spacing {
        let labels = &series.labels;
        let mut guesses = Vec::from_iter(series.samples.times.spacing());
        match self.of_rules.get(rule_name(labels).unwrap_or(labels.metric_name())) {
            Some(interval) => guesses.push(*interval),
            None if rule_name(labels).is_some() => {}
            None => {
                guesses.extend(self.of_targets.get(&target(labels)));
                guesses.extend(self.facts.scrape_intervals.get(labels.value("job")));
            }
        }
        let shortest = guesses.iter().copied().min().unwrap_or(self.usual);
        Spacing { shortest, longest: guesses.into_iter().max().unwrap_or(self.usual) }
    }
}

/// The name of the rule that has written a series, as far as its labels show that.
fn rule_name(labels: &Labels) -> Option<&str> {
    match labels.metric_name() {
        ALERTS | ALERTS_FOR_STATE => labels.get(ALERT_NAME),
        name => name.contains(':').then_some(name),
    }
}
