//! One expression over the series, and over what the rules make of them.

use super::options::ReplayOptions;
use super::prepared::Prepared;
use crate::analysis::Reads;
use crate::diagnostic::InputError;
use crate::engine::Wanted;
use crate::eval::{Failure, QueryResult, Viewpoint, instant_query};
use crate::promql::Expr;
use crate::rules::{RuleSet, Slo};
use crate::series::{SeriesSet, Store};
use crate::time::Timestamp;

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
    let parsed = Slo::parse_query(expr, &rules.slos(), options.counting());
    let parsed = parsed.map_err(|error| error.in_text("<expression>", expr))?;
    run_query(&parsed, time, rules, series, options)?.result.map_err(InputError::new)
}

pub struct Answered {
    pub result: Result<QueryResult, Failure>,
    /// The series that the expression could see.
    pub store: Store,
}

/// Evaluates `expr` after running the rules that it reads.
pub fn run_query(
    expr: &Expr,
    time: Timestamp,
    rules: &RuleSet,
    series: &SeriesSet,
    options: &ReplayOptions,
) -> Result<Answered, InputError> {
    let prepared = Prepared::new(rules, series, options)?;
    let mut reads = Reads::default();
    reads.add(expr);
    let store = prepared.run(&Wanted { reads, ..Wanted::default() }).store;
    let result = instant_query(&store, expr, time, Viewpoint::HINDSIGHT, prepared.engine.settings);
    Ok(Answered { result, store })
}
