//! Writes a change of an SLO's alert into the SLO.

use super::model::{Change, Declaration, Rule};
use super::slo::{Tier, Trigger};
use super::write_rule::write_changes;
use crate::base::number;
use crate::syntax::yaml::Draft;

/// Writes what code has set in an SLO's alert to its `settings`. An expression becomes tiers, where it has their form.
pub(super) fn write_into_slo(rule: &Rule, settings: &mut Draft) {
    write_changes(rule, settings);
    if !rule.changes.contains(&Change::Expr) || rule.node.get("expr").is_some() {
        return;
    }
    let Some(trigger) = rule.slos().next().and_then(|slo| Trigger::of(&rule.expr.written, slo)) else {
        settings.remove("tiers");
        return settings.remove("floor");
    };
    settings.remove("expr");
    let Some(Declaration { tiers: before, .. }) = rule.declaration() else { return };
    match settings.get_mut("tiers").map(Draft::items_mut) {
        Some(written) if written.len() == trigger.tiers.len() => {
            for ((item, old), new) in written.iter_mut().zip(before).zip(&trigger.tiers) {
                write_tier(old, new, &mut item.value);
            }
        }
        Some(_) | None if *before == trigger.tiers => {}
        Some(_) | None => settings.set("tiers", Draft::list(trigger.tiers.iter().map(tier_draft))),
    }
    match trigger.floor {
        Some(floor) => settings.set("floor", Draft::Plain(number::plain(floor))),
        None => settings.remove("floor"),
    }
}

/// Changes only the keys that have to change, so that the tier's comments stay.
fn write_tier(old: &Tier, new: &Tier, draft: &mut Draft) {
    if new.long != old.long {
        draft.set("long", Draft::text(new.long));
    }
    // What the tier leaves unsaid follows from its long window.
    if new.short != old.short || new.long != old.long {
        draft.set_after("long", "short", Draft::text(new.short));
    }
    if new.burn != old.burn || new.long != old.long {
        draft.remove("budget");
        draft.set("burn", Draft::Plain(number::plain(new.burn)));
    }
}

fn tier_draft(Tier { long, short, burn }: &Tier) -> Draft {
    Draft::map([
        ("long", Draft::text(long)),
        ("short", Draft::text(short)),
        ("burn", Draft::Plain(number::plain(*burn))),
    ])
}
