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
use super::offer::Offer;
use super::outcome::{Delivery, Held, Hold, Notification, NotificationReason, Outcome};
use super::sender::{Known, Resend};
use super::templates::posts_anyway;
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
    /// The deliveries that the receiver takes to be firing, if it is one that hears of their ends.
    uncleared: BTreeMap<AlertId, Vec<usize>>,
}

/// What came of offering a group's alerts to its receiver.
struct Sending {
    /// When the same alerts would next be sent again.
    quiet_until: Timestamp,
    /// The index of a template failure for which some integration dropped the notification.
    dropped: Option<usize>,
    /// Whether some integration sent the alerts, now or before.
    is_known: bool,
}

#[derive(Clone, Copy)]
enum Member {
    Firing {
        /// The member's index among the deliveries.
        delivery: usize,
    },
    Resolved,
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
    muting: Muting<'a>,
    /// For each route, the first that has its path and its receiver, and so shares its logs.
    log_owners: IndexVec<RouteId, RouteId>,
    shares_logs: IndexVec<RouteId, bool>,
    groups: IndexVec<GroupId, Group>,
    group_ids: FxHashMap<(RouteId, Labels), GroupId>,
    /// One for each integration of the receiver.
    logs: FxHashMap<(RouteId, Labels), Vec<Log>>,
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
                uncleared: BTreeMap::new(),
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
                late_hold: None,
                held_resolve: None,
                cleared: None,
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
        let mut passed = Vec::new();
        let mut steady_until = if self.shares_logs[route] { now } else { Timestamp::MAX };
        for (&alert, member) in &group.members {
            let status = self.muting.status(alert, route, now);
            steady_until = steady_until.min(status.until);
            match (status.held, *member) {
                (None, Member::Firing { delivery }) => {
                    passed.push(delivery);
                    contents.firing.push(alert);
                }
                (None, Member::Resolved) => contents.resolved.push(alert),
                (Some(held), Member::Firing { delivery }) => self.outcome.deliveries[delivery].add_hold(held),
                (Some(held), Member::Resolved) => {
                    if let Some(&last) = group.uncleared.get(&alert).and_then(|deliveries| deliveries.last()) {
                        self.outcome.deliveries[last].held_resolve.get_or_insert(held);
                    }
                }
            }
        }
        let mut has_failed = false;
        // Where all is held back, Alertmanager does not even look at its logs.
        if !contents.firing.is_empty() || !contents.resolved.is_empty() {
            let sending = self.notify(id, now, &contents);
            steady_until = steady_until.min(sending.quiet_until);
            has_failed = sending.dropped.is_some();
            self.note_sending(id, now, &contents, &passed, &sending);
        }
        let group = &mut self.groups[id];
        // After a failure, the resolved alerts stay for the next try.
        group.members.retain(|_, member| has_failed || matches!(member, Member::Firing { .. }));
        group.last_tick = Some(now);
        group.next_tick = Timestamp::MAX;
        if !group.members.is_empty() && steady_until < Timestamp::MAX {
            let tick = group.tick_from(steady_until, self.config.routes[route].options.group_interval);
            self.wake(id, tick);
        }
    }

    /// `passed` has the deliveries of the firing alerts in `contents`.
    fn note_sending(&mut self, id: GroupId, now: Timestamp, contents: &Contents, passed: &[usize], sending: &Sending) {
        let group = &mut self.groups[id];
        let deliveries = &mut self.outcome.deliveries;
        if let (Some(failure), false) = (sending.dropped, sending.is_known) {
            let held = Held { since: now, hold: Hold::Template(failure), inhibitor: None };
            for &delivery in passed {
                deliveries[delivery].add_hold(held.clone());
            }
            for last in contents.resolved.iter().filter_map(|alert| group.uncleared.get(alert)?.last()) {
                deliveries[*last].held_resolve.get_or_insert_with(|| held.clone());
            }
            return;
        }
        let hears_ends = self.config.receiver(group.route).sends_resolved();
        for (&alert, &delivery) in contents.firing.iter().zip(passed) {
            if !std::mem::replace(&mut deliveries[delivery].has_passed, true) && hears_ends {
                group.uncleared.entry(alert).or_default().push(delivery);
            }
        }
    }

    fn notify(&mut self, id: GroupId, now: Timestamp, contents: &Contents) -> Sending {
        let group = &self.groups[id];
        let receiver = self.config.receiver(group.route);
        let repeat = self.config.routes[group.route].options.repeat_interval;
        let logs = self.logs.entry((self.log_owners[group.route], group.labels.clone())).or_default();
        logs.resize_with(receiver.integrations.len(), Log::default);
        let offer = Offer { now, receiver, group_labels: &group.labels, contents, alerts: self.alerts };
        let mut sending = Sending { quiet_until: Timestamp::MAX, dropped: None, is_known: false };
        let mut sent: Option<Notification> = None;
        // Those that send the resolved alerts too come first, since the fullest notification is the one that is kept.
        let mut integrations: Vec<_> = receiver.integrations.iter().zip(logs).collect();
        integrations.sort_by_key(|(integration, _)| !integration.sends_resolved);
        for (integration, log) in integrations {
            let reason = log.reason(now, contents, integration.sends_resolved, repeat);
            let to_send = reason.filter(|it| integration.sends_resolved || *it != NotificationReason::AllResolved);
            if let Some(reason) = to_send {
                let failure = offer.failure(integration, &self.config.library, &mut self.outcome.template_failures);
                if failure.is_some() && !posts_anyway(integration.kind) {
                    sending.dropped = sending.dropped.or(failure);
                    sending.quiet_until = sending.quiet_until.min(log.forgotten_after(now).unwrap_or(Timestamp::MAX));
                    continue;
                }
                sent.get_or_insert_with(|| offer.notification(reason, integration)).integrations.push(integration.kind);
            }
            // Even an integration that will not send that all is resolved takes note.
            if reason.is_some() {
                log.record(now, contents, repeat);
            }
            if !contents.firing.is_empty() {
                sending.is_known = true;
                sending.quiet_until = sending.quiet_until.min(log.quiet_until(repeat).unwrap_or(Timestamp::MAX));
            }
        }
        if let Some(notification) = sent {
            sending.is_known = true;
            self.add_notification(id, notification, contents);
        }
        sending
    }

    fn add_notification(&mut self, id: GroupId, notification: Notification, contents: &Contents) {
        let now = notification.time;
        let group = &mut self.groups[id];
        let deliveries = &mut self.outcome.deliveries;
        for &alert in &contents.firing {
            if let Member::Firing { delivery } = group.members[&alert]
                && let delivery @ Delivery { told: None, .. } = &mut deliveries[delivery]
            {
                delivery.told = Some(now);
                let late = self.muting.pending_inhibition(alert, now);
                delivery.late_hold = late.filter(|held| held.since < delivery.firing.to);
            }
        }
        let mut cleared = Vec::new();
        if !notification.resolved.is_empty() {
            for of_alert in contents.resolved.iter().filter_map(|alert| group.uncleared.remove(alert)) {
                if let Some(&last) = of_alert.last() {
                    deliveries[last].held_resolve = None;
                }
                cleared.extend(of_alert);
            }
        }
        if notification.reason == NotificationReason::AllResolved {
            cleared.extend(std::mem::take(&mut group.uncleared).into_values().flatten());
        }
        for delivery in cleared {
            deliveries[delivery].cleared = Some(now);
        }
        self.size += LISTED_PER_ITEM / 3 + notification.firing.len() + notification.resolved.len();
        self.outcome.notifications.push(notification);
    }
}

impl Group {
    /// The first tick at or after `time` that has not been taken.
    fn tick_from(&self, time: Timestamp, interval: Duration) -> Timestamp {
        let earliest = self.last_tick.map_or(self.first_tick, |last| last + interval).max(time);
        self.first_tick + ((Timestamp::EPOCH + (earliest - self.first_tick)).ceil_to(interval) - Timestamp::EPOCH)
    }
}
