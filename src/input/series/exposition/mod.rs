//! OpenMetrics, the Prometheus text format and `promtool tsdb dump`: `series value timestamp` on each line.

mod catalog;
mod ending;
mod joiner;
mod line;
mod metric_type;
mod part;
mod source;
#[cfg(test)]
mod tests;
mod writer;

use self::catalog::Catalog;
use self::joiner::{Bindings, Joiner};
use self::line::Unit;
use self::part::Part;
pub use self::source::Source;
use super::options::ReadOptions;
use super::series_text::{self, Escapes};
use crate::base::diagnostic::InputError;
use crate::model::series::Builder;

/// What the files so far have shown of their series. A recorder may write a file for each scrape.
#[derive(Default)]
pub struct KnownSeries {
    catalog: Catalog,
    bindings: Bindings,
}

pub fn recognises(head: &str) -> bool {
    head.lines().take(50).any(is_metadata) || line::samples(head).next().is_some_and(is_sample)
}

fn is_metadata(line: &str) -> bool {
    ["# TYPE ", "# HELP ", "# EOF"].iter().any(|start| line.starts_with(start))
}

fn is_sample(line: &str) -> bool {
    let series = line::series(line);
    let is_value = |value: &str| {
        value.parse::<f64>().is_ok() || value == "stale" || value.starts_with("{count:") || value.starts_with("{{")
    };
    if series_text::parse(series, Escapes::Exposition).is_err() || !line::fields(line).next().is_some_and(is_value) {
        return false;
    }
    // Without braces, a row or a title of a CSV file can look much the same.
    let is_name = !series.starts_with(|first: char| first.is_ascii_digit()) && !series.contains([';', '|']);
    line.contains('{') || (is_name && line::fields(line).count() == 2)
}

/// Whether the lines can be read before the file's end is known.
pub fn can_stream(head: &str) -> bool {
    recognises(head) && unit_shown_by(head).is_some()
}

/// A date in this century settles the unit. Times near 1970 are seconds only in OpenMetrics.
fn unit_shown_by(head: &str) -> Option<Unit> {
    let written = line::samples(head).next().and_then(|line| line::fields(line).nth(1)).unwrap_or("");
    match written.parse::<f64>().unwrap_or(0.0).abs() {
        1e11.. => Some(Unit::Milliseconds),
        1e9.. => Some(Unit::Seconds),
        _ => written.contains('.').then_some(Unit::Seconds),
    }
}

/// `progress` is told how many of the file's bytes have been read.
pub fn read(
    mut source: Source<'_, '_>,
    known: &mut KnownSeries,
    builder: &mut Builder,
    options: &ReadOptions,
    progress: &dyn Fn(u64),
) -> Result<(), InputError> {
    let head = source.head.trim_end();
    if !head.contains('\n') && head.contains('\r') {
        let problem = "its lines end in a carriage return alone; save it with LF or CRLF line ends";
        return Err(InputError::new(format!("{}:1: {problem}", source.name())));
    }
    if !source.is_streamed() {
        source.refuse_cut()?;
    }
    let unit = match unit_shown_by(&source.head) {
        Some(unit) => unit,
        None if source.has_eof()? => Unit::Seconds,
        None => Unit::Milliseconds,
    };
    let mut joiner = Joiner::new(source.name(), builder, &mut known.bindings, options);
    let outcome = read_batches(&mut source, unit, &mut known.catalog, &mut joiner, progress);
    // A cut explains a bad line, so it is reported first, as it is for a file.
    if source.is_streamed() {
        source.refuse_cut()?;
    }
    let escapes = outcome?;
    if joiner.has_nan() {
        joiner.read_nan(source.writer()?)?;
    }
    // The next file may mean other labels by the same text.
    if escapes.is_some() {
        *known = KnownSeries::default();
    }
    Ok(())
}

/// While one batch is parsed, the one before it is joined and the one after it is fetched.
/// Returns the file's escapes, if some series depended on them.
fn read_batches(
    source: &mut Source<'_, '_>,
    unit: Unit,
    catalog: &mut Catalog,
    joiner: &mut Joiner<'_>,
    progress: &dyn Fn(u64),
) -> Result<Option<Escapes>, InputError> {
    let mut escapes = None;
    let mut parts = Vec::new();
    let mut next = source.next_batch()?;
    while let Some(batch) = next {
        let (fetched, (joined, parsed)) = rayon::join(
            || source.next_batch(),
            || rayon::join(|| join(parts, joiner, catalog), || batch.read(unit, catalog)),
        );
        next = fetched?;
        joined?;
        parts = parsed;
        let known_count = catalog.len();
        for part in parts.iter_mut().flatten() {
            part.teach(catalog);
        }
        if escapes.is_none() && catalog.texts_after(known_count).any(series_text::depends_on_escapes) {
            joiner.escapes = *escapes.insert(source.escapes()?);
        }
        progress(source.position());
    }
    join(parts, joiner, catalog)?;
    Ok(escapes)
}

fn join(parts: Vec<Result<Part, InputError>>, joiner: &mut Joiner<'_>, catalog: &Catalog) -> Result<(), InputError> {
    for part in parts {
        joiner.append(&part?, catalog)?;
    }
    Ok(())
}
