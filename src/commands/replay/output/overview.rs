//! A large replay on a screen or two: what happened, what was noise, and what could not be seen.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::unseen::GapsByInstance;
use super::{agreement, budgets, episodes, headline, notifications, score, spread, unseen};
use crate::base::number::{counted, grouped};
use crate::base::option_name::OptionName;
use crate::base::time::Duration;
use crate::commands::replay::episodes::{Digest, Instance};
use crate::commands::replay::{Note, Report};
use crate::render::columns::{Length, fit, padded, width, wrap};
use crate::render::strip;
use crate::render::style::{BOLD, DIM, paint, section};
use crate::render::times::{TimeFormat, rough};
use crate::run::alert::ResetOutcome;

pub const MOST_LINES: usize = 100;
const MOST_EPISODE_LINES: usize = 50;
const ENOUGH_EPISODE_LINES: usize = 32;
const MOST_SEVERITIES: usize = 5;
const MOST_NOISY: usize = 8;
const MOST_NOTE_LINES: usize = 10;
const LINES_OF_A_NOTE: usize = 4;
const NOISY_STRIP_CELLS: usize = 36;

/// The sections, each with its newline.
pub fn sections(report: &Report, step: Duration, times: TimeFormat, length: Length) -> Vec<String> {
    let digest = Digest::of(report);
    let mut around = Surroundings::new(report, &digest, step, times, length);
    if length == Length::Bounded && around.room() < ENOUGH_EPISODE_LINES {
        around = Surroundings::new(report, &digest, step, times, Length::Tight);
    }
    let episodes = episodes::text(&digest, report, times, length, around.room().min(MOST_EPISODE_LINES));
    around.before.into_iter().chain(episodes).chain(around.after).collect()
}

/// The sections before and after the episodes, which get the lines that are left.
struct Surroundings {
    before: Vec<String>,
    after: Vec<String>,
}

impl Surroundings {
    fn new(report: &Report, digest: &Digest<'_>, step: Duration, times: TimeFormat, length: Length) -> Self {
        let mut before = Vec::from_iter(notifications::summary(report, length));
        before.extend(report.score.iter().map(|it| score::text(it, it, times, length)));
        before.push(totals(report, times, length));
        let mut after = Vec::from_iter(noisiest(report, digest, step, length));
        after.push(unseen::text(report, times, length));
        if length != Length::Whole {
            after.extend(resets(report));
            after.extend(budgets::worst(&report.budgets));
            after.extend(notes(&report.notes, length));
            after.push(left_out(report));
        }
        Self { before, after }
    }

    fn room(&self) -> usize {
        let used = self.before.iter().chain(&self.after).map(|section| section.lines().count() + 1).sum();
        MOST_LINES.saturating_sub(used)
    }
}

fn totals(report: &Report, times: TimeFormat, length: Length) -> String {
    let mut text = format!("{} {}\n", paint(BOLD, headline::firings(report)), times.whole_span());
    text += &agreement::lines(report, times, length);
    let mut by_severity = BTreeMap::<_, Vec<_>>::new();
    for instance in report.instances() {
        by_severity
            .entry(spread::severity_order(spread::severity(&instance.summary.labels)))
            .or_default()
            .push(instance);
    }
    let mut rows: Vec<_> =
        by_severity.into_iter().map(|((_, severity), all)| (fit(severity.unwrap_or("(none)"), 16), all)).collect();
    if rows.len() > length.at_most(MOST_SEVERITIES) {
        let others = rows.split_off(length.at_most(MOST_SEVERITIES) - 1);
        rows.push((format!("({} more)", others.len()), others.into_iter().flat_map(|(_, all)| all).collect()));
    }
    let Some(widest) = rows.iter().map(|(name, _)| width(name).max("severity".len())).max() else { return text };
    let header = format!("{}  firings  instances that fired  time firing  alerts", padded("severity", widest));
    text += &format!("\n  {}\n", paint(DIM, header));
    for (name, instances) in rows {
        for line in severity_row(&padded(&name, widest), &instances, length) {
            text += &format!("  {line}\n");
        }
    }
    let doubtful = report.transitions.iter().filter(|transition| transition.doubtful.is_some()).count();
    if doubtful > 0 {
        text += &format!("  {} began while a window was barely filled: doubtful\n", counted(doubtful, "firing"));
    }
    text
}

/// `instances` are in order of alert.
fn severity_row(name: &str, instances: &[Instance<'_>], length: Length) -> Vec<String> {
    let firings = |instances: &[Instance<'_>]| instances.iter().map(|it| it.summary.pages).sum::<usize>();
    let fired: Vec<_> = instances.iter().copied().filter(|it| !it.summary.firings().is_empty()).collect();
    let time = fired.iter().fold(Duration::ZERO, |time, it| time + it.summary.seconds.alerting());
    let mut alerts: Vec<_> = fired.chunk_by(|a, b| a.alert_index == b.alert_index).collect();
    alerts.sort_by_key(|of_alert| Reverse(firings(of_alert)));
    let title = |of_alert: &&[Instance<'_>]| match firings(of_alert) {
        0 => format!("{} (from earlier)", of_alert[0].alert.title()),
        count => format!("{} {count}×", of_alert[0].alert.title()),
    };
    let titles: Vec<_> = alerts.iter().map(title).collect();
    let share = format!("{} of {}", grouped(fired.len() as f64), grouped(instances.len() as f64));
    let head = format!("{name}  {:>7}  {share:>20}  {:>11}  ", grouped(firings(instances) as f64), rough(time));
    let lines = wrap(&head, &spread::names(titles.iter().map(String::as_str), length), length.at_most(2));
    lines.into_iter().map(|line| line.trim_end().to_owned()).collect()
}

/// Chronic instances come first, since no episode has them.
fn noisiest(report: &Report, digest: &Digest<'_>, step: Duration, length: Length) -> Option<String> {
    let noise = |it: &Instance<'_>| Reverse((it.summary.pages, it.summary.seconds.alerting()));
    let mut noisy = digest.chronic.clone();
    noisy.sort_by_key(noise);
    let unlisted = noisy.split_off(noisy.len().min(length.at_most(MOST_NOISY)));
    let chronic = noisy.len();
    let most = length.at_most(MOST_NOISY).min(MOST_NOISY);
    if chronic < most {
        let is_listed = |it: &Instance<'_>| noisy.iter().any(|listed| std::ptr::eq(listed.summary, it.summary));
        let mut others: Vec<_> = report.instances().filter(|it| it.summary.pages > 1 && !is_listed(it)).collect();
        others.sort_by_key(noise);
        noisy.extend(others.into_iter().take(most - chronic));
    }
    let cells = strip::cells_within(NOISY_STRIP_CELLS, report.from.floor_to(step), report.to, step);
    let gaps = GapsByInstance::new(report);
    let mut lines = Vec::new();
    for (place, Instance { alert_index, alert, summary }) in noisy.into_iter().enumerate() {
        let counts = format!("{:>5}× {:>6}  ", summary.firings().len(), rough(summary.seconds.alerting()));
        let kind = if place < chronic { "chronic " } else { "" };
        let name = format!("{kind}{}  {}", alert.title(), spread::labels([&summary.labels], length));
        let strip = super::unseen::strip_of(cells, summary, gaps.of(alert_index, &summary.labels));
        let named = wrap(&" ".repeat(width(&counts) + cells.len + 2), &name, length.at_most(2));
        lines.push(format!("{counts}{strip}  {}", named[0].trim_start()));
        lines.extend(named.into_iter().skip(1));
    }
    if !unlisted.is_empty() {
        let names = spread::names(unlisted.iter().map(|it| it.alert.alert.as_str()), length);
        let labels = spread::labels(unlisted.iter().map(|it| &it.summary.labels), length);
        lines.extend(wrap("and ", &format!("{} more chronic: {names}  {labels}", unlisted.len()), 3));
    }
    if !lines.is_empty() {
        lines.push(format!("{}  {}", strip::legend(), strip::gap_legend()));
    }
    section("Noisiest instances: how often and how long each fired, and when", lines)
}

fn resets(report: &Report) -> Option<String> {
    let accepted = report.resets.iter().filter(|reset| reset.outcome == ResetOutcome::Accepted).count();
    let refused = report.resets.len() - accepted;
    (!report.resets.is_empty()).then(|| format!("{}: {accepted} accepted, {refused} refused\n", paint(BOLD, "Resets")))
}

/// The first of each kind goes before the second of any.
fn notes(notes: &[Note], length: Length) -> Option<String> {
    let mut in_turns = Vec::new();
    for of_kind in notes.chunk_by(|a, b| a.kind == b.kind) {
        in_turns.extend(of_kind.iter().enumerate());
    }
    in_turns.sort_by_key(|(turn, _)| *turn);
    let mut lines = Vec::new();
    for (listed, (_, note)) in in_turns.iter().enumerate() {
        let own = wrap("- ", &note.message, LINES_OF_A_NOTE);
        if lines.len() + own.len() > length.at_most(MOST_NOTE_LINES) {
            lines.push(format!("and {}", counted(notes.len() - listed, "more note")));
            break;
        }
        lines.extend(own);
    }
    section("Notes", lines)
}

fn left_out(report: &Report) -> String {
    let instances = counted(report.instances().count(), "instance");
    let transitions = counted(report.transitions.len(), "transition");
    let lines = [
        format!("Left out: the timelines of {instances}, their {transitions}, and whatever is summed up above."),
        format!(
            "{} shows it all, {} 'LABEL=\"VALUE\"' only some instances, and {} draws them.",
            OptionName::Details,
            OptionName::Matchers,
            OptionName::Html
        ),
    ];
    lines.map(|line| paint(DIM, line) + "\n").concat()
}
