//! The sentences of a review, which all its formats share. Code stands in backticks.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::diagnostic::Diagnostic;
use crate::base::number::{counted, percent};
use crate::base::time::Duration;
use crate::commands::review::options::Harm;
use crate::commands::review::report::{Break, Review, ReviewedChange};
use crate::model::changes::ChangeKind;
use crate::render::diagnostic::level_name;
use crate::render::times::rough;
use crate::render::words::some_names;
use crate::search::faults::DrillOutcome;

/// More rules than this with the very same change are listed as one.
const FEW_ALIKE: usize = 3;

fn verb(kind: ChangeKind) -> &'static str {
    match kind {
        ChangeKind::Added => "added",
        ChangeKind::Removed => "removed",
        ChangeKind::Renamed => "renamed",
        ChangeKind::Moved => "moved",
        ChangeKind::Changed => "changed",
    }
}

pub fn verdict(review: &Review) -> String {
    let broken = review.breaks.iter().filter(|it| Harm::BREAKING.contains(&it.kind)).count();
    if broken > 0 {
        return format!("This change breaks {}", counted(broken, "thing"));
    }
    if !review.passed {
        return format!(
            "This change fails the review, for {}",
            some_names(review.breaks.iter().map(|it| it.kind.name()))
        );
    }
    if review.changes.iter().any(|change| change.kind != ChangeKind::Moved) {
        let mut alerts: Vec<_> = review.changes.iter().flat_map(|change| &change.affects).collect();
        alerts.sort();
        alerts.dedup();
        let reach = if alerts.is_empty() { "no alert".to_owned() } else { counted(alerts.len(), "alert") };
        let removed = review.changes.iter().filter(|it| it.is_alert && it.kind == ChangeKind::Removed).count();
        if removed > 0 {
            return format!(
                "This change removes {}, and nothing that remains was found broken",
                counted(removed, "alert rule")
            );
        }
        let weakened: BTreeSet<_> = review.fragile.iter().map(|it| &it.alert).collect();
        if !weakened.is_empty() {
            return format!(
                "This change reaches {reach}, and makes {} more fragile. Nothing was found broken",
                weakened.len()
            );
        }
        return format!("This change reaches {reach}, and nothing was found broken");
    }
    match (review.rerouted.len(), review.has_other_configuration) {
        (0, false) => "No rule changes in meaning".to_owned(),
        (0, true) => {
            "No rule changes in meaning. Alertmanager's configuration is edited, and each alert keeps its receivers"
                .to_owned()
        }
        (count, _) => format!("No rule changes in meaning, but who is told changes for {}", counted(count, "alert")),
    }
}

/// `Against main (1a2b3c4): 2 rules changed, 1 added; 1 new finding.`
pub fn summary(review: &Review) -> String {
    let mut counts = BTreeMap::<_, usize>::new();
    for change in &review.changes {
        *counts.entry(change.kind).or_default() += 1;
    }
    let count = |(place, (kind, count)): (usize, (ChangeKind, usize))| {
        format!("{} {}", if place == 0 { counted(count, "rule") } else { count.to_string() }, verb(kind))
    };
    let mut parts = vec![counts.into_iter().enumerate().map(count).collect::<Vec<_>>().join(", ")];
    parts.extend((!review.findings.is_empty()).then(|| counted(review.findings.len(), "new finding")));
    parts.extend(tests(review));
    parts.retain(|part| !part.is_empty());
    let parts = if parts.is_empty() { "the rules are the same".to_owned() } else { parts.join("; ") };
    format!("Against {}: {parts}.", review.base)
}

fn tests(review: &Review) -> Option<String> {
    let tests = &review.tests;
    if tests.files.is_empty() {
        let could_be_tested = review.changes.iter().any(|change| change.noticed_by_tests.is_some());
        return could_be_tested.then(|| "no test loads these rules".to_owned());
    }
    let mut words = format!("{} passed", counted(tests.passed, "test"));
    if tests.failed > 0 {
        words += &format!(", {} failed", tests.failed);
    }
    if tests.failed_before > 0 {
        words += &format!(", {} failed as before", tests.failed_before);
    }
    Some(words)
}

/// The changes that no test notices.
pub fn unnoticed(review: &Review) -> Option<String> {
    let names: Vec<_> =
        review.changes.iter().filter(|it| it.noticed_by_tests == Some(false)).map(|it| it.rule.as_str()).collect();
    (!names.is_empty()).then(|| format!("No test notices the change of {}.", some_names(names)))
}

pub fn of_break(it: &Break) -> String {
    match it.file.as_ref().zip(it.line) {
        Some((file, line)) => format!("{} ({}:{line})", it.message, file.trim_start_matches("./")),
        None => it.message.clone(),
    }
}

pub fn of_finding(finding: &Diagnostic) -> String {
    let place = finding
        .file()
        .zip(finding.position())
        .map(|(file, (line, _))| format!(" ({}:{line})", file.trim_start_matches("./")));
    let lint = finding.code().map(|lint| format!(" `{lint}`")).unwrap_or_default();
    format!("{}{lint}: {}{}", level_name(finding.level()), finding.message(), place.unwrap_or_default())
}

/// `FastBurn changed (slo.yaml:12): threshold 14.4 → 20`
pub fn title(change: &ReviewedChange) -> String {
    let what = match &change.old_name {
        Some(old) => format!("`{old}` renamed to `{}`", change.rule),
        None => format!("`{}` {}", change.rule, verb(change.kind)),
    };
    let details = if change.details.is_empty() { String::new() } else { format!(": {}", change.details.join("; ")) };
    format!("{what} ({}:{}){details}", change.file, change.line)
}

/// What there is to say below a change's title.
pub fn lines(change: &ReviewedChange) -> Vec<String> {
    let mut lines = Vec::new();
    let others: Vec<_> =
        change.affects.iter().map(String::as_str).filter(|name| !change.is_alert || *name != change.rule).collect();
    if !others.is_empty() {
        lines.push(format!("It reaches {}.", some_names(others)));
    } else if !change.is_alert && change.kind != ChangeKind::Moved {
        lines.push("No alert reads it.".to_owned());
    }
    match &change.example {
        Some(example) if example.rule == change.rule => lines.push(format!("For example, {}.", example.sentence)),
        Some(example) => lines.push(format!("For example, for {}: {}.", example.rule, example.sentence)),
        None if change.was_searched => {
            lines.push(
                "No series were found on which the versions differ. That does not show that there are none.".to_owned(),
            );
        }
        None => {}
    }
    if let Some(first) = change.detection.first() {
        let time = |time: Option<Duration>| time.map_or("never".to_owned(), rough);
        let each = change.detection.iter().map(|it| {
            format!("at {} errors {} → {}", percent(it.error_ratio), time(it.old_seconds), time(it.new_seconds))
        });
        let whose = if first.alert == change.rule { String::new() } else { format!(" of {}", first.alert) };
        lines.push(format!(
            "Detection{whose}, after calm at constant traffic: {}.",
            each.collect::<Vec<_>>().join("; ")
        ));
    }
    lines
}

/// One change, or many that are alike.
pub struct Entry<'r> {
    pub title: String,
    pub first: &'r ReviewedChange,
    pub count: usize,
}

/// The gravest first. With `folds`, many rules with the very same change are one entry.
pub fn entries(review: &Review, folds: bool) -> Vec<Entry<'_>> {
    let mut alike = BTreeMap::<_, Vec<&ReviewedChange>>::new();
    for change in &review.changes {
        alike.entry((change.kind, change.is_alert, &change.details)).or_default().push(change);
    }
    let mut entries = Vec::new();
    for ((kind, is_alert, details), all) in alike {
        if folds && all.len() > FEW_ALIKE && kind != ChangeKind::Renamed {
            let details = if details.is_empty() { String::new() } else { format!(": {}", details.join("; ")) };
            let names = some_names(all.iter().map(|change| change.rule.as_str()));
            let title = format!(
                "{} {} ({names}){details}",
                counted(all.len(), if is_alert { "alert" } else { "record" }),
                verb(kind)
            );
            let first = all.iter().find(|change| change.example.is_some()).unwrap_or(&all[0]);
            entries.push(Entry { title, first, count: all.len() });
        } else {
            entries.extend(all.into_iter().map(|change| Entry { title: title(change), first: change, count: 1 }));
        }
    }
    entries.sort_by_key(|it| {
        (it.first.affects.is_empty(), it.first.kind, it.first.example.is_none(), &it.first.file, it.first.line)
    });
    entries
}

impl Entry<'_> {
    pub fn lines(&self) -> Vec<String> {
        let lines = lines(self.first);
        if self.count == 1 {
            lines
        } else {
            lines.into_iter().map(|line| format!("{}: {line}", self.first.rule)).collect()
        }
    }
}

/// A sentence for each set of alerts that went one way and now go another.
pub fn reroutings(review: &Review) -> Vec<String> {
    let mut by_words = BTreeMap::<_, Vec<&str>>::new();
    for it in &review.rerouted {
        let now = it.new.join("; ");
        let mut parts = Vec::new();
        match &it.old {
            Some(old) if *old != it.new => parts.push(format!("{} → {now}", old.join("; "))),
            Some(_) => {}
            None => parts.push(format!("new, and goes to {now}")),
        }
        parts.extend(it.holds_gained.iter().map(|hold| format!("can now be {hold}")));
        parts.extend(it.holds_lost.iter().map(|hold| format!("can no longer be {hold}")));
        if parts.is_empty() {
            parts.push(format!("to {now} as before, whose integrations have changed"));
        }
        by_words.entry((it.old.is_none(), parts.join("; "))).or_default().push(&it.alert);
    }
    by_words.into_iter().map(|((_, words), names)| format!("{}: {words}", some_names(names))).collect()
}

/// A sentence for each fault to which some alerts give way worse than before.
pub fn fragilities(review: &Review) -> Vec<String> {
    let mut by_harm = BTreeMap::<_, Vec<&str>>::new();
    for it in &review.fragile {
        by_harm.entry((it.new, it.fault)).or_default().push(&it.alert);
    }
    let sentence = |((outcome, fault), names): ((DrillOutcome, _), Vec<&str>)| {
        let each = if names.len() > 1 { " each" } else { "" };
        format!("under {fault}, {}{each} now {}", some_names(names), outcome.of_one())
    };
    by_harm.into_iter().map(sentence).collect()
}
