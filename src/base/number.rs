//! Floats as text: as Go writes them, as JSON holds them, and rounded for people.

use serde::{Serialize, Serializer};

/// `NaN`, `+Inf` or `-Inf`, for a value that is one of them.
pub fn special(value: f64) -> Option<&'static str> {
    match value {
        f64::INFINITY => Some("+Inf"),
        f64::NEG_INFINITY => Some("-Inf"),
        _ if value.is_nan() => Some("NaN"),
        _ => None,
    }
}

/// The shortest text that reads back as `value`, never with an exponent.
pub fn plain(value: f64) -> String {
    match special(value) {
        Some(text) => text.to_owned(),
        None => value.to_string(),
    }
}

/// Go's `%e`: the exponent has a sign and at least two digits.
pub fn scientific(value: f64, decimals: Option<usize>) -> String {
    let (mantissa, exponent) = split_exponent(value, decimals);
    join_exponent(&mantissa, exponent)
}

/// Go's `%g`. Without a number of significant digits it is how Go's `%v` prints a float.
pub fn general(value: f64, digits: Option<usize>) -> String {
    if let Some(text) = special(value) {
        return text.to_owned();
    }
    let digits = digits.map(|digits| digits.max(1));
    let (mantissa, exponent) = split_exponent(value, digits.map(|digits| digits - 1));
    if exponent < -4 || exponent >= digits.map_or(6, |digits| digits as i32) {
        return join_exponent(without_trailing_zeros(&mantissa), exponent);
    }
    match digits {
        None => value.to_string(),
        Some(digits) => without_trailing_zeros(&format!("{value:.*}", (digits as i32 - 1 - exponent) as usize)).into(),
    }
}

/// Writes a number as Prometheus spells a bucket's bound or a quantile in a label: `1.0`, `0.5`, `1e+06`.
pub fn open_metrics(value: f64) -> String {
    if value == 0.0 {
        return "0.0".to_owned();
    }
    let text = general(value, None);
    if value.is_finite() && !text.contains(['.', 'e']) { text + ".0" } else { text }
}

fn split_exponent(value: f64, decimals: Option<usize>) -> (String, i32) {
    let text = match decimals {
        Some(decimals) => format!("{value:.decimals$e}"),
        None => format!("{value:e}"),
    };
    let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (mantissa.to_owned(), exponent.parse().unwrap_or(0))
}

fn join_exponent(mantissa: &str, exponent: i32) -> String {
    format!("{mantissa}e{exponent:+03}")
}

fn without_trailing_zeros(text: &str) -> &str {
    if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { text }
}

/// Drops the last digits, where sums of decimals go wrong: 0.1 + 0.2 becomes 0.3.
pub fn tidy(value: f64) -> f64 {
    if value.fract() == 0.0 { value + 0.0 } else { format!("{value:.11e}").parse().unwrap_or(value) }
}

/// Writes at least `digits` significant digits, and every digit before the point.
pub fn rounded(value: f64, digits: usize) -> String {
    let whole_digits = if (1.0..1e15).contains(&value.abs()) { value.abs().round().log10() as usize + 1 } else { 0 };
    general(value, Some(digits.max(whole_digits)))
}

/// Two rounded numbers, with as many more digits as it takes to tell them apart.
pub fn distinctly(numbers: [f64; 2], least_digits: usize) -> [String; 2] {
    let with_digits = |digits| numbers.map(|number| rounded(number, digits));
    for digits in least_digits..17 {
        let shown = with_digits(digits);
        if shown[0] != shown[1] || numbers[0] == numbers[1] {
            return shown;
        }
    }
    numbers.map(plain)
}

/// A rounded number with its thousands marked: `42,000`.
pub fn grouped(value: f64) -> String {
    let mut text = rounded(value, 4);
    if text.contains('e') || !value.is_finite() {
        return text;
    }
    let first_digit = if text.starts_with('-') { 1 } else { 0 };
    let mut end = text.find('.').unwrap_or(text.len());
    while end > first_digit + 3 {
        end -= 3;
        text.insert(end, ',');
    }
    text
}

/// A ratio as a rounded percentage: `99.9%`.
pub fn percent(ratio: f64) -> String {
    format!("{}%", rounded(ratio * 100.0, 5))
}

/// `1 rule`, `2 rules`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count as f64), if count == 1 || noun.ends_with('s') { "" } else { "s" })
}

/// `1,200 of 5,000 rules`.
pub fn out_of(part: usize, whole: usize, noun: &str) -> String {
    format!("{} of {}", grouped(part as f64), counted(whole, noun))
}

/// Writes whole numbers without a fraction, NaN as `null`, and the infinities, which JSON lacks, as strings.
pub fn serialize<S: Serializer>(value: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    match special(*value) {
        Some(_) if value.is_nan() => serializer.serialize_none(),
        Some(infinity) => serializer.serialize_str(infinity),
        None if value.fract() == 0.0 && value.abs() < 9e15 => serializer.serialize_i64(*value as i64),
        None => serializer.serialize_f64(*value),
    }
}

pub fn serialize_optional<S: Serializer>(value: &Option<f64>, serializer: S) -> Result<S::Ok, S::Error> {
    serialize(&value.unwrap_or(f64::NAN), serializer)
}

/// A float that is written by [`serialize`].
#[derive(Clone, Copy)]
pub struct JsonNumber(pub f64);

impl Serialize for JsonNumber {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serialize(&self.0, serializer)
    }
}

/// The first few of `lines`, and then how many are left out.
pub fn first_few(lines: &[String], most: usize) -> String {
    let mut listed = lines[..lines.len().min(most)].to_vec();
    if lines.len() > most {
        listed.push(format!("and {} more", lines.len() - most));
    }
    listed.join("\n")
}

#[cfg(test)]
mod tests {
    use super::{general, grouped, out_of};

    #[test]
    fn general_matches_go() {
        let shortest = [5e10, 123456.0, 1234567.0, 0.0001, 0.00001234, -0.0].map(|value| general(value, None));
        assert_eq!(shortest, ["5e+10", "123456", "1.234567e+06", "0.0001", "1.234e-05", "-0"]);
        let four_digits = [1234.5, 12345.0, 0.5, 9999.9, 100.0].map(|value| general(value, Some(4)));
        assert_eq!(four_digits, ["1234", "1.234e+04", "0.5", "1e+04", "100"]);
    }

    #[test]
    fn a_part_is_grouped_like_its_whole() {
        assert_eq!(out_of(1200, 5000, "rule"), "1,200 of 5,000 rules");
    }

    #[test]
    fn grouping_keeps_every_whole_digit() {
        assert_eq!([42000.0, -1234567.8, 15.714285, 999.0].map(grouped), ["42,000", "-1,234,568", "15.71", "999"]);
    }
}
