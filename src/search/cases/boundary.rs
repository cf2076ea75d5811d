//! Where a comparison turns as one number changes, in numbers that are easy to read.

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
/// A value that only brings a comparison nearer should not be absurd.
const LARGEST_STEP_CLOSER: f64 = 1e6;

/// A comparison whose margin, its left side less its right, depends on one number.
pub struct BoundarySearch<F> {
    measure: F,
    comparison: Comparison,
    /// The right side, if that is a constant.
    limit: Option<f64>,
    /// The values to try first, ascending. No value outside their range is tried.
    ladder: Vec<f64>,
    decimals: i32,
    known: FxHashMap<u64, Option<f64>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Numbers {
    Whole,
    Decimal,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Finding {
    /// Two values close together.
    Boundary {
        passing: f64,
        failing: f64,
    },
    /// Where it does not pass, it has no margin at all.
    OnlyPassing(f64),
    /// It never passes, but comes closer here.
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
    pub fn new(measure: F, comparison: Comparison, limit: Option<f64>, ladder: Vec<f64>, numbers: Numbers) -> Self {
        let decimals = if numbers == Numbers::Whole { 0 } else { MAX_DECIMALS };
        Self { measure, comparison, limit, ladder, decimals, known: FxHashMap::default() }
    }

    /// The boundary nearest to `current`, and among values that are not negative if there is one.
    pub fn run(mut self, current: f64) -> Finding {
        // Many members are slow to try, and matter only if a few do.
        if self.decimals == 0 && self.ladder.len() > 2 {
            let margins = [0, 1, 2].map(|place| self.margin(self.ladder[place]));
            if margins == [margins[0]; 3] && margins[0] == self.margin(current) {
                return Finding::Nothing;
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
        }
        self.without_boundary(current)
    }

    fn outward_from(&self, current: f64) -> Vec<f64> {
        let place = self.ladder.partition_point(|value| *value < current);
        let mut values = vec![current];
        for distance in 0..self.ladder.len() {
            values.extend(self.ladder.get(place + distance));
            values.extend(place.checked_sub(distance + 1).map(|below| self.ladder[below]));
        }
        if current >= 0.0 {
            values.sort_by_key(|value| *value < 0.0);
        }
        values
    }

    fn margin(&mut self, value: f64) -> Option<f64> {
        let value = if self.decimals == 0 { value.round() } else { value };
        if !(*self.ladder.first()?..=*self.ladder.last()?).contains(&value) {
            return None;
        }
        *self.known.entry(value.to_bits()).or_insert_with(|| (self.measure)(value).filter(|margin| !margin.is_nan()))
    }

    fn is_equality(&self) -> bool {
        matches!(self.comparison, Comparison::Equal | Comparison::NotEqual)
    }

    /// A margin of 0 goes with the side that has its verdict.
    fn is_above(&self, margin: f64) -> bool {
        margin > 0.0 || (margin == 0.0 && matches!(self.comparison, Comparison::GreaterOrEqual | Comparison::Less))
    }

    fn is_noise(&self, margin: f64) -> bool {
        margin != 0.0 && margin.abs() <= NOISE * self.limit.unwrap_or(1.0).abs().clamp(NOISE, 1.0)
    }

    /// Most margins are linear, so every other guess is where a straight line has its root.
    fn root_between(&mut self, mut one: f64, mut other: f64) -> f64 {
        for round in 0..MAX_BISECTIONS {
            let (Some(at_one), Some(at_other)) = (self.margin(one), self.margin(other)) else { break };
            let on_line = one + (other - one) * at_one / (at_one - at_other);
            let is_inside = one.min(other) < on_line && on_line < one.max(other);
            let guess = if round % 2 == 0 && is_inside { on_line } else { one.midpoint(other) };
            for (value, margin) in [(one, at_one), (other, at_other)] {
                // Where the margin moves in steps, it may be 0 far from where it turns.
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

    fn stays_at(&mut self, margin: f64, value: f64) -> bool {
        self.margin(value) == Some(margin)
    }

    fn around(&mut self, root: f64) -> Option<Finding> {
        Some(Finding::Boundary { passing: self.beside(root, true)?, failing: self.beside(root, false)? })
    }

    /// The plainest value near `root` for which the comparison has this result.
    fn beside(&mut self, root: f64, passes: bool) -> Option<f64> {
        if self.comparison.holds(0.0, 0.0) == passes {
            // 87.66233766 may hit a threshold, but says less than 88 does.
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
            // What is not 1 is best shown as 0.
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

    fn without_boundary(&mut self, current: f64) -> Finding {
        let comparison = self.comparison;
        let mut best = self.margin(current).map(|margin| slack(comparison, margin));
        let mut finding = Finding::Nothing;
        for value in self.outward_from(current) {
            let Some(margin) = self.margin(value) else { continue };
            if comparison.holds(margin, 0.0) && !self.is_noise(margin) {
                return Finding::OnlyPassing(value);
            }
            let slack = slack(comparison, margin);
            if (0.0..=LARGEST_STEP_CLOSER).contains(&value) && best.is_none_or(|best| slack > best + NEAR * best.abs())
            {
                best = Some(slack);
                finding = Finding::Closer(value);
            }
        }
        finding
    }
}

fn to_decimals(value: f64, decimals: i32) -> f64 {
    let scale = 10_f64.powi(decimals);
    tidy((value * scale).round() / scale)
}
