//! The binary and aggregation operators: their spellings, precedence and arithmetic.

use crate::base::histogram::Kept;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Arithmetic(Arithmetic),
    /// `a > b`: drops the elements that fail.
    Filter(Comparison),
    /// `a > bool b`: gives 1 or 0.
    Bool(Comparison),
    Set(SetOp),
    /// `h </ 0.3`: the part of a native histogram on one side of a limit.
    Trim(Kept),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arithmetic {
    Add,
    Sub,
    Mul,
    Div,
    Mod,
    Pow,
    Atan2,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    Equal,
    NotEqual,
    Greater,
    GreaterOrEqual,
    Less,
    LessOrEqual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SetOp {
    And,
    Or,
    Unless,
}

impl BinaryOp {
    /// Longer spellings come before their prefixes.
    pub(super) const SPELLINGS: [(&str, Self); 18] = [
        ("+", Self::Arithmetic(Arithmetic::Add)),
        ("-", Self::Arithmetic(Arithmetic::Sub)),
        ("*", Self::Arithmetic(Arithmetic::Mul)),
        ("/", Self::Arithmetic(Arithmetic::Div)),
        ("%", Self::Arithmetic(Arithmetic::Mod)),
        ("^", Self::Arithmetic(Arithmetic::Pow)),
        ("atan2", Self::Arithmetic(Arithmetic::Atan2)),
        ("==", Self::Filter(Comparison::Equal)),
        ("!=", Self::Filter(Comparison::NotEqual)),
        ("</", Self::Trim(Kept::Below)),
        (">/", Self::Trim(Kept::Above)),
        (">=", Self::Filter(Comparison::GreaterOrEqual)),
        (">", Self::Filter(Comparison::Greater)),
        ("<=", Self::Filter(Comparison::LessOrEqual)),
        ("<", Self::Filter(Comparison::Less)),
        ("and", Self::Set(SetOp::And)),
        ("or", Self::Set(SetOp::Or)),
        ("unless", Self::Set(SetOp::Unless)),
    ];

    /// The operator's spelling, without `bool`.
    pub fn symbol(self) -> &'static str {
        let plain = if let Self::Bool(comparison) = self { Self::Filter(comparison) } else { self };
        Self::SPELLINGS.iter().find(|(_, op)| *op == plain).map_or("", |(symbol, _)| symbol)
    }

    /// Whether the result has the metric name of the operand whose labels it takes.
    pub fn keeps_name(self) -> bool {
        matches!(self, Self::Filter(_) | Self::Set(_) | Self::Trim(_))
    }

    pub fn precedence(self) -> u8 {
        match self {
            Self::Set(SetOp::Or) => 1,
            Self::Set(SetOp::And | SetOp::Unless) => 2,
            Self::Filter(_) | Self::Bool(_) | Self::Trim(_) => 3,
            Self::Arithmetic(Arithmetic::Add | Arithmetic::Sub) => 4,
            Self::Arithmetic(Arithmetic::Mul | Arithmetic::Div | Arithmetic::Mod | Arithmetic::Atan2) => 5,
            Self::Arithmetic(Arithmetic::Pow) => Self::POWER_PRECEDENCE,
        }
    }

    pub(super) const POWER_PRECEDENCE: u8 = 6;

    fn is_right_associative(self) -> bool {
        self == Self::Arithmetic(Arithmetic::Pow)
    }

    /// The least precedence that the left operand can have without parentheses.
    pub(super) fn left_operand_precedence(self) -> u8 {
        if self.is_right_associative() { self.precedence() + 1 } else { self.precedence() }
    }

    /// The least precedence that the right operand can have without parentheses.
    pub(super) fn right_operand_precedence(self) -> u8 {
        if self.is_right_associative() { self.precedence() } else { self.precedence() + 1 }
    }
}

impl Arithmetic {
    #[inline]
    pub fn apply(self, lhs: f64, rhs: f64) -> f64 {
        match self {
            Self::Add => lhs + rhs,
            Self::Sub => lhs - rhs,
            Self::Mul => lhs * rhs,
            Self::Div => lhs / rhs,
            Self::Mod => lhs % rhs,
            Self::Pow => crate::base::float::pow(lhs, rhs),
            Self::Atan2 => libm::atan2(lhs, rhs),
        }
    }
}

impl Comparison {
    #[inline]
    pub fn holds(self, lhs: f64, rhs: f64) -> bool {
        match self {
            Self::Equal => lhs == rhs,
            Self::NotEqual => lhs != rhs,
            Self::Greater => lhs > rhs,
            Self::GreaterOrEqual => lhs >= rhs,
            Self::Less => lhs < rhs,
            Self::LessOrEqual => lhs <= rhs,
        }
    }

    /// The comparison that says the same with its operands exchanged.
    pub fn mirrored(self) -> Self {
        match self {
            Self::Greater => Self::Less,
            Self::GreaterOrEqual => Self::LessOrEqual,
            Self::Less => Self::Greater,
            Self::LessOrEqual => Self::GreaterOrEqual,
            Self::Equal | Self::NotEqual => self,
        }
    }

    /// The comparison that holds for the numbers for which this one fails.
    pub fn negated(self) -> Self {
        match self {
            Self::Equal => Self::NotEqual,
            Self::NotEqual => Self::Equal,
            Self::Greater => Self::LessOrEqual,
            Self::GreaterOrEqual => Self::Less,
            Self::Less => Self::GreaterOrEqual,
            Self::LessOrEqual => Self::Greater,
        }
    }

    pub fn symbol(self) -> &'static str {
        BinaryOp::Filter(self).symbol()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AggregateOp {
    Sum,
    Avg,
    Min,
    Max,
    Count,
    Group,
    Stddev,
    Stdvar,
    Topk,
    Bottomk,
    Quantile,
    CountValues,
    Limitk,
    LimitRatio,
}

impl AggregateOp {
    const SPELLINGS: [(&str, Self); 14] = [
        ("sum", Self::Sum),
        ("avg", Self::Avg),
        ("min", Self::Min),
        ("max", Self::Max),
        ("count", Self::Count),
        ("group", Self::Group),
        ("stddev", Self::Stddev),
        ("stdvar", Self::Stdvar),
        ("topk", Self::Topk),
        ("bottomk", Self::Bottomk),
        ("quantile", Self::Quantile),
        ("count_values", Self::CountValues),
        ("limitk", Self::Limitk),
        ("limit_ratio", Self::LimitRatio),
    ];

    pub(super) fn named(word: &str) -> Option<Self> {
        Self::SPELLINGS.iter().find(|(name, _)| name.eq_ignore_ascii_case(word)).map(|(_, op)| *op)
    }

    pub(super) fn names() -> impl Iterator<Item = &'static str> {
        Self::SPELLINGS.iter().map(|(name, _)| *name)
    }

    pub fn name(self) -> &'static str {
        Self::SPELLINGS.iter().find(|(_, op)| *op == self).map_or("", |(name, _)| name)
    }

    /// Whether the operator picks among its input's elements instead of combining them.
    pub fn selects(self) -> bool {
        matches!(self, Self::Topk | Self::Bottomk | Self::Limitk | Self::LimitRatio)
    }

    pub(super) fn takes_parameter(self) -> bool {
        self.selects() || matches!(self, Self::Quantile | Self::CountValues)
    }
}
