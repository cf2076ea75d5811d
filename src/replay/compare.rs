//! What differs between two replays over the same data.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::report::{AlertSummary, InstanceSummary, Note, Report};
use crate::labels::Labels;
use crate::time::{Duration, Timestamp};

/// A page that comes this soon after the instance's last one ended is a flap.
pub const FLAP_GAP: Duration = Duration::minutes(30);

#[derive(Serialize)]
pub struct Comparison {
    version: u32,
    pub from: Timestamp,
    pub to: Timestamp,
    /// Only those that differ.
    pub alerts: Vec<AlertDifference>,
    pub notes: Vec<Note>,
}

#[derive(Serialize)]
pub struct AlertDifference {
    pub alert: String,
    pub old: Totals,
    pub new: Totals,
    pub changes: Vec<PageChange>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize)]
pub struct Totals {
    pub pages: usize,
    pub flaps: usize,
    pub alerting_seconds: Duration,
    pub blind_seconds: Duration,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
pub struct Page {
    pub began: Timestamp,
    /// `None` if it is still alerting at the end.
    pub ended: Option<Timestamp>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    Gained,
    Lost,
    Changed,
}

/// The pages of one instance that overlap one another, in either version.
#[derive(Serialize)]
pub struct PageChange {
    pub kind: ChangeKind,
    pub labels: Labels,
    pub old: Vec<Page>,
    pub new: Vec<Page>,
    /// Negative for sooner.
    pub began_later_seconds: Option<Duration>,
    pub ended_later_seconds: Option<Duration>,
}

impl Comparison {
    pub fn new(old: &Report, new: &Report) -> Self {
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
            let changes = page_changes(&before, &after);
            if before.totals != after.totals || !changes.is_empty() {
                alerts.push(AlertDifference { alert: name.clone(), old: before.totals, new: after.totals, changes });
            }
        }
        Self { version: 1, from: new.from, to: new.to, alerts, notes: notes_of_both(old, new) }
    }
}

fn notes_of_both(old: &Report, new: &Report) -> Vec<Note> {
    let mut notes = new.notes.clone();
    for note in &old.notes {
        if !new.notes.contains(note) {
            notes.push(Note::new(note.kind, format!("Old rules: {}", note.message)));
        }
    }
    notes
}

/// What the alerts of one name did in one replay.
#[derive(Default)]
struct Behaviour<'a> {
    totals: Totals,
    pages: BTreeMap<&'a Labels, Vec<Page>>,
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
        self.totals.pages += alert.pages;
        self.totals.alerting_seconds += alert.seconds.firing + alert.seconds.held;
        self.totals.blind_seconds += alert.seconds.blind;
        for instance in &alert.instances {
            let pages = pages(instance);
            self.totals.flaps += flaps(&pages);
            self.pages.entry(&instance.labels).or_default().extend(pages);
        }
    }

    fn pages_of(&self, labels: &Labels) -> &[Page] {
        self.pages.get(labels).map_or(&[], Vec::as_slice)
    }
}

fn pages(instance: &InstanceSummary) -> Vec<Page> {
    let mut pages = Vec::new();
    let mut alerting_since = None;
    for stretch in &instance.stretches {
        if stretch.state.is_alerting() {
            alerting_since.get_or_insert(stretch.start);
        } else if let Some(began) = alerting_since.take() {
            pages.push(Page { began, ended: Some(stretch.start) });
        }
    }
    if let Some(began) = alerting_since {
        pages.push(Page { began, ended: None });
    }
    pages
}

fn flaps(pages: &[Page]) -> usize {
    let is_flap = |pair: &&[Page]| pair[0].ended.is_some_and(|ended| pair[1].began - ended <= FLAP_GAP);
    pages.windows(2).filter(is_flap).count()
}

fn page_changes(old: &Behaviour<'_>, new: &Behaviour<'_>) -> Vec<PageChange> {
    let instances: BTreeSet<_> = old.pages.keys().chain(new.pages.keys()).collect();
    let mut changes = Vec::new();
    for labels in instances {
        for overlap in overlaps(old.pages_of(labels), new.pages_of(labels)) {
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

/// Pages that overlap one another, directly or through others.
#[derive(Default)]
struct Overlap {
    old: Vec<Page>,
    new: Vec<Page>,
}

fn overlaps(old: &[Page], new: &[Page]) -> Vec<Overlap> {
    let mut pages: Vec<_> = new.iter().map(|page| (*page, Version::New)).collect();
    pages.extend(old.iter().map(|page| (*page, Version::Old)));
    pages.sort_by_key(|(page, _)| page.began);

    let mut overlaps = Vec::new();
    let mut covered_until = Timestamp::MIN;
    for (page, version) in pages {
        if page.began >= covered_until {
            overlaps.push(Overlap::default());
        }
        let overlap = overlaps.last_mut().expect("the first page starts an overlap");
        match version {
            Version::Old => overlap.old.push(page),
            Version::New => overlap.new.push(page),
        }
        covered_until = covered_until.max(page.ended.unwrap_or(Timestamp::MAX));
    }
    overlaps
}

impl Overlap {
    fn into_change(self, labels: &Labels) -> PageChange {
        let kind = if self.old.is_empty() {
            ChangeKind::Gained
        } else if self.new.is_empty() {
            ChangeKind::Lost
        } else {
            ChangeKind::Changed
        };
        PageChange {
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
