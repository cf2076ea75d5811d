//! Builds an operator for each operation. This is where labels are matched and grouped, once for all steps.

use std::sync::Arc;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::frame::SHORTEST_BLOCK;
use super::plan::{Blame, Node, NodeId, Plan};
use super::shapes::{Grouped, Shapes};
use super::subquery;
use crate::base::labels::Labels;
use crate::base::room::check_room;
use crate::base::time::{Grid, Timestamp};
use crate::base::verdict::Truth;
use crate::model::analysis::is_false_when_missing;
use crate::run::eval::life::Lives;
use crate::run::eval::logical::{LogicalId, LogicalPlan, Op, Optimized, Scan, SubqueryScan};
use crate::run::eval::ops::aggregate::Aggregation;
use crate::run::eval::ops::arithmetic::{Join, JoinDraft};
use crate::run::eval::ops::count_values::{CountValues, SeenValues};
use crate::run::eval::ops::elementwise::{Elementwise, Transform};
use crate::run::eval::ops::histogram::Distribution;
use crate::run::eval::ops::info::Info;
use crate::run::eval::ops::merge::Merge;
use crate::run::eval::ops::operator::Operator;
use crate::run::eval::ops::rank::{Rank, Sample};
use crate::run::eval::ops::scalar::{Absent, Constant, Nothing, OnlyElement, StepTime, Time};
use crate::run::eval::ops::select::{Detail, Reading, Select, SubqueryResult};
use crate::run::eval::ops::set::SetOperation;
use crate::run::eval::settings::Clock;
use crate::run::eval::shape::Shape;
use crate::syntax::promql::{Arithmetic, BinaryOp, Grouping, RangeFn, Selector, recurse};

/// With fewer series than this, short-lived series do not shorten the blocks.
const SERIES_WORTH_SHORT_BLOCKS: usize = 17;

impl Plan {
    /// Builds the plan. `steps` are all the steps at which it will be evaluated.
    pub fn new(logical: LogicalPlan<'_>, steps: Grid) -> Self {
        let logical = logical.optimize();
        Builder::new(&logical, &[steps], logical.clock).build(logical.graph.outputs.as_raw_slice())
    }
}

/// Evaluates a subquery once for all the `outer` steps.
pub fn evaluate_subquery(logical: &Optimized, scan: SubqueryScan, outer: &[Grid]) -> SubqueryResult {
    let timeline = match subquery::timeline(scan, outer) {
        Ok(timeline) => timeline,
        Err(failed) => return failed,
    };
    // Lowering has checked that no step of the subquery can see a sample too early.
    let clock = if let Clock::Following(_) = logical.clock { Clock::HINDSIGHT } else { logical.clock };
    let plan = recurse(|| Builder::new(logical, &timeline, clock).build(&[scan.inner]));
    subquery::record(&plan, plan.outputs[0], &timeline)
}

struct Builder<'a> {
    logical: &'a Optimized,
    timeline: &'a [Grid],
    plan: Plan,
    shapes: Shapes,
    /// The lives of the elements of each node below a large join.
    lives: FxHashMap<NodeId, Lives>,
    /// The subqueries evaluated so far, because several functions may read the same one.
    subqueries: FxHashMap<SubqueryScan, Arc<SubqueryResult>>,
}

impl<'a> Builder<'a> {
    fn new(logical: &'a Optimized, timeline: &'a [Grid], clock: Clock) -> Self {
        let plan = Plan {
            nodes: IndexVec::new(),
            outputs: IndexVec::new(),
            clock,
            settings: logical.settings,
            breadth: 1,
            lifespan: usize::MAX,
        };
        Self {
            logical,
            timeline,
            plan,
            shapes: Shapes::default(),
            lives: FxHashMap::default(),
            subqueries: FxHashMap::default(),
        }
    }

    fn build(mut self, roots: &[LogicalId]) -> Plan {
        let mut built = FxHashMap::default();
        for id in self.logical.graph.needed_for(roots) {
            let inputs = self.logical.graph.nodes[id].inputs.iter().map(|input| built[input]).collect();
            let node = self.operation(id, inputs);
            built.insert(id, node);
        }
        // A node that reads its cycle is evaluated after all the others, so its inputs must keep their values.
        for id in self.plan.nodes.indices().filter(|id| self.plan.nodes[*id].depends_on_cycle).collect::<Vec<_>>() {
            for input in self.plan.nodes[id].inputs.clone() {
                self.plan.nodes[input].is_kept = true;
            }
        }
        for root in roots {
            self.plan.nodes[built[root]].is_kept = true;
            self.plan.outputs.push(built[root]);
        }
        self.plan
    }

    /// Builds one operation. No two elements of the returned node have the same labels.
    fn operation(&mut self, id: LogicalId, inputs: Vec<NodeId>) -> NodeId {
        let node = &self.logical.graph.nodes[id];
        let scalar = || Shape::single(Labels::default());
        match &node.op {
            Op::Constant(number) => self.add(Constant(number.get()), inputs, scalar()),
            Op::Time => self.add(Time, inputs, scalar()),
            Op::OnlyElement => self.add(OnlyElement, inputs, scalar()),
            Op::Absent(labels) => self.add(Absent, inputs, Shape::single(labels.clone())),
            Op::Nothing => self.add(Nothing(None), inputs, Shape::default()),
            Op::Fail(message) => self.add(Nothing(Some(message.as_str().into())), inputs, Shape::default()),
            Op::Select(scan, reading) => {
                let id = self.select(id, *scan, *reading, inputs);
                self.plan.nodes[id].depends_on_cycle = node.depends_on_cycle;
                if reading.keeps_name() { id } else { self.merged(id) }
            }
            Op::Subquery(scan, reading, selector) => {
                let id = self.subquery(id, *scan, *reading, selector.clone(), inputs);
                self.merged(id)
            }
            Op::Elementwise(chain) => self.elementwise(chain, inputs),
            Op::StepTime => {
                let shape = self.shapes.nameless(&self.plan.nodes[inputs[0]].shape);
                self.add_merged(StepTime, inputs, shape)
            }
            Op::Relabel(relabelling) => {
                let shape = self.shape(inputs[0]).relabelled(|labels| relabelling.apply(labels));
                self.add_merged(Elementwise::default(), inputs, shape)
            }
            Op::Join(join) => self.join(join, inputs),
            Op::Set(op, matching) => {
                let (operator, shape) = SetOperation::new(*op, matching, self.shape(inputs[0]), self.shape(inputs[1]));
                self.add(operator, inputs, shape)
            }
            Op::Aggregate(reducer, grouping) => {
                let Grouped { groups, shape } = self.shapes.grouped(&self.plan.nodes[inputs[0]].shape, grouping);
                self.add(Aggregation { reducer: *reducer, groups }, inputs, shape)
            }
            Op::Rank(choice, grouping) => {
                let shape = self.shape(inputs[0]).clone();
                let groups = self.shapes.grouped(&shape, grouping).groups;
                let k = &self.logical.graph.nodes[node.inputs[1]].op;
                let constant_k = if let Op::Constant(k) = k { Some(k.get()) } else { None };
                self.add(Rank { choice: *choice, groups, constant_k }, inputs, shape)
            }
            Op::Sample => {
                let shape = self.shape(inputs[0]).clone();
                self.add(Sample::new(&shape), inputs, shape)
            }
            Op::Info(filter) => self.info(filter, inputs),
            Op::CountValues(label, grouping) => self.count_values(label, grouping, inputs[0]),
            Op::Histogram => {
                let (operator, shape) = Distribution::new(self.shape(inputs[0]));
                self.add_merged(operator, inputs, shape)
            }
        }
    }

    fn shape(&self, id: NodeId) -> &Arc<Shape> {
        &self.plan.nodes[id].shape
    }

    fn add(&mut self, operator: impl Operator + 'static, inputs: Vec<NodeId>, shape: impl Into<Arc<Shape>>) -> NodeId {
        let nodes = &mut self.plan.nodes;
        let depends_on_cycle = inputs.iter().any(|input| nodes[*input].depends_on_cycle);
        let can_fail = operator.can_fail() || inputs.iter().any(|input| nodes[*input].can_fail);
        let id = nodes.next_idx();
        for input in &inputs {
            nodes[*input].last_reader = id;
        }
        nodes.push(Node {
            operator: Box::new(operator),
            inputs,
            shape: shape.into(),
            blame: Blame::Inputs,
            depends_on_cycle,
            can_fail,
            is_kept: false,
            last_reader: id,
        })
    }

    fn add_merged(
        &mut self,
        operator: impl Operator + 'static,
        inputs: Vec<NodeId>,
        shape: impl Into<Arc<Shape>>,
    ) -> NodeId {
        let id = self.add(operator, inputs, shape);
        self.merged(id)
    }

    /// Adds a node that merges the elements of `id` that have the same labels. Returns `id` itself if there are none.
    fn merged(&mut self, id: NodeId) -> NodeId {
        if !self.shapes.has_repeats(&self.plan.nodes[id].shape) {
            return id;
        }
        let merge = Merge::new(self.shape(id));
        let shape = merge.shape.clone();
        self.add(merge, vec![id], shape)
    }

    fn elementwise(&mut self, chain: &[Transform], inputs: Vec<NodeId>) -> NodeId {
        let shape = self.shape(inputs[0]).clone();
        let Some(drops_name) = chain.iter().position(|transform| !transform.function.keeps_name()) else {
            return self.add(Elementwise(chain.to_vec()), inputs, shape);
        };
        let nameless = self.shapes.nameless(&shape);
        if !self.shapes.has_repeats(&nameless) {
            return self.add(Elementwise(chain.to_vec()), inputs, nameless);
        }
        // Elements collide where they lose their names, even if a later filter would have dropped one of them.
        let (before, after) = chain.split_at(drops_name + 1);
        let merged = self.add_merged(Elementwise(before.to_vec()), inputs, nameless);
        if after.is_empty() {
            return merged;
        }
        self.add(Elementwise(after.to_vec()), vec![merged], self.shape(merged).clone())
    }

    fn join(&mut self, join: &Join, inputs: Vec<NodeId>) -> NodeId {
        let [left, right] = [inputs[0], inputs[1]].map(|input| self.shape(input).clone());
        let draft = JoinDraft::new(join.clone(), &left, &right);
        let paired = if draft.needs_lives() {
            self.find_lives(inputs[0]);
            self.find_lives(inputs[1]);
            draft.finish(&self.lives[&inputs[0]], &self.lives[&inputs[1]])
        } else {
            draft.finish(&Lives::new(), &Lives::new())
        };
        let (operator, shape) = match paired {
            Ok(paired) => paired,
            Err(too_large) => return self.add(Nothing(Some(too_large)), inputs, Shape::default()),
        };
        let id = self.add(operator, inputs, shape);
        if join.op == BinaryOp::Arithmetic(Arithmetic::Div) {
            self.plan.nodes[id].blame = Blame::Divisor;
        }
        self.merged(id)
    }

    fn find_lives(&mut self, id: NodeId) {
        if self.lives.contains_key(&id) {
            return;
        }
        for input in self.plan.nodes[id].inputs.clone() {
            recurse(|| self.find_lives(input));
        }
        let node = &self.plan.nodes[id];
        let inputs: Vec<_> = node.inputs.iter().map(|input| &self.lives[input]).collect();
        let lives = node.shape.labels.indices().map(|element| node.operator.life(element, &inputs)).collect();
        self.lives.insert(id, lives);
    }

    fn info(&mut self, filter: &Selector, inputs: Vec<NodeId>) -> NodeId {
        let vector = self.shape(inputs[0]).clone();
        let mut info = Info::new(filter.clone(), &vector, self.shape(inputs[1]));
        for input in &inputs {
            self.plan.nodes[*input].is_kept = true;
        }
        for frame in self.plan.frames(self.timeline) {
            info.learn(frame.view(inputs[0]), frame.view(inputs[2]), &vector);
        }
        let shape = std::mem::take(&mut info.shape);
        self.add_merged(info, inputs, shape)
    }

    fn count_values(&mut self, label: &str, grouping: &Grouping, input: NodeId) -> NodeId {
        self.plan.nodes[input].is_kept = true;
        let mut seen_values = SeenValues::default();
        let mut room = Ok(());
        for frame in self.plan.frames(self.timeline) {
            seen_values.add(frame.view(input), frame.steps);
            room = check_room("count_values", seen_values.len(), "label sets");
            if room.is_err() {
                break;
            }
        }
        if let Err(too_large) = room {
            return self.add(Nothing(Some(too_large)), vec![input], Shape::default());
        }
        // A value that lasts one step still takes a whole row of its block.
        let steps: usize = self.timeline.iter().map(|grid| grid.len).sum();
        if seen_values.len() >= SERIES_WORTH_SHORT_BLOCKS {
            self.plan.lifespan = self.plan.lifespan.min(seen_values.cells / seen_values.len());
            self.plan.breadth =
                self.plan.breadth.max((seen_values.runs * SHORTEST_BLOCK / steps).min(seen_values.len()));
        }
        let (operator, shape) = CountValues::new(label, grouping, self.shape(input), seen_values);
        self.add(operator, vec![input], shape)
    }

    fn select(&mut self, id: LogicalId, scan: Scan, reading: Reading, inputs: Vec<NodeId>) -> NodeId {
        let selected = &self.logical.selected[scan.selection];
        let is_known = is_false_when_missing(&selected.selector) && !matches!(reading, Reading::Function(..));
        let select = Select {
            selection: selected.selection.clone(),
            subquery: None,
            placement: scan.placement,
            reading,
            detail: scan.detail,
            lookback: self.plan.settings.lookback,
            name_hints: self.plan.settings.name_hints,
            tolerance: self.logical.tolerances[id].clone(),
            settled: Default::default(),
        };
        self.leaf(select, if is_known { Truth::False } else { Truth::NoData }, Some(selected.selector.clone()), inputs)
    }

    fn subquery(
        &mut self,
        id: LogicalId,
        scan: SubqueryScan,
        reading: Reading,
        selector: Option<Selector>,
        inputs: Vec<NodeId>,
    ) -> NodeId {
        let evaluate = || Arc::new(evaluate_subquery(self.logical, scan, self.timeline));
        let result = self.subqueries.entry(scan).or_insert_with(evaluate).clone();
        let select = Select {
            selection: result.selection.clone(),
            subquery: Some(result),
            placement: scan.placement,
            reading,
            detail: Detail::Buckets,
            lookback: self.plan.settings.lookback,
            name_hints: self.plan.settings.name_hints,
            tolerance: self.logical.tolerances[id].clone(),
            settled: Default::default(),
        };
        self.leaf(select, Truth::NoData, selector.map(Arc::new), inputs)
    }

    fn leaf(&mut self, select: Select, idle: Truth, selector: Option<Arc<Selector>>, inputs: Vec<NodeId>) -> NodeId {
        let selection = &select.selection;
        if let Reading::Function(RangeFn::Rate | RangeFn::Increase | RangeFn::Resets, _) = select.reading {
            selection.find_resets();
        }
        self.note_size(&select);
        let shape = if select.reading.keeps_name() { selection.shape(idle) } else { selection.nameless_shape(idle) };
        let id = self.add(select, inputs, shape);
        self.plan.nodes[id].blame = Blame::Leaf(selector);
        id
    }

    /// Notes how many series there are and how long they live, which decides the length of blocks.
    fn note_size(&mut self, select: &Select) {
        let Some(grid) = self.timeline.first() else { return };
        let all = select.selection.complete_series();
        let steps_alive = |(first, last): (Timestamp, Timestamp)| {
            Grid::spanning(first, last + select.placement.range, grid.step).len.min(grid.len)
        };
        let cells: usize = all.iter().filter_map(|series| series.lifetime()).map(steps_alive).sum();
        self.plan.breadth = self.plan.breadth.max(cells / grid.len.max(1));
        if all.len() >= SERIES_WORTH_SHORT_BLOCKS {
            self.plan.lifespan = self.plan.lifespan.min(cells / all.len());
        }
    }
}
