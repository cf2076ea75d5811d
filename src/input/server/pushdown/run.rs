//! A pushdown from start to finish.

use std::collections::BTreeSet;

use super::arithmetic;
use super::counters::fetch_thinned;
use super::inventory::Inventory;
use super::results::Results;
use super::rewrite::{Place, Rewriter};
use super::translate::{Lookback, Translator};
use crate::base::diagnostic::{Diagnostic, InputError};
use crate::base::labels::{ALERTS, Labels};
use crate::base::option_name::OptionName;
use crate::base::time::{Grid, Timestamp};
use crate::input::series::{ReadOptions, SeriesSet, ServerResults};
use crate::input::server::collected::Collected;
use crate::input::server::fetch::{add_record, fetch, nothing_found, set_span};
use crate::input::server::merging::widest;
use crate::input::server::needs::{Needs, label_queries};
use crate::input::server::request::{Calls, Request};
use crate::input::server::start::start_of_rules;
use crate::model::analysis::TemplateUses;
use crate::model::rules::{Rule, RuleSet};
use crate::model::series::Store;
use crate::run::engine::RunningRules;
use crate::syntax::promql::{Expr, Selector};

const MOST_LISTED_SELECTORS: usize = 3;

/// What one rule evaluates in place of its expressions.
struct Substitutes {
    expr: Expr,
    clear: Option<Expr>,
}

/// What to ask of the server.
struct Plan<'a> {
    request: &'a Request<'a>,
    inventory: &'a Store,
    translator: Translator,
    /// When the rules start to run.
    start: Timestamp,
    results: Results,
    /// The selectors whose raw samples are needed.
    raw: Vec<Selector>,
    /// Those of the SLOs.
    counters: Vec<Selector>,
}

/// The series carry a copy of `rule_sets` that is rewritten to read the server's results.
pub fn push_down(request: &Request<'_>, rule_sets: &[RuleSet], reading: &ReadOptions) -> Result<SeriesSet, InputError> {
    if let Some(obstacle) = obstacle(request, rule_sets, reading) {
        let mut series = fetch(request, rule_sets, reading)?;
        series.notes.push(format!("{} fetched raw samples for every rule: {obstacle}.", OptionName::Pushdown));
        return Ok(series);
    }
    let needs = Needs::of(rule_sets, request);
    let mut calls = Calls::new(request)?;
    let mut inventory = Inventory::take(&mut calls, &needs)?;
    let start = start_of_rules(&mut calls, &needs, inventory.first_sample);
    inventory.mark_records_at(start.unwrap_or(request.from), &mut calls, &needs)?;
    let mut plan = Plan {
        request,
        inventory: &inventory.series,
        translator: Translator { settings: request.options.settings, lookback: Lookback::of(request.server) },
        start: start.unwrap_or(request.from),
        results: Results::default(),
        raw: Vec::new(),
        counters: Vec::new(),
    };
    let mut rewritten = rule_sets.to_vec();
    for rule_set in &mut rewritten {
        let substitutes = plan.add(rule_set)?;
        for (rule, substitutes) in rule_set.rules_mut().zip(substitutes) {
            let Some(Substitutes { expr, clear }) = substitutes else { continue };
            rule.expr.substitute = Some(expr);
            if let Some(written) = rule.alert.as_mut().and_then(|alert| alert.clear.as_mut()) {
                written.substitute = clear;
            }
        }
    }
    let mut series = plan.fetch(&mut calls, &needs, rewritten)?;
    set_span(&mut series, start, request);
    let alerts = series.store.filtered(|series| series.labels.metric_name() == ALERTS);
    add_record(&mut series, &alerts, &mut calls, &needs);
    if inventory.first_sample.is_none() {
        series.warnings.push(nothing_found(request));
    }
    Ok(series)
}

/// Why nothing can be left to the server, if that is so.
fn obstacle(request: &Request<'_>, rule_sets: &[RuleSet], reading: &ReadOptions) -> Option<String> {
    if !reading.per_interval.is_empty() {
        return Some(format!(
            "the server does not know that {} makes counters of the samples",
            OptionName::PerInterval
        ));
    }
    if reading.nan.is_some() {
        return Some(format!("the server does not know what {} says of the samples", OptionName::Nan));
    }
    for slo in rule_sets.iter().flat_map(RuleSet::slos) {
        if slo.selectors().iter().any(|selector| selector.metric_name().is_none()) {
            return Some(format!("a selector of the SLO `{}` does not name its metric", &*slo.name));
        }
    }
    if !arithmetic::is_as_in_prometheus(request) {
        return Some(format!("{} did not compute a trial window as Prometheus 3 does", request.server.name()));
    }
    None
}

impl Plan<'_> {
    /// Returns an entry for each of its rules, empty for one that will not run.
    fn add(&mut self, rule_set: &RuleSet) -> Result<Vec<Option<Substitutes>>, InputError> {
        let options = &self.request.options;
        let running = RunningRules::new(rule_set, self.inventory, options, &self.request.scope);
        let wanted = running.wanted();
        let mut substitutes: Vec<_> = rule_set.rules().map(|_| None).collect();
        let mut local = Vec::new();
        for id in wanted.needed(&running.rules) {
            let rule = running.rules.rule(id);
            check_label_queries(rule)?;
            local.extend(label_queries(rule).iter().flat_map(Expr::selectors).cloned());
            let group = running.rules.group(id);
            let steps =
                Grid::in_phase_with(options.steps(group).start, self.start, self.request.to, options.interval(group));
            let place = Place::top(steps.shifted(-options.query_offset(group)));
            let mut rewriter = Rewriter {
                facts: running.rules.facts(id),
                inventory: &running.series,
                translator: self.translator,
                results: &mut self.results,
                local: &mut local,
            };
            let expr = rewriter.rewrite(&rule.expr.lowered(options.counting), place);
            let clear = rule.clear().map(|clear| rewriter.rewrite(&clear.lowered(options.counting), place));
            substitutes[running.places[id]] = Some(Substitutes { expr, clear });
        }
        let is_on_server = |selector: &Selector| !running.series.select(selector).is_empty();
        self.raw.extend(local.into_iter().filter(is_on_server));
        // A record that stands in for only some of the time is among neither the results nor the running series.
        for stand_in in running.stand_ins.iter().filter(|stand_in| !stand_in.is_whole()) {
            if wanted.needed(&running.rules).iter().any(|id| std::ptr::eq(running.rules.rule(*id), stand_in.rule)) {
                self.raw.push(Selector(Vec::new()).renamed(stand_in.rule.name()));
            }
        }
        self.counters.extend(wanted.reads.selectors.into_iter().filter(is_on_server));
        Ok(substitutes)
    }

    fn fetch(self, calls: &mut Calls<'_>, needs: &Needs, rules: Vec<RuleSet>) -> Result<SeriesSet, InputError> {
        let raw = widest(self.raw);
        let mut collected = Collected::new(self.request);
        collected.fetch_raw(calls, &raw, needs)?;
        self.results.fetch(calls, &mut collected)?;

        let mut thinned: BTreeSet<&Labels> = BTreeSet::new();
        let mut by_metric = Vec::new();
        for selector in &self.counters {
            for labels in self.inventory.select(selector).into_iter().map(|id| &self.inventory.get(id).labels) {
                if !raw.iter().any(|it| it.matches(labels)) && thinned.insert(labels) {
                    by_metric.push(selector.renamed(labels.metric_name()));
                }
            }
        }
        fetch_thinned(calls, &widest(by_metric), &thinned, &mut collected)?;

        let mut series = collected.finish(calls, needs, &ReadOptions::default())?;
        self.results.declare(&mut series.store);
        // They say which recording rules need not run, and which selectors match nothing.
        for known in self.inventory.iter() {
            if series.store.find(&known.labels).is_none() {
                series.store.insert(known.clone());
            }
        }
        series.store = series.store.shareable();
        series.server_results = Some(ServerResults { rules, shown_as: self.results.shown_as });
        series.notes.push(
            "The server's arithmetic was used: it computed the windows, with burn() counted by plain increase()."
                .to_owned(),
        );
        series.notes.extend(raw_note(&raw));
        Ok(series)
    }
}

fn raw_note(raw: &[Selector]) -> Option<String> {
    if raw.is_empty() {
        return None;
    }
    let mut listed: Vec<_> = raw.iter().take(MOST_LISTED_SELECTORS).map(ToString::to_string).collect();
    if raw.len() > listed.len() {
        listed.push(format!("and {} more", raw.len() - listed.len()));
    }
    Some(format!(
        "{} fetched raw samples where the server's result could have differed: {}.",
        OptionName::Pushdown,
        listed.join(", ")
    ))
}

/// A template's query is run as it is written, so it must be plain what it reads.
fn check_label_queries(rule: &Rule) -> Result<(), Diagnostic> {
    for label in rule.all_labels() {
        let construct = match TemplateUses::of(label).queries() {
            None => "a `query` whose text is put together",
            Some(queries) if queries.iter().flat_map(Expr::selectors).any(|it| it.metric_name().is_none()) => {
                "a `query` that does not name its metric"
            }
            Some(_) => continue,
        };
        let message = format!(
            "{} cannot run `{}`: its label `{}` has {construct}",
            OptionName::Pushdown,
            &*rule.name,
            &*label.name
        );
        let help = format!("leave out {}, or choose other alerts with {}", OptionName::Pushdown, OptionName::Alert);
        return Err(Diagnostic::error(message).at(label.text.location.clone()).with_help(help));
    }
    Ok(())
}
