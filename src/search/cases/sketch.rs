//! What series an expression needs in order to have an element, or none, before any label or number is chosen.

use std::collections::BTreeMap;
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

/// One of the ways in which an expression can come out as it should.
#[derive(Clone, PartialEq)]
pub struct Way {
    pub want: Want,
    pub recorded: Recorded,
    /// The option taken at each fork, by the address of its node. The default is the first.
    pub choices: BTreeMap<usize, usize>,
    /// The address of a node that is to come out the other way, so that the whole only just does not.
    pub flipped: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Want {
    Element,
    NoElement,
    /// Every condition false, which is what lets go of a latch.
    AllClear,
}

/// What is done about a selector that reads a recorded metric.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Recorded {
    Followed,
    /// It is given series, as if it were scraped.
    Given,
}

/// A node at which there are several options.
pub struct Fork {
    pub address: usize,
    pub options: usize,
}

#[derive(Default)]
pub struct Sketch {
    pub variables: Variables,
    pub leaves: Vec<Leaf>,
    /// Inner ones first.
    pub goals: IndexVec<GoalId, Goal>,
    pub aggregations: Vec<Aggregation>,
    pub histograms: Vec<QuantileInput>,
    pub forks: Vec<Fork>,
    /// The recording rules that it passes through.
    pub followed: Vec<RuleId>,
    /// The nodes of the rule's own expression that are worth flipping.
    pub operands: Vec<Operand>,
    /// The nodes that have to have an element, inner ones first.
    pub needed: Vec<Site>,
    /// Why this way cannot work, whatever the numbers.
    pub conflict: Option<Conflict>,
}

/// A part of one rule's expression.
#[derive(Clone)]
pub struct Site {
    pub rule: RuleId,
    pub node: Expr,
}

/// Of `and`, `unless` or `absent`.
#[derive(Clone)]
pub struct Operand {
    pub site: Site,
    /// Whether it is to have an element.
    pub is_needed: bool,
}

pub struct Conflict {
    pub site: Site,
    pub kind: ConflictKind,
}

pub enum ConflictKind {
    /// The selector's matchers on this label exclude each other, or what a recording rule gives it.
    Matchers(String),
    /// The operator's two sides cannot agree on this label.
    Sides(String),
    TooLarge,
}

/// A selector that reads given series.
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
    /// Whether other values are measured against it, so that it is best left large and round.
    pub is_reference: bool,
    /// By `topk` or `bottomk`, whose ties promtool breaks at random.
    pub is_ranked: bool,
    /// Of all the nodes above it together.
    pub offset: Duration,
    pub window: Duration,
    /// The nearest window above it.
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
    /// Either kind too, but a test in which the bound is no edge draws a warning.
    OfSlo {
        bound: f64,
    },
}

/// Later ones ask more of a series.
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
    pub site: Site,
    /// Its left side less its right.
    pub margin: Expr,
    pub comparison: Comparison,
    pub limit: Option<f64>,
    pub must_hold: bool,
    /// Among the sketch's.
    pub leaves: Range<usize>,
}

/// An aggregation, which can be given more than one member.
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

impl Sketch {
    /// One selector reads the same series wherever it is written. But beside `requests{code="500"}`, a selector of all
    /// requests gets a series of its own, with another code, so that their ratio can be set.
    pub fn relate_leaves(&mut self) {
        let variables = &mut self.variables;
        for narrow in &self.leaves {
            let name = narrow.selector.metric_name();
            for wide in self.leaves.iter().filter(|wide| name.is_some() && wide.selector.metric_name() == name) {
                for (label, var) in &wide.labels {
                    if let (Some(matcher), []) =
                        (variables.matchers(narrow.labels[label]).first().cloned(), variables.matchers(*var))
                        && variables.constrain(*var, matcher.negated())
                    {
                        variables.hint(*var, contrast_to(&matcher));
                    }
                }
            }
        }
        for (place, leaf) in self.leaves.iter().enumerate() {
            let Some(earlier) = self.leaves[..place].iter().find(|earlier| earlier.selector == leaf.selector) else {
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

impl Way {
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
    /// How far back it looks.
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
    /// `None` for a function that passes the values on, more or less as they are.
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
