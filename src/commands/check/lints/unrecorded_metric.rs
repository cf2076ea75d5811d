use crate::base::diagnostic::Level;
use crate::commands::check::{Check, Finding, Lint, Subject};

pub const LINT: Lint = Lint {
    name: "unrecorded-metric",
    level: Level::Warning,
    summary: "a rule reads a window that is not recorded, although its siblings are",
    why: "the selector finds nothing, so its condition is never true",
    fix: "record it too, or read a window that is recorded",
    bad: "
- record: job:errors:rate5m
  expr: sum(rate(errors_total[5m]))
- alert: Errors
  expr: job:errors:rate1h > 1",
    good: "
- record: job:errors:rate1h
  expr: sum(rate(errors_total[1h]))
- alert: Errors
  expr: job:errors:rate1h > 1",
    check: Check::Rule(check),
};

fn check(subject: &Subject<'_>, found: &mut Vec<Finding>) {
    let facts = &subject.facts;
    for &node in &subject.nodes {
        let Some(selector) = node.as_selector() else { continue };
        // Scraped metrics have windows in their names too, as `node_load5m` might.
        let Some(name) = selector.metric_name().filter(|name| name.contains(':')) else { continue };
        if !facts.recording_rules(selector).is_empty() {
            continue;
        }
        let mut siblings = facts.analysis.sibling_windows(selector);
        siblings.retain(|(_, sibling)| !facts.recording_rules(sibling).is_empty());
        if let Some(sibling) = siblings.first().and_then(|(_, sibling)| sibling.metric_name()) {
            found.push(
                subject.finding(node, format!("no rule records `{name}`, though one records `{sibling}`")).about(name),
            );
        }
    }
}
