use crate::base::diagnostic::Level;
use crate::base::time::Duration;
use crate::commands::check::routing::RoutedAlert;
use crate::commands::check::{Check, Finding, Lint, Routing};
use crate::render::words::some_names;
use crate::run::notify::InhibitRule;

pub const LINT: Lint = Lint {
    name: "late-inhibition",
    level: Level::Warning,
    summary: "an inhibition's source is always slower than its target",
    why: "when one failure sets off both, the target is sent while the source is still pending",
    fix: "shorten the source's `for`, or lengthen the target's `for` or its route's `group_wait`",
    bad: r#"
route:
  receiver: tickets
  group_wait: 30s
inhibit_rules:
  - source_matchers: [alertname="Down"]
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

/// A target that is sent before the quickest of its sources fires.
struct Race<'a> {
    source: &'a RoutedAlert<'a>,
    target: &'a RoutedAlert<'a>,
    group_wait: Duration,
}

impl<'a> Race<'a> {
    fn of(
        routing: &Routing<'_>,
        rule: &InhibitRule,
        sources: &[&'a RoutedAlert<'a>],
        target: &'a RoutedAlert<'a>,
    ) -> Option<Self> {
        let config = routing.config;
        let heard = target.reach.destinations.iter().filter(|it| !config.receiver(it.route).integrations.is_empty());
        let group_wait = heard.map(|it| config.routes[it.route].options.group_wait).max()?;
        let mut quickest: Option<&RoutedAlert<'_>> = None;
        for source in sources.iter().filter(|it| !std::ptr::eq(**it, target) && it.can_agree_with(target, rule)) {
            // A longer window delays the target by an amount that only data can tell.
            if source.window < target.window || source.pending_for() <= target.pending_for() + group_wait {
                return None;
            }
            if quickest.is_none_or(|so_far| source.pending_for() < so_far.pending_for()) {
                quickest = Some(source);
            }
        }
        Some(Self { source: quickest?, target, group_wait })
    }
}

fn check(routing: &Routing<'_>, found: &mut Vec<Finding>) {
    if !routing.knows_alerts {
        return;
    }
    for rule in &routing.config.inhibit_rules {
        let sources = routing.matching(&rule.source);
        let targets = routing.matching(&rule.target);
        let races: Vec<_> =
            targets.into_iter().filter_map(|target| Race::of(routing, rule, &sources, target)).collect();
        let Some((Race { source, target, group_wait }, others)) = races.split_first() else { continue };
        let [slow, quick] = [source, target].map(|alert| alert.pending_for());
        let mut message = format!(
            "{} comes {} too late to inhibit {}: its `for` of {slow} is longer than the target's of {quick} and a \
             group_wait of {group_wait}",
            source.name,
            slow - quick - *group_wait,
            target.name
        );
        if !others.is_empty() {
            message += &format!("; so it is for {}", some_names(others.iter().map(|race| race.target.name.as_str())));
        }
        found.push(Finding::at(rule.location.clone(), message).about(&format!("{} > {}", source.name, target.name)));
    }
}
