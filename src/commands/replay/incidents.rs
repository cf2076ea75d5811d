//! Incidents that are taken from the series.

use std::borrow::Cow;

use super::options::ReplayOptions;
use super::prepared::Prepared;
use crate::base::diagnostic::InputError;
use crate::base::labels::ALERT_NAME;
use crate::base::option_name::OptionName;
use crate::input::series::SeriesSet;
use crate::model::rules::RuleSet;
use crate::model::server::ServerFacts;
use crate::render::unmatched::unmatched;
use crate::run::engine::{Firing, Wanted};
use crate::run::score::Incident;

/// The alert that fires during the incidents that an expression describes.
pub const INCIDENT_ALERT: &str = "<incident>";

/// A copy of `rules` with `INCIDENT_ALERT` added, if `options` take incidents from the series.
pub fn incident_rules(
    rules: &RuleSet,
    options: &ReplayOptions,
    server: Option<&ServerFacts>,
) -> Result<Option<RuleSet>, InputError> {
    let add = |expr: &String| rules.with_added_alert(INCIDENT_ALERT, expr, options.usual_interval(server));
    options.incidents_when.as_ref().map(add).transpose()
}

/// `options`, with `incidents` in place of `incidents_when`.
pub fn with_incidents<'o>(
    options: &'o ReplayOptions,
    rules: &RuleSet,
    series: &SeriesSet,
) -> Result<Cow<'o, ReplayOptions>, InputError> {
    let Some(rules) = incident_rules(rules, options, series.server())? else { return Ok(Cow::Borrowed(options)) };
    let incidents = Some(incidents_in(&rules, series, options)?);
    Ok(Cow::Owned(ReplayOptions { incidents, incidents_when: None, ..options.clone() }))
}

/// Each firing of `INCIDENT_ALERT` is an incident.
fn incidents_in(rules: &RuleSet, series: &SeriesSet, options: &ReplayOptions) -> Result<Vec<Incident>, InputError> {
    let options = ReplayOptions { alert: Some(INCIDENT_ALERT.to_owned()), ..options.clone() };
    let prepared = Prepared::new(rules, series, &options)?;
    let asked_for = &prepared.running.asked_for;
    let outcome = prepared.run(&Wanted { rules: asked_for.clone(), ..Wanted::default() });
    let option = OptionName::IncidentsWhen;
    if let Some(failure) = outcome.failures.values().next() {
        return Err(InputError::new(format!("{option} cannot be evaluated: {}", failure.message)));
    }
    if !outcome.histories.iter().any(|history| history.had_data) {
        let written = |id: &_| prepared.running.rules.rule(*id).expr.as_written(prepared.engine.counting);
        let expressions: Vec<_> = asked_for.iter().map(written).collect();
        let hints = unmatched(expressions.iter().flat_map(|expr| expr.selectors()), &outcome.store);
        return Err(InputError::new(format!("{option} never has data. {}", hints.join(" ")).trim_end()));
    }
    let mut incidents = Vec::new();
    for instance in outcome.histories.iter().flat_map(|history| &history.instances) {
        for period in Firing::all(&instance.stretches).into_iter().map(|firing| firing.period(prepared.to)) {
            if period.to > prepared.from {
                let labels = instance.labels.without(ALERT_NAME);
                incidents.push(Incident { labels, ..Incident::new("", period.from, period.to) });
            }
        }
    }
    incidents.sort_by_key(|incident| incident.start);
    for (place, incident) in incidents.iter_mut().enumerate() {
        incident.name = Incident::numbered(place);
    }
    Ok(incidents)
}
