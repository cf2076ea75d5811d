//! What a lint looks at, and what it finds.

use crate::analysis::{BurnAlert, Facts};
use crate::diagnostic::Location;
use crate::promql::Expr;
use crate::rules::{Policy, Rule, RuleId};
use crate::time::Duration;

/// Whose judgment of a duplicate rule applies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dialect {
    #[default]
    Burnlatch,
    Promtool,
}

/// A rule, and what is known around it.
pub struct Subject<'a> {
    pub rule: &'a Rule,
    /// The rules before it in its file that have its name and labels.
    pub namesakes: &'a [RuleId],
    pub facts: Facts<'a>,
    pub burn: Option<BurnAlert<'a>>,
    pub dialect: Dialect,
    pub scrape_interval: Option<Duration>,
}

pub struct Finding {
    pub location: Location,
    pub message: String,
    pub is_proved: bool,
}

impl Finding {
    pub fn at(location: Location, message: impl Into<String>) -> Self {
        Self { location, message: message.into(), is_proved: true }
    }

    /// Makes a note of a warning that the files do not prove.
    pub fn proved_if(self, is_proved: bool) -> Self {
        Self { is_proved, ..self }
    }
}

impl<'a> Subject<'a> {
    pub fn expr(&self) -> &'a Expr {
        &self.rule.expr.written
    }

    pub fn policy(&self) -> Option<&'a Policy> {
        self.rule.alert.as_ref().map(|alert| &alert.policy)
    }

    pub fn finding(&self, part: &Expr, message: impl Into<String>) -> Finding {
        Finding::at(self.rule.expr.text.locate(part.span), message)
    }

    pub fn finding_at_key(&self, key: &str, message: impl Into<String>) -> Finding {
        Finding::at(self.rule.location_of(key), message)
    }
}
