use index_vec::IndexVec;

use super::catalog::{Catalog, Selected, SelectionId};
use super::fuse::fuse;
use super::graph::Graph;
use super::share::share;
use crate::eval::settings::{Clock, Settings};

/// The expressions that will be evaluated at the same steps. Add to it through a `Lowering`.
pub struct LogicalPlan<'a> {
    pub(super) graph: Graph,
    pub(super) catalog: Catalog<'a>,
    pub(super) clock: Clock,
    pub(super) settings: Settings,
}

/// What operators are built from.
pub struct Optimized {
    pub graph: Graph,
    pub selected: IndexVec<SelectionId, Selected>,
    pub clock: Clock,
    pub settings: Settings,
}

impl LogicalPlan<'_> {
    pub fn new(clock: Clock, settings: Settings) -> Self {
        Self { graph: Graph::default(), catalog: Catalog::default(), clock, settings }
    }

    /// Sharing goes first: fused with its reader, a node could no longer be shared.
    pub(in crate::eval) fn optimize(self) -> Optimized {
        let graph = fuse(share(self.graph));
        Optimized { graph, selected: self.catalog.selected, clock: self.clock, settings: self.settings }
    }
}
