//! Writes a group: its rules, with their helpers before them and `burn()` replaced.

use rustc_hash::FxHashSet;

use super::Options;
use super::compose::metric;
use super::layout::layout;
use super::names;
use super::rule::Plan;
use super::verdict::Companion;
use super::yaml::Yaml;
use crate::number::percent;
use crate::promql::{Expr, ExprKind, RangeSelector};
use crate::rules::{Field, Group, Rule, Slo};
use crate::yaml::Node;

const EXTENSION_KEYS: [&str; 4] = ["latch", "on_unknown", "max_hold", "missing_telemetry"];

pub struct GroupWriter<'a> {
    group: &'a Group,
    slos: &'a [Slo],
    options: &'a Options,
    companions: &'a [&'a Companion<'a>],
    recorded_windows: FxHashSet<String>,
    rules: Vec<Yaml>,
}

fn labels(fields: &[Field]) -> Yaml {
    Yaml::map(fields.iter().map(|field| (&*field.name, Yaml::text(&*field.text))))
}

fn labelled(rule: Yaml, fields: &[Field]) -> Yaml {
    if fields.is_empty() { rule } else { rule.with("labels", labels(fields)) }
}

impl<'a> GroupWriter<'a> {
    pub fn new(group: &'a Group, slos: &'a [Slo], options: &'a Options, companions: &'a [&'a Companion<'a>]) -> Self {
        Self { group, slos, options, companions, recorded_windows: FxHashSet::default(), rules: Vec::new() }
    }

    pub fn write(mut self, node: &Node, plans: &[Plan<'_>]) -> Yaml {
        // A group's labels would go on the helpers too, and break their matching. They move to the rules.
        let is_rewritten =
            |(rule, plan): (&Rule, &Plan<'_>)| !plan.helpers.is_empty() || self.calls_burn(&rule.expr.written);
        let moves_labels = node.get("labels").is_some() && self.group.rules.iter().zip(plans).any(is_rewritten);
        for (rule, plan) in self.group.rules.iter().zip(plans) {
            let stock = Yaml::from(&rule.node).without(&EXTENSION_KEYS);
            self.write_rule(rule, plan, if moves_labels { labelled(stock, &rule.labels) } else { stock });
        }
        let group = Yaml::from(node).with("rules", Yaml::List(self.rules));
        if moves_labels { group.without(&["labels"]) } else { group }
    }

    fn write_rule(&mut self, rule: &Rule, plan: &Plan<'_>, stock: Yaml) {
        for helper in &plan.helpers {
            let recording = self.recording(&helper.name, &helper.expr);
            self.rules.push(recording.commented(helper.comment));
        }
        let written = &rule.expr.written;
        let source = format!("Compiled from: {}", layout(written).trim_end().replace('\n', "\n  "));
        let rewritten = match &plan.held {
            Some((expr, words)) => stock.with("expr", self.expression(expr)).commented(words),
            None if self.calls_burn(written) => stock.with("expr", self.expression(written)).commented(source),
            None => stock,
        };
        self.rules.push(rewritten);
        if let Some((expr, missing)) = plan.missing.as_ref().zip(rule.missing_telemetry()) {
            let alert = Yaml::map([
                ("alert", Yaml::text(rule.missing_telemetry_name())),
                ("expr", self.expression(expr)),
                ("for", Yaml::Plain(missing.pending_for.to_string())),
            ]);
            let comment = format!(
                "Fires for what {} had data for in the last {}, and has none for now.",
                &*rule.name, missing.remember
            );
            self.rules.push(labelled(alert, &Field::merged(&rule.labels, &missing.labels)).commented(comment));
        }
        let mut names = FxHashSet::default();
        for companion in self.companions.iter().filter(|it| std::ptr::eq(it.of, rule) && names.insert(&it.name)) {
            let recording = labelled(self.recording(&companion.name, &companion.expr), &rule.labels);
            self.rules
                .push(recording.commented(format!("Tells what {} filters out from what is missing.", &*rule.name)));
        }
    }

    fn recording(&mut self, name: &str, expr: &Expr) -> Yaml {
        Yaml::map([("record", Yaml::text(name)), ("expr", self.expression(expr))])
    }

    fn calls_burn(&self, expr: &Expr) -> bool {
        expr.descendants().any(|node| Slo::called_by(self.slos, node).is_some())
    }

    /// Stock PromQL. The windows that it is the first to need are recorded ahead of it.
    fn expression(&mut self, expr: &Expr) -> Yaml {
        let (slos, counting) = (self.slos, self.options.counting);
        let stock = expr.rewritten(&mut |node| {
            let lowered = || Slo::lower(slos, node, counting);
            // A subquery looks at other times than those at which the group ran.
            if matches!(node.kind(), ExprKind::Subquery(_)) {
                return Some(lowered());
            }
            let (slo, window) = Slo::called_by(slos, node)?;
            if !self.can_record(slo, window) {
                return Some(lowered());
            }
            let window = window.range.in_rule();
            let name = names::burn_rate(slo, window, self.group);
            if self.recorded_windows.insert(name.clone()) {
                let comment = format!(
                    "burn({}[{window}]): the error ratio over a budget of {}, to nine places.",
                    &*slo.name,
                    percent(slo.budget)
                );
                let recording = Yaml::map([("record", Yaml::text(&name)), ("expr", Yaml::text(layout(&lowered())))]);
                self.rules.push(recording.commented(comment));
            }
            Some(metric(&name))
        });
        Yaml::text(layout(&stock))
    }

    /// Whether a window is the same wherever in the group it is computed, and may have a rule of its own.
    fn can_record(&self, slo: &Slo, window: &RangeSelector) -> bool {
        let feeds_slo = |rule: &Rule| rule.records(&slo.eligible) || rule.records(&slo.counted.1);
        self.group.limit.is_none()
            && window.timing.offset.is_none()
            && window.timing.at.is_none()
            && !self.group.rules.iter().any(feeds_slo)
    }
}
