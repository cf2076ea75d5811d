//! A server's settings and loaded groups. What is `None` could not be learned.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::fingerprint::Fingerprint;
use super::relabel::Relabel;
use crate::base::labels::Labels;
use crate::base::time::{Duration, Timestamp};
use crate::model::rules::{Group, Rule};

/// Saved series hold this as JSON, so a field may be added but never renamed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ServerFacts {
    /// `evaluation_interval`
    pub interval: Option<Duration>,
    /// `rule_query_offset`
    pub query_offset: Option<Duration>,
    pub external_labels: Option<Labels>,
    /// `alert_relabel_configs`
    pub relabeling: Vec<Relabel>,
    /// By the job's name.
    pub scrape_intervals: BTreeMap<String, Duration>,
    /// `--query.lookback-delta`
    pub lookback: Option<Duration>,
    /// `--rules.alert.resend-delay`
    pub resend_delay: Option<Duration>,
    /// `--rules.alert.for-outage-tolerance`
    pub outage_tolerance: Option<Duration>,
    /// `--rules.alert.for-grace-period`
    pub grace_period: Option<Duration>,
    /// When the process that answered began.
    pub started: Option<Timestamp>,
    /// When it last loaded its configuration.
    pub reloaded: Option<Timestamp>,
    /// By name, which groups of different files may share. Empty if the server has no rules, or does not list them.
    pub groups: BTreeMap<String, Vec<LoadedGroup>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LoadedGroup {
    pub file: String,
    pub interval: Duration,
    pub phase: Option<Phase>,
    pub rules: Vec<LoadedRule>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LoadedRule {
    pub name: String,
    /// `None` if burnlatch cannot read the rule.
    pub fingerprint: Option<Fingerprint>,
}

/// Where in each interval a group runs.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// Prometheus runs a group this many nanoseconds after the epoch, modulo its interval.
    Hash(u64),
    /// The group was seen to run at this time.
    Seen(Timestamp),
}

impl Phase {
    /// A moment at which a group with this interval runs.
    pub fn origin(self, interval: Duration) -> Timestamp {
        const NANOS_PER_MILLI: u64 = 1_000_000;
        match self {
            Self::Hash(hash) => Timestamp::from_millis((hash / NANOS_PER_MILLI) as i64 % interval.millis().max(1)),
            Self::Seen(time) => time,
        }
    }
}

impl ServerFacts {
    /// Prometheus's default for `--rules.alert.for-outage-tolerance`. A compiled hold outlasts as long an outage.
    pub const USUAL_OUTAGE_TOLERANCE: Duration = Duration::hours(1);
    /// Prometheus's default for `--rules.alert.for-grace-period`.
    pub const USUAL_GRACE_PERIOD: Duration = Duration::minutes(10);
    /// A server evaluates rules as soon as it is ready, and finds its targets and its Alertmanagers so much later.
    pub const DISCOVERY_DELAY: Duration = Duration(5000);

    /// When the server began to evaluate, if it was started just before its `first_sample`.
    #[cfg(feature = "http")]
    pub fn ready_before(&self, first_sample: Timestamp) -> Option<Timestamp> {
        let started = self.started.filter(|started| *started <= first_sample)?;
        // It loads its configuration once it has opened its storage.
        let ready = self.reloaded.filter(|reloaded| *reloaded <= first_sample).unwrap_or(started).max(started);
        let longest_wait = Self::DISCOVERY_DELAY.times(2) + *self.scrape_intervals.values().max()?;
        (first_sample - ready <= longest_wait).then_some(ready)
    }

    /// The loaded group that `group` is a version of.
    pub fn loaded_group(&self, group: &Group) -> Option<&LoadedGroup> {
        let same_name = self.groups.get(&*group.name)?;
        if let [only] = &same_name[..] {
            return Some(only);
        }
        let file_name = Path::new(&group.name.location.source.name).file_name();
        let likeness = |loaded: &&LoadedGroup| {
            let is_shared = |rule: &&Rule| loaded.rules.iter().any(|other| other.name == rule.name());
            (group.rules.iter().filter(is_shared).count(), Path::new(&loaded.file).file_name() == file_name)
        };
        same_name.iter().max_by_key(likeness)
    }

    /// Each loaded rule, with its group.
    pub fn rules(&self) -> impl Iterator<Item = (&LoadedGroup, &LoadedRule)> {
        self.groups.values().flatten().flat_map(|group| group.rules.iter().map(move |rule| (group, rule)))
    }
}
