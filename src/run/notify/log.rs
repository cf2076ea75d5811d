//! What an integration has last sent of a group, and whether that calls for another notification.

use super::alerts::AlertId;
use super::outcome::NotificationReason;
use crate::base::time::{Duration, Timestamp};

/// Alertmanager's `--data.retention`.
pub const RETENTION: Duration = Duration::hours(120);
/// Alertmanager's `--data.maintenance-interval`. An entry that has expired is still used until it is swept up.
const SWEEP: Duration = Duration::minutes(15);

/// The alerts of a group that nothing holds back, in order.
#[derive(Clone, Default)]
pub struct Contents {
    pub firing: Vec<AlertId>,
    pub resolved: Vec<AlertId>,
}

struct Entry {
    time: Timestamp,
    forgotten_at: Timestamp,
    contents: Contents,
}

#[derive(Default)]
pub struct Log(Option<Entry>);

fn has_all(known: &[AlertId], ids: &[AlertId]) -> bool {
    ids.iter().all(|id| known.binary_search(id).is_ok())
}

impl Log {
    /// Why to notify, if at all.
    pub fn reason(
        &self,
        now: Timestamp,
        contents: &Contents,
        sends_resolved: bool,
        repeat: Duration,
    ) -> Option<NotificationReason> {
        let last = self.0.as_ref().filter(|last| now < last.forgotten_at && !last.contents.firing.is_empty());
        Some(match last {
            None if contents.firing.is_empty() => return None,
            None => NotificationReason::First,
            Some(last) if !has_all(&last.contents.firing, &contents.firing) => NotificationReason::NewAlerts,
            Some(_) if contents.firing.is_empty() => NotificationReason::AllResolved,
            Some(last) if sends_resolved && !has_all(&last.contents.resolved, &contents.resolved) => {
                NotificationReason::NewResolved
            }
            // An entry is made once a notification has gone out, so exactly `repeat` later is a moment too soon.
            Some(last) if now - last.time > repeat => NotificationReason::Repeat,
            Some(_) => return None,
        })
    }

    pub fn record(&mut self, now: Timestamp, contents: &Contents, repeat: Duration) {
        let forgotten_at = now + repeat.times(2).min(RETENTION) + SWEEP;
        self.0 = Some(Entry { time: now, forgotten_at, contents: contents.clone() });
    }

    /// When the last notification is forgotten, if that is still to come.
    pub fn forgotten_after(&self, now: Timestamp) -> Option<Timestamp> {
        self.0.as_ref().map(|last| last.forgotten_at).filter(|time| *time > now)
    }

    /// The time from which the same firing alerts would be notified again.
    pub fn quiet_until(&self, repeat: Duration) -> Option<Timestamp> {
        self.0.as_ref().map(|last| last.forgotten_at.min(last.time + repeat + Duration::MILLISECOND))
    }
}
