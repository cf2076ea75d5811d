use crate::base::diagnostic::Level;
use crate::base::labels::Matcher;
use crate::base::option_name::OptionName;
use crate::commands::check::{Check, Finding, Lint, Routing};
use crate::model::analysis::Presence;

pub const LINT: Lint = Lint {
    name: "equal-label-missing",
    level: Level::Warning,
    summary: "an inhibition's `equal` names a label that its alerts cannot have",
    why: "a label that both sides lack counts as equal, so a source inhibits more than was meant; \
          if only one side has it, nothing is inhibited",
    fix: "name a label that both sides keep; if Prometheus adds it, give it as an external label",
    bad: r#"
route:
  receiver: tickets
  group_wait: 2m
inhibit_rules:
  - source_matchers: [severity="page"]
    target_matchers: [severity="ticket"]
    equal: [job]"#,
    good: r#"
route:
  receiver: tickets
  group_wait: 2m
inhibit_rules:
  - source_matchers: [severity="page"]
    target_matchers: [severity="ticket"]
    equal: [service]"#,
    check: Check::Routing(check),
};

/// Whether some alerts are on this side of an inhibition, and none of them can have the label.
pub(super) fn lacks(routing: &Routing<'_>, side: &[Matcher], label: &str) -> bool {
    let alerts = routing.matching(side);
    !alerts.is_empty() && alerts.iter().all(|alert| *alert.labels.get(label) == Presence::Absent)
}

fn check(routing: &Routing<'_>, found: &mut Vec<Finding>) {
    if !routing.knows_alerts {
        return;
    }
    for rule in &routing.config.inhibit_rules {
        for (label, location) in &rule.equal {
            let whose = match (lacks(routing, &rule.source, label), lacks(routing, &rule.target, label)) {
                (true, true) => "neither the sources nor the targets of this inhibition",
                (true, false) => "no source of this inhibition",
                (false, true) => "no target of this inhibition",
                (false, false) => continue,
            };
            found.push(
                Finding::at(location.clone(), format!("{whose} can have the label `{label}`"))
                    .about(label)
                    .with_help(Some(format!("{}, with {}", LINT.fix, OptionName::ExternalLabels))),
            );
        }
    }
}
