use super::options::{Options, Ruler};
use super::stand_in::StandIn;
use crate::base::time::{Duration, Grid};
use crate::model::analysis::Analysis;
use crate::model::rules::{Group, Rule, RuleId, Schema};
use crate::model::series::{Author, Turn};
use crate::syntax::promql::{Expr, Selector};

/// A rule, and when it runs.
pub struct Job<'r> {
    pub id: RuleId,
    pub rule: &'r Rule,
    pub group: &'r Group,
    /// The times at which the rule is evaluated.
    pub steps: Grid,
    pub query_offset: Duration,
    pub ruler: Ruler,
    /// The rule's expression, with SLO functions lowered to plain PromQL.
    pub expr: Expr,
    pub clear: Option<Expr>,
    /// Stored series that take the place of a recording rule's output for part of the time.
    pub stand_in: Option<&'r StandIn<'r>>,
}

impl<'r> Job<'r> {
    pub fn new(rules: &Analysis<'r>, id: RuleId, options: &Options<'_>) -> Self {
        let rule = rules.rule(id);
        let group = rules.group(id);
        Self {
            id,
            rule,
            group,
            steps: options.steps(group),
            query_offset: options.query_offset(group),
            ruler: if group.list.schema == Schema::VmRule { Ruler::Vmalert } else { options.ruler },
            stand_in: None,
            expr: rule.expr.lowered(options.counting),
            clear: rule.clear().map(|clear| clear.lowered(options.counting)),
        }
    }

    pub fn author(&self) -> Author {
        Author { turn: Turn::Rule(self.id.raw()), delay: self.query_offset }
    }

    /// The times that the rule's queries ask about: its steps, less the group's `query_offset`.
    pub fn query_steps(&self) -> Grid {
        self.steps.shifted(-self.query_offset)
    }

    pub fn selectors(&self) -> impl Iterator<Item = &Selector> {
        self.expr.selectors().chain(self.clear.iter().flat_map(Expr::selectors))
    }
}
