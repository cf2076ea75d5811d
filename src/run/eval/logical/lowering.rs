//! The state of adding one reader's expressions to a plan.

use rustc_hash::FxHashMap;

use super::graph::{LogicalId, Node, Op};
use super::plan::LogicalPlan;
use super::reader::Reader;
use crate::base::time::Duration;
use crate::syntax::promql::Expr;

/// The expression's result at a step depends on when it is asked, so each step needs a plan with a stopped clock.
#[derive(Debug)]
pub struct Stepwise;

pub(super) type Lowered = Result<LogicalId, Stepwise>;

/// How much of a selector's histograms the operations above it need. Prometheus reads less where it can, which changes
/// its warnings.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum BucketNeed {
    Unspecified,
    OnlyTotals,
    Buckets,
}

pub struct Lowering<'p, 'a> {
    pub(super) plan: &'p mut LogicalPlan<'a>,
    pub(super) reader: Reader<'a>,
    /// Set inside a subquery that is computed once for all outer steps: the least time by which its steps lag the outer
    /// clock.
    pub(super) margin: Option<Duration>,
    pub(super) need: BucketNeed,
    /// The nodes lowered so far, by address, so that a rule's conditions are lowered once. The cloned `Expr` keeps its
    /// address from being reused.
    pub(super) lowered: FxHashMap<(usize, BucketNeed), (Expr, LogicalId)>,
}

impl<'p, 'a> Lowering<'p, 'a> {
    pub fn new(plan: &'p mut LogicalPlan<'a>, reader: Reader<'a>) -> Self {
        Self { plan, reader, margin: None, need: BucketNeed::Unspecified, lowered: FxHashMap::default() }
    }

    pub(super) fn add(&mut self, op: Op, inputs: Vec<LogicalId>) -> LogicalId {
        let depends_on_cycle = inputs.iter().any(|input| self.depends_on_cycle(*input));
        self.plan.graph.nodes.push(Node { op, inputs, depends_on_cycle })
    }

    /// Lowers something below an operation that has this need.
    pub(super) fn needing(&mut self, need: BucketNeed, lower: impl FnOnce(&mut Self) -> Lowered) -> Lowered {
        let outer = self.need;
        self.need = outer.max(need);
        let lowered = lower(self);
        self.need = outer;
        lowered
    }

    pub(super) fn depends_on_cycle(&self, id: LogicalId) -> bool {
        self.plan.graph.nodes[id].depends_on_cycle
    }

    pub(super) fn fail(&mut self, message: impl Into<String>) -> LogicalId {
        self.add(Op::Fail(message.into()), Vec::new())
    }
}
