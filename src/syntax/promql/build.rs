//! Building trees in code.

use super::ast::Subquery;
use super::ast::{
    Aggregate, Binary, Cardinality, Edges, Expr, ExprKind, Fill, Grouping, Matching, RangeSelector, Selector, Timing,
};
use super::functions::Function;
use super::operators::{AggregateOp, Arithmetic, BinaryOp, SetOp};
use crate::base::diagnostic::Span;
use crate::base::time::Duration;

/// Builds nodes that all have the same span in the source.
#[derive(Clone, Copy, Default)]
pub struct Build(pub Span);

impl Build {
    pub fn node(self, kind: ExprKind) -> Expr {
        Expr::new(kind, self.0)
    }

    pub fn number(self, value: f64) -> Expr {
        self.node(ExprKind::Number(value))
    }

    pub fn instant(self, selector: Selector) -> Expr {
        self.node(ExprKind::Instant(selector, Timing::default()))
    }

    /// `function(selector[window])`
    pub fn over_time(self, function: &'static str, selector: Selector, window: Duration) -> Expr {
        let range = RangeSelector { selector, range: window.into(), edges: Edges::Plain, timing: Timing::default() };
        self.call(function, [self.node(ExprKind::Range(range))])
    }

    /// `function(expr[range:step])`
    pub fn over_steps(self, function: &'static str, expr: Expr, range: Duration, step: Duration) -> Expr {
        let steps = Subquery { expr, range: range.into(), step: Some(step.into()), timing: Timing::default() };
        self.call(function, [self.node(ExprKind::Subquery(steps))])
    }

    pub fn label_replace(self, expr: Expr, arguments: [&str; 4]) -> Expr {
        let strings = arguments.map(|text| self.node(ExprKind::String(text.to_owned())));
        self.call("label_replace", [&[expr][..], &strings].concat())
    }

    pub fn binary(self, lhs: Expr, op: BinaryOp, labels: Grouping, rhs: Expr) -> Expr {
        let matching = Matching { labels, cardinality: Cardinality::OneToOne };
        self.node(ExprKind::Binary(Binary { op, lhs, rhs, matching, fill: Fill::default() }))
    }

    pub fn arithmetic(self, lhs: Expr, op: Arithmetic, rhs: Expr) -> Expr {
        self.binary(lhs, BinaryOp::Arithmetic(op), Grouping::default(), rhs)
    }

    pub fn set(self, lhs: Expr, op: SetOp, labels: Grouping, rhs: Expr) -> Expr {
        self.binary(lhs, BinaryOp::Set(op), labels, rhs)
    }

    pub fn aggregate(self, op: AggregateOp, grouping: Grouping, expr: Expr) -> Expr {
        self.node(ExprKind::Aggregate(Aggregate { op, grouping, parameter: None, expr }))
    }

    pub fn call(self, name: &'static str, arguments: impl Into<Vec<Expr>>) -> Expr {
        let function = Function::named(name).expect("callers name functions of the table");
        self.node(ExprKind::Call(function, arguments.into()))
    }
}
