use crate::base::diagnostic::Level;
use crate::commands::check::{Check, Finding, Lint, Routing};
use crate::model::analysis::Presence;

pub const LINT: Lint = Lint {
    name: "alert-goes-nowhere",
    level: Level::Warning,
    summary: "an alert reaches only receivers that have no integration",
    why: "nobody is notified when it fires",
    fix: "give it a route to a receiver that has an integration, or the labels that such a route matches",
    bad: r#"
route:
  receiver: "null""#,
    good: "
route:
  receiver: tickets",
    check: Check::Routing(check),
};

fn check(routing: &Routing<'_>, found: &mut Vec<Finding>) {
    for alert in &routing.alerts {
        let receivers: Vec<_> = alert.reach.destinations.iter().map(|it| routing.config.receiver(it.route)).collect();
        let Some(first) = receivers.first() else { continue };
        if receivers.iter().any(|receiver| !receiver.integrations.is_empty()) {
            continue;
        }
        let route = &routing.config.routes[alert.reach.destinations[0].route].location;
        let message =
            format!("{} reaches only `{}`, which has no integration, by the route at {route}", alert.name, first.name);
        // Such an alert is there to inhibit others, or to show that the pipeline works.
        let is_meant = *alert.labels.get("severity") == Presence::Is("none".to_owned());
        found.push(Finding::at(alert.rule.name.location.clone(), message).about(&alert.name).proved_if(!is_meant));
    }
}
