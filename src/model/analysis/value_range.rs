//! Which values the elements of an expression can have.

use crate::syntax::promql::{
    AggregateOp, Arithmetic, Binary, BinaryOp, Expr, ExprKind, FunctionKind, MathFn, RangeFn, SetOp, SloFn, recurse,
};

/// No value lies outside it, NaN aside. Not every one inside need occur.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ValueRange {
    pub least: f64,
    pub most: f64,
    pub is_whole: bool,
}

impl ValueRange {
    const ANY: Self = Self { least: f64::NEG_INFINITY, most: f64::INFINITY, is_whole: false };
    const NOT_NEGATIVE: Self = Self { least: 0.0, ..Self::ANY };

    fn whole(least: f64, most: f64) -> Self {
        Self { least, most, is_whole: true }
    }

    pub fn contains(self, value: f64) -> bool {
        self.least <= value && value <= self.most && (!self.is_whole || value.fract() == 0.0)
    }

    pub fn of(expr: &Expr) -> Self {
        if let Some(value) = expr.constant() {
            return Self { least: value, most: value, is_whole: value.fract() == 0.0 };
        }
        if expr.as_selector().is_some_and(|selector| selector.metric_name() == Some("up")) {
            return Self::whole(0.0, 1.0);
        }
        recurse(|| match expr.kind() {
            ExprKind::Paren(inner) => Self::of(inner),
            ExprKind::Subquery(subquery) => Self::of(&subquery.expr),
            ExprKind::Binary(binary) => Self::of_binary(binary),
            ExprKind::Aggregate(aggregate) => Self::of_aggregate(aggregate.op, &aggregate.expr),
            ExprKind::Call(function, arguments) => Self::of_call(function.kind, arguments),
            ExprKind::Number(_)
            | ExprKind::String(_)
            | ExprKind::Instant(..)
            | ExprKind::Range(_)
            | ExprKind::Negate(_) => Self::ANY,
        })
    }

    fn of_binary(Binary { op, lhs, rhs, .. }: &Binary) -> Self {
        match op {
            BinaryOp::Bool(_) => Self::whole(0.0, 1.0),
            BinaryOp::Trim(_) => Self::ANY,
            BinaryOp::Filter(_) => Self::of(if lhs.is_scalar() { rhs } else { lhs }),
            BinaryOp::Set(SetOp::And | SetOp::Unless) => Self::of(lhs),
            BinaryOp::Set(SetOp::Or) => {
                let (left, right) = (Self::of(lhs), Self::of(rhs));
                let is_whole = left.is_whole && right.is_whole;
                Self { least: left.least.min(right.least), most: left.most.max(right.most), is_whole }
            }
            BinaryOp::Arithmetic(op) => {
                let (left, right) = (Self::of(lhs), Self::of(rhs));
                let keeps_sign = matches!(op, Arithmetic::Add | Arithmetic::Mul | Arithmetic::Div);
                let keeps_whole = matches!(op, Arithmetic::Add | Arithmetic::Sub | Arithmetic::Mul);
                let signs =
                    if keeps_sign && left.least >= 0.0 && right.least >= 0.0 { Self::NOT_NEGATIVE } else { Self::ANY };
                Self { is_whole: keeps_whole && left.is_whole && right.is_whole, ..signs }
            }
        }
    }

    fn of_aggregate(op: AggregateOp, members: &Expr) -> Self {
        match op {
            AggregateOp::Count | AggregateOp::CountValues => Self::whole(1.0, f64::INFINITY),
            AggregateOp::Group => Self::whole(1.0, 1.0),
            AggregateOp::Stddev | AggregateOp::Stdvar => Self::NOT_NEGATIVE,
            AggregateOp::Sum => Self::of(members).summed(),
            AggregateOp::Avg => Self { is_whole: false, ..Self::of(members) },
            AggregateOp::Min
            | AggregateOp::Max
            | AggregateOp::Topk
            | AggregateOp::Bottomk
            | AggregateOp::Limitk
            | AggregateOp::LimitRatio => Self::of(members),
            AggregateOp::Quantile => Self::ANY,
        }
    }

    fn of_call(function: FunctionKind, arguments: &[Expr]) -> Self {
        let of_input = || arguments.first().map_or(Self::ANY, Self::of);
        match function {
            FunctionKind::Absent | FunctionKind::AbsentOverTime | FunctionKind::Range(RangeFn::Present) => {
                Self::whole(1.0, 1.0)
            }
            FunctionKind::Range(RangeFn::Count) => Self::whole(1.0, f64::INFINITY),
            FunctionKind::Range(RangeFn::Changes | RangeFn::Resets) | FunctionKind::Date(_) => {
                Self::whole(0.0, f64::INFINITY)
            }
            FunctionKind::Range(
                RangeFn::Rate | RangeFn::Irate | RangeFn::Increase | RangeFn::Stddev | RangeFn::Stdvar,
            )
            | FunctionKind::Math(MathFn::Abs)
            | FunctionKind::Slo(SloFn::Burn | SloFn::BadEvents | SloFn::EligibleEvents) => Self::NOT_NEGATIVE,
            FunctionKind::HistogramFraction => Self { is_whole: false, ..Self::whole(0.0, 1.0) },
            FunctionKind::Range(RangeFn::Sum) => of_input().summed(),
            FunctionKind::Range(RangeFn::Min | RangeFn::Max | RangeFn::First | RangeFn::Last)
            | FunctionKind::LabelJoin
            | FunctionKind::LabelReplace
            | FunctionKind::Sort(_)
            | FunctionKind::Vector => of_input(),
            FunctionKind::Math(MathFn::Ceil | MathFn::Floor) => Self { is_whole: true, ..Self::ANY },
            _ => Self::ANY,
        }
    }

    fn summed(self) -> Self {
        Self { least: if self.least >= 0.0 { self.least } else { f64::NEG_INFINITY }, most: f64::INFINITY, ..self }
    }
}
