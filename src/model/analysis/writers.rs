//! Which rules write what a selector reads.

use std::sync::OnceLock;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::answer::Answer;
use super::templates::fixed_text;
use crate::base::labels::{ALERT_NAME, ALERT_STATE, ALERTS, ALERTS_FOR_STATE, METRIC_NAME, MatchOp, Matcher};
use crate::model::rules::{Rule, RuleId};
use crate::syntax::promql::Selector;

fn written_metrics(rule: &Rule) -> impl Iterator<Item = &str> {
    let metrics = if rule.alert.is_some() { [Some(ALERTS), Some(ALERTS_FOR_STATE)] } else { [Some(rule.name()), None] };
    metrics.into_iter().flatten()
}

/// Whether what `rule` writes matches `selector`. Only the labels that the rule fixes can settle that.
pub fn writes(rule: &Rule, selector: &Selector) -> Answer {
    let mut answer = Answer::from(written_metrics(rule).any(|metric| selector.accepts_name(metric)));
    for matcher in selector.0.iter().filter(|matcher| matcher.name != METRIC_NAME) {
        if answer.is_no() {
            break;
        }
        answer = answer.and(passes(rule, matcher));
    }
    answer
}

fn passes(rule: &Rule, matcher: &Matcher) -> Answer {
    if rule.alert.is_some() && matcher.name == ALERT_NAME {
        return rule.alert_names().iter().any(|name| matcher.accepts(name)).into();
    }
    let is_set_otherwise = rule.alert.is_some() && (matcher.name == ALERT_STATE || rule.missing_telemetry().is_some());
    match rule.label(&matcher.name).and_then(fixed_text) {
        Some(value) if !is_set_otherwise => matcher.accepts(value).into(),
        _ => Answer::CannotTell,
    }
}

/// Rules by the metric that they write.
pub struct Writers<'r> {
    rules: IndexVec<RuleId, &'r Rule>,
    recordings: FxHashMap<&'r str, SameName<'r>>,
    alerts: Vec<RuleId>,
    by_alert_name: OnceLock<FxHashMap<String, Vec<RuleId>>>,
}

/// The rules of one metric. A generator writes thousands, and tells them apart by their labels.
#[derive(Default)]
struct SameName<'r> {
    all: Vec<RuleId>,
    by_label: FxHashMap<&'r str, Setters<'r>>,
}

/// The rules that set one label.
#[derive(Default)]
struct Setters<'r> {
    count: usize,
    by_value: FxHashMap<&'r str, Vec<RuleId>>,
}

impl<'r> Writers<'r> {
    pub fn new(rules: IndexVec<RuleId, &'r Rule>) -> Self {
        let mut recordings: FxHashMap<&str, SameName<'_>> = FxHashMap::default();
        let mut alerts = Vec::new();
        for (id, rule) in rules.iter_enumerated() {
            match rule.alert {
                Some(_) => alerts.push(id),
                None => recordings.entry(&rule.name).or_default().all.push(id),
            }
        }
        for same_name in recordings.values_mut().filter(|same_name| same_name.all.len() > 1) {
            for &id in &same_name.all {
                for label in &rules[id].labels {
                    let setters = same_name.by_label.entry(&label.name).or_default();
                    setters.count += 1;
                    setters.by_value.entry(&label.text).or_default().push(id);
                }
            }
        }
        Self { rules, recordings, alerts, by_alert_name: OnceLock::new() }
    }

    pub fn rules(&self) -> &IndexVec<RuleId, &'r Rule> {
        &self.rules
    }

    /// The rules that write, or may write, what `selector` reads, in order.
    pub fn of(&self, selector: &Selector) -> Vec<RuleId> {
        let mut found = match selector.metric_name() {
            None => self.rules.indices().collect(),
            Some(name) => {
                let mut named = self.recordings.get(name).map_or(&[][..], |it| it.candidates(selector)).to_vec();
                if matches!(name, ALERTS | ALERTS_FOR_STATE) {
                    let alert = selector.0.iter().find(|it| it.name == ALERT_NAME && it.op == MatchOp::Equal);
                    named.extend(alert.map_or(&self.alerts[..], |it| self.raising(&it.value)));
                    named.sort_unstable();
                }
                named
            }
        };
        found.retain(|id| writes(self.rules[*id], selector).is_possible());
        found
    }

    /// The rules that raise an alert of this name, in order.
    pub fn raising(&self, alert: &str) -> &[RuleId] {
        let by_name = self.by_alert_name.get_or_init(|| {
            let mut by_name = FxHashMap::<_, Vec<_>>::default();
            for &id in &self.alerts {
                for name in self.rules[id].alert_names() {
                    by_name.entry(name).or_default().push(id);
                }
            }
            by_name.values_mut().for_each(Vec::dedup);
            by_name
        });
        by_name.get(alert).map_or(&[], Vec::as_slice)
    }

    /// The recording rules of this name.
    pub fn recording(&self, metric: &str) -> &[RuleId] {
        self.recordings.get(metric).map_or(&[], |same_name| &same_name.all)
    }
}

impl SameName<'_> {
    /// A short list that has every rule which `selector` may read.
    fn candidates(&self, selector: &Selector) -> &[RuleId] {
        let mut shortest = self.all.as_slice();
        for matcher in selector.0.iter().filter(|matcher| matcher.op == MatchOp::Equal) {
            let Some(setters) = self.by_label.get(&*matcher.name) else { continue };
            let with_value = setters.by_value.get(&*matcher.value).map_or(&[][..], Vec::as_slice);
            if setters.count == self.all.len() && with_value.len() < shortest.len() {
                shortest = with_value;
            }
        }
        shortest
    }
}
