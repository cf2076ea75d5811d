//! Puts the parts of a file together, in order.

use rustc_hash::FxHashMap;

use super::line::series_len;
use super::metric_type::MetricType;
use super::part::{Fault, NamedColumn, Part};
use super::writer::Writer;
use crate::diagnostic::{Diagnostic, InputError, Location, Span, decode};
use crate::series::builder::{Builder, Column, ColumnId, Origin};
use crate::series::read::input::Input;
use crate::series::read::nan::{Exporter, Markers};
use crate::series::read::options::ReadOptions;
use crate::series::read::series_text::{self, Escapes};

pub struct Joiner<'a> {
    input: &'a Input,
    builder: &'a mut Builder,
    /// What the next part's line numbers count from.
    origin: Origin,
    /// By the text of a series, so that its labels are parsed once.
    ids: FxHashMap<Box<[u8]>, ColumnId>,
    /// From the last `# TYPE` of the parts so far.
    metric_type: MetricType,
    /// Found at the first NaN or backslash.
    writer: Option<Writer>,
    markers: Markers,
    has_doubtful_nan: bool,
}

impl<'a> Joiner<'a> {
    pub fn new(input: &'a Input, builder: &'a mut Builder, options: &ReadOptions) -> Self {
        Self {
            input,
            origin: builder.start_file(&input.name, None),
            builder,
            ids: FxHashMap::default(),
            metric_type: MetricType::default(),
            writer: None,
            markers: Markers::new(options),
            has_doubtful_nan: false,
        }
    }

    pub fn append(&mut self, part: Part) -> Result<(), InputError> {
        for NamedColumn { series, mut column, metric_type } in part.columns {
            let id = self.id_of(series, metric_type.unwrap_or(self.metric_type), column.first_line())?;
            self.read_nan(&mut column)?;
            self.builder.column(id).append(column, self.origin);
        }
        if let Some(Fault { line, message }) = part.fault {
            let span = Span::new(series_len(line.as_bytes()), line.len());
            return Err(Diagnostic::error(message).at(self.location(part.lines, &line, span)).into());
        }
        self.origin.line += part.lines;
        self.metric_type = part.metric_type.unwrap_or(self.metric_type);
        Ok(())
    }

    /// Adds the notes on what NaN was taken for.
    pub fn finish(self) {
        let name = &self.input.name;
        let note = match self.writer {
            Some(Writer::Promtool) => self.markers.note(name, Exporter::Promtool),
            Some(Writer::VictoriaMetrics) => self.markers.note(name, Exporter::VictoriaMetrics),
            Some(Writer::PromtoolOrSave) if self.has_doubtful_nan => Some(format!(
                "{name}: read NaN as a sample, as --save writes it. If the file is from promtool, which prints a \
                 staleness marker as NaN, add --nan stale."
            )),
            Some(Writer::PromtoolOrSave | Writer::Other) | None => None,
        };
        self.builder.notes.extend(note);
    }

    fn writer(&mut self) -> Result<Writer, InputError> {
        match self.writer {
            Some(writer) => Ok(writer),
            None => Ok(*self.writer.insert(Writer::of(self.input)?)),
        }
    }

    fn read_nan(&mut self, column: &mut Column) -> Result<(), InputError> {
        if self.markers.is_overridden() || !column.has_nan_sample() {
            return Ok(());
        }
        match self.writer()? {
            Writer::Promtool | Writer::VictoriaMetrics => self.markers.read_column(column),
            Writer::PromtoolOrSave => self.has_doubtful_nan = true,
            Writer::Other => {}
        }
        Ok(())
    }

    fn id_of(&mut self, series: Box<[u8]>, metric_type: MetricType, line: usize) -> Result<ColumnId, InputError> {
        if let Some(id) = self.ids.get(&series) {
            return Ok(*id);
        }
        let text = decode(&series);
        let escapes = if text.contains('\\') { self.writer()?.escapes() } else { Escapes::Exposition };
        let labels = series_text::parse(&text, escapes)
            .map_err(|error| error.located(|span| self.location(line, &text, span)))?;
        let id = self.builder.series(metric_type.normalised(labels));
        self.ids.insert(series, id);
        Ok(id)
    }

    fn location(&self, line_in_part: usize, text: &str, span: Span) -> Location {
        Location::in_line(&self.input.name, self.origin.line + line_in_part, text, span)
    }
}
