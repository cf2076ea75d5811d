//! A hold in stock PromQL.
//!
//! `ALERTS` says that an instance was firing, but not for which element or with what value. So a helper rule
//! remembers each true element for as long as its instance fires, and the alert becomes
//! `expr or (remembered and firing unless released)`.
//!
//! A second helper carries that over an outage of the server.
//!
//! vmalert stores what a rule records only after the whole group has run. So neither rule relies on a series that was
//! written in the same evaluation: each checks `ALERTS` for itself, and has the alert's expression in full.

use super::clear::is_cleared;
use super::compose::{BUILD, and, named, or};
use super::memory::{Helper, Memory};
use super::predicate::Predicate;
use super::refusal::{Refusal, Refused, Setting};
use super::verdicts::Verdicts;
use crate::model::analysis::{Conditions, TemplateUses};
use crate::model::rules::{Alert, Latch, OnUnknown, Policy, Rule};
use crate::syntax::promql::{Expr, SetOp};

/// Returns the alert's new expression, and adds to `helpers` the rules that must run before the alert.
pub fn held(
    alert: &Alert,
    verdicts: &Verdicts<'_>,
    memory: &Memory<'_>,
    helpers: &mut Vec<Helper>,
) -> Result<Expr, Refused> {
    let written = verdicts.facts.rule().expr.written.unparenthesized();
    let is_released = is_released(alert, verdicts, memory, helpers)?;
    let mut still_firing = memory.matched(memory.elements(), SetOp::And, memory.firing());
    let mut remembered = memory.elements();
    if can_outlast_an_outage(verdicts.facts.rule()) {
        still_firing = or(still_firing, memory.carried_over());
        remembered = memory.elements_of_late();
    }
    let same_instance = memory.identity.among_elements(&verdicts.facts.labels(written));
    let true_or = |others| BUILD.set(written.clone(), SetOp::Or, same_instance.clone(), others);

    let mut candidates = still_firing.clone();
    if let Some(limit) = alert.policy.max_hold {
        let name = memory.names.of("true");
        candidates = and(candidates, BUILD.over_time("present_over_time", named(&name, []), limit));
        let comment = "When the alert's expression was true, for max_hold.";
        helpers.push(Helper { name, expr: written.clone(), comment });
    }
    helpers.push(Helper {
        name: memory.elements_name(),
        expr: true_or(still_firing),
        comment: "Each element's last true value, kept for as long as its alert fires.",
    });
    Ok(true_or(is_released.failing(candidates, &remembered)))
}

/// A label that shows the value makes a new instance of each value. If that has to wait, then an element's alert may go
/// from firing to pending without any outage.
pub fn can_outlast_an_outage(rule: &Rule) -> bool {
    let shows_value = rule.labels.iter().any(|label| TemplateUses::of(label).reads_value().is_possible());
    !shows_value || rule.policy().is_none_or(|policy| !policy.pending_for.is_positive())
}

fn is_released(
    alert: &Alert,
    verdicts: &Verdicts<'_>,
    memory: &Memory<'_>,
    helpers: &mut Vec<Helper>,
) -> Result<Predicate, Refused> {
    let written = &verdicts.facts.rule().expr.written;
    let mut needs = Vec::new();
    match (alert.policy.latch, &alert.clear) {
        (Some(Latch::Reset), _) | (Some(Latch::Clear), None) => return Err(Refusal::Reset.into()),
        (Some(Latch::Clear), Some(clear)) => {
            needs.push(is_cleared(clear.written.unparenthesized(), verdicts, memory, helpers)?);
        }
        (Some(Latch::AllClear), _) => {
            needs.push(verdicts.is_all_clear(written).map_err(|refusal| refusal.of(Setting::Latch))?);
        }
        (None, _) => {}
    }
    let implies_false = alert.policy.latch == Some(Latch::AllClear) && Conditions::of(written).guards.is_empty();
    if alert.policy.on_unknown == OnUnknown::Hold && !implies_false {
        needs.push(verdicts.has_false_verdict(written).map_err(|refusal| refusal.of(Setting::OnUnknown))?);
    }
    Ok(Predicate::All(needs))
}

/// Describes the hold, for the comment above the compiled rule.
pub fn describe(policy: &Policy, expr: &Expr) -> String {
    let mut reasons = Vec::new();
    match policy.latch {
        Some(Latch::AllClear) if Conditions::of(expr).guards.is_empty() => {
            reasons.push("until every condition is false")
        }
        Some(Latch::AllClear) => reasons.push("until every condition is false or a guard is true"),
        Some(Latch::Clear | Latch::Reset) => reasons.push("until its clear expression is true"),
        None => {}
    }
    if policy.on_unknown == OnUnknown::Hold {
        reasons.push("while its verdict is unknown");
    }
    let mut words = format!("Once firing, this alert is held {}.", reasons.join(",\nand "));
    if let Some(limit) = policy.max_hold {
        words += &format!("\nIt is let go {limit} after it was last true.");
    }
    words
}
