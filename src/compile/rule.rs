//! What becomes of one rule.

use std::cell::RefCell;

use super::compose::*;
use super::hold::{self, Hold};
use super::identity::Identity;
use super::names::AlertNames;
use super::namesakes::Namesakes;
use super::refusal::Refusal;
use super::verdict::{Companion, Verdicts};
use crate::lint::Recordings;
use crate::promql::Expr;
use crate::rules::{Group, Latch, Rule, RuleFile};

/// A recording rule that the source does not have.
pub struct Helper {
    pub name: String,
    pub expr: Expr,
    pub comment: &'static str,
}

impl Helper {
    pub fn new(name: String, expr: Expr, comment: &'static str) -> Self {
        Self { name, expr, comment }
    }
}

/// The expressions here may still call `burn()`.
#[derive(Default)]
pub struct Plan<'a> {
    /// To run before the rule.
    pub helpers: Vec<Helper>,
    /// The new expression of an alert with a hold, and the hold in words.
    pub held: Option<(Expr, String)>,
    /// The expression of the missing-telemetry alert.
    pub missing: Option<Expr>,
    pub companions: Vec<Companion<'a>>,
}

pub fn plan<'a>(
    rule: &'a Rule,
    group: &Group,
    file: &RuleFile,
    recordings: &'a Recordings<'a>,
    namesakes: &Namesakes<'_>,
) -> Result<Plan<'a>, Refusal> {
    let mut plan = Plan::default();
    let Some(alert) = rule.alert.as_ref().filter(|it| it.policy.holds() || it.missing_telemetry.is_some()) else {
        return Ok(plan);
    };
    if alert.policy.latch == Some(Latch::Reset) {
        return Err(Refusal::Reset);
    }
    let is_namesake = |other: &&Rule| other.alert.is_some() && *other.name == *rule.name;
    let earlier = group.rules.iter().take_while(|other| !std::ptr::eq(*other, rule));
    let ordinal = earlier.filter(is_namesake).filter(|other| other.label_pairs() == rule.label_pairs()).count();
    let names = AlertNames::new(rule, group, ordinal);
    let verdicts = Verdicts { scope: recordings.seen_from(rule), companions: RefCell::default() };
    let written = &rule.expr.written;
    // A scalar is always true, and leaves nothing to hold.
    if alert.policy.holds() && !written.is_scalar() {
        let shape = verdicts.shape(written);
        namesakes.check(rule, &shape)?;
        let identity = Identity::of(rule, &alert.policy, &shape)?;
        let hold = Hold { rule, verdicts: &verdicts, names: &names, shape, identity, interval: group.interval };
        plan.held = Some((hold.expression(alert, &mut plan.helpers)?, hold::in_words(&alert.policy, written)));
    }
    if let Some(missing) = &alert.missing_telemetry {
        let seen = Helper::new(
            names.of("seen"),
            verdicts.seen(written)?,
            "The label sets for which every condition has data.",
        );
        let lately = |function| over_time(function, named(&seen.name, []), missing.remember);
        plan.missing = Some(or(unless(lately("present_over_time"), metric(&seen.name)), lately("absent_over_time")));
        plan.helpers.push(seen);
    }
    plan.companions = verdicts.companions.take();
    let has_companion = |group: &Group| {
        plan.companions.iter().any(|it| group.rules.as_ptr_range().contains(&std::ptr::from_ref(it.of)))
    };
    if group.limit.is_some() || file.groups.iter().any(|group| group.limit.is_some() && has_companion(group)) {
        return Err(Refusal::Limit);
    }
    Ok(plan)
}
