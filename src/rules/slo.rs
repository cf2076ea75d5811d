//! SLOs, and `burn()` rewritten into plain PromQL.

use crate::diagnostic::{Span, TextError, did_you_mean};
use crate::promql::{
    AggregateOp, Arithmetic, Build, DurationExpr, Edges, Expr, ExprKind, Features, FunctionKind, Grouping,
    RangeSelector, Selector, SetOp, Timing, parse,
};
use crate::time::Duration;
use crate::yaml::Text;

#[derive(Clone, Debug)]
pub struct Slo {
    pub name: Text,
    /// `1 - objective`, taken in decimal.
    pub budget: f64,
    pub period: Duration,
    pub eligible: Selector,
    /// The `bad` or the `good` selector.
    pub counted: Selector,
    pub counted_events: Counted,
    pub by: Vec<String>,
}

/// Which events an SLO's second selector counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counted {
    Bad,
    Good,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Counting {
    /// `increase(x[window] anchored)`
    #[default]
    Exact,
    /// Plain `increase()`.
    Extrapolated,
}

/// Reads `99.9%`, `99.9` or `0.999`, and returns one minus it without the error of a float subtraction.
pub fn budget_of(objective: &str) -> Result<f64, String> {
    let digits = objective.trim().trim_end_matches('%').trim_end();
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let units = format!("{whole}{fraction}").parse::<u128>().ok().filter(|_| fraction.len() <= 30);
    let units = units.ok_or_else(|| format!("`{objective}` is not an objective: write 99.9%, 99.9 or 0.999"))?;
    let is_percent = objective.contains('%') || units > 10_u128.pow(fraction.len() as u32);
    let places = fraction.len() as u32 + if is_percent { 2 } else { 0 };
    let rest = 10_u128.pow(places).checked_sub(units).filter(|rest| *rest > 0 && units > 0);
    (rest.and_then(|rest| format!("{rest}e-{places}").parse().ok()))
        .ok_or_else(|| format!("the objective `{objective}` must be strictly between 0 and 100%"))
}

/// The argument of a `burn()` call, if `expr` is one.
fn burn_argument(expr: &Expr) -> Option<&Expr> {
    match expr.kind() {
        ExprKind::Call(function, arguments) if function.kind == FunctionKind::Burn => arguments.first(),
        _ => None,
    }
}

/// The SLO's name and the window in `checkout[1h]`.
fn burn_window(argument: &Expr) -> Option<(&str, &RangeSelector)> {
    match argument.unparenthesized().kind() {
        ExprKind::Range(range) if range.selector.0.len() == 1 => Some((range.selector.metric_name()?, range)),
        _ => None,
    }
}

impl Slo {
    /// Checks that each `burn()` in `expr` names one of the file's SLOs.
    pub fn check_calls(expr: &Expr, names: &[&str]) -> Result<(), TextError> {
        expr.descendants().filter_map(burn_argument).try_for_each(|argument| match burn_window(argument) {
            Some((name, _)) if names.contains(&name) => Ok(()),
            Some((name, _)) => Err(TextError::new(argument.span, format!("no SLO named `{name}` is in this file"))
                .with_help(did_you_mean(name, names.iter().copied()).unwrap_or("define it under `slos:`".to_owned()))),
            None => Err(TextError::new(argument.span, "burn takes an SLO's name and a window, such as `checkout[1h]`")),
        })
    }

    /// The SLO and the window of a `burn()` call.
    pub fn called_by<'a>(slos: &'a [Self], expr: &'a Expr) -> Option<(&'a Self, &'a RangeSelector)> {
        let (name, window) = burn_window(burn_argument(expr)?)?;
        Some((slos.iter().find(|slo| &*slo.name == name)?, window))
    }

    /// Parses an expression that belongs to no rule file, into plain PromQL that can be evaluated.
    pub fn parse_query(text: &str, slos: &[Self], counting: Counting) -> Result<Expr, TextError> {
        let expr = parse(text)?;
        Features::Evaluable.check(&expr)?;
        Self::check_calls(&expr, &slos.iter().map(|slo| &*slo.name).collect::<Vec<_>>())?;
        Ok(Self::lower(slos, &expr, counting))
    }

    pub fn lower(slos: &[Self], expr: &Expr, counting: Counting) -> Expr {
        if slos.is_empty() {
            return expr.clone();
        }
        expr.rewritten(&mut |node| {
            Self::called_by(slos, node).map(|(slo, window)| slo.burn(window, counting, node.span))
        })
    }

    /// The eligible and the bad events of each `by` group in a window.
    pub fn counts(&self, range: DurationExpr, timing: &Timing, counting: Counting, span: Span) -> [Expr; 2] {
        let build = Build(span);
        let edges = if counting == Counting::Exact { Edges::Anchored } else { Edges::Plain };
        let total = |selector: &Selector| {
            let window =
                RangeSelector { selector: selector.clone(), range: range.clone(), edges, timing: timing.clone() };
            let increase = build.call("increase", [build.node(ExprKind::Range(window))]);
            build.aggregate(AggregateOp::Sum, Grouping::By(self.by.clone()), increase)
        };
        let (eligible, mut counted) = (total(&self.eligible), total(&self.counted));
        if self.counts_a_subset() {
            let none = build.arithmetic(build.number(0.0), Arithmetic::Mul, eligible.clone());
            counted = build.set(counted, SetOp::Or, Grouping::default(), none);
        }
        match self.counted_events {
            Counted::Bad => [eligible, counted],
            Counted::Good => [eligible.clone(), build.arithmetic(eligible, Arithmetic::Sub, counted)],
        }
    }

    pub fn selectors(&self) -> [&Selector; 2] {
        [&self.eligible, &self.counted]
    }

    /// Whether a missing `bad` or `good` series means that there were no such events.
    pub fn counts_a_subset(&self) -> bool {
        self.counted.narrows(&self.eligible)
    }

    fn burn(&self, window: &RangeSelector, counting: Counting, span: Span) -> Expr {
        use Arithmetic::{Div, Mul};
        let build = Build(span);
        let [eligible, bad] = self.counts(window.range.clone(), &window.timing, counting, span);
        let mut ratio = build.arithmetic(bad, Div, eligible.clone());
        if !self.counts_a_subset() {
            // A separate counter can move without eligible events. Times 0/0, that is NaN instead of infinite.
            ratio = build.arithmetic(ratio, Mul, build.arithmetic(eligible.clone(), Div, eligible));
        }
        // Not `round(x, 1e-9)`: that divides by 1 / 1e-9, which is not quite 1e9.
        let billionths =
            build.arithmetic(build.arithmetic(ratio, Div, build.number(self.budget)), Mul, build.number(1e9));
        build.arithmetic(build.call("round", [billionths]), Div, build.number(1e9))
    }
}

#[cfg(test)]
mod tests {
    use super::budget_of;

    #[test]
    fn every_spelling_of_an_objective_gives_the_decimal_budget() {
        assert_eq!(["99.9%", "99.9", "0.999", ".999", "99.90 %"].map(budget_of), [const { Ok(0.001) }; 5]);
        assert_eq!(["0.5%", "99"].map(budget_of), [Ok(0.995), Ok(0.01)]);
        assert!(["0", "1", "1.0", "100%", "101", "-5", "high", ""].iter().all(|text| budget_of(text).is_err()));
    }
}
