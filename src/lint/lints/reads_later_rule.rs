use crate::diagnostic::Level;
use crate::lint::{Finding, Lint, Subject};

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
    check,
};

fn check(subject: &Subject<'_>, found: &mut Vec<Finding>) {
    for node in subject.expr().descendants() {
        let Some(selector) = node.as_selector().filter(|selector| !subject.rule.records(selector)) else { continue };
        let later = subject.later.as_ptr_range();
        let writers = subject.scope.follow(selector, |rule| rule);
        if let Some(writer) = writers.into_iter().find(|rule| later.contains(&std::ptr::from_ref(*rule))) {
            let line = writer.name.location.position().0;
            found.push(
                subject.finding(node, format!("`{}` is recorded later in this group, on line {line}", &*writer.name)),
            );
        }
    }
}
