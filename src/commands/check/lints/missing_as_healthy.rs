use crate::base::diagnostic::Level;
use crate::commands::check::{Check, Finding, Lint, Subject};
use crate::model::analysis::Events;
use crate::syntax::promql::{Binary, BinaryOp, ExprKind, SetOp};

pub const LINT: Lint = Lint {
    name: "missing-as-healthy",
    level: Level::Warning,
    summary: "missing data is turned into health",
    why: "a service that is too broken to be scraped reads as perfect",
    fix: "drop the fallback, and alert on the gap with `missing_telemetry` or `absent()`",
    bad: r#"
- record: job:success:ratio_rate5m
  expr: sum(rate(requests_total{code!~"5.."}[5m])) / sum(rate(requests_total[5m])) or vector(1)"#,
    good: r#"
- record: job:success:ratio_rate5m
  expr: sum(rate(requests_total{code!~"5.."}[5m])) / sum(rate(requests_total[5m]))"#,
    check: Check::Rule(check),
};

fn check(subject: &Subject<'_>, found: &mut Vec<Finding>) {
    for &node in &subject.nodes {
        let ExprKind::Binary(Binary { op: BinaryOp::Set(SetOp::Or), lhs, rhs, .. }) = node.kind() else { continue };
        let Some(fallback) = subject.facts.constant(rhs) else { continue };
        let Some(ratio) = subject.facts.ratio(lhs) else { continue };
        let compared = subject.thresholds().find(|threshold| threshold.subject.span == node.span);
        let trips = compared.and_then(|it| Some(it.comparison.holds(fallback, it.limit.constant()?)));
        let is_healthy = match (trips, ratio.numerator.events(), ratio.bare(fallback)) {
            (Some(trips), _, bare) => !trips && (bare == 0.0 || bare == 1.0),
            (None, Events::Good | Events::Unclear, 1.0) | (None, Events::Bad, 0.0) => true,
            _ => false,
        };
        if is_healthy {
            let is_proved = trips.is_some() || ratio.numerator.events() != Events::Unclear;
            found.push(subject.finding(rhs, "with no data, this ratio reads as healthy").proved_if(is_proved));
        }
    }
}
