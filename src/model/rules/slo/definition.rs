//! SLOs, and `burn()` and its siblings rewritten into plain PromQL.

use super::latency::Latency;
use super::latency_counts::latency_counts;
use super::window::{EventCounts, SloWindow};
use crate::base::diagnostic::{Span, TextError, did_you_mean};
use crate::base::labels::{METRIC_NAME, Matcher};
use crate::base::time::Duration;
use crate::model::rules::field::Field;
use crate::syntax::promql::{
    Arithmetic, Build, DurationExpr, Edges, Expr, ExprKind, Function, FunctionKind, Selector, SloFn, Timing,
};
use crate::syntax::yaml::Text;

#[derive(Clone, Debug)]
pub struct Slo {
    pub name: Text,
    /// `1 - objective`, taken in decimal.
    pub budget: f64,
    pub period: Duration,
    pub events: Events,
    pub by: Vec<String>,
    /// Labels for each rule that calls the SLO, and for the series that the SLO records.
    pub labels: Vec<Field>,
    pub is_recorded: bool,
}

#[derive(Clone, Debug)]
pub enum Events {
    Counters(Counters),
    Latency(Latency),
}

#[derive(Clone, Debug)]
pub struct Counters {
    pub eligible: Selector,
    /// The `bad` or the `good` selector.
    pub counted: Selector,
    pub counted_events: Counted,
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
    let units = match format!("{whole}{fraction}").parse::<u128>() {
        Ok(units) if fraction.len() <= 30 => units,
        Ok(_) | Err(_) => return Err(format!("`{objective}` is not an objective: write 99.9%, 99.9 or 0.999")),
    };
    let is_percent = objective.contains('%') || units > 10_u128.pow(fraction.len() as u32);
    let places = fraction.len() as u32 + if is_percent { 2 } else { 0 };
    let rest = 10_u128.pow(places).checked_sub(units).filter(|rest| *rest > 0 && units > 0);
    (rest.and_then(|rest| format!("{rest}e-{places}").parse().ok()))
        .ok_or_else(|| format!("the objective `{objective}` must be strictly between 0 and 100%"))
}

/// A call of `burn()` or one of its siblings.
pub struct SloCall<'a> {
    pub slo: &'a Slo,
    pub function: SloFn,
    /// For `budget_left`, the SLO's period.
    pub range: DurationExpr,
    pub timing: &'a Timing,
    /// Every node that it is lowered to has this span too.
    pub span: Span,
}

/// The function and the argument of such a call, if `expr` is one.
fn slo_call(expr: &Expr) -> Option<(SloFn, &'static str, &Expr)> {
    match expr.kind() {
        ExprKind::Call(Function { kind: FunctionKind::Slo(function), name, .. }, arguments) => {
            Some((*function, name, arguments.first()?))
        }
        _ => None,
    }
}

/// The SLO's name in `checkout[1h]` or `checkout`.
fn slo_name(argument: &Expr) -> Option<&str> {
    argument.unparenthesized().as_selector().filter(|selector| selector.0.len() == 1)?.metric_name()
}

impl SloCall<'_> {
    /// The eligible and the bad events of each `by` group.
    pub fn counts(&self, counting: Counting) -> EventCounts {
        self.slo.counts(self.range.clone(), self.timing, counting, self.span)
    }

    fn lowered(&self, counting: Counting) -> Expr {
        use Arithmetic::{Div, Mul, Sub};
        let build = Build(self.span);
        let EventCounts { eligible, bad } = self.counts(counting);
        let burn = || {
            let mut ratio = build.arithmetic(bad.clone(), Div, eligible.clone());
            if !self.slo.counts_a_subset() {
                // A separate counter can move without eligible events. Times 0/0, that is NaN instead of infinite.
                ratio = build.arithmetic(ratio, Mul, build.arithmetic(eligible.clone(), Div, eligible.clone()));
            }
            build.arithmetic(ratio, Div, build.number(self.slo.budget))
        };
        // Not `round(x, 1e-9)`: that divides by 1 / 1e-9, which is not quite 1e9.
        let to_nine_places = |value: Expr| {
            let billionths = build.arithmetic(value, Mul, build.number(1e9));
            build.arithmetic(build.call("round", [billionths]), Div, build.number(1e9))
        };
        match self.function {
            SloFn::Burn => to_nine_places(burn()),
            SloFn::BudgetLeft => to_nine_places(build.arithmetic(build.number(1.0), Sub, burn())),
            // A histogram's share times its total is a whole number only to within rounding.
            SloFn::BadEvents if self.slo.latency().is_some() => build.call("round", [bad, build.number(1e-6)]),
            SloFn::BadEvents => bad,
            // Where a histogram changes its form, only the bad events are NaN by themselves.
            SloFn::EligibleEvents if self.slo.latency().is_some() => {
                build.arithmetic(eligible, Arithmetic::Add, build.arithmetic(build.number(0.0), Mul, bad))
            }
            SloFn::EligibleEvents => eligible,
        }
    }
}

impl Slo {
    /// Checks that each call in `expr` names one of the file's SLOs.
    pub fn check_calls(expr: &Expr, names: &[&str]) -> Result<(), TextError> {
        for (function, called, argument) in expr.descendants().filter_map(slo_call) {
            let Some(name) = slo_name(argument) else {
                let what = match function {
                    SloFn::BudgetLeft => "an SLO's name, such as `checkout`",
                    SloFn::Burn | SloFn::BadEvents | SloFn::EligibleEvents => {
                        "an SLO's name and a window, such as `checkout[1h]`"
                    }
                };
                return Err(TextError::new(argument.span, format!("{called} takes {what}")));
            };
            if !names.contains(&name) {
                let help = did_you_mean(name, names.iter().copied()).unwrap_or("define it under `slos:`".to_owned());
                return Err(
                    TextError::new(argument.span, format!("no SLO named `{name}` is in this file")).with_help(help)
                );
            }
        }
        Ok(())
    }

    pub fn called_by<'a>(slos: &'a [Self], expr: &'a Expr) -> Option<SloCall<'a>> {
        let (function, _, argument) = slo_call(expr)?;
        let name = slo_name(argument)?;
        let slo = slos.iter().find(|slo| &*slo.name == name)?;
        let argument = argument.unparenthesized();
        let range =
            if let ExprKind::Range(window) = argument.kind() { window.range.clone() } else { slo.period.into() };
        Some(SloCall { slo, function, range, timing: argument.timing()?, span: expr.span })
    }

    /// The SLO's name as the argument of a call.
    pub fn argument(&self) -> Selector {
        Selector(vec![Matcher::equal(METRIC_NAME, &self.name)])
    }

    pub fn lower(slos: &[Self], expr: &Expr, counting: Counting) -> Expr {
        if slos.is_empty() {
            return expr.clone();
        }
        expr.rewritten(&mut |node| Self::called_by(slos, node).map(|call| call.lowered(counting)))
    }

    /// The eligible and the bad events of each `by` group in a window.
    pub fn counts(&self, range: DurationExpr, timing: &Timing, counting: Counting, span: Span) -> EventCounts {
        let edges = if counting == Counting::Exact { Edges::Anchored } else { Edges::Plain };
        let window = SloWindow { build: Build(span), range, edges, timing, by: &self.by };
        let counters = match &self.events {
            Events::Counters(counters) => counters,
            Events::Latency(latency) => return latency_counts(latency, &window),
        };
        let [eligible, mut counted] = [&counters.eligible, &counters.counted].map(|it| window.sum(window.increase(it)));
        if self.counts_a_subset() {
            counted = window.or_zero(counted, &eligible);
        }
        let bad = match counters.counted_events {
            Counted::Bad => counted,
            Counted::Good => window.build.arithmetic(eligible.clone(), Arithmetic::Sub, counted),
        };
        EventCounts { eligible, bad }
    }

    /// What the SLO counts and allows, as text that is equal for two SLOs that mean the same.
    #[cfg(feature = "cli")]
    pub fn meaning(&self) -> String {
        let counts = self.counts(self.period.into(), &Timing::default(), Counting::Exact, Span::default());
        format!("{} {} {}", counts.eligible, counts.bad, self.budget)
    }

    pub fn selectors(&self) -> [&Selector; 2] {
        match &self.events {
            Events::Counters(counters) => [&counters.eligible, &counters.counted],
            Events::Latency(latency) => [&latency.native, &latency.buckets],
        }
    }

    pub fn latency(&self) -> Option<&Latency> {
        if let Events::Latency(latency) = &self.events { Some(latency) } else { None }
    }

    /// Whether a missing `bad` or `good` series means that there were no such events.
    pub fn counts_a_subset(&self) -> bool {
        match &self.events {
            Events::Counters(counters) => counters.counted.narrows(&counters.eligible),
            Events::Latency(_) => true,
        }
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
