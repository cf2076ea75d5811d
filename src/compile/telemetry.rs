//! The label sets for which every condition of an alert has data.

use super::compose::*;
use super::conditions::is_never_unknown;
use super::refusal::Refusal;
use super::verdict::{Asked, Verdicts, inexact};
use crate::promql::*;

impl Verdicts<'_> {
    pub fn seen(&self, root: &Expr) -> Result<Expr, Refusal> {
        let mut conditions = self.parts(root)?.conditions.into_iter();
        let first = self.with_data(conditions.next().map_or(root, |(first, _)| first))?;
        let mut written = vec![first.to_string()];
        conditions.filter(|(condition, _)| !is_never_unknown(condition)).try_fold(
            first,
            |seen, (condition, matching)| {
                let data = self.with_data(condition)?;
                if written.contains(&data.to_string()) {
                    return Ok(seen);
                }
                written.push(data.to_string());
                Ok(BUILD.set(seen, SetOp::And, matching, data))
            },
        )
    }

    /// The expression without its filters: it has an element wherever `expr` is true, false or NaN.
    fn with_data(&self, expr: &Expr) -> Result<Expr, Refusal> {
        let mut refusal = None;
        let rewritten = expr.unparenthesized().rewritten(&mut |node| {
            recurse(|| self.unfiltered(node)).unwrap_or_else(|found| {
                refusal = Some(found);
                Some(node.clone())
            })
        });
        refusal.map_or(Ok(rewritten), Err)
    }

    /// What stands for one node, or `None` if only its children change.
    fn unfiltered(&self, node: &Expr) -> Result<Option<Expr>, Refusal> {
        Ok(match node.kind() {
            _ if node.is_scalar() => Some(node.clone()),
            ExprKind::Instant(selector, _) if selector.metric_name() == Some("ALERTS") => return Err(inexact(node)),
            ExprKind::Instant(selector, timing) => {
                let derive = |expr: &Expr| {
                    Ok(Some(self.with_data(expr)?).filter(|it| it.to_string() != expr.unparenthesized().to_string()))
                };
                self.recorded(selector, timing, "unfiltered", derive)?.map(|companion| or(node.clone(), companion))
            }
            ExprKind::Aggregate(aggregate) if aggregate.op.selects() => Some(self.with_data(&aggregate.expr)?),
            ExprKind::Call(Function { kind: FunctionKind::Absent | FunctionKind::AbsentOverTime, .. }, _) => {
                Some(self.only_element(node))
            }
            ExprKind::Binary(Binary { op: BinaryOp::Filter(_), lhs, rhs, .. })
                if lhs.is_scalar() || rhs.is_scalar() =>
            {
                Some(self.with_data(if lhs.is_scalar() { rhs } else { lhs })?)
            }
            ExprKind::Binary(Binary { op: BinaryOp::Set(SetOp::Or), .. }) => None,
            ExprKind::Binary(binary @ Binary { op, lhs, rhs, .. }) if !lhs.is_scalar() && !rhs.is_scalar() => {
                let op = if let BinaryOp::Filter(comparison) = op { BinaryOp::Bool(*comparison) } else { *op };
                let lhs = self.with_data(lhs)?;
                let both = match op {
                    BinaryOp::Set(SetOp::Unless) => lhs,
                    _ => BUILD.node(ExprKind::Binary(Binary { op, lhs, rhs: self.with_data(rhs)?, ..binary.clone() })),
                };
                union([Some(both), self.false_operands(node, binary, Asked::Members)?])
            }
            _ => None,
        })
    }
}
