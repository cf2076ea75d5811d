//! Puts the parts of a file together, in order.

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::catalog::{Catalog, TextId};
use super::line::series_len;
use super::metric_type::MetricType;
use super::part::{Fault, HistogramLine, Part};
use super::writer::Writer;
use crate::base::diagnostic::{Diagnostic, InputError, Location, Span};
use crate::base::labels::Interner;
use crate::base::option_name::OptionName;
use crate::input::series::nan::{Exporter, Markers};
use crate::input::series::options::ReadOptions;
use crate::input::series::series_text::{self, Escapes};
use crate::input::text::not_utf8;
use crate::model::series::is_stale;
use crate::model::series::{Bookmark, Origin};
use crate::model::series::{Builder, ColumnId};

/// The column of each series' text, so that its labels are parsed once.
#[derive(Default)]
pub struct Bindings {
    by_text: IndexVec<TextId, Option<Binding>>,
    strings: Interner,
}

#[derive(Clone, Copy)]
struct Binding {
    column: ColumnId,
    /// The latest file that has the text, and the type above its first sample there.
    file: u32,
    metric_type: MetricType,
}

pub struct Joiner<'a> {
    name: String,
    builder: &'a mut Builder,
    bindings: &'a mut Bindings,
    /// What the next part's line numbers count from.
    origin: Origin,
    /// The type that the latest `# TYPE` line declared.
    metric_type: MetricType,
    pub escapes: Escapes,
    markers: Markers,
    /// Where this file's NaNs start. What they mean can depend on how the file ends.
    nan_starts: FxHashMap<ColumnId, Bookmark>,
}

impl<'a> Joiner<'a> {
    pub fn new(name: &str, builder: &'a mut Builder, bindings: &'a mut Bindings, options: &ReadOptions) -> Self {
        Self {
            name: name.to_owned(),
            origin: builder.start_file(name, None),
            builder,
            bindings,
            metric_type: MetricType::default(),
            escapes: Escapes::Exposition,
            markers: Markers::new(options),
            nan_starts: FxHashMap::default(),
        }
    }

    /// The part must have taught `catalog`.
    pub fn append(&mut self, part: &Part, catalog: &Catalog) -> Result<(), InputError> {
        self.bindings.by_text.resize(catalog.len(), None);
        let watches_nan = !self.markers.is_overridden() && part.has_nan;
        let mut start = 0;
        for run in &part.runs {
            let column = self.column(run.series, run.first_line, part, catalog)?;
            let samples = start..start + run.len as usize;
            if watches_nan && part.values[samples.clone()].iter().any(|value| value.is_nan() && !is_stale(*value)) {
                self.nan_starts.entry(column).or_insert(self.builder.column(column).bookmark());
            }
            let origin = Origin { line: self.origin.line + run.first_line as usize, ..self.origin };
            if run.len == 1 {
                self.builder.push(column, part.times[start], part.values[start], origin);
            } else {
                self.builder.push_lines(column, &part.times[samples.clone()], &part.values[samples.clone()], origin);
            }
            start = samples.end;
        }
        for HistogramLine { series, line, time, outline } in &part.histograms {
            let column = self.column(*series, *line, part, catalog)?;
            let origin = Origin { line: self.origin.line + *line as usize, ..self.origin };
            self.builder.push_histogram(column, *time, outline.clone(), origin);
        }
        if let Some(Fault { line, message }) = &part.fault {
            let span = Span::new(series_len(line.as_bytes()), line.len());
            return Err(Diagnostic::error(message).at(self.location(part.lines, line, span)).into());
        }
        self.origin.line += part.lines as usize;
        self.metric_type = part.declarations.last().map_or(self.metric_type, |last| last.metric_type);
        Ok(())
    }

    #[inline(always)]
    fn column(&mut self, series: TextId, line: u32, part: &Part, catalog: &Catalog) -> Result<ColumnId, InputError> {
        match self.bindings.by_text[series] {
            Some(binding) if binding.file == self.origin.file => Ok(binding.column),
            Some(_) | None => self.bind(series, line, part, catalog),
        }
    }

    /// For a series' first sample in this file.
    #[cold]
    fn bind(&mut self, series: TextId, line: u32, part: &Part, catalog: &Catalog) -> Result<ColumnId, InputError> {
        let above = &part.declarations[..part.declarations.partition_point(|it| it.line < line)];
        let metric_type = above.last().map_or(self.metric_type, |last| last.metric_type);
        let column = match self.bindings.by_text[series] {
            Some(earlier) if earlier.metric_type == metric_type => earlier.column,
            Some(_) | None => {
                let text = std::str::from_utf8(catalog.text(series))
                    .map_err(|_| not_utf8(&self.name, self.origin.line + line as usize))?;
                let labels = series_text::parse_interned(text, self.escapes, &mut self.bindings.strings)
                    .map_err(|error| error.located(|span| self.location(line, text, span)))?;
                self.builder.series(metric_type.normalised(labels))
            }
        };
        self.bindings.by_text[series] = Some(Binding { column, file: self.origin.file, metric_type });
        Ok(column)
    }

    pub fn has_nan(&self) -> bool {
        !self.nan_starts.is_empty()
    }

    /// Takes the file's NaNs for what its writer means by them, and adds a note on that.
    pub fn read_nan(mut self, writer: Writer) -> Result<(), InputError> {
        let exporter = match writer {
            Writer::Promtool => Exporter::Promtool,
            Writer::VictoriaMetrics => Exporter::VictoriaMetrics,
            Writer::Unknown => {
                let error = Diagnostic::error(format!("{} has NaN, and does not show what that stands for", self.name));
                let help = format!(
                    "if promtool dumped it, NaN is a staleness marker: add {}; otherwise add {}",
                    OptionName::NanAsStale,
                    OptionName::NanAsSample
                );
                return Err(error.with_help(help).into());
            }
            Writer::Other => return Ok(()),
        };
        for (column, start) in self.nan_starts {
            self.markers.read_column(self.builder.column(column), start);
        }
        self.builder.notes.extend(self.markers.note(&self.name, exporter));
        Ok(())
    }

    fn location(&self, line_in_part: u32, text: &str, span: Span) -> Location {
        Location::in_line(&self.name, self.origin.line + line_in_part as usize, text, span)
    }
}
