//! One alert's whole way at one time: data, conditions, state, route, and what the receivers were told.

use super::near_miss::{nearest, reset, vain_waits};
use super::told::{self, Hearings, show};
use super::{answer, causes};
use crate::base::labels::Labels;
use crate::base::number::counted;
use crate::base::period::Period;
use crate::base::time::{Duration, Timestamp};
use crate::commands::replay::explain::AlertExplanation;
use crate::commands::replay::near_miss::{Approach, around};
use crate::commands::replay::receivers::{Mishap, MishapKind, RoutedFiring};
use crate::commands::replay::{InstanceSummary, Report};
use crate::render::times::TimeFormat;
use crate::render::words;
use crate::run::alert::State;
use crate::run::engine::InstanceSnapshot;
use crate::run::notify::selector_of;

const MOST_STATES: usize = 6;
const MOST_EVENTS: usize = 5;

/// How likely it is that the reader asks about an instance. The greatest is the likeliest.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub struct Interest {
    is_firing: bool,
    fired_nearby: bool,
    is_untold: bool,
    is_pending: bool,
    longest_wait: Duration,
    /// How near its conditions came, on average.
    nearness: f64,
    by_state: (u8, usize),
}

impl Interest {
    /// Whether anything happened to the instance around that time.
    pub fn has_news(self) -> bool {
        self.fired_nearby || self.is_pending || self.longest_wait.is_positive()
    }
}

/// An instance, and what is known of it around the time that was asked about.
struct Subject<'a> {
    snapshot: &'a InstanceSnapshot,
    summary: &'a InstanceSummary,
    /// The firing at that time, or else the nearest one around it.
    firing: Option<Period>,
    hearings: Option<Hearings<'a>>,
    waits: Vec<Period>,
    approaches: &'a [Approach],
}

pub struct Way<'a> {
    pub explanation: &'a AlertExplanation,
    report: &'a Report,
    times: TimeFormat,
    subject: Option<Subject<'a>>,
    /// Whether each other instance that is firing was sent.
    others_sent: Vec<bool>,
}

impl<'a> Subject<'a> {
    fn new(snapshot: &'a InstanceSnapshot, explanation: &'a AlertExplanation, report: &'a Report) -> Option<Self> {
        let alert = &report.alerts[explanation.alert_index];
        let time = explanation.snapshot.time;
        let summary = answer::summary_of(snapshot, alert)?;
        let periods = summary.firings().into_iter().map(|firing| firing.period(Timestamp::MAX));
        let distance = |it: &Period| {
            if it.contains(time) {
                Duration(-1)
            } else if it.from > time {
                it.from - time
            } else {
                time - it.to
            }
        };
        let firing = periods.filter(|it| it.to >= around(time).from && it.from <= around(time).to).min_by_key(distance);
        Some(Self {
            snapshot,
            summary,
            firing,
            hearings: firing.and_then(|firing| Hearings::of(report, &report.as_sent(alert, summary), firing)),
            waits: vain_waits(summary, time),
            approaches: explanation.approaches.get(&snapshot.labels).map_or(&[], Vec::as_slice),
        })
    }

    fn interest(&self) -> Interest {
        let nearness: f64 = self.approaches.iter().map(|it| it.nearness).sum();
        Interest {
            is_firing: self.snapshot.state.is_alerting(),
            fired_nearby: self.firing.is_some() || self.snapshot.state.is_alerting(),
            is_untold: self.hearings.as_ref().is_some_and(|it| !it.is_sent()),
            is_pending: self.snapshot.state == State::Pending,
            longest_wait: self.waits.iter().map(|wait| wait.length()).max().unwrap_or_default(),
            nearness: nearness / self.approaches.len().max(1) as f64,
            by_state: answer::nearness(self.snapshot),
        }
    }
}

fn sentence(clause: &str) -> String {
    let mut characters = clause.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).chain(['.']).collect()
}

impl<'a> Way<'a> {
    pub fn new(explanation: &'a AlertExplanation, report: &'a Report, times: TimeFormat) -> Self {
        let instances = explanation.snapshot.instances.iter();
        let mut subjects: Vec<_> = instances.filter_map(|it| Subject::new(it, explanation, report)).collect();
        let interests: Vec<_> = subjects.iter().map(Subject::interest).collect();
        let chosen =
            (0..subjects.len()).reduce(|best, place| if interests[place] > interests[best] { place } else { best });
        let subject = chosen.map(|place| subjects.swap_remove(place));
        let firing = subjects.iter().filter(|it| it.snapshot.state.is_alerting());
        let others_sent = firing.filter_map(|it| it.hearings.as_ref().map(Hearings::is_sent)).collect();
        Self { explanation, report, times, subject, others_sent }
    }

    pub fn interest(&self) -> Interest {
        self.subject.as_ref().map(Subject::interest).unwrap_or_default()
    }

    /// The labels of the instance that is spoken of, without `alertname`.
    pub fn labels(&self) -> Option<&'a Labels> {
        self.subject.as_ref().map(|subject| &subject.summary.labels)
    }

    pub fn hearings(&self) -> &[(&'a str, &'a RoutedFiring)] {
        self.subject.as_ref().and_then(|subject| subject.hearings.as_ref()).map_or(&[], |hearings| &hearings.0)
    }

    fn time(&self) -> Timestamp {
        self.explanation.snapshot.time
    }

    /// When the firing began and who heard of it, if Alertmanager took part.
    pub fn verdict(&self) -> Option<String> {
        let subject = self.subject.as_ref()?;
        let (firing, hearings) = (subject.firing?, subject.hearings.as_ref()?);
        let began = hearings.0.iter().map(|(_, it)| it.firing.began).fold(firing.from, Timestamp::min);
        let when = if firing.to <= self.time() {
            format!("from {} to {}", show(self.times, began), show(self.times, firing.to))
        } else if began > self.time() {
            format!("only at {}", show(self.times, began))
        } else {
            format!("at {}", show(self.times, began))
        };
        Some(format!("{} fired {when}{}.", selector_of(&subject.snapshot.labels), hearings.clause(self.times)))
    }

    /// The answer comes first.
    pub fn sentences(&self) -> Vec<String> {
        let chosen = self.subject.as_ref().map(|subject| subject.snapshot);
        let mut sentences = Vec::from_iter(self.verdict());
        if !self.others_sent.is_empty() {
            let sent = self.others_sent.iter().filter(|is_sent| **is_sent).count();
            sentences.push(format!(
                "Of its {}, {sent} reached somebody.",
                counted(self.others_sent.len(), "other firing instance")
            ));
        }
        sentences.push(answer::of_alert(self.explanation, chosen, self.report, self.times));
        sentences.extend(self.near_miss().as_deref().map(sentence));
        sentences
    }

    fn near_miss(&self) -> Option<String> {
        let subject = self.subject.as_ref().filter(|subject| !subject.snapshot.state.is_alerting())?;
        let was_reset =
            reset(&subject.waits, self.explanation.alert_index, &subject.summary.labels, self.report, self.times);
        let Some(firing) = subject.firing else {
            if was_reset.is_some() || subject.snapshot.state == State::Pending {
                return was_reset;
            }
            return nearest(subject.approaches, self.times);
        };
        let fired = match subject.hearings {
            Some(_) => None,
            None if firing.from > self.time() => Some(format!("it fired at {}", show(self.times, firing.from))),
            None => Some(format!("it fired from {} to {}", show(self.times, firing.from), show(self.times, firing.to))),
        };
        fired.into_iter().chain(was_reset).reduce(|fired, was_reset| format!("{fired}; {was_reset}"))
    }

    /// Each step of the way by its name, with its lines.
    pub fn steps(&self) -> Vec<(&'static str, Vec<String>)> {
        let Some(subject) = &self.subject else { return Vec::new() };
        let readings = &subject.snapshot.readings;
        let conditions =
            readings.conditions.iter().map(|it| format!("{}: {}", it.verdict.word(), words::condition(it)));
        let guards = readings.guards.iter().map(|guard| format!("guard: {guard}"));
        let mut steps = vec![
            ("data", self.data(subject)),
            ("conditions", conditions.chain(guards).collect()),
            ("state", self.states(subject)),
        ];
        match &subject.hearings {
            Some(Hearings(all)) => {
                let routes = all.iter().map(|(name, it)| format!("{}, at {}, to {name}", it.route, it.route_location));
                let mut told = Vec::new();
                for (name, routed) in all {
                    let mut events = told::events(name, routed, self.report, self.times);
                    let left_out = events.split_off(events.len().min(MOST_EVENTS));
                    told.extend(events);
                    told.extend(
                        (!left_out.is_empty()).then(|| format!("and {}", counted(left_out.len(), "later event"))),
                    );
                }
                let is_own = |labels: &Labels| all.iter().any(|(_, routed)| routed.labels == *labels);
                let during =
                    |time| subject.firing.is_some_and(|it| it.from <= time && time - around(time).length() <= it.to);
                let befalls_receiver = |it: &Mishap| {
                    let was_sent =
                        |(name, routed): &(&str, &RoutedFiring)| *name == it.receiver && routed.told >= Some(it.time);
                    it.kind == MishapKind::TemplateFailed && all.iter().any(was_sent)
                };
                let mishaps = self
                    .report
                    .mishaps
                    .iter()
                    .filter(|it| (is_own(&it.labels) && during(it.time)) || befalls_receiver(it));
                told.extend(mishaps.map(|mishap| mishap.message.clone()));
                steps.extend([("route", routes.collect()), ("told", told)]);
            }
            None if self.report.notifications.is_some() => {
                steps.push(("told", vec!["nobody, as it did not fire".to_owned()]))
            }
            None => {}
        }
        steps.retain(|(_, lines)| !lines.is_empty());
        steps
    }

    fn data(&self, subject: &Subject<'_>) -> Vec<String> {
        let near = around(self.time());
        let is_near = |period: Period| period.to >= near.from && period.from <= near.to;
        let mut lines = Vec::new();
        for outage in self.report.outages.iter().filter(|outage| is_near(**outage)) {
            lines.push(format!("{}  the server was down", self.times.range(*outage)));
        }
        let own = self
            .report
            .gaps
            .iter()
            .filter(|gap| gap.alert_index == self.explanation.alert_index && gap.labels == subject.summary.labels);
        for gap in own.filter(|gap| is_near(gap.period())).take(MOST_EVENTS) {
            lines.push(format!("{}  {}", self.times.range(gap.period()), causes::missing(gap.kind, &gap.selector)));
        }
        if lines.is_empty() {
            let is_known = subject.snapshot.readings.conditions.iter().all(|it| it.reason.is_none());
            lines.push(if is_known { "no gap around this time" } else { "missing for some condition" }.to_owned());
        }
        lines
    }

    /// The changes of state that lead up to the time, and the next one.
    fn states(&self, subject: &Subject<'_>) -> Vec<String> {
        let changes: Vec<_> =
            subject.summary.stretches.chunk_by(|a, b| a.state == b.state).map(|alike| alike[0]).collect();
        let current = changes.partition_point(|change| change.start <= self.time());
        let end = (current + 2).min(changes.len());
        let mut start = end.saturating_sub(MOST_STATES);
        let earliest = around(subject.firing.map_or(self.time(), |it| it.from.min(self.time()))).from;
        while start + 1 < current && changes[start + 1].start <= earliest {
            start += 1;
        }
        let words =
            changes[start..end].iter().map(|it| format!("{} from {}", it.state.word(), show(self.times, it.start)));
        vec![words.collect::<Vec<_>>().join(", ")]
    }
}
