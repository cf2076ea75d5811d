//! A replay as text for people.

// Each module imports only those above it.
pub mod causes;

pub mod headline;

pub mod agreement;
pub mod budgets;
pub mod spread;

mod episodes;
pub mod notifications;
pub mod score;
pub mod unseen;

mod answer;
pub mod told;

mod near_miss;

mod overview;
mod timelines;

mod tree;
mod way;

pub mod explain;
mod markdown;
pub mod replay;

pub use timelines::Detail;

use super::report::Report;
use crate::base::diagnostic::Diagnostic;
use crate::render::style::plain;
use crate::run::score::IncidentOutcome;

impl Report {
    /// The report that the command prints.
    pub fn to_text(&self, detail: Detail) -> String {
        plain(&replay::render(self, detail))
    }

    /// The report as Markdown, for an incident review.
    pub fn to_markdown(&self, detail: Detail) -> String {
        markdown::render(self, detail.length())
    }

    /// An error for each incident that was missed, or of which nobody was told. A list of which no incident could be judged is an error too.
    pub fn misses(&self) -> Vec<Diagnostic> {
        if let Some(why) = &self.why_none_is_judged {
            return vec![Diagnostic::error(why)];
        }
        let mut errors = Vec::new();
        for incident in self.score.iter().flat_map(|score| &score.incidents) {
            let (name, start) = (score::incident_name(incident), self.zone.exact(incident.start));
            if incident.outcome == IncidentOutcome::Missed {
                errors.push(Diagnostic::error(format!("missed: {name}, at {start}")));
            } else if let Some(why) = &incident.not_told_because {
                errors.push(Diagnostic::error(format!("not told: {name}, at {start}: {why}")));
            }
        }
        errors
    }
}
