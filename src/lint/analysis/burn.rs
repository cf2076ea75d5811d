//! Recognises burn alerts: ratios over windows, held against a multiple of the error budget.

use super::{Ratio, Scope};
use crate::labels::{METRIC_NAME, Matcher};
use crate::promql::{Arithmetic, Binary, BinaryOp, Comparison, Expr, Selector, SetOp, recurse};
use crate::rules::{Rule, Threshold};
use crate::time::Duration;

const MAX_ARMS: usize = 64;
const DAY: f64 = 86_400.0;
/// For Sloth and Pyrra: what marks their ratios, where they record an SLO's period, and the seconds in its unit.
const PERIOD_METRICS: [(&str, &str, f64); 2] =
    [("sloth_id", "slo:time_period:days", DAY), ("slo", "pyrra_window", 1.0)];

pub struct BurnAlert<'a> {
    /// The alert fires when all windows of one arm do.
    pub arms: Vec<Vec<BurnWindow<'a>>>,
    /// The SLO's period, where the files give it.
    pub period: Option<Duration>,
}

#[derive(Clone)]
pub struct BurnWindow<'a> {
    pub condition: &'a Expr,
    pub threshold: Threshold<'a>,
    pub ratio: Ratio,
    /// The share of bad events above which the condition is true.
    pub error_ratio: Option<f64>,
    pub budget: Option<f64>,
    pub factor: Option<f64>,
}

impl<'a> BurnWindow<'a> {
    /// Reads any condition on a ratio. Whether it is about a budget is for the whole alert to say.
    pub fn of(condition: &'a Expr, scope: &Scope<'_>) -> Option<Self> {
        let mut threshold = Threshold::of(condition)?;
        if scope.constant(threshold.subject).is_some() {
            let Threshold { subject, comparison, limit, expr } = threshold;
            threshold = Threshold { subject: limit, comparison: comparison.mirrored(), limit: subject, expr };
        }
        let ratio = Ratio::of(threshold.subject, scope)?;
        let is_above = match threshold.comparison {
            Comparison::Greater | Comparison::GreaterOrEqual => true,
            Comparison::Less | Comparison::LessOrEqual => false,
            Comparison::Equal | Comparison::NotEqual => return None,
        };
        let limit = scope.constant(threshold.limit);
        let as_errors = |bare: f64| if is_above == (ratio.scale > 0.0) { bare } else { 1.0 - bare };
        let mut error_ratio = limit.map(|limit| as_errors(ratio.bare(limit))).filter(|ratio| ratio.is_finite());
        let (mut factor, written_budget) = factor_and_budget(threshold.limit, scope);
        let budget = ratio.budget.or(written_budget.map(|budget| budget / ratio.scale.abs()));
        let is_opaque = ratio.denominator.selectors.is_empty() && budget.is_none();
        if is_opaque && ratio.numerator.selectors.iter().any(names_burn) && limit >= Some(1.0) {
            (factor, error_ratio) = (limit, None);
        }
        factor = error_ratio.zip(budget).map(|(errors, budget)| errors / budget).or(factor);
        // A `burn()` that is held below a limit watches for health.
        let watches_health = ratio.slo.is_some() && !is_above;
        (!watches_health && (limit.is_some() || factor.is_some())).then_some(Self {
            condition,
            threshold,
            ratio,
            error_ratio,
            budget,
            factor,
        })
    }

    /// Whether even a total outage leaves the condition false.
    pub fn is_unreachable(&self) -> bool {
        const ROUNDING: f64 = 1e-9;
        let is_strict = matches!(self.threshold.comparison, Comparison::Greater | Comparison::Less);
        let most = if is_strict { 1.0 - ROUNDING } else { 1.0 + ROUNDING };
        self.error_ratio.is_some_and(|ratio| ratio > most)
    }
}

fn names_burn(selector: &Selector) -> bool {
    selector.metric_name().is_some_and(|name| name.contains("burn"))
}

/// Splits `14.4 * (1 - 0.999)`, or `1 - 14.4 * 0.001`.
fn factor_and_budget(limit: &Expr, scope: &Scope<'_>) -> (Option<f64>, Option<f64>) {
    let Some(Binary { op: BinaryOp::Arithmetic(op), lhs, rhs, .. }) = limit.as_binary() else { return (None, None) };
    let names_budget = |expr: &Expr| {
        let mut names = expr.selectors().filter_map(Selector::metric_name);
        names.any(|name| ["budget", "objective", "slo"].iter().any(|word| name.contains(word)))
    };
    match (scope.constant(lhs), op, scope.constant(rhs)) {
        (Some(1.0), Arithmetic::Sub, _) => recurse(|| factor_and_budget(rhs, scope)),
        (Some(a), Arithmetic::Mul, Some(b)) if 0.0 < a.min(b) && a.min(b) < 1.0 && a.max(b) != 100.0 => {
            (Some(a.max(b)), Some(a.min(b)))
        }
        (Some(factor), Arithmetic::Mul, None) if names_budget(rhs) => (Some(factor), None),
        (None, Arithmetic::Mul, Some(factor)) if names_budget(lhs) => (Some(factor), None),
        _ => (None, None),
    }
}

/// The conditions as an `or` of `and`s.
fn arms(expr: &Expr) -> Vec<Vec<&Expr>> {
    let Some(Binary { op: BinaryOp::Set(op), lhs, rhs, .. }) = expr.as_binary() else {
        return vec![vec![expr.unparenthesized()]];
    };
    let left = recurse(|| arms(lhs));
    let right = recurse(|| arms(rhs));
    match op {
        SetOp::Unless => left,
        SetOp::Or => left.into_iter().chain(right).collect(),
        SetOp::And => {
            let pairs = left.iter().flat_map(|one| right.iter().map(move |other| [&one[..], other].concat()));
            pairs.take(MAX_ARMS).collect()
        }
    }
}

impl<'a> BurnAlert<'a> {
    pub fn of(rule: &'a Rule, scope: &Scope<'_>) -> Option<Self> {
        rule.alert.as_ref()?;
        let read = |arm: Vec<&'a Expr>| {
            let mut windows: Vec<_> = arm.into_iter().filter_map(|it| BurnWindow::of(it, scope)).collect();
            if windows.iter().any(|window| window.factor.is_some()) {
                let budgeted = windows.clone();
                let is_paired = |window: &BurnWindow<'_>| {
                    budgeted.iter().any(|other| other.factor.is_some() && other.ratio.has_events_of(&window.ratio))
                };
                windows.retain(is_paired);
            }
            windows.sort_by_key(|window| std::cmp::Reverse(window.ratio.window));
            windows
        };
        let name = rule.name.to_lowercase();
        let says_so = name.contains("burn") || name.contains("budget") || rule.label("long_window").is_some();
        let is_about_budget = |arm: &Vec<BurnWindow<'_>>| match &arm[..] {
            [] => false,
            _ if says_so || arm.iter().any(|window| window.factor.is_some() && window.ratio.window.is_some()) => true,
            [long, short, ..] => long.ratio.divides_rates() && long.ratio.has_events_of(&short.ratio),
            _ => false,
        };
        let arms: Vec<_> = arms(&rule.expr.written).into_iter().map(read).filter(is_about_budget).collect();
        let period = period(arms.first()?.first()?, scope);
        Some(Self { arms, period })
    }

    pub fn windows(&self) -> impl Iterator<Item = &BurnWindow<'a>> {
        self.arms.iter().flatten()
    }
}

fn period(window: &BurnWindow<'_>, scope: &Scope<'_>) -> Option<Duration> {
    let recorded = |(label, name, unit): (&str, &str, f64)| {
        let mut matchers = window.threshold.subject.selectors().next()?.0.clone();
        matchers.iter().find(|matcher| matcher.name == label)?;
        matchers.retain(|matcher| matcher.name != METRIC_NAME);
        matchers.push(Matcher::equal(METRIC_NAME, name));
        Duration::from_seconds(scope.recorded_constant(&Selector(matchers))? * unit).filter(|it| it.is_positive())
    };
    window.ratio.slo.as_ref().map(|slo| slo.period).or_else(|| PERIOD_METRICS.into_iter().find_map(recorded))
}
