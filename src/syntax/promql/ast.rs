use std::sync::Arc;

use super::duration::DurationExpr;
use super::functions::Function;
use super::operators::{AggregateOp, Arithmetic, BinaryOp};
use super::recursion::recurse;
use super::value_type::ValueType;
use crate::base::diagnostic::Span;
use crate::base::labels::{Labels, METRIC_NAME, MatchOp, Matcher, name_one_histogram};
use crate::base::time::{Duration, Timestamp};

/// A node of the tree. Clones share their children.
#[derive(Clone, Debug)]
pub struct Expr {
    kind: Arc<ExprKind>,
    pub span: Span,
    pub value_type: ValueType,
    pub(super) height: usize,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    /// `14.4`, or `5m` for 300
    Number(f64),
    /// `"text"`
    String(String),
    /// `up{job="api"} offset 1h`
    Instant(Selector, Timing),
    /// `up[5m] anchored`
    Range(RangeSelector),
    /// `rate(x[5m])[1h:1m]`
    Subquery(Subquery),
    /// `(x)`
    Paren(Expr),
    /// `-x`
    Negate(Expr),
    /// `a / on (job) b`
    Binary(Binary),
    /// `sum by (job) (x)`
    Aggregate(Aggregate),
    /// `abs(x)`
    Call(&'static Function, Vec<Expr>),
}

/// The matchers of a selector, the metric name among them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Selector(pub Vec<Matcher>);

/// The `offset` and `@` modifiers, and `smoothed` on an instant selector.
#[derive(Clone, Debug, Default)]
pub struct Timing {
    pub offset: Option<DurationExpr>,
    pub at: Option<At>,
    pub sampling: Sampling,
}

/// How an instant selector gets its value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sampling {
    #[default]
    Latest,
    /// The value is interpolated between the samples on either side.
    Smoothed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum At {
    Time(Timestamp),
    Start,
    End,
}

#[derive(Clone, Debug)]
pub struct RangeSelector {
    pub selector: Selector,
    pub range: DurationExpr,
    pub edges: Edges,
    pub timing: Timing,
}

/// How a range selector treats the ends of its window.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Edges {
    Plain,
    Anchored,
    Smoothed,
}

#[derive(Clone, Debug)]
pub struct Subquery {
    pub expr: Expr,
    pub range: DurationExpr,
    pub step: Option<DurationExpr>,
    pub timing: Timing,
}

#[derive(Clone, Debug)]
pub struct Binary {
    pub op: BinaryOp,
    pub lhs: Expr,
    pub rhs: Expr,
    pub matching: Matching,
    pub fill: Fill,
}

/// `fill_left (0) fill_right (1)`: the value of an element that one side lacks.
#[derive(Clone, Copy, Debug, Default)]
pub struct Fill {
    pub left: Option<f64>,
    pub right: Option<f64>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Matching {
    /// `on (...)` is `By`, and `ignoring (...)` is `Without`.
    pub labels: Grouping,
    pub cardinality: Cardinality,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Cardinality {
    #[default]
    OneToOne,
    /// `group_left (extra)`
    ManyToOne(Vec<String>),
    /// `group_right (extra)`
    OneToMany(Vec<String>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Grouping {
    By(Vec<String>),
    Without(Vec<String>),
}

#[derive(Clone, Debug)]
pub struct Aggregate {
    pub op: AggregateOp,
    pub grouping: Grouping,
    pub parameter: Option<Expr>,
    pub expr: Expr,
}

impl Timing {
    pub fn offset_in_rule(&self) -> Duration {
        self.offset.as_ref().map(DurationExpr::in_rule).unwrap_or_default()
    }
}

impl Fill {
    pub fn is_given(self) -> bool {
        self.left.is_some() || self.right.is_some()
    }
}

impl Default for Grouping {
    fn default() -> Self {
        Self::Without(Vec::new())
    }
}

impl Grouping {
    pub fn names(&self) -> &[String] {
        let (Self::By(names) | Self::Without(names)) = self;
        names
    }

    pub fn keeps(&self, name: &str) -> bool {
        let listed = self.names().iter().any(|listed| listed == name);
        if matches!(self, Self::By(_)) { listed } else { !listed && name != METRIC_NAME }
    }

    /// The labels by which `labels` is grouped or matched.
    pub fn key(&self, labels: &Labels) -> Labels {
        labels.filtered(|name| self.keeps(name))
    }

    /// Keeps the labels that both this and `other` keep.
    pub fn narrowed(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::By(names), rest) | (rest, Self::By(names)) => {
                Self::By(names.iter().filter(|name| rest.keeps(name)).cloned().collect())
            }
            (Self::Without(some), Self::Without(more)) => {
                Self::Without(some.iter().chain(more.iter().filter(|name| !some.contains(name))).cloned().collect())
            }
        }
    }
}

impl Cardinality {
    /// The labels that `group_left` or `group_right` copies from the "one" side.
    pub fn copied_labels(&self) -> &[String] {
        match self {
            Self::OneToOne => &[],
            Self::ManyToOne(copied) | Self::OneToMany(copied) => copied,
        }
    }
}

impl Matching {
    pub fn uses_metric_name(&self) -> bool {
        self.labels.keeps(METRIC_NAME) || self.cardinality.copied_labels().iter().any(|name| name == METRIC_NAME)
    }
}

impl Binary {
    /// The operand whose labels the result takes, and then the other.
    pub fn many_and_one(&self) -> (&Expr, &Expr) {
        match self.matching.cardinality {
            Cardinality::OneToOne | Cardinality::ManyToOne(_) => (&self.lhs, &self.rhs),
            Cardinality::OneToMany(_) => (&self.rhs, &self.lhs),
        }
    }

    /// If one operand is a scalar, returns the other operand.
    pub fn beside_scalar(&self) -> Option<&Expr> {
        if self.rhs.is_scalar() {
            Some(&self.lhs)
        } else if self.lhs.is_scalar() {
            Some(&self.rhs)
        } else {
            None
        }
    }
}

impl Selector {
    /// Selects the series that have all these labels.
    pub fn of_pairs(pairs: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> Self {
        Self(pairs.into_iter().map(|(name, value)| Matcher::equal(name.as_ref(), value.as_ref())).collect())
    }

    /// The labels that `absent` gives in a rule: those that the selector pins to one value.
    pub fn pinned_labels(&self) -> Labels {
        // Prometheus keeps a label if its last matcher is its only `=`. The order is not the written one: Prometheus
        // sorts a rule's matchers as text, and its storage then moves the matchers that only exclude series to the end.
        let comes_later = |other: &Matcher| match other.op {
            MatchOp::Equal | MatchOp::Regex => true,
            MatchOp::NotEqual | MatchOp::NotRegex => other.accepts(""),
        };
        let is_last = |pin: &&Matcher| self.0.iter().filter(|it| it.name == pin.name && comes_later(it)).count() == 1;
        let pins = self.0.iter().filter(|matcher| matcher.op == MatchOp::Equal && matcher.name != METRIC_NAME);
        pins.filter(is_last).map(|pin| (&pin.name, &pin.value)).collect()
    }

    /// Whether the selector has two matchers on one label.
    pub fn repeats_a_label(&self) -> bool {
        (1..self.0.len()).any(|place| self.0[..place].iter().any(|earlier| earlier.name == self.0[place].name))
    }

    /// Whether the two selectors read the same histogram, one under its native name and one as classic buckets.
    pub fn reads_same_histogram_as(&self, other: &Self) -> bool {
        self.metric_name().zip(other.metric_name()).is_some_and(|(one, other)| name_one_histogram(one, other))
    }

    /// Whether the selector's matchers on the metric name accept `name`.
    pub fn accepts_name(&self, name: &str) -> bool {
        self.0.iter().all(|matcher| matcher.name != METRIC_NAME || matcher.accepts(name))
    }

    /// The same selector, for the metric `name`.
    pub fn renamed(&self, name: &str) -> Self {
        let others = self.0.iter().filter(|matcher| matcher.name != METRIC_NAME).cloned();
        Self([Matcher::equal(METRIC_NAME, name)].into_iter().chain(others).collect())
    }

    pub fn metric_name(&self) -> Option<&str> {
        let named = self.0.iter().find(|matcher| matcher.name == METRIC_NAME && matcher.op == MatchOp::Equal);
        named.map(|matcher| matcher.value.as_str())
    }

    pub fn matches(&self, labels: &Labels) -> bool {
        self.0.iter().all(|matcher| matcher.matches(labels))
    }

    /// Whether this is `other` plus, perhaps, more matchers.
    pub fn narrows(&self, other: &Self) -> bool {
        other.0.iter().all(|matcher| self.0.contains(matcher))
    }
}

impl Expr {
    pub fn new(kind: ExprKind, span: Span) -> Self {
        let value_type = match &kind {
            ExprKind::Number(_) => ValueType::Scalar,
            ExprKind::String(_) => ValueType::String,
            ExprKind::Instant(..) | ExprKind::Aggregate(_) => ValueType::Vector,
            ExprKind::Range(_) | ExprKind::Subquery(_) => ValueType::Matrix,
            ExprKind::Paren(inner) | ExprKind::Negate(inner) => inner.value_type,
            ExprKind::Binary(Binary { lhs, rhs, .. }) if lhs.is_scalar() && rhs.is_scalar() => ValueType::Scalar,
            ExprKind::Binary(_) => ValueType::Vector,
            ExprKind::Call(function, _) => function.returns,
        };
        let height = 1 + kind.children().map(|child| child.height).max().unwrap_or(0);
        Self { kind: Arc::new(kind), span, value_type, height }
    }

    pub fn kind(&self) -> &ExprKind {
        &self.kind
    }

    /// Identifies the node. Clones have the same address, and no other node has it while one of them lives.
    pub fn address(&self) -> usize {
        Arc::as_ptr(&self.kind).addr()
    }

    pub fn is_scalar(&self) -> bool {
        self.value_type == ValueType::Scalar
    }

    pub fn unparenthesized(&self) -> &Self {
        let mut expr = self;
        while let ExprKind::Paren(inner) = expr.kind() {
            expr = inner;
        }
        expr
    }

    pub fn as_string(&self) -> Option<&str> {
        match self.unparenthesized().kind() {
            ExprKind::String(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_binary(&self) -> Option<&Binary> {
        match self.unparenthesized().kind() {
            ExprKind::Binary(binary) => Some(binary),
            _ => None,
        }
    }

    /// The matchers of an instant or range selector.
    pub fn as_selector(&self) -> Option<&Selector> {
        match self.kind() {
            ExprKind::Instant(selector, _) | ExprKind::Range(RangeSelector { selector, .. }) => Some(selector),
            _ => None,
        }
    }

    /// The `offset` and `@` of a selector or a subquery.
    pub fn timing(&self) -> Option<&Timing> {
        match self.kind() {
            ExprKind::Instant(_, timing)
            | ExprKind::Range(RangeSelector { timing, .. })
            | ExprKind::Subquery(Subquery { timing, .. }) => Some(timing),
            _ => None,
        }
    }

    /// Whether this is a `smoothed` selector, which also reads the first sample after its time.
    pub fn is_smoothed(&self) -> bool {
        match self.kind() {
            ExprKind::Instant(_, timing) => timing.sampling == Sampling::Smoothed,
            ExprKind::Range(range) => range.edges == Edges::Smoothed,
            _ => false,
        }
    }

    /// The length of a range selector or a subquery.
    pub fn window(&self) -> Option<Duration> {
        match self.kind() {
            ExprKind::Range(RangeSelector { range, .. }) | ExprKind::Subquery(Subquery { range, .. }) => {
                Some(range.in_rule())
            }
            _ => None,
        }
    }

    /// The value of arithmetic on literals: `(14.4 * 0.001)`.
    pub fn constant(&self) -> Option<f64> {
        match self.unparenthesized().kind() {
            _ if !self.is_scalar() => None,
            ExprKind::Number(value) => Some(*value),
            ExprKind::Negate(inner) => recurse(|| inner.constant()).map(|value| -value),
            ExprKind::Binary(Binary { op: BinaryOp::Arithmetic(op), lhs, rhs, .. }) => {
                recurse(|| Some(op.apply(lhs.constant()?, rhs.constant()?)))
            }
            _ => None,
        }
    }

    /// Whether the expression divides, or reads a metric whose name suggests a recorded ratio.
    pub fn looks_like_ratio(&self) -> bool {
        let is_division =
            |node: &Self| node.as_binary().is_some_and(|binary| binary.op == BinaryOp::Arithmetic(Arithmetic::Div));
        let mut names = self.selectors().filter_map(Selector::metric_name);
        self.descendants().any(is_division)
            || names.any(|name| name.split([':', '_']).any(|word| word == "ratio" || word.starts_with("burn")))
    }

    /// This node and all below it, parents first and left to right.
    pub fn descendants(&self) -> impl Iterator<Item = &Self> {
        let mut stack = vec![self];
        std::iter::from_fn(move || {
            let expr = stack.pop()?;
            stack.extend(expr.kind().children().rev());
            Some(expr)
        })
    }

    pub fn selectors(&self) -> impl Iterator<Item = &Selector> {
        self.descendants().filter_map(Self::as_selector)
    }

    /// Copies the tree, replacing each outermost node for which `replace` returns a replacement.
    pub fn rewritten(&self, replace: &mut impl FnMut(&Self) -> Option<Self>) -> Self {
        if let Some(replacement) = replace(self) {
            return replacement;
        }
        let mut kind = self.kind().clone();
        let children = match &mut kind {
            ExprKind::Number(_) | ExprKind::String(_) | ExprKind::Instant(..) | ExprKind::Range(_) => {
                return self.clone();
            }
            ExprKind::Subquery(Subquery { expr, .. }) | ExprKind::Paren(expr) | ExprKind::Negate(expr) => vec![expr],
            ExprKind::Binary(Binary { lhs, rhs, .. }) => vec![lhs, rhs],
            ExprKind::Aggregate(Aggregate { parameter, expr, .. }) => parameter.iter_mut().chain([expr]).collect(),
            ExprKind::Call(_, arguments) => arguments.iter_mut().collect(),
        };
        for child in children {
            *child = recurse(|| child.rewritten(replace));
        }
        Self::new(kind, self.span)
    }
}

impl ExprKind {
    pub fn children(&self) -> impl DoubleEndedIterator<Item = &Expr> {
        let (first, rest): (_, &[Expr]) = match self {
            Self::Number(_) | Self::String(_) | Self::Instant(..) | Self::Range(_) => (None, &[]),
            Self::Subquery(Subquery { expr, .. }) | Self::Paren(expr) | Self::Negate(expr) => (Some(expr), &[]),
            Self::Binary(Binary { lhs, rhs, .. }) => (Some(lhs), std::slice::from_ref(rhs)),
            Self::Aggregate(Aggregate { parameter, expr, .. }) => (parameter.as_ref(), std::slice::from_ref(expr)),
            Self::Call(_, arguments) => (None, arguments),
        };
        first.into_iter().chain(rest)
    }
}
