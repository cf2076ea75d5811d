use crate::base::diagnostic::Level;
use crate::commands::check::{Check, Finding, Lint, Subject};
use crate::model::analysis::Facts;
use crate::model::rules::RuleId;

pub const LINT: Lint = Lint {
    name: "reads-later-rule",
    level: Level::Note,
    summary: "a rule reads a recording rule that is evaluated after it",
    why: "the rules of a group run in order, so it sees the previous evaluation's value and is one interval \
          late",
    fix: "move the recording rule above the rule that reads it",
    bad: "
- alert: ErrorsHigh
  expr: job:errors:rate5m > 1
- record: job:errors:rate5m
  expr: sum by (job) (rate(errors_total[5m]))",
    good: "
- record: job:errors:rate5m
  expr: sum by (job) (rate(errors_total[5m]))
- alert: ErrorsHigh
  expr: job:errors:rate5m > 1",
    check: Check::Rule(check),
};

fn check(subject: &Subject<'_>, found: &mut Vec<Finding>) {
    let Facts { analysis, id, .. } = subject.facts;
    let is_later = |writer: &RuleId| *writer > id && std::ptr::eq(analysis.group(*writer), analysis.group(id));
    for &node in &subject.nodes {
        let Some(selector) = node.as_selector().filter(|selector| selector.metric_name().is_some()) else { continue };
        let writers = subject.facts.recording_rules(selector);
        // Rules that read their own output mean to see the previous evaluation.
        if writers.contains(&id) {
            continue;
        }
        if let Some(writer) = writers.into_iter().find(is_later) {
            let name = &analysis.rule(writer).name;
            let line = name.location.position().0;
            found.push(subject.finding(node, format!("`{}` is recorded later in this group, on line {line}", &**name)));
        }
    }
}
