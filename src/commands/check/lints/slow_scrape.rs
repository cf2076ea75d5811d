use crate::base::diagnostic::Level;
use crate::base::time::Duration;
use crate::commands::check::{Check, Evidence, Finding, Lint, Subject};
use crate::model::analysis::Facts;
use crate::syntax::promql::{
    AggregateOp, Arithmetic, Binary, BinaryOp, Build, Comparison, DEFAULT_LOOKBACK, Expr, ExprKind, FunctionKind,
    Grouping, Selector, SetOp,
};

pub const LINT: Lint = Lint {
    name: "slow-scrape",
    level: Level::Warning,
    summary: "samples are too far apart for `for` ever to pass",
    why: "a sample is seen for five minutes, or for as long as its window, and each gap starts the wait again",
    fix: "read the metric with `last_over_time` and a window of two scrapes",
    bad: "
- alert: LicenceEnding
  expr: licence_days_left < 14
  for: 15m",
    good: "
- alert: LicenceEnding
  expr: last_over_time(licence_days_left[40m]) < 14
  for: 15m",
    check: Check::RuleOrData(check),
};

const USUAL_STEP: Duration = Duration::minutes(1);
/// Recording rules are followed so far.
const MOST_RULES_DEEP: usize = 3;

/// A selector without which the alert has no result.
struct Needed<'a> {
    selector: &'a Selector,
    /// For how long after its time one sample gives a result.
    seen_for: Duration,
}

fn check(subject: &Subject<'_>, evidence: Option<&Evidence<'_>>, found: &mut Vec<Finding>) {
    let Some(policy) = subject.policy().filter(|it| it.pending_for.is_positive()) else { return };
    if evidence.is_none() && subject.scrape_interval.is_none() {
        return;
    }
    let step = subject.facts.analysis.group(subject.facts.id).interval.unwrap_or(USUAL_STEP);
    for Needed { selector, seen_for } in needed(&subject.facts, Duration::ZERO, MOST_RULES_DEEP) {
        let Some(name) = selector.metric_name() else { continue };
        if !subject.is_scraped(selector) || seen_for > policy.pending_for {
            continue;
        }
        // A shorter gap may fall between two evaluations.
        let least_interval = seen_for + step;
        let interval = match evidence {
            Some(evidence) => real_interval(selector, least_interval, evidence),
            None => subject.scrape_interval,
        };
        let Some(interval) = interval.filter(|interval| *interval >= least_interval) else { continue };
        let message = format!(
            "`for: {}` never passes: `{name}` has a sample every {interval}, and each is seen for {seen_for}",
            policy.pending_for
        );
        let help = format!("read it as `last_over_time({selector}[{}])`", interval.times(2));
        let help = (seen_for == DEFAULT_LOOKBACK).then_some(help);
        // Under an aggregation, series that are scraped at different moments may fill each other's gaps.
        let is_proved = subject.facts.labels(subject.expr()).is_open();
        found.push(subject.finding_at_key("for", message).about(name).with_help(help).proved_if(is_proved));
        return;
    }
}

fn needed<'a>(facts: &Facts<'a>, windows_above: Duration, depth: usize) -> Vec<Needed<'a>> {
    let mut found = Vec::new();
    let mut stack = vec![(&facts.rule().expr.written, windows_above)];
    while let Some((node, above)) = stack.pop() {
        let windows = above + node.window().unwrap_or_default();
        if let Some(selector) = node.as_selector() {
            match &facts.sole_writers(selector)[..] {
                [] => found.push(Needed {
                    selector,
                    seen_for: if node.window().is_some() { windows } else { windows + DEFAULT_LOOKBACK },
                }),
                [writer] if depth > 0 => found.extend(needed(writer, windows, depth - 1)),
                _ => {}
            }
        }
        match node.kind() {
            ExprKind::Binary(Binary { op: BinaryOp::Set(SetOp::Or), .. }) => {}
            ExprKind::Binary(Binary { op: BinaryOp::Set(SetOp::Unless), lhs, .. }) => stack.push((lhs, windows)),
            ExprKind::Call(function, _)
                if matches!(
                    function.kind,
                    FunctionKind::Absent | FunctionKind::AbsentOverTime | FunctionKind::Slo(_)
                ) => {}
            kind => stack.extend(kind.children().map(|child| (child, windows))),
        }
    }
    found
}

/// The shortest mean interval of any series, if none ever has two samples within `least`.
fn real_interval(selector: &Selector, least: Duration, evidence: &Evidence<'_>) -> Option<Duration> {
    let build = Build::default();
    let count = |within| build.over_time("count_over_time", selector.clone(), within);
    // One cheap question settles it for a metric that is scraped as usual.
    if !evidence.ever_matches(selector)? || evidence.total(AggregateOp::Max, count(least))? > 1.0 {
        return None;
    }
    let all = evidence.history.length() + USUAL_STEP;
    let over_all = |function, expr: Expr| build.over_steps(function, expr, all, USUAL_STEP);
    let samples =
        build.binary(count(all), BinaryOp::Filter(Comparison::Greater), Grouping::default(), build.number(2.0));
    if evidence.total(AggregateOp::Max, over_all("max_over_time", count(least)))? > 1.0 {
        return None;
    }
    let times = build.call("timestamp", [build.instant(selector.clone())]);
    // A server may look back further than the default.
    let age = build.arithmetic(build.call("time", []), Arithmetic::Sub, times.clone());
    if evidence.total(AggregateOp::Max, over_all("max_over_time", age))? > DEFAULT_LOOKBACK.seconds() {
        return None;
    }
    let length =
        build.arithmetic(over_all("max_over_time", times.clone()), Arithmetic::Sub, over_all("min_over_time", times));
    let gaps = build.arithmetic(samples, Arithmetic::Sub, build.number(1.0));
    let seconds = evidence.total(AggregateOp::Min, build.arithmetic(length, Arithmetic::Div, gaps))?;
    Duration::from_seconds(seconds.round())
}
