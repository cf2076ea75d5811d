//! How far back a condition looks, through the recording rules that it reads.

use std::collections::BTreeSet;

use crate::model::analysis::{Reach, reaches_through, writes};
use crate::model::rules::Counting;
use crate::run::engine::RunningRules;
use crate::syntax::promql::{Expr, Selector};

/// Which recording rules' windows add to a condition's reach.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Recordings {
    /// Only the rules that nothing stood in for. The others' output came from a server, which had its own history.
    ThoseThatRan,
    All,
}

pub fn reaches(running: &RunningRules<'_>, counting: Counting, expr: &Expr, recordings: Recordings) -> BTreeSet<Reach> {
    let rules = &running.rules;
    let recorded_by = |selector: &Selector| {
        let mut writers: Vec<_> = rules.writers().of(selector).into_iter().map(|id| rules.rule(id)).collect();
        let stood_in_for = running.stand_ins.iter().map(|stand_in| stand_in.rule);
        writers.retain(|rule| !stood_in_for.clone().any(|other| std::ptr::eq(*rule, other)));
        if recordings == Recordings::All {
            writers.extend(stood_in_for.filter(|rule| writes(rule, selector).is_possible()));
        }
        writers.retain(|rule| rule.alert.is_none());
        writers.into_iter().map(|rule| rule.expr.as_written(counting)).collect()
    };
    reaches_through(expr, &recorded_by)
}
