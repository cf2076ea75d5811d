use crate::base::diagnostic::Level;
use crate::commands::check::{Check, Finding, Lint, Subject};
use crate::syntax::promql::{DEFAULT_LOOKBACK, ExprKind};

pub const LINT: Lint = Lint {
    name: "stale-record",
    level: Level::Warning,
    summary: "a rule reads a series that is recorded less often than every five minutes",
    why: "a sample is found for only five minutes, so between evaluations the series is missing and the alert resolves",
    fix: "read it with `last_over_time` over more than its interval, or record it more often",
    bad: "
# in a group with `interval: 1h`:
#   - record: disk:free:hourly
- alert: DiskFull
  expr: disk:free:hourly < 1e9",
    good: "
- alert: DiskFull
  expr: last_over_time(disk:free:hourly[2h]) < 1e9",
    check: Check::Rule(check),
};

fn check(subject: &Subject<'_>, found: &mut Vec<Finding>) {
    let analysis = subject.facts.analysis;
    let own = analysis.group(subject.facts.id);
    for &node in &subject.nodes {
        let ExprKind::Instant(selector, _) = node.kind() else { continue };
        let Some(name) = selector.metric_name().filter(|name| !analysis.writers().recording(name).is_empty()) else {
            continue;
        };
        let groups: Vec<_> = subject.facts.recording_rules(selector).into_iter().map(|id| analysis.group(id)).collect();
        let shortest = groups.iter().map(|group| group.interval).min().flatten();
        // In one group, the reader runs just after the writer.
        if let Some(interval) =
            shortest.filter(|it| *it > DEFAULT_LOOKBACK && !groups.iter().any(|group| std::ptr::eq(*group, own)))
        {
            let finding = subject.finding(node, format!("`{name}` is recorded only every {interval}")).about(name);
            found.push(finding.proved_if(analysis.bears_on_an_alert(subject.facts.id)));
        }
    }
}
