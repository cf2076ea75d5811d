//! What a lint looks at, and what it finds.

use super::house::HousePolicy;
use crate::base::diagnostic::{Edit, Location, Particulars};
use crate::base::time::Duration;
use crate::model::analysis::{BurnAlert, BurnWindow, Facts, Threshold};
use crate::model::rules::{Policy, Rule, RuleId};
use crate::syntax::promql::Expr;

/// Whose judgment of a rule file applies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dialect {
    /// Every lint runs, and the keys of other rulers are accepted.
    #[default]
    Burnlatch,
    /// A file passes and fails as under `promtool check rules`.
    Promtool,
}

/// A rule, and what is known around it.
pub struct Subject<'a> {
    pub rule: &'a Rule,
    /// The rules before it in its file that have its name and labels.
    pub same_name: &'a [RuleId],
    pub facts: Facts<'a>,
    pub burn: Option<BurnAlert<'a>>,
    /// The conditions of an alert. A recording rule has none.
    pub conditions: Vec<&'a Expr>,
    /// Those that hold a ratio against a limit.
    pub ratio_conditions: Vec<BurnWindow<'a>>,
    pub dialect: Dialect,
    pub scrape_interval: Option<Duration>,
    pub house: &'a HousePolicy,
    /// The nodes of the rule's expression, parents first. Most lints look at every node.
    pub nodes: Vec<&'a Expr>,
}

pub struct Finding {
    pub location: Location,
    pub message: String,
    pub is_proved: bool,
    /// Help to show in place of the lint's own advice.
    pub help: Option<String>,
    pub particulars: Particulars,
}

impl Finding {
    pub fn at(location: Location, message: impl Into<String>) -> Self {
        Self { location, message: message.into(), is_proved: true, help: None, particulars: Particulars::default() }
    }

    /// Makes a note of a warning that the files do not prove, or that authors commonly mean.
    pub fn proved_if(self, is_proved: bool) -> Self {
        Self { is_proved, ..self }
    }

    /// Baselines hold this, so it must not change between releases.
    pub fn about(mut self, name: &str) -> Self {
        name.clone_into(&mut self.particulars.about);
        self
    }

    /// `predicate` continues "30 alerts", for the one finding that takes the place of all with this cause.
    pub fn sharing(mut self, cause: Location, predicate: String) -> Self {
        self.particulars.shared_cause = Some((cause, predicate));
        self
    }

    pub fn with_help(self, help: Option<String>) -> Self {
        Self { help, ..self }
    }

    pub fn with_fix(mut self, fix: Vec<Edit>) -> Self {
        self.particulars.fix = fix;
        self
    }
}

impl<'a> Subject<'a> {
    pub fn expr(&self) -> &'a Expr {
        &self.rule.expr.written
    }

    pub fn policy(&self) -> Option<&'a Policy> {
        self.rule.alert.as_ref().map(|alert| &alert.policy)
    }

    /// The conditions of an alert that compare something with a limit.
    pub fn thresholds(&self) -> impl Iterator<Item = Threshold<'a>> {
        self.conditions.iter().filter_map(|condition| Threshold::of(condition))
    }

    /// A part of the expression in backticks, shortened if it is long.
    pub fn quote(&self, part: &Expr) -> String {
        format!("`{}`", self.rule.expr.brief(part))
    }

    pub fn finding(&self, part: &Expr, message: impl Into<String>) -> Finding {
        Finding::at(self.rule.expr.text.locate(part.span), message)
    }

    pub fn finding_at_key(&self, key: &str, message: impl Into<String>) -> Finding {
        Finding::at(self.rule.location_of(key), message)
    }
}
