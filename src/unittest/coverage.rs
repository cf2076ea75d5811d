//! What the passing assertions show about each alert.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::diagnostic::Location;
use crate::diagnostic::render::printable;
use crate::number;
use crate::report::style::{BAD, BOLD, CAUTION, GOOD, paint};
use crate::rules::RuleSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Assertion {
    Firing,
    Silent,
    Hold,
    Release,
}

impl Assertion {
    fn word(self) -> &'static str {
        match self {
            Self::Firing => "firing",
            Self::Silent => "silent",
            Self::Hold => "hold",
            Self::Release => "release",
        }
    }
}

/// An assertion that passed.
#[derive(Debug)]
pub struct Evidence {
    /// Of the rule's name.
    pub rule: Location,
    pub alert: String,
    pub assertion: Assertion,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct AlertKey {
    /// With links resolved, as test files may reach one rule file by different paths.
    file: PathBuf,
    offset: usize,
    name: String,
}

#[derive(Debug)]
struct Alert {
    location: Location,
    is_latched: bool,
    asserted: BTreeSet<Assertion>,
}

impl Alert {
    fn verdict(&self) -> String {
        let mut relevant = vec![Assertion::Firing, Assertion::Silent];
        if self.is_latched {
            relevant.extend([Assertion::Hold, Assertion::Release]);
        }
        let mut asserted = Vec::new();
        let mut lacking = Vec::new();
        for assertion in relevant {
            let list = if self.asserted.contains(&assertion) { &mut asserted } else { &mut lacking };
            list.push(assertion.word());
        }
        if asserted.is_empty() {
            paint(BAD, "never tested")
        } else if lacking.is_empty() {
            paint(GOOD, format!("asserted {}", asserted.join(", ")))
        } else {
            paint(CAUTION, format!("asserted {}; not {}", asserted.join(", "), lacking.join(", ")))
        }
    }
}

#[derive(Debug, Default)]
pub struct Coverage(BTreeMap<AlertKey, Alert>);

#[derive(Serialize)]
pub struct CoverageJson<'a> {
    percent: f64,
    alerts: Vec<AlertJson<'a>>,
}

#[derive(Serialize)]
struct AlertJson<'a> {
    alert: &'a str,
    file: &'a str,
    line: usize,
    firing: bool,
    silent: bool,
    hold: Option<bool>,
    release: Option<bool>,
}

impl Coverage {
    pub(super) fn of<'a>(rules: &RuleSet, evidence: impl Iterator<Item = &'a Evidence>) -> Self {
        let mut real_paths = BTreeMap::new();
        for name in rules.files.iter().map(|file| file.source.name.as_str()) {
            real_paths.insert(name, Path::new(name).canonicalize().unwrap_or_else(|_| name.into()));
        }
        let key = |location: &Location, name: &str| AlertKey {
            file: real_paths[&*location.source.name].clone(),
            offset: location.span.start,
            name: name.to_owned(),
        };
        let mut alerts = BTreeMap::new();
        for rule in rules.rules() {
            let location = &rule.name.location;
            let has_latch = rule.alert.as_ref().is_some_and(|alert| alert.policy.latch.is_some());
            for name in rule.alert_names() {
                let is_latched = has_latch && name == *rule.name;
                let alert = Alert { location: location.clone(), is_latched, asserted: BTreeSet::new() };
                alerts.insert(key(location, &name), alert);
            }
        }
        for passed in evidence {
            if let Some(alert) = alerts.get_mut(&key(&passed.rule, &passed.alert)) {
                alert.asserted.insert(passed.assertion);
            }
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
        let headline = format!(
            "Coverage: {} of {} asserted firing ({}%)",
            self.covered(),
            number::counted(self.0.len(), "alert"),
            number::rounded(self.percent(), 3)
        );
        let mut out = paint(BOLD, headline) + "\n";
        let width = self.0.keys().map(|key| key.name.chars().count()).max().unwrap_or(0);
        for (key, alert) in &self.0 {
            let file = printable(&alert.location.source.name);
            let (line, _) = alert.location.position();
            out += &format!("  {:width$}  {}  ({file}:{line})\n", printable(&key.name), alert.verdict());
        }
        out
    }

    pub(super) fn json(&self) -> CoverageJson<'_> {
        let mut alerts = Vec::new();
        for (key, alert) in &self.0 {
            let has = |assertion| alert.asserted.contains(&assertion);
            alerts.push(AlertJson {
                alert: &key.name,
                file: &alert.location.source.name,
                line: alert.location.position().0,
                firing: has(Assertion::Firing),
                silent: has(Assertion::Silent),
                hold: alert.is_latched.then(|| has(Assertion::Hold)),
                release: alert.is_latched.then(|| has(Assertion::Release)),
            });
        }
        CoverageJson { percent: self.percent(), alerts }
    }
}
