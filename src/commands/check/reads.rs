//! The selectors of a rule that must find series for it to work.

use std::collections::BTreeSet;

use super::subject::Subject;
use crate::base::diagnostic::Location;
use crate::base::time::Duration;
use crate::model::analysis::{Reach, is_false_when_missing, is_ratio};
use crate::model::rules::{Counted, Counters, Events, Slo};
use crate::syntax::promql::{Binary, BinaryOp, Expr, ExprKind, FunctionKind, Selector, SetOp};

pub struct Read<'a> {
    pub selector: &'a Selector,
    pub metric: &'a str,
    pub location: Location,
    /// How far back it finds samples.
    pub reach: Duration,
    /// If it is in a ratio's numerator: the selectors of the denominator.
    pub totals: Vec<&'a Selector>,
    /// The selectors on the other side of an `or`, which may stand in for it.
    pub alternatives: Vec<&'a Selector>,
    /// The same histogram in its other form, native or classic, in a latency SLO or beside `or`. One of the two is
    /// enough.
    pub other_form: Option<&'a Selector>,
}

impl Read<'_> {
    /// Whether this form of a histogram is not among `metrics`, and its other form is reported on for both.
    pub fn yields_to_other_form(&self, metrics: &BTreeSet<String>) -> bool {
        let Some(other_form) = self.other_form.and_then(Selector::metric_name) else { return false };
        !metrics.contains(self.metric) && (metrics.contains(other_form) || self.metric.starts_with(other_form))
    }
}

#[derive(Clone, Default)]
struct Place<'a> {
    reach: Duration,
    totals: Vec<&'a Selector>,
    alternatives: Vec<&'a Selector>,
    other_form: Option<&'a Selector>,
}

/// The most selectors of a long chain of `or` that are tried, to find one that has series.
const MOST_ALTERNATIVES: usize = 8;

/// What is left out is meant to find nothing: the inside of `absent()`, and a guard.
pub fn needed_nodes(root: &Expr) -> Vec<&Expr> {
    walk(root).into_iter().map(|(node, _)| node).collect()
}

fn walk(root: &Expr) -> Vec<(&Expr, Place<'_>)> {
    let mut visited = Vec::new();
    let mut stack = vec![(root, Place::default())];
    while let Some((node, mut place)) = stack.pop() {
        place.reach += Reach::of_node(node).total();
        match node.kind() {
            ExprKind::Call(function, _)
                if matches!(
                    function.kind,
                    FunctionKind::Absent | FunctionKind::AbsentOverTime | FunctionKind::Slo(_)
                ) => {}
            ExprKind::Binary(Binary { op: BinaryOp::Set(SetOp::Unless), lhs, .. }) => stack.push((lhs, place.clone())),
            ExprKind::Binary(Binary { op: BinaryOp::Set(SetOp::Or), lhs, rhs, .. }) => {
                for (side, other) in [(rhs, lhs), (lhs, rhs)] {
                    let alternatives = other.selectors().chain(place.alternatives.iter().copied());
                    stack.push((
                        side,
                        Place { alternatives: alternatives.take(MOST_ALTERNATIVES).collect(), ..place.clone() },
                    ));
                }
            }
            ExprKind::Binary(binary) if is_ratio(binary) => {
                stack.push((&binary.rhs, place.clone()));
                stack.push((&binary.lhs, Place { totals: binary.rhs.selectors().collect(), ..place.clone() }));
            }
            kind => stack.extend(kind.children().rev().map(|child| (child, place.clone()))),
        }
        visited.push((node, place));
    }
    visited
}

impl<'a> Subject<'a> {
    /// Whether series are expected from elsewhere than the rules.
    pub fn is_scraped(&self, selector: &Selector) -> bool {
        let is_recorded = |name| !self.facts.analysis.writers().recording(name).is_empty();
        !is_false_when_missing(selector) && selector.metric_name().is_some_and(|name| !is_recorded(name))
    }

    pub fn reads(&self) -> Vec<Read<'a>> {
        let mut reads = Vec::new();
        let mut add = |selector: &'a Selector, location, Place { reach, totals, alternatives, other_form }| {
            if self.is_scraped(selector)
                && let Some(metric) = selector.metric_name()
            {
                reads.push(Read { selector, metric, location, reach, totals, alternatives, other_form });
            }
        };
        for (node, place) in walk(self.expr()) {
            if let Some(selector) = node.as_selector() {
                let other_form =
                    place.alternatives.iter().copied().find(|other| selector.reads_same_histogram_as(other));
                add(selector, self.rule.expr.text.locate(node.span), Place { other_form, ..place });
            } else if let Some(call) = Slo::called_by(&self.rule.expr.slos, node) {
                let location = || call.slo.name.location.clone();
                match &call.slo.events {
                    Events::Counters(Counters { eligible, counted, counted_events }) => {
                        let totals = if *counted_events == Counted::Bad { vec![eligible] } else { Vec::new() };
                        add(eligible, location(), Place::default());
                        add(counted, location(), Place { totals, ..Place::default() });
                    }
                    Events::Latency(latency) if latency.kind.is_some() => {
                        add(&latency.written, location(), Place::default())
                    }
                    Events::Latency(latency) => {
                        for [selector, other_form] in
                            [[&latency.native, &latency.buckets], [&latency.buckets, &latency.native]]
                        {
                            add(selector, location(), Place { other_form: Some(other_form), ..Place::default() });
                        }
                    }
                }
            }
        }
        reads
    }
}
