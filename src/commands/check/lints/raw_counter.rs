use super::rate_of_gauge::falls_as_a_gauge;
use crate::base::diagnostic::Level;
use crate::commands::check::{Check, Evidence, Finding, Lint, Subject};
use crate::model::analysis::Threshold;
use crate::syntax::promql::{Aggregate, AggregateOp, BinaryOp, Build, Comparison, Expr, ExprKind, Selector, SetOp};

pub const LINT: Lint = Lint {
    name: "raw-counter",
    level: Level::Warning,
    summary: "a counter is compared as it is, without `rate` or `increase`",
    why: "a counter holds every event since its process started, so the alert says nothing of the present, and \
          stays as it is until a restart",
    fix: "compare its `increase` over a window",
    bad: "
- alert: Traffic
  expr: requests_total > 0",
    good: "
- alert: Traffic
  expr: increase(requests_total[10m]) > 0",
    check: Check::RuleOrData(check),
};

enum Behaviour {
    Counter,
    Gauge,
    Unseen,
}

fn check(subject: &Subject<'_>, evidence: Option<&Evidence<'_>>, found: &mut Vec<Finding>) {
    // Beside another condition, it may only ask that the counter has counted enough to judge by.
    let has_other_conditions = subject.conditions.len() > 1
        && subject.nodes.iter().filter_map(|node| node.as_binary()).any(|it| it.op == BinaryOp::Set(SetOp::And));
    if has_other_conditions {
        return;
    }
    for Threshold { subject: value, comparison, limit, .. } in subject.thresholds() {
        let Some(selector) = bare_selector(value).filter(|it| subject.is_scraped(it)) else { continue };
        let Some(name) = selector.metric_name().filter(|name| name.ends_with("_total")) else { continue };
        let Some(limit) = limit.constant() else { continue };
        let behaviour = evidence.and_then(|evidence| behaviour(selector, evidence)).unwrap_or(Behaviour::Unseen);
        // Gauges end in `_total` too, and those are mostly held against a floor.
        let is_floor = matches!(comparison, Comparison::Less | Comparison::LessOrEqual)
            || (comparison == Comparison::Equal && limit == 0.0);
        let finding = match (behaviour, evidence) {
            (Behaviour::Counter, Some(evidence)) => {
                subject.finding(value, format!("`{name}` is a counter: in {} it only rises", evidence.source()))
            }
            (Behaviour::Unseen, _) if !is_floor => {
                subject.finding(value, format!("`{name}` is named as a counter, and has no rate here")).proved_if(false)
            }
            (Behaviour::Counter | Behaviour::Gauge | Behaviour::Unseen, _) => continue,
        };
        found.push(finding.about(name));
    }
}

fn bare_selector(mut value: &Expr) -> Option<&Selector> {
    loop {
        match value.unparenthesized().kind() {
            ExprKind::Instant(selector, _) => return Some(selector),
            ExprKind::Aggregate(Aggregate { op: AggregateOp::Sum | AggregateOp::Max, expr, .. }) => value = expr,
            _ => return None,
        }
    }
}

fn behaviour(selector: &Selector, evidence: &Evidence<'_>) -> Option<Behaviour> {
    let total = |function| {
        evidence.total(AggregateOp::Sum, Build::default().over_time(function, selector.clone(), evidence.reach))
    };
    let changes = total("changes")?;
    if changes == 0.0 {
        return Some(Behaviour::Unseen);
    }
    let falls = total("resets")?;
    Some(if falls == 0.0 {
        Behaviour::Counter
    } else if falls_as_a_gauge(falls, changes) {
        Behaviour::Gauge
    } else {
        Behaviour::Unseen
    })
}
