//! The tests that were found for one rule.

use crate::base::diagnostic::{Diagnostic, Level};
use crate::commands::test::LONG_TESTS;
use crate::model::rules::Rule;
use crate::search::cases::{FoundTests, Test};

pub struct Entry<'r> {
    pub rule: &'r Rule,
    pub found: FoundTests,
    /// The tests that were taken out of `found`, because promtool could not run them.
    pub long_tests: Vec<Test>,
}

impl Entry<'_> {
    pub fn test_count(&self) -> usize {
        self.found.tests.len() + self.long_tests.len()
    }

    pub fn is_alert(&self) -> bool {
        self.rule.alert.is_some()
    }

    /// What the rule's owner should know, if its tests show less than they were meant to.
    pub fn shortfall(&self) -> Option<Diagnostic> {
        let name = self.rule.name();
        let level = if self.is_alert() { Level::Warning } else { Level::Note };
        let verb = if self.is_alert() { "fire" } else { "record anything" };
        let FoundTests { obstacle, omissions, doubt, .. } = &self.found;
        let diagnostic = match obstacle {
            _ if self.test_count() == 0 => {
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
            None if omissions.is_empty() && self.long_tests.iter().all(|test| test.is_optional) => return None,
            None if omissions.is_empty() => {
                Diagnostic::new(Level::Note, format!("promtool does not run all the tests of {name}"))
                    .why(format!("a query would hold more samples than it allows, so some are under `{LONG_TESTS}`"))
            }
            None => {
                Diagnostic::new(Level::Note, format!("the tests of {name} are incomplete")).why(omissions.join("; "))
            }
        };
        Some(diagnostic.at(self.rule.own_location()))
    }
}
