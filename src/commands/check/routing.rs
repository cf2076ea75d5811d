//! Alertmanager's routes beside the alerts of some rule files: what the routing lints look at.

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::base::labels::{Labels, Matcher};
use crate::base::labels::{MatchOp, Shortlist};
use crate::base::time::Duration;
use crate::model::analysis::{Analysis, Deployment, PossibleLabels, Presence};
use crate::model::rules::{Rule, RuleFile, RuleId};
use crate::render::columns::wrap;
use crate::render::style::section;
use crate::run::notify::{Alertmanager, Config, InhibitRule, NAMESPACE, Reach, Route, could_match};
use crate::syntax::promql::Expr;

pub struct Routing<'a> {
    pub config: &'a Config,
    pub alerts: Vec<RoutedAlert<'a>>,
    /// Whether those are all the alerts that were given: there is some, and no rule file was invalid.
    pub knows_alerts: bool,
    /// Of the alerts, by their fixed labels.
    shortlist: Shortlist<String>,
}

pub struct RoutedAlert<'a> {
    pub name: String,
    pub id: RuleId,
    pub rule: &'a Rule,
    pub labels: PossibleLabels,
    pub reach: Reach,
    /// The longest window that it reads, itself or through records.
    pub window: Duration,
}

/// Where one alert can go, for the report.
#[derive(Serialize)]
pub struct Destinations {
    alert: String,
    file: String,
    line: usize,
    destinations: Vec<Destination>,
}

#[derive(Serialize)]
struct Destination {
    receiver: String,
    route: String,
    /// The line of the route in the configuration.
    line: usize,
    certain: bool,
    conditions: Vec<String>,
}

impl RoutedAlert<'_> {
    /// Whether this alert and `other` can have the same value of each label under the rule's `equal`.
    pub fn can_agree_with(&self, other: &Self, rule: &InhibitRule) -> bool {
        rule.equal.iter().all(|(name, _)| match (self.labels.get(name), other.labels.get(name)) {
            (Presence::Is(one), Presence::Is(another)) => one == another,
            (Presence::Absent, presence) | (presence, Presence::Absent) => *presence < Presence::Present,
            _ => true,
        })
    }

    pub fn pending_for(&self) -> Duration {
        self.rule.policy().map(|policy| policy.pending_for).unwrap_or_default()
    }
}

impl<'a> Routing<'a> {
    pub fn new(alertmanager: &'a Alertmanager, files: &'a [RuleFile], external: &Labels) -> Self {
        let config = &*alertmanager.config;
        let analysis = Analysis::new(files.iter().flat_map(|file| &file.groups), Deployment::Unknown);
        let of_rule = |id| {
            let rule = analysis.rule(id);
            let read = analysis.dependencies().closure([id]);
            let nodes = read.iter().flat_map(|id| analysis.rule(*id).expr.written.descendants());
            let window = nodes.filter_map(Expr::window).max().unwrap_or_default();
            let mut alerts = Vec::new();
            for name in rule.alert_names() {
                let labels = analysis.facts(id).alert_labels(&name, external);
                alerts.push(RoutedAlert { reach: Reach::of(config, &labels), name, id, rule, labels, window });
            }
            alerts
        };
        let alerts: Vec<_> = analysis.ids().collect::<Vec<_>>().into_par_iter().flat_map_iter(of_rule).collect();
        let shortlist = Shortlist::of(alerts.iter().map(|alert| alert.labels.fixed()));
        Self { config, knows_alerts: !alerts.is_empty(), alerts, shortlist }
    }

    /// The alerts that may satisfy all of `matchers`.
    pub fn matching(&self, matchers: &[Matcher]) -> Vec<&RoutedAlert<'a>> {
        let pinned = matchers.iter().filter(|it| it.op == MatchOp::Equal).map(|it| (&*it.name, &*it.value));
        let likely = self.shortlist.agreeing(pinned).into_iter().map(|place| &self.alerts[place]);
        likely.filter(|alert| could_match(&alert.labels, matchers)).collect()
    }

    /// The alerts that only the operator's matcher on `namespace` keeps from a route.
    pub fn shut_out_of(&self, route: &Route) -> Vec<&RoutedAlert<'a>> {
        let (true, Some((_, written))) = (route.is_confined, route.matchers.split_last()) else { return Vec::new() };
        let mut alerts = self.matching(written);
        alerts.retain(|alert| !could_match(&alert.labels, &route.matchers));
        // A route without matchers is there for its own namespace, and not for those of other teams.
        alerts.retain(|alert| !written.is_empty() || *alert.labels.get(NAMESPACE) == Presence::Absent);
        alerts
    }

    pub fn destinations(&self) -> Vec<Destinations> {
        let mut all = Vec::new();
        for alert in &self.alerts {
            let mut destinations = Vec::new();
            for it in &alert.reach.destinations {
                destinations.push(Destination {
                    receiver: self.config.receiver(it.route).name.clone(),
                    route: self.config.path(it.route),
                    line: self.config.routes[it.route].location.position().0,
                    certain: it.is_certain,
                    conditions: it.conditions.iter().map(Matcher::to_string).collect(),
                });
            }
            let location = &alert.rule.name.location;
            let file = location.source.name.clone();
            all.push(Destinations { alert: alert.name.clone(), file, line: location.position().0, destinations });
        }
        all
    }
}

/// The alerts that have the same destinations, and then those.
pub fn destinations_text(all: &[Destinations]) -> String {
    let mut groups: Vec<(Vec<String>, Vec<String>)> = Vec::new();
    let mut count_by_name = FxHashMap::<&str, usize>::default();
    for it in all {
        *count_by_name.entry(&it.alert).or_default() += 1;
    }
    for it in all {
        let ways = it.in_words();
        let name = if count_by_name[&*it.alert] > 1 {
            format!("{} ({}:{})", it.alert, it.file, it.line)
        } else {
            it.alert.clone()
        };
        match groups.iter_mut().find(|(known, _)| *known == ways) {
            Some((_, names)) => names.push(name),
            None => groups.push((ways, vec![name])),
        }
    }
    let mut lines = Vec::new();
    for (ways, names) in groups {
        lines.extend(wrap("", &names.join(", "), usize::MAX));
        lines.extend(ways.iter().flat_map(|destination| wrap("  to ", destination, usize::MAX)));
    }
    section("Where each alert can go", lines).unwrap_or_default()
}

impl Destinations {
    /// `db-pager, if team="db"` and `pager, otherwise`
    pub fn in_words(&self) -> Vec<String> {
        let all = &self.destinations;
        let has_one_receiver = all.iter().all(|it| it.receiver == all[0].receiver);
        let mut parts = Vec::new();
        for Destination { receiver, certain, conditions, .. } in all {
            let is_certain =
                *certain || has_one_receiver || all.iter().any(|it| it.certain && it.receiver == *receiver);
            let part = if is_certain {
                receiver.clone()
            } else if conditions.is_empty() {
                format!("{receiver}, otherwise")
            } else {
                format!("{receiver}, if {}", conditions.join(", "))
            };
            if !parts.contains(&part) {
                parts.push(part);
            }
        }
        parts
    }
}
