use super::report::{CheckReport, Contents};
use crate::base::characters::printable;
use crate::base::diagnostic::Level;
use crate::base::number::counted;
use crate::commands::check::routing::destinations_text;
use crate::input::skipped;
use crate::render::diagnostic::{level_name, render};

pub fn text(report: &CheckReport) -> String {
    let mut text = String::new();
    for file in &report.files {
        for diagnostic in &file.diagnostics {
            text += &format!("{}\n\n", render(diagnostic));
        }
        let is_valid =
            file.diagnostics.iter().all(|diagnostic| diagnostic.level != Level::Error || diagnostic.code.is_some());
        let verdict = if is_valid { format!("{} found", found(file.contents)) } else { "invalid".to_owned() };
        text += &format!("{}: {verdict}\n", printable(&file.name));
    }
    for remark in &report.remarks {
        text += &format!("\n{}\n\n", render(remark));
    }
    text + &closing(report)
}

fn found(contents: Contents) -> String {
    match contents {
        Contents::Rules(rules) => counted(rules, "rule"),
        Contents::Alertmanager { routes, receivers, inhibitions } => {
            format!(
                "{}, {} and {}",
                counted(routes, "route"),
                counted(receivers, "receiver"),
                counted(inhibitions, "inhibition")
            )
        }
    }
}

/// The descriptions, the destinations and the totals.
pub(super) fn closing(report: &CheckReport) -> String {
    let mut descriptions = String::new();
    if let Some(all) = &report.descriptions {
        if all.is_empty() {
            descriptions += "\nNo burn alerts.\n";
        }
        for description in all {
            descriptions += &format!("\n{description}");
        }
        descriptions += "\n";
    }
    if let Some(all) = report.destinations.as_ref().filter(|all| report.lists_destinations && !all.is_empty()) {
        descriptions += &format!("\n{}\n", destinations_text(all));
    }
    let totals =
        [Level::Error, Level::Warning, Level::Note].map(|level| counted(report.count(level), level_name(level)));
    let excused = report.excused.map(|count| format!("; {count} in the baseline")).unwrap_or_default();
    let skipped = skipped::count_in_words(&report.skipped);
    let files = counted(report.files.len(), "file");
    format!("{descriptions}Checked {files}: {}{excused}{skipped}\n{}", totals.join(", "), counts(report))
}

/// The commonest lint first.
fn counts(report: &CheckReport) -> String {
    const MANY_FINDINGS: usize = 10;
    let mut counts: Vec<_> = report.counts_by_lint().into_iter().collect();
    if counts.iter().map(|(_, count)| count).sum::<usize>() < MANY_FINDINGS {
        return String::new();
    }
    counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    counts.iter().map(|(lint, count)| format!("{count:>7}  {lint}\n")).collect()
}
