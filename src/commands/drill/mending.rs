//! A mend as a diff of the rule files.

use super::report::ProvedMend;
use crate::commands::compile::refusals;
use crate::model::rules::{Rule, RuleFile, RuleSet};
use crate::run::fault::FaultKind;
use crate::search::faults::{Mend, Plot, Runner, Trial, drill_alert, find_mend};

/// Each file that the mend changes, as it is and as it would be.
fn mended_files<'r>(rules: &'r RuleSet, mend: &Mend<'_>) -> Vec<(&'r RuleFile, RuleFile)> {
    let new_version = |rule: &Rule| mend.rules.iter().find(|(old, _)| std::ptr::eq(*old, rule)).map(|(_, new)| new);
    let mut files = Vec::new();
    for file in rules.files.iter().filter(|file| file.rules().any(|rule| new_version(rule).is_some())) {
        let mut copy = file.clone();
        for (old, copied) in file.rules().zip(copy.groups.iter_mut().flat_map(|group| &mut group.rules)) {
            if let Some(new) = new_version(old) {
                copied.clone_from(new);
            }
        }
        files.push((file, copy));
    }
    files
}

fn needs_compiling(mend: &Mend<'_>) -> bool {
    let is_stock = |rule: &Rule| rule.missing_telemetry().is_none() && rule.policy().is_none_or(|it| !it.holds());
    mend.rules.iter().any(|(old, new)| is_stock(old) && !is_stock(new))
}

fn is_deployable(rules: &RuleSet, mend: &Mend<'_>) -> bool {
    let has_hold = mend
        .rules
        .iter()
        .any(|(_, new)| new.missing_telemetry().is_some() || new.policy().is_some_and(|it| it.holds()));
    !has_hold || mended_files(rules, mend).into_iter().all(|(old, new)| refusals(&new) <= refusals(old))
}

pub fn proved_mend(rules: &RuleSet, runner: Runner<'_>, plot: &Plot, trial: &Trial) -> Option<ProvedMend> {
    let before = drill_alert(runner, plot, &FaultKind::ALL);
    let harm = (trial.fault.kind, trial.verdict.outcome);
    let mend = find_mend(runner, plot, &before, harm, |mend| is_deployable(rules, mend))?;
    let diffs = mended_files(rules, &mend).into_iter().map(|(old, new)| old.source.diff(&new.to_yaml()));
    Some(ProvedMend {
        diff: diffs.collect(),
        needs_compiling: needs_compiling(&mend),
        change: mend.words,
        delay: mend.delay,
        lingering: mend.lingering,
    })
}
