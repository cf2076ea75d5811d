//! A review for people: as text, as one comment in Markdown, as annotations and as a page.

// Each module imports only those above it.
mod words;

mod markdown;
mod text;

use super::report::{Replayed, Review};
use crate::base::diagnostic::{Diagnostic, InputError};
use crate::commands::page::{Lead, page_of_comparison, page_of_text};
use crate::commands::replay::Detail;
use crate::model::changes::ChangeKind;
use crate::render::github::{annotation_from, without_commands};
use crate::render::style::plain;

/// So many breaks stand at the top of a page.
const MOST_BREAKS: usize = 3;

impl Review {
    /// The text that the command prints.
    pub fn to_text(&self, detail: Detail) -> String {
        plain(&self.styled(detail))
    }

    pub(crate) fn styled(&self, detail: Detail) -> String {
        text::text(self, detail.length())
    }

    /// One comment for a pull request. It is always within GitHub's limit on the size of a comment.
    pub fn to_markdown(&self) -> String {
        markdown::markdown(self)
    }

    /// One HTML page with both versions on one timeline. If no series were compared, it has only the text.
    pub fn page(&self) -> Result<String, InputError> {
        let text = self.to_text(Detail::Summary);
        let (Some(comparison), Some(Replayed { old, new, series, options })) = (&self.comparison, &self.replayed)
        else {
            return Ok(page_of_text(&text));
        };
        let breaks = self.breaks.iter().take(MOST_BREAKS).map(words::of_break);
        let answer = [words::verdict(self)].into_iter().chain(breaks).collect();
        let lead = Lead { title: format!("Review against {}", self.base), answer, text };
        page_of_comparison(comparison, old, new, series, options, Some(lead))
    }

    /// Workflow commands, which GitHub Actions shows beside the lines of a pull request, and then the text.
    pub fn to_github(&self) -> String {
        let mut commands = String::new();
        let annotation =
            |diagnostic: &Diagnostic, title: &str| annotation_from(&self.working_directory, diagnostic, title);
        for it in &self.breaks {
            commands += &annotation(
                &Diagnostic { location: it.location.clone(), ..Diagnostic::error(&it.message) },
                it.kind.name(),
            );
        }
        commands.extend(self.findings.iter().map(|found| annotation(found, found.code().unwrap_or("burnlatch"))));
        for change in self.changes.iter().filter(|change| change.kind != ChangeKind::Moved) {
            let lines = [vec![words::title(change)], words::lines(change)].concat();
            // The line of a rule that is gone is that of another now.
            let location = (change.kind != ChangeKind::Removed).then(|| change.location.clone());
            commands += &annotation(&Diagnostic { location, ..Diagnostic::note(lines.join("\n")) }, "review");
        }
        commands + &without_commands(&self.to_text(Detail::Summary))
    }
}
