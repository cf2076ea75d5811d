//! The sentences that all views of a drill share.

use std::collections::BTreeMap;

use crate::base::number::counted;
use crate::commands::drill::report::{Drill, DrillReport, Finding, Paging, ProvedMend};
use crate::render::columns::wrap;
use crate::render::style::{BAD, DIM, GOOD, paint};
use crate::render::times::rough;
use crate::search::faults::DrillOutcome;

/// Each alert counts once, by the gravest that it does.
pub fn headline(report: &DrillReport) -> String {
    let mut counts = BTreeMap::<_, usize>::new();
    for drills in report.drills.chunks(report.fault_count) {
        let outcome = |drill: &Drill| match drill.outcome {
            _ if drill.is_known => DrillOutcome::Holds,
            outcome => outcome,
        };
        let gravest = drills
            .iter()
            .map(outcome)
            .min_by_key(|it| (*it == DrillOutcome::NotApplicable, *it == DrillOutcome::Holds, *it));
        *counts.entry(gravest.unwrap_or(DrillOutcome::Holds)).or_default() += 1;
    }
    let known = report.drills.iter().filter(|drill| drill.is_known).count();
    let alerts = counted(report.drills.len() / report.fault_count, "alert");
    let mut text = format!("{alerts} under {}: ", counted(report.fault_count, "fault"));
    if known > 0 {
        counts.retain(|outcome, _| !matches!(outcome, DrillOutcome::Holds | DrillOutcome::NotApplicable));
    }
    let parts: Vec<_> = counts.into_iter().map(|(outcome, count)| outcome.of_count(count)).collect();
    text += &if parts.is_empty() { "nothing new".to_owned() } else { parts.join(", ") };
    if known > 0 {
        text += &format!(", beside {} that the baseline knows", counted(known, "finding"));
    }
    let failing = report.drills.iter().filter(|drill| drill.fails_for(&report.fail_on)).count();
    if failing > 0 {
        text += &format!(". That fails the drill, in {}", counted(failing, "case"));
    }
    text
}

pub fn of_paging(Paging { extra_pages, false_all_clears }: Paging) -> Option<String> {
    let parts = [(extra_pages, "extra page"), (false_all_clears, "false all-clear")];
    let parts: Vec<_> =
        parts.into_iter().filter(|(count, _)| *count > 0).map(|(count, noun)| counted(count, noun)).collect();
    (!parts.is_empty()).then(|| parts.join(" and "))
}

/// What happens, who hears of it, and what covers it.
pub fn of_finding(finding: &Finding) -> String {
    let mut text = finding.story.clone();
    text.extend(finding.paging.and_then(of_paging).map(|sent| format!(" Alertmanager sends {sent}.")));
    text.extend(finding.covered_by.first().map(|alert| format!(" {alert} fires in its place.")));
    text
}

pub fn of_mend(mend: &ProvedMend) -> String {
    let mut text = format!("With {} it holds, and fires ", mend.change);
    text += &if mend.delay.is_positive() { format!("{} later", rough(mend.delay)) } else { "no later".to_owned() };
    if mend.lingering.is_positive() {
        text += &format!("; it resolves {} later", rough(mend.lingering));
    }
    text + if mend.needs_compiling { ". The file then has to be compiled." } else { "." }
}

/// The lines that the mend takes away and adds. Those of another file stand under its name.
pub fn changed_lines(mend: &ProvedMend, own_file: &str) -> Vec<String> {
    let is_change =
        |line: &&str| line.starts_with(['+', '-']) && !line.starts_with("--- ") && !line.starts_with("+++ ");
    let indent = |line: &str| line[1..].len() - line[1..].trim_start().len();
    let margin = mend.diff.lines().filter(is_change).map(indent).min().unwrap_or(0);
    let mut lines = Vec::new();
    for line in mend.diff.lines() {
        if let Some(file) = line.strip_prefix("+++ ").filter(|file| !own_file.ends_with(file.trim_start_matches("b/")))
        {
            lines.push(paint(DIM, format!("  in {file}:")));
        } else if is_change(&line) {
            let style = if line.starts_with('+') { GOOD } else { BAD };
            let wrapped = wrap(&format!("    {} ", &line[..1]), line.get(1 + margin..).unwrap_or_default(), usize::MAX);
            lines.extend(wrapped.into_iter().map(|line| paint(style, &line[2..])));
        }
    }
    lines
}
