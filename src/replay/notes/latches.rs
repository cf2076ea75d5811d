//! Latches that one condition never let go of.

use crate::alert::State;
use crate::analysis::{conditions, writes};
use crate::engine::{History, InstanceHistory};
use crate::labels::ALERT_NAME;
use crate::promql::Expr;
use crate::replay::prepared::Prepared;
use crate::time::{Duration, Timestamp};

/// How many recording rules deep a condition's windows are looked for.
const MAX_DEPTH: usize = 4;

impl Prepared<'_> {
    /// A latch is stuck once it has outlasted every window of a condition that has not been false since.
    pub(super) fn stuck_latch(&self, history: &History) -> Option<String> {
        let source = &self.roster.rules.rule(history.rule).expr;
        let expr = source.as_written(self.engine.counting);
        let conditions = conditions(&expr);
        for instance in history.instances.iter().filter(|instance| is_held_by_some(instance, conditions.len())) {
            let Some(since) = held_since(instance) else { continue };
            for condition in instance.never_false.iter().map(|place| conditions[*place]) {
                if self.to - since > self.longest_window(condition, MAX_DEPTH) {
                    return Some(format!(
                        "{}{} has been held since {since}, because `{}` was never false again. \
                         Give the latch a `clear:` expression or a `max_hold`.",
                        history.name,
                        instance.labels.without(ALERT_NAME),
                        source.quote(condition)
                    ));
                }
            }
        }
        None
    }

    fn longest_window(&self, expr: &Expr, depth: usize) -> Duration {
        let mut longest = expr.descendants().filter_map(Expr::window).max().unwrap_or_default();
        if depth == 0 {
            return longest;
        }
        let running = self.roster.rules.ids().map(|id| self.roster.rules.rule(id));
        for rule in running.chain(self.roster.not_run.iter().copied()).filter(|rule| rule.alert.is_none()) {
            if expr.selectors().any(|selector| writes(rule, selector).is_possible()) {
                longest = longest.max(self.longest_window(&rule.expr.as_written(self.engine.counting), depth - 1));
            }
        }
        longest
    }
}

/// Where several conditions have all stayed, and there is data, none of them is to blame.
fn is_held_by_some(instance: &InstanceHistory, conditions: usize) -> bool {
    instance.never_false.len() < conditions.max(2)
        || instance.stretches.last().is_some_and(|last| last.verdict.gap().is_some())
}

fn held_since(instance: &InstanceHistory) -> Option<Timestamp> {
    let held = instance.stretches.iter().rev().take_while(|stretch| stretch.state == State::Held);
    held.last().map(|first| first.start)
}
