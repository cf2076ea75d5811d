//! Turns the options of a replay or a query into requests to a server.

use super::earlier::{Fetcher, with_earlier_state};
use crate::base::diagnostic::InputError;
use crate::base::labels::Matcher;
use crate::base::option_name::OptionName;
use crate::base::period::Period;
use crate::base::progress::Meter;
use crate::base::time::{Duration, Timestamp};
use crate::commands::compare::Altered;
use crate::commands::replay::{Filter, INCIDENT_ALERT, ReplayOptions};
use crate::input::series::{ReadOptions, SeriesSet};
use crate::input::server::{self, Client, ListedRules, Purpose, Request, Server, ask_facts};
use crate::model::analysis::{Analysis, Deployment, Reads};
use crate::model::rules::RuleSet;
use crate::model::server::{RuleText, ServerFacts};
use crate::syntax::promql::Expr;

const DEFAULT_SPAN: Duration = Duration::hours(24);

/// A server that has been asked about itself.
struct Asked<'a> {
    client: &'a Client,
    facts: ServerFacts,
    meter: Box<dyn Meter>,
}

impl<'a> Asked<'a> {
    fn new(client: &'a Client, options: &ReplayOptions) -> Self {
        let meter = options.progress.start("fetching");
        Self { client, facts: ask_facts(client), meter }
    }

    fn request<'r>(&'r self, span: Period, options: &'r ReplayOptions) -> Result<Request<'r>, InputError> {
        Ok(Request {
            server: self.client,
            from: span.from,
            to: span.to,
            warm_by: span.from,
            purpose: Purpose::Report,
            matchers: &[],
            facts: &self.facts,
            options: options.for_engine(span, Some(&self.facts)),
            scope: options.scope()?,
            zone: options.zone,
            meter: &*self.meter,
        })
    }
}

fn span(options: &ReplayOptions) -> Result<Period, InputError> {
    let now = Timestamp::now();
    let to = options.to.unwrap_or(now).min(now);
    let from = options.from.unwrap_or(to - DEFAULT_SPAN);
    if from > to {
        let (from, to) = (OptionName::From, OptionName::To);
        return Err(InputError::of_options(format!("{from} must come before {to}, and not be in the future")));
    }
    Ok(Period { from, to })
}

/// The rules that a server has loaded, for a replay with `options`.
pub fn server_rules(server: &Server, options: &ReplayOptions) -> Result<RuleSet, InputError> {
    let (client, span) = (server.client()?, span(options)?);
    let listed = ListedRules::of(&client)?.unless_empty(&client)?;
    let asked = Asked::new(&client, options);
    let offsets = server::query_offsets(&asked.request(span, options)?)?;
    Ok(RuleText::load_all(&listed.texts(asked.facts.interval, &offsets)))
}

pub fn fetch(
    client: &Client,
    pushes_down: bool,
    versions: &[RuleSet],
    reading: &ReadOptions,
    options: &ReplayOptions,
) -> Result<SeriesSet, InputError> {
    let span = span(options)?;
    // A mistake in the pattern is reported as the user wrote it.
    options.scope()?;
    let mut running = options.clone();
    running.alert = match (&options.alert, &options.alertmanager) {
        (Some(asked_for), None) => Some(format!("{asked_for}|{INCIDENT_ALERT}")),
        // Any alert may inhibit one that is asked for.
        (None, _) | (_, Some(_)) => None,
    };
    // A server has no exact count.
    running.extrapolate |= pushes_down;
    if pushes_down && let [new, old, ..] = versions {
        running.recompute |= Altered::between(old, new).has_records();
    }

    let asked = Asked::new(client, options);
    let fetch_for = |matchers: &[Matcher]| {
        let fetch = |span, warm_by, purpose, options: &ReplayOptions| {
            let request = Request { warm_by, purpose, matchers, ..asked.request(span, options)? };
            if !pushes_down {
                return server::fetch(&request, versions, reading);
            }
            Ok(SeriesSet { counting: Some(options.counting()), ..server::push_down(&request, versions, reading)? })
        };
        with_earlier_state(&Fetcher { fetch: &fetch, versions, options: &running, span })
    };
    let matchers = if pushes_down { Vec::new() } else { narrowing_matchers(options)? };
    let mut series = fetch_for(&matchers)?;
    let is_narrowed = series.fetch.as_ref().is_some_and(|fetch| fetch.narrowed_by.is_some());
    if is_narrowed && !matchers.iter().all(|matcher| series.store.iter().any(|it| matcher.matches(&it.labels))) {
        // It takes the other series to say what the matchers should have been.
        series = fetch_for(&[])?;
    }
    if let Some(record) = &mut series.fetch {
        record.from = Some(span.from);
        let files = versions.iter().take(1).filter(|rules| rules.is_from_server).flat_map(|rules| &rules.files);
        record.rule_texts =
            files.map(|it| RuleText { name: it.source.name.clone(), yaml: it.source.text.clone() }).collect();
    }
    Ok(series)
}

/// The matchers by which a fetch may leave out series.
fn narrowing_matchers(options: &ReplayOptions) -> Result<Vec<Matcher>, InputError> {
    // Other instances share notifications with the selected ones, and have incidents of their own.
    if options.alertmanager.is_some() || options.incidents_when.is_some() {
        return Ok(Vec::new());
    }
    Ok(options.matchers.as_deref().map(Filter::parse).transpose()?.unwrap_or_default().on_series())
}

/// The series that `query` reads at `time`, by itself or through `rules`.
pub fn fetch_for_query(
    client: &Client,
    query: &Expr,
    time: Timestamp,
    rules: &RuleSet,
    reading: &ReadOptions,
    options: &ReplayOptions,
) -> Result<SeriesSet, InputError> {
    let asked = Asked::new(client, options);
    let fetch = |span, warm_by, purpose, options: &ReplayOptions| {
        let request = Request { warm_by, purpose, ..asked.request(span, options)? };
        match purpose {
            Purpose::Report => server::fetch_for_query(&request, query, rules, reading),
            Purpose::LookingBack => server::fetch(&request, std::slice::from_ref(rules), reading),
        }
    };
    // Only the alerts that the query reads have a past that matters.
    let analysis = Analysis::new(rules.groups(), Deployment::OneServer);
    let mut reads = Reads::default();
    reads.add(query);
    let read = analysis.dependencies().closure(reads.writers(analysis.writers()));
    let names: Vec<_> =
        read.iter().flat_map(|id| analysis.rule(*id).alert_names()).map(|it| regex::escape(&it)).collect();
    let options = &ReplayOptions { alert: Some(names.join("|")), ..options.clone() };
    let span = Period { from: time, to: time };
    with_earlier_state(&Fetcher { fetch: &fetch, versions: std::slice::from_ref(rules), options, span })
}
