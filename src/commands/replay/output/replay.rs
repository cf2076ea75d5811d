//! A replay as an engineer reads it in a post-mortem: what fired, when, why and for how long.

use rustc_hash::FxHashMap;

use super::timelines::Detail;
use super::{agreement, budgets, headline, notifications, overview, score, spread, timelines, unseen};
use crate::base::characters::printable;
use crate::base::number::counted;
use crate::commands::replay::{AlertSummary, InstanceSummary, Note, Report, Tally};
use crate::render::columns::{Length, padded, width};
use crate::render::style::{BAD, BOLD, CAUTION, GOOD, paint, section};
use crate::render::times::{TimeFormat, rough};
use crate::render::words;
use crate::run::engine::Transition;

/// With no more alerts and instances than this, and no more firings, every transition is worth reading.
const FEW_INSTANCES: usize = 8;
const FEW_FIRINGS: usize = 20;

/// `step` is the shortest time that a cell of a strip may stand for.
pub fn render(report: &Report, detail: Detail) -> String {
    let step = report.step;
    let times = report.time_format();
    let in_full = |mut sections: Vec<String>, detail| {
        sections.extend(timelines::sections(report, step, times, detail));
        sections.extend(notifications::list(report, times, detail.length()));
        sections.extend(appendices(report, times));
        sections.join("\n")
    };
    let instances = report.instances().count().max(report.alerts.len());
    let is_few = instances <= FEW_INSTANCES && report.firings() <= FEW_FIRINGS;
    let is_short =
        || in_full(opening(report, times, Length::Bounded), Detail::Summary).lines().count() <= overview::MOST_LINES;
    if is_few || (report.firings() <= overview::MOST_LINES && is_short()) {
        return in_full(opening(report, times, detail.length()), detail);
    }
    match detail {
        Detail::Summary => overview::sections(report, step, times, Length::Bounded).join("\n"),
        Detail::Details | Detail::All => in_full(overview::sections(report, step, times, Length::Whole), detail),
    }
}

/// The opening of a small replay's report: a line for each alert, and the gaps.
fn opening(report: &Report, times: TimeFormat, length: Length) -> Vec<String> {
    let severities = spread::severity_counts(report.instances().map(|it| (&it.summary.labels, it.summary.pages)));
    let severities = severities.map(|counts| format!(" ({})", printable(&counts))).unwrap_or_default();
    let mut text = format!("{}{severities} {}\n", paint(BOLD, headline::firings(report)), times.whole_span());
    text += &agreement::lines(report, times, length);
    text.push('\n');

    let mut firings = FxHashMap::<_, Vec<_>>::default();
    for transition in report.transitions.iter().filter(|transition| transition.begins_firing()) {
        firings.entry(transition.alert_index).or_default().push(transition);
    }
    let titles: Vec<_> = report.alerts.iter().map(|alert| printable(&alert.title()).into_owned()).collect();
    let widest = titles.iter().map(|title| width(title)).max().unwrap_or(0);
    let mut ordered: Vec<_> = report.alerts.iter().enumerate().collect();
    ordered.sort_by_key(|(_, alert)| (alert.pages == 0, !alert.had_data));
    for (index, alert) in ordered {
        let gaps = report.gaps.iter().filter(|gap| gap.alert_index == index).count();
        let mut parts = vec![outcome(alert, firings.get(&index).map_or(&[], Vec::as_slice), gaps, times)];
        parts.extend(totals(alert, report));
        if alert.has_failed && alert.seconds.alerting().is_positive() {
            parts.push(paint(BAD, "could not be evaluated at some steps"));
        }
        if alert.instances.iter().any(|instance| instance.doubtful) {
            parts.push(paint(CAUTION, "doubtful (see the notes)"));
        }
        if gaps > 0 {
            parts.push(paint(CAUTION, format!("{} in its data", counted(gaps, "gap"))));
        }
        if alert.instances.iter().any(ends_alerting) {
            parts.push("still alerting at the end".to_owned());
        }
        text += &format!("  {}  {}\n", padded(&titles[index], widest), parts.join(", "));
    }
    let gaps = section(unseen::TITLE, unseen::gap_lines(&report.gaps, times, Length::Whole));
    let score = report.score.iter().map(|it| score::text(it, it, times, length));
    notifications::summary(report, length).into_iter().chain(score).chain([text]).chain(gaps).collect()
}

fn outcome(alert: &AlertSummary, firings: &[&Transition], gaps: usize, times: TimeFormat) -> String {
    let doubtful = firings.iter().filter(|firing| firing.doubtful.is_some()).count();
    match firings {
        [] if alert.seconds.alerting().is_positive() => paint(BAD, "fired before this span"),
        [] if alert.has_failed => paint(BAD, "could not be evaluated at some steps (see the notes)"),
        [] if alert.had_data => paint(if gaps == 0 { GOOD } else { CAUTION }, "did not fire"),
        [] => paint(CAUTION, "never had data"),
        [only] => {
            let doubt = if doubtful > 0 { " (doubtful)" } else { "" };
            paint(BAD, format!("fired at {}{doubt}", times.show(only.time)))
        }
        [first, ..] => {
            let doubt = if doubtful > 0 { format!(" ({doubtful} doubtful)") } else { String::new() };
            paint(BAD, format!("fired {} times{doubt}, first at {}", firings.len(), times.show(first.time)))
        }
    }
}

/// Time spent alerting and unable to tell.
fn totals(alert: &AlertSummary, report: &Report) -> Vec<String> {
    let Tally { firing, held, blind, no_traffic, no_error_series, wrong_type, .. } = alert.seconds;
    let mut parts = Vec::new();
    if firing.is_positive() {
        parts.push(format!("firing {}", rough(firing)));
    }
    if held.is_positive() {
        parts.push(format!("held {}", rough(held)));
    }
    if wrong_type.is_positive() {
        parts.push(format!("blind {} ({} with samples of the wrong type)", rough(blind), rough(wrong_type)));
    } else if blind.is_positive() && no_traffic.is_positive() {
        let cause = if report.kept_nan(alert).is_some() { "a NaN; see the notes" } else { "no traffic" };
        parts.push(format!("blind {} ({} with {cause})", rough(blind), rough(no_traffic)));
    } else if blind.is_positive() {
        parts.push(format!("blind {}", rough(blind)));
    }
    if no_error_series.is_positive() {
        parts.push(format!("no error series {}", rough(no_error_series)));
    }
    let longest = [firing, held, blind, no_error_series].into_iter().max().unwrap_or_default();
    let has_share = |it: &&InstanceSummary| (it.seconds.alerting() + it.seconds.unknown).is_positive();
    let instances = alert.instances.iter().filter(has_share).count();
    if instances > 1 && (blind.is_positive() || longest > report.to - report.from) {
        parts.push(format!("summed over {instances} instances"));
    }
    parts
}

fn ends_alerting(instance: &InstanceSummary) -> bool {
    instance.stretches.last().is_some_and(|last| last.state.is_alerting())
}

fn appendices(report: &Report, times: TimeFormat) -> impl Iterator<Item = String> {
    let resets = report.resets.iter().map(|reset| printable(&words::reset(reset, times)).into_owned());
    [section("Resets", resets), budgets::all(&report.budgets), notes(&report.notes)].into_iter().flatten()
}

pub fn notes(notes: &[Note]) -> Option<String> {
    section("Notes", notes.iter().map(|note| format!("- {}", printable(&note.message))))
}
