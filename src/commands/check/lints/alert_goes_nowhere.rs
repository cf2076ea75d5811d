use crate::base::diagnostic::Level;
use crate::commands::check::{Check, Finding, Lint, Routing};
use crate::model::analysis::Presence;
use crate::run::notify::Config;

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
    // These have a finding of their own.
    let shut_out: Vec<_> = routing.config.routes.iter().flat_map(|route| routing.shut_out_of(route)).collect();
    for alert in routing.alerts.iter().filter(|alert| !shut_out.iter().any(|other| std::ptr::eq(*other, *alert))) {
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
        let is_assumed = routing.config.is_root_assumed && alert.reach.destinations[0].route == Config::ROOT;
        let finding = Finding::at(alert.rule.name.location.clone(), message).about(&alert.name);
        let predicate = format!("reach only `{}`, which has no integration", first.name);
        found.push(finding.sharing(route.clone(), predicate).proved_if(!is_meant && !is_assumed));
    }
}
