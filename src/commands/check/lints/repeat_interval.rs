use crate::base::diagnostic::Level;
use crate::commands::check::{Check, Finding, Lint, Routing};
use crate::run::notify::RETENTION;

pub const LINT: Lint = Lint {
    name: "repeat-interval",
    level: Level::Warning,
    summary: "a route's `repeat_interval` cannot be kept",
    why: "a group is looked at only once in each `group_interval`, and what was sent is forgotten after the retention",
    fix: "choose a `repeat_interval` from `group_interval` to 120h, or run Alertmanager with a longer retention",
    bad: "
route:
  receiver: tickets
  group_interval: 10m
  repeat_interval: 1m",
    good: "
route:
  receiver: tickets
  group_interval: 10m
  repeat_interval: 1h",
    check: Check::Routing(check),
};

fn check(routing: &Routing<'_>, found: &mut Vec<Finding>) {
    let config = routing.config;
    for (id, route) in config.routes.iter_enumerated() {
        let (repeat, turn) = (route.options.repeat_interval, route.options.group_interval);
        let inherited = route.parent.map(|parent| &config.routes[parent].options);
        if route.children.is_empty() && config.receiver(id).integrations.is_empty() {
            continue;
        }
        let finding = |message| Finding::at(route.location.clone(), message).about(&config.path(id));
        if repeat < turn && inherited.is_none_or(|it| (it.repeat_interval, it.group_interval) != (repeat, turn)) {
            let message = format!("reminders come every {turn}, the group_interval, and not every {repeat}");
            // A little less is the way to be reminded at every turn, as a dead man's switch needs.
            found.push(finding(message).proved_if(repeat.times(2) <= turn));
        } else if repeat > RETENTION && inherited.is_none_or(|it| it.repeat_interval != repeat) {
            found.push(finding(format!("reminders come after the default retention of 120h, and not after {repeat}")));
        }
    }
}
