//! The values that are tried unless the user names others. They are round, as a person would write them.

use super::knob::Value;
use crate::base::time::Duration;

const FACTORS: [f64; 9] = [1.05, 1.1, 1.2, 1.3, 1.5, 1.7, 2.0, 3.0, 5.0];
const FROM_ZERO: [f64; 7] = [0.001, 0.01, 0.1, 1.0, 2.0, 5.0, 10.0];
const FLOORS: [f64; 6] = [2.0, 3.0, 5.0, 10.0, 20.0, 50.0];
// In minutes.
const WINDOWS: [i64; 20] =
    [2, 3, 5, 10, 15, 20, 30, 45, 60, 90, 120, 180, 240, 360, 720, 1440, 2880, 4320, 7200, 14400];
const PENDING_FOR: [i64; 14] = [0, 1, 2, 3, 4, 5, 7, 10, 15, 20, 30, 45, 60, 120];
const KEEP_FIRING_FOR: [i64; 7] = [0, 2, 5, 10, 15, 30, 60];

fn rounded(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits - 1).parse().unwrap_or(value)
}

pub fn thresholds(present: f64) -> Vec<Value> {
    if present == 0.0 {
        return FROM_ZERO.map(Value::Number).to_vec();
    }
    // Of 0.999 or 95, it is what is missing from the whole that matters.
    let whole = [1.0, 100.0].into_iter().find(|whole| (0.9 * whole..*whole).contains(&present));
    let scaled = |factor: f64| match whole {
        Some(whole) => rounded(whole - rounded((whole - present) * factor, 2), 12),
        None => rounded(present * factor, 2),
    };
    FACTORS.iter().flat_map(|factor| [scaled(*factor), scaled(1.0 / factor)]).map(Value::Number).collect()
}

/// Windows from a third of the present window to three times it. None is cut to under five minutes, where one lost
/// scrape may empty it.
pub fn windows(present: Duration) -> Vec<Value> {
    let shortest = present.min(Duration::minutes(5));
    let is_near = |window: &Duration| window.times(3) >= present && (shortest..=present.times(3)).contains(window);
    WINDOWS.map(Duration::minutes).into_iter().filter(is_near).map(Value::Length).collect()
}

/// Values for `for`. Some add more than `max_delay`, because a lower threshold can make up for the wait.
pub fn pending_for(present: Duration, max_delay: Duration) -> Vec<Value> {
    let longest = present + max_delay.times(2).max(present);
    PENDING_FOR.map(Duration::minutes).into_iter().filter(|wait| *wait <= longest).map(Value::Length).collect()
}

/// No more than an hour: a long hold makes few firings by hiding the next incident.
pub fn keep_firing_for() -> Vec<Value> {
    KEEP_FIRING_FOR.map(|minutes| Value::Length(Duration::minutes(minutes))).to_vec()
}

pub fn floors() -> Vec<Value> {
    FLOORS.map(Value::Number).to_vec()
}
