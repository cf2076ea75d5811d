//! What matters of an `alertmanager.yml`. No address or secret is part of it.

use index_vec::IndexVec;

use super::calendar::Times;
use super::templates::FieldTemplate;
use crate::base::diagnostic::Location;
use crate::base::labels::{Labels, Matcher};
use crate::base::time::{Duration, Timestamp};
use crate::syntax::template::Library;

index_vec::define_index_type! {
    pub struct RouteId = u32;
}

index_vec::define_index_type! {
    pub struct ReceiverId = u32;
}

index_vec::define_index_type! {
    pub struct IntervalId = u32;
}

#[derive(Debug, Default)]
pub struct Config {
    /// A route comes before its children.
    pub routes: IndexVec<RouteId, Route>,
    pub receivers: IndexVec<ReceiverId, Receiver>,
    pub inhibit_rules: Vec<InhibitRule>,
    pub intervals: IndexVec<IntervalId, Interval>,
    /// What the template files define.
    pub library: Library,
    /// Whether only `AlertmanagerConfig` objects were given, so that the root route is the operator's default.
    pub is_root_assumed: bool,
    /// Whether it is in Helm values. A chart brings rules of its own, which routes and inhibitions may be for.
    pub is_of_chart: bool,
    /// What had to be assumed, in sentences.
    pub remarks: Vec<String>,
}

#[derive(Debug)]
pub struct Route {
    pub location: Location,
    pub parent: Option<RouteId>,
    pub children: Vec<RouteId>,
    pub matchers: Vec<Matcher>,
    /// Whether the last matcher is the one on `namespace` that the operator adds.
    pub is_confined: bool,
    /// Whether an alert that it takes is offered to its later siblings too.
    pub continues: bool,
    pub options: RouteOptions,
    /// Unlike its options, these are not inherited.
    pub muted_in: Vec<IntervalId>,
    pub active_in: Vec<IntervalId>,
}

/// What a route inherits from its parent unless it says otherwise.
#[derive(Clone, Debug)]
pub struct RouteOptions {
    pub receiver: ReceiverId,
    pub group_by: GroupBy,
    pub group_wait: Duration,
    pub group_interval: Duration,
    pub repeat_interval: Duration,
}

impl RouteOptions {
    /// Alertmanager's defaults.
    pub fn of_root(receiver: ReceiverId) -> Self {
        Self {
            receiver,
            group_by: GroupBy::Labels(Vec::new()),
            group_wait: Duration::from_millis(30_000),
            group_interval: Duration::minutes(5),
            repeat_interval: Duration::hours(4),
        }
    }
}

#[derive(Clone, Debug)]
pub enum GroupBy {
    Labels(Vec<String>),
    /// `...`
    All,
}

#[derive(Debug)]
pub struct Receiver {
    pub name: String,
    pub integrations: Vec<Integration>,
}

#[derive(Debug)]
pub struct Integration {
    /// `slack`
    pub kind: &'static str,
    pub sends_resolved: bool,
    pub templates: Vec<FieldTemplate>,
}

#[derive(Debug)]
pub struct InhibitRule {
    pub location: Location,
    pub source: Vec<Matcher>,
    pub target: Vec<Matcher>,
    pub equal: Vec<(String, Location)>,
}

#[derive(Debug)]
pub struct Interval {
    pub name: String,
    pub location: Location,
    pub times: Vec<Times>,
}

pub fn all_match(matchers: &[Matcher], labels: &Labels) -> bool {
    matchers.iter().all(|matcher| matcher.matches(labels))
}

impl GroupBy {
    pub fn key(&self, labels: &Labels) -> Labels {
        match self {
            Self::Labels(names) => labels.filtered(|name| names.iter().any(|kept| kept == name)),
            Self::All => labels.clone(),
        }
    }
}

impl Interval {
    pub fn contains(&self, time: Timestamp) -> bool {
        self.times.iter().any(|times| times.contains(time))
    }
}

impl Receiver {
    pub fn sends_resolved(&self) -> bool {
        self.integrations.iter().any(|integration| integration.sends_resolved)
    }
}

impl InhibitRule {
    /// What a source and a target must have in common.
    pub fn key(&self, labels: &Labels) -> Labels {
        labels.filtered(|name| self.equal.iter().any(|(equal, _)| equal == name))
    }
}

impl Config {
    pub const ROOT: RouteId = RouteId::from_raw_unchecked(0);

    pub fn receiver(&self, route: RouteId) -> &Receiver {
        &self.receivers[self.routes[route].options.receiver]
    }

    /// The routes at which an alert ends up.
    pub fn routes_of(&self, labels: &Labels) -> Vec<RouteId> {
        let mut found = Vec::new();
        self.descend(Self::ROOT, labels, &mut found);
        found
    }

    fn descend(&self, id: RouteId, labels: &Labels, found: &mut Vec<RouteId>) {
        let before = found.len();
        for &child in &self.routes[id].children {
            if all_match(&self.routes[child].matchers, labels) {
                self.descend(child, labels, found);
                if !self.routes[child].continues {
                    break;
                }
            }
        }
        if found.len() == before {
            found.push(id);
        }
    }

    /// `root > {severity="page"} > {team="db"}`. Routes with one path and one receiver share what they have sent.
    pub fn path(&self, id: RouteId) -> String {
        let route = &self.routes[id];
        let Some(parent) = route.parent else { return "root".to_owned() };
        let mut matchers: Vec<_> = route.matchers.iter().map(Matcher::to_string).collect();
        matchers.sort();
        format!("{} > {{{}}}", self.path(parent), matchers.join(", "))
    }
}
