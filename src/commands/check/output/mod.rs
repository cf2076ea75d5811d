//! The result of a check, for people and for machines.

mod json;
mod report;
mod sarif;
mod text;

use serde::{Serialize, Serializer};

pub use self::json::DiagnosticJson;
pub use self::report::{CheckOutcome, CheckReport, Contents, FileReport};
use crate::render::github::{annotation, without_commands};
use crate::render::style::plain;

impl CheckReport {
    /// The text that the command prints.
    pub fn to_text(&self) -> String {
        plain(&self.styled())
    }

    pub(crate) fn styled(&self) -> String {
        text::text(self)
    }

    /// Workflow commands, which GitHub Actions shows beside the lines of a pull request.
    pub fn to_github(&self) -> String {
        let annotations = self.diagnostics().map(|found| annotation(found, found.code.unwrap_or("burnlatch")));
        annotations.collect::<String>() + &without_commands(&text::closing(self))
    }

    /// What serialises to SARIF.
    pub fn to_sarif(&self) -> impl Serialize {
        sarif::sarif(self)
    }
}

impl Serialize for CheckReport {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        json::json(self).serialize(serializer)
    }
}
