use crate::base::diagnostic::{Level, Span};
use crate::commands::check::{Check, Dialect, Finding, Lint, Subject};
use crate::model::analysis::{Answer, Facts, PossibleLabels, Presence, Threshold};
use crate::model::rules::Rule;
use crate::syntax::promql::{Comparison, Grouping};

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
    check: Check::Rule(check),
};

fn check(subject: &Subject<'_>, found: &mut Vec<Finding>) {
    let rule = subject.rule;
    let mut nearest = None;
    for id in subject.same_name.iter().rev().take(MAX_COMPARED) {
        let other = subject.facts.analysis.facts(*id);
        let answer = match subject.dialect {
            Dialect::Promtool => Answer::Yes,
            Dialect::Burnlatch => collides(subject, &other),
        };
        if answer > nearest.map_or(Answer::No, |(answer, _)| answer) {
            nearest = Some((answer, other.rule()));
        }
    }
    let Some((answer, other)) = nearest else { return };
    let message = format!("`{}` has the name and labels of the rule on line {}", &*rule.name, line_of(other));
    // A name that comes from a YAML anchor is written in the other rule.
    let mut location = rule.name.location.clone();
    if !rule.node.span.range().contains(&location.span.start) {
        location.span = Span::new(rule.node.span.start, rule.node.span.start + 1);
    }
    found.push(Finding::at(location, message).proved_if(answer.is_yes()));
}

/// Whether the two write one series.
fn collides(subject: &Subject<'_>, facts: &Facts<'_>) -> Answer {
    let other = facts.rule();
    let own = subject.facts.labels(subject.expr());
    let theirs = facts.labels(&other.expr.written);
    let overwritten = Grouping::Without(other.labels.iter().map(|label| label.name.to_string()).collect());
    if other.alert.is_some() != subject.rule.alert.is_some()
        || own.conflict(&theirs, &overwritten, &Presence::Expected).is_some()
    {
        return Answer::No;
    }
    let is_one_series =
        |labels: &PossibleLabels| !labels.is_open() && labels.named().all(|(_, presence)| presence.is_fixed());
    let expr = subject.expr();
    let other_expr = &other.expr.written;
    Answer::yes_if(match Threshold::of(expr).zip(Threshold::of(other_expr)) {
        _ if expr.to_string() == other_expr.to_string() => true,
        Some((one, another)) => {
            one.subject.to_string() == another.subject.to_string()
                && one.limit.is_scalar()
                && another.limit.is_scalar()
                && one.comparison == another.comparison
                && one.comparison != Comparison::Equal
        }
        None => other.alert.is_none() && is_one_series(&own) && is_one_series(&theirs),
    })
}

fn line_of(rule: &Rule) -> usize {
    rule.name.location.source.position(rule.node.span.start).0
}
