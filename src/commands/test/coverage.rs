//! What the assertions show about each alert.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::Serialize;

use super::rule_key::{Keys, RuleKey, keyed, real_path};
use crate::base::characters::printable;
use crate::base::diagnostic::Location;
use crate::base::number;
use crate::model::rules::{Rule, RuleId, RuleSet};
use crate::render::style::{BAD, BOLD, CAUTION, GOOD, paint};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Assertion {
    Firing,
    Silent,
    Hold,
    Release,
    /// Whatever it was, it did not hold.
    Failed,
}

impl Assertion {
    fn word(self) -> &'static str {
        match self {
            Self::Firing => "firing",
            Self::Silent => "silent",
            Self::Hold => "hold",
            Self::Release => "release",
            Self::Failed => "a test of it fails",
        }
    }
}

/// What one case shows about one alert.
#[derive(Debug)]
pub struct Evidence {
    pub rule: RuleId,
    pub alert: String,
    pub assertion: Assertion,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct AlertKey {
    rule: RuleKey,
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
        let has_failed = self.asserted.contains(&Assertion::Failed);
        if asserted.is_empty() {
            return paint(BAD, if has_failed { "its test fails" } else { "never tested" });
        }
        let mut verdict = format!("asserted {}", asserted.join(", "));
        if !lacking.is_empty() {
            verdict += &format!("; not {}", lacking.join(", "));
        }
        if has_failed {
            return paint(BAD, format!("{verdict}; {}", Assertion::Failed.word()));
        }
        paint(if lacking.is_empty() { GOOD } else { CAUTION }, verdict)
    }
}

#[derive(Debug, Default)]
pub struct Coverage {
    alerts: BTreeMap<AlertKey, Alert>,
    /// The real paths of the rule files that are counted.
    files: BTreeSet<PathBuf>,
    /// Rule files near the tests, which are not.
    pub not_loaded: Vec<String>,
}

#[derive(Serialize)]
pub struct CoverageJson<'a> {
    percent: f64,
    alerts: Vec<AlertJson<'a>>,
    not_loaded: &'a [String],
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
    test_fails: bool,
}

impl Coverage {
    /// `written` gives the one of `rules` that some evidence is about.
    pub(super) fn of<'a>(
        rules: &'a RuleSet,
        evidence: impl Iterator<Item = &'a Evidence>,
        written: impl Fn(&Evidence) -> &'a Rule,
    ) -> Self {
        let mut coverage = Self::untested(rules);
        let keys = Keys::of(rules);
        for shown in evidence {
            let Some(rule) = keys.get(written(shown)).cloned() else { continue };
            if let Some(alert) = coverage.alerts.get_mut(&AlertKey { rule, name: shown.alert.clone() }) {
                alert.asserted.insert(shown.assertion);
            }
        }
        coverage
    }

    pub(super) fn untested(rules: &RuleSet) -> Self {
        let mut alerts = BTreeMap::new();
        for (key, rule) in keyed(rules) {
            let has_latch = rule.alert.as_ref().is_some_and(|alert| alert.policy.latch.is_some());
            for name in rule.alert_names() {
                let is_latched = has_latch && name == *rule.name;
                let alert = Alert { location: rule.own_location(), is_latched, asserted: BTreeSet::new() };
                alerts.insert(AlertKey { rule: key.clone(), name }, alert);
            }
        }
        let files = rules.files.iter().map(|file| real_path(&file.source.name)).collect();
        Self { alerts, files, not_loaded: Vec::new() }
    }

    pub fn merge(&mut self, other: Self) {
        self.files.extend(other.files);
        for (key, alert) in other.alerts {
            let asserted = alert.asserted.clone();
            self.alerts.entry(key).or_insert(alert).asserted.extend(asserted);
        }
    }

    /// The coverage of just these rules, whether or not a test loads them.
    pub fn within(mut self, rules: &RuleSet) -> Self {
        let mut coverage = Self::untested(rules);
        for (key, alert) in &mut coverage.alerts {
            alert.asserted = self.alerts.remove(key).map(|tested| tested.asserted).unwrap_or_default();
        }
        coverage
    }

    pub(super) fn files(&self) -> &BTreeSet<PathBuf> {
        &self.files
    }

    fn covered(&self) -> usize {
        self.alerts.values().filter(|alert| alert.asserted.contains(&Assertion::Firing)).count()
    }

    /// The share of alerts that were asserted firing. An alert only ever asserted silent may be unable to fire.
    pub fn percent(&self) -> f64 {
        if self.alerts.is_empty() { 0.0 } else { 100.0 * self.covered() as f64 / self.alerts.len() as f64 }
    }

    pub fn text(&self) -> String {
        let headline = format!(
            "Coverage: {} asserted firing ({}%)",
            number::out_of(self.covered(), self.alerts.len(), "alert"),
            number::rounded(self.percent(), 3)
        );
        let mut out = paint(BOLD, headline) + "\n";
        let width = self.alerts.keys().map(|key| key.name.chars().count()).max().unwrap_or(0);
        for (key, alert) in &self.alerts {
            let file = printable(&alert.location.source.name);
            let (line, _) = alert.location.position();
            out += &format!("  {:width$}  {}  ({file}:{line})\n", printable(&key.name), alert.verdict());
        }
        out
    }

    pub(super) fn json(&self) -> CoverageJson<'_> {
        let mut alerts = Vec::new();
        for (key, alert) in &self.alerts {
            let has = |assertion| alert.asserted.contains(&assertion);
            alerts.push(AlertJson {
                alert: &key.name,
                file: &alert.location.source.name,
                line: alert.location.position().0,
                firing: has(Assertion::Firing),
                silent: has(Assertion::Silent),
                hold: alert.is_latched.then(|| has(Assertion::Hold)),
                release: alert.is_latched.then(|| has(Assertion::Release)),
                test_fails: has(Assertion::Failed),
            });
        }
        CoverageJson { percent: self.percent(), alerts, not_loaded: &self.not_loaded }
    }
}
