//! The operators. Each is built from its inputs' shapes, and then works on ids alone.

pub mod aggregate;
pub mod arithmetic;
pub mod elementwise;
pub mod histogram;
pub mod merge;
pub mod rank;
pub mod scalar;
pub mod select;
pub mod set;

use super::Clock;
use super::block::{Block, Row, View};
use super::shape::Groups;
use crate::series::Store;
use crate::time::Grid;
use crate::verdict::Truth;

pub struct Context<'a> {
    pub store: &'a Store,
    pub steps: Grid,
    pub clock: Clock,
}

/// For each input, the elements that one output element is made from; `None` where the input takes no part.
pub type Sources = Vec<Option<Vec<usize>>>;

pub trait Operator: Send + Sync {
    /// Must add a row for every element that is not idle throughout.
    fn evaluate(&self, context: &Context<'_>, inputs: &[View<'_>], out: &mut Block);

    /// The inputs left off the end are scalars.
    fn sources(&self, id: usize) -> Sources {
        vec![Some(vec![id])]
    }

    /// Whether any data could make a step fail.
    fn can_fail(&self) -> bool {
        false
    }
}

/// The live rows of one group.
type Members<'a> = [(usize, usize, Row<'a>)];

/// Calls `each` with every group that has a live member: its id, the group's verdicts, and (group, id, row) of those members.
fn for_live_groups<'a>(groups: &Groups, input: View<'a>, mut each: impl FnMut(usize, &[Truth], &Members<'a>)) {
    let mut live: Vec<_> = input.rows().filter_map(|(id, row)| Some((groups.group_of[id]?, id, row))).collect();
    live.sort_by_cached_key(|(group, ..)| *group);
    let mut truths = vec![Truth::NoData; input.width()];
    for members in live.chunk_by(|a, b| a.0 == b.0) {
        let group = members[0].0;
        truths.fill(if members.len() < groups.members[group].len() { input.idle() } else { Truth::NoData });
        for (_, _, row) in members {
            truths.iter_mut().zip(row.truths).for_each(|(truth, member)| *truth = (*truth).max(*member));
        }
        each(group, &truths, members);
    }
}

/// The ids and values of the members that are true at `step`.
fn true_at<'a>(members: &'a Members<'_>, step: usize) -> impl Iterator<Item = (usize, f64)> + 'a {
    members
        .iter()
        .filter(move |(_, _, row)| row.truths[step].is_true())
        .map(move |(_, id, row)| (*id, row.values[step]))
}

/// The value of a scalar input at each step.
fn scalar_values<'a>(input: Option<&View<'a>>) -> &'a [f64] {
    input.map_or(&[], |input| input.row(0).values)
}

fn true_steps(truths: &[Truth]) -> impl Iterator<Item = usize> + '_ {
    (0..truths.len()).filter(|step| truths[*step].is_true())
}
