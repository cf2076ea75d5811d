//! An example in a sentence: what the series do, and what each version makes of them.

use std::collections::BTreeSet;

use crate::base::labels::{ALERT_NAME, Labels};
use crate::base::number::{self, percent};
use crate::base::time::{Duration, Timestamp};
use crate::model::analysis::{BurnAlert, Facts};
use crate::render::times::rough;
use crate::run::engine::{Firing, Outcome};
use crate::search::cases::{Difference, FIRST_EDGE, Scenario, TestSubject};
use crate::syntax::promql::Selector;

const MOST_SERIES: usize = 3;

/// `facts` are those of the old rule and the new.
pub fn sentence(difference: &Difference, facts: [Facts<'_>; 2]) -> String {
    let scenario = &difference.scenario;
    let [was, is] = facts.each_ref().map(|facts| error_shares(scenario, facts));
    // Where the versions count other events as errors, only the series can say what happens.
    let circumstances = match was {
        Some(shares) if is.as_ref() == Some(&shares) => shares,
        Some(_) | None => series_in_words(scenario),
    };
    let outcome = match &difference.subject {
        TestSubject::Recorded(selector) => records(difference, selector),
        TestSubject::Alert { .. } | TestSubject::Pending { .. } => firings(difference),
    };
    format!("{circumstances} {outcome}")
}

/// `at 1.6% errors`, for a burn alert on one instance.
fn error_shares(scenario: &Scenario, facts: &Facts<'_>) -> Option<String> {
    let burn = BurnAlert::of(facts)?;
    let window = burn.windows().next()?;
    let mut shares: Vec<(Duration, String)> = Vec::new();
    for time in scenario.changes() {
        let rate = |selectors: &[Selector]| -> f64 {
            let read = scenario
                .series
                .iter()
                .filter(|(labels, curve)| curve.is_counter && selectors.iter().any(|it| it.matches(labels)));
            read.filter_map(|(labels, _)| scenario.line_at(labels, time)).map(|line| line.slope).sum()
        };
        let bare = rate(&window.ratio.numerator.selectors) / rate(&window.ratio.denominator.selectors);
        let share = Some(if window.counts_errors { bare } else { 1.0 - bare }).filter(|it| (0.0..=1.0).contains(it))?;
        if shares.last().is_none_or(|(_, last)| *last != percent(share)) {
            shares.push((time, percent(share)));
        }
    }
    let phase = |(time, share): &(Duration, String)| match *time {
        Duration::ZERO => format!("at {share} errors"),
        _ => format!(", and {share} from {time} on,"),
    };
    Some(shares.iter().map(phase).collect::<String>().replace(",,", ","))
}

fn series_in_words(scenario: &Scenario) -> String {
    let written = scenario.written();
    if written.is_empty() {
        return "without any series".to_owned();
    }
    let mut parts: Vec<_> = written
        .iter()
        .take(MOST_SERIES)
        .map(|(labels, _)| format!("`{labels}` {}", course(scenario, labels)))
        .collect();
    if written.len() > MOST_SERIES {
        parts.push(format!("{} more series", written.len() - MOST_SERIES));
    }
    format!("with {},", parts.join(" and "))
}

fn course(scenario: &Scenario, labels: &Labels) -> String {
    let is_counter = scenario.series[labels].is_counter;
    let is_histogram =
        scenario.series.keys().any(|other| other.get(FIRST_EDGE).is_some() && other.without(FIRST_EDGE) == *labels);
    let mut phases: Vec<(Duration, String)> = Vec::new();
    for time in scenario.changes() {
        let a_minute = |slope: f64| number::rounded(slope.abs() * 60.0 / scenario.interval.seconds(), 6);
        let words = match scenario.line_at(labels, time) {
            None => "absent".to_owned(),
            Some(line) if is_histogram => format!("observing {} a minute", a_minute(line.slope)),
            Some(line) if is_counter && line.slope == 0.0 => "standing still".to_owned(),
            Some(line) if is_counter => format!("rising by {} a minute", a_minute(line.slope)),
            Some(line) if line.slope == 0.0 => format!("at {}", number::plain(line.first)),
            Some(line) => {
                let way = if line.slope > 0.0 { "rising" } else { "falling" };
                format!("{way} from {} by {} a minute", number::plain(line.first), a_minute(line.slope))
            }
        };
        if phases.last().is_none_or(|(_, last)| *last != words) {
            phases.push((time, words));
        }
    }
    let phase = |(time, words): (Duration, String)| {
        if time == Duration::ZERO { words } else { format!(" until {time}, then {words}") }
    };
    phases.into_iter().map(phase).collect()
}

fn since_start(time: Timestamp) -> String {
    match time - Timestamp::EPOCH {
        Duration::ZERO => "at once".to_owned(),
        length => format!("after {}", rough(length)),
    }
}

/// Each instance that fires, with its firings.
fn fired(subject: &TestSubject, outcome: &Outcome) -> Vec<(Labels, Vec<Firing>)> {
    let instances = subject.histories(outcome).into_iter().flat_map(|history| &history.instances);
    let all = instances.map(|it| (it.labels.without(ALERT_NAME), Firing::all(&it.stretches)));
    all.filter(|(_, firings)| !firings.is_empty()).collect()
}

fn failure(difference: &Difference) -> Option<String> {
    let [was, is] =
        difference.outcomes.each_ref().map(|outcome| outcome.failures.values().next().map(|it| it.message.to_string()));
    match (was, is) {
        (None, Some(why)) => Some(format!("the new rule fails, and the old one does not: {why}")),
        (Some(why), None) => Some(format!("the old rule fails, and the new one does not: {why}")),
        (None, None) | (Some(_), Some(_)) => None,
    }
}

fn firings(difference: &Difference) -> String {
    if let Some(words) = failure(difference) {
        return words;
    }
    let [old, new] = difference.outcomes.each_ref().map(|outcome| fired(&difference.subject, outcome));
    let first = |all: &[(Labels, Vec<Firing>)]| all.iter().map(|(_, firings)| firings[0].began).min();
    let never = if difference.has_settled {
        "never".to_owned()
    } else {
        format!("not within {}", rough(difference.scenario.end))
    };
    match (first(&old), first(&new)) {
        (Some(time), None) => return format!("the old rule fires {}, and the new one {never}", since_start(time)),
        (None, Some(time)) => return format!("the new rule fires {}, and the old one {never}", since_start(time)),
        (Some(was), Some(is)) if was != is => {
            return format!("the old rule fires {}, and the new one {}", since_start(was), since_start(is));
        }
        (Some(_), Some(_)) | (None, None) => {}
    }
    let [was, is] = [&old, &new].map(|all| all.iter().map(|(labels, _)| labels).collect::<BTreeSet<_>>());
    if was != is {
        let listed = |all: &BTreeSet<&Labels>| {
            all.iter().take(MOST_SERIES).map(|it| format!("`{it}`")).collect::<Vec<_>>().join(" and ")
        };
        return format!("the old rule fires for {}, and the new one for {}", listed(&was), listed(&is));
    }
    let pairs = old.iter().zip(&new).map(|((_, was), (_, is))| (was, is));
    let Some((was, is)) = pairs.into_iter().find(|(was, is)| was != is) else { return "the two differ".to_owned() };
    let told = |firings: &[Firing]| match firings {
        [Firing { began, ended: None }] => format!("fires {} and goes on", since_start(*began)),
        [Firing { began, ended: Some(ended) }] => {
            format!("fires {} and resolves {}", since_start(*began), since_start(*ended))
        }
        several => format!("fires {} times", several.len()),
    };
    format!("the old rule {}, and the new one {}", told(was), told(is))
}

fn records(difference: &Difference, selector: &Selector) -> String {
    if let Some(words) = failure(difference) {
        return words;
    }
    let samples = |outcome: &Outcome, time: Timestamp| -> Vec<(Labels, String)> {
        let all = outcome.store.matching(selector).into_iter().map(|id| outcome.store.get(id));
        let at_time = all.filter_map(|series| {
            let index = series
                .samples
                .times
                .count_through(time)
                .checked_sub(1)
                .filter(|it| series.samples.times.at(*it) == time)?;
            Some((series.labels.without_name(), number::rounded(series.values[index], 12)))
        });
        at_time.collect::<BTreeSet<_>>().into_iter().collect()
    };
    let times: Vec<_> = difference.steps.times().collect();
    let both =
        times.iter().rev().map(|time| (*time, difference.outcomes.each_ref().map(|outcome| samples(outcome, *time))));
    let Some((time, [was, is])) = both.into_iter().find(|(_, [was, is])| was != is) else {
        return "the two differ".to_owned();
    };
    let have_same_labels = was.len() == 1 && is.len() == 1 && was[0].0 == is[0].0;
    let words = |all: &[(Labels, String)]| {
        let one = |(labels, value): &(Labels, String)| {
            if have_same_labels { value.clone() } else { format!("{value} for `{labels}`") }
        };
        if all.is_empty() {
            "nothing".to_owned()
        } else {
            all.iter().take(MOST_SERIES).map(one).collect::<Vec<_>>().join(" and ")
        }
    };
    format!("{} the old rule records {}, and the new one {}", since_start(time), words(&was), words(&is))
}
