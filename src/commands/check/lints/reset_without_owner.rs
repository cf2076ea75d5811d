use crate::base::diagnostic::Level;
use crate::commands::check::{Check, Finding, Lint, Subject};
use crate::model::rules::Latch;

pub const LINT: Lint = Lint {
    name: "reset-without-owner",
    level: Level::Warning,
    summary: "`until: reset` has no owner",
    why: "the alert fires until someone resets it, and nobody is named to do so",
    fix: "name the team in `owner`",
    bad: "
- alert: CheckoutBurn
  expr: burn(checkout[1h]) >= 14.4 and burn(checkout[5m]) >= 14.4
  latch: {until: reset}",
    good: "
- alert: CheckoutBurn
  expr: burn(checkout[1h]) >= 14.4 and burn(checkout[5m]) >= 14.4
  latch: {until: reset, owner: payments}",
    check: Check::Rule(check),
};

fn check(subject: &Subject<'_>, found: &mut Vec<Finding>) {
    if subject.policy().is_some_and(|policy| policy.latch == Some(Latch::Reset) && policy.owner.is_none()) {
        found.push(subject.finding_at_key("latch", "this latch waits for a reset, and has no owner"));
    }
}
