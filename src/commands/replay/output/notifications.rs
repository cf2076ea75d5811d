//! Who was notified, why and when, and of what nobody was.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::spread;
use crate::base::characters::printable;
use crate::base::number::{counted, grouped};
use crate::base::option_name::OptionName;
use crate::base::time::Duration;
use crate::commands::replay::Report;
use crate::commands::replay::receivers::{DAYTIME, ReceiverSummary, RoutedFiring};
use crate::render::columns::{Length, fit, padded, table, width, wrap};
use crate::render::style::{BOLD, DIM, paint, section};
use crate::render::times::{TimeFormat, rough};
use crate::run::notify::{Fate, Notification, NotificationReason, selector_of};

const MOST_RECEIVERS: usize = 8;
const MOST_LISTED: usize = 30;
const WIDEST_RECEIVER: usize = 24;

pub fn reason(reason: NotificationReason) -> String {
    reason.word().replace('_', " ")
}

/// Above `Counts::columns`.
pub fn header() -> Vec<String> {
    ["receiver", "firing", "at night"]
        .map(str::to_owned)
        .into_iter()
        .chain(NotificationReason::ALL.map(reason))
        .collect()
}

pub fn fate(fate: Fate) -> &'static str {
    match fate {
        Fate::Sent => "sent",
        Fate::KnownAlready => "back too soon for the break to be sent",
        Fate::Inhibited => "inhibited",
        Fate::Silenced => "silenced",
        Fate::Muted => "muted by a time interval",
        Fate::TemplateFailed => "dropped, as a template failed",
        Fate::OverBeforeGroupWait => "over before group_wait",
        Fate::OverBeforeGroupInterval => "over before group_interval",
        Fate::NoIntegration => "sent nowhere, as the receiver has no integration",
        Fate::NotYetDue => "not yet due at the end",
    }
}

/// The report's first section, if Alertmanager took part.
pub fn summary(report: &Report, length: Length) -> Option<String> {
    let mut text: String = wrap("", &headline(report)?, 2).into_iter().map(|line| paint(BOLD, line) + "\n").collect();
    let mut lines = table(&receiver_rows(&report.receivers, length));
    if let Some(header) = lines.first_mut() {
        *header = paint(DIM, &*header);
    }
    lines.extend(remarks(report, length).iter().flat_map(|remark| wrap("- ", remark, length.at_most(4).max(3))));
    for line in lines {
        text += &format!("  {line}\n");
    }
    Some(text)
}

pub fn headline(report: &Report) -> Option<String> {
    let all = report.notifications.as_ref()?.len();
    let of_firing: usize = report.receivers.iter().map(|receiver| receiver.counts.of_firing).sum();
    let at_night: usize = report.receivers.iter().map(|receiver| receiver.counts.of_firing_at_night).sum();
    let night = format!("{}:00 to {:02}:00 {}", DAYTIME.end, DAYTIME.start, report.zone.name());
    Some(format!(
        "{} of something firing, {} at night ({night}), and {}",
        counted(of_firing, "notification"),
        grouped(at_night as f64),
        counted(all - of_firing, "all-clear")
    ))
}

/// What kept firings from their receivers, and then the mishaps.
pub fn remarks(report: &Report, length: Length) -> Vec<String> {
    let mut remarks = unsent(&report.receivers, length);
    let mut by_kind = BTreeMap::<_, Vec<_>>::new();
    for mishap in &report.mishaps {
        by_kind.entry(mishap.kind).or_default().push(mishap.message.clone());
    }
    for mut messages in by_kind.into_values() {
        let others = messages.split_off(messages.len().min(length.at_most(1)));
        if let (Some(last), false) = (messages.last_mut(), others.is_empty()) {
            *last += &format!(
                " There {} like it.",
                if others.len() == 1 { "is 1 more".to_owned() } else { format!("are {} more", others.len()) }
            );
        }
        remarks.extend(messages);
    }
    remarks
}

/// The header, and the busiest first. Those that no alert was routed to are left out, unless all is shown.
pub fn receiver_rows(receivers: &[ReceiverSummary], length: Length) -> Vec<Vec<String>> {
    let is_shown = |it: &&ReceiverSummary| it.counts.notifications + it.firings.len() > 0 || length == Length::Whole;
    let mut shown: Vec<_> = receivers.iter().filter(is_shown).collect();
    if shown.is_empty() {
        return Vec::new();
    }
    shown.sort_by_key(|receiver| Reverse(receiver.counts.of_firing));
    let mut rows: Vec<_> = shown.iter().map(|it| (printable(&it.receiver).into_owned(), it.counts.columns())).collect();
    if rows.len() > length.at_most(MOST_RECEIVERS) {
        let others = rows.split_off(length.at_most(MOST_RECEIVERS) - 1);
        let sum = |column: usize| others.iter().map(|(_, counts)| counts[column]).sum();
        rows.push((format!("({} more)", others.len()), (0..others[0].1.len()).map(sum).collect()));
    }
    let mut cells = vec![header()];
    for (name, counts) in rows {
        cells.push([name].into_iter().chain(counts.into_iter().map(|count| grouped(count as f64))).collect());
    }
    cells
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Hindrance {
    Stopped(Fate),
    Delayed(Fate),
}

impl Hindrance {
    fn of(routed: &RoutedFiring) -> Option<Self> {
        if routed.outcome == Fate::Sent {
            return routed.held_back.as_ref().map(|held| Self::Delayed(held.kind));
        }
        Some(Self::Stopped(routed.outcome))
    }
}

/// A remark for each thing that kept firings from their receivers, or made them late.
fn unsent(receivers: &[ReceiverSummary], length: Length) -> Vec<String> {
    let mut by_hindrance = BTreeMap::<Hindrance, Vec<(&str, &RoutedFiring)>>::new();
    for receiver in receivers {
        for routed in &receiver.firings {
            if let Some(hindrance) = Hindrance::of(routed) {
                by_hindrance.entry(hindrance).or_default().push((&receiver.receiver, routed));
            }
        }
    }
    let mut lines = Vec::new();
    for (hindrance, all) in by_hindrance {
        let what = match hindrance {
            Hindrance::Stopped(outcome) => fate(outcome).to_owned(),
            Hindrance::Delayed(kind) => {
                format!("{} at first, and sent up to {} late", fate(kind), rough(longest_delay(&all)))
            }
        };
        // One firing may go to several receivers.
        let distinct: FxHashSet<_> = all.iter().map(|(_, routed)| (&routed.labels, routed.firing.began)).collect();
        let whose = spread::names(all.iter().map(|(receiver, _)| *receiver), length);
        let alerts = spread::alerts(all.iter().map(|(_, routed)| &routed.labels), length);
        let causes = causes(&all, length).map(|causes| format!(", {causes}")).unwrap_or_default();
        lines.push(format!("{} {what} ({whose}){causes}: {alerts}", counted(distinct.len(), "firing")));
    }
    lines
}

/// The commonest of what held the firings back: `by Rollout{service="notify"} (am.yml:3)`.
fn causes(all: &[(&str, &RoutedFiring)], length: Length) -> Option<String> {
    let mut counts = BTreeMap::<String, usize>::new();
    for held in all.iter().filter_map(|(_, routed)| routed.held_back.as_ref()) {
        let place = held.location.as_deref().unwrap_or_default();
        let words = match (&held.inhibitor, &held.time_interval, &held.silence) {
            (Some(source), ..) => format!("{} ({place})", selector_of(source)),
            (_, Some(interval), _) => format!("`{interval}` ({place})"),
            (.., Some(id)) => format!("the silence {id}"),
            (None, None, None) => place.to_owned(),
        };
        *counts.entry(words).or_default() += 1;
    }
    let mut commonest: Vec<_> = counts.into_iter().collect();
    commonest.sort_by_key(|(_, count)| Reverse(*count));
    let others = commonest.split_off(commonest.len().min(length.at_most(1)));
    let named = commonest.into_iter().map(|(words, _)| words).reduce(|all, next| format!("{all}, {next}"))?;
    Some(if others.is_empty() {
        format!("by {named}")
    } else {
        format!("by {named} and {}", counted(others.len(), "other"))
    })
}

fn longest_delay(delayed: &[(&str, &RoutedFiring)]) -> Duration {
    delayed.iter().filter_map(|(_, routed)| Some(routed.told? - routed.firing.began)).max().unwrap_or_default()
}

/// `2 firing: FastBurn  service=auth|cart; 1 resolved: …`
pub fn contents(notification: &Notification, length: Length) -> String {
    let mut parts = Vec::new();
    for (state, alerts) in [("firing", &notification.firing), ("resolved", &notification.resolved)] {
        if !alerts.is_empty() {
            parts.push(format!("{} {state}: {}", alerts.len(), spread::alerts(alerts.iter(), length)));
        }
    }
    parts.join("; ")
}

/// Each notification by itself, but for a group's repeats that follow one another.
fn runs(notifications: &[Notification], length: Length) -> Vec<Vec<&Notification>> {
    let mut runs: Vec<Vec<&Notification>> = Vec::new();
    let mut latest = FxHashMap::<_, usize>::default();
    for it in notifications {
        let place = latest.entry((&it.receiver, &it.group_labels)).or_insert(runs.len());
        let repeats = |run: &&mut Vec<&Notification>| [run[0].reason, it.reason] == [NotificationReason::Repeat; 2];
        match runs.get_mut(*place).filter(repeats) {
            Some(run) if length != Length::Whole => run.push(it),
            Some(_) | None => {
                *place = runs.len();
                runs.push(vec![it]);
            }
        }
    }
    runs
}

/// Each notification, and each firing that its receiver did not hear of, in order of time.
pub fn list(report: &Report, times: TimeFormat, length: Length) -> Option<String> {
    let mut events = Vec::new();
    for run in runs(report.notifications.as_ref()?, length) {
        let mut text = format!("{:12}  {}", reason(run[0].reason), contents(run[0], length));
        if let [_, .., last] = run[..] {
            text += &format!("; {} times, until {}", run.len(), times.show(last.time));
        }
        events.push((run[0].time, &run[0].receiver, text));
    }
    for receiver in &report.receivers {
        for routed in receiver.firings.iter().filter(|routed| routed.outcome != Fate::Sent) {
            let why = match &routed.held_back {
                Some(held) if held.kind == routed.outcome => &held.cause,
                Some(_) | None => fate(routed.outcome),
            };
            let alert = spread::alerts([&routed.labels].into_iter(), length);
            events.push((routed.firing.began, &receiver.receiver, format!("{:12}  {alert}: {why}", "not sent")));
        }
    }
    events.sort_by_key(|(time, ..)| *time);
    let left_out = events.split_off(events.len().min(length.at_most(MOST_LISTED)));
    let times = times.also_showing(events.iter().map(|(time, ..)| *time));
    let widest = events.iter().map(|(_, receiver, _)| width(receiver)).max()?.min(WIDEST_RECEIVER);
    let mut lines = Vec::new();
    for (time, receiver, text) in events {
        let head = format!("{}  {}  ", times.show(time), padded(&fit(receiver, WIDEST_RECEIVER), widest));
        lines.extend(wrap(&head, &text, length.at_most(2)));
    }
    if !left_out.is_empty() {
        lines.push(format!("and {} more; {} lists them", left_out.len(), OptionName::Details));
    }
    section("Notifications", lines)
}
