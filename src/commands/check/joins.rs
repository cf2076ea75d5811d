//! The operators of a rule that match two vectors, with cheap stand-ins for their sides.

use super::reads::needed_nodes;
use super::subject::Subject;
use crate::base::labels::BUCKET_BOUND;
use crate::base::time::Duration;
use crate::syntax::promql::{
    Aggregate, AggregateOp, Binary, BinaryOp, Build, Cardinality, Expr, ExprKind, FunctionKind, Grouping, SetOp,
    recurse,
};

/// Sides that are larger than this are not asked about.
const MOST_NODES: usize = 60;

pub struct Join<'a> {
    pub node: &'a Expr,
    pub binary: &'a Binary,
}

/// An expression that has the label sets of another, whatever the values are.
pub struct Outline {
    pub expr: Expr,
    /// Otherwise a filter was left out, so that it may have more.
    pub is_exact: bool,
}

pub fn joins<'a>(subject: &Subject<'a>) -> Vec<Join<'a>> {
    let mut joins = Vec::new();
    for node in needed_nodes(subject.expr()) {
        if let ExprKind::Binary(binary) = node.kind()
            && binary.beside_scalar().is_none()
            && !matches!(binary.op, BinaryOp::Set(SetOp::Or | SetOp::Unless))
            && node.descendants().nth(2 * MOST_NODES).is_none()
        {
            joins.push(Join { node, binary });
        }
    }
    joins
}

/// `count`, by what `matching` compares.
pub fn count_by(matching: &Grouping, expr: Expr) -> Expr {
    Build::default().aggregate(AggregateOp::Count, matching.clone(), expr)
}

/// One element of `expr`.
pub fn any_one(expr: Expr) -> Expr {
    let build = Build::default();
    let grouping = Grouping::By(Vec::new());
    build.node(ExprKind::Aggregate(Aggregate {
        op: AggregateOp::Topk,
        grouping,
        parameter: Some(build.number(1.0)),
        expr,
    }))
}

impl Outline {
    /// It takes in each series that had a sample `within` so long, or without that each that is current. Nothing if the
    /// label sets depend on the values, or on what the rules record.
    pub fn of(expr: &Expr, within: Option<Duration>, subject: &Subject<'_>) -> Option<Self> {
        let build = Build::default();
        let inner = |expr: &Expr| recurse(|| Self::of(expr, within, subject));
        let wider = |outline: Self| Self { is_exact: false, ..outline };
        let expr = expr.unparenthesized();
        if let Some(selector) = expr.as_selector() {
            let selector = subject.is_scraped(selector).then(|| selector.clone())?;
            let is_exact = expr.timing().is_some_and(|timing| timing.offset.is_none() && timing.at.is_none());
            let expr = within
                .map_or(build.instant(selector.clone()), |within| build.over_time("last_over_time", selector, within));
            return Some(Self { expr, is_exact });
        }
        match expr.kind() {
            ExprKind::Negate(operand) => inner(operand),
            ExprKind::Subquery(subquery) => inner(&subquery.expr),
            ExprKind::Aggregate(aggregate) if aggregate.op.selects() => inner(&aggregate.expr).map(wider),
            ExprKind::Aggregate(aggregate) if aggregate.op != AggregateOp::CountValues => {
                inner(&aggregate.expr).map(|it| Self { expr: count_by(&aggregate.grouping, it.expr), ..it })
            }
            ExprKind::Binary(binary) => match (binary.beside_scalar(), binary.op) {
                (Some(vector), BinaryOp::Filter(_)) => inner(vector).map(wider),
                (Some(vector), _) => inner(vector),
                (None, BinaryOp::Set(SetOp::And | SetOp::Unless)) => inner(&binary.lhs).map(wider),
                // Whether the two match is a question of its own.
                (None, op)
                    if op != BinaryOp::Set(SetOp::Or) && binary.matching.cardinality.copied_labels().is_empty() =>
                {
                    let (many, _) = binary.many_and_one();
                    let own = inner(many).map(wider)?;
                    let is_one_to_one = binary.matching.cardinality == Cardinality::OneToOne;
                    Some(if is_one_to_one {
                        Self { expr: count_by(&binary.matching.labels, own.expr), ..own }
                    } else {
                        own
                    })
                }
                (None, _) => None,
            },
            ExprKind::Call(function, arguments) => {
                let input = inner(arguments.iter().find(|it| !it.is_scalar() && it.as_string().is_none())?)?;
                let expr = match function.kind {
                    FunctionKind::Range(_)
                    | FunctionKind::Math(_)
                    | FunctionKind::Date(_)
                    | FunctionKind::Sort(_)
                    | FunctionKind::Timestamp => input.expr,
                    FunctionKind::LabelReplace | FunctionKind::LabelJoin => {
                        build.node(ExprKind::Call(function, [&[input.expr], &arguments[1..]].concat()))
                    }
                    FunctionKind::HistogramQuantile => {
                        count_by(&Grouping::Without(vec![BUCKET_BOUND.to_owned()]), input.expr)
                    }
                    _ => return None,
                };
                Some(Self { expr, ..input })
            }
            _ => None,
        }
    }
}
