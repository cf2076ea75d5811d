//! `min` for `max` and the reverse, `avg` for `sum`, and `irate` for `rate`.

use super::mutant::{MutantBuilder, Target};
use crate::base::diagnostic::{Edit, Span};
use crate::model::analysis::{Facts, TemplateUses, Threshold};
use crate::syntax::promql::{Aggregate, AggregateOp, Binary, BinaryOp, Expr, ExprKind, FunctionKind, RangeFn, SetOp};

/// What the rule makes of a node's values.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Use {
    Values,
    /// They are only compared with 0.
    Signs,
    /// A quantile reads them only in proportion to each other.
    Proportions,
    /// Only their label sets matter.
    Presence,
}

pub fn mutate(builder: &mut MutantBuilder<'_>) {
    let rule = builder.rule();
    let shows_value = rule.alert.is_none()
        || rule.all_labels().chain(rule.all_annotations()).any(|it| TemplateUses::of(it).reads_value().is_possible());
    let mut rates = Vec::new();
    let mut stack = vec![(builder.root(), if shows_value { Use::Values } else { Use::Presence })];
    while let Some((node, usage)) = stack.pop() {
        let name_at = |name: &str| Span::new(node.span.start, node.span.start + name.len());
        match node.kind() {
            _ if usage == Use::Presence => {}
            ExprKind::Aggregate(aggregate) => {
                if let Some(other) = other_aggregation(builder.facts, aggregate, usage) {
                    let change =
                        format!("`{}` becomes `{}` in {}", aggregate.op.name(), other.name(), builder.quote(node));
                    let edit = Edit { span: name_at(aggregate.op.name()), text: other.name().to_owned() };
                    builder.change_expr(Target::Aggregation, change, vec![edit]);
                }
            }
            ExprKind::Call(function, _) if function.kind == FunctionKind::Range(RangeFn::Rate) => {
                rates.push(Edit { span: name_at(function.name), text: "irate".to_owned() });
            }
            _ => {}
        }
        stack.extend(node.kind().children().rev().map(|child| (child, use_of(child, node, usage))));
    }
    // They change together, as the two sides of a ratio have to.
    if !rates.is_empty() {
        builder.change_expr(Target::Window, "`rate` becomes `irate`".to_owned(), rates);
    }
}

fn use_of(child: &Expr, parent: &Expr, of_parent: Use) -> Use {
    match parent.kind() {
        ExprKind::Binary(Binary { op: BinaryOp::Set(SetOp::And | SetOp::Unless), rhs, .. })
            if rhs.address() == child.address() =>
        {
            Use::Presence
        }
        ExprKind::Paren(_) | ExprKind::Binary(Binary { op: BinaryOp::Set(_), .. }) => of_parent,
        ExprKind::Binary(Binary { op: BinaryOp::Arithmetic(_), .. }) if of_parent == Use::Presence => Use::Presence,
        ExprKind::Binary(_) => {
            let is_with_zero = Threshold::at(parent).is_some_and(|it| it.limit.constant() == Some(0.0));
            if is_with_zero && of_parent == Use::Presence { Use::Signs } else { Use::Values }
        }
        ExprKind::Aggregate(aggregate) => match aggregate.op {
            AggregateOp::Count | AggregateOp::Group => Use::Presence,
            AggregateOp::Sum | AggregateOp::Avg | AggregateOp::Min | AggregateOp::Max if of_parent == Use::Presence => {
                Use::Presence
            }
            _ => Use::Values,
        },
        ExprKind::Call(function, _) => match function.kind {
            FunctionKind::Absent | FunctionKind::AbsentOverTime => Use::Presence,
            FunctionKind::HistogramQuantile | FunctionKind::HistogramFraction if of_parent != Use::Presence => {
                Use::Proportions
            }
            FunctionKind::LabelReplace | FunctionKind::LabelJoin | FunctionKind::HistogramQuantile => of_parent,
            _ => Use::Values,
        },
        _ => Use::Values,
    }
}

/// `None` where the other one is known to make no difference.
fn other_aggregation(
    facts: &Facts<'_>,
    Aggregate { op, grouping, expr, .. }: &Aggregate,
    usage: Use,
) -> Option<AggregateOp> {
    let range = facts.value_range(expr);
    let other = match op {
        AggregateOp::Min | AggregateOp::Max if range.least == range.most => return None,
        AggregateOp::Min => AggregateOp::Max,
        AggregateOp::Max => AggregateOp::Min,
        AggregateOp::Sum if usage == Use::Values && (range.least, range.most) != (0.0, 0.0) => AggregateOp::Avg,
        _ => return None,
    };
    let has_one_member = facts.labels(expr).are_kept_apart_by(grouping).is_yes();
    (!has_one_member).then_some(other)
}
