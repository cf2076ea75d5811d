//! Recognises burn alerts: ratios over windows, held against a multiple of the error budget.

use super::conditions::{Threshold, arms};
use super::facts::Facts;
use super::ratio::Ratio;
use crate::base::time::Duration;
use crate::syntax::promql::{Arithmetic, Binary, BinaryOp, Comparison, Expr, Selector, recurse};

/// Where a generator records an SLO's period.
struct PeriodMetric {
    /// The label that marks the generator's ratios.
    label: &'static str,
    name: &'static str,
    unit_seconds: f64,
}

/// Sloth's and Pyrra's.
const PERIOD_METRICS: [PeriodMetric; 2] = [
    PeriodMetric { label: "sloth_id", name: "slo:time_period:days", unit_seconds: 86_400.0 },
    PeriodMetric { label: "slo", name: "pyrra_window", unit_seconds: 1.0 },
];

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
    /// Whether the ratio's numerator counts the bad events, and not the good ones.
    pub counts_errors: bool,
    pub budget: Option<f64>,
    pub factor: Option<f64>,
}

impl<'a> BurnWindow<'a> {
    /// Reads any condition on a ratio. Whether it is about a budget is for the whole alert to say.
    pub fn of(condition: &'a Expr, facts: &Facts<'_>) -> Option<Self> {
        let mut threshold = Threshold::of(condition)?;
        if facts.constant(threshold.subject).is_some() {
            let Threshold { subject, comparison, limit, expr } = threshold;
            threshold = Threshold { subject: limit, comparison: comparison.mirrored(), limit: subject, expr };
        }
        let ratio = facts.ratio(threshold.subject)?;
        let is_above = match threshold.comparison {
            Comparison::Greater | Comparison::GreaterOrEqual => true,
            Comparison::Less | Comparison::LessOrEqual => false,
            Comparison::Equal | Comparison::NotEqual => return None,
        };
        let limit = facts.constant(threshold.limit);
        let counts_errors = is_above == (ratio.scale > 0.0);
        let as_errors = |bare: f64| if counts_errors { bare } else { 1.0 - bare };
        let mut error_ratio = limit.map(|limit| as_errors(ratio.bare(limit))).filter(|ratio| ratio.is_finite());
        let (mut factor, written_budget) = factor_and_budget(threshold.limit, facts);
        let budget = ratio.budget.or(written_budget.map(|budget| budget / ratio.scale.abs()));
        let is_opaque = ratio.denominator.selectors.is_empty() && budget.is_none();
        if is_opaque && ratio.numerator.selectors.iter().any(names_burn) && limit >= Some(1.0) {
            factor = limit;
            error_ratio = None;
        }
        factor = error_ratio.zip(budget).map(|(errors, budget)| errors / budget).or(factor);
        // A `burn()` that is held below a limit watches for health.
        let watches_health = ratio.slo.is_some() && !is_above;
        if watches_health || (limit.is_none() && factor.is_none()) {
            return None;
        }
        Some(Self { condition, threshold, ratio, error_ratio, counts_errors, budget, factor })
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
fn factor_and_budget(limit: &Expr, facts: &Facts<'_>) -> (Option<f64>, Option<f64>) {
    let Some(Binary { op: BinaryOp::Arithmetic(op), lhs, rhs, .. }) = limit.as_binary() else { return (None, None) };
    let names_budget = |expr: &Expr| {
        let mut names = expr.selectors().filter_map(Selector::metric_name);
        names.any(|name| ["budget", "objective", "slo"].iter().any(|word| name.contains(word)))
    };
    match (facts.constant(lhs), op, facts.constant(rhs)) {
        (Some(1.0), Arithmetic::Sub, _) => recurse(|| factor_and_budget(rhs, facts)),
        (Some(a), Arithmetic::Mul, Some(b)) if 0.0 < a.min(b) && a.min(b) < 1.0 && a.max(b) != 100.0 => {
            (Some(a.max(b)), Some(a.min(b)))
        }
        (Some(factor), Arithmetic::Mul, None) if names_budget(rhs) => (Some(factor), None),
        (None, Arithmetic::Mul, Some(factor)) if names_budget(lhs) => (Some(factor), None),
        _ => (None, None),
    }
}

impl<'a> BurnAlert<'a> {
    /// The rule as a burn alert. `None` unless it is known to be one.
    pub fn of(facts: &Facts<'a>) -> Option<Self> {
        let rule = facts.rule();
        rule.alert.as_ref()?;
        let name = rule.name.to_lowercase();
        let says_so = name.contains("burn") || name.contains("budget") || rule.label("long_window").is_some();
        let mut burn_arms = Vec::new();
        for arm in arms(&rule.expr.written) {
            let windows = arm_windows(arm, facts);
            if !windows.is_empty() && (says_so || is_about_budget(&windows)) {
                burn_arms.push(windows);
            }
        }
        let period = period(burn_arms.first()?.first()?, facts);
        Some(Self { arms: burn_arms, period })
    }

    /// Whether even a total outage leaves every arm false.
    pub fn is_unreachable(&self) -> bool {
        self.arms.iter().all(|arm| arm.iter().any(BurnWindow::is_unreachable))
    }

    /// How long it takes, `for` aside, until this share of bad events makes it true, at constant traffic.
    pub fn time_to_trip(&self, share: f64) -> Option<Duration> {
        let of_window = |window: &BurnWindow<'_>| {
            let needed = window.error_ratio.filter(|needed| *needed <= share && !window.is_unreachable())?;
            Duration::from_seconds(
                (window.ratio.window.unwrap_or_default().seconds() * needed.max(0.0) / share).round(),
            )
        };
        let of_arm =
            |arm: &Vec<BurnWindow<'_>>| arm.iter().map(of_window).collect::<Option<Vec<_>>>()?.into_iter().max();
        self.arms.iter().filter_map(of_arm).min()
    }

    pub fn windows(&self) -> impl Iterator<Item = &BurnWindow<'a>> {
        self.arms.iter().flatten()
    }
}

/// Longest first. Where one has a factor, the ratios of other events are left out.
fn arm_windows<'a>(conditions: Vec<&'a Expr>, facts: &Facts<'_>) -> Vec<BurnWindow<'a>> {
    let mut windows: Vec<_> = conditions.into_iter().filter_map(|condition| BurnWindow::of(condition, facts)).collect();
    let budgeted: Vec<_> = windows.iter().filter(|it| it.factor.is_some()).map(|it| it.ratio.clone()).collect();
    if !budgeted.is_empty() {
        windows.retain(|window| budgeted.iter().any(|ratio| ratio.has_events_of(&window.ratio)));
    }
    windows.sort_by_key(|window| std::cmp::Reverse(window.ratio.window));
    windows
}

fn is_about_budget(windows: &[BurnWindow<'_>]) -> bool {
    let shows_budget = windows.iter().any(|window| window.factor.is_some() && window.ratio.window.is_some());
    let is_pair = match windows {
        [long, short, ..] => long.ratio.divides_rates() && long.ratio.has_events_of(&short.ratio),
        _ => false,
    };
    shows_budget || is_pair
}

fn period(window: &BurnWindow<'_>, facts: &Facts<'_>) -> Option<Duration> {
    if let Some(slo) = &window.ratio.slo {
        return Some(slo.period);
    }
    let ratio = window.threshold.subject.selectors().next()?;
    let mut marked = PERIOD_METRICS.iter().filter(|metric| ratio.0.iter().any(|matcher| matcher.name == metric.label));
    marked.find_map(|metric| {
        let units = facts.recorded_constant(&ratio.renamed(metric.name))?;
        Duration::from_seconds(units * metric.unit_seconds).filter(|period| period.is_positive())
    })
}
