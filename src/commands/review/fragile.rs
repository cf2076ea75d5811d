//! The alerts that a change makes give way to a fault of the telemetry worse than before.

use rayon::prelude::*;

use super::examples::witnesses;
use super::reach::Both;
use super::report::Fragility;
use crate::commands::test::DEFAULT_INTERVAL;
use crate::model::analysis::Analysis;
use crate::model::rules::RuleId;
use crate::run::fault::FaultKind;
use crate::search::cases::{Contender, Scraping};
use crate::search::faults::{DrillOutcome, Drilled, Plot, Runner, drill_alert};

fn drilled(rules: &Analysis<'_>, id: RuleId) -> Option<Vec<Drilled>> {
    let alert = Contender::new(rules, id, None);
    let runner = Runner::new(&alert, DEFAULT_INTERVAL);
    Some(drill_alert(runner, &Plot::find(runner, Scraping::default()).ok()?, &FaultKind::ALL))
}

pub fn fragile(both: &Both<'_>) -> Vec<Fragility> {
    let changes = both.changes.all.iter().filter(|change| change.alters_behaviour);
    let mut ids: Vec<_> =
        changes.flat_map(|change| witnesses(both, change)).filter(|id| both.new.rule(*id).alert.is_some()).collect();
    ids.sort_unstable();
    ids.dedup();
    ids.into_par_iter().filter_map(|id| of_alert(both, id)).flatten().collect()
}

fn of_alert(both: &Both<'_>, id: RuleId) -> Option<Vec<Fragility>> {
    let (was, is) = (drilled(both.old, both.changes.earlier[id]?)?, drilled(both.new, id)?);
    let rule = both.new.rule(id);
    let fragility = |(old, new): (&Drilled, &Drilled)| Fragility {
        alert: rule.name().to_owned(),
        fault: new.kind,
        old: old.outcome(),
        new: if new.outcome() < old.outcome() { new.outcome() } else { DrillOutcome::FiresFalsely },
        location: rule.own_location(),
    };
    Some(was.iter().zip(&is).filter(|(old, new)| new.is_worse_than(old)).map(fragility).collect())
}
