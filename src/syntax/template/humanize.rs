//! Prometheus's `humanize` family.

use crate::base::number;

pub fn digits(value: f64) -> String {
    number::general(value, Some(4))
}

fn scaled_down(mut value: f64, factor: f64, prefixes: [&str; 8]) -> String {
    let mut prefix = "";
    for next in prefixes {
        if value.is_finite() && value.abs() >= factor {
            value /= factor;
            prefix = next;
        }
    }
    digits(value) + prefix
}

fn scaled_up(mut value: f64) -> String {
    let mut prefix = "";
    for next in ["m", "u", "n", "p", "f", "a", "z", "y"] {
        if value != 0.0 && value.abs() < 1.0 {
            value *= 1000.0;
            prefix = next;
        }
    }
    digits(value) + prefix
}

pub fn metric(value: f64) -> String {
    if value.abs() < 1.0 {
        scaled_up(value)
    } else {
        scaled_down(value, 1000.0, ["k", "M", "G", "T", "P", "E", "Z", "Y"])
    }
}

pub fn binary(value: f64) -> String {
    scaled_down(value, 1024.0, ["ki", "Mi", "Gi", "Ti", "Pi", "Ei", "Zi", "Yi"])
}

pub fn duration(value: f64) -> String {
    if !value.is_finite() {
        return digits(value);
    }
    let sign = if value < 0.0 { "-" } else { "" };
    let whole = value.abs() as i64;
    let days = whole / 86_400;
    let hours = whole / 3600 % 24;
    let minutes = whole / 60 % 60;
    let seconds = whole % 60;
    if days > 0 {
        format!("{sign}{days}d {hours}h {minutes}m {seconds}s")
    } else if hours > 0 {
        format!("{sign}{hours}h {minutes}m {seconds}s")
    } else if minutes > 0 {
        format!("{sign}{minutes}m {seconds}s")
    } else {
        scaled_up(value) + "s"
    }
}
