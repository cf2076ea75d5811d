use super::short_window::two_sample_windows;
use crate::base::diagnostic::Level;
use crate::base::time::Duration;
use crate::commands::check::{Check, Evidence, Finding, Lint, Subject};
use crate::syntax::promql::{AggregateOp, Build, RangeSelector};

pub const LINT: Lint = Lint {
    name: "sparse-window",
    level: Level::Warning,
    summary: "a window holds fewer than two of the real samples",
    why: "a rate needs two samples, so it is missing at some steps or at all of them",
    fix: "make the window at least four scrape intervals long",
    bad: "
- alert: Errors
  expr: rate(requests_total[1m]) > 10",
    good: "
- alert: Errors
  expr: rate(requests_total[5m]) > 10",
    check: Check::Data(check),
};

/// A longer window is not worth a question.
const LONGEST: Duration = Duration::minutes(30);

fn check(subject: &Subject<'_>, evidence: &Evidence<'_>, found: &mut Vec<Finding>) {
    for (node, range) in two_sample_windows(subject) {
        let Some(name) = range.selector.metric_name() else { continue };
        if subject.is_scraped(&range.selector)
            && evidence.metric_names().is_some_and(|all| all.contains(name))
            && let Some(interval) = too_long_interval(range, evidence)
        {
            let message =
                format!("{} is less than two scrapes: `{name}` has a sample about every {interval}", range.range);
            found.push(subject.finding(node, message).about(name));
        }
    }
}

/// The interval between samples, if it is too long for the window. The series with the most samples decides.
fn too_long_interval(range: &RangeSelector, evidence: &Evidence<'_>) -> Option<Duration> {
    let window = Some(range.range.in_rule()).filter(|window| *window <= LONGEST)?;
    let most = |within| {
        evidence.total(AggregateOp::Max, Build::default().over_time("count_over_time", range.selector.clone(), within))
    };
    let near = window.times(4);
    let in_near = most(near).filter(|count| *count <= 6.0)?;
    // Few samples may also be those of a series that has just begun, or has had a gap.
    let far = near.times(3).max(evidence.recent);
    let in_far = most(far).filter(|count| *count > in_near.max(1.0))?;
    let mean = far.seconds() / in_far;
    let interval = if in_near >= 2.0 { mean.min(near.seconds() / in_near) } else { mean };
    (1.8 * interval > window.seconds()).then(|| Duration(interval.round() as i64 * 1000))
}
