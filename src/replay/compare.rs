//! What differs between two replays over the same data.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{InstanceSummary, Note, Report};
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

#[derive(Default, Serialize)]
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

fn pages(instance: &InstanceSummary) -> Vec<Page> {
    let runs: Vec<_> =
        instance.stretches.chunk_by(|a, b| a.state.is_alerting() == b.state.is_alerting()).map(|run| run[0]).collect();
    (0..runs.len())
        .filter(|run| runs[*run].state.is_alerting())
        .map(|run| Page { began: runs[run].start, ended: runs.get(run + 1).map(|next| next.start) })
        .collect()
}

impl Comparison {
    pub fn new(old: &Report, new: &Report) -> Self {
        let mut alerts = Vec::<(AlertDifference, BTreeMap<&Labels, Vec<(Page, usize)>>)>::new();
        for (version, alert) in [(1, new), (0, old)]
            .into_iter()
            .flat_map(|(version, report)| report.alerts.iter().map(move |alert| (version, alert)))
        {
            let index = alerts.iter().position(|(known, _)| known.alert == alert.alert).unwrap_or(alerts.len());
            alerts.resize_with(alerts.len().max(index + 1), || {
                (AlertDifference { alert: alert.alert.clone(), ..Default::default() }, BTreeMap::new())
            });
            let (difference, by_instance) = &mut alerts[index];
            let totals = if version == 0 { &mut difference.old } else { &mut difference.new };
            totals.pages += alert.pages;
            totals.alerting_seconds += alert.seconds.firing + alert.seconds.held;
            totals.blind_seconds += alert.seconds.blind;
            for instance in &alert.instances {
                let pages = pages(instance);
                totals.flaps += pages
                    .windows(2)
                    .filter(|pair| pair[0].ended.is_some_and(|ended| pair[1].began - ended <= FLAP_GAP))
                    .count();
                by_instance.entry(&instance.labels).or_default().extend(pages.into_iter().map(|page| (page, version)));
            }
        }
        let alerts = alerts.into_iter().map(|(difference, by_instance)| AlertDifference {
            changes: by_instance.into_iter().flat_map(changes).collect(),
            ..difference
        });
        let old_only = old
            .notes
            .iter()
            .filter(|note| !new.notes.contains(note))
            .map(|note| Note::new(note.kind, format!("Old rules: {}", note.message)));
        let notes = new.notes.iter().cloned().chain(old_only).collect();
        Self {
            version: 1,
            from: new.from,
            to: new.to,
            alerts: alerts.filter(|alert| alert.old != alert.new || !alert.changes.is_empty()).collect(),
            notes,
        }
    }
}

fn changes((labels, mut pages): (&Labels, Vec<(Page, usize)>)) -> Vec<PageChange> {
    pages.sort_by_key(|(page, _)| page.began);
    let (mut clusters, mut covered) = (Vec::<[Vec<Page>; 2]>::new(), Timestamp::MIN);
    for (page, version) in pages {
        clusters.extend((page.began >= covered).then(Default::default));
        clusters.last_mut().into_iter().for_each(|cluster| cluster[version].push(page));
        covered = covered.max(page.ended.unwrap_or(Timestamp::MAX));
    }
    let change = |[old, new]: [Vec<Page>; 2]| PageChange {
        kind: if old.is_empty() {
            ChangeKind::Gained
        } else if new.is_empty() {
            ChangeKind::Lost
        } else {
            ChangeKind::Changed
        },
        labels: labels.clone(),
        began_later_seconds: old.first().zip(new.first()).map(|(old, new)| new.began - old.began),
        ended_later_seconds: old.last().zip(new.last()).and_then(|(old, new)| Some(new.ended? - old.ended?)),
        old,
        new,
    };
    clusters.into_iter().filter(|[old, new]| old != new).map(change).collect()
}
