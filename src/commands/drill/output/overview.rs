//! The findings of many alerts, by cause.

use std::collections::BTreeSet;

use super::words::{changed_lines, of_finding, of_mend, of_paging};
use crate::base::number::counted;
use crate::base::option_name::OptionName;
use crate::commands::drill::report::{DrillReport, Finding};
use crate::render::columns::{Length, fit, padded, width, wrap};
use crate::render::style::section;
use crate::render::words::some_names;
use crate::search::faults::DrillOutcome;

/// So few findings of one cause are listed, however common it is.
const FEW: usize = 5;
/// The lines that the lists of alerts share.
const ROOM: usize = 36;
const LONGEST_DIFF: usize = 6;
const WIDEST_NAME: usize = 52;

/// `alike` are all the findings of one cause.
pub fn is_true_of_most(report: &DrillReport, alike: &[Finding]) -> bool {
    let is_covered = alike.iter().all(|finding| !finding.covered_by.is_empty());
    alike[0].cause.is_common() && (alike.len() > FEW || is_covered) && !report.is_close_up
}

pub fn sections(report: &DrillReport, length: Length) -> Vec<String> {
    let by_cause = report.findings.chunk_by(|one, other| one.cause == other.cause);
    let fails = |alike: &[Finding]| alike.iter().any(|finding| report.fail_on.contains(&finding.outcome));
    let (common, particular): (Vec<_>, Vec<_>) =
        by_cause.partition(|alike| length != Length::Whole && is_true_of_most(report, alike) && !fails(alike));
    let most = length.at_most((ROOM / particular.len().max(1)).max(FEW));
    let mut sections: Vec<_> = particular.into_iter().filter_map(|alike| of_cause(alike, most, length)).collect();
    let in_a_line = common.into_iter().flat_map(|alike| wrap("- ", &summed_up(report, alike), usize::MAX));
    sections.extend(section("Common to stock alerts", in_a_line));
    sections.extend(section("Not drilled", not_drilled(report, length)));
    if !report.findings.is_empty() && length != Length::Whole {
        let (alert, details) = (OptionName::Alert, OptionName::Details);
        sections
            .push(format!("{alert} NAME shows one alert's timelines and mends, and {details} lists every finding.\n"));
    }
    sections
}

fn of_cause(alike: &[Finding], most: usize, length: Length) -> Option<String> {
    let cause = alike[0].cause;
    let faults: BTreeSet<_> = alike.iter().map(|finding| finding.fault).collect();
    let faults: Vec<_> = faults.into_iter().map(|fault| fault.name()).collect();
    let title = format!("{}: {} ({})", cause.title(), counted(alike.len(), "alert"), faults.join(", "));
    let mut lines = wrap("", cause.explanation(), usize::MAX);
    let shown = &alike[..alike.len().min(most)];
    let name_width = shown.iter().map(|it| width(&it.alert)).max().unwrap_or(0).min(WIDEST_NAME);
    let severity_width =
        shown.iter().filter_map(|it| it.severity.as_deref()).map(width).max().unwrap_or(0).min(WIDEST_NAME / 4);
    for finding in shown {
        let severity = padded(&fit(finding.severity.as_deref().unwrap_or_default(), WIDEST_NAME / 4), severity_width);
        let head = format!("  {}  {severity}", padded(&fit(&finding.alert, WIDEST_NAME), name_width))
            + if severity.is_empty() { "" } else { "  " };
        let file =
            if length == Length::Whole { &finding.file } else { finding.file.rsplit('/').next().unwrap_or_default() };
        let mut parts = vec![format!("{file}:{}", finding.line)];
        parts.extend(finding.paging.and_then(of_paging));
        parts.extend(finding.covered_by.first().map(|alert| format!("covered by {alert}")));
        lines.extend(wrap(&head, &parts.join(", "), length.at_most(1)));
        if length == Length::Whole {
            lines.extend(example(finding, "", length).into_iter().map(|line| format!("    {line}")));
        }
    }
    if length != Length::Whole {
        lines.extend((shown.len() < alike.len()).then(|| format!("  and {} more", alike.len() - shown.len())));
        let is_short =
            |it: &&Finding| it.mend.as_ref().is_some_and(|mend| changed_lines(mend, &it.file).len() <= LONGEST_DIFF);
        let mended = shown.iter().find(is_short).or(shown.iter().find(|finding| finding.mend.is_some()));
        let finding = mended.unwrap_or(&alike[0]);
        lines.extend(example(finding, &format!("{}: ", finding.alert), length));
    }
    section(&title, lines)
}

/// What happens to one alert, and its mend.
fn example(finding: &Finding, head: &str, length: Length) -> Vec<String> {
    let mut lines = wrap(
        "",
        &format!("{head}{}", of_finding(finding)),
        length.at_most(if finding.paging.is_some() { 3 } else { 2 }),
    );
    if let Some(mend) = &finding.mend {
        lines.extend(wrap("", &of_mend(mend), usize::MAX));
        let diff = changed_lines(mend, &finding.file);
        if diff.len() <= length.at_most(LONGEST_DIFF) {
            lines.extend(diff);
        }
    }
    lines
}

fn summed_up(report: &DrillReport, alike: &[Finding]) -> String {
    let all = report.drills.len() / report.fault_count;
    let mut text = format!("{}: {} of {all} alerts.", alike[0].cause.title(), alike.len());
    let covering: Vec<_> = alike.iter().filter_map(|finding| finding.covered_by.first()).map(String::as_str).collect();
    if !covering.is_empty() {
        let count = if covering.len() == alike.len() { "All".to_owned() } else { covering.len().to_string() };
        text += &format!(" {count} of them are covered, by {}.", some_names(covering));
    }
    let sent = alike.iter().filter_map(|finding| finding.paging).reduce(|sum, one| sum + one);
    text.extend(sent.and_then(of_paging).map(|sent| format!(" In all, Alertmanager sends {sent}.")));
    if let Some(mend) = alike.iter().filter(|it| it.covered_by.is_empty()).find_map(|finding| finding.mend.as_ref()) {
        text += &format!(" A mend is {}.", mend.change);
    }
    text
}

pub fn not_drilled(report: &DrillReport, length: Length) -> Vec<String> {
    let first_drills = report.drills.iter().step_by(report.fault_count);
    let all: Vec<_> =
        first_drills.filter(|drill| drill.outcome == DrillOutcome::CannotTell && !drill.is_known).collect();
    let shown = all.len().min(length.at_most(FEW));
    let mut lines = Vec::new();
    for drill in &all[..shown] {
        let text = format!("{}: {}", drill.alert, drill.reason.as_deref().unwrap_or_default());
        lines.extend(wrap("- ", &text, length.at_most(1)));
    }
    lines.extend((shown < all.len()).then(|| format!("and {} more", all.len() - shown)));
    lines
}
