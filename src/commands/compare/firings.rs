//! What differs between two replays over the same data.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;

use super::notifications::NotificationDifference;
use crate::base::labels::Labels;
use crate::base::time::{Duration, Timestamp};
use crate::base::zone::Zone;
use crate::commands::replay::episodes::FLAP_GAP;
use crate::commands::replay::{AlertSummary, DataGap, Note, NoteKind, Report};
use crate::run::engine::Firing;
use crate::run::score::Score;

/// What differs between two replays. It serialises to the command's JSON.
#[derive(Serialize)]
#[non_exhaustive]
pub struct Comparison {
    version: u32,
    pub(super) from: Timestamp,
    pub(super) to: Timestamp,
    /// The firings of both versions, counted.
    pub totals: FiringTotals,
    /// Only the alerts that differ.
    pub(crate) alerts: Vec<AlertDifference>,
    /// Why the data cannot show what the change does, if that is so.
    pub cannot_tell: Vec<String>,
    /// The gaps that only the new rules have.
    pub(super) gaps: Vec<DataGap>,
    /// What makes only one of the replays doubtful, and the failures of either.
    pub notes: Vec<Note>,
    #[serde(skip)]
    pub(super) zone: Zone,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) notifications: Option<NotificationDifference>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) score: Option<Scores>,
    /// The replay of the old rules.
    #[serde(skip)]
    pub old: Report,
    /// The replay of the new rules.
    #[serde(skip)]
    pub new: Report,
}

/// The scores of the two versions, which list the same incidents.
#[derive(Serialize)]
pub struct Scores {
    pub old: Score,
    pub new: Score,
}

/// The firings of two versions, counted over all alerts.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct FiringTotals {
    /// How often an instance of the old rules began to alert.
    pub old_firings: usize,
    /// The same for the new rules.
    pub new_firings: usize,
    /// The new firings that overlap no old one.
    pub gained: usize,
    /// The old firings that overlap no new one.
    pub lost: usize,
    /// How often overlapping firings begin or end at other times.
    pub changed: usize,
}

#[derive(Serialize)]
pub struct AlertDifference {
    pub alert: String,
    pub old: Totals,
    pub new: Totals,
    pub changes: Vec<FiringChange>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize)]
pub struct Totals {
    #[serde(rename = "pages")]
    pub firings: usize,
    pub flaps: usize,
    pub alerting_seconds: Duration,
    pub blind_seconds: Duration,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    Gained,
    Lost,
    Changed,
}

/// The firings of one instance that overlap one another, in either version.
#[derive(Serialize)]
pub struct FiringChange {
    pub kind: ChangeKind,
    pub labels: Labels,
    pub old: Vec<Firing>,
    pub new: Vec<Firing>,
    /// Negative for sooner.
    pub began_later_seconds: Option<Duration>,
    pub ended_later_seconds: Option<Duration>,
}

impl Comparison {
    pub(super) fn new(old_report: Report, new_report: Report, cannot_tell: Vec<String>) -> Self {
        let (old, new) = (&old_report, &new_report);
        let mut names = Vec::new();
        for alert in new.alerts.iter().chain(&old.alerts) {
            if !names.contains(&&alert.alert) {
                names.push(&alert.alert);
            }
        }
        let mut alerts = Vec::new();
        for name in names {
            let before = Behaviour::of(name, old);
            let after = Behaviour::of(name, new);
            let changes = firing_changes(&before, &after);
            if before.totals != after.totals || !changes.is_empty() {
                alerts.push(AlertDifference { alert: name.clone(), old: before.totals, new: after.totals, changes });
            }
        }
        let of_kind = |kind| alerts.iter().flat_map(|alert| &alert.changes).filter(move |it| it.kind == kind);
        let totals = FiringTotals {
            old_firings: old.firings(),
            new_firings: new.firings(),
            gained: of_kind(ChangeKind::Gained).map(|change| change.new.len()).sum(),
            lost: of_kind(ChangeKind::Lost).map(|change| change.old.len()).sum(),
            changed: of_kind(ChangeKind::Changed).count(),
        };
        Self {
            version: 1,
            from: new.from,
            to: new.to,
            totals,
            alerts,
            cannot_tell,
            gaps: new_gaps(old, new),
            notes: notes_of_both(old, new),
            zone: new.zone,
            notifications: NotificationDifference::new(old, new),
            score: old.score.clone().zip(new.score.clone()).map(|(old, new)| Scores { old, new }),
            old: old_report,
            new: new_report,
        }
    }
}

fn new_gaps(old: &Report, new: &Report) -> Vec<DataGap> {
    let known: BTreeSet<_> = old.gaps.iter().map(|gap| (&gap.alert, &gap.labels, gap.from, gap.to)).collect();
    new.gaps.iter().filter(|gap| !known.contains(&(&gap.alert, &gap.labels, gap.from, gap.to))).cloned().collect()
}

/// A note without the places that it names, which differ between the versions.
fn gist(note: &Note) -> String {
    static PLACE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\([^()]*:\d+:\d+\)").expect("it is valid"));
    PLACE.replace_all(&note.message, "").into_owned()
}

fn notes_of_both(old: &Report, new: &Report) -> Vec<Note> {
    let [of_old, of_new] = [old, new].map(|report| report.notes.iter().map(gist).collect::<BTreeSet<_>>());
    let is_kept = |note: &&Note| note.kind == NoteKind::EvaluationError || !of_old.contains(&gist(note));
    let mut notes: Vec<_> = new.notes.iter().filter(is_kept).cloned().collect();
    for note in old.notes.iter().filter(|note| !of_new.contains(&gist(note))) {
        notes.push(Note::new(note.kind, format!("Old rules: {}", note.message)));
    }
    notes
}

/// What the alerts of one name did in one replay.
#[derive(Default)]
struct Behaviour<'a> {
    totals: Totals,
    firings: BTreeMap<&'a Labels, Vec<Firing>>,
}

impl<'a> Behaviour<'a> {
    fn of(name: &str, report: &'a Report) -> Self {
        let mut behaviour = Self::default();
        for alert in report.alerts.iter().filter(|alert| alert.alert == name) {
            behaviour.add(alert);
        }
        behaviour
    }

    fn add(&mut self, alert: &'a AlertSummary) {
        self.totals.firings += alert.pages;
        self.totals.alerting_seconds += alert.seconds.alerting();
        self.totals.blind_seconds += alert.seconds.blind;
        for instance in &alert.instances {
            let firings = instance.firings();
            self.totals.flaps += flaps(&firings);
            self.firings.entry(&instance.labels).or_default().extend(firings);
        }
    }

    fn firings_of(&self, labels: &Labels) -> &[Firing] {
        self.firings.get(labels).map_or(&[], Vec::as_slice)
    }
}

fn flaps(firings: &[Firing]) -> usize {
    let is_flap = |pair: &&[Firing]| pair[0].ended.is_some_and(|ended| pair[1].began - ended <= FLAP_GAP);
    firings.windows(2).filter(is_flap).count()
}

fn firing_changes(old: &Behaviour<'_>, new: &Behaviour<'_>) -> Vec<FiringChange> {
    let instances: BTreeSet<_> = old.firings.keys().chain(new.firings.keys()).collect();
    let mut changes = Vec::new();
    for labels in instances {
        for overlap in overlaps(old.firings_of(labels), new.firings_of(labels)) {
            if overlap.old != overlap.new {
                changes.push(overlap.into_change(labels));
            }
        }
    }
    changes
}

#[derive(Clone, Copy)]
enum Version {
    Old,
    New,
}

/// Firings that overlap one another, directly or through others.
#[derive(Default)]
struct Overlap {
    old: Vec<Firing>,
    new: Vec<Firing>,
}

fn overlaps(old: &[Firing], new: &[Firing]) -> Vec<Overlap> {
    let mut firings: Vec<_> = new.iter().map(|firing| (*firing, Version::New)).collect();
    firings.extend(old.iter().map(|firing| (*firing, Version::Old)));
    firings.sort_by_key(|(firing, _)| firing.began);

    let mut overlaps = Vec::new();
    let mut covered_until = Timestamp::MIN;
    for (firing, version) in firings {
        if firing.began >= covered_until {
            overlaps.push(Overlap::default());
        }
        let overlap = overlaps.last_mut().expect("the first firing starts an overlap");
        match version {
            Version::Old => overlap.old.push(firing),
            Version::New => overlap.new.push(firing),
        }
        covered_until = covered_until.max(firing.ended.unwrap_or(Timestamp::MAX));
    }
    overlaps
}

impl Overlap {
    fn into_change(self, labels: &Labels) -> FiringChange {
        let kind = if self.old.is_empty() {
            ChangeKind::Gained
        } else if self.new.is_empty() {
            ChangeKind::Lost
        } else {
            ChangeKind::Changed
        };
        FiringChange {
            kind,
            labels: labels.clone(),
            began_later_seconds: self.began_later(),
            ended_later_seconds: self.ended_later(),
            old: self.old,
            new: self.new,
        }
    }

    fn began_later(&self) -> Option<Duration> {
        Some(self.new.first()?.began - self.old.first()?.began)
    }

    fn ended_later(&self) -> Option<Duration> {
        Some(self.new.last()?.ended? - self.old.last()?.ended?)
    }
}
