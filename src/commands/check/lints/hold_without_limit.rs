use crate::base::diagnostic::Level;
use crate::commands::check::{Check, Finding, Lint, Subject};
use crate::model::rules::Latch;

pub const LINT: Lint = Lint {
    name: "hold-without-limit",
    level: Level::Note,
    summary: "a hold has no `max_hold`",
    why: "if the series go away for good, as when a service is retired, the alert is held for ever",
    fix: "set `max_hold`",
    bad: "
- alert: CheckoutBurn
  expr: burn(checkout[1h]) >= 14.4 and burn(checkout[5m]) >= 14.4
  latch: true",
    good: "
- alert: CheckoutBurn
  expr: burn(checkout[1h]) >= 14.4 and burn(checkout[5m]) >= 14.4
  latch: true
  max_hold: 6h",
    check: Check::Rule(check),
};

fn check(subject: &Subject<'_>, found: &mut Vec<Finding>) {
    let Some(policy) = subject.policy() else { return };
    if policy.holds() && policy.max_hold.is_none() && policy.latch != Some(Latch::Reset) {
        let key = if policy.latch.is_some() { "latch" } else { "on_unknown" };
        found.push(subject.finding_at_key(key, "nothing limits how long this alert is held"));
    }
}
