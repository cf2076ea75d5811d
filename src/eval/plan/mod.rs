//! Turns expressions into one graph of operators, in which identical subexpressions are one node.

mod calls;
mod leaves;

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

pub(super) use self::leaves::Leaf;
use super::ops::Operator;
use super::ops::aggregate::{Aggregation, CountValues};
use super::ops::arithmetic::{MissingLeft, VectorArithmetic};
use super::ops::elementwise::Elementwise;
use super::ops::merge::Merge;
use super::ops::rank::Rank;
use super::ops::scalar::{Constant, Nothing};
use super::ops::select::Reading;
use super::ops::set::SetOperation;
use super::selection::Selection;
use super::shape::{Groups, Shape};
use super::window::Placement;
use super::{Clock, Settings};
use crate::labels::Labels;
use crate::promql::*;
use crate::series::{Author, Store};
use crate::time::{Duration, Grid};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub(super) usize);

pub(super) struct Node {
    pub operator: Box<dyn Operator>,
    pub inputs: Vec<NodeId>,
    pub shape: Arc<Shape>,
    /// What a leaf reads, to name when it has no data.
    pub selector: Option<Arc<Selector>>,
    /// The input to blame for a NaN: a division's divisor.
    pub nan_suspect: usize,
    /// Whether it reads what the rules being evaluated write, and so has to go one step at a time.
    pub is_looped: bool,
    pub can_fail: bool,
    /// Whether its values are read from outside the plan.
    pub is_kept: bool,
}

/// Nodes come after their inputs.
pub struct Plan {
    pub(super) nodes: Vec<Node>,
    pub(super) clock: Clock,
    pub(super) settings: Settings,
    /// The most series that a leaf has alive at once on average, and the fewest steps that its series live on average.
    pub(super) breadth: usize,
    pub(super) lifespan: usize,
}

/// The expression's result at a step depends on when it is asked, so each step needs a plan with a stopped clock.
#[derive(Debug)]
pub struct Stepwise;

type Planned = Result<NodeId, Stepwise>;

/// What tells a node from others with the same inputs.
#[derive(PartialEq, Eq, Hash)]
enum Key {
    Constant(u64),
    Select(Selector, Placement, Reading),
    Subquery(String, Placement, Reading, Duration),
    Elementwise(Elementwise),
    Binary(BinaryOp, Matching, MissingLeft),
    Aggregate(AggregateOp, Grouping, Option<String>),
    Call(FunctionKind, Vec<String>),
    Absent(Labels),
    Relabel(Vec<(String, String)>),
    Nothing(Option<String>),
    Merge,
}

pub struct Planner<'a> {
    store: &'a Store,
    /// The steps that the plan will be asked for.
    timeline: Vec<Grid>,
    plan: Plan,
    known: FxHashMap<(Key, Vec<NodeId>), NodeId>,
    /// What each selector matches, and who wrote that.
    selections: FxHashMap<Selector, (Arc<Selection>, Vec<Author>)>,
    /// By the address of a node's shape. The windows over one selector have one shape, which may be large.
    distinct_shapes: FxHashSet<usize>,
    groupings: FxHashMap<(usize, Grouping), (Arc<Groups>, Arc<Shape>)>,
    /// The turn of the rule whose expressions are being added.
    pub turn: usize,
    /// Whether a selector may match what the rules being evaluated write.
    pub is_looped: &'a dyn Fn(&Selector) -> bool,
    /// In a subquery that is computed once for all outer steps: how far behind their clock its steps are, at least.
    margin: Option<Duration>,
}

impl<'a> Planner<'a> {
    pub fn new(store: &'a Store, timeline: Vec<Grid>, clock: Clock, settings: Settings, turn: usize) -> Self {
        let plan = Plan { nodes: Vec::new(), clock, settings, breadth: 1, lifespan: usize::MAX };
        let (known, selections, distinct_shapes, groupings) = Default::default();
        Self {
            store,
            timeline,
            plan,
            known,
            selections,
            distinct_shapes,
            groupings,
            turn,
            is_looped: &|_| false,
            margin: None,
        }
    }

    pub fn finish(self) -> Plan {
        self.plan
    }

    /// Adds an expression whose verdicts and values will be read.
    pub fn output(&mut self, expr: &Expr) -> Planned {
        let id = match expr.value_type {
            ValueType::Scalar | ValueType::Vector => self.expr(expr)?,
            _ => self.nothing(Some("rule result is not a vector or scalar".to_owned())),
        };
        self.plan.nodes[id.0].is_kept = true;
        Ok(id)
    }

    /// Adds `input` with the given labels set, as a recording rule does.
    pub fn relabelled_output(&mut self, input: NodeId, labels: Vec<(String, String)>) -> NodeId {
        let id = self.relabel(Key::Relabel(labels.clone()), input, |own| {
            own.with(labels.iter().map(|(name, value)| (name, value)))
        });
        self.plan.nodes[id.0].is_kept = true;
        id
    }

    fn shape(&self, id: NodeId) -> Arc<Shape> {
        self.plan.nodes[id.0].shape.clone()
    }

    fn node<O: Operator + 'static>(
        &mut self,
        key: Key,
        inputs: Vec<NodeId>,
        build: impl FnOnce(&mut Self) -> (O, Arc<Shape>),
    ) -> NodeId {
        let key = (key, inputs);
        if let Some(id) = self.known.get(&key) {
            return *id;
        }
        let (operator, shape) = build(self);
        let inputs = || key.1.iter().map(|input| &self.plan.nodes[input.0]);
        let node = Node {
            is_looped: inputs().any(|input| input.is_looped),
            can_fail: operator.can_fail() || inputs().any(|input| input.can_fail),
            nan_suspect: usize::from(matches!(key.0, Key::Binary(BinaryOp::Arithmetic(Arithmetic::Div), ..))),
            operator: Box::new(operator),
            inputs: key.1.clone(),
            shape,
            selector: None,
            is_kept: false,
        };
        self.plan.nodes.push(node);
        *self.known.entry(key).or_insert(NodeId(self.plan.nodes.len() - 1))
    }

    /// `id`, or if some of its elements have the same labels, a node that merges them.
    fn distinct(&mut self, id: NodeId) -> NodeId {
        let shape = self.shape(id);
        let (address, mut seen) = (Arc::as_ptr(&shape).addr(), FxHashSet::default());
        if shape.len() < 2
            || self.distinct_shapes.contains(&address)
            || shape.labels.iter().all(|labels| seen.insert(labels))
        {
            self.distinct_shapes.insert(address);
            return id;
        }
        self.node(Key::Merge, vec![id], |_| {
            let (groups, merged) = shape.grouped(|labels| Some(labels.clone()));
            (Merge { groups, labels: merged.labels.clone() }, Arc::new(merged))
        })
    }

    /// An operator whose elements are those of its first input, under new labels.
    fn mapped<O: Operator + 'static>(
        &mut self,
        key: Key,
        inputs: Vec<NodeId>,
        operator: O,
        relabel: impl FnMut(&Labels) -> Labels,
    ) -> NodeId {
        let shape = self.shape(inputs[0]);
        let id = self.node(key, inputs, |_| (operator, Arc::new(shape.relabelled(relabel))));
        self.distinct(id)
    }

    fn relabel(&mut self, key: Key, input: NodeId, relabel: impl FnMut(&Labels) -> Labels) -> NodeId {
        self.mapped(key, vec![input], Elementwise::Copy, relabel)
    }

    fn elementwise(&mut self, operator: Elementwise, inputs: Vec<NodeId>) -> NodeId {
        let keeps_name = matches!(
            operator,
            Elementwise::ScalarLeft(BinaryOp::Filter(_)) | Elementwise::ScalarRight(BinaryOp::Filter(_))
        );
        let (key, shape) = (Key::Elementwise(operator), self.shape(inputs[0]));
        if keeps_name || shape.labels.iter().all(|labels| labels.metric_name().is_empty()) {
            let id = self.node(key, inputs, |_| (operator, shape));
            return self.distinct(id);
        }
        self.mapped(key, inputs, operator, Labels::without_name)
    }

    fn single<O: Operator + 'static>(&mut self, key: Key, inputs: Vec<NodeId>, operator: O, labels: Labels) -> NodeId {
        self.node(key, inputs, |_| (operator, Arc::new(Shape::single(labels))))
    }

    fn constant(&mut self, value: f64) -> NodeId {
        self.single(Key::Constant(value.to_bits()), Vec::new(), Constant(value), Labels::default())
    }

    fn nothing(&mut self, failure: Option<String>) -> NodeId {
        self.node(Key::Nothing(failure.clone()), Vec::new(), |_| (Nothing(failure.map(Into::into)), Arc::default()))
    }

    fn expr(&mut self, expr: &Expr) -> Planned {
        if let Some(value) = expr.constant() {
            return Ok(self.constant(value));
        }
        recurse(|| match expr.kind() {
            ExprKind::Paren(inner) => self.expr(inner),
            ExprKind::Instant(..) => self.leaf(expr, Reading::Latest, None),
            ExprKind::Negate(inner) => self.expr(inner).map(|input| self.elementwise(Elementwise::Negate, vec![input])),
            ExprKind::Binary(binary) => self.binary(binary),
            ExprKind::Aggregate(aggregate) => self.aggregate(aggregate),
            ExprKind::Call(function, arguments) => self.call(function, arguments),
            _ => Ok(self.nothing(Some(format!("{} cannot be evaluated here", expr.value_type)))),
        })
    }

    fn binary(&mut self, Binary { op, lhs, rhs, matching }: &Binary) -> Planned {
        let (left, right) = (self.expr(lhs)?, self.expr(rhs)?);
        if rhs.is_scalar() {
            return Ok(self.elementwise(Elementwise::ScalarRight(*op), vec![left, right]));
        } else if lhs.is_scalar() {
            return Ok(self.elementwise(Elementwise::ScalarLeft(*op), vec![right, left]));
        }
        // In `(total - good) / total`, what is missing is not an error series.
        let is_difference = lhs.as_binary().is_some_and(|inner| inner.op == BinaryOp::Arithmetic(Arithmetic::Sub));
        let is_ratio = *op == BinaryOp::Arithmetic(Arithmetic::Div) && !is_difference;
        let missing_left = if is_ratio { MissingLeft::NoErrorSeries } else { MissingLeft::NoData };
        let (key, inputs, shapes) = (
            Key::Binary(*op, matching.clone(), missing_left),
            vec![left, right],
            [self.shape(left), self.shape(right)],
        );
        let shapes = [&*shapes[0], &*shapes[1]];
        if let BinaryOp::Set(op) = op {
            return Ok(self.node(key, inputs, |_| shared(SetOperation::new(*op, &matching.labels, shapes))));
        }
        let id = self.node(key, inputs, |_| shared(VectorArithmetic::new(*op, matching, missing_left, shapes)));
        Ok(self.distinct(id))
    }

    fn aggregate(&mut self, Aggregate { op, grouping, parameter, expr }: &Aggregate) -> Planned {
        let label = parameter.as_ref().and_then(Expr::as_string);
        let (key, input) = (Key::Aggregate(*op, grouping.clone(), label.map(str::to_owned)), self.expr(expr)?);
        let shape = self.shape(input);
        if let Some(label) = label {
            return self.count_values(key, input, label, grouping);
        }
        let inputs = [Ok(input)]
            .into_iter()
            .chain(parameter.iter().map(|parameter| self.expr(parameter)))
            .collect::<Result<_, _>>()?;
        let grouped = || shape.grouped(|labels| Some(grouping.key(labels)));
        let rank = |order| {
            (
                Rank { order, groups: grouped().0, constant_k: parameter.as_ref().and_then(Expr::constant) },
                shape.clone(),
            )
        };
        Ok(match op {
            AggregateOp::Topk => self.node(key, inputs, |_| rank(SortOrder::Descending)),
            AggregateOp::Bottomk => self.node(key, inputs, |_| rank(SortOrder::Ascending)),
            AggregateOp::Limitk | AggregateOp::LimitRatio => self.unsupported(op.name()),
            _ => self.node(key, inputs, |planner| {
                let known = planner.groupings.entry((Arc::as_ptr(&shape).addr(), grouping.clone()));
                let (groups, shape) = known.or_insert_with(|| {
                    let (groups, shape) = grouped();
                    (Arc::new(groups), Arc::new(shape))
                });
                (Aggregation { op: *op, groups: groups.clone() }, shape.clone())
            }),
        })
    }

    fn count_values(&mut self, key: Key, input: NodeId, label: &str, grouping: &Grouping) -> Planned {
        if label.is_empty() {
            return Ok(self.nothing(Some("invalid label name \"\"".to_owned())));
        } else if self.plan.nodes[input.0].is_looped {
            return Err(Stepwise);
        }
        self.plan.nodes[input.0].is_kept = true;
        Ok(self.node(key, vec![input], |Self { plan, store, timeline, .. }| {
            let mut operator = CountValues::new(label, grouping);
            for wave in plan.waves(timeline) {
                plan.evaluate_wave(store, &wave)
                    .iter()
                    .for_each(|frame| operator.discover(plan.labels(input), frame.view(input)));
            }
            let shape = operator.finish();
            (operator, Arc::new(shape))
        }))
    }

    fn unsupported(&mut self, name: &str) -> NodeId {
        self.nothing(Some(format!("`{name}` is not supported here")))
    }
}

fn shared<O>((operator, shape): (O, Shape)) -> (O, Arc<Shape>) {
    (operator, Arc::new(shape))
}

impl Plan {
    /// The label set of each of the node's elements.
    pub fn labels(&self, node: NodeId) -> &[Labels] {
        &self.nodes[node.0].shape.labels
    }

    pub fn can_fail(&self, node: NodeId) -> bool {
        self.nodes[node.0].can_fail
    }
}
