//! A drill for people: as text, and as annotations.

// Each module imports only those above it.
mod words;

mod close_up;
mod overview;

use super::report::DrillReport;
use crate::base::diagnostic::{Diagnostic, Level};
use crate::commands::replay::Detail;
use crate::render::columns::wrap;
use crate::render::github::{annotation, without_commands};
use crate::render::style::{BAD, BOLD, paint, plain, section};

impl DrillReport {
    /// The text that the command prints.
    pub fn to_text(&self, detail: Detail) -> String {
        plain(&self.styled(detail))
    }

    pub(crate) fn styled(&self, detail: Detail) -> String {
        let headline = wrap("", &words::headline(self), usize::MAX);
        let mut sections =
            vec![headline.into_iter().map(|line| paint(if self.passed { BOLD } else { BAD }, line) + "\n").collect()];
        sections.extend(if self.is_close_up {
            close_up::sections(self)
        } else {
            overview::sections(self, detail.length())
        });
        sections.extend(section("Notes", self.notes.iter().flat_map(|note| wrap("- ", note, usize::MAX))));
        sections.join("\n")
    }

    /// Workflow commands, which GitHub Actions shows beside the lines of a pull request, and then the text.
    /// What is true of almost all alerts gets no annotation, unless it fails the drill.
    pub fn to_github(&self) -> String {
        let mut commands = String::new();
        for alike in self.findings.chunk_by(|one, other| one.cause == other.cause) {
            let is_summed_up = overview::is_true_of_most(self, alike);
            for finding in alike {
                let level = if self.fail_on.contains(&finding.outcome) { Level::Error } else { Level::Warning };
                if level == Level::Error || !is_summed_up {
                    let mend = finding.mend.as_ref().map(|mend| format!("\n{}\n{}", words::of_mend(mend), mend.diff));
                    let message = format!("{}: {}{}", finding.alert, finding.story, mend.unwrap_or_default());
                    let diagnostic =
                        Diagnostic { location: Some(finding.location.clone()), ..Diagnostic::new(level, message) };
                    commands += &annotation(&diagnostic, finding.fault.name());
                }
            }
        }
        commands + &without_commands(&self.to_text(Detail::Summary))
    }
}
