use crate::diagnostic::Level;
use crate::lint::{Check, Finding, Lint, Subject};
use crate::promql::{ExprKind, FunctionKind, RangeFn};

pub const LINT: Lint = Lint {
    name: "short-window",
    level: Level::Warning,
    summary: "a window is shorter than two scrapes, given `--scrape-interval`",
    why: "a rate needs two samples, so it is missing at some steps or at all of them",
    fix: "make the window at least four scrape intervals long",
    bad: "
# with --scrape-interval 1m
- record: job:requests:rate
  expr: sum(rate(requests_total[1m]))",
    good: "
# with --scrape-interval 1m
- record: job:requests:rate
  expr: sum(rate(requests_total[4m]))",
    check: Check::Rule(check),
};

fn check(subject: &Subject<'_>, found: &mut Vec<Finding>) {
    use RangeFn::{Changes, Delta, Deriv, Idelta, Increase, Irate, PredictLinear, Rate, Resets};
    let Some(interval) = subject.scrape_interval else { return };
    for node in subject.expr().descendants() {
        let ExprKind::Call(function, arguments) = node.kind() else { continue };
        let needs_two = matches!(
            function.kind,
            FunctionKind::Slo(_)
                | FunctionKind::Range(
                    Rate | Irate | Increase | Delta | Idelta | Deriv | PredictLinear | Changes | Resets
                )
        );
        if !needs_two {
            continue;
        }
        for argument in arguments {
            let ExprKind::Range(range) = argument.unparenthesized().kind() else { continue };
            let window = range.range.in_rule();
            let is_recorded = !subject.facts.recording_rules(&range.selector).is_empty();
            if window < interval.times(2) && !is_recorded {
                found.push(subject.finding(argument, format!("{window} is less than two scrapes of {interval}")));
            }
        }
    }
}
