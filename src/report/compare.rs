//! Two versions of some rules, side by side: as text, and as Markdown for a pull request.

use super::columns::Length;
use super::replay::notes;
use super::style::{BOLD, paint, section};
use super::times::{TimeFormat, rough};
use super::unseen;
use super::words::named;
use crate::diagnostic::render::printable;
use crate::number::counted;
use crate::period::Period;
use crate::replay::Firing;
use crate::replay::compare::{AlertDifference, ChangeKind, Comparison, FiringChange};
use crate::time::Duration;

const MEASURES: [&str; 4] = ["firings", "flaps", "alerting", "blind"];
/// Of all alerts together, unless there are more alerts than that.
const MOST_CHANGES: usize = 60;
/// Of one side of a change.
const MOST_SPANS: usize = 3;

fn changes(comparison: &Comparison) -> impl Iterator<Item = &FiringChange> {
    comparison.alerts.iter().flat_map(|alert| &alert.changes)
}

fn time_format(comparison: &Comparison) -> TimeFormat {
    let firings = changes(comparison).flat_map(|change| change.old.iter().chain(&change.new));
    let shown = firings.flat_map(|firing| [Some(firing.began), firing.ended]).flatten();
    TimeFormat::new(Period { from: comparison.from, to: comparison.to }, comparison.zone, shown)
}

fn headline(comparison: &Comparison, times: TimeFormat) -> String {
    if comparison.alerts.is_empty() {
        return format!("No difference {}", times.whole_span());
    }
    let of_kind = |kind| changes(comparison).filter(move |change| change.kind == kind);
    let gained: usize = of_kind(ChangeKind::Gained).map(|change| change.new.len()).sum();
    let lost: usize = of_kind(ChangeKind::Lost).map(|change| change.old.len()).sum();
    let changed = of_kind(ChangeKind::Changed).count();
    format!("{} gained, {lost} lost and {changed} changed, {}", counted(gained, "firing"), times.whole_span())
}

/// What follows the headline.
fn totals(comparison: &Comparison) -> Vec<String> {
    if comparison.alerts.is_empty() {
        return Vec::new();
    }
    let mut lines = vec![format!(
        "{} would have behaved differently; firings in all: {}",
        counted(comparison.alerts.len(), "alert"),
        old_and_new(comparison.old_firings, comparison.new_firings)
    )];
    lines.extend(shifts("began", changes(comparison).filter_map(|change| change.began_later_seconds)));
    lines.extend(shifts("ended", changes(comparison).filter_map(|change| change.ended_later_seconds)));
    let changed = || changes(comparison).filter(|change| change.kind == ChangeKind::Changed);
    let merged: usize = changed().map(|change| change.old.len().saturating_sub(change.new.len())).sum();
    let split: usize = changed().map(|change| change.new.len().saturating_sub(change.old.len())).sum();
    if merged > 0 {
        lines.push(format!("{merged} fewer because firings ran together"));
    }
    if split > 0 {
        lines.push(format!("{split} more because firings broke apart"));
    }
    lines
}

/// `3 began earlier, by 2m at the median and 5m at most`
fn shifts(verb: &str, later_by: impl Iterator<Item = Duration>) -> Vec<String> {
    let (later, earlier): (Vec<_>, Vec<_>) =
        later_by.filter(|by| *by != Duration::ZERO).partition(|by| by.is_positive());
    let earlier = earlier.into_iter().map(|by| -by).collect();
    let mut lines = Vec::new();
    for (direction, mut all) in [("earlier", earlier), ("later", later)] {
        all.sort_unstable();
        let (Some(least), Some(most)) = (all.first(), all.last()) else { continue };
        let by = if least == most {
            rough(*most)
        } else {
            format!("{} to {} (median {})", rough(*least), rough(*most), rough(all[(all.len() - 1) / 2]))
        };
        lines.push(format!("{} {verb} {direction}, by {by}", all.len()));
    }
    lines
}

/// An alert's share of the changes that are listed, and how many are left out. What was lost matters most.
fn listed<'c>(alert: &'c AlertDifference, comparison: &Comparison, length: Length) -> (Vec<&'c FiringChange>, usize) {
    let mut listed: Vec<_> = alert.changes.iter().collect();
    if changes(comparison).nth(length.at_most(MOST_CHANGES)).is_none() {
        return (listed, 0);
    }
    let time = |firings: &[Firing]| firings.iter().map(|it| it.period(comparison.to).length().millis()).sum::<i64>();
    listed.sort_by_key(|change| (change.kind != ChangeKind::Lost, -(time(&change.new) - time(&change.old)).abs()));
    listed.truncate((MOST_CHANGES / comparison.alerts.len()).max(1));
    let left_out = alert.changes.len() - listed.len();
    (listed, left_out)
}

fn left_out(count: usize) -> String {
    format!("and {}; --details lists them", counted(count, "more change"))
}

/// Each of `MEASURES`.
fn measures(AlertDifference { old, new, .. }: &AlertDifference) -> [String; 4] {
    [
        old_and_new(old.firings, new.firings),
        old_and_new(old.flaps, new.flaps),
        lengths(old.alerting_seconds, new.alerting_seconds),
        lengths(old.blind_seconds, new.blind_seconds),
    ]
}

fn old_and_new<T: PartialEq + std::fmt::Display>(old: T, new: T) -> String {
    if old == new { new.to_string() } else { format!("{old} → {new}") }
}

/// Rounded, unless that would hide a difference.
fn lengths(old: Duration, new: Duration) -> String {
    if old != new && rough(old) == rough(new) { old_and_new(old, new) } else { old_and_new(rough(old), rough(new)) }
}

fn describe(change: &FiringChange, times: TimeFormat, length: Length) -> String {
    let old = spans(&change.old, times, length);
    let new = spans(&change.new, times, length);
    match change.kind {
        ChangeKind::Gained => format!("gained a firing, {new}"),
        ChangeKind::Lost => format!("lost a firing, {old}"),
        ChangeKind::Changed => format!("{}: {new} (was {old})", what_changed(change)),
    }
}

fn spans(firings: &[Firing], times: TimeFormat, length: Length) -> String {
    let span = |firing: &Firing| match firing.ended {
        Some(to) => times.range(Period { from: firing.began, to }),
        None => format!("{} to the end", times.show(firing.began)),
    };
    let mut spans: Vec<_> = firings.iter().take(length.at_most(MOST_SPANS)).map(span).collect();
    if spans.len() < firings.len() {
        spans.push(format!("and {} more", firings.len() - spans.len()));
    }
    spans.join(", ")
}

fn what_changed(change: &FiringChange) -> String {
    let mut parts = Vec::new();
    if change.old.len() != change.new.len() {
        parts.push(format!("{} instead of {}", counted(change.new.len(), "firing"), change.old.len()));
    }
    for (verb, later) in [("began", change.began_later_seconds), ("ended", change.ended_later_seconds)] {
        match later {
            None | Some(Duration::ZERO) => {}
            Some(later) if later.is_positive() => parts.push(format!("{verb} {later} later")),
            Some(later) => parts.push(format!("{verb} {} earlier", -later)),
        }
    }
    if parts.is_empty() { "changed".to_owned() } else { parts.join(", ") }
}

pub fn text(comparison: &Comparison, length: Length) -> String {
    let times = time_format(comparison);
    let mut out = paint(BOLD, headline(comparison, times)) + "\n";
    for line in totals(comparison) {
        out += &format!("  {line}\n");
    }
    for alert in &comparison.alerts {
        let totals: Vec<_> =
            MEASURES.iter().zip(measures(alert)).map(|(name, value)| format!("{name} {value}")).collect();
        out += &format!("\n{}  {}\n", paint(BOLD, &alert.alert), totals.join(", "));
        let (listed, unlisted) = listed(alert, comparison, length);
        for change in listed {
            if change.labels.is_empty() {
                out += &format!("  {}\n", describe(change, times, length));
            } else {
                out += &format!("  {} {}\n", change.labels, describe(change, times, length));
            }
        }
        if unlisted > 0 {
            out += &format!("  {}\n", left_out(unlisted));
        }
    }
    let gaps = section(unseen::TITLE, unseen::gap_lines(&comparison.gaps, times, length));
    for section in gaps.into_iter().chain(notes(&comparison.notes)) {
        out += &format!("\n{section}");
    }
    out
}

/// Users' text with nothing left that Markdown, HTML or a mention could act on.
fn literal(text: &str) -> String {
    let escape = |c: char| match c {
        '@' => "@\u{200b}".to_owned(),
        '<' => "&lt;".to_owned(),
        '>' => "&gt;".to_owned(),
        _ if "\\`*_[]()|&#!~$:".contains(c) => format!("\\{c}"),
        _ => c.to_string(),
    };
    printable(text).chars().map(escape).collect()
}

pub fn markdown(comparison: &Comparison, length: Length) -> String {
    let times = time_format(comparison);
    let mut out = format!("### {}\n\n", headline(comparison, times));
    if !comparison.alerts.is_empty() {
        out += &format!("{}.\n\n", totals(comparison).join(". "));
        out += &format!("| alert | {} |\n|---|---|---|---|---|\n", MEASURES.join(" | "));
        for alert in &comparison.alerts {
            out += &format!("| {} | {} |\n", literal(&alert.alert), measures(alert).join(" | "));
        }
        out += "\n";
    }
    for alert in &comparison.alerts {
        let (listed, unlisted) = listed(alert, comparison, length);
        for change in listed {
            let name = literal(&named(&alert.alert, &change.labels));
            out += &format!("- **{name}** {}\n", describe(change, times, length));
        }
        if unlisted > 0 {
            out += &format!("- **{}** {}\n", literal(&alert.alert), left_out(unlisted));
        }
    }
    let gaps = unseen::gap_lines(&comparison.gaps, times, length);
    if !gaps.is_empty() {
        out += &format!("\n> {}:\n", unseen::TITLE);
        for line in gaps {
            out += &format!("> {}\n", literal(line.trim_start()));
        }
    }
    for note in &comparison.notes {
        out += &format!("\n> {}\n", literal(&note.message));
    }
    out
}
