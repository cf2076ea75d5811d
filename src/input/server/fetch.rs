//! Raw samples from a server.

use rustc_hash::FxHashMap;

use super::collected::Collected;
use super::needs::Needs;
use super::outages::ask_outages;
use super::request::{Calls, Purpose, Request};
use super::start::start_of_rules;
use crate::base::diagnostic::InputError;
use crate::base::labels::{ALERT_NAME, ALERTS_FOR_STATE};
use crate::base::period::Period;
use crate::base::time::{Duration, Timestamp};
use crate::input::series::{FetchRecord, ReadOptions, SeriesSet};
use crate::model::rules::RuleSet;
use crate::model::series::Store;
use crate::syntax::promql::{Expr, Selector};

const ADVICE: &str = "Check the server, the tenant and the times.";

/// The raw samples that the alerts and SLOs of `rule_sets` read.
pub fn fetch(request: &Request<'_>, rule_sets: &[RuleSet], reading: &ReadOptions) -> Result<SeriesSet, InputError> {
    let needs = Needs::of(rule_sets, request);
    let mut calls = Calls::new(request)?;
    let mut series = fetch_needs(&mut calls, &needs, reading)?;
    let first_read = series.span.map(|(first, _)| first.max(needs.start));
    let start = start_of_rules(&mut calls, &needs, first_read);
    set_span(&mut series, start, request);
    let raw = series.store.clone();
    add_record(&mut series, &raw, &mut calls, &needs);
    if first_read.is_none() && !needs.selectors.is_empty() {
        series.warnings.push(nothing_found(request));
    }
    Ok(series)
}

/// The raw samples that `query` reads at `request.to`, by itself or through `rules`.
pub fn fetch_for_query(
    request: &Request<'_>,
    query: &Expr,
    rules: &RuleSet,
    reading: &ReadOptions,
) -> Result<SeriesSet, InputError> {
    let needs = Needs::of_query(query, rules, request);
    let mut calls = Calls::new(request)?;
    let mut series = fetch_needs(&mut calls, &needs, reading)?;
    if series.span.is_none() && query.selectors().next().is_some() {
        let Request { server, to, .. } = *request;
        series.warnings.push(format!(
            "{} has no samples for this query at {}. {ADVICE}",
            server.name(),
            request.zone.exact(to)
        ));
    }
    series.span = Some((needs.start, needs.end));
    let raw = series.store.clone();
    add_record(&mut series, &raw, &mut calls, &needs);
    Ok(series)
}

/// The query offset of each alert that began in the request's span, where it is not the server's usual one. Nothing
/// lists the offsets, but `ALERTS_FOR_STATE` says when an alert began, in a sample that is older by the offset.
pub fn query_offsets(request: &Request<'_>) -> Result<FxHashMap<String, Duration>, InputError> {
    let mut collected = Collected::new(request);
    let selector = Selector(Vec::new()).renamed(ALERTS_FOR_STATE);
    collected.fetch_raw(&mut Calls::new(request)?, &[selector], &Needs::none(request))?;
    let mut offsets = FxHashMap::<String, Duration>::default();
    for series in collected.into_series(&ReadOptions::default())?.store.iter() {
        let samples = series.samples.times.iter().zip(&series.values);
        // The value is cut to whole seconds.
        let seconds = samples.map(|(time, began)| (began - time.seconds()).ceil()).fold(f64::NEG_INFINITY, f64::max);
        if let Some(offset) = Duration::from_seconds(seconds).filter(|offset| *offset >= Duration::ZERO) {
            let known = offsets.entry(series.labels.value(ALERT_NAME).to_owned()).or_default();
            *known = offset.max(*known);
        }
    }
    let usual = request.facts.query_offset.unwrap_or_default();
    offsets.retain(|_, offset| (*offset - usual).abs() >= Duration(1000));
    Ok(offsets)
}

fn fetch_needs(calls: &mut Calls<'_>, needs: &Needs, reading: &ReadOptions) -> Result<SeriesSet, InputError> {
    let mut collected = Collected::new(calls.request);
    collected.fetch_raw(calls, &needs.selectors, needs)?;
    let mut series = collected.finish(calls, needs, reading)?;
    for alert in &needs.open_ended {
        series.notes.push(format!(
            "A label of {alert} puts a query together. It saw only the series that were fetched for the rules."
        ));
    }
    Ok(series)
}

/// Adds what is known of the server in the series' span. `raw` has the series whose samples are the server's own.
pub(super) fn add_record(series: &mut SeriesSet, raw: &Store, calls: &mut Calls<'_>, needs: &Needs) {
    let request = calls.request;
    let matchers = request.matchers.iter().map(ToString::to_string).collect::<Vec<_>>().join(",");
    let narrowed_by = needs.is_narrowed.then_some(matchers);
    series.fetch = Some(Box::new(FetchRecord { server: request.facts.clone(), narrowed_by, ..FetchRecord::default() }));
    let (Some((from, to)), Purpose::Report) = (series.span, request.purpose) else { return };
    match ask_outages(calls, raw, Period { from, to }) {
        Ok(Some(outages)) => series.outages = outages,
        Ok(None) => {}
        Err(error) => {
            series.warnings.push(format!("Whether the server was down could not be learned: {}", error.0[0].message()));
        }
    }
}

/// Unlike a file, the server is known to have nothing after its last sample. Before its first, it may only have
/// dropped what it had.
pub(super) fn set_span(series: &mut SeriesSet, start: Option<Timestamp>, request: &Request<'_>) {
    let start = start.unwrap_or(request.from);
    if start - request.from > request.options.settings.lookback {
        let server = request.server.name();
        let start = request.zone.exact(start);
        series
            .warnings
            .push(format!("{server} has no samples for these rules before {start}, so the replay starts there."));
    }
    series.span = Some((start, request.to));
}

pub(super) fn nothing_found(request: &Request<'_>) -> String {
    let Request { server, from, to, zone, .. } = *request;
    format!(
        "{} has no samples for these rules from {} to {}. {ADVICE}",
        server.name(),
        zone.exact(from),
        zone.exact(to)
    )
}
