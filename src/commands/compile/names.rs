//! Names for helper rules, as `level:metric:operation`.
//!
//! Files are compiled one at a time but share a server, so each name has a digest of what it stands for.

use crate::base::time::Duration;
use crate::model::rules::{Events, Group, Rule, Slo};

pub struct AlertNames(String);

impl AlertNames {
    /// The expression is left out of the digest, so that a new threshold does not drop a hold.
    /// `ordinal` counts the earlier rules of the group that have this one's name and labels.
    pub fn new(rule: &Rule, group: &Group, ordinal: usize) -> Self {
        Self(stem(&rule.name, &format!("{:?}", (&*group.name, rule.label_pairs(), ordinal))))
    }

    pub fn of(&self, operation: &str) -> String {
        format!("alert:{}:{operation}", self.0)
    }

    pub fn has(&self, metric: &str) -> bool {
        metric.starts_with(&self.of(""))
    }
}

/// Names a recorded window. The name depends on the group, because another group records its windows at other times.
pub fn burn_rate(slo: &Slo, window: Duration, group: &Group) -> String {
    let events = match &slo.events {
        Events::Counters(counters) => format!("{} {}", counters.eligible, counters.counted),
        Events::Latency(latency) => format!("{} {}", latency.native, latency.under),
    };
    let definition = format!("{} {} {events} {}", &*group.name, slo.budget, slo.by.join(","));
    format!("slo:{}:burnrate{window}", stem(&slo.name, &definition))
}

fn stem(name: &str, details: &str) -> String {
    // FNV-1a, because the names must not change with the compiler or the platform.
    let digest = name
        .bytes()
        .chain(details.bytes())
        .fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    format!("{}_{:06x}", name.replace(|c: char| !c.is_ascii_alphanumeric(), "_"), digest >> 8)
}
