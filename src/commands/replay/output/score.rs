//! Which incidents were caught, how soon, and at the price of how much noise.

use std::cmp::Reverse;

use super::spread;
use crate::base::characters::printable;
use crate::base::number::counted;
use crate::base::time::Duration;
use crate::render::columns::{Length, table, wrap};
use crate::render::style::{BAD, BOLD, DIM, paint};
use crate::render::times::{TimeFormat, rough};
use crate::render::words::old_and_new;
use crate::run::score::{IncidentOutcome, IncidentScore, Noise, Score};

const MOST_INCIDENTS: usize = 12;
const MOST_NOISY: usize = 3;

pub fn outcome(outcome: IncidentOutcome) -> &'static str {
    match outcome {
        IncidentOutcome::Caught => "caught",
        IncidentOutcome::Masked => "masked",
        IncidentOutcome::Missed => "missed",
        IncidentOutcome::NotTold => "not told",
    }
}

/// Writes a length with its sign, or a dash for `None`.
pub fn offset(length: Option<Duration>) -> String {
    match length {
        Some(length) if length < Duration::ZERO => format!("-{}", rough(-length)),
        Some(length) => rough(length),
        None => "–".to_owned(),
    }
}

/// Never 0% or 100% unless it is.
fn percent(share: Option<f64>) -> String {
    match share {
        Some(share) if 0.0 < share && share < 1.0 => format!("{:.0}%", (100.0 * share).clamp(1.0, 99.0)),
        Some(share) => format!("{:.0}%", 100.0 * share),
        None => "–".to_owned(),
    }
}

/// Sums up one score if the two are the same, and otherwise how `new` differs.
pub fn headline(old: &Score, new: &Score) -> String {
    let both = |of: &dyn Fn(&Score) -> usize| old_and_new(of(old), of(new));
    let mut text = format!(
        "{} of {} caught",
        both(&|it| it.count(IncidentOutcome::Caught)),
        counted(new.incidents.len(), "incident")
    );
    for kind in [IncidentOutcome::Masked, IncidentOutcome::NotTold, IncidentOutcome::Missed] {
        if old.count(kind) + new.count(kind) > 0 {
            text += &format!(", {} {}", both(&|it| it.count(kind)), outcome(kind));
        }
    }
    text
}

/// What the noise was.
pub fn totals(old: &Score, new: &Score) -> Vec<String> {
    let both = |of: &dyn Fn(&Score) -> usize| old_and_new(of(old), of(new));
    let mut lines = vec![format!(
        "firings: {}, of which false: {}; precision {}, recall {}",
        both(&|it| it.firings),
        both(&|it| it.false_firings),
        old_and_new(percent(old.precision), percent(new.precision)),
        old_and_new(percent(old.recall), percent(new.recall)),
    )];
    if new.notifications.is_some() {
        let all = both(&|it| it.notifications.unwrap_or(0));
        lines
            .push(format!("notifications: {all}, of which false: {}", both(&|it| it.false_notifications.unwrap_or(0))));
    }
    lines
}

/// `outage  region=eu service=cart`
pub fn incident_name(incident: &IncidentScore) -> String {
    printable(format!("{}  {}", incident.name, spread::labels([&incident.labels], Length::Bounded)).trim_end())
        .into_owned()
}

fn cells(incident: &IncidentScore) -> Vec<String> {
    let is_unfinished = incident.firings > 0 && incident.reset.is_none();
    let reset = if is_unfinished { "not over".to_owned() } else { offset(incident.reset) };
    let mut cells =
        vec![outcome(incident.outcome).to_owned(), offset(incident.detection), reset, incident.firings.to_string()];
    cells.extend(incident.told.map(|told| offset(told.after)));
    cells
}

/// The header, and a row for each incident in its order. Of too many, those that changed or were not caught are kept.
pub fn rows(old: &Score, new: &Score, times: TimeFormat, length: Length) -> Vec<Vec<String>> {
    let mut pairs: Vec<_> = old.incidents.iter().zip(&new.incidents).enumerate().collect();
    if pairs.is_empty() {
        return Vec::new();
    }
    pairs.sort_by_key(|(_, (old, new))| {
        let delay = new.detection.zip(old.detection).map(|(new, old)| new - old);
        (old.outcome == new.outcome, new.outcome == IncidentOutcome::Caught, Reverse(delay), Reverse(new.detection))
    });
    let left_out = pairs.split_off(pairs.len().min(length.at_most(MOST_INCIDENTS)));
    pairs.sort_by_key(|(place, _)| *place);
    let mut header = Vec::from(["incident", "start", "outcome", "detected", "reset", "firings"].map(str::to_owned));
    header.extend(new.notifications.map(|_| "notified".to_owned()));
    let mut rows = vec![header];
    for (_, (old, new)) in pairs {
        let changes = cells(old).into_iter().zip(cells(new)).map(|(old, new)| old_and_new(old, new));
        rows.push([incident_name(new), times.show(new.start)].into_iter().chain(changes).collect());
    }
    if !left_out.is_empty() {
        rows.push(vec![format!("and {} more", left_out.len())]);
    }
    rows
}

/// A sentence for each incident of which nobody was told.
pub fn not_told(score: &Score, length: Length) -> Vec<String> {
    let sentence =
        |it: &IncidentScore| Some(format!("Nobody was told of {}: {}.", it.name, it.not_told_because.as_ref()?));
    score.incidents.iter().filter_map(sentence).take(length.at_most(MOST_NOISY)).collect()
}

fn noisiest(score: &Score, length: Length) -> Vec<String> {
    let mut noise: Vec<_> = score.noise.iter().collect();
    noise.sort_by_key(|it| Reverse(it.began.len()));
    let named = |it: &Noise| format!("{}× {}", it.began.len(), spread::alerts([&it.labels].into_iter(), length));
    let worst: Vec<_> = noise.into_iter().take(MOST_NOISY).map(named).collect();
    if worst.is_empty() { Vec::new() } else { wrap("most false: ", &worst.join("; "), length.at_most(2)) }
}

/// Shows two scores side by side. To show one score, pass it twice.
pub fn text(old: &Score, new: &Score, times: TimeFormat, length: Length) -> String {
    let style = if new.count(IncidentOutcome::Missed) + new.count(IncidentOutcome::NotTold) > 0 { BAD } else { BOLD };
    let mut incidents = table(&rows(old, new, times, length));
    if let Some(header) = incidents.first_mut() {
        *header = paint(DIM, &*header);
    }
    let lines = totals(old, new).into_iter().chain(noisiest(new, length)).chain(incidents);
    let lines = lines.chain(not_told(new, length).into_iter().flat_map(|text| wrap("", &text, length.at_most(3))));
    lines.fold(paint(style, headline(old, new)) + "\n", |text, line| format!("{text}  {}\n", line.trim_end()))
}
