//! From which metrics of the input an expression's elements have their labels.

use std::collections::BTreeMap;

use super::facts::Facts;
use super::labels::vector_argument;
use super::possible_labels::LabelOrigins;
use super::verdicts::is_false_when_missing;
use crate::base::labels::BUCKET_BOUND;
use crate::syntax::promql::{
    Aggregate, Binary, BinaryOp, Cardinality, Expr, ExprKind, Function, FunctionKind, Grouping, RangeSelector,
    Selector, SetOp, Subquery, recurse,
};

impl Facts<'_> {
    /// For each arm of the outermost `or` of `expr`, or else for all of it, the origins that `other` has too.
    pub fn label_origins_shared_by_each_arm(&self, expr: &Expr, other: &Expr) -> Vec<LabelOrigins> {
        let of_other = self.label_origins(other);
        let mut shared = Vec::new();
        let mut arms = vec![expr];
        while let Some(arm) = arms.pop() {
            match arm.as_binary() {
                Some(Binary { op: BinaryOp::Set(SetOp::Or), lhs, rhs, .. }) => arms.extend([lhs, rhs]),
                _ => shared.push(self.label_origins(arm).shared_with(&of_other)),
            }
        }
        shared
    }

    /// Leaves out what cannot be told.
    fn label_origins(&self, expr: &Expr) -> LabelOrigins {
        if expr.is_scalar() {
            return LabelOrigins::default();
        }
        recurse(|| match expr.kind() {
            ExprKind::Number(_) | ExprKind::String(_) => LabelOrigins::default(),
            ExprKind::Instant(selector, _) | ExprKind::Range(RangeSelector { selector, .. }) => {
                self.selector_origins(selector)
            }
            ExprKind::Subquery(Subquery { expr, .. }) | ExprKind::Paren(expr) | ExprKind::Negate(expr) => {
                self.label_origins(expr)
            }
            ExprKind::Aggregate(aggregate) if aggregate.op.selects() => self.label_origins(&aggregate.expr),
            ExprKind::Aggregate(Aggregate { grouping, parameter, expr, .. }) => {
                self.label_origins(expr).narrowed(grouping).without(parameter.as_ref().and_then(Expr::as_string))
            }
            ExprKind::Binary(binary) => self.binary_origins(binary),
            ExprKind::Call(function, arguments) => self.call_origins(expr, function, arguments),
        })
    }

    fn selector_origins(&self, selector: &Selector) -> LabelOrigins {
        // The series of alerts have the labels of whatever the alerts are about.
        if is_false_when_missing(selector) {
            return LabelOrigins::default();
        }
        let (Some(name), Some(writers)) = (selector.metric_name(), self.follow(selector)) else {
            return LabelOrigins::default();
        };
        let recorded = writers.iter().map(|writer| {
            let origins = writer.once(|it| &it.label_origins, Self::label_origins).clone();
            origins.without(writer.rule().labels.iter().map(|label| &*label.name))
        });
        let scraped = || LabelOrigins(BTreeMap::from([(name.to_owned(), Grouping::default())]));
        recorded.reduce(|one, other| one.shared_with(&other)).unwrap_or_else(scraped)
    }

    fn binary_origins(&self, binary: &Binary) -> LabelOrigins {
        if let Some(vector) = binary.beside_scalar() {
            return self.label_origins(vector);
        }
        let (many, one) = binary.many_and_one();
        let matching = &binary.matching.labels;
        let own = self.label_origins(many);
        // The labels that are compared are equal on both sides.
        let with_compared = |mut own: LabelOrigins| {
            for (metric, taken) in self.label_origins(one).narrowed(matching).0 {
                own.0.entry(metric).or_insert(taken);
            }
            own
        };
        match (binary.op, &binary.matching.cardinality) {
            (BinaryOp::Set(SetOp::Or), _) => own.shared_with(&self.label_origins(one)),
            (BinaryOp::Set(SetOp::Unless), _) => own,
            (BinaryOp::Set(SetOp::And), _) => with_compared(own),
            (_, Cardinality::OneToOne) => with_compared(own.narrowed(matching)),
            (_, Cardinality::ManyToOne(copied) | Cardinality::OneToMany(copied)) => {
                with_compared(own).without(copied.iter().map(String::as_str))
            }
        }
    }

    fn call_origins(&self, call: &Expr, function: &Function, arguments: &[Expr]) -> LabelOrigins {
        let of_input = || vector_argument(arguments).map(|input| self.label_origins(input)).unwrap_or_default();
        match function.kind {
            FunctionKind::Slo(_) => self.lowered(call).map(|plain| self.label_origins(&plain)).unwrap_or_default(),
            FunctionKind::LabelReplace | FunctionKind::LabelJoin => {
                of_input().without(arguments.get(1).and_then(Expr::as_string))
            }
            FunctionKind::HistogramQuantile | FunctionKind::HistogramFraction => of_input().without([BUCKET_BOUND]),
            FunctionKind::Math(_)
            | FunctionKind::Date(_)
            | FunctionKind::Range(_)
            | FunctionKind::Sort(_)
            | FunctionKind::Timestamp
            | FunctionKind::SortByLabel(_)
            | FunctionKind::StartTimestamp
            | FunctionKind::NativeHistogram(_) => of_input(),
            FunctionKind::Absent
            | FunctionKind::AbsentOverTime
            | FunctionKind::FirstOf(_)
            | FunctionKind::HistogramQuantiles
            | FunctionKind::Info
            | FunctionKind::Query(_)
            | FunctionKind::Pi
            | FunctionKind::Scalar
            | FunctionKind::Time
            | FunctionKind::Vector => LabelOrigins::default(),
        }
    }
}
