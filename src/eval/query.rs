//! One expression at one time.

use super::ops::rank::compare;
use super::plan::Leaf;
use super::window::{Placement, Windows};
use super::{Clock, Elements, Failure, LAST_TURN, Planner, Settings};
use crate::labels::Labels;
use crate::promql::{AggregateOp, Expr, ExprKind, FunctionKind, QuerySpan, SortOrder, ValueType};
use crate::series::Store;
use crate::time::{Grid, Timestamp};
use crate::verdict::Verdict;

/// What an expression evaluates to.
#[derive(Clone, Debug)]
pub enum QueryResult {
    Scalar(f64),
    String(String),
    /// False and unknown elements too.
    Vector(Vec<Element>),
    Matrix(Vec<(Labels, Vec<(Timestamp, f64)>)>),
}

#[derive(Clone, Debug)]
pub struct Element {
    pub labels: Labels,
    pub verdict: Verdict,
    /// For a false element, the value that failed its test, if there is one; else NaN.
    pub value: f64,
    /// The selector at fault, for an unknown element.
    pub selector: Option<String>,
}

impl QueryResult {
    /// What Prometheus gives a rule or a template.
    pub fn into_samples(self) -> Result<Vec<(Labels, f64)>, Failure> {
        match self {
            Self::Scalar(value) => Ok(vec![(Labels::default(), value)]),
            Self::Vector(all) => {
                Ok(all.into_iter().filter(|it| it.verdict == Verdict::True).map(|it| (it.labels, it.value)).collect())
            }
            _ => Err("rule result is not a vector or scalar".into()),
        }
    }
}

/// Evaluates `expr` at `time`, as a reader with the given turn sees the store at `now`.
pub fn instant_query(
    store: &Store,
    expr: &Expr,
    time: Timestamp,
    (now, turn): (Timestamp, usize),
    settings: Settings,
) -> Result<QueryResult, Failure> {
    let (steps, clock) = (Grid::single(time), Clock::Stopped(now, QuerySpan::instant(time)));
    let mut planner = Planner::new(store, vec![steps], clock, settings, turn);
    let unplannable = |_| Failure::from("the expression cannot be planned");
    if let Some(text) = expr.as_string() {
        return Ok(QueryResult::String(text.to_owned()));
    } else if expr.value_type == ValueType::Matrix {
        return match planner.resolve(expr.unparenthesized()).map_err(unplannable)? {
            Leaf::Selector(selector, placement) => {
                Ok(matrix(store, store.select(selector), Windows::new(placement, steps, clock)))
            }
            Leaf::Subquery(subquery, placement, step) => {
                let result = planner.materialize(subquery, placement, step).map_err(unplannable)?;
                let windows = Windows::new(Placement { turn: LAST_TURN, ..placement }, steps, clock);
                result.failures.first().map_or_else(
                    || Ok(matrix(&result.store, 0..result.store.len(), windows)),
                    |(_, failure)| Err(failure.clone()),
                )
            }
            Leaf::Invalid(message) => Err(message.into()),
        };
    }
    let root = planner.output(expr).map_err(unplannable)?;
    let plan = planner.finish();
    let frame = plan.evaluate(store, steps);
    let view = frame.view(root);
    if let Some((_, failure)) = view.failures().next() {
        return Err(failure.clone());
    } else if expr.is_scalar() {
        return Ok(QueryResult::Scalar(view.row(0).values[0]));
    }
    let element = |(id, labels): (usize, &Labels)| {
        let verdict = Verdict::from(view.row(id).truths[0]);
        let blamed = verdict.gap().and_then(|_| plan.blame(Elements { node: root, ids: vec![id] }, &frame, 0));
        let value = if verdict.gap().is_none() { view.row(id).values[0] } else { f64::NAN };
        Element { labels: labels.clone(), verdict, value, selector: blamed.map(ToString::to_string) }
    };
    let mut elements: Vec<_> = plan.labels(root).iter().enumerate().map(element).collect();
    if let Some(order) = order_of(expr) {
        elements.sort_by(|a, b| compare(order, a.value, b.value));
    }
    Ok(QueryResult::Vector(elements))
}

fn matrix(store: &Store, ids: impl IntoIterator<Item = usize>, mut windows: Windows) -> QueryResult {
    let samples = ids.into_iter().map(|id| store.get(id)).map(|series| {
        windows.locate(&series.samples);
        (
            series.labels.clone(),
            windows
                .ranges()
                .flatten()
                .map(|index| (series.samples.times.at(index), series.values[index]))
                .collect::<Vec<_>>(),
        )
    });
    QueryResult::Matrix(samples.filter(|(_, samples)| !samples.is_empty()).collect())
}

/// The order that `sort` or `topk` gives the result, through operations that keep it.
fn order_of(mut expr: &Expr) -> Option<SortOrder> {
    loop {
        expr = match expr.unparenthesized().kind() {
            ExprKind::Call(function, arguments) => match function.kind {
                FunctionKind::Sort(order) => return Some(order),
                FunctionKind::LabelReplace | FunctionKind::LabelJoin => arguments.first()?,
                _ => return None,
            },
            ExprKind::Aggregate(aggregate) if aggregate.op == AggregateOp::Topk => return Some(SortOrder::Descending),
            ExprKind::Aggregate(aggregate) if aggregate.op == AggregateOp::Bottomk => {
                return Some(SortOrder::Ascending);
            }
            ExprKind::Binary(binary) if matches!(binary.op, crate::promql::BinaryOp::Filter(_)) => &binary.lhs,
            _ => return None,
        };
    }
}
