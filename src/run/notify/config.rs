//! What matters of an `alertmanager.yml`. No address or secret is part of it.

use index_vec::IndexVec;

use super::calendar::Times;
use crate::base::diagnostic::Location;
use crate::base::labels::{Labels, Matcher};
use crate::base::time::{Duration, Timestamp};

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
}

#[derive(Debug)]
pub struct Route {
    pub location: Location,
    pub parent: Option<RouteId>,
    pub children: Vec<RouteId>,
    pub matchers: Vec<Matcher>,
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

#[derive(Clone, Copy, Debug)]
pub struct Integration {
    /// `slack`
    pub kind: &'static str,
    pub sends_resolved: bool,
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

impl InhibitRule {
    /// What a source and a target must have in common.
    pub fn key(&self, labels: &Labels) -> Labels {
        labels.filtered(|name| self.equal.iter().any(|(equal, _)| equal == name))
    }

    /// An alert that is on both sides is not inhibited by another such, nor by itself.
    pub fn inhibits(&self, source: &Labels, target: &Labels) -> bool {
        let are_both_two_sided = all_match(&self.source, target) && all_match(&self.target, source);
        all_match(&self.source, source)
            && all_match(&self.target, target)
            && self.key(source) == self.key(target)
            && !are_both_two_sided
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
