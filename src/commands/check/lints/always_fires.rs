use crate::base::diagnostic::Level;
use crate::commands::check::{Check, Finding, Lint, Subject};
use crate::model::analysis::Threshold;
use crate::syntax::promql::{Binary, BinaryOp, Expr, ExprKind, Function, FunctionKind, SetOp};

pub const LINT: Lint = Lint {
    name: "always-fires",
    level: Level::Warning,
    summary: "the alert fires whatever the values are",
    why: "an alert fires for every element that its expression returns, even one whose value is 0",
    fix: "end with a comparison that filters: drop `bool`, or compare after `or vector(0)`",
    bad: "
- alert: TargetDown
  expr: up == bool 0",
    good: "
- alert: TargetDown
  expr: up == 0",
    check: Check::Rule(check),
};

fn check(subject: &Subject<'_>, found: &mut Vec<Finding>) {
    if subject.policy().is_none() {
        return;
    }
    for condition in &subject.conditions {
        let operators = || condition.descendants().filter_map(|node| Some((node, node.as_binary()?.op)));
        let filters = operators().any(|(_, op)| matches!(op, BinaryOp::Filter(_) | BinaryOp::Set(_)));
        if !filters && let Some((node, _)) = operators().find(|(_, op)| matches!(op, BinaryOp::Bool(_))) {
            found.push(subject.finding(node, "with `bool`, this comparison returns an element even when it fails"));
        }
    }
    let mut rest = subject.expr();
    while let Some(Binary { op: BinaryOp::Set(SetOp::Or), lhs, rhs, .. }) = rest.as_binary() {
        if is_constant_vector(rhs) {
            found.push(subject.finding(rhs, "this fallback is never compared, so the alert always has an element"));
        }
        found.extend(compares_only_the_right(subject, lhs, rhs).or_else(|| always_true(subject, rhs)));
        rest = lhs;
    }
    found.extend(always_true(subject, rest));
}

/// `a or b == 0` means `a or (b == 0)`.
fn compares_only_the_right(subject: &Subject<'_>, lhs: &Expr, rhs: &Expr) -> Option<Finding> {
    let Threshold { subject: compared, .. } = Threshold::of(rhs)?;
    let has_condition = |node: &Expr| {
        node.as_binary().is_some_and(|it| !matches!(it.op, BinaryOp::Arithmetic(_) | BinaryOp::Set(SetOp::Or)))
    };
    if lhs.selectors().next().is_none()
        || !subject.facts.can_be_false(lhs).is_no()
        || lhs.descendants().any(has_condition)
    {
        return None;
    }
    let message = format!(
        "this compares only {}, so the alert fires whenever {} has a value",
        subject.quote(compared),
        subject.quote(lhs)
    );
    // A bare series may be one that exists only while something is wrong.
    let is_bare = lhs.unparenthesized().as_selector().is_some();
    let is_proved = is_constant_vector(compared) || (!is_bare && Threshold::at(rhs).is_some());
    let help = "a comparison binds more tightly than `or`: put parentheses around both sides of the `or`";
    Some(subject.finding(rhs, message).with_help(Some(help.to_owned())).proved_if(is_proved))
}

fn always_true(subject: &Subject<'_>, arm: &Expr) -> Option<Finding> {
    let Threshold { subject: value, comparison, limit, expr } = Threshold::of(arm)?;
    let facts = &subject.facts;
    let range = facts.value_range(value);
    // `count(x) > 0` and `vector(1) == 1` are ways to ask whether something exists, and to send a heartbeat.
    let is_meant = || {
        (range.is_whole && range.least >= 1.0) || facts.constant(value).is_some() || value.selectors().next().is_none()
    };
    if !range.always_passes(comparison, facts.value_range(limit)) || is_meant() || !facts.can_be_false(value).is_no() {
        return None;
    }
    let message = format!("this is always true: {} is {}", subject.quote(value), range.in_words());
    Some(
        subject
            .finding(expr, message)
            .with_help(Some("compare with a limit that a healthy value does not pass".to_owned())),
    )
}

fn is_constant_vector(expr: &Expr) -> bool {
    matches!(expr.unparenthesized().kind(), ExprKind::Call(Function { kind: FunctionKind::Vector, .. }, _))
}
