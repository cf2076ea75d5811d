//! One thing about a rule that can be changed, and the values to try for it.

use std::fmt;

use index_vec::IndexVec;

use crate::base::number;
use crate::base::time::Duration;

index_vec::define_index_type! {
    pub struct KnobId = u32;
}

/// For each knob, the place of one of its values.
pub type Choice = IndexVec<KnobId, usize>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KnobKind {
    Threshold,
    Window,
    For,
    KeepFiringFor,
    Latch,
    /// The fewest bad events on which the alert fires.
    Floor,
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Value {
    Number(f64),
    Length(Duration),
    Switch(bool),
}

pub struct Knob {
    pub kind: KnobKind,
    /// The values that the knob can take, in order.
    pub values: Vec<Value>,
    /// The place of the one that the rule has.
    pub present: usize,
}

impl KnobKind {
    pub const ALL: [Self; 6] =
        [Self::Threshold, Self::Window, Self::For, Self::KeepFiringFor, Self::Latch, Self::Floor];

    pub fn word(self) -> &'static str {
        match self {
            Self::Threshold => "threshold",
            Self::Window => "window",
            Self::For => "for",
            Self::KeepFiringFor => "keep_firing_for",
            Self::Latch => "latch",
            Self::Floor => "floor",
        }
    }
}

impl Knob {
    pub fn new(kind: KnobKind, present: Value, others: impl IntoIterator<Item = Value>) -> Self {
        let mut values: Vec<_> = others.into_iter().chain([present]).collect();
        values.sort_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
        values.dedup();
        Self { kind, present: values.partition_point(|value| *value < present), values }
    }

    pub fn present_value(&self) -> Value {
        self.values[self.present]
    }
}

/// Writes the value as a rule file does.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => f.write_str(&number::plain(*number)),
            Self::Length(length) => length.fmt(f),
            Self::Switch(is_on) => is_on.fmt(f),
        }
    }
}
