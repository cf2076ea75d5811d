//! Computes each window from scratch, adding samples in Prometheus's order so that the rounding is the same.

use std::ops::Range;

use multiversion::multiversion;

use crate::base::float::{CompensatedSum, Variance};

/// How many windows are computed at once: enough to fill the widest vector units.
pub const LANES: usize = 32;

pub struct StepWindow {
    pub step: usize,
    pub window: Range<usize>,
}

/// An accumulator over the samples of a window.
pub trait Running: Copy {
    fn plus(self, value: f64) -> Self;

    fn side_by_side(lanes: &Lanes<'_>) -> [Self; LANES];
}

/// Calls `finish` with each step and its window's result. `LANES` windows are computed at once, and windows with the
/// same start share their common prefix.
pub fn afresh<R: Running>(values: &[f64], mut steps: Vec<StepWindow>, mut finish: impl FnMut(&StepWindow, R)) {
    steps.sort_by_key(|it| (it.window.start, it.window.end));
    let by_start: Vec<_> = steps.chunk_by(|a, b| a.window.start == b.window.start).collect();
    for batch in by_start.chunks(LANES) {
        // One or two windows are not worth vector instructions.
        let len = if batch.len() > 2 { batch.iter().map(|alike| alike[0].window.len()).min().unwrap_or(0) } else { 0 };
        let starts = std::array::from_fn(|lane| batch[lane.min(batch.len() - 1)][0].window.start);
        let begun = R::side_by_side(&Lanes::new(values, starts, batch.len(), len));
        for (alike, mut running) in batch.iter().zip(begun) {
            let mut taken = alike[0].window.start + len;
            for step in *alike {
                for value in &values[taken..step.window.end] {
                    running = running.plus(*value);
                }
                taken = step.window.end;
                finish(step, running);
            }
        }
    }
}

/// The `len` values from each of `starts`.
pub struct Lanes<'a> {
    values: &'a [f64],
    starts: [usize; LANES],
    /// Whether each lane that is in use starts one sample after the lane before.
    are_neighbours: bool,
    pub len: usize,
}

impl<'a> Lanes<'a> {
    /// Only the first `in_use` lanes will be looked at.
    pub fn new(values: &'a [f64], starts: [usize; LANES], in_use: usize, len: usize) -> Self {
        let are_neighbours = (0..in_use).all(|lane| starts[lane] == starts[0] + lane);
        Self { values, starts, are_neighbours, len }
    }

    #[inline(always)]
    pub fn at(&self, offset: usize) -> [f64; LANES] {
        match self.values[self.starts[0] + offset..].first_chunk() {
            Some(terms) if self.are_neighbours => *terms,
            _ => self.starts.map(|start| self.values[start + offset]),
        }
    }
}

/// A [`CompensatedSum`] without its error, at a seventh of the arithmetic.
impl Running for f64 {
    fn plus(self, value: f64) -> Self {
        self + value
    }

    fn side_by_side(lanes: &Lanes<'_>) -> [Self; LANES] {
        plain_sums(lanes)
    }
}

impl Running for CompensatedSum {
    fn plus(self, value: f64) -> Self {
        Self::plus(self, value)
    }

    fn side_by_side(lanes: &Lanes<'_>) -> [Self; LANES] {
        compensated_sums(lanes)
    }
}

impl Running for Variance {
    fn plus(self, value: f64) -> Self {
        Self::plus(self, value)
    }

    fn side_by_side(lanes: &Lanes<'_>) -> [Self; LANES] {
        variances(lanes)
    }
}

/// A sum for each lane, as columns so that loops over them vectorise.
#[derive(Default)]
pub struct Sums {
    sums: [f64; LANES],
    errors: [f64; LANES],
}

impl Sums {
    #[inline(always)]
    pub fn get(&self, lane: usize) -> CompensatedSum {
        CompensatedSum { sum: self.sums[lane], error: self.errors[lane] }
    }

    #[inline(always)]
    pub fn set(&mut self, lane: usize, total: CompensatedSum) {
        self.sums[lane] = total.sum;
        self.errors[lane] = total.error;
    }
}

#[multiversion(targets = "simd")]
fn plain_sums(lanes: &Lanes<'_>) -> [f64; LANES] {
    let mut sums = [0.0; LANES];
    for offset in 0..lanes.len {
        for (sum, term) in sums.iter_mut().zip(lanes.at(offset)) {
            *sum += term;
        }
    }
    sums
}

#[multiversion(targets = "simd")]
fn compensated_sums(lanes: &Lanes<'_>) -> [CompensatedSum; LANES] {
    let mut sums = Sums::default();
    for offset in 0..lanes.len {
        for (lane, term) in lanes.at(offset).iter().enumerate() {
            sums.set(lane, sums.get(lane).plus(*term));
        }
    }
    std::array::from_fn(|lane| sums.get(lane))
}

#[multiversion(targets = "simd")]
fn variances(lanes: &Lanes<'_>) -> [Variance; LANES] {
    let mut means = Sums::default();
    let mut squares = Sums::default();
    for offset in 0..lanes.len {
        for (lane, value) in lanes.at(offset).iter().enumerate() {
            let next =
                Variance { count: offset as f64, mean: means.get(lane), squares: squares.get(lane) }.plus(*value);
            means.set(lane, next.mean);
            squares.set(lane, next.squares);
        }
    }
    std::array::from_fn(|lane| Variance { count: lanes.len as f64, mean: means.get(lane), squares: squares.get(lane) })
}
