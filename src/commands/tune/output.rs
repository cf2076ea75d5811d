//! A tuning as text.

use super::choosing::Merit;
use super::holdout::{FEWEST_IN_A_PART, Holdout, LeftOut};
use super::made_up::Outage;
use super::run::{Candidate, KnobChange, Objective, Tuning};
use crate::base::characters::printable;
use crate::base::number::{counted, grouped, out_of};
use crate::base::option_name::OptionName;
use crate::base::period::Period;
use crate::base::time::Duration;
use crate::commands::replay::output::{replay, score};
use crate::render::columns::{Length, table, wrap};
use crate::render::style::{BAD, BOLD, CAUTION, DIM, GOOD, paint, section};
use crate::render::times::{TimeFormat, rough};
use crate::render::words::named;
use crate::run::score::IncidentOutcome;

impl Tuning {
    /// The text that the command prints.
    pub fn to_text(&self) -> String {
        crate::render::style::plain(&text(self))
    }
}

pub fn text(tuning: &Tuning) -> String {
    let zone = tuning.zone;
    let starts = tuning.present.score.incidents.iter().map(|incident| incident.start);
    let times = TimeFormat::new(Period { from: tuning.from, to: tuning.to }, zone, starts);
    let mut sections = vec![headline(tuning, times), candidates(tuning)];
    let shown = tuning.best.as_ref().unwrap_or(&tuning.present);
    if tuning.best.is_some() {
        sections.extend(section("The change", tuning.diff.lines().map(diff_line)));
    }
    if !shown.score.incidents.is_empty() {
        sections.push(score::text(&tuning.present.score, &shown.score, times, Length::Bounded));
    }
    sections.extend(section("Made-up outages", made_up_lines(tuning, times)));
    if tuning.best.is_some() && tuning.made_up_outages.is_empty() {
        sections.extend(section("On incidents that the search did not see", holdout_lines(tuning, times)));
    }
    sections.extend(replay::notes(&tuning.notes));
    sections.join("\n")
}

fn noun(objective: Objective) -> &'static str {
    match objective {
        Objective::Firings => "firing",
        Objective::Notifications => "notification",
    }
}

fn caught(candidate: &Candidate) -> usize {
    candidate.score.count(IncidentOutcome::Caught)
}

fn made_up_lines(tuning: &Tuning, times: TimeFormat) -> Vec<String> {
    let Some(first) = tuning.made_up_outages.first() else { return Vec::new() };
    let whose = named(&tuning.alert, &first.labels);
    let mut lines = wrap(
        "",
        &format!("The alert has caught no incident, so these were laid over the real traffic of {whose}:"),
        usize::MAX,
    );
    for Outage { what, start, end, .. } in &tuning.made_up_outages {
        lines.push(format!("  {what}, for {} from {}", rough(*end - *start), times.show(*start)));
    }
    lines.push("Each version detects them all. The firings above are counted without them.".to_owned());
    lines
}

fn headline(tuning: &Tuning, times: TimeFormat) -> String {
    let Tuning { alert, present, max_delay, .. } = tuning;
    let noun = noun(tuning.objective);
    let verdict = match &tuning.best {
        Some(best) => {
            let delay = if best.delay.is_positive() {
                format!("at most {} later", rough(best.delay))
            } else {
                "no later".to_owned()
            };
            let which = if !tuning.made_up_outages.is_empty() {
                "no made-up outage".to_owned()
            } else if tuning.is_narrowed {
                format!("no incident that {} selects", OptionName::Matchers)
            } else {
                "no incident".to_owned()
            };
            format!("{alert}: {} → {}, with {which} lost and {delay}", present.cost, counted(best.cost, noun))
        }
        None if tuning.variants == 0 && present.score.firings == 0 => {
            format!("{alert} cannot be tuned: it catches no incident, and has no firing to save")
        }
        None if tuning.variants == 0 => {
            format!("{alert} cannot be tuned: it catches no incident and no made-up outage, so a silent rule would win")
        }
        None => format!(
            "Nothing beats the present {alert}: no version has fewer {noun}s, and catches as much within {max_delay}"
        ),
    };
    let versions = if tuning.variants == 1 { "version" } else { "versions" };
    let tried = if tuning.variants > 0 {
        format!("{} {versions} tried, ", grouped(tuning.variants as f64))
    } else {
        String::new()
    };
    let mut text = format!("{}\n  {tried}{}\n", paint(BOLD, verdict), times.whole_span());
    if tuning.best.is_some() && tuning.checked_as_deployed {
        text += "  It loses and delays no more than allowed once compiled, when increase() counts its events.\n";
    }
    if tuning.incidents_of_others > 0 {
        text += &format!(
            "  Left out: {} whose labels no instance of this alert has.\n",
            counted(tuning.incidents_of_others, "incident")
        );
    }
    for doubt in doubt(tuning).into_iter().chain(early_firing(tuning)) {
        text += &format!("  {}\n", paint(CAUTION, doubt));
    }
    text
}

/// A firing that begins just before an incident and lasts into it counts as its detection, and then every version has to fire so early.
fn early_firing(tuning: &Tuning) -> Option<String> {
    let incidents = tuning.present.score.incidents.iter();
    let (lead, incident) =
        incidents.filter_map(|it| Some((Duration::ZERO - it.detection?, it))).max_by_key(|(lead, _)| *lead)?;
    (lead > tuning.max_delay).then(|| {
        format!(
            "The rule fires {} before {}, so each version must fire early too. If that is noise, add {}.",
            rough(lead),
            printable(&incident.name),
            OptionName::NoGrace
        )
    })
}

/// Why the best version should not simply be trusted.
fn doubt(tuning: &Tuning) -> Option<String> {
    tuning.best.as_ref()?;
    if !tuning.made_up_outages.is_empty() {
        let outages = counted(tuning.made_up_outages.len(), "made-up outage");
        return Some(format!("It has only false firings, so this rests on {outages} and on no real incident."));
    }
    let Some(holdout) = &tuning.holdout else {
        return Some(format!("Too few incidents to trust this: it rests on {}.", caught(&tuning.present)));
    };
    if !failures(holdout, tuning).is_empty() {
        return Some(
            "This may only fit the past: tuned so, the rule lost or delayed incidents that it had not seen.".to_owned(),
        );
    }
    (holdout.cost >= holdout.present_cost)
        .then(|| "This may only fit the past: on time that it had not seen, nothing was saved.".to_owned())
}

fn failures<'h>(holdout: &'h Holdout, tuning: &Tuning) -> Vec<&'h LeftOut> {
    holdout.incidents.iter().filter(|it| it.delay.is_none_or(|delay| delay > tuning.max_delay)).collect()
}

fn merit(merit: Merit) -> &'static str {
    match merit {
        Merit::Present => "present",
        Merit::Best => "best",
        Merit::OneChange => "one change",
        Merit::NoLater => "no later",
        Merit::NoLatch => "no latch",
        Merit::CatchesMore => "catches more",
        Merit::Later => "past the delay",
    }
}

fn change(KnobChange { knob, from, to }: &KnobChange) -> String {
    match (*knob, to.as_str()) {
        ("latch", "true") => "a latch".to_owned(),
        ("latch", _) => "no latch".to_owned(),
        ("floor", _) => format!("at least {to} bad events"),
        _ if from == "0s" => format!("{knob} {to}"),
        _ => format!("{knob} {from} → {to}"),
    }
}

fn candidates(tuning: &Tuning) -> String {
    let all: Vec<_> = [&tuning.present].into_iter().chain(&tuning.best).chain(&tuning.trade_offs).collect();
    let mut rows = vec![Vec::from(["", "firings", "false", "caught", "later by", "time firing"].map(str::to_owned))];
    for it in &all {
        let incidents = format!("{} of {}", caught(it), it.score.incidents.len());
        let counts = [it.score.firings, it.score.false_firings].map(|count| grouped(count as f64));
        let name = [merit(it.merit).to_owned()];
        rows.push(name.into_iter().chain(counts).chain([incidents, rough(it.delay), rough(it.time_firing)]).collect());
    }
    if let Objective::Notifications = tuning.objective {
        let costs = all.iter().map(|it| grouped(it.cost as f64));
        for (row, cell) in rows.iter_mut().zip(["all notifications".to_owned()].into_iter().chain(costs)) {
            row.insert(1, cell);
        }
    }
    let lines = table(&rows);
    let mut text = format!("  {}\n", paint(DIM, format!("{}  change", lines[0])));
    for (line, it) in lines[1..].iter().zip(all) {
        let changes: Vec<_> = it.changes.iter().map(change).collect();
        for line in wrap(&format!("{line}  "), &changes.join(", "), usize::MAX) {
            text += &format!("  {}\n", line.trim_end());
        }
    }
    text
}

fn diff_line(line: &str) -> String {
    match line.chars().next() {
        Some('-') => paint(BAD, line),
        Some('+') => paint(GOOD, line),
        Some(_) | None => printable(line).into_owned(),
    }
}

fn holdout_lines(tuning: &Tuning, times: TimeFormat) -> Vec<String> {
    let Some(holdout) = &tuning.holdout else {
        let least = 2 * FEWEST_IN_A_PART;
        return vec![format!(
            "None could be left out: that takes {least} caught incidents. Try the change on another stretch of time."
        )];
    };
    let failures = failures(holdout, tuning);
    let summary = format!(
        "The search ran again {} times, each time without one part of the span. On the parts left out, its choices caught {} \
         within {}, with {} → {}.",
        holdout.parts,
        out_of(holdout.incidents.len() - failures.len(), holdout.incidents.len(), "incident"),
        tuning.max_delay,
        holdout.present_cost,
        counted(holdout.cost, noun(tuning.objective)),
    );
    let mut lines = wrap("", &summary, usize::MAX);
    let failure = |it: &&LeftOut| {
        let what = it.delay.map_or("lost".to_owned(), |delay| format!("{} later", rough(delay)));
        format!("{} at {} ({what})", it.name, times.show(it.start))
    };
    if !failures.is_empty() {
        lines.extend(wrap("Not so: ", &failures.iter().map(failure).collect::<Vec<_>>().join(", "), 4));
    }
    lines
}
