//! Recognises a ratio of events over a window, however it is spelled.

use std::collections::BTreeSet;

use super::Scope;
use crate::labels::{METRIC_NAME, MatchOp};
use crate::promql::*;
use crate::rules::{Counted, Slo};
use crate::time::Duration;

/// One side of a ratio: what it counts, and over which windows.
#[derive(Clone, Debug, Default)]
pub struct Counts {
    pub selectors: Vec<Selector>,
    /// The windows of `rate` and `increase`.
    pub rate_windows: Vec<Duration>,
    /// The windows over which a gauge's samples are summed or counted.
    sample_windows: Vec<Duration>,
    /// Whether an `or` stands in for missing series.
    pub has_fallback: bool,
    pub has_offset: bool,
    /// The functions and aggregations on the way, `sum` aside.
    operations: BTreeSet<&'static str>,
}

/// Which events the numerator of a ratio counts, going by its names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Events {
    Bad,
    Good,
    Unclear,
}

/// An expression whose value is `offset + scale × numerator / denominator`.
#[derive(Clone, Debug)]
pub struct Ratio {
    /// `None` for a ratio of gauges.
    pub window: Option<Duration>,
    pub scale: f64,
    pub offset: f64,
    /// The budget by which the expression itself divides.
    pub budget: Option<f64>,
    pub slo: Option<Slo>,
    pub numerator: Counts,
    /// Empty where only the metric's name says that it is a ratio.
    pub denominator: Counts,
    /// Several ratios are added, so that the total can pass 1.
    pub is_summed: bool,
}

impl Counts {
    pub fn of(expr: &Expr, scope: &Scope<'_>) -> Self {
        let mut counts = Self::default();
        counts.add(expr, scope);
        for windows in [&mut counts.rate_windows, &mut counts.sample_windows] {
            windows.sort();
            windows.dedup();
        }
        counts
    }

    fn add(&mut self, expr: &Expr, scope: &Scope<'_>) {
        match expr.kind() {
            ExprKind::Instant(selector, timing) | ExprKind::Range(RangeSelector { selector, timing, .. }) => {
                self.has_offset |= timing.offset.is_some();
                if scope.follow(selector, |rule| self.add(&rule.expr.written, scope)).is_empty() {
                    self.selectors.push(selector.clone());
                }
                return;
            }
            ExprKind::Binary(Binary { op: BinaryOp::Set(SetOp::And | SetOp::Unless), lhs, .. }) => {
                return recurse(|| self.add(lhs, scope));
            }
            ExprKind::Binary(Binary { op: BinaryOp::Set(SetOp::Or), lhs, rhs, .. }) => {
                self.has_fallback = true;
                if stand_in(rhs).is_some() {
                    return recurse(|| self.add(lhs, scope));
                }
            }
            ExprKind::Aggregate(aggregate) if aggregate.op != AggregateOp::Sum => {
                self.operations.insert(aggregate.op.name());
            }
            ExprKind::Call(Function { kind: FunctionKind::Range(kind), name, .. }, arguments) => {
                self.operations.insert(name);
                let window = arguments.first().and_then(window_of);
                match kind {
                    RangeFn::Rate | RangeFn::Increase => self.rate_windows.extend(window),
                    RangeFn::Sum | RangeFn::Count | RangeFn::Avg => self.sample_windows.extend(window),
                    _ => {}
                }
            }
            _ => {}
        }
        expr.kind().children().for_each(|child| recurse(|| self.add(child, scope)));
    }

    fn reading(selector: &Selector, window: Option<Duration>) -> Self {
        Self { selectors: vec![selector.clone()], rate_windows: Vec::from_iter(window), ..Self::default() }
    }

    fn window(&self) -> Option<Duration> {
        let named = self.selectors.iter().filter_map(|selector| window_in_name(selector.metric_name()?));
        self.rate_windows.iter().chain(&self.sample_windows).copied().max().or(named.max())
    }

    pub fn events(&self) -> Events {
        let has_any = |text: &str, words: &[&str]| words.iter().any(|word| text.to_lowercase().contains(word));
        let verdicts = self.selectors.iter().flat_map(|selector| &selector.0).filter_map(|matcher| {
            let is_status = has_any(&matcher.name, &["code", "status"]);
            let digit = matcher.value.trim_start_matches(['^', '(', '[']).chars().next().filter(|_| is_status);
            let is_bad = match digit {
                Some('4' | '5') => true,
                Some('2' | '3') => false,
                _ if matcher.name == "le" => false,
                _ if has_any(&matcher.value, &["err", "fail", "bad", "drop", "timeout", "unavail"]) => true,
                _ if has_any(&matcher.value, &["succe", "good", "availab"]) => false,
                _ => return None,
            };
            Some((matcher.name == METRIC_NAME, is_bad == matches!(matcher.op, MatchOp::Equal | MatchOp::Regex)))
        });
        match verdicts.min_by_key(|(is_name, _)| *is_name) {
            Some((_, true)) => Events::Bad,
            Some((_, false)) => Events::Good,
            None => Events::Unclear,
        }
    }
}

fn window_of(matrix: &Expr) -> Option<Duration> {
    match matrix.unparenthesized().kind() {
        ExprKind::Range(RangeSelector { range, .. }) | ExprKind::Subquery(Subquery { range, .. }) => {
            Some(range.in_rule())
        }
        _ => None,
    }
}

/// The value of `vector(0)` or `0 * total`, as they are written after `or`.
fn stand_in(expr: &Expr) -> Option<f64> {
    match expr.unparenthesized().kind() {
        ExprKind::Call(Function { kind: FunctionKind::Vector, .. }, arguments) => arguments.first()?.constant(),
        ExprKind::Binary(Binary { op: BinaryOp::Arithmetic(Arithmetic::Mul), lhs, rhs, .. }) => {
            lhs.constant().or(rhs.constant()).filter(|factor| *factor == 0.0)
        }
        _ => None,
    }
}

/// The `5m` of `slo:sli_error:ratio_rate5m`.
fn window_in_name(name: &str) -> Option<Duration> {
    name.rsplit([':', '_']).find_map(|word| {
        word.trim_start_matches(char::is_alphabetic).parse().ok().filter(|window: &Duration| window.is_positive())
    })
}

impl Ratio {
    fn new(window: Option<Duration>, numerator: Counts, denominator: Counts) -> Self {
        Self { window, scale: 1.0, offset: 0.0, budget: None, slo: None, numerator, denominator, is_summed: false }
    }

    pub fn of(expr: &Expr, scope: &Scope<'_>) -> Option<Self> {
        let expr = expr.unparenthesized();
        recurse(|| match expr.kind() {
            ExprKind::Instant(selector, _) => Self::of_selector(selector, scope),
            ExprKind::Binary(binary) => Self::of_binary(binary, scope),
            ExprKind::Aggregate(Aggregate {
                op: AggregateOp::Max | AggregateOp::Min | AggregateOp::Avg, expr, ..
            }) => Self::of(expr, scope),
            ExprKind::Aggregate(Aggregate { op: AggregateOp::Sum, expr, .. }) => {
                Self::of(expr, scope).map(|ratio| Self { is_summed: true, ..ratio })
            }
            ExprKind::Call(function, arguments) => match function.kind {
                FunctionKind::Burn => Self::of_burn(expr, scope),
                FunctionKind::LabelReplace
                | FunctionKind::Math(MathFn::Round | MathFn::ClampMin | MathFn::ClampMax | MathFn::Clamp) => {
                    Self::of(arguments.first()?, scope)
                }
                FunctionKind::Range(RangeFn::Avg) => {
                    let matrix = arguments.first()?.unparenthesized();
                    let inner = match matrix.kind() {
                        ExprKind::Subquery(subquery) => Self::of(&subquery.expr, scope),
                        _ => Self::of_selector(matrix.as_selector()?, scope),
                    };
                    let of_gauge = || Self::new(None, Counts::of(matrix, scope), Counts::default());
                    Some(Self { window: window_of(matrix), ..inner.unwrap_or_else(of_gauge) })
                }
                _ => None,
            },
            _ => None,
        })
    }

    fn of_burn(call: &Expr, scope: &Scope<'_>) -> Option<Self> {
        let (slo, window) = Slo::called_by(&scope.rule().expr.slos, call)?;
        let window = Some(window.range.in_rule());
        let counted =
            Counts { has_fallback: slo.counted.1.narrows(&slo.eligible), ..Counts::reading(&slo.counted.1, window) };
        let ratio = Self::new(window, counted, Counts::reading(&slo.eligible, window));
        let ratio = if slo.counted.0 == Counted::Good { ratio.mapped(-1.0, 1.0) } else { ratio };
        Some(Self { budget: Some(slo.budget), slo: Some(slo.clone()), ..ratio.mapped(1.0 / slo.budget, 0.0) })
    }

    fn of_selector(selector: &Selector, scope: &Scope<'_>) -> Option<Self> {
        let recorded = scope.follow(selector, |rule| Self::of(&rule.expr.written, scope));
        let agrees =
            |first: &Self| recorded.iter().all(|other| other.as_ref().is_some_and(|it| it.scale == first.scale));
        recorded.first().cloned().flatten().filter(agrees).or_else(|| {
            let name = selector.metric_name()?;
            let says_ratio = name.contains("burn") || name.split([':', '_']).any(|word| word.starts_with("ratio"));
            let window = window_in_name(name).filter(|_| says_ratio || name.contains("error_rate"))?;
            Some(Self::new(Some(window), Counts::reading(selector, None), Counts::default()))
        })
    }

    fn of_binary(Binary { op, lhs, rhs, .. }: &Binary, scope: &Scope<'_>) -> Option<Self> {
        let op = match op {
            BinaryOp::Arithmetic(op) => op,
            BinaryOp::Set(_) | BinaryOp::Filter(_) => return Self::of(lhs, scope),
            BinaryOp::Bool(_) => return None,
        };
        match (scope.constant(lhs), op, scope.constant(rhs)) {
            (Some(base), Arithmetic::Sub, None) => Some(Self::of(rhs, scope)?.mapped(-1.0, base)),
            (Some(factor), Arithmetic::Mul, None) => Some(Self::of(rhs, scope)?.mapped(factor, 0.0)),
            (None, Arithmetic::Mul, Some(factor)) => Some(Self::of(lhs, scope)?.mapped(factor, 0.0)),
            (None, Arithmetic::Div, Some(divisor)) => {
                let ratio = Self::of(lhs, scope)?;
                let budget = ratio.budget.or((0.0 < divisor && divisor < 1.0).then(|| divisor / ratio.scale.abs()));
                Some(Self { budget, ..ratio.mapped(1.0 / divisor, 0.0) })
            }
            (None, Arithmetic::Div, None) if !lhs.is_scalar() => {
                // `100 * bad / total` parses as `(100 * bad) / total`.
                let scale = constant_factor(lhs, scope) / constant_factor(rhs, scope);
                let (numerator, denominator) = (Counts::of(lhs, scope), Counts::of(rhs, scope));
                Some(Self::new(denominator.window().or(numerator.window()), numerator, denominator).mapped(scale, 0.0))
            }
            _ => None,
        }
    }

    fn mapped(self, scale: f64, offset: f64) -> Self {
        Self { scale: self.scale * scale, offset: self.offset * scale + offset, ..self }
    }

    /// The bare ratio at which the expression has `value`.
    pub fn bare(&self, value: f64) -> f64 {
        (value - self.offset) / self.scale
    }

    /// Whether both sides count events in a window.
    pub fn divides_rates(&self) -> bool {
        !self.numerator.rate_windows.is_empty() && !self.denominator.rate_windows.is_empty()
    }

    /// Whether the numerator counts some of the denominator's events, so that the ratio is at most 1.
    pub fn is_share(&self) -> bool {
        matches!((&self.numerator.selectors[..], &self.denominator.selectors[..]),
            ([part], [whole]) if part.narrows(whole) && part != whole)
            && self.divides_rates()
            && self.numerator.operations == self.denominator.operations
            && self.numerator.rate_windows == self.denominator.rate_windows
    }

    /// Whether the two measure the same events, windows aside.
    pub fn has_events_of(&self, other: &Self) -> bool {
        self.numerator.selectors == other.numerator.selectors
            && self.denominator.selectors == other.denominator.selectors
            && self.numerator.has_offset == other.numerator.has_offset
    }
}

/// The product of the constants by which a count is multiplied: the 100 of `sum(rate(x[5m]) * 100)`.
fn constant_factor(expr: &Expr, scope: &Scope<'_>) -> f64 {
    let of = |inner| constant_factor(inner, scope);
    recurse(|| match expr.unparenthesized().kind() {
        _ if expr.is_scalar() => expr.constant().unwrap_or(1.0),
        ExprKind::Binary(Binary {
            op: BinaryOp::Arithmetic(op @ (Arithmetic::Mul | Arithmetic::Div)),
            lhs,
            rhs,
            ..
        }) => op.apply(of(lhs), of(rhs)),
        ExprKind::Binary(Binary { op: BinaryOp::Set(_) | BinaryOp::Filter(_), lhs, .. }) if !lhs.is_scalar() => of(lhs),
        ExprKind::Aggregate(aggregate) => of(&aggregate.expr),
        ExprKind::Instant(selector, _) => {
            scope.follow(selector, |rule| constant_factor(&rule.expr.written, scope)).pop().unwrap_or(1.0)
        }
        _ => 1.0,
    })
}
