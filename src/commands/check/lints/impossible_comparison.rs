use super::unreachable_threshold::unreachable_windows;
use crate::base::diagnostic::Level;
use crate::commands::check::{Check, Finding, Lint, Subject};
use crate::model::analysis::{Exclusion, Threshold};
use crate::syntax::promql::{Binary, BinaryOp, Expr, SetOp};

pub const LINT: Lint = Lint {
    name: "impossible-comparison",
    level: Level::Warning,
    summary: "no value can pass a comparison, or two conditions exclude each other",
    why: "the condition is false whatever the series are, so an alert that needs it never fires",
    fix: "compare with a value that can occur",
    bad: r#"
- alert: NoWorkers
  expr: count(up{job="worker"} == 1) == 0"#,
    good: r#"
- alert: NoWorkers
  expr: absent(up{job="worker"} == 1)"#,
    check: Check::Rule(check),
};

fn check(subject: &Subject<'_>, found: &mut Vec<Finding>) {
    for &node in &subject.nodes {
        found.extend(out_of_range(subject, node));
    }
    let joins_conditions = |it: &Binary| matches!(it.op, BinaryOp::Set(SetOp::And | SetOp::Unless));
    if !subject.nodes.iter().filter_map(|node| node.as_binary()).any(joins_conditions) {
        return;
    }
    for Exclusion { operation, op, left, right } in subject.facts.exclusions(subject.expr()) {
        let [left, right] = [left, right].map(|condition| subject.quote(condition));
        let (message, help) = match op {
            SetOp::Unless => (format!("whenever {left} holds, so does {right}"), "narrow the guard, or drop it"),
            SetOp::And | SetOp::Or => {
                (format!("{left} and {right} never hold together"), "for either condition, join them with `or`")
            }
        };
        found.push(subject.finding(operation, message).with_help(Some(help.to_owned())));
    }
}

fn out_of_range(subject: &Subject<'_>, node: &Expr) -> Option<Finding> {
    let Threshold { subject: value, comparison, limit, .. } = Threshold::at(node)?;
    let facts = &subject.facts;
    let (range, limits) = (facts.value_range(value), facts.value_range(limit));
    if !range.never_passes(comparison, limits) {
        return None;
    }
    // Two constants are a switch that someone has turned off.
    let is_switch = facts.constant(value).is_some() && facts.constant(limit).is_some();
    if is_switch || unreachable_windows(subject).iter().any(|window| window.threshold.expr.span == node.span) {
        return None;
    }
    let mut message = format!("this is never true: {} is {}", subject.quote(value), range.in_words());
    if limit.constant().is_none() {
        message += &format!(", and {} is {}", subject.quote(limit), limits.in_words());
    }
    let counts = range.is_whole && range.least == 1.0;
    let help = if counts && comparison.holds(0.0, limits.least) {
        Some(
            "where there are no series there is no result, not 0: ask with `absent()`, or add `or vector(0)` before you compare",
        )
    } else if range.is_whole && range.most == 0.0 {
        Some("a comparison keeps the value that it lets through: to count what passes it, use `count`")
    } else if !range.is_whole && range.most == 1.0 && limits.least > 1.0 {
        Some("this is a fraction of 1, not a percentage: divide the limit by 100")
    } else {
        None
    };
    Some(subject.finding(node, message).with_help(help.map(str::to_owned)))
}
