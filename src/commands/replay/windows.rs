//! How far back a condition looks, through the recording rules that it reads.

use super::prepared::Prepared;
use crate::base::time::Duration;
use crate::model::analysis::writes;
use crate::syntax::promql::Expr;

/// How many recording rules deep a condition's windows are looked for.
const MAX_DEPTH: usize = 4;

/// Whose windows count.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Recordings {
    /// A server that recorded the others had a history of its own.
    ThoseThatRan,
    All,
}

impl Prepared<'_> {
    pub(super) fn longest_window(&self, expr: &Expr, recordings: Recordings) -> Duration {
        self.longest_window_within(MAX_DEPTH, expr, recordings)
    }

    fn longest_window_within(&self, depth: usize, expr: &Expr, recordings: Recordings) -> Duration {
        let mut longest = expr.descendants().filter_map(Expr::window).max().unwrap_or_default();
        if depth == 0 {
            return longest;
        }
        let rules = &self.roster.rules;
        for selector in expr.selectors() {
            let mut writers: Vec<_> = rules.writers().of(selector).into_iter().map(|id| rules.rule(id)).collect();
            if recordings == Recordings::All {
                writers.extend(self.roster.not_run.iter().filter(|rule| writes(rule, selector).is_possible()));
            }
            for rule in writers.into_iter().filter(|rule| rule.alert.is_none()) {
                let recorded = rule.expr.as_written(self.engine.counting);
                longest = longest.max(self.longest_window_within(depth - 1, &recorded, recordings));
            }
        }
        longest
    }
}
