//! Flag values as exact numbers, and back.

use num_traits::ToPrimitive;

use crate::base::number::{self, JsonNumber};
use crate::base::time::Duration;
use crate::commands::calc::exact::{Exact, whole};

const LARGEST: u64 = 1_000_000_000_000_000;

pub fn amount(text: &str) -> Result<Exact, String> {
    let value = decimal(text).ok_or("it must be a number such as 80 or 14.4")?;
    if value < whole(0) {
        return Err("it cannot be negative".to_owned());
    }
    if value > whole(LARGEST) {
        return Err("it cannot be above 10^15".to_owned());
    }
    Ok(value)
}

/// `14.4`, `1_000` or `2e3`.
fn decimal(text: &str) -> Option<Exact> {
    let bare = text.trim().replace('_', "").to_lowercase();
    let (mantissa, exponent) = bare.split_once('e').unwrap_or((&bare, "0"));
    let (units, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits: i128 = format!("{units}{fraction}").parse().ok()?;
    let exponent: i8 = exponent.parse().ok()?;
    Some(Exact::from_integer(digits.into()) * whole(10).pow(i32::from(exponent) - fraction.len() as i32))
}

fn above_zero(value: Exact) -> Result<Exact, String> {
    if value > whole(0) { Ok(value) } else { Err("it must be above 0".to_owned()) }
}

pub fn positive(text: &str) -> Result<Exact, String> {
    above_zero(amount(text)?)
}

/// `2%` or `0.02`.
pub fn share(text: &str) -> Result<Exact, String> {
    let value = match text.strip_suffix('%') {
        Some(percent) => amount(percent)? / whole(100),
        None => amount(text)?,
    };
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
    let length = text.parse::<Duration>().map_err(|error| error.to_string())?;
    Ok(whole(length.millis().unsigned_abs()) / whole(1000))
}

pub fn positive_seconds(text: &str) -> Result<Exact, String> {
    above_zero(seconds(text)?)
}

pub fn float(value: &Exact) -> f64 {
    value.to_f64().unwrap_or(f64::NAN)
}

pub fn json(value: &Exact) -> JsonNumber {
    JsonNumber(float(value))
}

pub fn shown(value: &Exact) -> String {
    number::grouped(float(value))
}

pub fn percent(value: &Exact) -> String {
    format!("{}%", number::rounded(float(&(value * whole(100))), 7))
}

pub fn time(seconds: &Exact) -> String {
    match Duration::from_seconds(float(seconds)) {
        Some(length) => length.to_string(),
        None => format!("{}s", shown(seconds)),
    }
}
