//! A hold in stock PromQL.
//!
//! `ALERTS` says that an instance was firing, but not for which element or with what value. So a helper rule
//! remembers each true element for as long as its instance fires, and the alert becomes
//! `expr or (remembered unless released)`.

use super::compose::*;
use super::identity::Identity;
use super::names::AlertNames;
use super::refusal::Refusal;
use super::rule::Helper;
use super::verdict::Verdicts;
use crate::lint::Shape;
use crate::promql::{Expr, Grouping, Selector, SetOp};
use crate::rules::{Alert, Conditions, Latch, OnUnknown, Policy, Rule};
use crate::time::Duration;

const LOOKBACK: Duration = Duration::minutes(5);

pub struct Hold<'a, 'rules> {
    pub rule: &'a Rule,
    pub verdicts: &'a Verdicts<'rules>,
    pub names: &'a AlertNames,
    pub shape: Shape,
    pub identity: Identity,
    pub interval: Option<Duration>,
}

impl Hold<'_, '_> {
    /// The alert's new expression. The rules that must run before it are added to `helpers`.
    pub fn expression(&self, alert: &Alert, helpers: &mut Vec<Helper>) -> Result<Expr, Refusal> {
        let written = self.rule.expr.written.unparenthesized();
        let released = self.released(alert, helpers)?;
        let (mut now_true, mut held) = (written.clone(), self.remembered());
        if let Some(limit) = alert.policy.max_hold {
            let helper =
                Helper::new(self.names.of("true"), now_true, "When the alert's expression was true, for max_hold.");
            now_true = metric(&helper.name);
            held = and(held, over_time("present_over_time", named(&helper.name, []), limit));
            helpers.push(helper);
        }
        let name = self.names.of("last_true");
        let (firing, matching) = self.identity.as_elements(self.previous(self.identity.firing.clone()));
        let still_firing = BUILD.set(self.previous(named(&name, [])), SetOp::And, matching, firing);
        let memory = BUILD.set(now_true, SetOp::Or, self.identity.among_elements(&self.shape), still_firing);
        helpers.push(Helper::new(name, memory, "Each element's last true value, kept for as long as its alert fires."));
        Ok(or(written.clone(), released.failing(held, &self.remembered())))
    }

    pub fn remembered(&self) -> Expr {
        metric(&self.names.of("last_true"))
    }

    /// What the group's previous evaluation wrote, even if that is further back than the lookback reaches.
    pub fn previous(&self, selector: Selector) -> Expr {
        match self.interval.filter(|interval| *interval >= LOOKBACK) {
            Some(interval) => over_time("last_over_time", selector, interval + Duration::minutes(1)),
            None => instant(selector),
        }
    }

    fn released(&self, alert: &Alert, helpers: &mut Vec<Helper>) -> Result<Test, Refusal> {
        let (written, policy, mut tests) = (&self.rule.expr.written, &alert.policy, Vec::new());
        match (policy.latch, &alert.clear) {
            (Some(Latch::Reset), _) => return Err(Refusal::Reset),
            (Some(_), Some(clear)) => tests.push(self.cleared_by(clear.written.unparenthesized(), helpers)?),
            (Some(_), None) => tests.push(self.verdicts.all_clear(written)?),
            (None, _) => {}
        }
        let implies_false = policy.latch == Some(Latch::AllClear) && Conditions::of(written).guards.is_empty();
        if policy.on_unknown == OnUnknown::Hold && !implies_false {
            tests.push(self.verdicts.is_false(written, &Grouping::default())?);
        }
        Ok(Test::All(tests))
    }
}

/// What a hold does, for the comment above its rule.
pub fn in_words(policy: &Policy, expr: &Expr) -> String {
    let latch = policy.latch.map(|latch| match latch {
        Latch::AllClear if Conditions::of(expr).guards.is_empty() => "until every condition is false",
        Latch::AllClear => "until every condition is false or a guard is true",
        Latch::Clear | Latch::Reset => "until its clear expression is true",
    });
    let unknown = (policy.on_unknown == OnUnknown::Hold).then_some("while its verdict is unknown");
    let limit = policy.max_hold.map(|limit| format!("\nIt is let go {limit} after it was last true."));
    let reasons: Vec<_> = latch.into_iter().chain(unknown).collect();
    format!("Once firing, this alert is held {}.{}", reasons.join(",\nand "), limit.unwrap_or_default())
}
