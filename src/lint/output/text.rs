use super::report::{Report, level_name};
use crate::diagnostic::Level;
use crate::diagnostic::render::{printable, render};
use crate::number::counted;

pub fn text(report: &Report) -> String {
    let mut text = String::new();
    for file in &report.files {
        for diagnostic in &file.diagnostics {
            text += &format!("{}\n\n", render(diagnostic));
        }
        let is_valid = file.diagnostics.iter().all(|diagnostic| diagnostic.level != Level::Error);
        let verdict = if is_valid { format!("{} found", counted(file.rules, "rule")) } else { "invalid".to_owned() };
        text += &format!("{}: {verdict}\n", printable(&file.name));
    }
    text + &closing(report)
}

/// The descriptions and the totals.
pub(super) fn closing(report: &Report) -> String {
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
    let totals =
        [Level::Error, Level::Warning, Level::Note].map(|level| counted(report.count(level), level_name(level)));
    format!("{descriptions}Checked {}: {}\n", counted(report.files.len(), "file"), totals.join(", "))
}
