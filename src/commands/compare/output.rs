//! Two versions of some rules, side by side: as text, and as Markdown for a pull request.

use rustc_hash::FxHashMap;

use super::firings::{AlertDifference, ChangeKind, Comparison, FiringChange, FiringTotals, Scores};
use super::notifications::NotificationDifference;
use super::output_notifications;
use crate::base::number::counted;
use crate::base::option_name::OptionName;
use crate::base::period::Period;
use crate::base::time::Duration;
use crate::commands::replay::output::replay::notes;
use crate::commands::replay::output::{score, unseen};
use crate::render::columns::{Length, table, wrap};
use crate::render::markdown::{literal, markdown_table};
use crate::render::style::{BOLD, DIM, paint, section};
use crate::render::times::{TimeFormat, rough};
use crate::render::words::{named, old_and_new, shifts};
use crate::run::engine::Firing;

const MEASURES: [&str; 4] = ["firings", "flaps", "alerting", "blind"];
/// The most changes that are listed for all alerts together. Each alert still gets at least one.
const MOST_CHANGES: usize = 40;
/// The most firings that are listed for one side of a change.
const MOST_SPANS: usize = 3;
const MOST_GAPS: usize = 6;

fn changes(comparison: &Comparison) -> impl Iterator<Item = &FiringChange> {
    comparison.alerts.iter().flat_map(|alert| &alert.changes)
}

fn time_format(comparison: &Comparison) -> TimeFormat {
    let firings = changes(comparison).flat_map(|change| change.old.iter().chain(&change.new));
    let shown = firings.flat_map(|firing| [Some(firing.began), firing.ended]).flatten();
    TimeFormat::new(Period { from: comparison.from, to: comparison.to }, comparison.zone, shown)
}

fn headline(comparison: &Comparison, times: TimeFormat) -> String {
    let doubts = comparison.cannot_tell.join(", and ");
    if comparison.alerts.is_empty() && !doubts.is_empty() {
        return format!("The data cannot tell {}, as {doubts}", times.whole_span());
    }
    if comparison.alerts.is_empty() {
        let what = if comparison.notifications.is_some() { " in firings" } else { "" };
        return format!("No difference{what} {}", times.whole_span());
    }
    let FiringTotals { gained, lost, changed, .. } = comparison.totals;
    let rest =
        if doubts.is_empty() { String::new() } else { format!("; of the rest the data cannot tell, as {doubts}") };
    format!("{} gained, {lost} lost and {changed} changed, {}{rest}", counted(gained, "firing"), times.whole_span())
}

impl Comparison {
    pub(crate) fn headline(&self) -> String {
        headline(self, time_format(self))
    }
}

/// What follows the headline.
fn totals(comparison: &Comparison) -> Vec<String> {
    if comparison.alerts.is_empty() {
        return Vec::new();
    }
    let mut lines = vec![format!(
        "{} would have behaved differently; firings in all: {}",
        counted(comparison.alerts.len(), "alert"),
        old_and_new(comparison.totals.old_firings, comparison.totals.new_firings)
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

/// An alert's share of the changes that are listed, and how many are left out. What was lost or came later matters most.
fn listed<'c>(alert: &'c AlertDifference, comparison: &Comparison, length: Length) -> (Vec<&'c FiringChange>, usize) {
    let mut listed: Vec<_> = alert.changes.iter().collect();
    if changes(comparison).nth(length.at_most(MOST_CHANGES)).is_none() {
        return (listed, 0);
    }
    let time = |firings: &[Firing]| firings.iter().map(|it| it.period(comparison.to).length().millis()).sum::<i64>();
    let is_worth_showing = |change: &FiringChange| {
        change.kind == ChangeKind::Lost || change.began_later_seconds.is_some_and(Duration::is_positive)
    };
    listed
        .sort_by_key(|it| (it.kind != ChangeKind::Lost, !is_worth_showing(it), -(time(&it.new) - time(&it.old)).abs()));
    // One noisy instance must not take every line.
    let mut turns = FxHashMap::<_, usize>::default();
    let mut in_turns = Vec::new();
    for change in listed {
        let turn = turns.entry(&change.labels).or_default();
        in_turns.push((!is_worth_showing(change), *turn, change));
        *turn += 1;
    }
    in_turns.sort_by_key(|(is_mild, turn, _)| (*is_mild, *turn));
    let mut listed: Vec<_> = in_turns.into_iter().map(|(.., change)| change).collect();
    listed.truncate((MOST_CHANGES / comparison.alerts.len()).max(1));
    let left_out = alert.changes.len() - listed.len();
    (listed, left_out)
}

fn left_out(count: usize) -> String {
    format!("and {}; {} lists them", counted(count, "more change"), OptionName::Details)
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

/// Rounded, unless that would hide a difference.
fn lengths(old: Duration, new: Duration) -> String {
    if old != new && rough(old) == rough(new) { old_and_new(old, new) } else { old_and_new(rough(old), rough(new)) }
}

pub fn describe(change: &FiringChange, times: TimeFormat, length: Length) -> String {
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

/// The alerts that lost firings come first.
fn gravest_first(comparison: &Comparison) -> Vec<&AlertDifference> {
    let mut alerts: Vec<_> = comparison.alerts.iter().collect();
    alerts.sort_by_key(|alert| !alert.changes.iter().any(|change| change.kind == ChangeKind::Lost));
    alerts
}

/// One entry of a list, whose later lines are set in further.
fn indented(text: &str, length: Length) -> String {
    format!("  {}\n", wrap("    ", text, length.at_most(3)).join("\n  ").trim_start())
}

pub fn text(comparison: &Comparison, length: Length) -> String {
    let times = time_format(comparison);
    let mut out = paint(BOLD, headline(comparison, times)) + "\n";
    for line in totals(comparison) {
        out += &format!("  {line}\n");
    }
    if let Some(Scores { old, new }) = &comparison.score {
        out += &format!("\n{}", score::text(old, new, times, length));
    }
    if let Some(difference) = &comparison.notifications {
        out += &format!("\n{}\n", paint(BOLD, output_notifications::headline(difference)));
        for (place, line) in table(&output_notifications::rows(difference, length)).into_iter().enumerate() {
            out += &format!("  {}\n", if place == 0 { paint(DIM, line) } else { line });
        }
        for remark in output_notifications::remarks(difference, times, length) {
            out += &indented(&remark, length);
        }
    }
    for alert in gravest_first(comparison) {
        let totals: Vec<_> =
            MEASURES.iter().zip(measures(alert)).map(|(name, value)| format!("{name} {value}")).collect();
        out += &format!("\n{}  {}\n", paint(BOLD, &alert.alert), totals.join(", "));
        let (listed, unlisted) = listed(alert, comparison, length);
        for change in listed {
            let labels = if change.labels.is_empty() { String::new() } else { format!("{} ", change.labels) };
            out += &indented(&(labels + &describe(change, times, length)), length);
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

fn notifications_in_markdown(difference: &NotificationDifference, times: TimeFormat, length: Length) -> String {
    let mut out = format!("**{}**\n\n", output_notifications::headline(difference));
    out += &markdown_table(&output_notifications::rows(difference, length));
    for remark in output_notifications::remarks(difference, times, length) {
        out += &format!("\n{}\n", literal(&remark));
    }
    out + "\n"
}

/// Only its doubts hold users' text.
fn literal_headline(comparison: &Comparison, times: TimeFormat) -> String {
    comparison.cannot_tell.iter().fold(headline(comparison, times), |text, doubt| text.replace(doubt, &literal(doubt)))
}

pub fn markdown(comparison: &Comparison, length: Length) -> String {
    let times = time_format(comparison);
    let mut out = format!("### {}\n\n", literal_headline(comparison, times));
    if !comparison.alerts.is_empty() {
        out += &format!("{}.\n\n", totals(comparison).join(". "));
        out += &format!("| alert | {} |\n|---|---|---|---|---|\n", MEASURES.join(" | "));
        for alert in &comparison.alerts {
            out += &format!("| {} | {} |\n", literal(&alert.alert), measures(alert).join(" | "));
        }
        out += "\n";
    }
    if let Some(Scores { old, new }) = &comparison.score {
        out += &format!("**{}**; {}.\n\n", score::headline(old, new), score::totals(old, new).join("; "));
        out += &(markdown_table(&score::rows(old, new, times, length)) + "\n");
    }
    if let Some(difference) = &comparison.notifications {
        out += &notifications_in_markdown(difference, times, length);
    }
    for alert in gravest_first(comparison) {
        let (listed, unlisted) = listed(alert, comparison, length);
        for change in listed {
            let name = literal(&named(&alert.alert, &change.labels));
            out += &format!("- **{name}** {}\n", describe(change, times, length));
        }
        if unlisted > 0 {
            out += &format!("- **{}** {}\n", literal(&alert.alert), left_out(unlisted));
        }
    }
    let gaps = unseen::grouped(&comparison.gaps);
    if !gaps.is_empty() {
        out += &format!("\n> {}:\n", unseen::TITLE);
        for group in gaps.iter().take(length.at_most(MOST_GAPS)) {
            out += &format!("> - {}\n", literal(&group.sentence(times, length)));
        }
        if gaps.len() > length.at_most(MOST_GAPS) {
            out += &format!("> - and {}\n", counted(gaps.len() - length.at_most(MOST_GAPS), "later gap"));
        }
    }
    for note in &comparison.notes {
        out += &format!("\n> {}\n", literal(&note.message));
    }
    out
}
