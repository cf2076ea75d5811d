//! Prometheus's `humanize` family.

use crate::number;

pub fn digits(value: f64) -> String {
    number::general(value, Some(4))
}

fn scaled_down(mut value: f64, factor: f64, prefixes: [&str; 8]) -> String {
    let mut prefix = "";
    for next in prefixes {
        if value.is_finite() && value.abs() >= factor {
            (value, prefix) = (value / factor, next);
        }
    }
    digits(value) + prefix
}

fn scaled_up(mut value: f64) -> String {
    let mut prefix = "";
    for next in ["m", "u", "n", "p", "f", "a", "z", "y"] {
        if value != 0.0 && value.abs() < 1.0 {
            (value, prefix) = (value * 1000.0, next);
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

pub fn duration(seconds: f64) -> String {
    let (sign, whole) = (if seconds < 0.0 { "-" } else { "" }, seconds.abs() as i64);
    match (whole / 86_400, whole / 3600 % 24, whole / 60 % 60, whole % 60) {
        _ if !seconds.is_finite() => digits(seconds),
        (0, 0, 0, _) => scaled_up(seconds) + "s",
        (0, 0, m, s) => format!("{sign}{m}m {s}s"),
        (0, h, m, s) => format!("{sign}{h}h {m}m {s}s"),
        (d, h, m, s) => format!("{sign}{d}d {h}h {m}m {s}s"),
    }
}
