//! The state of adding one reader's expressions to a plan.

use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::{LogicalId, Node, Op};
use super::plan::LogicalPlan;
use crate::base::time::Duration;
use crate::model::series::{SeriesId, Store, Turn};
use crate::syntax::promql::{Expr, Selector};

/// The rule or query that evaluates an expression, and the store that it reads.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub store: &'a Store,
    pub turn: Turn,
    /// The selectors that may match what the rules being evaluated write.
    pub cycle_selectors: &'a [Selector],
    /// The only series that the steps to be evaluated can see, where that is known.
    pub among: Option<&'a FxHashSet<SeriesId>>,
}

impl<'a> Reader<'a> {
    /// A reader of series that nothing writes to during the evaluation.
    pub fn of(store: &'a Store, turn: Turn) -> Self {
        Self { store, turn, cycle_selectors: &[], among: None }
    }

    pub(super) fn select(&self, selector: &Selector) -> Vec<SeriesId> {
        match self.among {
            Some(among) => self.store.select_among(selector, among),
            None => self.store.select(selector),
        }
    }
}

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
