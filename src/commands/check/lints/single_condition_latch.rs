use crate::base::diagnostic::Level;
use crate::commands::check::{Check, Finding, Lint, Subject};
use crate::model::analysis::conditions;
use crate::model::rules::Latch;

pub const LINT: Lint = Lint {
    name: "single-condition-latch",
    level: Level::Warning,
    summary: "a latch has one condition",
    why: "all is clear as soon as that condition is false, so the latch holds only while data is missing",
    fix: "add a second window, give the latch a `clear:` threshold, or write `on_unknown: hold` if that is the \
          aim",
    bad: "
- alert: QueueDeep
  expr: queue_depth > 1000
  latch: true",
    good: "
- alert: QueueDeep
  expr: queue_depth > 1000
  latch: {clear: queue_depth < 100}
  max_hold: 6h",
    check: Check::Rule(check),
};

fn check(subject: &Subject<'_>, found: &mut Vec<Finding>) {
    let is_all_clear = subject.policy().is_some_and(|policy| policy.latch == Some(Latch::AllClear));
    if is_all_clear && conditions(subject.expr()).len() == 1 {
        found.push(subject.finding_at_key("latch", "this latch has only one condition to wait for"));
    }
}
