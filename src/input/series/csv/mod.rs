//! CSV and TSV, wide (a column a series) or long (a row a sample).

mod cell;
mod ending;
pub mod layout;
mod panel;

use csv::StringRecord;
use rustc_hash::FxHashMap;

use self::cell::Cell;
use self::ending::{Ending, LastRows};
use self::layout::{Layout, cell, time_unit};
use self::panel::Panel;
use super::nan::{Exporter, Markers};
use super::options::{DecimalMark, ReadOptions};
use super::series_text::{self, Escapes};
use super::time::TimeReader;
use super::vocabulary::Vocabulary;
use crate::base::diagnostic::{Diagnostic, InputError, Location, Span};
use crate::base::labels::{Labels, METRIC_NAME};
use crate::base::option_name::OptionName;
use crate::model::series::Origin;
use crate::model::series::{Builder, ColumnId};

/// VictoriaMetrics' name for the column of values.
const EXPORTED_VALUE: &str = "__value__";

/// What a column is for.
#[derive(Clone, PartialEq)]
enum Role {
    Ignored,
    Label,
    /// The series of each row, in a long file.
    SeriesName,
    /// Values, and the labels that the header gives them.
    Values(Labels),
}

/// What the header and the options say of a column, before its cells are seen.
#[derive(Clone, Copy, PartialEq)]
enum Declared {
    Time,
    Label,
    /// `metric`, in a long file.
    SeriesName,
    /// `value`, in a long file.
    Value,
    /// A column of a wide file, which holds values unless its cells say otherwise.
    Undeclared,
}

/// What kinds of cell a column has.
#[derive(Clone, Copy, Default)]
struct Census {
    numbers: usize,
    texts: usize,
    blanks: usize,
}

/// A column of values, and the series that it feeds.
#[derive(Clone, Copy)]
struct Target {
    column: usize,
    series: ColumnId,
}

/// Where a row starts.
struct RowStart<'a> {
    line: usize,
    /// The text from the row's start to the end of the file.
    text: &'a str,
}

/// What lets a survey stop before the end of a long file.
struct Shortcut {
    last_rows: LastRows,
    may_have_marks: bool,
    /// Whether a time may be one whose day and month have to be told apart.
    may_have_dates: bool,
}

struct Table<'a> {
    name: &'a str,
    text: &'a str,
    layout: Layout,
    times: TimeReader<'a>,
    decimal_mark: Option<DecimalMark>,
}

pub fn read(name: &str, text: &str, builder: &mut Builder, options: &ReadOptions) -> Result<(), InputError> {
    let Some(layout) = Layout::find(text) else { return Err(unrecognised(name, text).into()) };
    let mut times = TimeReader::new(options);
    times.unit = time_unit(&layout.header[layout.time_column]);
    let declared = declared_columns(&layout, options);
    let mut table = Table { name, text, layout, times, decimal_mark: options.decimal_mark };

    let mut last_rows = LastRows::default();
    let census = table.survey(&declared, &mut last_rows);
    table.check_ending(&last_rows, &mut builder.notes)?;
    let mut roles = Vec::new();
    for column in 0..declared.len() {
        roles.push(table.role(column, declared[column], census[column], &mut builder.notes)?);
    }
    if let Some(note) = table.respell(&mut roles, &options.vocabulary) {
        builder.notes.push(note);
    }
    let mut markers = Markers::new(options);
    table.read_rows(&roles, builder, &mut markers)?;
    builder.notes.extend(markers.note(name, Exporter::VictoriaMetrics));
    Ok(())
}

fn unrecognised(name: &str, text: &str) -> Diagnostic {
    let problem = if text.trim().is_empty() { "is empty" } else { "is not a series file that burnlatch recognises" };
    let help = "a CSV file needs a header row, a time column and a column of values; OpenMetrics and API JSON work too";
    Diagnostic::error(format!("{name}:1: the file {problem}")).with_help(help.to_owned())
}

fn declared_columns(layout: &Layout, options: &ReadOptions) -> Vec<Declared> {
    let header = &layout.header;
    let find =
        |names: &[&str]| header.iter().position(|name| names.iter().any(|known| known.eq_ignore_ascii_case(name)));
    let mut declared = vec![Declared::Undeclared; header.len()];
    if let Some(series_column) = find(&["metric", "series", METRIC_NAME])
        && let Some(value_column) = find(&["value", EXPORTED_VALUE])
    {
        declared.fill(Declared::Label);
        declared[series_column] = Declared::SeriesName;
        declared[value_column] = Declared::Value;
    } else {
        for (column, name) in header.iter().enumerate() {
            if options.label_columns.iter().any(|label| label.eq_ignore_ascii_case(name)) {
                declared[column] = Declared::Label;
            }
        }
    }
    declared[layout.time_column] = Declared::Time;
    declared
}

/// `12%` or `250 ms`: a value with a unit, which is a mistake and not a label.
fn is_quantity(text: &str) -> bool {
    text.ends_with('%') || text.split_once(' ').is_some_and(|(number, _)| number.parse::<f64>().is_ok())
}

fn series_named(name: &str) -> Result<Labels, String> {
    if !name.contains('{') {
        return Ok([(METRIC_NAME, name)].into_iter().collect());
    }
    series_text::parse(name, Escapes::Go).map_err(|error| format!("`{name}` is not a series: {error}"))
}

impl Table<'_> {
    /// The parser gives the position at which it began to look for the row, before any blank lines.
    fn start_of(&self, row: &StringRecord) -> RowStart<'_> {
        let Some(position) = row.position() else { return RowStart { line: 1, text: self.text } };
        let rest = self.text.get(position.byte() as usize..).unwrap_or("");
        let text = rest.trim_start_matches(['\r', '\n']);
        let blank_lines = rest[..rest.len() - text.len()].matches('\n').count();
        RowStart { line: position.line() as usize + blank_lines, text }
    }

    fn error(&self, row: &StringRecord, column: usize, message: impl std::fmt::Display) -> Diagnostic {
        let row_start = self.start_of(row);
        let line = row_start.text.split(['\r', '\n']).next().unwrap_or("");
        let earliest = row.iter().take(column).map(|before| before.len() + 1).sum::<usize>().min(line.len());
        let wanted = cell(row, column);
        let start = earliest + line.get(earliest..).and_then(|rest| rest.find(wanted)).unwrap_or(0);
        let span = Span::new(start, start + wanted.len());
        Diagnostic::error(message).at(Location::in_line(self.name, row_start.line, line, span))
    }

    /// Reads as much of the file as it takes to settle its conventions and count each column's kinds of cell.
    fn survey(&mut self, declared: &[Declared], last_rows: &mut LastRows) -> Vec<Census> {
        let may_hold_values = |column: &usize| matches!(declared[*column], Declared::Value | Declared::Undeclared);
        let measured: Vec<_> = (0..declared.len()).filter(may_hold_values).collect();
        let mut census = vec![Census::default(); declared.len()];
        let mut shortcut = self.shortcut();
        for row in self.layout.data_rows(self.text) {
            if self.times.date_order.is_none() {
                self.times.date_order = TimeReader::order_shown_by(cell(&row, self.layout.time_column));
            }
            for &column in &measured {
                let text = cell(&row, column);
                if self.decimal_mark.is_none() {
                    self.decimal_mark = cell::mark_shown_by(text);
                }
                match cell::read(text, None) {
                    Cell::Blank => census[column].blanks += 1,
                    Cell::Text => census[column].texts += 1,
                    Cell::Number(_) | Cell::Ambiguous => census[column].numbers += 1,
                }
            }
            // One number makes a column one of values, whatever else it has.
            let is_settled = |it: &mut Shortcut| {
                (self.decimal_mark.is_some() || !it.may_have_marks)
                    && (self.times.date_order.is_some() || !it.may_have_dates)
                    && measured.iter().all(|column| census[*column].numbers > 0)
            };
            if let Some(shortcut) = shortcut.take_if(is_settled) {
                *last_rows = shortcut.last_rows;
                break;
            }
            last_rows.push(row);
        }
        census
    }

    /// `None` if the last rows cannot be found from the end, as where a cell may hold a line break.
    fn shortcut(&self) -> Option<Shortcut> {
        let first = self.layout.data_rows(self.text).next()?;
        let body = self.start_of(&first).text;
        let from_end = body.len() - memchr::memrchr_iter(b'\n', body.as_bytes()).nth(2 * ending::KEPT)? - 1;
        let has = |letter: u8| memchr::memchr(letter, body.as_bytes()).is_some();
        if has(b'"') {
            return None;
        }
        let rows: Vec<_> = self.layout.rows_from(self.text, self.text.len() - from_end).collect();
        // No column of times goes from Unix or ISO times to other dates and back.
        let is_plain = |row: &StringRecord| {
            let time = cell(row, self.layout.time_column);
            time.parse::<f64>().is_ok() || ending::is_iso_date(time)
        };
        let may_have_dates = !is_plain(&first) || !rows.iter().all(is_plain);
        let may_have_marks = has(b'.') || (self.layout.separator != b',' && has(b','));
        let is_enough = rows.len() >= ending::KEPT;
        let mut last_rows = LastRows::default();
        for row in rows {
            last_rows.push(row);
        }
        is_enough.then_some(Shortcut { last_rows, may_have_marks, may_have_dates })
    }

    fn check_ending(&self, last_rows: &LastRows, notes: &mut Vec<String>) -> Result<(), Diagnostic> {
        let Some(row) = last_rows.last() else { return Ok(()) };
        let RowStart { line, text } = self.start_of(row);
        let column = row.len() - 1;
        match last_rows.ending(text, &self.layout) {
            Ending::Whole => Ok(()),
            Ending::Doubtful => {
                notes.push(format!(
                    "{}:{line}: the file ends without a line break, in a cell that is shorter than those above it. \
                     Check that it was not cut short.",
                    self.name
                ));
                Ok(())
            }
            Ending::Cut(sign) => Err(self.error(row, column, sign.message()).with_help(sign.help())),
        }
    }

    fn role(
        &self,
        column: usize,
        declared: Declared,
        census: Census,
        notes: &mut Vec<String>,
    ) -> Result<Role, Diagnostic> {
        if self.layout.header[column].is_empty() {
            return Ok(Role::Ignored);
        }
        match declared {
            Declared::Time => Ok(Role::Ignored),
            Declared::Label => Ok(Role::Label),
            Declared::SeriesName => Ok(Role::SeriesName),
            Declared::Value => Ok(Role::Values(Labels::default())),
            Declared::Undeclared => self.role_by_cells(column, census, notes),
        }
    }

    fn role_by_cells(&self, column: usize, census: Census, notes: &mut Vec<String>) -> Result<Role, Diagnostic> {
        let name = &self.layout.header[column];
        let has_units = || {
            self.layout.data_rows(self.text).all(|row| cell(&row, column).is_empty() || is_quantity(cell(&row, column)))
        };
        let is_text = census.numbers == 0 && census.texts > 0 && !has_units();
        if is_text && census.blanks == 0 {
            return Ok(Role::Label);
        }
        if is_text {
            notes
                .push(format!("{}: the column `{name}` has occasional text and no numbers, and is skipped", self.name));
            return Ok(Role::Ignored);
        }
        let labels = series_named(name).map_err(|error| self.error(&self.layout.header_record, column, error))?;
        Ok(Role::Values(labels))
    }

    /// Gives columns the letter case that the rules use, and says so. A header that has both spellings means both.
    fn respell(&mut self, roles: &mut [Role], vocabulary: &Vocabulary) -> Option<String> {
        let header = &mut self.layout.header;
        let mut changes = Vec::new();
        for (column, role) in roles.iter_mut().enumerate() {
            let spellings = match role {
                Role::Label => &vocabulary.labels,
                Role::Values(labels) if !labels.is_empty() => &vocabulary.metrics,
                Role::Values(_) | Role::SeriesName | Role::Ignored => continue,
            };
            let Some(name) = spellings.other_case_of(&header[column]) else { continue };
            if header.iter().any(|other| other == name) {
                continue;
            }
            changes.push(format!("`{}` as `{name}`", header[column]));
            header[column] = name.to_owned();
            if let Role::Values(labels) = role {
                *labels = labels.with([(METRIC_NAME, name)]);
            }
        }
        if changes.is_empty() {
            return None;
        }
        Some(format!("{}: read {}, as the rules spell it", self.name, changes.join(", ")))
    }

    fn read_rows(&self, roles: &[Role], builder: &mut Builder, markers: &mut Markers) -> Result<(), Diagnostic> {
        let is_export = self.layout.header.iter().any(|name| name == EXPORTED_VALUE);
        let clash_help = format!(
            "if the rows differ in a column of numbers that is really a label, name it with {}",
            OptionName::LabelColumns
        );
        let file = builder.start_file(self.name, Some(clash_help));
        let time_column = self.layout.time_column;
        let naming_columns: Vec<_> =
            (0..roles.len()).filter(|column| matches!(roles[*column], Role::Label | Role::SeriesName)).collect();
        // Rows whose naming cells are the same feed the same series.
        let mut targets = FxHashMap::<String, Vec<Target>>::default();
        let mut key = String::new();
        let mut panel = if naming_columns.is_empty() {
            Panel::recognise(&self.layout, self.start_of(&self.layout.header_record).text)
        } else {
            None
        };
        self.layout.for_each_row(self.text, |row| {
            self.refuse_extra_cells(row)?;
            let time = self.times.read(cell(row, time_column)).map_err(|error| self.error(row, time_column, error))?;
            key.clear();
            for &column in &naming_columns {
                key.push_str(cell(row, column));
                key.push('\0');
            }
            if !targets.contains_key(&key) {
                targets.insert(key.clone(), self.targets_of(row, roles, builder)?);
            }
            let origin = Origin { line: self.start_of(row).line, ..file };
            for &Target { column, series } in &targets[&key] {
                match cell::read(cell(row, column), self.decimal_mark) {
                    Cell::Blank => continue,
                    Cell::Number(value) if is_export => builder.push(series, time, markers.read(value), origin),
                    Cell::Number(value) => builder.push(series, time, value, origin),
                    Cell::Text => return Err(self.not_a_number(row, column)),
                    Cell::Ambiguous => return Err(self.ambiguous_comma(row, column)),
                }
                if let Some(panel) = &mut panel {
                    panel.note_sample(series, time);
                }
            }
            Ok(())
        })?;
        if let Some(panel) = panel {
            panel.add_markers(self.name, file, builder);
        }
        Ok(())
    }

    fn refuse_extra_cells(&self, row: &StringRecord) -> Result<(), Diagnostic> {
        let width = self.layout.header.len();
        match (width..row.len()).find(|column| !cell(row, *column).is_empty()) {
            Some(extra) => Err(self.error(row, extra, format!("this row has more cells than the header's {width}"))),
            None => Ok(()),
        }
    }

    fn not_a_number(&self, row: &StringRecord, column: usize) -> Diagnostic {
        let message = format!("`{}` in the column `{}` is not a number", cell(row, column), self.layout.header[column]);
        let help = format!(
            "leave a cell empty for no sample, and units out (in Grafana, switch off \"Formatted data\"); if the column \
             is a label, name it with {}",
            OptionName::LabelColumns
        );
        self.error(row, column, message).with_help(help)
    }

    fn ambiguous_comma(&self, row: &StringRecord, column: usize) -> Diagnostic {
        let text = cell(row, column);
        let message = format!(
            "the comma in `{text}` could mark thousands or decimals: say which with {}",
            OptionName::DecimalMark
        );
        self.error(row, column, message)
    }

    /// For each column of values, the series that it feeds in rows labelled like this one.
    fn targets_of(&self, row: &StringRecord, roles: &[Role], builder: &mut Builder) -> Result<Vec<Target>, Diagnostic> {
        let of_row = self.labels_of(row, roles)?;
        let mut targets = Vec::new();
        for (column, role) in roles.iter().enumerate() {
            if let Role::Values(of_column) = role {
                targets.push(Target { column, series: builder.series(of_row.with(of_column.iter())) });
            }
        }
        Ok(targets)
    }

    fn labels_of(&self, row: &StringRecord, roles: &[Role]) -> Result<Labels, Diagnostic> {
        let mut labels = Labels::default();
        for (column, role) in roles.iter().enumerate() {
            let text = cell(row, column);
            match role {
                Role::SeriesName if text.is_empty() => return Err(self.error(row, column, "this row names no series")),
                Role::SeriesName => {
                    let named = series_named(text).map_err(|error| self.error(row, column, error))?;
                    labels = labels.with(named.iter());
                }
                Role::Label if !text.is_empty() => labels = labels.with([(&self.layout.header[column], text)]),
                Role::Label | Role::Values(_) | Role::Ignored => {}
            }
        }
        Ok(labels)
    }
}
