use crate::base::diagnostic::Level;
use crate::commands::check::{Check, Finding, Lint, Subject};
use crate::syntax::promql::{Binary, BinaryOp, Expr, ExprKind, Grouping, SetOp};

pub const LINT: Lint = Lint {
    name: "topk-in-alert",
    level: Level::Warning,
    summary: "`topk` or `bottomk` chooses the instances of an alert",
    why: "as the ranking changes, instances resolve and others fire, and each starts its `for` anew, while the problem stays",
    fix: "alert on every series past the threshold, and let Alertmanager group them",
    bad: "
- alert: QueueDeep
  expr: topk(3, queue_depth) > 1000",
    good: "
- alert: QueueDeep
  expr: queue_depth > 1000",
    check: Check::Rule(check),
};

fn check(subject: &Subject<'_>, found: &mut Vec<Finding>) {
    let selects = |node: &&Expr| matches!(node.kind(), ExprKind::Aggregate(it) if it.op.selects());
    if subject.policy().is_none() || !subject.nodes.iter().any(selects) {
        return;
    }
    // Only what gives the alert its labels, or filters it.
    let mut stack = vec![subject.expr()];
    while let Some(node) = stack.pop() {
        match node.kind() {
            _ if node.is_scalar() => {}
            ExprKind::Aggregate(aggregate) if aggregate.op.selects() => {
                // One of each group is the usual way to be rid of duplicates.
                let picks_one_of_each = aggregate.grouping != Grouping::By(Vec::new())
                    && aggregate.parameter.as_ref().and_then(Expr::constant) == Some(1.0);
                let message = format!("the instances that `{}` picks will flap", aggregate.op.name());
                found.push(subject.finding(node, message).proved_if(!picks_one_of_each));
            }
            ExprKind::Aggregate(_) => {}
            ExprKind::Binary(Binary { op: BinaryOp::Set(SetOp::And | SetOp::Or), lhs, rhs, .. }) => {
                stack.extend([rhs, lhs])
            }
            ExprKind::Binary(binary) => stack.push(binary.beside_scalar().unwrap_or(binary.many_and_one().0)),
            kind => stack.extend(kind.children()),
        }
    }
}
