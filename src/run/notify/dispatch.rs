//! Groups alerts, and looks at each group when its timer says so. Of the ticks of a timer, only those are taken at which
//! something may have changed, so the cost follows the alerts and the notifications.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::alerts::{Alert, AlertId, Alerts};
use super::config::{Config, RouteId};
use super::load::Alertmanager;
use super::log::{Contents, Log};
use super::muting::Muting;
use super::outcome::{Delivery, Notification, NotificationReason, Outcome};
use super::sender::{Known, Resend};
use crate::base::diagnostic::InputError;
use crate::base::labels::Labels;
use crate::base::period::Period;
use crate::base::room::check_room;
use crate::base::time::{Duration, Timestamp};

/// So many alerts in notifications take as much memory as a transition.
const LISTED_PER_ITEM: usize = 30;

index_vec::define_index_type! {
    struct GroupId = u32;
}

struct Group {
    route: RouteId,
    labels: Labels,
    /// Empty once all have resolved and been dealt with. Then its timer has stopped.
    members: BTreeMap<AlertId, Member>,
    first_tick: Timestamp,
    last_tick: Option<Timestamp>,
    /// The next that is worth taking.
    next_tick: Timestamp,
}

#[derive(Clone, Copy)]
enum Member {
    Firing {
        /// The member's index among the deliveries.
        delivery: usize,
    },
    Resolved,
}

/// Integrations that agree on `send_resolved` send the same.
#[derive(Default)]
struct Logs {
    with_resolved: Log,
    without_resolved: Log,
}

/// Alertmanager learns something about an alert.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Event {
    time: Timestamp,
    alert: AlertId,
    news: News,
    /// When the alert says that it began.
    starts_at: Timestamp,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum News {
    Ends,
    /// An alert that has ended is sent once more.
    StillResolved,
    Fires(Period),
}

struct Dispatcher<'a> {
    config: &'a Config,
    alerts: &'a Alerts,
    muting: Muting,
    /// For each route, the first that has its path and its receiver, and so shares its logs.
    log_owners: IndexVec<RouteId, RouteId>,
    shares_logs: IndexVec<RouteId, bool>,
    groups: IndexVec<GroupId, Group>,
    group_ids: FxHashMap<(RouteId, Labels), GroupId>,
    logs: FxHashMap<(RouteId, Labels), Logs>,
    timers: BinaryHeap<Reverse<(Timestamp, GroupId)>>,
    outcome: Outcome,
    /// How large the notifications are, and how large they were when room was last asked for.
    size: usize,
    size_with_room: usize,
}

/// What Alertmanager sends through `end`. A group that is looked at just as an alert changes sees the change.
pub fn simulate(alertmanager: &Alertmanager, alerts: &Alerts, end: Timestamp) -> Result<Outcome, InputError> {
    let mut events = Vec::new();
    for (alert, Alert { firings, resends, .. }) in alerts.0.iter_enumerated() {
        for &Known { period, starts_at } in firings {
            events.push(Event { time: period.from, alert, news: News::Fires(period), starts_at });
            events.push(Event { time: period.to, alert, news: News::Ends, starts_at });
        }
        for &Resend { time, starts_at } in resends {
            events.push(Event { time, alert, news: News::StillResolved, starts_at });
        }
    }
    events.retain(|event| event.time <= end);
    events.sort_unstable();
    let Some(first) = events.first() else { return Ok(Outcome::default()) };
    let mut dispatcher = Dispatcher::new(alertmanager, alerts, Period { from: first.time, to: end });
    let groups: IndexVec<AlertId, _> = alerts.0.iter().map(|alert| dispatcher.groups_of(&alert.labels)).collect();
    for event in events {
        dispatcher.take_ticks_before(event.time)?;
        for &group in &groups[event.alert] {
            dispatcher.receive(event, group);
        }
    }
    dispatcher.take_ticks_before(end + Duration::MILLISECOND)?;
    Ok(dispatcher.outcome)
}

impl<'a> Dispatcher<'a> {
    fn new(alertmanager: &'a Alertmanager, alerts: &'a Alerts, span: Period) -> Self {
        let config = &*alertmanager.config;
        let mut firsts = FxHashMap::default();
        let mut log_owners = IndexVec::new();
        let mut shares_logs = IndexVec::new();
        for (id, route) in config.routes.iter_enumerated() {
            let first = *firsts.entry((config.path(id), route.options.receiver)).or_insert(id);
            log_owners.push(first);
            shares_logs.push(first != id);
            shares_logs[first] |= first != id;
        }
        Self {
            config,
            alerts,
            muting: Muting::new(alertmanager, alerts, span),
            log_owners,
            shares_logs,
            groups: IndexVec::new(),
            group_ids: FxHashMap::default(),
            logs: FxHashMap::default(),
            timers: BinaryHeap::new(),
            outcome: Outcome::default(),
            size: 0,
            size_with_room: 0,
        }
    }

    fn groups_of(&mut self, labels: &Labels) -> Vec<GroupId> {
        let mut ids = Vec::new();
        for route in self.config.routes_of(labels) {
            let labels = self.config.routes[route].options.group_by.key(labels);
            let never = Timestamp::MAX;
            let new = || Group {
                route,
                labels: labels.clone(),
                members: BTreeMap::new(),
                first_tick: never,
                last_tick: None,
                next_tick: never,
            };
            ids.push(*self.group_ids.entry((route, labels.clone())).or_insert_with(|| self.groups.push(new())));
        }
        ids
    }

    fn receive(&mut self, Event { time, alert, news, starts_at }: Event, id: GroupId) {
        let group = &mut self.groups[id];
        let options = &self.config.routes[group.route].options;
        if group.members.is_empty() {
            // A new group does not wait for an alert that is older than the wait.
            group.first_tick = if starts_at + options.group_wait < time { time } else { time + options.group_wait };
            group.last_tick = None;
        }
        let due = group.tick_from(time, options.group_interval);
        if let News::Fires(firing) = news {
            group.members.insert(alert, Member::Firing { delivery: self.outcome.deliveries.len() });
            self.outcome.deliveries.push(Delivery {
                labels: self.alerts.0[alert].labels.clone(),
                firing,
                route: group.route,
                group_labels: group.labels.clone(),
                due,
                is_due_after_wait: due == group.first_tick,
                holds: Vec::new(),
                told: None,
                has_passed: false,
                has_integration: !self.config.receiver(group.route).integrations.is_empty(),
            });
        } else if news == News::Ends {
            group.members.insert(alert, Member::Resolved);
        } else {
            // Another rule may be sending the same alert as firing.
            group.members.entry(alert).or_insert(Member::Resolved);
        }
        self.wake(id, due);
    }

    fn wake(&mut self, id: GroupId, tick: Timestamp) {
        if tick < self.groups[id].next_tick {
            self.groups[id].next_tick = tick;
            self.timers.push(Reverse((tick, id)));
        }
    }

    fn take_ticks_before(&mut self, time: Timestamp) -> Result<(), InputError> {
        while let Some(&Reverse((tick, id))) = self.timers.peek().filter(|Reverse((tick, _))| *tick < time) {
            self.timers.pop();
            // A timer that was brought forward has left its old entry behind.
            if self.groups[id].next_tick == tick {
                self.flush(id, tick);
            }
            if self.size > self.size_with_room + self.size_with_room / 4 {
                self.size_with_room = self.size;
                let items = self.size / LISTED_PER_ITEM;
                check_room("Alertmanager", items.max(self.outcome.notifications.len()), "notifications")
                    .map_err(InputError::new)?;
            }
        }
        Ok(())
    }

    fn flush(&mut self, id: GroupId, now: Timestamp) {
        let group = &self.groups[id];
        let route = group.route;
        let mut contents = Contents::default();
        let mut steady_until = if self.shares_logs[route] { now } else { Timestamp::MAX };
        for (&alert, member) in &group.members {
            let status = self.muting.status(alert, route, now);
            steady_until = steady_until.min(status.until);
            match (status.hold, *member) {
                (None, Member::Firing { delivery }) => {
                    self.outcome.deliveries[delivery].has_passed = true;
                    contents.firing.push(alert);
                }
                (None, Member::Resolved) => contents.resolved.push(alert),
                (Some(hold), Member::Firing { delivery }) => {
                    let holds = &mut self.outcome.deliveries[delivery].holds;
                    if holds.last().is_none_or(|(_, last)| *last != hold) {
                        holds.push((now, hold));
                    }
                }
                (Some(_), Member::Resolved) => {}
            }
        }
        // Where all is held back, Alertmanager does not even look at its logs.
        if !contents.firing.is_empty() || !contents.resolved.is_empty() {
            steady_until = steady_until.min(self.notify(id, now, &contents));
        }
        let group = &mut self.groups[id];
        group.members.retain(|_, member| matches!(member, Member::Firing { .. }));
        group.last_tick = Some(now);
        group.next_tick = Timestamp::MAX;
        if !group.members.is_empty() && steady_until < Timestamp::MAX {
            let tick = group.tick_from(steady_until, self.config.routes[route].options.group_interval);
            self.wake(id, tick);
        }
    }

    /// Returns when the same firing alerts would next be sent again.
    fn notify(&mut self, id: GroupId, now: Timestamp, contents: &Contents) -> Timestamp {
        let group = &self.groups[id];
        let receiver = self.config.receiver(group.route);
        let repeat = self.config.routes[group.route].options.repeat_interval;
        let logs = self.logs.entry((self.log_owners[group.route], group.labels.clone())).or_default();
        let labels = |ids: &[AlertId]| ids.iter().map(|id| self.alerts.0[*id].labels.clone()).collect();
        let mut quiet_until = Timestamp::MAX;
        let mut sent: Option<Notification> = None;
        for (sends_resolved, log) in [(true, &mut logs.with_resolved), (false, &mut logs.without_resolved)] {
            let mut alike = receiver.integrations.iter().filter(|it| it.sends_resolved == sends_resolved).peekable();
            if alike.peek().is_none() {
                continue;
            }
            let reason = log.update(now, contents, sends_resolved, repeat);
            if !contents.firing.is_empty() {
                quiet_until = quiet_until.min(log.quiet_until(repeat).unwrap_or(Timestamp::MAX));
            }
            let Some(reason) = reason.filter(|it| sends_resolved || *it != NotificationReason::AllResolved) else {
                continue;
            };
            let notification = sent.get_or_insert_with(|| Notification {
                time: now,
                receiver: receiver.name.clone(),
                group_labels: group.labels.clone(),
                reason,
                firing: labels(&contents.firing),
                resolved: if sends_resolved { labels(&contents.resolved) } else { Vec::new() },
                integrations: Vec::new(),
            });
            notification.integrations.extend(alike.map(|integration| integration.kind));
        }
        if let Some(notification) = sent {
            for alert in &contents.firing {
                if let Member::Firing { delivery } = group.members[alert] {
                    self.outcome.deliveries[delivery].told.get_or_insert(now);
                }
            }
            self.size += LISTED_PER_ITEM / 3 + notification.firing.len() + notification.resolved.len();
            self.outcome.notifications.push(notification);
        }
        quiet_until
    }
}

impl Group {
    /// The first tick at or after `time` that has not been taken.
    fn tick_from(&self, time: Timestamp, interval: Duration) -> Timestamp {
        let earliest = self.last_tick.map_or(self.first_tick, |last| last + interval).max(time);
        self.first_tick + ((Timestamp::EPOCH + (earliest - self.first_tick)).ceil_to(interval) - Timestamp::EPOCH)
    }
}
