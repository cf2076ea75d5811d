//! Flag values as exact numbers, and back.

use num_traits::ToPrimitive;
use serde_json::Value;

use crate::calc::{Exact, whole};
use crate::number;
use crate::time::Duration;

const LARGEST: u64 = 1_000_000_000_000_000;

pub fn amount(text: &str) -> Result<Exact, String> {
    let bare = text.trim().replace('_', "").to_lowercase();
    let (digits, exponent) = bare.split_once('e').unwrap_or((&bare, "0"));
    let (units, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let parsed = format!("{units}{fraction}").parse::<i128>().ok().zip(exponent.parse::<i8>().ok());
    let (digits, exponent) = parsed.ok_or("it must be a number such as 80 or 14.4")?;
    match Exact::from_integer(digits.into()) * whole(10).pow(i32::from(exponent) - fraction.len() as i32) {
        value if value < whole(0) => Err("it cannot be negative".to_owned()),
        value if value > whole(LARGEST) => Err("it cannot be above 10^15".to_owned()),
        value => Ok(value),
    }
}

fn above_zero(value: Exact) -> Result<Exact, String> {
    if value > whole(0) { Ok(value) } else { Err("it must be above 0".to_owned()) }
}

pub fn positive(text: &str) -> Result<Exact, String> {
    above_zero(amount(text)?)
}

/// `2%` or `0.02`.
pub fn share(text: &str) -> Result<Exact, String> {
    let value = text.strip_suffix('%').map_or_else(|| amount(text), |percent| Ok(amount(percent)? / whole(100)))?;
    if value <= whole(1) { Ok(value) } else { Err("it must be from 0 to 1, or a percentage such as 2%".to_owned()) }
}

/// `99.9%`, `99.9` or `0.999`, as in a rule file.
pub fn objective(text: &str) -> Result<Exact, String> {
    let value = amount(text.trim_end_matches('%'))?;
    let value = if text.ends_with('%') || value > whole(1) { value / whole(100) } else { value };
    if value > whole(0) && value < whole(1) {
        Ok(value)
    } else {
        Err("it must be strictly between 0 and 100%".to_owned())
    }
}

pub fn seconds(text: &str) -> Result<Exact, String> {
    text.parse::<Duration>()
        .map(|length| whole(length.millis().unsigned_abs()) / whole(1000))
        .map_err(|error| error.to_string())
}

pub fn positive_seconds(text: &str) -> Result<Exact, String> {
    above_zero(seconds(text)?)
}

pub fn float(value: &Exact) -> f64 {
    value.to_f64().unwrap_or(f64::NAN)
}

pub fn json<'a>(value: impl Into<Option<&'a Exact>>) -> Value {
    number::serialize_optional(&value.into().map(float), serde_json::value::Serializer).unwrap_or_default()
}

pub fn shown(value: &Exact) -> String {
    number::grouped(float(value))
}

pub fn percent(value: &Exact) -> String {
    format!("{}%", number::rounded(float(&(value * whole(100))), 7))
}

pub fn time(seconds: &Exact) -> String {
    Duration::from_seconds(float(seconds)).map_or_else(|| format!("{}s", shown(seconds)), |length| length.to_string())
}
