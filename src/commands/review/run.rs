//! A review from start to finish.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::examples::{Examples, detection, witnesses};
use super::fragile::fragile;
use super::options::{Harm, ReviewOptions};
use super::reach::Both;
use super::report::{Break, Review, ReviewedChange};
use super::routes::rerouted;
use super::tests_of_change::Tests;
use super::versions::Versions;
use super::with_data::{self, Deployed};
use crate::base::diagnostic::{InputError, Level, Location};
use crate::commands::check::{Checked, Routing, new_findings};
use crate::input::paths;
use crate::model::analysis::{Analysis, BurnAlert, Deployment};
use crate::model::changes::{ChangeKind, Changes, RuleChange, Version};
use crate::model::rules::RuleId;
use crate::run::notify::Alertmanager;
use crate::syntax::promql::{BinaryOp, Expr, SetOp};

/// The lints whose warnings prove that an alert cannot fire.
const LINTS_OF_DEAD_ALERTS: [&str; 5] = [
    "unreachable-threshold",
    "impossible-comparison",
    "dashboard-variable",
    "impossible-selector",
    "labels-never-match",
];

/// Compares the rule files at `paths`, and those below directories, with an older version of them. With no paths it
/// takes the current directory. It may run `git`, and changes nothing.
///
/// It fails if the old version cannot be found, or if the new one has errors that the old one had not.
pub fn review(
    paths: impl IntoIterator<Item = impl AsRef<Path>>,
    options: &ReviewOptions,
) -> Result<Review, InputError> {
    let mut paths = paths::owned(paths);
    if paths.is_empty() {
        paths.push(PathBuf::from("."));
    }
    let versions = Versions::load(&paths, options)?;
    let mut notes = versions.notes.clone();
    let alertmanagers = alertmanagers(&versions, options, &mut notes)?;
    let [old_alertmanager, new_alertmanager] = [0, 1].map(|side| alertmanagers.as_ref().map(|both| &both[side]));

    let [old, new] = [&versions.old, &versions.new].map(|rules| Analysis::new(rules.groups(), Deployment::OneServer));
    rayon::join(|| old.dependencies(), || new.dependencies());
    let [old_root, new_root] = versions.past.roots();
    let changes = Changes::between(Version { rules: &old, root: &old_root }, Version { rules: &new, root: &new_root });
    let both = Both { old: &old, new: &new, changes };

    let checked = [(&versions.old, old_alertmanager), (&versions.new, new_alertmanager)]
        .map(|(rules, alertmanager)| Checked { rules, alertmanager });
    let (findings, examples) =
        rayon::join(|| new_findings(checked[0], checked[1], &both.renamed(), &options.check), || Examples::find(&both));
    let tests = Tests::run(&paths, &versions, &both, options)?;
    notes.extend(versions.past.deleted_tests().iter().map(|file| format!("The test file {file} is deleted.")));
    let mut starved = BTreeSet::new();
    let mut breaks = both.records_gone(&mut starved);
    let mut review = Review {
        version: 1,
        base: versions.past.name(),
        passed: true,
        changes: both.changes.all.par_iter().map(|change| reviewed(change, &both, &examples, &tests)).collect(),
        findings: findings?,
        rerouted: Vec::new(),
        tests: tests.summary(&mut breaks),
        comparison: None,
        replayed: None,
        breaks,
        fragile: fragile(&both),
        notes,
        working_directory: versions.past.working_directory(),
        has_other_configuration: alertmanagers.as_ref().is_some_and(|[old, new]| old.texts() != new.texts()),
    };
    add_dead_alerts(&both, &examples, &starved, &mut review);
    if let Some([old, new]) = &alertmanagers {
        let external = &options.check.external_labels;
        let (old, new) =
            (Routing::new(old, &versions.old.files, external), Routing::new(new, &versions.new.files, external));
        review.rerouted = rerouted(&both, &old, &new, &mut review.breaks);
    }
    if let Some(source) = &options.series {
        let reached = reached_alerts(&both, &review);
        if reached.is_empty() {
            review.notes.push("The change reaches no alert, so no series were read.".to_owned());
        } else {
            let [old, new] = checked.map(|Checked { rules, alertmanager }| Deployed { rules, alertmanager });
            let (mut comparison, mut replayed) = with_data::compared(old, new, &reached, source, options)?;
            // An alert that the change does not reach may still catch an incident.
            if with_data::breaks(&comparison).iter().any(|it| it.kind == Harm::IncidentLost)
                && reached != all_alerts(&both)
            {
                (comparison, replayed) = with_data::compared(old, new, &all_alerts(&both), source, options)?;
            }
            review.breaks.extend(with_data::breaks(&comparison));
            review.comparison = Some(comparison);
            review.replayed = Some(replayed);
        }
    }
    add_lesser_harms(&mut review);
    let (failing, others): (Vec<_>, Vec<_>) =
        review.breaks.into_iter().partition(|it| options.fail_on.contains(&it.kind));
    // What is broken is said, even if it was asked to fail nothing.
    review.passed = failing.is_empty();
    review.breaks =
        failing.into_iter().chain(others.into_iter().filter(|it| Harm::BREAKING.contains(&it.kind))).collect();
    review.breaks.sort_by_key(|it| it.kind);
    Ok(review)
}

/// The old configuration and the new, if one is given.
fn alertmanagers(
    versions: &Versions,
    options: &ReviewOptions,
    notes: &mut Vec<String>,
) -> Result<Option<[Alertmanager; 2]>, InputError> {
    let Some(new) = options.check.load_alertmanager().map(|(_, loaded)| loaded).transpose()? else { return Ok(None) };
    notes.extend(new.config.remarks.iter().cloned());
    let old = match options.check.alertmanager.as_deref().map(|path| versions.past.alertmanager(path)) {
        Some(Ok(Some(old))) => old,
        None => new.clone(),
        Some(lacking) => {
            let why = if lacking.is_ok() { "has no" } else { "has no valid" };
            notes.push(format!("The base {why} configuration of Alertmanager's, so the new one routes both versions."));
            new.clone()
        }
    };
    Ok(Some([old, new]))
}

fn reviewed(change: &RuleChange, both: &Both<'_>, examples: &Examples, tests: &Tests<'_>) -> ReviewedChange {
    let rule = both.rule(change);
    let location = rule.own_location();
    let witnesses = witnesses(both, change);
    let old_name = match change.old {
        Some(id) if change.kind == ChangeKind::Renamed => Some(both.old.rule(id).name().to_owned()),
        _ => None,
    };
    ReviewedChange {
        rule: rule.name().to_owned(),
        kind: change.kind,
        file: location.source.name.trim_start_matches("./").to_owned(),
        line: location.position().0,
        affects: both.affected(change),
        example: examples.of(&witnesses),
        details: change.details.clone(),
        is_alert: rule.alert.is_some(),
        old_name,
        detection: detection(both, &witnesses),
        noticed_by_tests: tests.notice(both, change),
        was_searched: change.alters_behaviour && !witnesses.is_empty(),
        location,
    }
}

/// `starved` has the rules that read a record which is gone. That is said already.
fn add_dead_alerts(both: &Both<'_>, examples: &Examples, starved: &BTreeSet<RuleId>, review: &mut Review) {
    for (id, finding) in examples.0.iter().filter(|(id, _)| !starved.contains(id)) {
        let rule = both.new.rule(*id);
        if rule.alert.is_none() {
            continue;
        }
        let proof = review.findings.iter().find(|it| {
            let is_within = |at: &Location| {
                at.source.name == rule.name.location.source.name && rule.node.span.range().contains(&at.span.start)
            };
            it.level != Level::Note
                && it.code().is_some_and(|lint| LINTS_OF_DEAD_ALERTS.contains(&lint))
                && it.location.as_ref().is_some_and(is_within)
        });
        // A lint proves only one part dead, and another arm of an `or` may still fire.
        let has_arms =
            rule.expr.written.descendants().filter_map(Expr::as_binary).any(|it| it.op == BinaryOp::Set(SetOp::Or));
        let is_unreachable = !has_arms || BurnAlert::of(&both.new.facts(*id)).is_some_and(|burn| burn.is_unreachable());
        let why = match (proof, &finding.obstacle) {
            (Some(proof), obstacle) if obstacle.is_some() || is_unreachable => proof.message(),
            (_, Some(obstacle)) => obstacle,
            (_, None) => continue,
        };
        let message = format!("{} can no longer fire: {why}", rule.name());
        review.breaks.push(Break::new(Harm::CannotFire, Some(&rule.name.location), message));
    }
}

fn all_alerts(both: &Both<'_>) -> BTreeSet<String> {
    let all = both.old.ids().map(|id| both.old.rule(id)).chain(both.new.ids().map(|id| both.new.rule(id)));
    all.flat_map(|rule| rule.alert_names()).collect()
}

/// The names, old and new, of the alerts that may fire otherwise, or be told otherwise.
fn reached_alerts(both: &Both<'_>, review: &Review) -> BTreeSet<String> {
    if review.has_other_configuration {
        return all_alerts(both);
    }
    let mut names = BTreeSet::new();
    for (change, reviewed) in both.changes.all.iter().zip(&review.changes).filter(|(change, _)| change.alters_output())
    {
        names.extend(reviewed.affects.iter().cloned());
        names.extend(change.old.into_iter().flat_map(|id| both.old.rule(id).alert_names()));
    }
    names
}

/// Those that fail a review only if that is asked for.
fn add_lesser_harms(review: &mut Review) {
    for change in &review.changes {
        let mut add = |kind, what: &str| {
            review.breaks.push(Break::new(kind, Some(&change.location), format!("{} {what}", change.rule)))
        };
        if change.kind == ChangeKind::Removed && change.is_alert {
            add(Harm::AlertRemoved, "is removed");
        }
        if change.noticed_by_tests == Some(false) {
            add(Harm::Untested, "has a change that no test notices");
        }
        if change.kind != ChangeKind::Moved {
            add(Harm::Change, "is not as it was");
        }
    }
    for it in &review.fragile {
        review.breaks.push(Break::new(
            Harm::MoreFragile,
            Some(&it.location),
            format!("{} {} under {}", it.alert, it.new.of_one(), it.fault),
        ));
    }
    for finding in review.findings.iter().filter(|finding| finding.level != Level::Note) {
        review.breaks.push(Break::new(Harm::Finding, finding.location.as_ref(), finding.message().to_owned()));
    }
}
