//! Sorts the firings of a replay into what happened and what is noise.

use rustc_hash::{FxHashMap, FxHashSet};

use super::report::{AlertSummary, InstanceSummary, Report};
use crate::base::labels::Labels;
use crate::base::period::{Period, merged};
use crate::base::time::Duration;
use crate::run::engine::{Doubt, Firing};

/// A firing that comes this soon after the instance's last one ended is a flap.
pub const FLAP_GAP: Duration = Duration::minutes(30);
/// Firings that overlap, but began further apart than this, need the same labels to be one episode.
const KNOCK_ON_TIME: Duration = Duration::hours(1);
/// Overlapping firings that began further apart than this need one label in common to be one episode.
const AT_ONCE: Duration = Duration::minutes(15);
const DAY: Duration = Duration::hours(24);
/// An instance is chronic from so many separate bouts of firing, if that is also more than one in two days.
const CHRONIC_BOUTS: usize = 6;

/// An instance, and its alert.
#[derive(Clone, Copy)]
pub struct Instance<'r> {
    pub alert_index: usize,
    pub alert: &'r AlertSummary,
    pub summary: &'r InstanceSummary,
}

pub struct Member<'r> {
    pub instance: Instance<'r>,
    pub firing: Firing,
    pub doubt: Option<Doubt>,
}

/// Firings that overlap in time, in order.
pub struct Episode<'r> {
    pub period: Period,
    pub members: Vec<Member<'r>>,
}

pub struct Digest<'r> {
    /// The episodes, in order of time.
    pub episodes: Vec<Episode<'r>>,
    /// The instances that fire so often or so long that they would join all episodes into one. They belong to no
    /// episode.
    pub chronic: Vec<Instance<'r>>,
}

impl Report {
    pub(crate) fn instances(&self) -> impl Iterator<Item = Instance<'_>> {
        self.alerts.iter().enumerate().flat_map(|(alert_index, alert)| {
            alert.instances.iter().map(move |summary| Instance { alert_index, alert, summary })
        })
    }
}

impl<'r> Digest<'r> {
    pub fn of(report: &'r Report) -> Self {
        let mut doubts = FxHashMap::default();
        for transition in &report.transitions {
            if let Some(doubt) = transition.doubtful {
                doubts.insert((transition.alert_index, &transition.labels, transition.time), doubt);
            }
        }
        let mut chronic = Vec::new();
        let mut members = Vec::new();
        for instance in report.instances() {
            let firings = instance.summary.firings();
            if is_chronic(instance.summary, &firings, report) {
                chronic.push(instance);
                continue;
            }
            for firing in firings {
                let doubt = doubts.get(&(instance.alert_index, &instance.summary.labels, firing.began)).copied();
                members.push(Member { instance, firing, doubt });
            }
        }
        members.sort_by_key(|member| member.firing.began);
        Self { episodes: episodes(members, report), chronic }
    }
}

fn is_chronic(instance: &InstanceSummary, firings: &[Firing], report: &Report) -> bool {
    let span = report.to - report.from;
    let bouts = merged(firings.iter().map(|firing| firing.period(report.to)).collect(), FLAP_GAP).len();
    let alerting = instance.seconds.alerting();
    (bouts >= CHRONIC_BOUTS && DAY.times(2 * bouts) > span) || (alerting > DAY && alerting.times(4) > span)
}

/// What an instance is about, which a page and a ticket for one service have in common.
fn subject(labels: &Labels) -> Labels {
    labels.filtered(|name| !is_severity(name))
}

/// Sloth has a `sloth_severity` as well.
pub fn is_severity(label: &str) -> bool {
    label.ends_with("severity")
}

/// The names of the labels that have several values, so that to share one means something.
fn telling_labels(report: &Report) -> FxHashSet<&str> {
    let mut first_values = FxHashMap::default();
    let mut telling = FxHashSet::default();
    for (name, value) in report.instances().flat_map(|instance| instance.summary.labels.iter()) {
        if *first_values.entry(name).or_insert(value) != value && !is_severity(name) {
            telling.insert(name);
        }
    }
    telling
}

/// `members` are in order of time.
fn episodes<'r>(members: Vec<Member<'r>>, report: &Report) -> Vec<Episode<'r>> {
    let mut episodes: Vec<Episode<'r>> = Vec::new();
    // For each subject, its latest episode and when its firings there end.
    let mut of_subjects = FxHashMap::default();
    let mut joined_last: Option<usize> = None;
    let telling = telling_labels(report);
    for member in members {
        let period = member.firing.period(report.to);
        let subject = subject(&member.instance.summary.labels);
        let own = of_subjects.get(&subject).copied().filter(|(_, ended)| period.from - *ended <= FLAP_GAP);
        let knocked_on = joined_last.filter(|place| {
            let Episode { period: so_far, members } = &episodes[*place];
            let first = &members[0].instance.summary.labels;
            let is_akin = subject.iter().any(|(name, value)| telling.contains(name) && first.get(name) == Some(value));
            let reach = if is_akin || telling.is_empty() { KNOCK_ON_TIME } else { AT_ONCE };
            let is_recent = members.last().is_some_and(|last| period.from - last.firing.began <= reach);
            is_recent && (period.from < so_far.to || period.from == so_far.from)
        });
        let place = own.map(|(place, _)| place).or(knocked_on).unwrap_or(episodes.len());
        if place == episodes.len() {
            episodes.push(Episode { period, members: Vec::new() });
        }
        let episode = &mut episodes[place];
        episode.period.to = episode.period.to.max(period.to);
        episode.members.push(member);
        of_subjects.insert(subject, (place, own.map_or(period.to, |(_, ended)| period.to.max(ended))));
        joined_last = Some(place);
    }
    episodes
}

impl Episode<'_> {
    /// The time that its members were firing, in all.
    pub fn weight(&self) -> Duration {
        self.members.iter().fold(Duration::ZERO, |sum, member| sum + member.firing.period(self.period.to).length())
    }
}
