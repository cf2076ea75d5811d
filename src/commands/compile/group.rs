//! Edits a group: helpers go before their rules, and `burn()` is replaced.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::companions::{Companion, CompanionKind};
use super::compose::metric;
use super::layout::layout;
use super::patterns::HelperMetrics;
use super::plan::{FilePlanner, RulePlan};
use super::refusal::Refusal;
use super::{hold, names};
use crate::base::labels::METRIC_NAME;
use crate::base::number::percent;
use crate::base::time::Duration;
use crate::model::analysis::{TemplateUses, uses_metric_name, writes};
use crate::model::rules::{Field, Group, POLICY_KEYS, Rule, RuleId, Slo, SloCall};
use crate::syntax::promql::{Expr, ExprKind, SloFn};
use crate::syntax::yaml::{Draft, ListItem};

pub struct GroupWriter<'a> {
    group: &'a Group,
    planner: &'a FilePlanner<'a>,
    /// The companion rules that some alert in the file reads.
    companions: &'a BTreeSet<Companion>,
    helper_metrics: &'a HelperMetrics,
    recorded_windows: FxHashSet<String>,
    rules: Vec<ListItem>,
    has_helpers: bool,
}

impl<'a> GroupWriter<'a> {
    pub fn new(
        group: &'a Group,
        planner: &'a FilePlanner<'a>,
        companions: &'a BTreeSet<Companion>,
        helper_metrics: &'a HelperMetrics,
    ) -> Self {
        Self {
            group,
            planner,
            companions,
            helper_metrics,
            recorded_windows: FxHashSet::default(),
            rules: Vec::new(),
            has_helpers: false,
        }
    }

    /// Rewrites the group's rules in `draft`. `plans` has one entry for each rule of the group, in order.
    pub fn edit(mut self, draft: &mut Draft, plans: &[(RuleId, RulePlan)]) {
        let Some(Draft::List(written)) = draft.get_mut("rules") else { return };
        let mut indices = Vec::new();
        for (item, (id, plan)) in std::mem::take(written).into_iter().zip(plans) {
            indices.push(self.add_rule(item, *id, plan));
        }
        // The group's labels would also apply to the helper rules and break their matching, so move the labels to the
        // original rules.
        if self.has_helpers && draft.get_mut("labels").is_some() {
            draft.remove("labels");
            for (index, rule) in indices.into_iter().zip(&self.group.rules) {
                set_labels(&mut self.rules[index].value, &rule.labels);
            }
        }
        draft.set("rules", Draft::List(self.rules));
    }

    /// Adds the rule, with the helper rules that go before and after it. Returns the rule's index in the list.
    fn add_rule(&mut self, mut item: ListItem, id: RuleId, plan: &RulePlan) -> usize {
        let rule = self.planner.analysis.rule(id);
        for helper in &plan.helpers {
            let recording = self.recording(&helper.name, &helper.expr, rule);
            self.add_helper(recording, helper.comment.to_owned());
        }
        for key in POLICY_KEYS {
            item.value.remove(key);
        }
        let written = &rule.expr.written;
        if let (Some(held), Some(alert)) = (&plan.held, &rule.alert) {
            item.value.set("expr", self.expression(held, rule));
            item.comment = Some(hold::describe(&alert.policy, written));
        } else if rule.slos().next().is_some() {
            item.value.set("expr", self.expression(written, rule));
            item.comment = Some(format!("Compiled from: {}", layout(written).trim_end().replace('\n', "\n  ")));
        } else if self.helper_metrics.are_read_by(written) {
            item.value.set("expr", self.expression(written, rule));
            item.comment = Some("Narrowed, so that it does not read the helper rules' series.".to_owned());
        }
        if rule.slos().any(|slo| !slo.labels.is_empty()) {
            set_labels(&mut item.value, &rule.labels);
        }
        let index = self.rules.len();
        self.rules.push(item);
        if let Some(helper) = &plan.follower {
            let recording = self.recording(&helper.name, &helper.expr, rule);
            self.add_helper(recording, helper.comment.to_owned());
        }
        self.add_missing_telemetry(rule, plan);
        self.add_companions(id);
        index
    }

    fn add_missing_telemetry(&mut self, rule: &Rule, plan: &RulePlan) {
        let (Some(expr), Some(missing)) = (&plan.missing, rule.missing_telemetry()) else { return };
        let mut alert = Draft::map([
            ("alert", Draft::text(rule.missing_telemetry_name())),
            ("expr", self.expression(expr, rule)),
            ("for", Draft::text(missing.pending_for)),
        ]);
        set_labels(&mut alert, &rule.labels_of(&rule.missing_telemetry_name()));
        if !missing.annotations.is_empty() {
            alert.set(
                "annotations",
                Draft::map(missing.annotations.iter().map(|it| (&*it.name, Draft::text(&*it.text)))),
            );
        }
        let comment = format!(
            "Fires for what {} had data for in the last {}, and has none for now.",
            &*rule.name, missing.remember
        );
        self.add_helper(alert, comment);
    }

    fn add_companions(&mut self, id: RuleId) {
        let rule = self.planner.analysis.rule(id);
        for kind in [CompanionKind::False, CompanionKind::Unfiltered] {
            let companion = Companion { of: id, kind };
            let Some(expr) = self.planner.companions.expression(companion) else { continue };
            if self.companions.contains(&companion) {
                let mut recording = self.recording(&kind.name_for(rule), &expr, rule);
                set_labels(&mut recording, &rule.labels);
                self.add_helper(recording, format!("Tells what {} leaves out from what is missing.", &*rule.name));
            }
        }
    }

    fn add_helper(&mut self, rule: Draft, comment: String) {
        self.has_helpers = true;
        self.rules.push(ListItem::new(rule, Some(comment)));
    }

    fn recording(&mut self, name: &str, expr: &Expr, source: &Rule) -> Draft {
        Draft::map([("record", Draft::text(name)), ("expr", self.expression(expr, source))])
    }

    /// Writes `expr` as stock PromQL. Adds a recording rule for each `burn()` window that can be recorded and is not
    /// yet.
    fn expression(&mut self, expr: &Expr, source: &Rule) -> Draft {
        let slos = &source.expr.slos;
        let counting = self.planner.counting;
        let may_record = Refusal::of_helpers_in(self.group).is_none()
            && self.group.read_filter.is_none()
            // There a recorded window is read one evaluation late, and has the external labels.
            && !self.planner.is_vmalerts(self.group)
            && !sees_metric_names(source);
        let stock = expr.rewritten(&mut |node| {
            if needs_windows_inline(node) {
                return Some(Slo::lower(slos, node, counting));
            }
            let call = Slo::called_by(slos, node)?;
            let plain = Slo::lower(slos, node, counting);
            if may_record && call.function == SloFn::Burn && self.is_same_throughout(&call) {
                return Some(self.recorded_window(call.slo, call.range.in_rule(), plain));
            }
            Some(plain)
        });
        self.text(&stock)
    }

    fn text(&self, stock: &Expr) -> Draft {
        Draft::text(layout(&self.helper_metrics.hidden_from(stock)))
    }

    fn recorded_window(&mut self, slo: &Slo, window: Duration, plain: Expr) -> Expr {
        let name = names::burn_rate(slo, window, self.group);
        if !self.planner.is_unused(&name) {
            return plain;
        }
        if self.recorded_windows.insert(name.clone()) {
            let budget = percent(slo.budget);
            self.add_helper(
                Draft::map([("record", Draft::text(&name)), ("expr", self.text(&plain))]),
                format!("burn({}[{window}]): the error ratio over a budget of {budget}, to nine places.", &*slo.name),
            );
        }
        metric(&name)
    }

    /// Whether a window has the same value wherever in the group it is computed. Only such a window can be recorded
    /// once.
    fn is_same_throughout(&self, SloCall { slo, timing, .. }: &SloCall<'_>) -> bool {
        let feeds_slo = |rule: &Rule| slo.selectors().into_iter().any(|selector| writes(rule, selector).is_possible());
        timing.offset.is_none() && timing.at.is_none() && !self.group.rules.iter().any(feeds_slo)
    }
}

fn needs_windows_inline(node: &Expr) -> bool {
    match node.kind() {
        // A subquery evaluates at times at which the group did not run.
        ExprKind::Subquery(_) => true,
        // `topk` breaks ties by the order of its input, and recorded series come in a different order.
        ExprKind::Aggregate(aggregate) => aggregate.op.selects(),
        _ => false,
    }
}

/// Whether the rule depends on metric names. A recorded window has a metric name and `burn()` has none, so such a rule
/// would notice the change.
fn sees_metric_names(rule: &Rule) -> bool {
    rule.expressions().flat_map(|expression| expression.written.descendants()).any(uses_metric_name)
        || rule.labels.iter().any(|label| TemplateUses::of(label).reads_label(METRIC_NAME).is_possible())
}

/// Adds the labels that the rule's mapping lacks.
fn set_labels(rule: &mut Draft, fields: &[Field]) {
    if fields.is_empty() {
        return;
    }
    if rule.get_mut("labels").is_none_or(|labels| labels.is_null()) {
        rule.set("labels", Draft::map([]));
    }
    let Some(labels) = rule.get_mut("labels") else { return };
    for field in fields {
        if labels.get_mut(&field.name).is_none() {
            labels.set(&field.name, Draft::text(&*field.text));
        }
    }
}
