use crate::base::diagnostic::Level;
use crate::commands::check::{Check, Finding, Lint, Subject};

pub const LINT: Lint = Lint {
    name: "single-window",
    level: Level::Note,
    summary: "a burn alert has one window",
    why: "a long window alone fires long after the errors stop, and a short one alone pages for a blip",
    fix: "require a long and a short window together",
    bad: "
- alert: CheckoutBurn
  expr: burn(checkout[1h]) >= 14.4",
    good: "
- alert: CheckoutBurn
  expr: burn(checkout[1h]) >= 14.4 and burn(checkout[5m]) >= 14.4",
    check: Check::Rule(check),
};

fn check(subject: &Subject<'_>, found: &mut Vec<Finding>) {
    for arm in subject.burn.iter().flat_map(|burn| &burn.arms) {
        if let [only] = &arm[..] {
            let message = match only.ratio.window {
                Some(window) => format!("this burn alert looks only at {window}"),
                None => "this burn alert looks at a ratio of gauges, over no window".to_owned(),
            };
            found.push(subject.finding(only.condition, message));
        }
    }
}
