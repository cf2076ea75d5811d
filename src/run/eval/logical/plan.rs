use index_vec::{IndexVec, index_vec};

use super::catalog::{Catalog, Selected, SelectionId};
use super::fuse::fuse;
use super::graph::{Graph, LogicalId, OutputId};
use super::share::share;
use super::tolerate::tolerances;
use crate::run::eval::settings::{Clock, Settings};
use crate::run::eval::window::Tolerance;

/// The expressions that will be evaluated at the same steps. Add to it through a `Lowering`.
pub struct LogicalPlan<'a> {
    pub(super) graph: Graph,
    /// The outputs whose values may be estimates, in order.
    pub(super) shown: Vec<OutputId>,
    pub(super) catalog: Catalog<'a>,
    pub(super) clock: Clock,
    pub(super) settings: Settings,
}

/// A logical plan after the rewrite passes, ready to be built into operators.
pub struct Optimized {
    pub graph: Graph,
    pub tolerances: IndexVec<LogicalId, Option<Tolerance>>,
    pub selected: IndexVec<SelectionId, Selected>,
    pub clock: Clock,
    pub settings: Settings,
}

impl LogicalPlan<'_> {
    pub fn new(clock: Clock, settings: Settings) -> Self {
        Self { graph: Graph::default(), shown: Vec::new(), catalog: Catalog::default(), clock, settings }
    }

    /// Runs the rewrite passes. Sharing comes first, because a node that is fused with its reader can no longer be
    /// shared.
    pub(in crate::run::eval) fn optimize(self) -> Optimized {
        let graph = fuse(share(self.graph));
        let tolerances = match self.clock {
            Clock::Following(_) => tolerances(&graph, &self.shown),
            // One query has too few steps for estimates to pay.
            Clock::Stopped(..) => index_vec![None; graph.nodes.len()],
        };
        Optimized { graph, tolerances, selected: self.catalog.selected, clock: self.clock, settings: self.settings }
    }
}
