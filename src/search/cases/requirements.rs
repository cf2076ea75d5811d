//! What an expression requires of its input series, before any label value or number is chosen.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use index_vec::IndexVec;

use super::variables::{Var, Variables};
use crate::base::labels::Matcher;
use crate::base::time::Duration;
use crate::model::rules::RuleId;
use crate::syntax::promql::{Comparison, Expr, RangeFn, Selector};

index_vec::define_index_type! {
    pub struct GoalId = u32;
}

/// A variable for each label that the rules name.
pub type LabelVars = BTreeMap<String, Var>;

/// One plan for giving an expression the wanted result. `a or b` has two strategies: make `a` true, or make `b` true.
#[derive(Clone, PartialEq)]
pub struct Strategy {
    pub want: Want,
    pub recorded: Recorded,
    /// Maps the address of each fork's node to the option taken there. A fork that is not listed takes its first
    /// option.
    pub choices: BTreeMap<usize, usize>,
    /// The address of one node that must have the opposite result, so that the whole expression only just fails.
    pub flipped: Option<usize>,
}

const MAX_STRATEGIES: usize = 16;

/// The strategies that are yet to be tried. Each one that is walked shows the forks at which there are others.
pub struct Strategies {
    seen: Vec<Strategy>,
    waiting: VecDeque<Strategy>,
}

impl Strategies {
    pub fn new(recorded: Recorded) -> Self {
        let first = Strategy::first(Want::Element, recorded);
        Self { seen: vec![first.clone()], waiting: [first].into() }
    }

    pub fn take(&mut self) -> Option<Strategy> {
        self.waiting.pop_front()
    }

    pub fn add_alternatives(&mut self, strategy: &Strategy, forks: &[Fork]) {
        for fork in forks {
            for option in 1..fork.options {
                let mut other = strategy.clone();
                other.choices.entry(fork.address).or_insert(option);
                if self.seen.len() < MAX_STRATEGIES && !self.seen.contains(&other) {
                    self.seen.push(other.clone());
                    self.waiting.push_back(other);
                }
            }
        }
    }
}

/// The result that a node must have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Want {
    Element,
    NoElement,
    /// Every condition is false, which releases a latch.
    AllClear,
}

/// How to supply series to a selector that reads a recorded metric.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Recorded {
    /// The walk continues into the recording rule, and supplies that rule's input.
    Followed,
    /// The test supplies the recorded metric directly, as if the metric were scraped.
    Given,
}

/// A node at which there are several options.
pub struct Fork {
    pub address: usize,
    pub options: usize,
}

/// The series, label equalities and comparisons that one strategy requires.
#[derive(Default)]
pub struct Requirements {
    pub variables: Variables,
    pub leaves: Vec<Leaf>,
    /// Inner comparisons come before the comparisons that contain them.
    pub goals: IndexVec<GoalId, Goal>,
    pub aggregations: Vec<Aggregation>,
    pub histograms: Vec<QuantileInput>,
    pub forks: Vec<Fork>,
    /// The recording rules that the walk passed through.
    pub followed: Vec<RuleId>,
    /// The operands in the rule's own expression. A test may flip one operand to show that the operand matters.
    pub operands: Vec<Operand>,
    /// The nodes that must have an element. Inner nodes come first.
    pub needed: Vec<Subexpression>,
    /// Why this strategy cannot work, whatever values the series have.
    pub conflict: Option<Conflict>,
}

/// A part of one rule's expression.
#[derive(Clone)]
pub struct Subexpression {
    pub rule: RuleId,
    pub node: Expr,
}

/// An operand of `and`, the right operand of `unless`, or the argument of `absent`.
#[derive(Clone)]
pub struct Operand {
    pub subexpr: Subexpression,
    /// Whether the operand must have an element.
    pub is_needed: bool,
}

pub struct Conflict {
    pub subexpr: Subexpression,
    pub kind: ConflictKind,
}

pub enum ConflictKind {
    /// The selector's matchers on this label contradict each other, or reject the value that a recording rule writes.
    Matchers(String),
    /// The operator's two sides cannot agree on this label.
    Sides(String),
    TooLarge,
}

/// A selector that reads the test's input series, and not the output of a recording rule that the walk follows.
pub struct Leaf {
    pub selector: Selector,
    pub labels: LabelVars,
    pub want: Want,
    pub usage: Usage,
}

/// How a selector's samples are read.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub role: Role,
    /// Whether the selector is a divisor or the right side of a comparison. Such a value reads best large and round.
    pub is_reference: bool,
    /// Whether `topk`, `bottomk` or the like picks among the series. promtool breaks ties at random, so values must
    /// differ.
    pub is_ranked: bool,
    /// The sum of the offsets of the selector and of all the nodes above it.
    pub offset: Duration,
    /// The sum of the windows of the selector and of all the nodes above it.
    pub window: Duration,
    /// The innermost of those windows.
    pub own_window: Duration,
    pub histogram: Option<HistogramUse>,
}

/// What kind of histogram the function above takes. `limit` makes a good edge for a bucket.
#[derive(Clone, Copy)]
pub enum HistogramUse {
    Native {
        limit: Option<f64>,
    },
    Either {
        limit: Option<f64>,
    },
    /// A latency SLO takes either kind. `bound` must be a bucket's edge, or the test draws a warning.
    OfSlo {
        bound: f64,
    },
}

/// How a series must behave. When selectors share a series, the role that is listed last wins.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    #[default]
    Gauge,
    /// A gauge whose changes are read.
    Moving,
    Counter,
    /// A counter whose resets are counted.
    Resetting,
}

/// A comparison that has to hold, or to fail.
pub struct Goal {
    pub subexpr: Subexpression,
    /// The comparison's left side minus its right side.
    pub margin: Expr,
    pub comparison: Comparison,
    pub limit: Option<f64>,
    pub must_hold: bool,
    /// The selectors under the comparison, as indices into `Requirements::leaves`.
    pub leaves: Range<usize>,
}

/// An aggregation. The search may give it more than one input series, called its members.
pub struct Aggregation {
    /// The labels in which its members can differ.
    pub dropped: LabelVars,
}

/// The input of `histogram_quantile` or `histogram_fraction`.
pub struct QuantileInput {
    pub le: Var,
    /// What the result is compared with, which makes a good edge for a bucket.
    pub limit: Option<f64>,
}

impl Requirements {
    /// Makes equal selectors read the same series, and gives a wider selector a series of its own.
    ///
    /// For example, beside `requests{code="500"}`, the selector `requests` gets a series with another code, so that the
    /// ratio of the two can be set.
    pub fn relate_leaves(&mut self) {
        let variables = &mut self.variables;
        for narrow in &self.leaves {
            let name = narrow.selector.metric_name();
            for wide in self.leaves.iter().filter(|wide| name.is_some() && wide.selector.metric_name() == name) {
                for (label, var) in &wide.labels {
                    if let Some(matcher) = variables.matchers(narrow.labels[label]).first().cloned()
                        && variables.matchers(*var).is_empty()
                        && variables.constrain(*var, matcher.negated())
                    {
                        variables.hint(*var, contrast_to(&matcher));
                    }
                }
            }
        }
        for (index, leaf) in self.leaves.iter().enumerate() {
            let Some(earlier) = self.leaves[..index].iter().find(|earlier| earlier.selector == leaf.selector) else {
                continue;
            };
            for (one, other) in earlier.labels.values().zip(leaf.labels.values()) {
                variables.unify(*one, *other);
            }
        }
    }
}

/// A value that reads well beside those that `matcher` accepts.
fn contrast_to(matcher: &Matcher) -> &'static str {
    match (matcher.accepts("200"), matcher.accepts("500") || matcher.accepts("400")) {
        (true, false) => "500",
        (false, true) => "200",
        _ => "other",
    }
}

impl Strategy {
    pub fn first(want: Want, recorded: Recorded) -> Self {
        Self { want, recorded, choices: BTreeMap::new(), flipped: None }
    }
}

impl Want {
    pub fn opposite(self) -> Self {
        match self {
            Self::Element => Self::NoElement,
            Self::NoElement | Self::AllClear => Self::Element,
        }
    }
}

impl Usage {
    /// How far back the selector looks.
    pub fn reach(self) -> Duration {
        self.offset + self.window
    }
}

impl Goal {
    /// A comparison without a margin has no element, and so fails.
    pub fn is_met_by(&self, margin: Option<f64>) -> bool {
        margin.is_some_and(|margin| self.comparison.holds(margin, 0.0)) == self.must_hold
    }
}

impl Role {
    /// The role of the series that `function` reads. Returns `None` if the function passes values on more or less
    /// unchanged.
    pub fn under(function: RangeFn) -> Option<Self> {
        match function {
            RangeFn::Rate | RangeFn::Increase | RangeFn::Irate => Some(Self::Counter),
            RangeFn::Resets => Some(Self::Resetting),
            RangeFn::Delta
            | RangeFn::Idelta
            | RangeFn::Changes
            | RangeFn::Deriv
            | RangeFn::PredictLinear
            | RangeFn::Mad
            | RangeFn::Stddev
            | RangeFn::Stdvar => Some(Self::Moving),
            RangeFn::Avg
            | RangeFn::Count
            | RangeFn::First
            | RangeFn::Last
            | RangeFn::Max
            | RangeFn::Min
            | RangeFn::Present
            | RangeFn::Quantile
            | RangeFn::Sum
            | RangeFn::DoubleExponentialSmoothing
            | RangeFn::TimeOfFirst
            | RangeFn::TimeOfLast
            | RangeFn::TimeOfMax
            | RangeFn::TimeOfMin => None,
        }
    }
}
