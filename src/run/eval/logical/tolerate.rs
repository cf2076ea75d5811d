//! Finds the results that are only reported or compared with constants. Estimating such a result changes no verdict, as
//! long as the estimate is not too close to those constants.

use index_vec::{IndexVec, index_vec};

use super::graph::{Graph, LogicalId, Node, Op, OutputId};
use crate::run::eval::ops::elementwise::{Argument, ElementFn, Transform};
use crate::run::eval::window::Tolerance;
use crate::syntax::promql::{Arithmetic, BinaryOp, SetOp};

/// This many factors within `FACTOR_SIZES` cannot make an estimate overflow or lose precision.
const MAX_FACTORS: usize = 4;
const FACTOR_SIZES: std::ops::Range<f64> = 1e-20..1e20;
/// A bound on the work of this pass, where paths through the graph multiply.
const MAX_THRESHOLDS: usize = 4096;

/// What a node's readers need of its values.
#[derive(Clone)]
enum Need {
    Exact,
    Near {
        thresholds: Vec<f64>,
        /// The most factors that the values are yet to be multiplied by.
        factors: usize,
    },
}

impl Need {
    const SHOWN: Self = Self::Near { thresholds: Vec::new(), factors: 0 };

    fn include(&mut self, other: Self) {
        match (&mut *self, other) {
            (Self::Near { thresholds, factors }, Self::Near { thresholds: more, factors: other_factors })
                if thresholds.len() + more.len() <= MAX_THRESHOLDS =>
            {
                thresholds.extend(more);
                *factors = other_factors.max(*factors);
            }
            (Self::Near { .. } | Self::Exact, _) => *self = Self::Exact,
        }
    }

    fn compared_with(threshold: f64) -> Self {
        Self::Near { thresholds: vec![threshold], factors: 0 }
    }

    fn before_multiplying(self, factor: f64) -> Self {
        match self {
            Self::Near { thresholds, factors } if factors < MAX_FACTORS && FACTOR_SIZES.contains(&factor.abs()) => {
                Self::Near { thresholds: thresholds.iter().map(|it| it / factor).collect(), factors: factors + 1 }
            }
            Self::Near { .. } | Self::Exact => Self::Exact,
        }
    }

    /// What the transform needs of its input, if `self` is needed of its output. Addition needs exact input, because
    /// cancellation magnifies errors.
    fn before(mut self, transform: &Transform) -> Self {
        let [Argument::Constant(constant)] = transform.arguments[..] else { return Self::Exact };
        let constant = constant.get();
        let (ElementFn::ScalarRight(op) | ElementFn::ScalarLeft(op)) = transform.function else { return Self::Exact };
        match op {
            BinaryOp::Filter(_) => {
                self.include(Self::compared_with(constant));
                self
            }
            BinaryOp::Bool(_) => Self::compared_with(constant),
            BinaryOp::Arithmetic(Arithmetic::Mul) => self.before_multiplying(constant),
            BinaryOp::Arithmetic(Arithmetic::Div) if transform.function == ElementFn::ScalarRight(op) => {
                self.before_multiplying(1.0 / constant)
            }
            BinaryOp::Arithmetic(_) | BinaryOp::Set(_) | BinaryOp::Trim(_) => Self::Exact,
        }
    }

    /// What `node` needs of its input at `place`, if `self` is needed of the node's own values.
    fn of_input(&self, node: &Node, place: usize) -> Self {
        match &node.op {
            Op::Elementwise(chain) if place == 0 => chain.iter().rfold(self.clone(), Self::before),
            Op::Set(SetOp::And | SetOp::Unless, _) if place == 1 => Self::SHOWN,
            Op::Set(..) | Op::Relabel(_) => self.clone(),
            Op::Constant(_)
            | Op::Time
            | Op::Select(..)
            | Op::Subquery(..)
            | Op::Elementwise(_)
            | Op::StepTime
            | Op::Join(_)
            | Op::Aggregate(..)
            | Op::Rank(..)
            | Op::Sample
            | Op::Info(_)
            | Op::CountValues(..)
            | Op::Histogram
            | Op::OnlyElement
            | Op::Absent(_)
            | Op::Nothing
            | Op::Fail(_) => Self::Exact,
        }
    }
}

/// For each node, the thresholds that an estimate must avoid, or `None` if the node must be exact. `shown` lists the
/// outputs that are only reported.
pub fn tolerances(graph: &Graph, shown: &[OutputId]) -> IndexVec<LogicalId, Option<Tolerance>> {
    let mut needs = index_vec![Need::SHOWN; graph.nodes.len()];
    for (output, id) in graph.outputs.iter_enumerated() {
        if shown.binary_search(&output).is_err() {
            needs[*id] = Need::Exact;
        }
    }
    // Readers come after what they read.
    for (id, node) in graph.nodes.iter_enumerated().rev() {
        for (place, input) in node.inputs.iter().enumerate() {
            let need = needs[id].of_input(node, place);
            needs[*input].include(need);
        }
        if let Op::Subquery(scan, ..) = &node.op {
            needs[scan.inner] = Need::Exact;
        }
    }
    let tolerance = |need| match need {
        Need::Exact => None,
        Need::Near { thresholds, .. } => Some(Tolerance::new(thresholds)),
    };
    needs.into_iter().map(tolerance).collect()
}
