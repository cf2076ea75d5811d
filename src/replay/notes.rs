//! Looks for what makes a replay's result doubtful.

use std::collections::BTreeSet;

use super::engine::{Job, World};
use super::{Note, NoteKind, Prepared};
use crate::alert::State;
use crate::diagnostic::{Span, did_you_mean, nearest};
use crate::eval::{ALERTS, ALERTS_FOR_STATE};
use crate::labels::{ALERT_NAME, METRIC_NAME, MatchOp, Matcher, Quoted};
use crate::number::counted;
use crate::promql::*;
use crate::rules::{Counted, Counting, Slo};
use crate::series::{Series, Store};
use crate::time::Duration;

impl Prepared<'_> {
    pub(super) fn notes(&self, run: &[&Job<'_>], slos: &[&Slo], world: &World<'_>) -> Vec<Note> {
        let mut notes = Vec::new();
        let mut add =
            |kind, messages: Vec<String>| notes.extend(messages.into_iter().map(|message| Note::new(kind, message)));
        add(NoteKind::EvaluationError, self.errors(world));
        add(NoteKind::Input, self.series.notes.iter().cloned().chain(self.idle_run(run)).collect());
        add(NoteKind::NoMatch, unmatched_selectors(run, slos, &world.store));
        add(NoteKind::RecordingGiven, self.given_recordings());
        add(NoteKind::ShortHistory, self.short_history(run));
        let counters = counters(run, &self.series.store);
        add(NoteKind::ProbablyPerInterval, falling_counters(&counters));
        add(NoteKind::LateCounter, self.late_counters(&counters));
        add(
            NoteKind::GoodAboveEligible,
            slos.iter().filter_map(|slo| self.impossible_counts(slo, &world.store)).collect(),
        );
        add(NoteKind::StuckLatch, self.stuck_latches(world));
        let unused = self.options.resets.iter().filter(|reset| self.reset_time(reset).is_none());
        add(
            NoteKind::UnusedReset,
            unused
                .map(|reset| {
                    format!("The reset of {} at {} comes after the end of this replay.", reset.alertname, reset.at)
                })
                .collect(),
        );
        notes
    }

    fn errors(&self, world: &World<'_>) -> Vec<String> {
        let describe = |(job, failures): (&usize, &super::engine::Failures)| {
            let (name, steps) = (&self.jobs[*job].rule.name, counted(failures.count, "step"));
            format!(
                "{} ({}) failed at {steps}, first at {}: {}",
                &**name, name.location, failures.first, failures.message
            )
        };
        world.failures.iter().map(describe).collect()
    }

    fn idle_run(&self, run: &[&Job<'_>]) -> Option<String> {
        match run.iter().find(|job| job.steps.len == 0) {
            Some(job) => Some(format!(
                "The group {} never ran: no multiple of its {} interval lies within the samples.",
                &*job.group.name, job.steps.step
            )),
            None => run.is_empty().then(|| "The rules have no alerts.".to_owned()),
        }
    }

    fn given_recordings(&self) -> Vec<String> {
        let names: BTreeSet<_> = self.not_run.iter().map(|job| &*job.rule.name).collect();
        let describe = |name| {
            format!(
                "{name} is among the given series, so its recording rule was not run. --recompute runs it and drops them."
            )
        };
        names.into_iter().map(describe).collect()
    }

    fn short_history(&self, run: &[&Job<'_>]) -> Vec<String> {
        let history = self.reported.1 - self.history.0;
        let long: BTreeSet<_> =
            run.iter().flat_map(|job| job.expressions()).flat_map(windows).filter(|window| *window > history).collect();
        let list = long.iter().map(Duration::to_string).collect::<Vec<_>>().join(", ");
        match long.len() {
            0 => Vec::new(),
            1 => vec![format!(
                "The {list} window is longer than the {history} of history, so it saw less than a live server would have."
            )],
            _ => vec![format!(
                "The windows of {list} are longer than the {history} of history, so they saw less than a live server would have."
            )],
        }
    }

    fn late_counters(&self, counters: &[&Series]) -> Vec<String> {
        let is_late = |series: &Series| {
            let scrape = series.samples.times.gaps().next().unwrap_or(self.options.interval);
            series.samples.times.first().is_some_and(|first| first - self.history.0 > scrape) && series.values[0] > 0.0
        };
        for_each_metric(counters, is_late, |series, others| {
            let (value, time) = (crate::number::grouped(series.values[0]), series.samples.times.at(0));
            format!(
                "{}{others} first appears at {time}, already at {value}. No window counts those first events.",
                series.labels
            )
        })
    }

    fn impossible_counts(&self, slo: &Slo, store: &Store) -> Option<String> {
        let (build, step) = (Build(Span::default()), self.options.interval.max(self.options.lookback));
        let [eligible, bad] = slo.counts(step.into(), &Timing::default(), Counting::Exact, build.0);
        let (word, slack) = match slo.counted_events {
            Counted::Good => ("good", bad),
            Counted::Bad => ("bad", build.arithmetic(eligible, Arithmetic::Sub, bad)),
        };
        // One step past the end, so that the last samples fall in a window too.
        let (range, timing) =
            ((self.reported.1 - self.reported.0 + step).into(), Timing { offset: Some((-step).into()), at: None });
        let slack = build.node(ExprKind::Subquery(Subquery { expr: slack, range, step: Some(step.into()), timing }));
        let is_impossible = self
            .samples_at(self.reported.1, store, &build.call("min_over_time", [slack]))
            .iter()
            .any(|(_, least)| *least < -1e-6);
        is_impossible.then(|| format!("The SLO {} at times counts more {word} events than eligible ones. Check that its selectors count the same events.", &*slo.name))
    }

    /// A latch is stuck once it has outlasted every window of a condition that has not been false since.
    fn stuck_latches(&self, world: &World<'_>) -> Vec<String> {
        let mut notes = Vec::new();
        for history in &world.histories {
            let job = &self.jobs[history.job];
            let conditions = crate::analysis::conditions(&job.expr);
            let stuck = history.instances.iter().filter(|instance| {
                instance.holdouts.len() < conditions.len().max(2)
                    || instance.stretches.last().is_some_and(|last| last.verdict.gap().is_some())
            });
            let mut stuck = stuck.filter_map(|instance| {
                let since =
                    instance.stretches.iter().rev().take_while(|stretch| stretch.state == State::Held).last()?.start;
                let mut holdouts = instance.holdouts.iter().map(|condition| conditions[*condition]);
                Some((
                    instance,
                    since,
                    holdouts.find(|condition| self.reported.1 - since > self.longest_window(condition, 4))?,
                ))
            });
            if let Some((instance, since, condition)) = stuck.next() {
                let (labels, condition) = (instance.labels.without(ALERT_NAME), job.rule.expr.quote(condition));
                let advice = "Give the latch a `clear:` expression or a `max_hold`.";
                notes.push(format!(
                    "{}{labels} has been held since {since}, because `{condition}` was never false again. {advice}",
                    history.name
                ));
            }
        }
        notes
    }

    /// Looks through recording rules, `depth` deep.
    fn longest_window(&self, expr: &Expr, depth: usize) -> Duration {
        let recordings = self.jobs.iter().chain(&self.not_run).filter(|job| depth > 0 && job.rule.alert.is_none());
        let read = recordings.filter(|job| expr.selectors().any(|selector| job.may_write(selector)));
        read.map(|job| self.longest_window(&job.expr, depth - 1)).chain(windows(expr)).max().unwrap_or_default()
    }
}

fn windows(expr: &Expr) -> impl Iterator<Item = Duration> {
    expr.descendants().filter_map(|node| match node.kind() {
        ExprKind::Range(RangeSelector { range, .. }) | ExprKind::Subquery(Subquery { range, .. }) => {
            Some(range.in_rule())
        }
        _ => None,
    })
}

fn unmatched_selectors(run: &[&Job<'_>], slos: &[&Slo], store: &Store) -> Vec<String> {
    let selectors =
        run.iter().flat_map(|job| job.selectors()).chain(slos.iter().flat_map(|slo| [&slo.eligible, &slo.counted]));
    let is_recorded = |selector: &Selector| {
        run.iter().any(|job| {
            job.rule.alert.is_none() && selector.metric_name() == Some(&job.rule.name) && job.may_write(selector)
        })
    };
    unmatched(selectors.filter(|selector| !is_recorded(selector)), store)
}

/// A sentence about each selector that matches nothing, with the likeliest slip.
pub fn unmatched<'s>(selectors: impl Iterator<Item = &'s Selector>, store: &Store) -> Vec<String> {
    let mut seen = rustc_hash::FxHashSet::default();
    let unmatched = selectors.filter(|selector| {
        !matches!(selector.metric_name(), Some(ALERTS | ALERTS_FOR_STATE))
            && seen.insert(*selector)
            && store.select(selector).is_empty()
    });
    let describe = |selector: &Selector| {
        let name = selector.metric_name().unwrap_or("");
        let named = || store.named(name).iter().map(|id| &store.get(*id).labels);
        let culprit = selector
            .0
            .iter()
            .find(|matcher| matcher.name != METRIC_NAME && !named().any(|labels| matcher.matches(labels)));
        let hint = match culprit {
            _ if named().next().is_none() => {
                nearest(name, store.names()).map(|near| format!(" The nearest name is {near}."))
            }
            Some(matcher) => {
                let instead = what_is_there(matcher, named().map(|labels| labels.value(&matcher.name)).collect());
                Some(format!(" None of that name has {matcher}{instead}"))
            }
            None => None,
        };
        format!("{selector} matched no series.{}", hint.unwrap_or_default())
    };
    unmatched.map(describe).collect()
}

/// Ends a sentence about a matcher that accepts none of `values`.
fn what_is_there(matcher: &Matcher, mut values: BTreeSet<&str>) -> String {
    const MOST_LISTED: usize = 5;
    values.remove("");
    let listed: Vec<_> = values.iter().take(MOST_LISTED).map(|value| Quoted(value).to_string()).collect();
    match did_you_mean(&matcher.value, values.iter().copied()).filter(|_| matcher.op == MatchOp::Equal) {
        Some(guess) => format!("; {guess}"),
        None if values.is_empty() => ", or that label at all.".to_owned(),
        None if values.len() > MOST_LISTED => format!(", only the likes of {}.", listed.join(", ")),
        None => format!(", only {}.", listed.join(", ")),
    }
}

/// The given series that the rules treat as counters.
fn counters<'s>(run: &[&Job<'_>], store: &'s Store) -> Vec<&'s Series> {
    let calls =
        run.iter().flat_map(|job| job.expressions()).flat_map(Expr::descendants).filter_map(|node| match node.kind() {
            ExprKind::Call(function, arguments)
                if matches!(function.kind, FunctionKind::Range(RangeFn::Rate | RangeFn::Increase | RangeFn::Irate)) =>
            {
                arguments.first()?.as_selector()
            }
            _ => None,
        });
    let selectors: rustc_hash::FxHashSet<_> = calls.collect();
    let ids: BTreeSet<_> = selectors.into_iter().flat_map(|selector| store.select(selector)).collect();
    let mut counters: Vec<_> = ids.into_iter().map(|id| store.get(id)).collect();
    counters.sort_by_key(|series| (series.labels.metric_name(), &series.labels));
    counters
}

/// One message for each metric with a suspect series, given the first of them and words for the rest.
fn for_each_metric(
    counters: &[&Series],
    is_suspect: impl Fn(&Series) -> bool,
    describe: impl Fn(&Series, &str) -> String,
) -> Vec<String> {
    let suspects: Vec<_> = counters.iter().filter(|series| is_suspect(series)).collect();
    let others =
        |count: usize| if count > 1 { format!(" (like {} more of that name)", count - 1) } else { String::new() };
    let by_metric = suspects.chunk_by(|a, b| a.labels.metric_name() == b.labels.metric_name());
    by_metric.map(|alike| describe(alike[0], &others(alike.len()))).collect()
}

fn falling_counters(counters: &[&Series]) -> Vec<String> {
    // A restart takes a counter to near zero now and then. Counts per row fall all the time, or fall and then stand still.
    let falls_often = |series: &Series| series.resets().len() >= 2 && series.resets().len() * 8 >= series.values.len();
    for_each_metric(counters, falls_often, |series, others| {
        let (falls, name) = (series.resets().len(), series.labels.metric_name());
        format!(
            "{}{others} falls {falls} times in {} samples. If it holds events per row, not a running total, pass --per-interval {name}.",
            series.labels,
            series.values.len()
        )
    })
}
