use rustc_hash::FxHashSet;

use crate::base::diagnostic::Level;
use crate::base::option_name::OptionName;
use crate::commands::check::{Check, Finding, Lint, Routing};
use crate::model::analysis::PossibleLabels;
use crate::run::notify::{Reach, RouteId, could_match};

pub const LINT: Lint = Lint {
    name: "unreachable-route",
    level: Level::Warning,
    summary: "no alert can reach a route of Alertmanager's",
    why: "whoever is behind this route is never notified by it",
    fix: "correct the matchers, or move the route before the one that takes its alerts; \
          if Prometheus adds the label, give it as an external label",
    bad: r#"
route:
  receiver: tickets
  routes:
    - matchers: [severity="critical"]
      receiver: pager"#,
    good: r#"
route:
  receiver: tickets
  routes:
    - matchers: [severity="page"]
      receiver: pager"#,
    check: Check::Routing(check),
};

fn check(routing: &Routing<'_>, found: &mut Vec<Finding>) {
    let config = routing.config;
    let by_any_alert: FxHashSet<_> = Reach::of(config, &PossibleLabels::ANY).entered.into_iter().collect();
    let by_these: FxHashSet<_> = routing.alerts.iter().flat_map(|alert| &alert.reach.entered).copied().collect();
    let is_reached = |id: RouteId| by_any_alert.contains(&id) && (!routing.knows_alerts || by_these.contains(&id));
    for (id, route) in config.routes.iter_enumerated() {
        // Of a branch that is out of reach, only the top is named.
        if is_reached(id) || !route.parent.is_some_and(is_reached) || !routing.shut_out_of(route).is_empty() {
            continue;
        }
        let why = if !could_match(&PossibleLabels::ANY, &route.matchers) {
            "its matchers contradict one another; those that `<<` brings in count too"
        } else if !by_any_alert.contains(&id) {
            "whatever it matches is taken by an earlier route, or kept out by one above it"
        } else if routing.alerts.iter().any(|alert| could_match(&alert.labels, &route.matchers)) {
            "those of these rules that it matches go another way first"
        } else {
            "none of these rules can give such labels"
        };
        let path = config.path(id);
        found.push(
            Finding::at(route.location.clone(), format!("no alert can reach {path}: {why}"))
                .about(&path)
                .proved_if(!config.is_of_chart || !by_any_alert.contains(&id))
                .with_help(Some(format!("{}, with {}", LINT.fix, OptionName::ExternalLabels))),
        );
    }
}
