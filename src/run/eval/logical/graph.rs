//! The operations, and the graph that they form.

use index_vec::{IndexVec, index_vec};

use super::catalog::SelectionId;
use crate::base::labels::{Labels, Pattern};
use crate::base::time::Duration;
use crate::run::eval::ops::aggregate::Reducer;
use crate::run::eval::ops::arithmetic::Join;
use crate::run::eval::ops::elementwise::{Number, Transform};
use crate::run::eval::ops::rank::Choice;
use crate::run::eval::ops::select::{Detail, Reading};
use crate::run::eval::window::Placement;
use crate::syntax::promql::{Grouping, Selector, SetOp};

index_vec::define_index_type! {
    pub struct LogicalId = u32;
}

index_vec::define_index_type! {
    /// A result that is read from outside. It keeps its id through every rewrite.
    pub struct OutputId = u32;
}

/// Where an operation takes a vector and scalars, the vector is its first input.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// `14.4 * 0.001`
    Constant(Number),
    /// `time()`
    Time,
    /// `up`, `rate(x[5m])`
    Select(Scan, Reading),
    /// `max_over_time((a / b)[1h:1m])`, with the selector to name when it has no data
    Subquery(SubqueryScan, Reading, Option<Selector>),
    /// `abs(x) * 2 > 1`
    Elementwise(Vec<Transform>),
    /// `timestamp(a + b)`
    StepTime,
    /// `label_replace(x, ...)`
    Relabel(Relabelling),
    /// `a / on (job) b`
    Join(Join),
    /// `a and b`
    Set(SetOp, Grouping),
    /// `sum by (job) (x)`
    Aggregate(Reducer, Grouping),
    /// `topk(3, x)`
    Rank(Choice, Grouping),
    /// `limit_ratio(0.1, x)`
    Sample,
    /// `info(x)`, with the selector of the info series
    Info(Selector),
    /// `count_values("version", x)`
    CountValues(String, Grouping),
    /// `histogram_quantile(0.9, x)`
    Histogram,
    /// `scalar(x)`
    OnlyElement,
    /// `absent(x)`
    Absent(Labels),
    /// `start_timestamp(x)`, since no sample has one
    Nothing,
    /// An expression that Prometheus rejects only when it evaluates it.
    Fail(String),
}

/// The windows of a selector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scan {
    pub selection: SelectionId,
    pub detail: Detail,
    pub placement: Placement,
}

/// The windows of a subquery. The inner expression has its own steps, so it is not an input of the node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SubqueryScan {
    pub inner: LogicalId,
    pub placement: Placement,
    pub step: Duration,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Relabelling {
    /// A recording rule's name and labels.
    Set(Vec<(String, String)>),
    /// The same under vmalert, which keeps each value that the rule replaces as `exported_NAME`.
    SetAndExport(Vec<(String, String)>),
    Replace {
        target: String,
        replacement: String,
        source: String,
        pattern: Pattern,
    },
    Join {
        target: String,
        separator: String,
        sources: Vec<String>,
    },
}

impl Relabelling {
    pub fn apply(&self, labels: &Labels) -> Labels {
        match self {
            Self::Set(pairs) => labels.with(pairs.iter().map(|(name, value)| (name, value))),
            Self::SetAndExport(pairs) => labels.with(labels.exported(pairs).into_iter().chain(pairs.iter().cloned())),
            Self::Replace { target, replacement, source, pattern } => {
                match pattern.expand(labels.value(source), replacement) {
                    Some(value) => labels.with([(target, value)]),
                    None => labels.clone(),
                }
            }
            Self::Join { target, separator, sources } => {
                let values: Vec<_> = sources.iter().map(|source| labels.value(source)).collect();
                labels.with([(target, values.join(separator))])
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub op: Op,
    pub inputs: Vec<LogicalId>,
    /// Whether the node reads series that the current cycle of rules writes. Such a node is evaluated one step at a
    /// time.
    pub depends_on_cycle: bool,
}

impl Node {
    /// The node's inputs, and the inner expression if the node is a subquery.
    fn operands(&self) -> impl Iterator<Item = LogicalId> {
        let inner = if let Op::Subquery(scan, ..) = &self.op { Some(scan.inner) } else { None };
        self.inputs.iter().copied().chain(inner)
    }

    fn renumber(&mut self, new_ids: &IndexVec<LogicalId, LogicalId>) {
        for input in &mut self.inputs {
            *input = new_ids[*input];
        }
        if let Op::Subquery(scan, ..) = &mut self.op {
            scan.inner = new_ids[scan.inner];
        }
    }
}

/// Nodes come after their operands. A node that no output needs is never built.
#[derive(Debug, Default)]
pub struct Graph {
    pub nodes: IndexVec<LogicalId, Node>,
    pub outputs: IndexVec<OutputId, LogicalId>,
}

impl Graph {
    /// Copies the graph node by node. `place` gets each node's old id, and the node with its operands renumbered.
    /// `place` returns the id of the new node that replaces the old one.
    pub fn rewritten(
        self,
        mut place: impl FnMut(LogicalId, Node, &mut IndexVec<LogicalId, Node>) -> LogicalId,
    ) -> Self {
        let mut nodes = IndexVec::with_capacity(self.nodes.len());
        let mut new_ids = IndexVec::with_capacity(self.nodes.len());
        for (id, mut node) in self.nodes.into_iter_enumerated() {
            node.renumber(&new_ids);
            new_ids.push(place(id, node, &mut nodes));
        }
        Self { nodes, outputs: self.outputs.iter().map(|output| new_ids[*output]).collect() }
    }

    /// How many times each node is read, by nodes and as an output.
    pub fn reader_counts(&self) -> IndexVec<LogicalId, usize> {
        let mut counts = index_vec![0; self.nodes.len()];
        for read in self.nodes.iter().flat_map(Node::operands).chain(self.outputs.iter().copied()) {
            counts[read] += 1;
        }
        counts
    }

    /// `roots` and their direct and indirect inputs, in order of id.
    pub fn needed_for(&self, roots: &[LogicalId]) -> Vec<LogicalId> {
        let mut needed = rustc_hash::FxHashSet::default();
        let mut stack = roots.to_vec();
        while let Some(id) = stack.pop() {
            if needed.insert(id) {
                stack.extend(&self.nodes[id].inputs);
            }
        }
        let mut needed = Vec::from_iter(needed);
        needed.sort_unstable();
        needed
    }
}
