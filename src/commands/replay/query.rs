//! One expression over the series, and over what the rules make of them.

use super::options::ReplayOptions;
use super::prepared::Prepared;
use crate::base::diagnostic::InputError;
use crate::base::time::Timestamp;
use crate::model::analysis::Reads;
use crate::model::rules::RuleSet;
use crate::model::series::{SeriesSet, Store};
use crate::run::engine::Wanted;
use crate::run::eval::{Annotated, Failure, NameHints, QueryResult, Settings, Viewpoint, annotated_query};
use crate::syntax::promql::Expr;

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
    let parsed = rules.parse_query(expr, options.counting());
    let parsed = parsed.map_err(|error| error.in_text("<expression>", expr))?;
    Ok(run_query(&parsed, time, rules, series, options)?.result.map_err(InputError::new)?.result)
}

pub struct Answered {
    pub result: Result<Annotated, Failure>,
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
    let settings = Settings { name_hints: NameHints::Given, ..prepared.engine.settings };
    let result = annotated_query(&store, expr, time, Viewpoint::HINDSIGHT, settings);
    Ok(Answered { result, store })
}
