//! What the passing assertions show about each alert.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::group::Run;
use crate::diagnostic::Location;
use crate::diagnostic::render::printable;
use crate::number;
use crate::replay::engine::History;
use crate::report::style::{BAD, BOLD, CAUTION, GOOD, paint};
use crate::rules::RuleSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Assertion {
    Firing,
    Silent,
    Hold,
    Release,
}

/// An assertion that passed, about the alert of this name that is defined here.
pub struct Evidence(Location, String, Assertion);

impl Evidence {
    pub fn new(history: &History, run: &Run<'_>, assertion: Assertion) -> Self {
        Self(run.jobs[history.job].rule.name.location.clone(), history.name.clone(), assertion)
    }
}

struct Alert {
    location: Location,
    is_latched: bool,
    asserted: BTreeSet<Assertion>,
}

/// By the rule file's real path, the place in it, and the alert's name.
#[derive(Default)]
pub struct Coverage(BTreeMap<(PathBuf, usize, String), Alert>);

impl Coverage {
    pub(super) fn of<'a>(rules: &RuleSet, evidence: impl Iterator<Item = &'a Evidence>) -> Self {
        let real_path = |name: &str| Path::new(name).canonicalize().unwrap_or_else(|_| name.into());
        let paths: BTreeMap<_, _> =
            rules.files.iter().map(|file| (&*file.source.name, real_path(&file.source.name))).collect();
        let key = |location: &Location, name: &str| {
            (paths[&*location.source.name].clone(), location.span.start, name.to_owned())
        };
        let mut alerts = BTreeMap::new();
        for rule in rules.rules() {
            for name in rule.alert_names() {
                let is_latched =
                    name == *rule.name && rule.alert.as_ref().is_some_and(|alert| alert.policy.latch.is_some());
                alerts.insert(
                    key(&rule.name.location, &name),
                    Alert { location: rule.name.location.clone(), is_latched, asserted: BTreeSet::new() },
                );
            }
        }
        for Evidence(location, name, assertion) in evidence {
            alerts.entry(key(location, name)).and_modify(|alert| _ = alert.asserted.insert(*assertion));
        }
        Self(alerts)
    }

    pub fn merge(&mut self, other: Self) {
        for (key, alert) in other.0 {
            let asserted = alert.asserted.clone();
            self.0.entry(key).or_insert(alert).asserted.extend(asserted);
        }
    }

    fn covered(&self) -> usize {
        self.0.values().filter(|alert| alert.asserted.contains(&Assertion::Firing)).count()
    }

    /// The share of alerts that were asserted firing. An alert only ever asserted silent may be unable to fire.
    pub fn percent(&self) -> f64 {
        if self.0.is_empty() { 0.0 } else { 100.0 * self.covered() as f64 / self.0.len() as f64 }
    }

    pub fn text(&self) -> String {
        let width = self.0.keys().map(|(.., name)| name.chars().count()).max().unwrap_or(0);
        let line = |((.., name), alert): (&(PathBuf, usize, String), &Alert)| {
            let all = [
                (Assertion::Firing, "firing"),
                (Assertion::Silent, "silent"),
                (Assertion::Hold, "hold"),
                (Assertion::Release, "release"),
            ];
            let relevant = &all[..if alert.is_latched { 4 } else { 2 }];
            let list = |is_asserted| {
                relevant
                    .iter()
                    .filter(|(it, _)| alert.asserted.contains(it) == is_asserted)
                    .map(|(_, word)| *word)
                    .collect::<Vec<_>>()
                    .join(", ")
            };
            let verdict = match (list(true), list(false)) {
                (asserted, _) if asserted.is_empty() => paint(BAD, "never tested"),
                (asserted, lacking) if lacking.is_empty() => paint(GOOD, format!("asserted {asserted}")),
                (asserted, lacking) => paint(CAUTION, format!("asserted {asserted}; not {lacking}")),
            };
            format!(
                "  {:width$}  {verdict}  ({}:{})\n",
                printable(name),
                printable(&alert.location.source.name),
                alert.location.position().0
            )
        };
        let headline = format!(
            "Coverage: {} of {} asserted firing ({}%)",
            self.covered(),
            number::counted(self.0.len(), "alert"),
            number::rounded(self.percent(), 3)
        );
        format!("{}\n{}", paint(BOLD, headline), self.0.iter().map(line).collect::<String>())
    }

    pub fn json(&self) -> Value {
        let alert = |((.., name), Alert { location, is_latched, asserted }): (&(PathBuf, usize, String), &Alert)| {
            let has = |assertion| asserted.contains(&assertion);
            json!({
                "alert": name, "file": location.source.name, "line": location.position().0,
                "firing": has(Assertion::Firing), "silent": has(Assertion::Silent),
                "hold": is_latched.then(|| has(Assertion::Hold)), "release": is_latched.then(|| has(Assertion::Release)),
            })
        };
        json!({"percent": self.percent(), "alerts": self.0.iter().map(alert).collect::<Value>()})
    }
}
