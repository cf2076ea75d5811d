//! Every note of a replay, the gravest first.

use std::collections::{BTreeMap, BTreeSet};

use super::counters::{counters, falling_counters};
use super::latency::{bound_off_edge, changes_of_form};
use crate::base::number::counted;
use crate::base::option_name::OptionName;
use crate::base::time::Duration;
use crate::commands::replay::prepared::Prepared;
use crate::commands::replay::report::{Note, NoteKind};
use crate::model::analysis::reaches;
use crate::model::rules::RuleId;
use crate::model::series::Store;
use crate::render::unmatched::unmatched;
use crate::run::engine::{Outcome, Reset};
use crate::syntax::promql::{Expr, Selector};

fn add(notes: &mut Vec<Note>, kind: NoteKind, messages: impl IntoIterator<Item = String>) {
    notes.extend(messages.into_iter().map(|message| Note::new(kind, message)));
}

impl Prepared<'_> {
    pub(crate) fn notes(&self, outcome: &Outcome) -> Vec<Note> {
        let needed = self.roster.needed();
        let sources = needed.iter().flat_map(|id| self.roster.rules.rule(*id).expressions());
        let expressions: Vec<_> = sources.map(|source| source.as_written(self.engine.counting)).collect();
        let mut notes = Vec::new();
        add(&mut notes, NoteKind::EvaluationError, self.errors(outcome));
        notes.extend(self.kept_nans(outcome));
        let changes = self.roster.slos.iter().flat_map(|slo| changes_of_form(slo, &outcome.store, self.zone));
        add(&mut notes, NoteKind::HistogramChanged, changes);
        add(&mut notes, NoteKind::EvaluationWarning, self.warnings(outcome));
        add(&mut notes, NoteKind::Input, self.series.warnings.iter().cloned());
        add(
            &mut notes,
            NoteKind::Input,
            self.series.notes_for(self.engine.settings.lookback).into_iter().chain(self.idle_run(&needed)),
        );
        add(&mut notes, NoteKind::NoMatch, self.unmatched_selectors(&expressions, &outcome.store));
        let off_edge = self.roster.slos.iter().filter_map(|slo| bound_off_edge(slo, &outcome.store));
        add(&mut notes, NoteKind::BoundBetweenEdges, off_edge.map(|clause| format!("T{}.", &clause[1..])));
        add(&mut notes, NoteKind::RecordingGiven, self.given_recordings());
        add(&mut notes, NoteKind::ShortHistory, self.short_history(&expressions));
        add(&mut notes, NoteKind::ShortHistory, self.offset_beyond_history(&expressions));
        if self.series.server_results.is_none() {
            let mut counters = counters(&expressions, &self.series.store);
            counters.retain(|series| self.filter.allows(&series.labels));
            add(&mut notes, NoteKind::ProbablyPerInterval, falling_counters(&counters));
            add(&mut notes, NoteKind::LateCounter, self.late_counters(&counters));
            let impossible = self.roster.slos.iter().filter_map(|slo| self.impossible_counts(slo, &outcome.store));
            add(&mut notes, NoteKind::GoodAboveEligible, impossible);
        }
        add(&mut notes, NoteKind::StuckLatch, outcome.histories.iter().filter_map(|it| self.stuck_latch(it)));
        add(&mut notes, NoteKind::UnusedReset, self.unused_resets());
        notes
    }

    fn errors(&self, outcome: &Outcome) -> Vec<String> {
        let mut errors = Vec::new();
        for (rule, failures) in &outcome.failures {
            let name = &self.roster.rules.rule(*rule).name;
            let steps = counted(failures.count, "step");
            errors.push(format!(
                "{} ({}) failed at {steps}, first at {}: {}",
                &**name,
                name.location,
                self.zone.exact(failures.first),
                failures.message
            ));
        }
        errors
    }

    /// One for each thing that Prometheus would say, with the rules that it would say it of.
    fn warnings(&self, outcome: &Outcome) -> Vec<String> {
        let mut rules_by_message = BTreeMap::<String, Vec<RuleId>>::new();
        for (rule, annotations) in &outcome.annotations {
            for annotation in annotations.iter().filter(|annotation| annotation.is_worth_showing()) {
                rules_by_message.entry(annotation.message()).or_default().push(*rule);
            }
        }
        let describe = |(message, rules): (String, Vec<RuleId>)| {
            let name = &self.roster.rules.rule(rules[0]).name;
            let others = if rules.len() > 1 {
                format!(" and {}", counted(rules.len() - 1, "other rule"))
            } else {
                String::new()
            };
            format!("Of {} ({}){others}, Prometheus would say: {message}.", &**name, name.location)
        };
        rules_by_message.into_iter().map(describe).collect()
    }

    fn idle_run(&self, needed: &[RuleId]) -> Option<String> {
        if needed.is_empty() {
            return self.scope.alerts.is_none().then(|| "The rules have no alerts.".to_owned());
        }
        let idle = *needed.iter().find(|id| self.steps(**id).len == 0)?;
        Some(format!(
            "The group {} never ran: no multiple of its {} interval lies within the samples.",
            &*self.roster.rules.group(idle).name,
            self.steps(idle).step
        ))
    }

    fn unmatched_selectors(&self, expressions: &[Expr], store: &Store) -> Vec<String> {
        let rules = &self.roster.rules;
        let is_recorded = |selector: &Selector| {
            selector.metric_name().is_some()
                && rules.writers().of(selector).iter().any(|id| rules.rule(*id).alert.is_none())
        };
        let of_slos = self.roster.slos.iter().flat_map(|slo| slo.selectors());
        let selectors = expressions.iter().flat_map(Expr::selectors).chain(of_slos);
        // A latency SLO reads both kinds of histogram, and needs only one.
        let latencies: Vec<_> = self.roster.slos.iter().filter_map(|slo| slo.latency()).collect();
        let is_spare = |selector: &Selector| {
            latencies.iter().any(|it| {
                selector.narrows(&it.buckets) || (*selector == it.native && !store.matching(&it.buckets).is_empty())
            })
        };
        unmatched(selectors.filter(|selector| !is_recorded(selector) && !is_spare(selector)), store)
    }

    fn given_recordings(&self) -> Vec<String> {
        let names: BTreeSet<_> = self.roster.not_run.iter().map(|rule| &*rule.name).collect();
        let describe = |name| {
            format!(
                "{name} is among the given series, so its recording rule was not run. {} runs it and drops them.",
                OptionName::Recompute
            )
        };
        names.into_iter().map(describe).collect()
    }

    /// In whole seconds.
    fn history(&self) -> Duration {
        Duration((self.to - self.start).millis() / 1000 * 1000)
    }

    fn offset_beyond_history(&self, expressions: &[Expr]) -> Option<String> {
        let history = self.history();
        let offsets = expressions.iter().flat_map(reaches).map(|(_, reach)| reach.offset);
        let longest = offsets.max().filter(|offset| *offset > history)?;
        Some(format!("An offset of {longest} reaches back beyond the {history} of history, so it found no samples."))
    }

    fn short_history(&self, expressions: &[Expr]) -> Option<String> {
        let history = self.history();
        let windows = expressions.iter().flat_map(Expr::descendants).filter_map(Expr::window);
        let long: BTreeSet<_> = windows.filter(|window| *window > history).collect();
        let list = long.iter().map(Duration::to_string).collect::<Vec<_>>().join(", ");
        match long.len() {
            0 => None,
            1 => Some(format!(
                "The {list} window is longer than the {history} of history, so it saw less than a live server would have."
            )),
            _ => Some(format!(
                "The windows of {list} are longer than the {history} of history, so they saw less than a live server would have."
            )),
        }
    }

    fn unused_resets(&self) -> Vec<String> {
        let unused = self.engine.resets.iter().filter(|reset| self.reset_time(reset).is_none());
        let describe = |it: &Reset| {
            format!("The reset of {} at {} comes after the end of this replay.", it.alertname, self.zone.exact(it.at))
        };
        unused.map(describe).collect()
    }
}
