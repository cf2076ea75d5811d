//! Why a comparison cannot tell what a change does.

use super::records::Altered;
use crate::base::period::Period;
use crate::commands::replay::{Prepared, Report};
use crate::input::series::SeriesSet;
use crate::model::rules::{Rule, RuleSet};
use crate::render::words::some_names;
use crate::syntax::promql::Expr;

/// One version, as it was run.
pub struct Side<'a> {
    pub rules: &'a RuleSet,
    pub replay: &'a Prepared<'a>,
    pub report: &'a Report,
}

/// Clauses that continue "cannot tell, as". `series` has the stored records too.
pub fn cannot_tell(altered: &Altered<'_>, [old, new]: [Side<'_>; 2], series: &SeriesSet) -> Vec<String> {
    let mut clauses = Vec::new();
    let uncomputed: Vec<_> =
        [&old, &new].iter().flat_map(|it| altered.uncomputed(it.rules, it.replay, series)).collect();
    if let Some(period) = uncomputed.iter().map(|(_, period)| *period).reduce(Period::hull) {
        let names = some_names(uncomputed.iter().map(|(name, _)| name.as_str()));
        let when = if period == new.replay.span() {
            String::new()
        } else {
            format!(" from {}", new.report.time_format().range(period))
        };
        return vec![format!("the raw samples are too few to compute {names}{when}")];
    }

    let history = new.replay.to - new.replay.start;
    let long_windows = |side: &Side<'_>| -> Vec<_> {
        let needed = side.replay.running.needed().into_iter().map(|id| side.replay.running.rules.rule(id));
        let expressions = needed.filter(|rule| altered.includes(rule)).flat_map(Rule::expressions);
        expressions
            .flat_map(|it| it.written.descendants().filter_map(Expr::window))
            .filter(|it| *it > history)
            .collect()
    };
    let (was, is) = (long_windows(&old), long_windows(&new));
    let changed = was.iter().filter(|it| !is.contains(it)).chain(is.iter().filter(|it| !was.contains(it)));
    clauses.extend(changed.max().map(|window| format!("the window of {window} is longer than the history")));

    let has_had_data =
        |name: &str| old.report.alerts.iter().chain(&new.report.alerts).any(|it| it.alert == name && it.had_data);
    let blind = new
        .report
        .alerts
        .iter()
        .filter(|it| altered.includes(new.replay.running.rules.rule(it.rule)) && !has_had_data(&it.alert));
    let names: Vec<_> = blind.map(|alert| alert.alert.as_str()).collect();
    if !names.is_empty() {
        clauses.push(format!("there is no data for {}", some_names(names)));
    }
    clauses
}
