//! Shared parts for writing, in stock PromQL, the label sets for which an expression is false or has telemetry.
//! Prometheus itself returns only the true elements.

use super::companions::{Companion, CompanionKind, Companions};
use super::compose::{BUILD, group, ignoring, union};
use super::refusal::Refusal;
use crate::model::analysis::{Facts, Presence};
use crate::model::rules::Counting;
use crate::syntax::promql::{Expr, ExprKind, Function, Grouping, Selector, Subquery, Timing};

/// A temporary label that keeps elements distinct while another of their labels is overwritten.
const SPARE_LABEL: &str = "burnlatch_was";

pub struct Verdicts<'a> {
    pub facts: Facts<'a>,
    pub companions: &'a Companions,
    pub counting: Counting,
}

/// A set of label sets, as an expression whose values and metric names mean nothing. `None` is the empty set.
pub type LabelSetQuery = Result<Option<Expr>, Refusal>;

pub fn inexact(expr: &Expr) -> Refusal {
    Refusal::Verdict(expr.unparenthesized().clone())
}

impl Verdicts<'_> {
    pub fn may_differ_by_name(&self, expr: &Expr) -> bool {
        self.facts.labels(expr).may_differ_by_name()
    }

    /// Whether at most one element of `expr` has each key.
    pub fn is_one_for_each(&self, expr: &Expr, key: &Grouping) -> bool {
        let labels = self.facts.labels_with_placeholders(expr);
        !labels.may_differ_by_name() && labels.are_kept_apart_by(key).is_yes()
    }

    /// Merges elements that differ only in their metric name, so that the name can be dropped or replaced without an
    /// error.
    pub fn distinct(&self, set: Expr) -> Expr {
        if self.may_differ_by_name(&set) { group(&Grouping::default(), set) } else { set }
    }

    /// Applies `label_replace` or `label_join` to a set. Label sets that become equal are merged, and cause no error.
    pub fn relabelled(&self, set: Expr, function: &'static Function, arguments: &[Expr]) -> Expr {
        let relabel = |set| BUILD.call(function.name, [&[set][..], &arguments[1..]].concat());
        let target = arguments.get(1).and_then(Expr::as_string).unwrap_or_default();
        if self.facts.labels(&set).get(target).is_fixed() {
            return relabel(set);
        }
        group(&ignoring([SPARE_LABEL]), relabel(BUILD.label_replace(set, [SPARE_LABEL, "$1", target, "(.*)"])))
    }

    /// The label sets that are in `set` at some step of the subquery.
    pub fn at_any_step(&self, set: Expr, subquery: &Subquery) -> Expr {
        let subquery = Subquery { expr: self.distinct(set), ..subquery.clone() };
        BUILD.call("count_over_time", [BUILD.node(ExprKind::Subquery(subquery))])
    }

    /// The one label set that `absent` can return.
    pub fn only_element(&self, call: &Expr) -> Expr {
        let mut element = BUILD.call("vector", [BUILD.number(1.0)]);
        for (name, presence) in self.facts.labels(call).named() {
            if let Presence::Is(value) = presence {
                element = BUILD.label_replace(element, [name, &value.replace('$', "$$"), "", ""]);
            }
        }
        element
    }

    /// Selects the companion series of the recording rules behind `selector`. `derive` builds a companion's expression
    /// from its rule's expression.
    pub fn read_companions(
        &self,
        selector: &Selector,
        timing: &Timing,
        kind: CompanionKind,
        derive: impl Fn(&Verdicts<'_>, &Expr) -> LabelSetQuery,
    ) -> LabelSetQuery {
        let untraceable = || Refusal::Recording(selector.metric_name().map_or(selector.to_string(), str::to_owned));
        let writers = self.facts.follow(selector).ok_or_else(untraceable)?;
        let mut names = Vec::new();
        for writer in &writers {
            let rule = writer.rule();
            let companion = self.companions.get_or_derive(Companion { of: writer.id, kind }, || {
                let facts = self.facts.analysis.facts(writer.id);
                derive(&Verdicts { facts, companions: self.companions, counting: self.counting }, &rule.expr.written)
            })?;
            if companion.is_none() {
                continue;
            }
            if writers.iter().any(|other| may_write_the_same(writer, other)) {
                return Err(untraceable());
            }
            let name = kind.name_for(rule);
            if !names.contains(&name) {
                names.push(name);
            }
        }
        let read = |name: &String| Some(BUILD.node(ExprKind::Instant(selector.renamed(name), timing.clone())));
        Ok(union(names.iter().map(read)))
    }

    /// The grouping that drops the labels which this recording rule sets, or `None` if no two elements can become one
    /// series.
    pub fn recorded_key(&self) -> Option<Grouping> {
        let rule = self.facts.rule();
        let key = ignoring(rule.labels.iter().map(|label| &*label.name));
        if self.is_one_for_each(&rule.expr.written, &key) { None } else { Some(key) }
    }
}

fn may_write_the_same(one: &Facts<'_>, other: &Facts<'_>) -> bool {
    one.id != other.id
        && *one.rule().name == *other.rule().name
        && one.recorded_labels().conflict(&other.recorded_labels(), &Grouping::default(), &Presence::Present).is_none()
}
