//! Two versions of some rules, side by side: as text, and as Markdown for a pull request.

use super::replay::{named, section};
use super::style::{BOLD, TimeFormat, paint};
use crate::diagnostic::render::printable;
use crate::number::counted;
use crate::replay::compare::{AlertDifference, ChangeKind, Comparison, Page, PageChange};
use crate::time::Duration;

const MEASURES: [&str; 4] = ["pages", "flaps", "alerting", "blind"];

fn time_format(comparison: &Comparison) -> TimeFormat {
    let mut shown = Vec::new();
    for change in comparison.alerts.iter().flat_map(|alert| &alert.changes) {
        for page in change.old.iter().chain(&change.new) {
            shown.push(page.began);
            shown.extend(page.ended);
        }
    }
    TimeFormat::new(comparison.from, comparison.to, shown.into_iter())
}

fn headline(comparison: &Comparison, times: TimeFormat) -> String {
    let span = format!("from {} to {} UTC", times.with_date().show(comparison.from), times.show(comparison.to));
    match comparison.alerts.len() {
        0 => format!("No difference {span}"),
        count => format!("{} would have behaved differently {span}", counted(count, "alert")),
    }
}

/// Each of `MEASURES`.
fn measures(AlertDifference { old, new, .. }: &AlertDifference) -> [String; 4] {
    [
        old_and_new(old.pages, new.pages),
        old_and_new(old.flaps, new.flaps),
        old_and_new(old.alerting_seconds, new.alerting_seconds),
        old_and_new(old.blind_seconds, new.blind_seconds),
    ]
}

fn old_and_new<T: PartialEq + std::fmt::Display>(old: T, new: T) -> String {
    if old == new { new.to_string() } else { format!("{old} → {new}") }
}

fn describe(change: &PageChange, times: TimeFormat) -> String {
    let old = spans(&change.old, times);
    let new = spans(&change.new, times);
    match change.kind {
        ChangeKind::Gained => format!("gained a page, {new}"),
        ChangeKind::Lost => format!("lost a page, {old}"),
        ChangeKind::Changed => format!("{}: {new} (was {old})", what_changed(change)),
    }
}

fn spans(pages: &[Page], times: TimeFormat) -> String {
    let span = |page: &Page| match page.ended {
        Some(ended) => format!("{} to {}", times.show(page.began), times.show(ended)),
        None => format!("{} to the end", times.show(page.began)),
    };
    pages.iter().map(span).collect::<Vec<_>>().join(", ")
}

fn what_changed(change: &PageChange) -> String {
    let mut parts = Vec::new();
    if change.old.len() != change.new.len() {
        parts.push(format!("{} instead of {}", counted(change.new.len(), "page"), change.old.len()));
    }
    for (verb, later) in [("began", change.began_later_seconds), ("ended", change.ended_later_seconds)] {
        match later {
            None | Some(Duration::ZERO) => {}
            Some(later) if later.is_positive() => parts.push(format!("{verb} {later} later")),
            Some(later) => parts.push(format!("{verb} {} sooner", -later)),
        }
    }
    if parts.is_empty() { "changed".to_owned() } else { parts.join(", ") }
}

pub fn text(comparison: &Comparison) -> String {
    let times = time_format(comparison);
    let mut out = paint(BOLD, headline(comparison, times)) + "\n";
    for alert in &comparison.alerts {
        let totals: Vec<_> =
            MEASURES.iter().zip(measures(alert)).map(|(name, value)| format!("{name} {value}")).collect();
        out += &format!("\n{}  {}\n", paint(BOLD, &alert.alert), totals.join(", "));
        for change in &alert.changes {
            if change.labels.is_empty() {
                out += &format!("  {}\n", describe(change, times));
            } else {
                out += &format!("  {} {}\n", change.labels, describe(change, times));
            }
        }
    }
    if let Some(notes) = section("Notes", comparison.notes.iter().map(|note| format!("- {}", note.message))) {
        out += &format!("\n{notes}");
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

pub fn markdown(comparison: &Comparison) -> String {
    let times = time_format(comparison);
    let mut out = format!("### {}\n\n", headline(comparison, times));
    if !comparison.alerts.is_empty() {
        out += &format!("| alert | {} |\n|---|---|---|---|---|\n", MEASURES.join(" | "));
        for alert in &comparison.alerts {
            out += &format!("| {} | {} |\n", literal(&alert.alert), measures(alert).join(" | "));
        }
        out += "\n";
    }
    for alert in &comparison.alerts {
        for change in &alert.changes {
            out += &format!("- **{}** {}\n", literal(&named(&alert.alert, &change.labels)), describe(change, times));
        }
    }
    for note in &comparison.notes {
        out += &format!("\n> {}\n", literal(&note.message));
    }
    out
}
