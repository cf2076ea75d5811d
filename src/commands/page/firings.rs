//! What the page's script is given of each firing: whether it was false, and who heard of it.

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use crate::base::characters::printable_text;
use crate::base::labels::Labels;
use crate::base::period::Period;
use crate::base::time::Timestamp;
use crate::commands::replay::Report;
use crate::commands::replay::episodes::{Digest, Instance};
use crate::commands::replay::output::notifications::fate;
use crate::commands::replay::output::told::{Hearings, events_while_firing};
use crate::commands::replay::receivers::RoutedFiring;
use crate::render::times::TimeFormat;
use crate::run::engine::Transition;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PageFiring {
    from: i64,
    to: i64,
    is_over: bool,
    /// The index of the firing's episode. The firings of a chronic instance belong to no episode.
    episode: Option<usize>,
    doubtful: bool,
    /// Whether there are incidents, and the firing belongs to none.
    is_false: bool,
    /// `None` unless Alertmanager took part.
    heard: Option<Heard>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Heard {
    /// Why no receiver knows of the firing, in a word or two, if none does.
    not_told: Option<&'static str>,
    /// `pager was told at 03:05`
    answer: String,
    /// The receivers that were told, each with the time.
    told: Vec<Event>,
    /// When the firing was held back from the receiver that heard most of it.
    held_back: Vec<Hold>,
    events: Vec<Event>,
}

#[derive(Serialize)]
struct Hold {
    from: i64,
    to: i64,
    cause: String,
}

#[derive(Serialize)]
struct Event {
    time: i64,
    text: String,
}

/// What a report says of its firings, sorted out by instance.
pub struct Firings<'r> {
    report: &'r Report,
    times: TimeFormat,
    episodes: FxHashMap<(usize, &'r Labels, Timestamp), usize>,
    /// These two go by the labels that Alertmanager gets.
    false_ones: FxHashSet<(&'r Labels, Timestamp)>,
    routed: FxHashMap<&'r Labels, Vec<(&'r str, &'r RoutedFiring)>>,
}

impl<'r> Firings<'r> {
    pub fn new(report: &'r Report) -> Self {
        let mut episodes = FxHashMap::default();
        for (place, episode) in Digest::of(report).episodes.iter().enumerate() {
            for member in &episode.members {
                let Instance { alert_index, summary, .. } = member.instance;
                episodes.insert((alert_index, &summary.labels, member.firing.began), place);
            }
        }
        let mut false_ones = FxHashSet::default();
        for noise in report.score.iter().flat_map(|score| &score.noise) {
            false_ones.extend(noise.began.iter().map(|began| (&noise.labels, *began)));
        }
        let mut routed = FxHashMap::<_, Vec<_>>::default();
        for (receiver, firing) in report.routed_firings() {
            routed.entry(&firing.labels).or_default().push((receiver, firing));
        }
        Self { report, times: report.time_format(), episodes, false_ones, routed }
    }

    /// `transitions` are the instance's own.
    pub fn of(&self, instance: Instance<'r>, transitions: &[&Transition]) -> Vec<PageFiring> {
        let as_sent = self.report.as_sent(instance.alert, instance.summary);
        let routed = self.routed.get(&as_sent).map_or(&[][..], Vec::as_slice);
        let mut firings = Vec::new();
        for firing in instance.summary.firings() {
            let opening = transitions.binary_search_by_key(&firing.began, |transition| transition.time);
            let period = firing.period(self.report.to);
            let heard = || Heard::new(&Hearings::among(routed, firing.period(Timestamp::MAX)), period, self.times);
            firings.push(PageFiring {
                from: period.from.millis(),
                to: period.to.millis(),
                is_over: firing.ended.is_some(),
                episode: self.episodes.get(&(instance.alert_index, &instance.summary.labels, firing.began)).copied(),
                doubtful: opening.is_ok_and(|place| transitions[place].doubtful.is_some()),
                is_false: self.false_ones.contains(&(&as_sent, firing.began)),
                heard: self.report.notifications.is_some().then(heard),
            });
        }
        firings
    }
}

impl Heard {
    fn new(hearings: &Hearings<'_>, firing: Period, times: TimeFormat) -> Self {
        let (mut events, mut told) = (Vec::new(), Vec::new());
        for (receiver, routed) in &hearings.0 {
            told.extend(routed.told.map(|time| Event { time: time.millis(), text: printable_text(receiver) }));
            for (time, text) in events_while_firing(routed, times) {
                events.push(Event { time: time.millis(), text: printable_text(&format!("{receiver} {text}")) });
            }
        }
        events.sort_by_key(|event| event.time);
        let best = hearings.0.first().map(|(_, routed)| *routed);
        let not_told = match best {
            Some(routed) if routed.outcome.is_known() => None,
            Some(routed) => Some(fate(routed.outcome)),
            None => Some("never reached Alertmanager"),
        };
        Self {
            not_told,
            told,
            answer: printable_text(&hearings.words(times)),
            held_back: best.map(|routed| holds(routed, firing)).unwrap_or_default(),
            events,
        }
    }
}

fn holds(routed: &RoutedFiring, firing: Period) -> Vec<Hold> {
    let mut holds = Vec::new();
    for (place, held) in routed.holds.iter().enumerate() {
        let next = routed.holds.get(place + 1).map(|next| next.since);
        let own_end = match routed.told {
            None => Some(firing.to),
            Some(told) if told > held.since => Some(told),
            Some(_) => held.inhibitor_ended.or(held.until),
        };
        // The end of a time interval that began after the receiver was told is not known.
        let Some(end) = own_end else { continue };
        let to = end.min(firing.to).min(next.unwrap_or(end));
        if to > held.since {
            holds.push(Hold { from: held.since.millis(), to: to.millis(), cause: printable_text(&held.cause) });
        }
    }
    holds
}
