use crate::diagnostic::{Level, Span};
use crate::lint::{Dialect, Shape};
use crate::lint::{Finding, Lint, Subject};
use crate::promql::{Comparison, Grouping};
use crate::rules::{Rule, Threshold};

/// Of many rules with one name and the same labels, each is compared with this many before it.
const MAX_COMPARED: usize = 10;

pub const LINT: Lint = Lint {
    name: "duplicate-rules",
    level: Level::Warning,
    summary: "two rules of a file have the same name and labels",
    why: "where both return an element they write the same series, and each overwrites the other",
    fix: "remove one, or tell them apart with a label",
    bad: "
- alert: QueueDeep
  expr: queue_depth > 1000
- alert: QueueDeep
  expr: queue_depth > 5000",
    good: "
- alert: QueueDeep
  expr: queue_depth > 1000
  labels: {severity: ticket}
- alert: QueueDeep
  expr: queue_depth > 5000
  labels: {severity: page}",
    check,
};

fn check(subject: &Subject<'_>, found: &mut Vec<Finding>) {
    let rule = subject.rule;
    let collision = |other: &&Rule| match subject.options.dialect {
        Dialect::Promtool => Some((true, line_of(other))),
        Dialect::Burnlatch => Some((collides(subject, other)?, line_of(other))),
    };
    let mut twins = subject.namesakes.iter().rev().take(MAX_COMPARED).filter_map(collision).peekable();
    let nearest = twins.peek().copied();
    if let Some((is_proved, line)) = twins.find(|(is_proved, _)| *is_proved).or(nearest) {
        let message = format!("`{}` has the name and labels of the rule on line {line}", &*rule.name);
        // A name that comes from a YAML anchor is written in the other rule.
        let mut location = rule.name.location.clone();
        if !rule.node.span.range().contains(&location.span.start) {
            location.span = Span::new(rule.node.span.start, rule.node.span.start + 1);
        }
        found.push(Finding::at(location, message).proved_if(is_proved));
    }
}

/// `None` where the two cannot write one series, and `Some(true)` where the expressions show that they do.
fn collides(subject: &Subject<'_>, other: &Rule) -> Option<bool> {
    let (own, theirs) = (subject.shape(subject.expr()), subject.shape(&other.expr.written));
    let overwritten = Grouping::Without(other.labels.iter().map(|label| label.name.to_string()).collect());
    if other.alert.is_some() != subject.rule.alert.is_some() || own.conflict(&theirs, &overwritten).is_some() {
        return None;
    }
    let is_one_series = |shape: &Shape| !shape.is_open() && shape.named().all(|(_, presence)| presence.is_fixed());
    let (expr, other_expr) = (subject.expr(), &other.expr.written);
    Some(match Threshold::of(expr).zip(Threshold::of(other_expr)) {
        _ if expr.to_string() == other_expr.to_string() => true,
        Some((one, another)) => {
            one.subject.to_string() == another.subject.to_string()
                && one.comparison == another.comparison
                && one.comparison != Comparison::Equal
        }
        None => other.alert.is_none() && is_one_series(&own) && is_one_series(&theirs),
    })
}

fn line_of(rule: &Rule) -> usize {
    rule.name.location.source.position(rule.node.span.start).0
}
