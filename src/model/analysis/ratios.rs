//! Recognises a ratio of events over a window, however it is spelled.

use super::facts::Facts;
use super::ratio::{Counts, Ratio, window_in_name};
use crate::model::rules::{Counted, Counters, Events, Slo, SloCall};
use crate::syntax::promql::{
    Aggregate, AggregateOp, Arithmetic, Binary, BinaryOp, Expr, ExprKind, Function, FunctionKind, MathFn, RangeFn,
    RangeSelector, Selector, SetOp, SloFn, recurse,
};

impl Facts<'_> {
    pub fn counts(&self, expr: &Expr) -> Counts {
        let mut counts = Counts::default();
        self.add_counts(expr, &mut counts);
        for windows in [&mut counts.rate_windows, &mut counts.sample_windows] {
            windows.sort();
            windows.dedup();
        }
        counts
    }

    fn add_counts(&self, expr: &Expr, counts: &mut Counts) {
        match expr.kind() {
            ExprKind::Instant(selector, timing) | ExprKind::Range(RangeSelector { selector, timing, .. }) => {
                counts.has_offset |= timing.offset.is_some();
                let writers = self.sole_writers(selector);
                if writers.is_empty() {
                    counts.selectors.push(selector.clone());
                }
                for writer in writers {
                    counts.include(writer.once(|it| &it.counts, Self::counts));
                }
            }
            ExprKind::Binary(Binary { op: BinaryOp::Set(op), lhs, rhs, .. }) => {
                counts.has_fallback |= *op == SetOp::Or;
                if *op != SetOp::Or || is_stand_in(rhs) {
                    return recurse(|| self.add_counts(lhs, counts));
                }
            }
            ExprKind::Binary(Binary { op: BinaryOp::Arithmetic(Arithmetic::Div), rhs, .. }) => {
                counts.is_quotient |= self.constant(rhs).is_none();
            }
            ExprKind::Aggregate(aggregate) if aggregate.op != AggregateOp::Sum => {
                counts.operations.insert(aggregate.op.name());
            }
            ExprKind::Call(Function { kind: FunctionKind::Range(kind), name, .. }, arguments) => {
                counts.operations.insert(name);
                let window = arguments.first().and_then(|matrix| matrix.unparenthesized().window());
                match kind {
                    RangeFn::Rate | RangeFn::Increase => counts.rate_windows.extend(window),
                    RangeFn::Sum | RangeFn::Count | RangeFn::Avg => counts.sample_windows.extend(window),
                    _ => {}
                }
            }
            _ => {}
        }
        for child in expr.kind().children() {
            recurse(|| self.add_counts(child, counts));
        }
    }

    pub fn ratio(&self, expr: &Expr) -> Option<Ratio> {
        let expr = expr.unparenthesized();
        recurse(|| match expr.kind() {
            ExprKind::Instant(selector, _) => self.selector_ratio(selector),
            ExprKind::Binary(binary) => self.binary_ratio(binary),
            ExprKind::Aggregate(Aggregate { op, expr, .. }) => match op {
                AggregateOp::Max | AggregateOp::Min | AggregateOp::Avg => self.ratio(expr),
                AggregateOp::Sum => Some(Ratio { is_summed: true, ..self.ratio(expr)? }),
                _ => None,
            },
            ExprKind::Call(function, arguments) => match function.kind {
                FunctionKind::Slo(SloFn::Burn) => self.burn_ratio(expr),
                FunctionKind::LabelReplace
                | FunctionKind::Math(MathFn::Round | MathFn::ClampMin | MathFn::ClampMax | MathFn::Clamp) => {
                    self.ratio(arguments.first()?)
                }
                FunctionKind::Range(RangeFn::Avg) => self.averaged_ratio(arguments.first()?.unparenthesized()),
                _ => None,
            },
            ExprKind::Number(_)
            | ExprKind::String(_)
            | ExprKind::Range(_)
            | ExprKind::Subquery(_)
            | ExprKind::Paren(_)
            | ExprKind::Negate(_) => None,
        })
    }

    fn averaged_ratio(&self, matrix: &Expr) -> Option<Ratio> {
        let inner = match matrix.kind() {
            ExprKind::Subquery(subquery) => self.ratio(&subquery.expr),
            _ => self.selector_ratio(matrix.as_selector()?),
        };
        let of_gauge = || Ratio::new(None, self.counts(matrix), Counts::default());
        Some(Ratio { window: matrix.window(), ..inner.unwrap_or_else(of_gauge) })
    }

    fn burn_ratio(&self, call: &Expr) -> Option<Ratio> {
        let SloCall { slo, range, .. } = Slo::called_by(&self.rule().expr.slos, call)?;
        let window = Some(range.in_rule());
        let (counted, eligible, counted_events) = match &slo.events {
            Events::Counters(Counters { eligible, counted, counted_events }) => (counted, eligible, *counted_events),
            Events::Latency(latency) => (&latency.native, &latency.native, Counted::Bad),
        };
        let counted = Counts { has_fallback: slo.counts_a_subset(), ..Counts::reading(counted, window) };
        let ratio = Ratio::new(window, counted, Counts::reading(eligible, window));
        let ratio = if counted_events == Counted::Good { ratio.mapped(-1.0, 1.0) } else { ratio };
        Some(Ratio { budget: Some(slo.budget), slo: Some(slo.clone()), ..ratio.mapped(1.0 / slo.budget, 0.0) })
    }

    fn selector_ratio(&self, selector: &Selector) -> Option<Ratio> {
        let writers = self.sole_writers(selector);
        let mut recorded = writers.iter().map(|writer| writer.once(|it| &it.ratio, Self::ratio));
        if let Some(Some(first)) = recorded.next()
            && recorded.all(|other| other.as_ref().is_some_and(|other| other.scale == first.scale))
        {
            return Some(first.clone());
        }
        let name = selector.metric_name()?;
        let says_ratio = name.contains("burn")
            || name.contains("error_rate")
            || name.split([':', '_']).any(|word| word.starts_with("ratio"));
        if !says_ratio {
            return None;
        }
        Some(Ratio::new(Some(window_in_name(name)?), Counts::reading(selector, None), Counts::default()))
    }

    fn binary_ratio(&self, Binary { op, lhs, rhs, .. }: &Binary) -> Option<Ratio> {
        let op = match op {
            BinaryOp::Arithmetic(op) => op,
            BinaryOp::Set(_) | BinaryOp::Filter(_) => return self.ratio(lhs),
            BinaryOp::Bool(_) | BinaryOp::Trim(_) => return None,
        };
        match (self.constant(lhs), op, self.constant(rhs)) {
            (Some(base), Arithmetic::Sub, None) => Some(self.ratio(rhs)?.mapped(-1.0, base)),
            (Some(factor), Arithmetic::Mul, None) => Some(self.ratio(rhs)?.mapped(factor, 0.0)),
            (None, Arithmetic::Mul, Some(factor)) => Some(self.ratio(lhs)?.mapped(factor, 0.0)),
            (None, Arithmetic::Div, Some(divisor)) => {
                let ratio = self.ratio(lhs)?;
                let budget = ratio.budget.or((0.0 < divisor && divisor < 1.0).then(|| divisor / ratio.scale.abs()));
                Some(Ratio { budget, ..ratio.mapped(1.0 / divisor, 0.0) })
            }
            (None, Arithmetic::Div, None) if !lhs.is_scalar() => {
                // `100 * bad / total` parses as `(100 * bad) / total`.
                let scale = self.constant_factor(lhs) / self.constant_factor(rhs);
                let numerator = self.counts(lhs);
                let denominator = self.counts(rhs);
                Some(Ratio::new(denominator.window().or(numerator.window()), numerator, denominator).mapped(scale, 0.0))
            }
            _ => None,
        }
    }
}

/// Whether the expression is `vector(0)` or `0 * total`, as they are written after `or`.
fn is_stand_in(expr: &Expr) -> bool {
    match expr.unparenthesized().kind() {
        ExprKind::Call(Function { kind: FunctionKind::Vector, .. }, arguments) => {
            arguments.first().and_then(Expr::constant).is_some()
        }
        ExprKind::Binary(Binary { op: BinaryOp::Arithmetic(Arithmetic::Mul), lhs, rhs, .. }) => {
            lhs.constant().or(rhs.constant()) == Some(0.0)
        }
        _ => false,
    }
}
