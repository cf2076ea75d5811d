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
    /// Where the series are that the rules of a cycle are writing.
    pub growing: Option<&'a Store>,
}

/// For each input, the elements that one output element is made from; `None` where the input takes no part.
pub type Sources = Vec<Option<Vec<ElementId>>>;

pub trait Operator: Send + Sync {
    /// Must add a row for every element that is not idle throughout.
    fn evaluate(&self, context: &Context<'_>, inputs: &[View<'_>], out: &mut Block);

    /// The groups of its only input, if it may be evaluated for a few whole ones at a time, into one block.
    fn separable_groups(&self) -> Option<&Groups> {
        None
    }

    /// For an operator without inputs, whose values only `consume` reads. That gets each row once, with those of the
    /// same group, and `out` may be left without values.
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

    /// The inputs left off the end are scalars.
    fn sources(&self, id: ElementId) -> Sources {
        vec![Some(vec![id])]
    }

    /// Whether its last input only takes elements away.
    fn has_guard(&self) -> bool {
        false
    }

    /// For a leaf, the series of its elements, unless they are still being written.
    fn series(&self) -> &[Arc<Series>] {
        &[]
    }

    /// When the element may be true, given that of each element of each input.
    fn life(&self, _id: ElementId, _inputs: &[&Lives]) -> Life {
        Life::ALWAYS
    }

    /// Whether any data could make a step fail.
    fn can_fail(&self) -> bool {
        false
    }

    /// Lets go of the series that it reads. It is not evaluated again.
    fn release_series(&mut self) {}
}

/// The value at each step of a scalar input that may have been left out.
pub fn optional_scalar<'a>(input: Option<&View<'a>>) -> &'a [f64] {
    input.map_or(&[], |input| input.scalar())
}
