//! Finds the value of one number at which a comparison changes its result, and rounds that value to be easy to read.

use rustc_hash::FxHashMap;

use crate::base::number::tidy;
use crate::syntax::promql::Comparison;

const MAX_BISECTIONS: usize = 48;
const MAX_DECIMALS: i32 = 9;
const READABLE_DIGITS: f64 = 5.0;
/// A margin this much smaller than its limit is a rounding error, on which no test should rest.
const NOISE: f64 = 1e-9;
/// A margin this much smaller than its limit is narrower than a mutant's change of it.
const NEAR: f64 = 0.04;
/// The largest value to suggest when it only brings a comparison closer to passing. Larger values look absurd in a
/// test.
const LARGEST_STEP_CLOSER: f64 = 1e6;

/// A comparison whose margin, its left side less its right, depends on one number.
pub struct BoundarySearch<F> {
    measure: F,
    comparison: Comparison,
    /// The right side, if that is a constant.
    limit: Option<f64>,
    /// The values to try first, ascending. No value outside their range is tried.
    probe_values: Vec<f64>,
    /// The most decimal places that a value may have.
    decimals: i32,
    known: FxHashMap<u64, Option<f64>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Numbers {
    Whole,
    Decimal,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BoundaryResult {
    /// The comparison changes its result between these two nearby values.
    Boundary {
        passing: f64,
        failing: f64,
    },
    /// The comparison passes at this value, and no boundary was found.
    OnlyPassing(f64),
    /// The comparison never passes, but comes closer at this value.
    Closer(f64),
    Nothing,
}

/// How well a margin passes: more is better.
pub fn slack(comparison: Comparison, margin: f64) -> f64 {
    match comparison {
        Comparison::Greater | Comparison::GreaterOrEqual => margin,
        Comparison::Less | Comparison::LessOrEqual => -margin,
        Comparison::Equal => -margin.abs(),
        Comparison::NotEqual => margin.abs(),
    }
}

impl<F: FnMut(f64) -> Option<f64>> BoundarySearch<F> {
    pub fn new(
        measure: F,
        comparison: Comparison,
        limit: Option<f64>,
        probe_values: Vec<f64>,
        numbers: Numbers,
    ) -> Self {
        let decimals = if numbers == Numbers::Whole { 0 } else { MAX_DECIMALS };
        Self { measure, comparison, limit, probe_values, decimals, known: FxHashMap::default() }
    }

    /// Finds the boundary nearest to `current`. Unless `current` is negative, negative values are tried last.
    pub fn run(mut self, current: f64) -> BoundaryResult {
        // Large member counts are slow to evaluate. Skip them if the three smallest counts make no difference.
        if self.decimals == 0 && self.probe_values.len() > 2 {
            let margins = [0, 1, 2].map(|index| self.margin(self.probe_values[index]));
            if margins == [margins[0]; 3] && margins[0] == self.margin(current) {
                return BoundaryResult::Nothing;
            }
            // Skip them too if each member takes the margin further from 0.
            if let [Some(one), Some(two), Some(three)] = margins
                && one * two >= 0.0
                && one.abs() < two.abs()
                && two.abs() < three.abs()
                && current <= self.probe_values[2]
            {
                self.probe_values.truncate(3);
            }
        }
        let mut last_above = self.margin(current).map(|margin| (current, margin));
        let mut last_below = last_above;
        for value in self.outward_from(current) {
            let Some(margin) = self.margin(value) else { continue };
            let last = if value >= current { &mut last_above } else { &mut last_below };
            let previous = last.replace((value, margin));
            let root = match previous {
                _ if margin == 0.0 && self.is_equality() => value,
                Some((other, its_margin)) if self.is_above(its_margin) != self.is_above(margin) => {
                    self.root_between(other, value)
                }
                Some(_) | None => continue,
            };
            if let Some(found) = self.around(root) {
                return found;
            }
            if let Some((other, _)) = previous
                && !self.is_equality()
                && self.margin(root) == Some(0.0)
            {
                let edge = self.end_of_plateau(other, value);
                if let Some(found) = self.around(edge) {
                    return found;
                }
            }
        }
        self.without_boundary(current)
    }

    fn outward_from(&self, current: f64) -> Vec<f64> {
        let index = self.probe_values.partition_point(|value| *value < current);
        let mut values = vec![current];
        for distance in 0..self.probe_values.len() {
            values.extend(self.probe_values.get(index + distance));
            values.extend(index.checked_sub(distance + 1).map(|below| self.probe_values[below]));
        }
        if current >= 0.0 {
            values.sort_by_key(|value| *value < 0.0);
        }
        values
    }

    fn margin(&mut self, value: f64) -> Option<f64> {
        let value = if self.decimals == 0 { value.round() } else { value };
        if !(*self.probe_values.first()?..=*self.probe_values.last()?).contains(&value) {
            return None;
        }
        *self.known.entry(value.to_bits()).or_insert_with(|| (self.measure)(value).filter(|margin| !margin.is_nan()))
    }

    fn is_equality(&self) -> bool {
        matches!(self.comparison, Comparison::Equal | Comparison::NotEqual)
    }

    /// Whether the margin is on the positive side. A margin of 0 belongs to the side with the same result.
    fn is_above(&self, margin: f64) -> bool {
        margin > 0.0 || (margin == 0.0 && matches!(self.comparison, Comparison::GreaterOrEqual | Comparison::Less))
    }

    fn is_noise(&self, margin: f64) -> bool {
        margin != 0.0 && margin.abs() <= NOISE * self.limit.unwrap_or(1.0).abs().clamp(NOISE, 1.0)
    }

    /// Finds where the margin crosses 0. Most margins are linear, so guesses alternate between interpolation and
    /// bisection.
    fn root_between(&mut self, mut one: f64, mut other: f64) -> f64 {
        for round in 0..MAX_BISECTIONS {
            let (Some(at_one), Some(at_other)) = (self.margin(one), self.margin(other)) else { break };
            let on_line = one + (other - one) * at_one / (at_one - at_other);
            let is_inside = one.min(other) < on_line && on_line < one.max(other);
            let guess = if round % 2 == 0 && is_inside { on_line } else { one.midpoint(other) };
            for (value, margin) in [(one, at_one), (other, at_other)] {
                // A margin that moves in steps, as under `floor`, may be 0 far from the boundary.
                if (margin == 0.0 || self.is_noise(margin)) && (self.is_equality() || !self.stays_at(margin, guess)) {
                    return value;
                }
            }
            match self.margin(guess) {
                Some(margin) if self.is_above(margin) == self.is_above(at_one) => one = guess,
                Some(_) => other = guess,
                None => return guess,
            }
        }
        one.midpoint(other)
    }

    /// Under `round`, the margin is 0 for a long stretch, and the result changes only at one end of that.
    fn end_of_plateau(&mut self, mut one: f64, mut other: f64) -> f64 {
        let side = self.margin(one).map(|margin| self.is_above(margin));
        for _ in 0..MAX_BISECTIONS {
            let middle = one.midpoint(other);
            if self.margin(middle).map(|margin| self.is_above(margin)) == side { one = middle } else { other = middle }
        }
        one.midpoint(other)
    }

    fn stays_at(&mut self, margin: f64, value: f64) -> bool {
        self.margin(value) == Some(margin)
    }

    fn around(&mut self, root: f64) -> Option<BoundaryResult> {
        Some(BoundaryResult::Boundary { passing: self.beside(root, true)?, failing: self.beside(root, false)? })
    }

    /// The plainest value near `root` for which the comparison has this result.
    fn beside(&mut self, root: f64, passes: bool) -> Option<f64> {
        if self.comparison.holds(0.0, 0.0) == passes {
            // Limit the digits: 87.66233766 may hit the threshold exactly, but 88 is easier to read.
            let most_decimals =
                if self.is_equality() { MAX_DECIMALS } else { (READABLE_DIGITS - root.abs().log10()).max(2.0) as i32 };
            let mut roundings = (0..=most_decimals.min(self.decimals)).map(|decimals| to_decimals(root, decimals));
            if let Some(exact) = roundings.find(|value| self.margin(*value) == Some(0.0)) {
                return Some(exact);
            }
        }
        let mut best: Option<(f64, f64)> = None;
        for decimals in 0..=self.decimals {
            let nearest = to_decimals(root, decimals);
            let unit = 10_f64.powi(-decimals);
            // For `!= 1`, prefer 0 to 2.
            let [first, second] = if nearest == 1.0 { [-unit, unit] } else { [unit, -unit] };
            for value in [nearest, tidy(nearest + first), tidy(nearest + second)] {
                let Some(margin) = self.margin(value) else { continue };
                if self.comparison.holds(margin, 0.0) != passes || self.is_noise(margin) {
                    continue;
                }
                if self.is_near(margin) {
                    return Some(value);
                }
                if best.is_none_or(|(_, widest)| margin.abs() < 0.9 * widest) {
                    best = Some((value, margin.abs()));
                }
            }
        }
        best.map(|(value, _)| value)
    }

    fn is_near(&self, margin: f64) -> bool {
        match self.limit {
            _ if self.is_equality() => true,
            Some(0.0) => margin.abs() <= 1.0,
            Some(limit) => margin.abs() <= NEAR * limit.abs() || (limit.fract() == 0.0 && margin.abs() == 1.0),
            None => margin.is_finite(),
        }
    }

    fn without_boundary(&mut self, current: f64) -> BoundaryResult {
        let comparison = self.comparison;
        let mut best = self.margin(current).map(|margin| slack(comparison, margin));
        let mut result = BoundaryResult::Nothing;
        for value in self.outward_from(current) {
            let Some(margin) = self.margin(value) else { continue };
            if comparison.holds(margin, 0.0) && !self.is_noise(margin) {
                return BoundaryResult::OnlyPassing(value);
            }
            let slack = slack(comparison, margin);
            if (0.0..=LARGEST_STEP_CLOSER).contains(&value) && best.is_none_or(|best| slack > best + NEAR * best.abs())
            {
                best = Some(slack);
                result = BoundaryResult::Closer(value);
            }
        }
        result
    }
}

fn to_decimals(value: f64, decimals: i32) -> f64 {
    let scale = 10_f64.powi(decimals);
    tidy((value * scale).round() / scale)
}
