use crate::base::diagnostic::Level;
use crate::commands::check::{Check, Finding, Lint, Subject};

pub const LINT: Lint = Lint {
    name: "identical-windows",
    level: Level::Warning,
    summary: "the two windows of a pair are the same",
    why: "the short window is there to end the alert soon after the errors stop; a copy of the long one adds \
          nothing",
    fix: "make one window about a twelfth of the other",
    bad: "
- alert: CheckoutBurn
  expr: burn(checkout[1h]) >= 14.4 and burn(checkout[1h]) >= 14.4",
    good: "
- alert: CheckoutBurn
  expr: burn(checkout[1h]) >= 14.4 and burn(checkout[5m]) >= 14.4",
    check: Check::Rule(check),
};

fn check(subject: &Subject<'_>, found: &mut Vec<Finding>) {
    for pair in subject.burn.iter().flat_map(|burn| &burn.arms).flat_map(|arm| arm.windows(2)) {
        let (long, short) = (&pair[0].ratio, &pair[1].ratio);
        if let Some(window) = long.window
            && long.window == short.window
            && long.has_events_of(short)
        {
            found.push(subject.finding(pair[1].threshold.subject, format!("both windows of this pair are {window}")));
        }
    }
}
