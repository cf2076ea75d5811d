//! Which verdicts an expression can give besides true. Prometheus, and so a server, shows none of them.

use super::answer::Answer;
use super::facts::Facts;
use super::labels::vector_argument;
use crate::base::labels::{ALERTS, ALERTS_FOR_STATE, METRIC_NAME};
use crate::model::rules::Slo;
use crate::syntax::promql::{
    Aggregate, AggregateOp, Arithmetic, Binary, BinaryOp, Cardinality, Expr, ExprKind, Function, FunctionKind, MathFn,
    Selector, SetOp, SloFn, Subquery,
};

/// Whether the selector reads the state of alerts, so that a series which is missing is false rather than unknown.
pub fn is_false_when_missing(selector: &Selector) -> bool {
    matches!(selector.metric_name(), Some(ALERTS | ALERTS_FOR_STATE))
}

/// Whether this divides errors by a total, so that a missing left side beside a live right one is no blindness.
pub fn is_ratio(binary: &Binary) -> bool {
    // In `(total - good) / total`, what is missing is not an error series.
    let is_difference = binary.lhs.as_binary().is_some_and(|inner| inner.op == BinaryOp::Arithmetic(Arithmetic::Sub));
    binary.op == BinaryOp::Arithmetic(Arithmetic::Div)
        && binary.matching.cardinality == Cardinality::OneToOne
        && binary.beside_scalar().is_none()
        && !is_difference
}

/// Whether `clamp` has bounds that leave no room, in which case it drops every element.
pub fn clamp_drops(arguments: &[Expr]) -> Answer {
    let bound = |position: usize| arguments.get(position).and_then(Expr::constant);
    match bound(1).zip(bound(2)) {
        Some((least, most)) => (most < least).into(),
        None => Answer::CannotTell,
    }
}

/// Whether every label set is false whenever it is not true, as the state of an alert is.
pub fn is_always_known(mut expr: &Expr) -> Answer {
    let is_ordinary = |limit: &Expr| limit.constant().is_some_and(f64::is_finite);
    loop {
        expr = match expr.kind() {
            ExprKind::Instant(selector, _) => return Answer::yes_if(is_false_when_missing(selector)),
            ExprKind::Paren(inner) | ExprKind::Negate(inner) => inner,
            // None of these makes a NaN of the numbers that an alert's series hold, so no comparison is unknown.
            ExprKind::Aggregate(Aggregate { op, expr, .. })
                if !matches!(op, AggregateOp::CountValues | AggregateOp::Quantile) =>
            {
                expr
            }
            ExprKind::Binary(Binary { op, lhs, rhs, .. }) if keeps_numbers_finite(*op) && is_ordinary(rhs) => lhs,
            ExprKind::Binary(Binary { op, lhs, rhs, .. }) if keeps_numbers_finite(*op) && is_ordinary(lhs) => rhs,
            ExprKind::Number(_)
            | ExprKind::String(_)
            | ExprKind::Range(_)
            | ExprKind::Subquery(_)
            | ExprKind::Aggregate(_)
            | ExprKind::Binary(_)
            | ExprKind::Call(..) => return Answer::CannotTell,
        };
    }
}

fn keeps_numbers_finite(op: BinaryOp) -> bool {
    matches!(op, BinaryOp::Filter(_) | BinaryOp::Bool(_) | BinaryOp::Arithmetic(Arithmetic::Add | Arithmetic::Sub))
}

impl Facts<'_> {
    pub fn can_be_false(&self, expr: &Expr) -> Answer {
        if expr.is_scalar() {
            return Answer::No;
        }
        self.known_falses.get(expr, || match expr.kind() {
            ExprKind::Number(_) | ExprKind::String(_) | ExprKind::Range(_) => Answer::No,
            ExprKind::Instant(selector, _) if is_false_when_missing(selector) => Answer::Yes,
            ExprKind::Instant(selector, _) => match self.follow(selector) {
                Some(writers) => {
                    Answer::any(writers.iter().map(|it| *it.once(|it| &it.can_be_false, Self::can_be_false)))
                }
                None => Answer::CannotTell,
            },
            ExprKind::Subquery(Subquery { expr, .. }) | ExprKind::Paren(expr) | ExprKind::Negate(expr) => {
                self.can_be_false(expr)
            }
            ExprKind::Binary(binary) => self.binary_can_be_false(binary),
            ExprKind::Aggregate(Aggregate { op: AggregateOp::CountValues, .. }) => Answer::No,
            ExprKind::Aggregate(aggregate) if aggregate.op.selects() => Answer::Yes,
            ExprKind::Aggregate(aggregate) => self.can_be_false(&aggregate.expr),
            ExprKind::Call(function, arguments) => self.call_can_be_false(function, arguments),
        })
    }

    fn binary_can_be_false(&self, binary: &Binary) -> Answer {
        let by_operand = || self.can_be_false(&binary.lhs).or(self.can_be_false(&binary.rhs));
        match binary.op {
            BinaryOp::Filter(_) | BinaryOp::Set(SetOp::Unless) => Answer::Yes,
            BinaryOp::Set(SetOp::Or) => by_operand().or(self.displaces(binary)),
            BinaryOp::Arithmetic(_) | BinaryOp::Bool(_) | BinaryOp::Set(SetOp::And) | BinaryOp::Trim(_) => by_operand(),
        }
    }

    /// Whether an element on the left of `or` can push out another one on the right, rather than its own double.
    pub fn displaces(&self, or: &Binary) -> Answer {
        let have_one_name = self.have_one_name(or).is_yes();
        if have_one_name && self.matches_on_all_labels(or).is_yes() { Answer::No } else { Answer::CannotTell }
    }

    /// Whether the elements of both sides have the same metric name, or none.
    pub fn have_one_name(&self, Binary { lhs, rhs, .. }: &Binary) -> Answer {
        let left = self.labels(lhs);
        let right = self.labels(rhs);
        if left.may_differ_by_name() || right.may_differ_by_name() {
            return Answer::CannotTell;
        }
        (left.get(METRIC_NAME) == right.get(METRIC_NAME)).into()
    }

    fn call_can_be_false(&self, function: &Function, arguments: &[Expr]) -> Answer {
        let by_argument = || Answer::any(arguments.iter().map(|argument| self.can_be_false(argument)));
        match function.kind {
            FunctionKind::Absent | FunctionKind::AbsentOverTime => Answer::Yes,
            FunctionKind::Math(MathFn::Clamp) => by_argument().or(clamp_drops(arguments)),
            FunctionKind::Math(_)
            | FunctionKind::Date(_)
            | FunctionKind::Range(_)
            | FunctionKind::Sort(_)
            | FunctionKind::HistogramFraction
            | FunctionKind::HistogramQuantile
            | FunctionKind::LabelJoin
            | FunctionKind::LabelReplace
            | FunctionKind::NativeHistogram(_)
            | FunctionKind::SortByLabel(_)
            | FunctionKind::Timestamp => by_argument(),
            FunctionKind::HistogramQuantiles | FunctionKind::Info => Answer::CannotTell,
            FunctionKind::Slo(_)
            | FunctionKind::FirstOf(_)
            | FunctionKind::Query(_)
            | FunctionKind::StartTimestamp
            | FunctionKind::Pi
            | FunctionKind::Scalar
            | FunctionKind::Time
            | FunctionKind::Vector => Answer::No,
        }
    }

    /// Whether a label set can have telemetry while the expression returns nothing for it: a filter dropped it, or a
    /// ratio has only its denominator.
    pub fn has_hidden_telemetry(&self, expr: &Expr) -> Answer {
        if expr.is_scalar() {
            return Answer::No;
        }
        let by_ratio = self.known_telemetry.get(expr, || match expr.kind() {
            ExprKind::Number(_) | ExprKind::String(_) | ExprKind::Range(_) => Answer::No,
            ExprKind::Instant(selector, _) => match self.follow(selector) {
                Some(writers) => Answer::any(
                    writers.iter().map(|it| *it.once(|it| &it.has_hidden_telemetry, Self::has_hidden_telemetry)),
                ),
                None => Answer::CannotTell,
            },
            ExprKind::Binary(binary) if is_ratio(binary) => Answer::Yes,
            ExprKind::Binary(Binary { lhs, rhs, .. }) => {
                self.has_hidden_telemetry(lhs).or(self.has_hidden_telemetry(rhs))
            }
            ExprKind::Aggregate(Aggregate { op: AggregateOp::CountValues, .. }) => Answer::No,
            ExprKind::Subquery(Subquery { expr, .. })
            | ExprKind::Paren(expr)
            | ExprKind::Negate(expr)
            | ExprKind::Aggregate(Aggregate { expr, .. }) => self.has_hidden_telemetry(expr),
            ExprKind::Call(function, arguments) => match function.kind {
                FunctionKind::StartTimestamp => Answer::No,
                FunctionKind::Slo(_) => self.burn_hides_telemetry(expr),
                _ => vector_argument(arguments).map_or(Answer::No, |input| self.has_hidden_telemetry(input)),
            },
        });
        by_ratio.or(self.can_be_false(expr))
    }

    /// Where the counted events are some of the eligible ones, `burn()` has a value whenever its denominator has.
    fn burn_hides_telemetry(&self, call: &Expr) -> Answer {
        let called = Slo::called_by(&self.rule().expr.slos, call);
        called.map_or(Answer::CannotTell, |call| match call.function {
            SloFn::Burn | SloFn::BudgetLeft => (!call.slo.counts_a_subset()).into(),
            SloFn::BadEvents | SloFn::EligibleEvents => Answer::No,
        })
    }
}
