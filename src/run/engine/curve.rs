//! A verdict and a value at every step, in about a byte a step. `report/page/curve.js` reads it.
//!
//! It is a list of LEB128 numbers. An even one is a step: half of it is the zigzagged change in the value's `code`.
//! Half of an odd one is a `Mark`.

use crate::base::verdict::Truth;

/// Keeps every decimal exponent of a float positive.
const EXPONENT_BIAS: i64 = 400;
/// Nearer to zero than this, the power of ten that scales a value would overflow.
const SMALLEST_CODED: f64 = 1e-280;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Mark {
    // The verdict from here on.
    #[default]
    NoData,
    TooFewSamples,
    NoErrorSeries,
    WrongType,
    Nan,
    False,
    True,
    /// The next number says how many steps have no value.
    Skip,
    /// The next eight bytes are a step's value, little-endian.
    Exact,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fidelity {
    Rounded,
    Exact,
}

#[derive(Default)]
pub struct Curve {
    bytes: Vec<u8>,
    digits: u32,
    /// The first step that `bytes` say nothing of.
    next_step: usize,
    verdict: Mark,
    code: i64,
}

/// A value's sign, exponent and leading digits as one number, in which neighbouring values are neighbours.
pub fn code(value: f64, digits: u32) -> Option<i64> {
    if value == 0.0 {
        return Some(0);
    }
    if !value.is_finite() || value.abs() < SMALLEST_CODED {
        return None;
    }
    let least = 10_i64.pow(digits - 1);
    let exponent = value.abs().log10().floor() as i32;
    let mantissa = (value.abs() * 10_f64.powi(digits as i32 - 1 - exponent)).round() as i64;
    let magnitude = (i64::from(exponent) + EXPONENT_BIAS) * 9 * least + (mantissa - least);
    Some(if value < 0.0 { -magnitude } else { magnitude })
}

fn decoded(code: i64, digits: u32) -> f64 {
    if code == 0 {
        return 0.0;
    }
    let least = 10_i64.pow(digits - 1);
    let exponent = code.abs() / (9 * least) - EXPONENT_BIAS - (i64::from(digits) - 1);
    let mantissa = code.signum() * (code.abs() % (9 * least) + least);
    format!("{mantissa}e{exponent}").parse().unwrap_or(f64::NAN)
}

fn take_number(bytes: &mut &[u8]) -> Option<u64> {
    let (own, rest) = bytes.split_at(bytes.iter().position(|byte| *byte < 0x80)? + 1);
    *bytes = rest;
    Some(own.iter().rev().fold(0, |number, byte| number << 7 | u64::from(byte & 0x7f)))
}

#[derive(Clone, Copy)]
pub struct Point {
    pub step: usize,
    pub value: f64,
    pub is_true: bool,
}

impl Curve {
    pub fn new(digits: u32) -> Self {
        Self { digits, ..Self::default() }
    }

    /// Steps must come in order. Those that are left out keep the verdict, and have no value.
    pub fn set_verdict(&mut self, step: usize, truth: Truth) {
        let verdict = match truth {
            Truth::NoData => Mark::NoData,
            Truth::TooFewSamples | Truth::NewErrorSeries => Mark::TooFewSamples,
            Truth::NoErrorSeries => Mark::NoErrorSeries,
            Truth::WrongType | Truth::Incomparable => Mark::WrongType,
            Truth::Nan => Mark::Nan,
            Truth::False => Mark::False,
            Truth::True => Mark::True,
        };
        if verdict != self.verdict {
            self.skip_to(step);
            self.mark(verdict);
            self.verdict = verdict;
        }
    }

    pub fn set_value(&mut self, step: usize, value: f64, fidelity: Fidelity) {
        self.skip_to(step);
        self.next_step += 1;
        let is_short_integer = value.fract() == 0.0 && value.abs() < 10_f64.powi(self.digits as i32);
        match code(value, self.digits) {
            Some(code) if fidelity == Fidelity::Rounded || is_short_integer => {
                let change = code - std::mem::replace(&mut self.code, code);
                self.number((((change << 1) ^ (change >> 63)) as u64) << 1);
            }
            Some(_) | None => {
                self.mark(Mark::Exact);
                self.bytes.extend(value.to_le_bytes());
            }
        }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Each step that has a value, with that value and whether the verdict is true.
    pub fn points(&self) -> Vec<Point> {
        let mut bytes = &self.bytes[..];
        let mut points = Vec::new();
        let (mut step, mut code, mut is_true) = (0, 0_i64, false);
        while let Some(number) = take_number(&mut bytes) {
            let (half, is_mark) = (number >> 1, number & 1 == 1);
            let value = if !is_mark {
                code += (half >> 1) as i64 ^ -((half & 1) as i64);
                decoded(code, self.digits)
            } else if half == Mark::Skip as u64 {
                step += take_number(&mut bytes).unwrap_or(0) as usize;
                continue;
            } else if half == Mark::Exact as u64
                && let Some((exact, rest)) = bytes.split_first_chunk()
            {
                bytes = rest;
                f64::from_le_bytes(*exact)
            } else {
                is_true = half == Mark::True as u64;
                continue;
            };
            points.push(Point { step, value, is_true });
            step += 1;
        }
        points
    }

    fn skip_to(&mut self, step: usize) {
        if step > self.next_step {
            self.mark(Mark::Skip);
            self.number((step - self.next_step) as u64);
            self.next_step = step;
        }
    }

    fn mark(&mut self, mark: Mark) {
        self.number((mark as u64) << 1 | 1);
    }

    fn number(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.bytes.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.bytes.push(number as u8);
    }
}
