//! A guard that holds an alert back while it rests on only a few bad events.
//!
//! As a condition it would keep a latch from ever finding all clear on a busy service. And a guard that has no data holds
//! nothing back.

use crate::base::labels::LabelName;
use crate::base::time::Duration;
use crate::model::analysis::{BadEvents, Facts, PossibleLabels, Presence};
use crate::syntax::promql::{AggregateOp, BinaryOp, Build, Comparison, Expr, ExprKind, Grouping, RangeSelector};

pub struct Floor {
    pub count: Expr,
    pub window: Duration,
    /// `on (service) `, or nothing.
    matching: String,
}

fn names(labels: &PossibleLabels) -> Vec<String> {
    labels.named().filter(|(_, presence)| **presence != Presence::Absent).map(|(name, _)| name.to_owned()).collect()
}

fn modifier(word: &str, names: &[String]) -> String {
    format!("{word} ({}) ", names.iter().map(|name| LabelName(name).to_string()).collect::<Vec<_>>().join(", "))
}

impl Floor {
    pub fn of(facts: &Facts<'_>) -> Option<Self> {
        let BadEvents { mut count, window } = facts.bad_events()?;
        let of_alert = facts.labels(&facts.rule().expr.written);
        let of_count = facts.labels(&count);
        let may_have = |labels: &PossibleLabels, name: &str| *labels.get(name) != Presence::Absent;
        // What the recording rule of a ratio has added, its counters lack.
        let is_added =
            |name: &String| matches!(of_alert.get(name), Presence::Is(_)) && of_alert.get(name) != of_count.get(name);
        let matching = if of_alert.is_open() && of_count.is_open() {
            let added: Vec<_> = names(&of_alert).into_iter().filter(is_added).collect();
            if added.is_empty() { String::new() } else { modifier("ignoring", &added) }
        } else {
            let mut shared = names(if of_count.is_open() { &of_alert } else { &of_count });
            shared.retain(|name| may_have(&of_alert, name) && may_have(&of_count, name) && !is_added(name));
            if of_count.is_open() || shared != names(&of_count) {
                count = Build::default().aggregate(AggregateOp::Sum, Grouping::By(shared.clone()), count);
            }
            if of_alert.is_open() || shared != names(&of_alert) { modifier("on", &shared) } else { String::new() }
        };
        Some(Self { count, window, matching })
    }

    /// `unless bad_events(api[1h]) < 10`
    pub fn guard(&self, events: f64, window: Duration) -> String {
        let build = Build::default();
        let count = self.count.rewritten(&mut |node| match node.kind() {
            ExprKind::Range(range) if range.range.in_rule() == self.window => {
                Some(build.node(ExprKind::Range(RangeSelector { range: window.into(), ..range.clone() })))
            }
            _ => None,
        });
        let is_few = build.binary(count, BinaryOp::Filter(Comparison::Less), Grouping::default(), build.number(events));
        format!("unless {}{is_few}", self.matching)
    }
}
