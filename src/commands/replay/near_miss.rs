//! How near each condition of an instance came to being true, around one time.

use crate::base::period::Period;
use crate::base::time::{Duration, Grid, Timestamp};
use crate::base::verdict::Verdict;
use crate::run::engine::{ConditionReading, Limit, Trace};
use crate::syntax::promql::Comparison;

/// Whoever asks about a time may be out by this much.
pub const AROUND: Duration = Duration::minutes(30);
pub const DIGITS: u32 = 7;

/// The step at which a condition was nearest to true, or furthest beyond its limit.
pub struct Approach {
    pub time: Timestamp,
    /// The condition with its value and its limit then.
    pub reading: ConditionReading,
    /// 1 if the condition was true, and less the further it stayed from its limit.
    pub nearness: f64,
}

pub fn around(time: Timestamp) -> Period {
    Period { from: time - AROUND, to: time + AROUND }
}

/// `None` for a condition that had no value around the time `asked`, or that is no threshold.
pub fn approach(trace: &Trace, steps: Grid, asked: Timestamp) -> Option<Approach> {
    let period = around(asked);
    let limit = trace.condition.limit.as_ref()?;
    let sign = match limit.comparison {
        Comparison::Greater | Comparison::GreaterOrEqual => 1.0,
        Comparison::Less | Comparison::LessOrEqual => -1.0,
        Comparison::Equal | Comparison::NotEqual => return None,
    };
    let varying = trace.limits.as_ref().map(|curve| curve.points());
    let mut best: Option<(f64, Approach)> = None;
    for point in trace.values.points() {
        let time = steps.at(point.step);
        let bound = match &varying {
            Some(bounds) => {
                bounds.binary_search_by_key(&point.step, |it| it.step).ok().map(|place| bounds[place].value)
            }
            None => limit.value,
        };
        let Some(bound) = bound else { continue };
        if !period.contains(time) {
            continue;
        }
        let margin = sign * (point.value - bound);
        let is_better = |(so_far, best): &(f64, Approach)| {
            margin > *so_far || (margin == *so_far && (time - asked).abs() < (best.time - asked).abs())
        };
        if margin.is_nan() || !best.as_ref().is_none_or(is_better) {
            continue;
        }
        let mut reading = ConditionReading { value: Some(point.value), reason: None, ..trace.condition.clone() };
        reading.verdict = if point.is_true { Verdict::True } else { Verdict::False };
        reading.limit = Some(Limit { value: Some(bound), ..limit.clone() });
        let size = point.value.abs().max(bound.abs()).max(f64::MIN_POSITIVE);
        let nearness = if point.is_true { 1.0 } else { 0.99 * (1.0 + margin / size).max(0.0) };
        best = Some((margin, Approach { time, reading, nearness }));
    }
    best.map(|(_, approach)| approach)
}
