//! A policy for every alert that does not set its own.

use super::conditions::conditions;
use crate::base::diagnostic::InputError;
use crate::base::time::Duration;
use crate::model::rules::{Latch, OnUnknown, RuleSet};

/// What to give each alert whose rule says nothing on the matter.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct DefaultPolicy {
    /// Latch the alerts that have two or more conditions, until all are clear.
    pub latch: bool,
    /// What an unknown verdict does to an alert that has fired.
    pub on_unknown: Option<OnUnknown>,
    /// Let go of a held alert this long after it was last true.
    pub max_hold: Option<Duration>,
}

impl RuleSet {
    /// Fills in the policy of each alert. A key in an alert's file wins, even if it says `latch: false`.
    pub fn apply_default_policy(&mut self, default: DefaultPolicy) -> Result<(), InputError> {
        for rule in self.rules_mut() {
            let Some(mut policy) = rule.policy().cloned() else { continue };
            if default.latch && rule.node.get("latch").is_none() && conditions(&rule.expr.written).len() > 1 {
                policy.latch.get_or_insert(Latch::AllClear);
            }
            if rule.node.get("on_unknown").is_none() {
                policy.on_unknown = default.on_unknown.unwrap_or(policy.on_unknown);
            }
            policy.max_hold = policy.max_hold.or(default.max_hold);
            rule.set_policy(policy)?;
        }
        Ok(())
    }
}
