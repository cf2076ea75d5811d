//! `quantile_over_time`, from the few samples that rank near the quantile. The others are only counted.

use std::ops::Range;

use super::bounds::Windows;
use crate::base::float::{self, Position};
use crate::run::eval::row::RowMut;

/// If more than one sample in this many changes between steps, computing the window from scratch is faster.
const SAMPLES_PER_CHANGE: usize = 4;

/// Orders as Prometheus ranks floats, with NaN lowest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Key(i64);

impl Key {
    const NAN: Self = Self(i64::MIN);

    #[inline]
    fn of(value: f64) -> Self {
        if value.is_nan() { Self::NAN } else { Self(flip_negative(value.to_bits() as i64)) }
    }

    /// The float that the key stands for. The lowest key gives NaN.
    fn value(self) -> f64 {
        f64::from_bits(flip_negative(self.0) as u64)
    }
}

/// The bits of negative floats rise as the floats fall. This is its own inverse.
#[inline]
fn flip_negative(bits: i64) -> i64 {
    if bits < 0 { bits ^ i64::MAX } else { bits }
}

/// A window's samples, split at the keys `low` and `high`. Only those strictly between the two are stored. The rest are
/// counted, since any number of samples may equal either key.
struct Band {
    window: Range<usize>,
    low: Key,
    high: Key,
    below: usize,
    at_low: usize,
    /// The keys strictly between `low` and `high`, ascending.
    between: Vec<Key>,
    at_high: usize,
}

impl Band {
    /// Builds a band around `rank`, in time linear in the window. The band is usable until the quantile has drifted by
    /// `reach` ranks.
    fn around(rank: usize, values: &[f64], window: Range<usize>) -> Self {
        let mut keys: Vec<_> = values[window.clone()].iter().map(|value| Key::of(*value)).collect();
        let reach = 4 * keys.len().isqrt();
        let first = rank.saturating_sub(reach);
        let last = (rank + reach).min(keys.len() - 1);
        let (lower, &mut high, higher) = keys.select_nth_unstable(last);
        let low = if first < last { *lower.select_nth_unstable(first).1 } else { high };
        let mut between: Vec<_> = lower[first..].iter().copied().filter(|key| low < *key && *key < high).collect();
        between.sort_unstable();
        let below = lower[..first].iter().filter(|key| **key < low).count();
        let not_above = last + 1 + higher.iter().filter(|key| **key == high).count();
        let at_low = if low == high { not_above } else { lower.iter().filter(|key| **key <= low).count() } - below;
        let at_high = not_above - below - at_low - between.len();
        Self { window, low, high, below, at_low, between, at_high }
    }

    fn slide_to(&mut self, values: &[f64], window: Range<usize>) {
        for value in &values[self.window.end..window.end] {
            self.insert(Key::of(*value));
        }
        for value in &values[self.window.start..window.start] {
            self.remove(Key::of(*value));
        }
        self.window = window;
    }

    fn insert(&mut self, key: Key) {
        self.below += usize::from(key < self.low);
        if key == self.low {
            self.at_low += 1;
        } else if key == self.high {
            self.at_high += 1;
        } else if (self.low < key) & (key < self.high) {
            self.between.insert(self.between.partition_point(|held| *held <= key), key);
        }
    }

    fn remove(&mut self, key: Key) {
        self.below -= usize::from(key < self.low);
        if key == self.low {
            self.at_low -= 1;
        } else if key == self.high {
            self.at_high -= 1;
        } else if (self.low < key) & (key < self.high) {
            self.between.remove(self.between.partition_point(|held| *held <= key) - 1);
        }
    }

    fn at(&self, rank: usize) -> Option<f64> {
        let key = match rank.checked_sub(self.below)?.checked_sub(self.at_low) {
            None => self.low,
            Some(place) if place < self.between.len() => self.between[place],
            Some(place) if place < self.between.len() + self.at_high => self.high,
            Some(_) => return None,
        };
        Some(key.value())
    }

    fn quantile(&self, position: Position) -> Option<f64> {
        Some(position.interpolate(self.at(position.lower)?, self.at(position.upper)?))
    }
}

/// `quantiles` has the quantile to take at each step.
pub fn quantile(values: &[f64], windows: &Windows, quantiles: &[f64], out: &mut RowMut<'_>) {
    let mut band: Option<Band> = None;
    let mut previous = 0..0;
    let mut scratch = Vec::new();
    let mut has_both_zeros = None;
    for (step, window) in windows.ranges().enumerate() {
        if window.is_empty() {
            continue;
        }
        let position = match Position::of(quantiles[step], window.len()) {
            Ok(position) => position,
            Err(value) => {
                out.set(step, value);
                continue;
            }
        };
        let changes = (window.start - previous.start) + (window.end - previous.end);
        let is_first_of_many = previous.is_empty() && windows.slides && step + 1 < quantiles.len();
        previous = window.clone();
        let mut found = None;
        if is_first_of_many || changes * SAMPLES_PER_CHANGE <= window.len() {
            if let Some(band) = &mut band {
                band.slide_to(values, window.clone());
                found = band.quantile(position);
            }
            if found.is_none() {
                found = band.insert(Band::around(position.lower, values, window.clone())).quantile(position);
            }
        } else {
            band = None;
        }
        // The two zeros rank alike, so which of them is found depends on the order of the samples.
        if found == Some(0.0) && *has_both_zeros.get_or_insert_with(|| both_zeros_in(&values[windows.touched()])) {
            found = None;
        }
        let afresh = || {
            values[window].clone_into(&mut scratch);
            float::quantile(quantiles[step], &mut scratch)
        };
        out.set(step, found.unwrap_or_else(afresh));
    }
}

fn both_zeros_in(values: &[f64]) -> bool {
    let has = |zero: f64| values.iter().any(|value| value.to_bits() == zero.to_bits());
    has(-0.0) && has(0.0)
}
