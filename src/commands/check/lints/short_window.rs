use crate::base::diagnostic::Level;
use crate::commands::check::{Check, Finding, Lint, Subject};
use crate::syntax::promql::{Expr, ExprKind, FunctionKind, RangeFn, RangeSelector};

pub const LINT: Lint = Lint {
    name: "short-window",
    level: Level::Warning,
    summary: "a window is shorter than two scrapes, where the scrape interval is given",
    why: "a rate needs two samples, so it is missing at some steps or at all of them",
    fix: "make the window at least four scrape intervals long",
    bad: "
# scraped every 1m
- record: job:requests:rate
  expr: sum(rate(requests_total[1m]))",
    good: "
# scraped every 1m
- record: job:requests:rate
  expr: sum(rate(requests_total[4m]))",
    check: Check::Rule(check),
};

fn check(subject: &Subject<'_>, found: &mut Vec<Finding>) {
    let Some(interval) = subject.scrape_interval else { return };
    for (node, range) in two_sample_windows(subject) {
        let window = range.range.in_rule();
        if window < interval.times(2) && subject.facts.recording_rules(&range.selector).is_empty() {
            found.push(subject.finding(node, format!("{window} is less than two scrapes of {interval}")));
        }
    }
}

/// The windows of the functions that need two samples.
pub fn two_sample_windows<'a>(subject: &Subject<'a>) -> Vec<(&'a Expr, &'a RangeSelector)> {
    use RangeFn::{Changes, Delta, Deriv, Idelta, Increase, Irate, PredictLinear, Rate, Resets};
    let mut windows = Vec::new();
    for &node in &subject.nodes {
        let ExprKind::Call(function, arguments) = node.kind() else { continue };
        let needs_two = matches!(
            function.kind,
            FunctionKind::Slo(_)
                | FunctionKind::Range(
                    Rate | Irate | Increase | Delta | Idelta | Deriv | PredictLinear | Changes | Resets
                )
        );
        if needs_two
            && let Some(argument) = arguments.first()
            && let ExprKind::Range(range) = argument.unparenthesized().kind()
        {
            windows.push((argument, range));
        }
    }
    windows
}
