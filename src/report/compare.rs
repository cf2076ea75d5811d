//! Two versions of some rules, side by side: as text, and as Markdown for a pull request.

use super::replay::named;
use super::style::{BOLD, TimeFormat, paint};
use crate::diagnostic::render::printable;
use crate::number::counted;
use crate::replay::compare::{AlertDifference, ChangeKind, Comparison, Page, PageChange};
use crate::time::Duration;

const MEASURES: [&str; 4] = ["pages", "flaps", "alerting", "blind"];

fn time_format(comparison: &Comparison) -> TimeFormat {
    let pages = comparison
        .alerts
        .iter()
        .flat_map(|alert| &alert.changes)
        .flat_map(|change| change.old.iter().chain(&change.new));
    TimeFormat::new(comparison.from, comparison.to, pages.flat_map(|page| page.ended.into_iter().chain([page.began])))
}

fn headline(comparison: &Comparison, times: TimeFormat) -> String {
    let span = format!("from {} to {} UTC", times.with_date().show(comparison.from), times.show(comparison.to));
    match comparison.alerts.len() {
        0 => format!("No difference {span}"),
        count => format!("{} would have behaved differently {span}", counted(count, "alert")),
    }
}

/// Each of `MEASURES`, as `old → new` if it changed.
fn measures(alert: &AlertDifference) -> Vec<String> {
    let [old, new] = [alert.old, alert.new].map(|it| {
        [it.pages.to_string(), it.flaps.to_string(), it.alerting_seconds.to_string(), it.blind_seconds.to_string()]
    });
    old.into_iter().zip(new).map(|(old, new)| if old == new { new } else { format!("{old} → {new}") }).collect()
}

fn describe(change: &PageChange, times: TimeFormat) -> String {
    let span = |pages: &[Page]| {
        let one = |page: &Page| {
            format!(
                "{} to {}",
                times.show(page.began),
                page.ended.map_or("the end".to_owned(), |ended| times.show(ended))
            )
        };
        pages.iter().map(one).collect::<Vec<_>>().join(", ")
    };
    let shift = |verb: &str, by: Option<Duration>| match by? {
        Duration::ZERO => None,
        by if by.is_positive() => Some(format!("{verb} {by} later")),
        by => Some(format!("{verb} {} sooner", -by)),
    };
    match change.kind {
        ChangeKind::Gained => format!("gained a page, {}", span(&change.new)),
        ChangeKind::Lost => format!("lost a page, {}", span(&change.old)),
        ChangeKind::Changed => {
            let count = (change.old.len() != change.new.len())
                .then(|| format!("{} instead of {}", counted(change.new.len(), "page"), change.old.len()));
            let parts: Vec<_> =
                [count, shift("began", change.began_later_seconds), shift("ended", change.ended_later_seconds)]
                    .into_iter()
                    .flatten()
                    .collect();
            let summary = if parts.is_empty() { "changed".to_owned() } else { parts.join(", ") };
            format!("{summary}: {} (was {})", span(&change.new), span(&change.old))
        }
    }
}

pub fn text(comparison: &Comparison) -> String {
    let times = time_format(comparison);
    let mut out = paint(BOLD, headline(comparison, times)) + "\n";
    for alert in &comparison.alerts {
        let totals: Vec<_> =
            MEASURES.iter().zip(measures(alert)).map(|(name, value)| format!("{name} {value}")).collect();
        out += &format!("\n{}  {}\n", paint(BOLD, &alert.alert), totals.join(", "));
        alert.changes.iter().for_each(|change| {
            out += &format!("  {}\n", format!("{} {}", named("", &change.labels), describe(change, times)).trim_start())
        });
    }
    out.extend(
        super::replay::section("Notes", comparison.notes.iter().map(|note| format!("- {}", note.message)))
            .map(|notes| format!("\n{notes}")),
    );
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
        comparison
            .alerts
            .iter()
            .for_each(|alert| out += &format!("| {} | {} |\n", literal(&alert.alert), measures(alert).join(" | ")));
        out += "\n";
    }
    for alert in &comparison.alerts {
        alert.changes.iter().for_each(|change| {
            out += &format!("- **{}** {}\n", literal(&named(&alert.alert, &change.labels)), describe(change, times))
        });
    }
    comparison.notes.iter().for_each(|note| out += &format!("\n> {}\n", literal(&note.message)));
    out
}
