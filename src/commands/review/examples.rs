//! For each rule that a change reaches: series on which its two versions differ, and whether it can still fire.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::reach::Both;
use super::report::{Detection, Example, InputSeries};
use super::telling::sentence;
use crate::model::analysis::{Analysis, BurnAlert};
use crate::model::changes::RuleChange;
use crate::model::rules::{Rule, RuleId};
use crate::search::cases::{Contender, Difference, contest};

/// The error ratios for which a burn alert's detection times are given.
const ERROR_RATIOS: [f64; 3] = [1.0, 0.1, 0.02];

pub struct Finding {
    pub example: Option<Example>,
    /// Why the new version cannot be made to fire, if the old one could.
    pub obstacle: Option<String>,
}

/// What was found for each new rule that was looked at.
pub struct Examples(pub BTreeMap<RuleId, Finding>);

/// The new rules that could show a change: the alerts that it reaches, and then the rule itself if it is a record.
pub fn witnesses(both: &Both<'_>, change: &RuleChange) -> Vec<RuleId> {
    let is_only_named_otherwise = change.old.is_some() && !change.alters_behaviour;
    let mut reached = both.reached(change);
    reached.retain(|id| both.changes.earlier[*id].is_some() && !(Some(*id) == change.new && is_only_named_otherwise));
    // An alert that sums up others would draw all of them into each search.
    let reads_alerts =
        |id: RuleId| both.new.dependencies().read_by(id).iter().any(|read| both.new.rule(*read).alert.is_some());
    reached.retain(|id| Some(*id) == change.new || !reads_alerts(*id));
    let (mut alerts, records): (Vec<_>, Vec<_>) =
        reached.into_iter().partition(|id| both.new.rule(*id).alert.is_some());
    alerts.extend(records.into_iter().filter(|id| Some(*id) == change.new));
    alerts
}

impl Examples {
    pub fn find(both: &Both<'_>) -> Self {
        let mut ids: Vec<_> = both.changes.all.iter().flat_map(|change| witnesses(both, change)).collect();
        ids.sort_unstable();
        ids.dedup();
        Self(ids.into_par_iter().filter_map(|id| Some((id, finding(both, both.changes.earlier[id]?, id)))).collect())
    }

    pub fn of(&self, witnesses: &[RuleId]) -> Option<Example> {
        witnesses.iter().find_map(|id| self.0.get(id)?.example.clone())
    }
}

fn finding(both: &Both<'_>, was: RuleId, is: RuleId) -> Finding {
    let rule = both.new.rule(is);
    // Under another name, the old rule would differ on any series.
    let under_new_name = Rule { name: rule.name.clone(), ..both.old.rule(was).clone() };
    let (old, new) = (Contender::new(both.old, was, Some(&under_new_name)), Contender::new(both.new, is, None));
    let found = contest(&old, &new);
    let example = |difference: Difference| {
        let scenario = &difference.scenario;
        let series =
            scenario.written().into_iter().map(|(labels, values)| InputSeries { series: labels.to_string(), values });
        Example {
            sentence: sentence(&difference, [old.rules.facts(old.id), new.rules.facts(new.id)]),
            rule: rule.name().to_owned(),
            interval: scenario.interval.to_string(),
            input_series: series.collect(),
            until: scenario.end.to_string(),
        }
    };
    let obstacle = if rule.alert.is_some() { found.obstacle } else { None };
    Finding { example: found.difference.map(example), obstacle }
}

/// The detection times of the first burn alert among `witnesses` whose times have changed.
pub fn detection(both: &Both<'_>, witnesses: &[RuleId]) -> Vec<Detection> {
    let times = |rules: &Analysis<'_>, id: RuleId| {
        let facts = rules.facts(id);
        let (burn, waiting) = (BurnAlert::of(&facts)?, rules.rule(id).policy()?.pending_for);
        let is_known = burn.windows().all(|window| window.error_ratio.is_some());
        is_known.then(|| ERROR_RATIOS.map(|share| Some(burn.time_to_trip(share)? + waiting)))
    };
    for &id in witnesses {
        let Some((old, new)) = both.changes.earlier[id].and_then(|was| times(both.old, was)).zip(times(both.new, id))
        else {
            continue;
        };
        if old != new {
            let detection = |place: usize| Detection {
                alert: both.new.rule(id).name().to_owned(),
                error_ratio: ERROR_RATIOS[place],
                old_seconds: old[place],
                new_seconds: new[place],
            };
            return (0..ERROR_RATIOS.len())
                .map(detection)
                .filter(|it| it.old_seconds.or(it.new_seconds).is_some())
                .collect();
        }
    }
    Vec::new()
}
