//! The notifications of two versions, side by side.

use super::notifications::{NotificationDifference, ReceiverDifference};
use crate::base::characters::printable;
use crate::base::number::counted;
use crate::base::option_name::OptionName;
use crate::commands::replay::output::{notifications, spread};
use crate::render::columns::Length;
use crate::render::times::TimeFormat;
use crate::render::words::{old_and_new, shifts};

const MOST_RECEIVERS: usize = 12;

pub fn headline(difference: &NotificationDifference) -> String {
    if difference.is_empty() {
        return format!("No difference in {}", counted(difference.new, "notification"));
    }
    let at_night = |of: fn(&ReceiverDifference) -> usize| difference.receivers.iter().map(of).sum::<usize>();
    let night = old_and_new(at_night(|it| it.old.at_night), at_night(|it| it.new.at_night));
    if difference.old == difference.new {
        let unlike = difference.gained.len();
        return format!(
            "Notifications: {} as before, but {unlike} differ in time, contents or means; at night: {night}",
            difference.new
        );
    }
    format!("Notifications: {}; at night: {night}", old_and_new(difference.old, difference.new))
}

/// The header, and a row for each receiver, those that change most first.
pub fn rows(difference: &NotificationDifference, length: Length) -> Vec<Vec<String>> {
    if difference.is_empty() {
        return Vec::new();
    }
    let mut receivers: Vec<_> = difference.receivers.iter().collect();
    receivers.sort_by_key(|it| std::cmp::Reverse(it.old.notifications.abs_diff(it.new.notifications)));
    let left_out = receivers.split_off(receivers.len().min(length.at_most(MOST_RECEIVERS)));
    let mut rows = vec![notifications::header()];
    for ReceiverDifference { receiver, old, new, .. } in receivers {
        let counts = old.columns().into_iter().zip(new.columns()).map(|(old, new)| old_and_new(old, new));
        rows.push([printable(receiver).into_owned()].into_iter().chain(counts).collect());
    }
    if !left_out.is_empty() {
        rows.push(vec![format!("({} more)", left_out.len())]);
    }
    rows
}

/// What receivers hear of in one version only, or at another time. What they no longer hear of comes first.
pub fn remarks(difference: &NotificationDifference, times: TimeFormat, length: Length) -> Vec<String> {
    let mut lost = Vec::new();
    let mut others = Vec::new();
    for it in &difference.receivers {
        let name = &it.receiver;
        let [old, new] = &it.integrations;
        if old != new && !old.is_empty() && !new.is_empty() {
            lost.push(format!("{name} notifies by {} instead of {}", new.join(", "), old.join(", ")));
        }
        for (list, change, firings) in
            [(&mut lost, "no longer", &it.no_longer_told), (&mut others, "now", &it.newly_told)]
        {
            let Some(first) = firings.first() else { continue };
            let count = counted(firings.len(), "firing");
            let at = if firings.len() == 1 { "at" } else { "the first at" };
            let alerts = spread::alerts(firings.iter().map(|routed| &routed.labels), length);
            list.push(format!("{name} is {change} told of {count}, {at} {}: {alerts}", times.show(first.firing.began)));
        }
        let shifted = shifts("of its firings reached it", it.told_later_seconds.iter().copied());
        others.extend(shifted.into_iter().map(|shift| format!("{name}: {shift}")));
    }
    lost.append(&mut others);
    let left_out = lost.split_off(lost.len().min(length.at_most(MOST_RECEIVERS)));
    if !left_out.is_empty() {
        lost.push(format!("and {} more; {} lists them", left_out.len(), OptionName::Details));
    }
    lost
}
