//! Signs that a text file ends in the middle of its last line, as after a full disk or a broken download.

use crate::base::diagnostic::Diagnostic;

#[derive(Clone, Copy)]
pub enum Sign {
    /// The last line has no line break, and lacks something that the lines above it have.
    Unfinished,
    /// The last time is the first digits of a date, and would be read as 1970.
    StartOfDate,
}

impl Sign {
    pub fn message(self) -> &'static str {
        match self {
            Self::Unfinished => "the file was cut short: its last line is truncated",
            Self::StartOfDate => "the file was cut short: its last timestamp is truncated",
        }
    }

    pub fn help(self) -> String {
        let advice = "export it again, or remove this line";
        match self {
            Self::Unfinished => format!("{advice}; if the line is whole, end it with a line break"),
            Self::StartOfDate => advice.to_owned(),
        }
    }

    pub fn error(self) -> Diagnostic {
        Diagnostic::error(self.message()).with_help(self.help())
    }
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether `last` is too short for a Unix time like `earlier`, but starts like one.
pub fn is_start_of_date(last: &str, earlier: &str) -> bool {
    /// The number of digits in Unix seconds since 2001.
    const DATE_DIGITS: usize = 10;
    let whole = earlier.split('.').next().unwrap_or(earlier);
    if !is_digits(last) || !is_digits(whole) || whole.len() < DATE_DIGITS || last.len() >= whole.len() {
        return false;
    }
    let (Ok(start), Ok(date)) = (last.parse::<f64>(), whole.parse::<f64>()) else { return false };
    let padded = start * 10_f64.powi((whole.len() - last.len()) as i32);
    (0.5..2.0).contains(&(padded / date))
}

/// Whether `last` has fewer decimals than `earlier`, which a program wrote to the millisecond or finer, always alike.
pub fn lacks_decimals(last: &str, earlier: &[&str]) -> bool {
    let decimals = |time: &str| time.split_once('.').map_or(0, |(_, fraction)| fraction.len());
    let [first, _, ..] = earlier else { return last.ends_with('.') };
    let is_fixed = decimals(first) >= 3 && earlier.iter().all(|time| decimals(time) == decimals(first));
    last.ends_with('.') || (is_fixed && decimals(last) < decimals(first))
}

/// Whether `last` is the first digits of the time that is due after `earlier`, as `18` is after `60` and `120`.
pub fn is_start_of_next(last: &str, earlier: &[&str]) -> bool {
    let [.., before, latest] = earlier else { return false };
    let (Ok(before), Ok(latest)) = (before.parse::<f64>(), latest.parse::<f64>()) else { return false };
    let due = (latest + (latest - before)).to_string();
    let goes_back = last.parse::<f64>().is_ok_and(|last| last <= latest);
    before < latest && goes_back && due.starts_with(last)
}
