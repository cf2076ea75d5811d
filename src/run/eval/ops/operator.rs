use std::sync::Arc;

use crate::base::time::Grid;
use crate::model::series::{Series, Store};
use crate::run::eval::block::{Block, ElementId, View};
use crate::run::eval::life::{Life, Lives};
use crate::run::eval::settings::Clock;
use crate::run::eval::shape::Groups;

pub struct Context<'a> {
    pub steps: Grid,
    pub clock: Clock,
    /// The store that holds the series which a cycle of rules is writing.
    pub growing: Option<&'a Store>,
}

/// For each input, the elements that one output element is made from; `None` where the input takes no part.
pub type Sources = Vec<Option<Vec<ElementId>>>;

pub trait Operator: Send + Sync {
    /// Must add a row for every element that is not idle throughout.
    fn evaluate(&self, context: &Context<'_>, inputs: &[View<'_>], out: &mut Block);

    /// The groups of the operator's only input, if the operator can be evaluated a few whole groups at a time into one
    /// block.
    fn separable_groups(&self) -> Option<&Groups> {
        None
    }

    /// Evaluates an operator that has no inputs and whose values only `consume` reads. `consume` gets each row once,
    /// together with the other rows of its group. `out` may be left without values.
    fn evaluate_by_groups(
        &self,
        context: &Context<'_>,
        _: &Groups,
        out: &mut Block,
        consume: &mut dyn FnMut(View<'_>),
    ) {
        self.evaluate(context, &[], out);
        out.finish();
        consume(out.view());
    }

    /// The elements that output `id` is made from. Trailing scalar inputs may be left out.
    fn sources(&self, id: ElementId) -> Sources {
        vec![Some(vec![id])]
    }

    /// Whether the last input only removes elements, as the right side of `unless` does.
    fn has_guard(&self) -> bool {
        false
    }

    /// For a leaf, the series of its elements, unless they are still being written.
    fn series(&self) -> &[Arc<Series>] {
        &[]
    }

    /// When the element may be true, given the lives of the inputs' elements.
    fn life(&self, _id: ElementId, _inputs: &[&Lives]) -> Life {
        Life::ALWAYS
    }

    /// Whether any data could make a step fail.
    fn can_fail(&self) -> bool {
        false
    }

    /// Drops the series that the operator reads. The operator is not evaluated again.
    fn release_series(&mut self) {}
}

/// The value at each step of a scalar input that may have been left out.
pub fn optional_scalar<'a>(input: Option<&View<'a>>) -> &'a [f64] {
    input.map_or(&[], |input| input.scalar())
}
