use super::{Report, level_name};
use crate::diagnostic::Level;
use crate::diagnostic::render::{printable, render};
use crate::number::counted;

pub fn text(report: &Report) -> String {
    let mut text = String::new();
    for file in &report.files {
        text.extend(file.diagnostics.iter().map(|diagnostic| render(diagnostic) + "\n\n"));
        let is_valid = file.diagnostics.iter().all(|diagnostic| diagnostic.level != Level::Error);
        let verdict = if is_valid { format!("{} found", counted(file.rules, "rule")) } else { "invalid".to_owned() };
        text += &format!("{}: {verdict}\n", printable(&file.name));
    }
    text + &closing(report)
}

/// The descriptions and the totals.
pub(super) fn closing(report: &Report) -> String {
    let descriptions = match report.descriptions.as_deref() {
        None => String::new(),
        Some([]) => "\nNo burn alerts.\n\n".to_owned(),
        Some(all) => all.iter().map(|description| format!("\n{description}")).chain(["\n".to_owned()]).collect(),
    };
    let totals =
        [Level::Error, Level::Warning, Level::Note].map(|level| counted(report.count(level), level_name(level)));
    format!("{descriptions}Checked {}: {}\n", counted(report.files.len(), "file"), totals.join(", "))
}
