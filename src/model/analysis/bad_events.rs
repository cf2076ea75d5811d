//! How many bad events lie behind an alert on a ratio.

use super::conditions::{Threshold, arms};
use super::facts::Facts;
use super::ratio::Ratio;
use crate::base::time::Duration;
use crate::syntax::promql::{
    Aggregate, AggregateOp, Arithmetic, Binary, BinaryOp, Build, Comparison, Expr, ExprKind, FunctionKind, MathFn,
    RangeFn, SloFn, recurse,
};

pub struct BadEvents {
    /// The number of bad events in the longest window of the alert's first arm.
    pub count: Expr,
    pub window: Duration,
}

enum Sides {
    /// The argument of `burn()`.
    Slo(Expr),
    Division {
        numerator: Expr,
        denominator: Expr,
    },
}

struct Condition<'e> {
    threshold: Threshold<'e>,
    ratio: Ratio,
}

impl Facts<'_> {
    /// Nothing unless every arm of the alert is about one ratio of counted events.
    pub fn bad_events(&self) -> Option<BadEvents> {
        let on_ratio = |condition| {
            let threshold = Threshold::of(condition)?;
            Some(Condition { threshold, ratio: self.ratio(threshold.subject)? })
        };
        let arms = arms(&self.rule().expr.written);
        let arms: Vec<Vec<_>> = arms.into_iter().map(|arm| arm.into_iter().filter_map(on_ratio).collect()).collect();
        let Condition { threshold, ratio } = arms.first()?.iter().max_by_key(|it| it.ratio.window)?;
        if !arms.iter().all(|arm| arm.iter().any(|it| it.ratio.has_events_of(ratio))) {
            return None;
        }
        let is_above = match threshold.comparison {
            Comparison::Greater | Comparison::GreaterOrEqual => true,
            Comparison::Less | Comparison::LessOrEqual => false,
            Comparison::Equal | Comparison::NotEqual => return None,
        };
        let window = ratio.window?;
        let build = Build::default();
        let count = match self.sides(threshold.subject)? {
            Sides::Slo(argument) => is_above.then(|| build.call("bad_events", [argument]))?,
            Sides::Division { numerator, .. } if is_above == (ratio.scale > 0.0) => {
                self.as_count(&numerator, window)?
            }
            Sides::Division { numerator, denominator } => {
                let [all, good] = [denominator, numerator].map(|side| self.as_count(&side, window));
                build.arithmetic(all?, Arithmetic::Sub, good?)
            }
        };
        Some(BadEvents { count, window })
    }

    fn sides(&self, ratio: &Expr) -> Option<Sides> {
        recurse(|| match ratio.unparenthesized().kind() {
            ExprKind::Instant(selector, _) => match &self.sole_writers(selector)[..] {
                // What another file's rule calls, this one cannot.
                [writer] if writer.rule().slos().next().is_none() || self.shares_slos_with(writer) => {
                    writer.sides(&writer.rule().expr.written)
                }
                _ => None,
            },
            ExprKind::Aggregate(Aggregate { op: AggregateOp::Max | AggregateOp::Min, expr, .. }) => self.sides(expr),
            ExprKind::Call(function, arguments) => match function.kind {
                FunctionKind::Slo(SloFn::Burn) => arguments.first().cloned().map(Sides::Slo),
                FunctionKind::Math(MathFn::Round | MathFn::ClampMin | MathFn::ClampMax | MathFn::Clamp) => {
                    self.sides(arguments.first()?)
                }
                _ => None,
            },
            ExprKind::Binary(binary) => match (binary.beside_scalar(), binary.op) {
                (Some(vector), _) => self.sides(vector),
                (None, BinaryOp::Arithmetic(Arithmetic::Div)) => {
                    Some(Sides::Division { numerator: binary.lhs.clone(), denominator: binary.rhs.clone() })
                }
                (None, BinaryOp::Set(_) | BinaryOp::Filter(_)) => self.sides(&binary.lhs),
                (None, BinaryOp::Arithmetic(_) | BinaryOp::Bool(_) | BinaryOp::Trim(_)) => None,
            },
            _ => None,
        })
    }

    fn shares_slos_with(&self, other: &Self) -> bool {
        std::sync::Arc::ptr_eq(&self.rule().expr.slos, &other.rule().expr.slos)
    }

    /// One side of a ratio, as events in its window instead of events a second.
    fn as_count(&self, side: &Expr, window: Duration) -> Option<Expr> {
        let mut side = side.unparenthesized();
        // The 100 of a percentage.
        if let Some(binary @ Binary { op: BinaryOp::Arithmetic(Arithmetic::Mul), .. }) = side.as_binary() {
            side = binary.beside_scalar()?.unparenthesized();
        }
        let counts = self.counts(side);
        if counts.operations.iter().any(|name| !["rate", "increase"].contains(name)) {
            return None;
        }
        let build = Build::default();
        let mut has_own_rate = false;
        let count = side.rewritten(&mut |node| match node.kind() {
            ExprKind::Call(function, arguments) if function.kind == FunctionKind::Range(RangeFn::Rate) => {
                has_own_rate = true;
                Some(build.call("increase", arguments.clone()))
            }
            _ => None,
        });
        let is_named_rate =
            counts.selectors.iter().filter_map(|it| it.metric_name()).any(|name| name.contains(":rate"));
        if has_own_rate || counts.operations.contains("increase") {
            return Some(count);
        }
        let is_recorded_rate = counts.operations.contains("rate") || is_named_rate;
        is_recorded_rate.then(|| build.arithmetic(count, Arithmetic::Mul, build.number(window.seconds())))
    }
}
