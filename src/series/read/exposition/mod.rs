//! OpenMetrics, the Prometheus text format and `promtool tsdb dump`: `series value timestamp` on each line.

mod line;
mod part;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use self::line::{Unit, series_len};
use self::part::Part;
use super::Input;
use crate::diagnostic::{Diagnostic, InputError, Location, Span, decode};
use crate::labels::{Labels, METRIC_NAME};
use crate::promql::parse_labels_prefix;
use crate::series::Builder;

/// A file is cut by its length alone, so that no message depends on the number of threads.
const PART_LENS: std::ops::RangeInclusive<usize> = (512 << 10)..=(16 << 20);

fn first_sample(head: &str) -> Option<&str> {
    head.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#'))
}

/// The value and the timestamp, as text.
fn fields(line: &str) -> impl Iterator<Item = &str> {
    line[series_len(line.as_bytes())..].split_whitespace()
}

pub fn recognises(head: &str) -> bool {
    let has_metadata =
        head.lines().take(50).any(|line| ["# TYPE ", "# HELP ", "# EOF"].iter().any(|start| line.starts_with(start)));
    let is_sample = |line: &str| {
        let is_series = series_labels(&line[..series_len(line.as_bytes())]).is_ok();
        let is_value = |value: &str| value.parse::<f64>().is_ok() || value == "stale" || value.starts_with("{count:");
        is_series && fields(line).next().is_some_and(is_value) && (line.contains('{') || fields(line).count() == 2)
    };
    has_metadata || first_sample(head).is_some_and(is_sample)
}

/// A date in this century settles the unit. Times near 1970 are seconds only in OpenMetrics.
fn unit(input: &Input, head: &str) -> Result<Unit, InputError> {
    let written = first_sample(head).and_then(|line| fields(line).nth(1)).unwrap_or("");
    let is_open_metrics = decode(&input.bytes(input.len.saturating_sub(64), 64)?).contains("# EOF");
    Ok(match written.parse::<f64>().unwrap_or(0.0).abs() {
        1e11.. => Unit::Milliseconds,
        1e9.. => Unit::Seconds,
        _ if is_open_metrics || written.contains('.') => Unit::Seconds,
        _ => Unit::Milliseconds,
    })
}

pub fn read(input: &Input, head: &str, builder: &mut Builder) -> Result<(), InputError> {
    let (unit, mut origin) = (unit(input, head)?, builder.start_file(&input.name, None));
    let mut ids = FxHashMap::<Box<[u8]>, usize>::default();
    let part_len = input.len.div_ceil(8).clamp(*PART_LENS.start(), *PART_LENS.end());
    let starts: Vec<_> = (0..input.len).step_by(part_len).collect();
    let read_part = |start: &usize| Part::read(input, *start..input.len.min(start + part_len), unit);
    // Every part may name every series, so only some are held at once.
    for wave in starts.chunks(if starts.len() > 1 { 4 * rayon::current_num_threads() } else { 1 }) {
        let parts: Vec<_> = wave.par_iter().with_max_len(1).map(read_part).collect();
        for part in parts {
            let part = part?;
            let at = |line: usize, text: &str, span| Location::in_line(&input.name, origin.line + line, text, span);
            for (series, column) in part.columns {
                let id = match ids.get(&series) {
                    Some(id) => *id,
                    None => {
                        let text = decode(&series);
                        let labels = series_labels(&text)
                            .map_err(|error| error.located(|span| at(column.first_line(), &text, span)))?;
                        *ids.entry(series).or_insert(builder.series(labels))
                    }
                };
                builder.column(id).append(column, origin);
            }
            if let Some((line, message)) = part.fault {
                let span = Span::new(series_len(line.as_bytes()), line.len());
                return Err(Diagnostic::error(message).at(at(part.lines, &line, span)).into());
            }
            origin.line += part.lines;
        }
    }
    Ok(())
}

fn series_labels(text: &str) -> Result<Labels, crate::diagnostic::TextError> {
    match parse_labels_prefix(text)? {
        ("", labels) if labels.get(METRIC_NAME).is_some() || !labels.is_empty() => Ok(labels),
        _ => Err(crate::diagnostic::TextError::new(
            Span::new(0, text.len()),
            "expected a series such as `name{label=\"value\"}`",
        )),
    }
}
