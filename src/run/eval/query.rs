//! One expression at one time.

use std::cmp::Ordering;
use std::sync::Arc;

use super::annotation::Annotations;
use super::block::{ElementId, Failure};
use super::logical::{LogicalPlan, Lowering, Op, Optimized, Reader, Stepwise};
use super::ops::rank::compare;
use super::physical::{Elements, Frame, NodeId, Plan, evaluate_subquery};
use super::settings::{Clock, Settings};
use super::window::Windows;
use crate::base::histogram::{Histogram, SampleValue};
use crate::base::labels::Labels;
use crate::base::time::{Duration, Grid, Timestamp};
use crate::base::verdict::Verdict;
use crate::model::series::{Series, Store, Turn};
use crate::syntax::promql::{AggregateOp, BinaryOp, Expr, ExprKind, FunctionKind, QuerySpan, SortOrder, ValueType};

/// What an expression evaluates to.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum QueryResult {
    /// A number.
    Scalar(f64),
    /// A string literal.
    String(String),
    /// An instant vector, with its false and unknown elements too.
    Vector(Vec<Element>),
    /// The samples of each series in a window.
    Matrix(Vec<(Labels, Vec<(Timestamp, f64)>)>),
    /// Like `Matrix`, but some of the samples are native histograms.
    MixedMatrix(Vec<(Labels, Vec<(Timestamp, SampleValue)>)>),
}

/// One label set of an instant vector. Prometheus would return those that are true.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Element {
    /// The element's labels.
    pub labels: Labels,
    /// Whether the element is present, was filtered out, or had no data.
    pub verdict: Verdict,
    /// The element's value. A false element has the value that failed its comparison. NaN means that there is no value.
    pub value: f64,
    /// The element's value, if that is a native histogram.
    pub histogram: Option<Arc<Histogram>>,
    /// The selector at fault, for an unknown element.
    pub selector: Option<String>,
}

impl QueryResult {
    /// The true elements, which are what Prometheus gives a rule or a template.
    pub(crate) fn into_values(self) -> Result<Vec<(Labels, SampleValue)>, Failure> {
        match self {
            Self::Scalar(value) => Ok(vec![(Labels::default(), value.into())]),
            Self::Vector(all) => {
                let present = all.into_iter().filter(|it| it.verdict == Verdict::True);
                Ok(present.map(|it| (it.labels, SampleValue::of(it.value, it.histogram.as_ref()))).collect())
            }
            Self::String(_) | Self::Matrix(_) | Self::MixedMatrix(_) => {
                Err("rule result is not a vector or scalar".into())
            }
        }
    }

    /// Like `into_values`, with NaN for each histogram.
    pub(crate) fn into_floats(self) -> Result<Vec<(Labels, f64)>, Failure> {
        Ok(self.into_values()?.into_iter().map(|(labels, value)| (labels, value.float())).collect())
    }
}

pub struct Annotated {
    pub result: QueryResult,
    pub annotations: Annotations,
}

/// When a query is made, and by whom. That settles which of the rules' samples it sees.
#[derive(Clone, Copy)]
pub struct Viewpoint {
    pub now: Timestamp,
    pub turn: Turn,
}

impl Viewpoint {
    /// Sees every sample, as a query does after all rules have run.
    pub const HINDSIGHT: Self = Self { now: Timestamp::MAX, turn: Turn::Last };
}

pub fn instant_query(
    store: &Store,
    expr: &Expr,
    time: Timestamp,
    viewpoint: Viewpoint,
    settings: Settings,
) -> Result<QueryResult, Failure> {
    Ok(annotated_query(store, expr, time, viewpoint, settings)?.result)
}

pub fn annotated_query(
    store: &Store,
    expr: &Expr,
    time: Timestamp,
    viewpoint: Viewpoint,
    settings: Settings,
) -> Result<Annotated, Failure> {
    if let Some(text) = expr.as_string() {
        return Ok(Annotated { result: QueryResult::String(text.to_owned()), annotations: Annotations::default() });
    }
    let steps = Grid::single(time);
    let mut logical = LogicalPlan::new(Clock::Stopped(viewpoint.now, QuerySpan::instant(time)), settings);
    let mut lowering = Lowering::new(&mut logical, Reader::of(store, viewpoint.turn));
    let unplannable = |Stepwise| Failure::from("the expression cannot be planned");
    if expr.value_type == ValueType::Matrix {
        lowering.matrix_output(expr).map_err(unplannable)?;
        return matrix(&logical.optimize(), steps);
    }
    let output = lowering.output(expr).map_err(unplannable)?;
    let plan = Plan::new(logical, steps);
    let root = plan.node(output);
    let frame = plan.evaluate(steps);
    if let Some((_, failure)) = frame.view(root).failures().next() {
        return Err(failure.clone());
    }
    let annotations = frame.view(root).annotations().clone();
    if expr.is_scalar() {
        return Ok(Annotated { result: QueryResult::Scalar(frame.view(root).scalar()[0]), annotations });
    }
    let mut elements: Vec<_> = plan.labels(root).indices().map(|id| element(&plan, &frame, root, id)).collect();
    if let Some(order) = Order::of(expr) {
        elements.sort_by(|a, b| order.compare(a, b));
    }
    Ok(Annotated { result: QueryResult::Vector(elements), annotations })
}

/// What is known of an expression's result from the labels of the series alone.
pub struct ResultShape {
    /// The label sets of the result's elements, in the order in which operators see them.
    pub labels: Vec<Labels>,
    #[cfg_attr(not(feature = "http"), expect(dead_code, reason = "only a server needs it"))]
    pub can_fail: bool,
}

/// The shape of a rule's result at `steps`, or `None` if each step needs its own plan.
pub fn result_shape(
    store: &Store,
    expr: &Expr,
    steps: Grid,
    delay: Duration,
    settings: Settings,
) -> Option<ResultShape> {
    let mut logical = LogicalPlan::new(Clock::Following(delay), settings);
    let output = Lowering::new(&mut logical, Reader::of(store, Turn::Last)).output(expr).ok()?;
    let plan = Plan::new(logical, steps.shifted(-delay));
    let root = plan.node(output);
    Some(ResultShape { labels: plan.labels(root).raw.clone(), can_fail: plan.can_fail(root) })
}

fn element(plan: &Plan, frame: &Frame<'_>, node: NodeId, id: ElementId) -> Element {
    let row = frame.view(node).row(id);
    let labels = plan.labels(node)[id].clone();
    match Verdict::from(row.truths[0]) {
        verdict @ (Verdict::True | Verdict::False) => {
            Element { labels, verdict, value: row.values[0], histogram: row.histogram(0).cloned(), selector: None }
        }
        verdict @ Verdict::Unknown(_) => {
            let selector = plan.blame(Elements { node, ids: vec![id] }, frame, 0).map(ToString::to_string);
            Element { labels, verdict, value: f64::NAN, histogram: None, selector }
        }
    }
}

/// The samples in the window that is the plan's one output.
fn matrix(logical: &Optimized, steps: Grid) -> Result<Annotated, Failure> {
    let mut annotations = Annotations::default();
    let (selection, placement) = match &logical.graph.nodes[logical.graph.outputs[0]].op {
        Op::Select(scan, _) => (logical.selected[scan.selection].selection.clone(), scan.placement),
        Op::Subquery(scan, ..) => {
            let result = evaluate_subquery(logical, *scan, &[steps]);
            if let Some((_, failure)) = result.failures.first() {
                return Err(failure.clone());
            }
            annotations = result.annotations;
            (result.selection, scan.placement)
        }
        Op::Fail(message) => return Err(message.as_str().into()),
        _ => return Err("the expression is no window".into()),
    };
    let mut windows = Windows::new(placement, steps, logical.clock);
    let mut all = Vec::new();
    for series in selection.complete_series() {
        let samples = samples_in(&mut windows, series);
        if !samples.is_empty() {
            all.push((series.labels.clone(), samples));
        }
    }
    if all.iter().flat_map(|(_, samples)| samples).any(|(_, value)| value.histogram().is_some()) {
        return Ok(Annotated { result: QueryResult::MixedMatrix(all), annotations });
    }
    let floats =
        |samples: Vec<(Timestamp, SampleValue)>| samples.iter().map(|(time, it)| (*time, it.float())).collect();
    let all = all.into_iter().map(|(labels, samples)| (labels, floats(samples))).collect();
    Ok(Annotated { result: QueryResult::Matrix(all), annotations })
}

fn samples_in(windows: &mut Windows, series: &Series) -> Vec<(Timestamp, SampleValue)> {
    windows.locate(&series.samples);
    windows.ranges().flatten().map(|index| (series.samples.times.at(index), series.value(index))).collect()
}

enum Order<'e> {
    ByValue(SortOrder),
    ByLabels(SortOrder, Vec<&'e str>),
}

impl<'e> Order<'e> {
    /// The order that `sort` or `topk` gives the result, through operations that keep it.
    fn of(mut expr: &'e Expr) -> Option<Self> {
        loop {
            expr = match expr.unparenthesized().kind() {
                ExprKind::Call(function, arguments) => match function.kind {
                    FunctionKind::Sort(order) => return Some(Self::ByValue(order)),
                    FunctionKind::SortByLabel(order) => {
                        return Some(Self::ByLabels(order, arguments.iter().filter_map(Expr::as_string).collect()));
                    }
                    FunctionKind::LabelReplace | FunctionKind::LabelJoin => arguments.first()?,
                    _ => return None,
                },
                ExprKind::Aggregate(aggregate) if aggregate.op == AggregateOp::Topk => {
                    return Some(Self::ByValue(SortOrder::Descending));
                }
                ExprKind::Aggregate(aggregate) if aggregate.op == AggregateOp::Bottomk => {
                    return Some(Self::ByValue(SortOrder::Ascending));
                }
                ExprKind::Binary(binary) if matches!(binary.op, BinaryOp::Filter(_)) => &binary.lhs,
                _ => return None,
            };
        }
    }

    /// Numbers in label values are compared as numbers.
    fn compare(&self, a: &Element, b: &Element) -> Ordering {
        match self {
            Self::ByValue(order) => compare(*order, a.value, b.value),
            Self::ByLabels(order, names) => {
                let by_name = names.iter().map(|name| natord::compare(a.labels.value(name), b.labels.value(name)));
                let ascending = by_name.fold(Ordering::Equal, Ordering::then).then_with(|| a.labels.cmp(&b.labels));
                if *order == SortOrder::Ascending { ascending } else { ascending.reverse() }
            }
        }
    }
}
