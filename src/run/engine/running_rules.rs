//! Which rules run over series that a server recorded, where some of their output may be there already.

use index_vec::IndexVec;
use rustc_hash::FxHashSet;

use super::options::{Options, Wanted};
use crate::base::labels::{ALERT_NAME, ALERTS, ALERTS_FOR_STATE, Labels, Pattern};
use crate::model::analysis::{Analysis, Deployment, Reads};
use crate::model::rules::{Group, Rule, RuleId, RuleSet, Slo};
use crate::model::series::Store;
use crate::run::eval::result_shape;

#[derive(Clone)]
pub struct Scope {
    /// Matches the names of the alerts that are asked for. `None` asks for all alerts.
    pub alerts: Option<Pattern>,
    pub recorded: Recorded,
}

/// What becomes of given series that a recording rule would write.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Recorded {
    /// The given series are used, and the rule does not run.
    Trusted,
    /// The given series are dropped, and the rule runs.
    Recomputed,
}

impl Scope {
    pub fn includes(&self, alert: &str) -> bool {
        self.alerts.as_ref().is_none_or(|pattern| pattern.is_match(alert))
    }
}

pub struct RunningRules<'r> {
    /// The rules that may run.
    pub rules: Analysis<'r>,
    /// Maps each running rule to its index among all the rules, including those that do not run.
    #[cfg_attr(not(feature = "http"), expect(dead_code, reason = "only a server needs it"))]
    pub places: IndexVec<RuleId, usize>,
    /// The recording rules whose output was given.
    pub not_run: Vec<&'r Rule>,
    /// The given series, without those that the rules will write afresh.
    pub series: Store,
    /// The rules of the alerts that are asked for.
    pub asked_for: Vec<RuleId>,
    /// Every SLO, or where only some alerts are asked for, those that they use.
    pub slos: Vec<&'r Slo>,
}

impl<'r> RunningRules<'r> {
    pub fn new(rule_set: &'r RuleSet, given: &Store, options: &Options<'_>, scope: &Scope) -> Self {
        let mut running = Vec::new();
        let mut places = IndexVec::new();
        let mut not_run = Vec::new();
        let mut dropped = FxHashSet::default();
        for group in rule_set.groups() {
            for rule in &group.rules {
                let same_name = given_with_same_name(rule, given);
                if scope.recorded == Recorded::Recomputed {
                    dropped.extend(same_name);
                } else if is_output_among(&same_name, group, rule, given, options) {
                    not_run.push(rule);
                    continue;
                }
                places.push(running.len() + not_run.len());
                running.push((group, rule));
            }
        }
        dropped.extend(given_alerts(rule_set, given));
        let series =
            if dropped.is_empty() { given.clone() } else { given.filtered(|it| !dropped.contains(&it.labels)) };
        let rules = Analysis::of_rules(running, Deployment::OneServer);
        let is_asked_for = |id: &RuleId| rules.rule(*id).alert_names().iter().any(|name| scope.includes(name));
        let asked_for: Vec<_> = rules.ids().filter(is_asked_for).collect();
        let mut slos: Vec<_> = rule_set.files.iter().flat_map(|file| file.slos.iter()).collect();
        if scope.alerts.is_some() {
            let used = rules.slos_called_by(&asked_for);
            slos.retain(|slo| used.iter().any(|called| std::ptr::eq(*called, *slo)));
        }
        Self { rules, places, not_run, series, asked_for, slos }
    }

    /// The alerts that are asked for, and the series of the SLOs.
    pub fn wanted(&self) -> Wanted {
        let selectors = self.slos.iter().flat_map(|slo| slo.selectors()).cloned().collect();
        Wanted { rules: self.asked_for.clone(), reads: Reads { selectors, is_open_ended: false }, ..Wanted::default() }
    }

    /// The rules that are asked for, and those that they read.
    pub fn needed(&self) -> Vec<RuleId> {
        self.rules.dependencies().closure(self.asked_for.iter().copied())
    }
}

/// The given series that have a recording rule's name and labels.
fn given_with_same_name<'s>(rule: &Rule, given: &'s Store) -> Vec<&'s Labels> {
    if rule.alert.is_some() {
        return Vec::new();
    }
    let has_labels = |labels: &&Labels| rule.labels.iter().all(|label| labels.value(&label.name) == &*label.text);
    given.named(&rule.name).map(|series| &series.labels).filter(has_labels).collect()
}

/// Whether `same_name` holds this rule's output. Rules can share a name and labels, so if the rule's inputs are given
/// too, they decide which series are the rule's own.
fn is_output_among(same_name: &[&Labels], group: &Group, rule: &Rule, given: &Store, options: &Options<'_>) -> bool {
    if same_name.is_empty() {
        return false;
    }
    let expr = rule.expr.lowered(options.counting);
    let outputs = result_shape(given, &expr, options.steps(group), group.query_offset, options.settings);
    let outputs = outputs.map(|shape| shape.labels).unwrap_or_default();
    let own = |output: &Labels| output.without_name().filtered(|name| rule.label(name).is_none());
    outputs.is_empty() || outputs.iter().map(own).any(|output| same_name.iter().any(|given| given.includes(&output)))
}

/// The given series of the alerts that the rules raise themselves.
fn given_alerts<'s>(rule_set: &RuleSet, given: &'s Store) -> Vec<&'s Labels> {
    let mut alerts: Vec<_> = given.named(ALERTS).chain(given.named(ALERTS_FOR_STATE)).map(|it| &it.labels).collect();
    if !alerts.is_empty() {
        let names = rule_set.alert_names();
        alerts.retain(|labels| names.contains(labels.value(ALERT_NAME)));
    }
    alerts
}
