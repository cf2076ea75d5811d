use crate::base::diagnostic::Level;
use crate::commands::check::{Check, Finding, Lint, Subject};

pub const LINT: Lint = Lint {
    name: "missing-telemetry-pages",
    level: Level::Note,
    summary: "missing telemetry inherits a paging severity",
    why: "the companion alert takes the rule's labels, so a broken scrape wakes someone as an outage would",
    fix: "set `severity` under `missing_telemetry.labels`, even if it is the same",
    bad: "
- alert: CheckoutBurn
  expr: burn(checkout[1h]) >= 14.4 and burn(checkout[5m]) >= 14.4
  labels: {severity: page}
  missing_telemetry: true",
    good: "
- alert: CheckoutBurn
  expr: burn(checkout[1h]) >= 14.4 and burn(checkout[5m]) >= 14.4
  labels: {severity: page}
  missing_telemetry:
    labels: {severity: ticket}",
    check: Check::Rule(check),
};

fn check(subject: &Subject<'_>, found: &mut Vec<Finding>) {
    let Some((missing, severity)) = subject.rule.missing_telemetry().zip(subject.rule.label("severity")) else {
        return;
    };
    let pages =
        ["page", "paging", "crit", "emergency"].iter().any(|word| severity.text.to_lowercase().starts_with(word));
    if pages && missing.labels.iter().all(|label| &*label.name != "severity") {
        let message =
            format!("`{}` inherits the severity `{}`", subject.rule.missing_telemetry_name(), &*severity.text);
        found.push(subject.finding_at_key("missing_telemetry", message));
    }
}
