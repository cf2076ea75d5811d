//! One expression over the series, and over what the rules make of them.

use serde::{Serialize, Serializer};

use crate::base::diagnostic::{Diagnostic, InputError};
use crate::base::time::Timestamp;
use crate::base::zone::Zone;
use crate::commands::replay::{Prepared, ReplayOptions, notes_on_server};
use crate::input::series::SeriesSet;
use crate::input::source::{Opened, SeriesSource};
use crate::model::analysis::Reads;
use crate::model::rules::RuleSet;
use crate::render::query_result;
use crate::render::style::plain;
use crate::render::unmatched::unmatched;
use crate::run::engine::Wanted;
use crate::run::eval::{Annotated, NameHints, QueryResult, Settings, Viewpoint, annotated_query};
use crate::syntax::promql::Expr;

/// A query's result, and what makes it doubtful. It serialises to the command's JSON.
#[non_exhaustive]
pub struct QueryReport {
    /// When the expression was evaluated.
    pub time: Timestamp,
    /// Warnings and notes, such as on a selector that matched no series.
    pub remarks: Vec<Diagnostic>,
    answer: Annotated,
    is_ratio: bool,
    zone: Zone,
}

/// Evaluates a PromQL expression at `time`. It may use the SLOs, the recorded series and the `ALERTS` of `rules`.
///
/// It is an error if the expression is invalid, or fails as it would in Prometheus.
pub fn query(
    expr: &str,
    time: Timestamp,
    rules: &RuleSet,
    series: &SeriesSet,
    options: &ReplayOptions,
) -> Result<QueryResult, InputError> {
    Ok(evaluate(&parse(expr, rules, options)?, time, rules, series, options)?.answer.result)
}

/// As [`query`], over the series of `source`. The default time is that of a file's last sample, or a server's present.
pub fn query_source(
    expr: &str,
    time: Option<Timestamp>,
    rules: &RuleSet,
    source: &SeriesSource,
    options: &ReplayOptions,
) -> Result<QueryReport, InputError> {
    let expr = parse(expr, rules, options)?;
    let (series, time) = match source.open(&mut rules.queries().chain([expr.clone()]), options.progress)? {
        Opened::Files(series) => {
            let last = series.span.map(|(_, last)| last);
            (series, time.or(last).unwrap_or_default())
        }
        #[cfg(feature = "http")]
        Opened::Server { client, .. } => {
            let time = time.unwrap_or_else(Timestamp::now);
            (crate::commands::fetch::fetch_for_query(&client, &expr, time, rules, &source.reading, options)?, time)
        }
    };
    evaluate(&expr, time, rules, &series, options)
}

fn parse(expr: &str, rules: &RuleSet, options: &ReplayOptions) -> Result<Expr, InputError> {
    Ok(rules.parse_query(expr, options.counting()).map_err(|error| error.in_text("<expression>", expr))?)
}

/// Evaluates `expr` after running the rules that it reads.
fn evaluate(
    expr: &Expr,
    time: Timestamp,
    rules: &RuleSet,
    series: &SeriesSet,
    options: &ReplayOptions,
) -> Result<QueryReport, InputError> {
    let prepared = Prepared::new(rules, series, options)?;
    let mut reads = Reads::default();
    reads.add(expr);
    let wanted = Wanted { reads, ..Wanted::default() };
    let needed = wanted.needed(&prepared.running.rules);
    let store = prepared.run(&wanted).store;
    let settings = Settings { name_hints: NameHints::Given, ..prepared.engine.settings };
    let answer = annotated_query(&store, expr, time, Viewpoint::HINDSIGHT, settings).map_err(InputError::new)?;

    let mut remarks: Vec<_> = series.warnings.iter().map(Diagnostic::warning).collect();
    remarks.extend(series.notes_for(settings.lookback).iter().map(Diagnostic::note));
    remarks.extend(notes_on_server(&prepared, &needed).iter().map(Diagnostic::note));
    remarks.extend(unmatched(expr.selectors(), &store).iter().map(Diagnostic::note));
    remarks.extend(query_result::diagnostics(&answer.annotations));
    Ok(QueryReport { time, remarks, answer, is_ratio: expr.looks_like_ratio(), zone: options.zone })
}

impl QueryReport {
    /// Every element, false and unknown ones included.
    pub fn result(&self) -> &QueryResult {
        &self.answer.result
    }

    /// The text that the command prints.
    pub fn to_text(&self) -> String {
        plain(&self.styled())
    }

    pub(crate) fn styled(&self) -> String {
        query_result::text(self.result(), self.is_ratio, self.zone)
    }
}

impl Serialize for QueryReport {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        query_result::json(&self.answer, self.time).serialize(serializer)
    }
}
