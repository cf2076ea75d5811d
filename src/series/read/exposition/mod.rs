//! OpenMetrics, the Prometheus text format and `promtool tsdb dump`: `series value timestamp` on each line.

mod line;
mod part;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use self::line::{Unit, series_len};
use self::part::{Fault, NamedColumn, Part};
use super::input::Input;
use crate::diagnostic::{Diagnostic, InputError, Location, Span, TextError, decode};
use crate::labels::Labels;
use crate::promql::parse_labels_prefix;
use crate::series::builder::{Builder, ColumnId, Origin};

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
    head.lines().take(50).any(is_metadata) || first_sample(head).is_some_and(is_sample)
}

fn is_metadata(line: &str) -> bool {
    ["# TYPE ", "# HELP ", "# EOF"].iter().any(|start| line.starts_with(start))
}

fn is_sample(line: &str) -> bool {
    if series_labels(&line[..series_len(line.as_bytes())]).is_err() {
        return false;
    }
    let is_value = |value: &str| value.parse::<f64>().is_ok() || value == "stale" || value.starts_with("{count:");
    fields(line).next().is_some_and(is_value) && (line.contains('{') || fields(line).count() == 2)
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
    let unit = unit(input, head)?;
    let origin = builder.start_file(&input.name, None);
    let mut joiner = Joiner { name: &input.name, builder, origin, ids: FxHashMap::default() };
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
    Ok(())
}

/// Puts the parts of a file together, in order.
struct Joiner<'a> {
    name: &'a str,
    builder: &'a mut Builder,
    /// What the next part's line numbers count from.
    origin: Origin,
    /// By the text of a series, so that its labels are parsed once.
    ids: FxHashMap<Box<[u8]>, ColumnId>,
}

impl Joiner<'_> {
    fn append(&mut self, part: Part) -> Result<(), Diagnostic> {
        for NamedColumn { series, column } in part.columns {
            let id = self.id_of(series, column.first_line())?;
            self.builder.column(id).append(column, self.origin);
        }
        if let Some(Fault { line, message }) = part.fault {
            let span = Span::new(series_len(line.as_bytes()), line.len());
            return Err(Diagnostic::error(message).at(self.location(part.lines, &line, span)));
        }
        self.origin.line += part.lines;
        Ok(())
    }

    fn id_of(&mut self, series: Box<[u8]>, line_in_part: usize) -> Result<ColumnId, Diagnostic> {
        if let Some(id) = self.ids.get(&series) {
            return Ok(*id);
        }
        let text = decode(&series);
        let labels =
            series_labels(&text).map_err(|error| error.located(|span| self.location(line_in_part, &text, span)))?;
        let id = self.builder.series(labels);
        self.ids.insert(series, id);
        Ok(id)
    }

    fn location(&self, line_in_part: usize, text: &str, span: Span) -> Location {
        Location::in_line(self.name, self.origin.line + line_in_part, text, span)
    }
}

fn series_labels(text: &str) -> Result<Labels, TextError> {
    let (rest, labels) = parse_labels_prefix(text)?;
    if !rest.is_empty() || labels.is_empty() {
        return Err(TextError::new(Span::new(0, text.len()), "expected a series such as `name{label=\"value\"}`"));
    }
    Ok(labels)
}
