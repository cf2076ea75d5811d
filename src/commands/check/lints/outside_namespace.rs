use crate::base::diagnostic::Level;
use crate::commands::check::{Check, Finding, Lint, Routing};
use crate::render::words::some_names;

pub const LINT: Lint = Lint {
    name: "outside-namespace",
    level: Level::Warning,
    summary: "the matcher that the operator adds to an AlertmanagerConfig shuts an alert out",
    why: "such a route takes only alerts whose `namespace` label is the object's own namespace",
    fix: "give the alert that label, or set the Alertmanager object's `alertmanagerConfigMatcherStrategy` to None",
    bad: r#"
apiVersion: monitoring.coreos.com/v1alpha1
kind: AlertmanagerConfig
metadata: {name: pages, namespace: ops}
spec:
  route:
    receiver: pager
    matchers: [{name: severity, value: page}]
  receivers: [{name: pager, pagerdutyConfigs: [{routingKey: {name: pagerduty, key: key}}]}]"#,
    good: r#"
apiVersion: monitoring.coreos.com/v1alpha1
kind: AlertmanagerConfig
metadata: {name: pages, namespace: ops}
spec:
  route: {receiver: pager}
  receivers: [{name: pager, pagerdutyConfigs: [{routingKey: {name: pagerduty, key: key}}]}]
---
apiVersion: monitoring.coreos.com/v1
kind: Alertmanager
metadata: {name: main, namespace: ops}
spec:
  alertmanagerConfigMatcherStrategy: {type: None}"#,
    check: Check::Routing(check),
};

fn check(routing: &Routing<'_>, found: &mut Vec<Finding>) {
    let config = routing.config;
    for (id, route) in config.routes.iter_enumerated() {
        let mut alerts = routing.shut_out_of(route);
        // One that somebody hears of by another route may not be meant for this one.
        alerts.retain(|alert| {
            route.matchers.len() > 1
                || alert.reach.destinations.iter().all(|it| config.receiver(it.route).integrations.is_empty())
        });
        let (false, Some(added)) = (alerts.is_empty(), route.matchers.last()) else { continue };
        let names = some_names(alerts.iter().map(|alert| alert.name.as_str()));
        let message = format!(
            "{names} never {} `{}`: the operator adds {added} to this route, and no such label is there",
            if alerts.len() == 1 { "reaches" } else { "reach" },
            config.receiver(id).name
        );
        found.push(Finding::at(route.location.clone(), message).about(&config.receiver(id).name));
    }
}
