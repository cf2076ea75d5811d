use crate::base::diagnostic::Level;
use crate::commands::check::{Check, Finding, Lint, Subject};
use crate::syntax::promql::{Arithmetic, Binary, BinaryOp, ExprKind};

pub const LINT: Lint = Lint {
    name: "mismatched-windows",
    level: Level::Warning,
    summary: "a ratio's numerator and denominator use different windows",
    why: "the two sides count different stretches of time, so the ratio moves with traffic and can pass 1",
    fix: "use one window on both sides",
    bad: "
- record: job:errors:ratio_rate1h
  expr: sum(rate(errors_total[5m])) / sum(rate(requests_total[1h]))",
    good: "
- record: job:errors:ratio_rate1h
  expr: sum(rate(errors_total[1h])) / sum(rate(requests_total[1h]))",
    check: Check::Rule(check),
};

fn check(subject: &Subject<'_>, found: &mut Vec<Finding>) {
    for &node in &subject.nodes {
        let ExprKind::Binary(Binary { op: BinaryOp::Arithmetic(Arithmetic::Div), lhs, rhs, .. }) = node.kind() else {
            continue;
        };
        let [above, below] = [lhs, rhs].map(|side| subject.facts.counts(side));
        // One series against its own past is a trend, and is meant.
        let is_trend = above.selectors == below.selectors || above.has_offset != below.has_offset;
        if let ([one], [other]) = (&above.rate_windows[..], &below.rate_windows[..])
            && one != other
            && !is_trend
            && !above.is_quotient
            && !below.is_quotient
        {
            found.push(subject.finding(node, format!("this divides a count over {one} by a count over {other}")));
        }
    }
}
