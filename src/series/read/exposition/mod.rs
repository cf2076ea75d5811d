//! OpenMetrics, the Prometheus text format and `promtool tsdb dump`: `series value timestamp` on each line.

mod ending;
mod joiner;
mod line;
mod metric_type;
mod part;
mod writer;

use rayon::prelude::*;

use self::joiner::Joiner;
use self::line::Unit;
use self::part::Part;
pub use self::writer::is_saved;
use super::input::Input;
use super::options::ReadOptions;
use super::series_text::{self, Escapes};
use crate::diagnostic::InputError;
use crate::series::builder::Builder;

/// A file is cut by its length alone, so that no message depends on the number of threads.
const PART_LENS: std::ops::RangeInclusive<usize> = (512 << 10)..=(16 << 20);

pub fn recognises(head: &str) -> bool {
    head.lines().take(50).any(is_metadata) || line::samples(head).next().is_some_and(is_sample)
}

fn is_metadata(line: &str) -> bool {
    ["# TYPE ", "# HELP ", "# EOF"].iter().any(|start| line.starts_with(start))
}

fn is_sample(line: &str) -> bool {
    let series = line::series(line);
    let is_value = |value: &str| value.parse::<f64>().is_ok() || value == "stale" || value.starts_with("{count:");
    if series_text::parse(series, Escapes::Exposition).is_err() || !line::fields(line).next().is_some_and(is_value) {
        return false;
    }
    // Without braces, a row or a title of a CSV file can look much the same.
    let is_name = !series.starts_with(|first: char| first.is_ascii_digit()) && !series.contains([';', '|']);
    line.contains('{') || (is_name && line::fields(line).count() == 2)
}

/// A date in this century settles the unit. Times near 1970 are seconds only in OpenMetrics.
fn unit(input: &Input, head: &str) -> Result<Unit, InputError> {
    let written = line::samples(head).next().and_then(|line| line::fields(line).nth(1)).unwrap_or("");
    Ok(match written.parse::<f64>().unwrap_or(0.0).abs() {
        1e11.. => Unit::Milliseconds,
        1e9.. => Unit::Seconds,
        _ if ending::has_eof(input)? || written.contains('.') => Unit::Seconds,
        _ => Unit::Milliseconds,
    })
}

pub fn read(input: &Input, head: &str, builder: &mut Builder, options: &ReadOptions) -> Result<(), InputError> {
    if !head.trim_end().contains('\n') && head.trim_end().contains('\r') {
        let problem = "its lines end in a carriage return alone; save it with LF or CRLF line ends";
        return Err(InputError::new(format!("{}:1: {problem}", input.name)));
    }
    ending::refuse_cut(input)?;
    let unit = unit(input, head)?;
    let mut joiner = Joiner::new(input, builder, options);
    let part_len = input.len.div_ceil(8).clamp(*PART_LENS.start(), *PART_LENS.end());
    let starts: Vec<_> = (0..input.len).step_by(part_len).collect();
    let read_part = |start: &usize| Part::read(input, *start..input.len.min(start + part_len), unit);
    // Every part may name every series, so only some are held at once.
    let parts_at_once = if starts.len() > 1 { 4 * rayon::current_num_threads() } else { 1 };
    for wave in starts.chunks(parts_at_once) {
        let parts: Vec<_> = wave.par_iter().with_max_len(1).map(read_part).collect();
        for part in parts {
            joiner.append(part?)?;
        }
    }
    joiner.finish();
    Ok(())
}
