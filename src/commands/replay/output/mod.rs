//! A replay as text for people, and as a page.

// Each module imports only those above it.
pub mod causes;

mod agreement;
mod budgets;
pub mod spread;

mod episodes;
pub mod notifications;
pub mod score;
pub mod unseen;

mod answer;
mod overview;
mod timelines;

pub mod explain;
pub mod replay;

pub mod page;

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

    /// An error for each incident that was missed. A list of which no incident could be judged is an error too.
    pub fn misses(&self) -> Vec<Diagnostic> {
        if self.has_only_outside_incidents {
            return vec![Diagnostic::error("no incident lies within the replay")];
        }
        let mut errors = Vec::new();
        for incident in self.score.iter().flat_map(|score| &score.incidents) {
            if incident.outcome == IncidentOutcome::Missed {
                let (name, start) = (score::incident_name(incident), self.zone.exact(incident.start));
                errors.push(Diagnostic::error(format!("missed: {name}, at {start}")));
            }
        }
        errors
    }
}
