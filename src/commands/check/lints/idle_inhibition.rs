use super::equal_label_missing::lacks;
use crate::base::diagnostic::Level;
use crate::commands::check::{Check, Finding, Lint, Routing};

pub const LINT: Lint = Lint {
    name: "idle-inhibition",
    level: Level::Warning,
    summary: "an inhibition can never apply to these rules",
    why: "the alerts that it was meant to hold back are sent",
    fix: "correct its matchers or its `equal`, or check it together with the rules that it is for",
    bad: r#"
route:
  receiver: tickets
inhibit_rules:
  - source_matchers: [alertname="IsDown"]
    target_matchers: [alertname="Slow"]"#,
    good: r#"
route:
  receiver: tickets
  group_wait: 2m
inhibit_rules:
  - source_matchers: [alertname="Down"]
    target_matchers: [alertname="Slow"]"#,
    check: Check::Routing(check),
};

fn check(routing: &Routing<'_>, found: &mut Vec<Finding>) {
    if !routing.knows_alerts {
        return;
    }
    for rule in &routing.config.inhibit_rules {
        let [sources, targets] = [&rule.source, &rule.target].map(|side| routing.matching(side));
        let [source, target] = [&rule.source, &rule.target]
            .map(|side| side.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "));
        let is_missing =
            |(label, _): &(String, _)| lacks(routing, &rule.source, label) != lacks(routing, &rule.target, label);
        let why = if sources.is_empty() {
            format!("no alert can have {source}, as a source must")
        } else if targets.is_empty() {
            format!("no alert can have {target}, as a target must")
        } else if rule.equal.iter().any(is_missing)
            || sources.iter().any(|source| targets.iter().any(|target| source.can_agree_with(target, rule)))
        {
            continue;
        } else {
            let names: Vec<_> = rule.equal.iter().map(|(name, _)| name.as_str()).collect();
            format!("no source has the same `{}` as any target", names.join("` and `"))
        };
        let finding = Finding::at(rule.location.clone(), format!("this inhibition can never apply: {why}"));
        found.push(finding.about(&format!("{source} > {target}")).proved_if(!routing.config.is_of_chart));
    }
}
