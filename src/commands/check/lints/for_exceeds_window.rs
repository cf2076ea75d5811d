use crate::base::diagnostic::Level;
use crate::commands::check::{Check, Finding, Lint, Subject};

pub const LINT: Lint = Lint {
    name: "for-exceeds-window",
    level: Level::Note,
    summary: "`for` is longer than the short window",
    why: "one quiet spell as long as the short window starts the wait again, so errors that come in bursts \
          spend the budget and never page",
    fix: "shorten `for`: the long window already filters blips",
    bad: "
- alert: CheckoutBurn
  expr: burn(checkout[1h]) >= 14.4 and burn(checkout[5m]) >= 14.4
  for: 15m",
    good: "
- alert: CheckoutBurn
  expr: burn(checkout[1h]) >= 14.4 and burn(checkout[5m]) >= 14.4
  for: 2m",
    check: Check::Rule(check),
};

fn check(subject: &Subject<'_>, found: &mut Vec<Finding>) {
    let pairs = subject.burn.iter().flat_map(|burn| &burn.arms).filter(|arm| arm.len() > 1);
    let shortest = pairs.flatten().filter_map(|window| window.ratio.window).min();
    if let Some((policy, window)) =
        subject.policy().zip(shortest).filter(|(policy, window)| policy.pending_for > *window)
    {
        found.push(
            subject.finding_at_key("for", format!("`for` is {}, and the short window {window}", policy.pending_for)),
        );
    }
}
