//! One spelling for each expression and template.

use std::sync::LazyLock;

use regex::Regex;

use crate::base::time::Duration;
use crate::syntax::promql::{
    Aggregate, Binary, Cardinality, Expr, ExprKind, Grouping, Matching, RangeSelector, Selector, Subquery, Timing,
    recurse,
};

/// The expression without parentheses, with its lists of labels in order, and with its durations worked out.
pub fn canonical(expr: &Expr) -> Expr {
    let inner = |expr: &Expr| recurse(|| canonical(expr));
    expr.rewritten(&mut |node| {
        let kind = match node.kind() {
            ExprKind::Paren(within) => return Some(inner(within)),
            ExprKind::Instant(selector, timing) => ExprKind::Instant(sorted(selector), plain(timing)),
            ExprKind::Range(range) => ExprKind::Range(RangeSelector {
                selector: sorted(&range.selector),
                range: range.range.in_rule().into(),
                timing: plain(&range.timing),
                edges: range.edges,
            }),
            ExprKind::Subquery(subquery) => ExprKind::Subquery(Subquery {
                expr: inner(&subquery.expr),
                range: subquery.range.in_rule().into(),
                step: subquery.step.as_ref().map(|step| step.in_rule().into()),
                timing: plain(&subquery.timing),
            }),
            ExprKind::Aggregate(aggregate) => ExprKind::Aggregate(Aggregate {
                op: aggregate.op,
                grouping: in_order(&aggregate.grouping),
                parameter: aggregate.parameter.as_ref().map(inner),
                expr: inner(&aggregate.expr),
            }),
            ExprKind::Binary(binary) => {
                let cardinality = match &binary.matching.cardinality {
                    Cardinality::OneToOne => Cardinality::OneToOne,
                    Cardinality::ManyToOne(names) => Cardinality::ManyToOne(ordered(names)),
                    Cardinality::OneToMany(names) => Cardinality::OneToMany(ordered(names)),
                };
                let matching = Matching { labels: in_order(&binary.matching.labels), cardinality };
                ExprKind::Binary(Binary { lhs: inner(&binary.lhs), rhs: inner(&binary.rhs), matching, ..*binary })
            }
            ExprKind::Number(_) | ExprKind::String(_) | ExprKind::Negate(_) | ExprKind::Call(..) => return None,
        };
        Some(Expr::new(kind, node.span))
    })
}

fn sorted(selector: &Selector) -> Selector {
    let mut matchers = selector.0.clone();
    matchers.sort_by_cached_key(ToString::to_string);
    matchers.dedup();
    Selector(matchers)
}

fn plain(timing: &Timing) -> Timing {
    let offset = Some(timing.offset_in_rule()).filter(|offset| *offset != Duration::ZERO);
    Timing { offset: offset.map(Into::into), ..timing.clone() }
}

fn ordered(names: &[String]) -> Vec<String> {
    let mut names = names.to_vec();
    names.sort();
    names.dedup();
    names
}

fn in_order(grouping: &Grouping) -> Grouping {
    match grouping {
        Grouping::By(names) => Grouping::By(ordered(names)),
        Grouping::Without(names) => Grouping::Without(ordered(names)),
    }
}

/// Whether two templates differ at most in the space inside their braces.
pub fn are_same_template(one: &str, other: &str) -> bool {
    static PADDING: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(\{\{) +| +(\}\})").expect("it is valid"));
    one == other || PADDING.replace_all(one, "$1$2") == PADDING.replace_all(other, "$1$2")
}
