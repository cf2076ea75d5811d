use crate::base::diagnostic::Level;
use crate::commands::check::{Check, Finding, Lint, Subject};
use crate::model::analysis::{BurnAlert, Events, Threshold, conditions};
use crate::model::rules::Latch;
use crate::syntax::promql::{BinaryOp, Comparison, Expr, ExprKind, FunctionKind, Selector};

pub const LINT: Lint = Lint {
    name: "latch-cannot-clear",
    level: Level::Warning,
    summary: "a latch has a condition that is true when the service is healthy",
    why: "the latch lets go only when every condition is false, so the alert outlives the incident",
    fix: "turn the condition round and put it after `unless`, or say when to let go with `clear:`",
    bad: "
- alert: CheckoutBurn
  expr: |
    burn(checkout[1h]) >= 14.4 and burn(checkout[5m]) >= 14.4
    and sum(rate(requests_total[5m])) > 1
  latch: true",
    good: "
- alert: CheckoutBurn
  expr: |
    burn(checkout[1h]) >= 14.4 and burn(checkout[5m]) >= 14.4
    unless sum(rate(requests_total[5m])) <= 1
  latch: true
  max_hold: 6h",
    check: Check::Rule(check),
};

fn check(subject: &Subject<'_>, found: &mut Vec<Finding>) {
    let is_all_clear = subject.policy().is_some_and(|policy| policy.latch == Some(Latch::AllClear));
    if !is_all_clear {
        return;
    }
    let (of_clock, others): (Vec<_>, Vec<_>) = conditions(subject.expr()).into_iter().partition(|it| is_of_clock(it));
    if others.is_empty() {
        return;
    }
    for condition in of_clock {
        let finding =
            subject.finding(condition, "this condition on the clock stays true for hours, and keeps the latch closed");
        found.push(finding.with_help(Some("turn it round into a guard, as in `unless on () hour() < 9`".to_owned())));
    }
    let Some(burn) = &subject.burn else { return };
    for condition in others {
        let is_window = burn.windows().any(|window| window.condition.span == condition.span);
        if !is_window && let Some(is_proved) = true_when_healthy(condition, burn, subject) {
            let message = "this condition is true when the service is healthy, and keeps the latch closed";
            found.push(subject.finding(condition, message).proved_if(is_proved));
        }
    }
}

fn is_of_clock(condition: &Expr) -> bool {
    let reads_clock = |node: &Expr| matches!(node.kind(), ExprKind::Call(it, _) if matches!(it.kind, FunctionKind::Date(_) | FunctionKind::Time));
    condition.selectors().next().is_none() && condition.descendants().any(reads_clock)
}

/// `Some(true)` where the expression proves it, and `Some(false)` where it is likely.
fn true_when_healthy(condition: &Expr, burn: &BurnAlert<'_>, subject: &Subject<'_>) -> Option<bool> {
    let Some(Threshold { subject: measured, comparison, limit, .. }) = Threshold::of(condition) else {
        let mut operators = condition.descendants().filter_map(Expr::as_binary);
        return (!operators.any(|it| matches!(it.op, BinaryOp::Filter(_) | BinaryOp::Set(_)))).then_some(false);
    };
    let counts = subject.facts.counts(measured);
    if matches!(&counts.selectors[..], [only] if only.metric_name() == Some("up")) {
        return comparison.holds(1.0, limit.constant()?).then_some(measured.as_selector().is_some());
    }
    let is_floor = matches!(comparison, Comparison::Greater | Comparison::GreaterOrEqual);
    if let Some(ratio) = subject.facts.ratio(measured) {
        return (ratio.slo.is_some() && comparison.holds(0.0, limit.constant()?)).then_some(true);
    }
    let is_traffic = |selector: &Selector| {
        burn.windows().flat_map(|window| &window.ratio.denominator.selectors).any(|total| total.narrows(selector))
    };
    let is_proved = !counts.selectors.is_empty() && counts.selectors.iter().all(is_traffic);
    let is_likely = !counts.rate_windows.is_empty() && counts.events() != Events::Bad;
    (is_floor && (is_proved || is_likely)).then_some(is_proved)
}
