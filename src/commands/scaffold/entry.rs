//! The tests that were found for one rule.

use crate::base::diagnostic::{Diagnostic, Level};
use crate::model::rules::Rule;
use crate::search::cases::FoundTests;

pub struct Entry<'r> {
    pub rule: &'r Rule,
    pub found: FoundTests,
}

impl Entry<'_> {
    pub fn is_alert(&self) -> bool {
        self.rule.alert.is_some()
    }

    /// What the rule's owner should know, if its tests show less than they were meant to.
    pub fn shortfall(&self) -> Option<Diagnostic> {
        let name = self.rule.name();
        let level = if self.is_alert() { Level::Warning } else { Level::Note };
        let verb = if self.is_alert() { "fire" } else { "record anything" };
        let FoundTests { tests, obstacle, omissions, doubt, .. } = &self.found;
        let diagnostic = match obstacle {
            _ if tests.is_empty() => {
                let reason =
                    obstacle.as_ref().or(omissions.first()).map_or("no series were found for it", String::as_str);
                Diagnostic::new(level, format!("could not make {name} {verb}")).why(reason)
            }
            Some(reason) => {
                let message = format!("could make {name} {verb} only by giving it recorded series as input");
                Diagnostic::new(level, message).why(format!("through its recording rules, {reason}"))
            }
            None if doubt.is_some() => {
                let reasons: Vec<_> = doubt.iter().chain(omissions).map(String::as_str).collect();
                Diagnostic::new(level, format!("could make {name} {verb} only on series that lack a label"))
                    .why(reasons.join("; "))
            }
            None if omissions.is_empty() => return None,
            None => {
                Diagnostic::new(Level::Note, format!("the tests of {name} are incomplete")).why(omissions.join("; "))
            }
        };
        Some(diagnostic.at(self.rule.own_location()))
    }
}
