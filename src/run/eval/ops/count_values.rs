//! `count_values`, whose labels depend on values: the data has to be looked at before its shape is known.

use rustc_hash::FxHashMap;

use super::operator::{Context, Operator, Sources};
use crate::base::number;
use crate::base::time::Grid;
use crate::run::eval::block::{Block, ElementId, View};
use crate::run::eval::life::{Life, Lives};
use crate::run::eval::row::{Row, true_steps};
use crate::run::eval::shape::{ByElement, ElementKind, Shape};
use crate::syntax::promql::Grouping;

/// An input element, and a value that it has.
type ElementValue = (ElementId, Seen);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Seen {
    FloatBits(u64),
    Histogram(Box<str>),
}

impl Seen {
    fn at(row: Row<'_>, step: usize) -> Self {
        match row.histogram(step) {
            Some(histogram) => Self::Histogram(histogram.to_string().into()),
            None => Self::FloatBits(row.values[step].to_bits()),
        }
    }

    fn label_value(&self) -> String {
        match self {
            Self::FloatBits(bits) => number::plain(f64::from_bits(*bits)),
            Self::Histogram(text) => text.to_string(),
        }
    }
}

/// The values that the input takes.
#[derive(Default)]
pub struct SeenValues {
    lives: FxHashMap<ElementValue, Life>,
    /// How many runs of one value there were, and how many steps they had in all.
    pub runs: usize,
    pub cells: usize,
}

impl SeenValues {
    pub fn add(&mut self, input: View<'_>, steps: Grid) {
        for (id, row) in input.rows() {
            let seen: Vec<_> = true_steps(row.truths).map(|step| (step, Seen::at(row, step))).collect();
            self.cells += seen.len();
            for run in seen.chunk_by(|a, b| a.1 == b.1) {
                self.runs += 1;
                let life = self.lives.entry((id, run[0].1.clone())).or_insert(Life::NEVER);
                *life = life.or(Life { first: steps.at(run[0].0), last: steps.at(run[run.len() - 1].0) });
            }
        }
    }

    pub fn len(&self) -> usize {
        self.lives.len()
    }
}

#[derive(Default)]
pub struct CountValues {
    outputs: FxHashMap<ElementValue, ElementId>,
    /// For each output, the input elements that ever count towards it.
    members: ByElement<Vec<ElementId>>,
    lives: Lives,
}

impl CountValues {
    pub fn new(label: &str, grouping: &Grouping, input: &Shape, seen_values: SeenValues) -> (Self, Shape) {
        let grouping = match grouping {
            Grouping::By(names) => Grouping::By([names, &[label.to_owned()][..]].concat()),
            Grouping::Without(_) => grouping.clone(),
        };
        let mut in_order: Vec<_> = seen_values.lives.into_iter().collect();
        in_order.sort_unstable_by(|(one, _), (other, _)| one.cmp(other));
        let mut operator = Self::default();
        let mut shape = Shape::default();
        let mut by_labels = FxHashMap::default();
        for ((id, seen), life) in in_order {
            let labels = grouping.key(&input.labels[id].with([(label, seen.label_value())]));
            let output = *by_labels.entry(labels.clone()).or_insert_with(|| {
                operator.lives.push(Life::NEVER);
                operator.members.push(Vec::new());
                shape.push(labels, ElementKind::Real)
            });
            operator.lives[output] = operator.lives[output].or(life);
            operator.members[output].push(id);
            operator.outputs.insert((id, seen), output);
        }
        (operator, shape)
    }
}

impl Operator for CountValues {
    fn evaluate(&self, _: &Context<'_>, inputs: &[View<'_>], out: &mut Block) {
        let mut hits = Vec::new();
        for (id, row) in inputs[0].rows() {
            for step in true_steps(row.truths) {
                if let Some(output) = self.outputs.get(&(id, Seen::at(row, step))) {
                    hits.push((*output, step));
                }
            }
        }
        hits.sort_unstable();
        for of_output in hits.chunk_by(|a, b| a.0 == b.0) {
            let mut row = out.add(of_output[0].0);
            for at_step in of_output.chunk_by(|a, b| a == b) {
                row.set(at_step[0].1, at_step.len() as f64);
            }
        }
    }

    fn sources(&self, id: ElementId) -> Sources {
        vec![Some(self.members[id].clone())]
    }

    /// The shape depends on the data, so only evaluation can tell whether a later operator fails.
    fn can_fail(&self) -> bool {
        true
    }

    fn life(&self, id: ElementId, _: &[&Lives]) -> Life {
        self.lives[id]
    }
}
