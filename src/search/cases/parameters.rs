//! The numbers that define a layout's series, as parameters that the search changes one at a time.

use std::collections::BTreeMap;

use super::boundary::Numbers;
use super::curve::{Curve, Line, Piece};
use super::layout::{Absence, BucketsId, DimensionId, Layout, MAX_MEMBERS, SourceId};
use super::requirements::{Goal, Role};
use super::scenario::{FIRST_EDGE, Scenario};
use crate::base::labels::BUCKET_BOUND;
use crate::base::number::{plain, tidy};
use crate::base::time::Duration;

const MAGNITUDES: [f64; 14] = [0.0, 1e-6, 1e-3, 0.01, 0.1, 1.0, 2.0, 10.0, 100.0, 1e3, 1e4, 1e6, 1e9, 1e12];
/// Up to here, adding 1 to a value changes it.
const LARGEST: f64 = 1e15;
const COUNTS: [f64; 9] = [1.0, 2.0, 3.0, 4.0, 5.0, 10.0, 30.0, 100.0, MAX_MEMBERS as f64];
/// The default for a divisor. A value divided by 100 reads as a percentage.
const REFERENCE_VALUE: f64 = 100.0;

/// One number of the input series that the search can change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Parameter {
    /// The first value.
    Level(Slot),
    /// The change from one sample to the next.
    Slope(Slot),
    /// 1 if the series is there, and 0 if not.
    Given(Slot),
    Members(DimensionId),
    /// The upper bound of a histogram's first bucket. The other buckets end at twice this bound and at infinity.
    FirstEdge(BucketsId),
}

/// Some of a source's samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot {
    pub source: SourceId,
    pub part: Part,
    pub phase: Phase,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    /// The source's first series. For a histogram, the count of all observations.
    Main,
    /// The source's other series. By default they have the same values as the first.
    Others,
    FirstBucket,
    /// The first bucket of the other series. By default it is that of the first series.
    OthersFirstBucket,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Initial,
    /// From `Timing::change` on. By default a series continues as before.
    Changed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timing {
    /// The time between samples.
    pub interval: Duration,
    /// When the series change, for an expression that compares the present with the past.
    pub change: Option<Duration>,
    /// The time from which the expression must have the wanted result.
    pub onset: Duration,
}

/// A value for every parameter. A parameter that has not been set has a default.
#[derive(Clone, Debug)]
pub struct Assignment {
    pub timing: Timing,
    explicit_values: BTreeMap<Parameter, f64>,
}

impl Parameter {
    pub fn numbers(self) -> Numbers {
        match self {
            Self::Given(_) | Self::Members(_) => Numbers::Whole,
            Self::Level(_) | Self::Slope(_) | Self::FirstEdge(_) => Numbers::Decimal,
        }
    }

    fn at(self, slot: Slot) -> Self {
        match self {
            Self::Level(_) => Self::Level(slot),
            Self::Slope(_) => Self::Slope(slot),
            Self::Given(_) => Self::Given(slot),
            Self::Members(_) | Self::FirstEdge(_) => self,
        }
    }

    /// The same parameter for the source's other series.
    pub fn of_others(self) -> Option<Self> {
        match self {
            Self::Level(slot) | Self::Slope(slot) if slot.part == Part::Main => {
                Some(self.at(Slot { part: Part::Others, ..slot }))
            }
            Self::Level(_) | Self::Slope(_) | Self::Given(_) | Self::Members(_) | Self::FirstEdge(_) => None,
        }
    }
}

impl Assignment {
    pub fn new(timing: Timing) -> Self {
        Self { timing, explicit_values: BTreeMap::new() }
    }

    pub fn with(&self, parameter: Parameter, value: f64) -> Self {
        let mut other = self.clone();
        other.explicit_values.insert(parameter, value);
        other
    }

    pub fn get(&self, layout: &Layout, parameter: Parameter) -> f64 {
        if let Some(value) = self.explicit_values.get(&parameter) {
            return *value;
        }
        match parameter {
            Parameter::Level(slot) => self.default_level(layout, slot),
            Parameter::Slope(slot) => self.default_slope(layout, slot),
            Parameter::Given(Slot { source, phase, .. }) => match (layout.sources[source].absence, phase) {
                _ if self.timing.change.is_none() => 1.0,
                (Some(Absence::Earlier), Phase::Initial) | (Some(Absence::Later), Phase::Changed) => 0.0,
                (Some(_) | None, _) => 1.0,
            },
            Parameter::Members(_) => 1.0,
            Parameter::FirstEdge(buckets) => tidy(layout.first_edges[buckets]),
        }
    }

    /// The values to try first, ascending. Values outside their range make no sense for the parameter.
    pub fn probe_values(&self, layout: &Layout, parameter: Parameter) -> Vec<f64> {
        let slot = match parameter {
            Parameter::Given(_) => return vec![0.0, 1.0],
            Parameter::Members(_) => return COUNTS.to_vec(),
            Parameter::FirstEdge(_) => return MAGNITUDES[1..].to_vec(),
            Parameter::Level(slot) | Parameter::Slope(slot) => slot,
        };
        let source = &layout.sources[slot.source];
        let of_part = |part| self.get(layout, parameter.at(Slot { part, ..slot }));
        let (least, most) = match slot.part {
            Part::FirstBucket => (0.0, of_part(Part::Main)),
            Part::OthersFirstBucket => (0.0, of_part(Part::Others)),
            Part::Others if source.buckets.is_some() => (of_part(Part::OthersFirstBucket), LARGEST),
            Part::Main if source.buckets.is_some() => (of_part(Part::FirstBucket), LARGEST),
            _ if source.role == Role::Counter => (0.0, LARGEST),
            Part::Main | Part::Others => (-LARGEST, LARGEST),
        };
        let all = MAGNITUDES[1..].iter().rev().map(|size| -size).chain(MAGNITUDES);
        [least].into_iter().chain(all.filter(|value| least < *value && *value < most)).chain([most]).collect()
    }

    fn default_level(&self, layout: &Layout, slot: Slot) -> f64 {
        let source = &layout.sources[slot.source];
        match (slot.part, slot.phase, source.role) {
            (Part::Others, ..) => self.get(layout, Parameter::Level(Slot { part: Part::Main, ..slot })),
            (Part::OthersFirstBucket, ..) => {
                self.get(layout, Parameter::Level(Slot { part: Part::FirstBucket, ..slot }))
            }
            (_, Phase::Changed, _) => {
                let line = self.line(layout, Slot { phase: Phase::Initial, ..slot });
                tidy(line.first + line.slope * self.change_index() as f64)
            }
            (Part::FirstBucket, ..) | (_, _, Role::Counter) => 0.0,
            (_, _, Role::Resetting) => 10.0 * REFERENCE_VALUE,
            _ if source.is_reference || source.buckets.is_some() => REFERENCE_VALUE,
            (Part::Main, Phase::Initial, Role::Gauge | Role::Moving) => 1.0,
        }
    }

    fn default_slope(&self, layout: &Layout, slot: Slot) -> f64 {
        let source = &layout.sources[slot.source];
        let one_a_second = self.timing.interval.seconds();
        match (slot.part, slot.phase, source.role) {
            (Part::Others, ..) => self.get(layout, Parameter::Slope(Slot { part: Part::Main, ..slot })),
            (Part::OthersFirstBucket, ..) => {
                self.get(layout, Parameter::Slope(Slot { part: Part::FirstBucket, ..slot }))
            }
            (_, Phase::Changed, _) => self.get(layout, Parameter::Slope(Slot { phase: Phase::Initial, ..slot })),
            (Part::FirstBucket, ..) | (_, _, Role::Gauge | Role::Moving) => 0.0,
            (_, _, Role::Resetting) => -1.0,
            (_, _, Role::Counter) if source.is_reference || source.buckets.is_some() => REFERENCE_VALUE * one_a_second,
            (_, _, Role::Counter) => one_a_second,
        }
    }

    fn line(&self, layout: &Layout, slot: Slot) -> Line {
        Line { first: self.get(layout, Parameter::Level(slot)), slope: self.get(layout, Parameter::Slope(slot)) }
    }

    fn change_index(&self) -> usize {
        self.timing.change.unwrap_or_default().steps_of(self.timing.interval)
    }

    /// The phases of the series, latest first.
    fn phases(&self) -> &'static [Phase] {
        if self.timing.change.is_some() { &[Phase::Changed, Phase::Initial] } else { &[Phase::Initial] }
    }

    /// The parameters that affect a goal, in the order in which a person would try them.
    pub fn parameters(&self, layout: &Layout, goal: &Goal) -> Vec<Parameter> {
        self.parameters_of(layout, layout.source_of_leaf[goal.leaves.clone()].iter().flatten().copied().collect())
    }

    pub fn parameters_of(&self, layout: &Layout, mut sources: Vec<SourceId>) -> Vec<Parameter> {
        sources.sort_by_key(|id| (layout.sources[*id].is_reference, *id));
        sources.dedup();
        let mut usual = Vec::new();
        let mut structural = Vec::new();
        let mut unusual = Vec::new();
        for id in sources {
            let source = &layout.sources[id];
            for &phase in self.phases() {
                let slot = |part| Slot { source: id, part, phase };
                let [first, second] = match source.role {
                    Role::Gauge => [Parameter::Level, Parameter::Slope],
                    Role::Moving | Role::Counter | Role::Resetting => [Parameter::Slope, Parameter::Level],
                };
                if source.buckets.is_some() {
                    usual.push(first(slot(Part::FirstBucket)));
                }
                usual.push(first(slot(Part::Main)));
                if source.dimensions.iter().any(|it| self.get(layout, Parameter::Members(*it)) > 1.0) {
                    usual.push(first(slot(Part::Others)));
                }
                // A counter's level affects a rate only through rounding errors.
                if source.role != Role::Counter || source.is_read_as_gauge {
                    unusual.push(second(slot(Part::Main)));
                }
                if phase == Phase::Changed {
                    unusual.push(Parameter::Given(slot(Part::Main)));
                }
            }
            structural.extend(source.dimensions.iter().map(|dimension| Parameter::Members(*dimension)));
            if !source.has_fixed_edges {
                structural.extend(source.buckets.map(Parameter::FirstEdge));
            }
        }
        structural.sort();
        structural.dedup();
        [usual, structural, unusual].concat()
    }

    pub fn scenario(&self, layout: &Layout, end: Duration) -> Scenario {
        let mut series = BTreeMap::new();
        for (id, source) in layout.sources.iter_enumerated() {
            let members = layout.members(id, |dimension| self.get(layout, Parameter::Members(dimension)) as usize);
            for (index, labels) in members.into_iter().enumerate() {
                let mut all = self.curve(layout, id, if index == 0 { Part::Main } else { Part::Others });
                if source.is_ranked && index > 0 {
                    all.scale(1.0 + index as f64 / 1000.0);
                }
                let Some(buckets) = source.buckets else {
                    series.insert(labels, all);
                    continue;
                };
                let edge = self.get(layout, Parameter::FirstEdge(buckets));
                let first_bucket =
                    self.curve(layout, id, if index == 0 { Part::FirstBucket } else { Part::OthersFirstBucket });
                if source.is_native {
                    series.insert(labels.with([(FIRST_EDGE, plain(edge))]), first_bucket);
                    series.insert(labels, all);
                    continue;
                }
                series.insert(labels.with([(BUCKET_BOUND, plain(edge))]), first_bucket);
                series.insert(labels.with([(BUCKET_BOUND, plain(tidy(2.0 * edge)))]), all.clone());
                series.insert(labels.with([(BUCKET_BOUND, "+Inf")]), all);
            }
        }
        Scenario { interval: self.timing.interval, end, series, reset: None }
    }

    fn curve(&self, layout: &Layout, source: SourceId, part: Part) -> Curve {
        let mut pieces = Vec::new();
        for &phase in self.phases().iter().rev() {
            let is_given = self.get(layout, Parameter::Given(Slot { source, part: Part::Main, phase })) > 0.0;
            let from = if phase == Phase::Changed { self.change_index() } else { 0 };
            pieces.push(Piece { from, line: is_given.then(|| self.line(layout, Slot { source, part, phase })) });
        }
        Curve { is_counter: layout.sources[source].role == Role::Counter, pieces }
    }
}
