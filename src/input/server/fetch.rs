//! Raw samples from a server.

use super::needs::{Excerpt, Needs};
use super::request::{Calls, Request};
use super::slice::{Ask, Slice};
use super::start::start_of_rules;
use crate::base::diagnostic::InputError;
use crate::base::labels::Labels;
use crate::base::time::Timestamp;
use crate::input::series::{ReadOptions, SeriesSet};
use crate::model::rules::RuleSet;
use crate::model::series::{Builder, Origin, ReadSamples};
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
    if first_read.is_none() {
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
    let mut series = fetch_needs(&mut Calls::new(request)?, &needs, reading)?;
    if series.span.is_none() && query.selectors().next().is_some() {
        let Request { server, to, .. } = *request;
        series.warnings.push(format!(
            "{} has no samples for this query at {}. {ADVICE}",
            server.name(),
            request.zone.exact(to)
        ));
    }
    series.span = Some((needs.start, needs.end));
    Ok(series)
}

fn fetch_needs(calls: &mut Calls<'_>, needs: &Needs, reading: &ReadOptions) -> Result<SeriesSet, InputError> {
    let mut collected = Collected::new(calls.request);
    collected.fetch_raw(calls, &needs.selectors, needs)?;
    let mut series = collected.finish(calls, reading)?;
    series.note_doubtful_nan(reading);
    for alert in &needs.open_ended {
        series.notes.push(format!(
            "A label of {alert} puts a query together. It saw only the series that were fetched for the rules."
        ));
    }
    Ok(series)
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

/// The samples that have come so far.
pub(super) struct Collected {
    builder: Builder,
    origin: Origin,
}

impl Collected {
    pub fn new(request: &Request<'_>) -> Self {
        let mut builder = Builder::default();
        let origin = builder.start_file(request.server.name(), None);
        Self { builder, origin }
    }

    pub fn add(&mut self, labels: Labels, samples: impl Into<ReadSamples>) {
        self.builder.push_all(labels, samples.into(), self.origin);
    }

    /// The samples of `selectors` from the start on, and those that `@` names.
    pub fn fetch_raw(
        &mut self,
        calls: &mut Calls<'_>,
        selectors: &[Selector],
        needs: &Needs,
    ) -> Result<(), InputError> {
        let mut excerpts = needs.pinned.clone();
        let through = needs.end;
        excerpts.extend(selectors.iter().map(|it| Excerpt { selector: it.clone(), after: needs.start, through }));
        let queries: Vec<_> = excerpts.iter().map(|excerpt| excerpt.selector.to_string()).collect();
        let mut slices = Vec::new();
        for (excerpt, query) in excerpts.iter().zip(&queries) {
            slices.push(Slice { query, ask: Ask::Samples, after: excerpt.after, through: excerpt.through });
        }
        calls.run(&slices, |received| self.add(received.labels, received.samples))
    }

    pub fn finish(self, calls: &Calls<'_>, reading: &ReadOptions) -> Result<SeriesSet, InputError> {
        let mut series = SeriesSet::build(self.builder, reading)?;
        series.warnings.extend(calls.warnings());
        Ok(series)
    }
}
