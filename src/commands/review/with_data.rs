//! Compares on real series the alerts that a change reaches.

use std::collections::BTreeSet;

use super::options::{Harm, ReviewOptions};
use super::report::{Break, Replayed};
use crate::base::diagnostic::InputError;
use crate::base::number::counted;
use crate::commands::check::Routing;
use crate::commands::compare::{CompareOptions, Comparison, compare};
use crate::commands::fetch::fetch;
use crate::commands::replay::{NoteKind, ReplayOptions, Report};
use crate::input::source::SeriesSource;
use crate::model::analysis::{Analysis, Deployment};
use crate::model::rules::RuleSet;
use crate::run::notify::Alertmanager;
use crate::run::score::IncidentOutcome;

/// One version, with the configuration that routes its alerts.
#[derive(Clone, Copy)]
pub struct Deployed<'a> {
    pub rules: &'a RuleSet,
    pub alertmanager: Option<&'a Alertmanager>,
}

/// Adds to `names` the alerts that can inhibit one of them, and those that one of them can inhibit.
fn add_inhibitions(
    Deployed { rules, alertmanager }: Deployed<'_>,
    options: &ReviewOptions,
    reached: &BTreeSet<String>,
    names: &mut BTreeSet<String>,
) {
    let Some(alertmanager) = alertmanager else { return };
    let routing = Routing::new(alertmanager, &rules.files, &options.check.external_labels);
    let mut wanted = reached.clone();
    // The targets of an alert that has changed may be told otherwise now, and so their other sources count too.
    for looks_for_sources in [false, true] {
        let known = wanted.clone();
        for rule in &alertmanager.config.inhibit_rules {
            let (sources, targets) = (routing.matching(&rule.source), routing.matching(&rule.target));
            let (from, to) = if looks_for_sources { (targets, sources) } else { (sources, targets) };
            let starts: Vec<_> = from.into_iter().filter(|alert| known.contains(&alert.name)).collect();
            let linked = to.into_iter().filter(|alert| starts.iter().any(|start| start.can_agree_with(alert, rule)));
            wanted.extend(linked.map(|alert| alert.name.clone()));
        }
    }
    names.extend(wanted);
}

/// A copy without the alerts that are neither among `names` nor read by those.
fn narrowed(rules: &RuleSet, names: &BTreeSet<String>) -> RuleSet {
    let analysis = Analysis::new(rules.groups(), Deployment::OneServer);
    let roots = analysis.alerts().filter(|id| analysis.rule(*id).alert_names().iter().any(|name| names.contains(name)));
    let kept = analysis.dependencies().closure(roots);
    let mut ids = analysis.ids();
    let mut copy = rules.clone();
    for group in copy.files.iter_mut().flat_map(|file| &mut file.groups) {
        group.rules.retain(|rule| ids.next().is_some_and(|id| rule.alert.is_none() || kept.binary_search(&id).is_ok()));
    }
    copy
}

/// `reached` has the names, old and new, of the alerts to compare.
pub fn compared(
    old: Deployed<'_>,
    new: Deployed<'_>,
    reached: &BTreeSet<String>,
    source: &SeriesSource,
    options: &ReviewOptions,
) -> Result<(Comparison, Replayed), InputError> {
    let mut names = reached.clone();
    for version in [old, new] {
        add_inhibitions(version, options, reached, &mut names);
    }
    let versions = [narrowed(new.rules, &names), narrowed(old.rules, &names)];
    let with_silences = |alertmanager: &Alertmanager| match &options.replay.alertmanager {
        Some(given) => Alertmanager { silences: given.silences.clone(), ..alertmanager.clone() },
        None => alertmanager.clone(),
    };
    let has_new_alerts = versions[0].rules().any(|rule| rule.alert.is_some());
    let replay = ReplayOptions {
        // Naming the alerts keeps the SLOs that they do not call from being fetched.
        alert: has_new_alerts.then(|| ".+".to_owned()),
        alertmanager: new.alertmanager.map(with_silences),
        ..options.replay.clone()
    };
    let series = fetch(&versions, source, &replay)?;
    let comparing = CompareOptions { replay, old_alertmanager: old.alertmanager.map(with_silences) };
    let [new, old] = versions;
    let mut comparison = compare(&old, &new, &series, &comparing)?;
    comparison.cannot_tell.extend(series.warnings().iter().map(|warning| warning.trim_end_matches('.').to_owned()));
    Ok((comparison, Replayed { old, new, series, options: comparing }))
}

pub fn breaks(comparison: &Comparison) -> Vec<Break> {
    let mut breaks = Vec::new();
    let failing = |report: &Report| -> BTreeSet<String> {
        report.alerts.iter().filter(|alert| alert.has_failed).map(|alert| alert.alert.clone()).collect()
    };
    let cause = comparison
        .new
        .notes
        .iter()
        .find(|note| note.kind == NoteKind::EvaluationError)
        .map_or("", |note| &note.message);
    for alert in failing(&comparison.new).difference(&failing(&comparison.old)) {
        breaks.push(Break::new(Harm::RuleFails, None, format!("{alert} can no longer be evaluated: {cause}")));
    }
    for (was, is) in comparison.score.iter().flat_map(|score| score.old.incidents.iter().zip(&score.new.incidents)) {
        let is_seen = |outcome| matches!(outcome, IncidentOutcome::Caught | IncidentOutcome::Masked);
        if is_seen(was.outcome) && !is_seen(is.outcome) {
            let how = is.not_told_because.clone().unwrap_or_else(|| "no alert fires for it".to_owned());
            let start = comparison.new.zone.exact(is.start);
            breaks.push(Break::new(
                Harm::IncidentLost,
                None,
                format!("the incident `{}` of {start} is lost: {how}", is.name),
            ));
        }
    }
    if comparison.totals.lost > 0 {
        breaks.push(Break::new(Harm::FiringLost, None, format!("{} lost", counted(comparison.totals.lost, "firing"))));
    }
    breaks
}
