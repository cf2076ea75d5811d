//! `latch.clear`: an instance is let go by an element whose labels it carries, all of them or only some.

use std::collections::BTreeSet;

use super::compose::*;
use super::hold::Hold;
use super::identity::{always_changes, fixed_value};
use super::inputs::label_sources;
use super::refusal::Refusal;
use super::rule::Helper;
use crate::labels::{MatchOp, Matcher};
use crate::lint::Presence;
use crate::promql::{Expr, Grouping, SetOp};

/// PromQL matches on a fixed list of labels, so each label that may be left out doubles the expression.
const MAX_OPTIONAL_LABELS: usize = 4;

impl Hold<'_, '_> {
    pub fn cleared_by(&self, clear: &Expr, helpers: &mut Vec<Helper>) -> Result<Test, Refusal> {
        let (rule, scope, shape) = (self.rule, &self.verdicts.scope, self.verdicts.shape(clear));
        // The series of one metric have the same label names, so what is made of them carries no mere subset.
        let has_same_source = label_sources(clear, scope).is_subset(&label_sources(&rule.expr.written, scope));
        let is_relabelled = rule.labels.iter().any(|label| *shape.get(&label.name) > Presence::Possible);
        if has_same_source && shape.agrees_with(&self.shape) && !is_relabelled {
            return Ok(Test::Matches(self.not_overwritten(clear, helpers)?, Grouping::default()));
        }
        if shape.is_open() && self.shape.is_open() {
            return Err(Refusal::ClearLabels);
        }
        let may_have = |name: &&str| *shape.get(name) != Presence::Absent;
        let fixed = rule.labels.iter().filter_map(|label| Some((&*label.name, fixed_value(label)?)));
        let fixed: Vec<_> = fixed.chain([("alertname", &*rule.name)]).filter(|(name, _)| may_have(name)).collect();
        let listed = if shape.is_open() { &self.shape } else { &shape };
        let varying = (listed.named().filter(|(_, presence)| **presence != Presence::Absent).map(|(name, _)| name))
            .chain(rule.labels.iter().map(|label| &*label.name))
            .filter(|name| may_have(name) && fixed.iter().all(|(taken, _)| taken != name));
        let least_sure = if has_same_source { Presence::Expected } else { Presence::Present };
        let (required, optional): (Vec<_>, Vec<_>) =
            varying.collect::<BTreeSet<_>>().into_iter().partition(|name| *shape.get(name) >= least_sure);
        if optional.len() > MAX_OPTIONAL_LABELS {
            return Err(Refusal::ClearLabels);
        }
        let mut elements = clear.clone();
        if !fixed.is_empty() || !optional.is_empty() {
            elements = self.recorded_clear(clear, &fixed, helpers)?;
        }
        if !fixed.is_empty() {
            elements = max(&Grouping::Without(fixed.iter().map(|(name, _)| (*name).to_owned()).collect()), elements);
        }
        let subset = |choice: usize| {
            let chosen =
                optional.iter().enumerate().filter(|(index, _)| choice >> index & 1 == 0).map(|(_, name)| name);
            let names = Grouping::By(required.iter().chain(chosen).map(|name| (*name).to_owned()).collect());
            self.carries(&elements, names, choice == 0 && !shape.is_open())
        };
        Ok(Test::Any((0..1 << optional.len()).map(subset).collect()))
    }

    /// Whether an instance carries one of `elements` that has the labels `names`, and no others.
    fn carries(&self, elements: &Expr, names: Grouping, has_no_others: bool) -> Test {
        let is_templated = names.names().iter().any(|name| self.rule.label(name).is_some());
        let instances = if is_templated { self.previous(self.identity.firing.clone()) } else { self.remembered() };
        let elements =
            if has_no_others { elements.clone() } else { and(elements.clone(), max(&names, instances.clone())) };
        if !is_templated {
            return Test::Matches(elements, names);
        }
        let (alerts, matching) = self.identity.as_elements(BUILD.set(instances, SetOp::And, names, elements));
        Test::Matches(alerts, matching)
    }

    /// An instance does not carry an element's label to which the rule gives another value.
    fn not_overwritten(&self, clear: &Expr, helpers: &mut Vec<Helper>) -> Result<Expr, Refusal> {
        let at_risk = self.rule.labels.iter().filter(|label| *self.shape.get(&label.name) != Presence::Absent);
        let kept: Vec<_> = at_risk
            .filter_map(|label| Some((&*label.name, fixed_value(label).or(always_changes(label).then_some(""))?)))
            .collect();
        if kept.is_empty() { Ok(clear.clone()) } else { self.recorded_clear(clear, &kept, helpers) }
    }

    /// The elements of `clear` that have each of these labels with this value, or not at all.
    fn recorded_clear(
        &self,
        clear: &Expr,
        labels: &[(&str, &str)],
        helpers: &mut Vec<Helper>,
    ) -> Result<Expr, Refusal> {
        let agrees = |(name, value): &(&str, &str)| {
            Matcher::new((*name).to_owned(), MatchOp::Regex, format!("{}|", regex::escape(value)))
        };
        let matchers = labels.iter().map(agrees).collect::<Result<Vec<_>, _>>().map_err(|_| Refusal::ClearLabels)?;
        let name = self.names.of("clear");
        helpers.push(Helper::new(name.clone(), clear.clone(), "What lets go of the alert."));
        Ok(instant(named(&name, matchers)))
    }
}
