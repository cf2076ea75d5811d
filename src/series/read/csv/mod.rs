//! CSV and TSV, wide (a column a series) or long (a row a sample).

mod cell;
mod layout;

use csv::StringRecord;
use rustc_hash::FxHashMap;

use self::cell::Cell;
use self::layout::{Layout, cell, time_unit};
use super::{DecimalMark, ReadOptions, TimeReader, Vocabulary};
use crate::diagnostic::{Diagnostic, InputError, Location, Span};
use crate::labels::{Labels, METRIC_NAME};
use crate::promql::parse_labels;
use crate::series::{Builder, Origin};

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

/// What kinds of cell a column has.
#[derive(Clone, Copy, Default)]
struct Census {
    numbers: usize,
    texts: usize,
}

struct Table<'a> {
    name: &'a str,
    text: &'a str,
    layout: Layout,
    times: TimeReader<'a>,
    decimal_mark: Option<DecimalMark>,
}

pub fn read(name: &str, text: &str, builder: &mut Builder, options: &ReadOptions) -> Result<(), InputError> {
    let layout = Layout::find(text).ok_or_else(|| {
        let problem =
            if text.trim().is_empty() { "is empty" } else { "is not a series file that burnlatch recognises" };
        let help =
            "a CSV file needs a header row, a time column and a column of values; OpenMetrics and API JSON work too";
        Diagnostic::error(format!("{name}:1: the file {problem}")).help(help.to_owned())
    })?;
    let mut times = TimeReader::new(options);
    times.unit = time_unit(&layout.header[layout.time_column]);
    let mut table = Table { name, text, layout, times, decimal_mark: options.decimal_mark };
    let mut roles = table.survey(options, builder)?;
    builder.notes.extend(table.respell(&mut roles, &options.vocabulary));
    table.read_rows(&roles, builder).map_err(InputError::from)
}

fn series_named(name: &str) -> Result<Labels, String> {
    if !name.contains('{') {
        return Ok([(METRIC_NAME, name)].into_iter().collect());
    }
    parse_labels(name).map_err(|error| format!("`{name}` is not a series: {error}"))
}

impl Table<'_> {
    /// The parser gives the position at which it began to look for the row, before any blank lines.
    fn line_of(&self, row: &StringRecord) -> (usize, &str) {
        let (byte, line) =
            row.position().map_or((0, 1), |position| (position.byte() as usize, position.line() as usize));
        let rest = self.text.get(byte..).unwrap_or("");
        let text = rest.trim_start_matches(['\r', '\n']);
        (line + rest[..rest.len() - text.len()].matches('\n').count(), text)
    }

    fn error(&self, row: &StringRecord, column: usize, message: impl std::fmt::Display) -> Diagnostic {
        let (number, rest) = self.line_of(row);
        let line = rest.split(['\r', '\n']).next().unwrap_or("");
        let earliest = row.iter().take(column).map(|before| before.len() + 1).sum::<usize>().min(line.len());
        let wanted = cell(row, column);
        let start = line.get(earliest..).and_then(|rest| rest.find(wanted)).map_or(earliest, |at| earliest + at);
        Diagnostic::error(message).at(Location::in_line(
            self.name,
            number,
            line,
            Span::new(start, start + wanted.len()),
        ))
    }

    /// Reads the whole file once, to settle its conventions and what each column is.
    fn survey(&mut self, options: &ReadOptions, builder: &mut Builder) -> Result<Vec<Role>, Diagnostic> {
        let Layout { header, time_column, .. } = &self.layout;
        let find =
            |names: &[&str]| header.iter().position(|name| names.iter().any(|known| known.eq_ignore_ascii_case(name)));
        let long = find(&["metric", "series", METRIC_NAME]).zip(find(&["value"]));
        let is_label = |index: usize| match long {
            Some((_, value)) => index != value,
            None => options.label_columns.iter().any(|name| name.eq_ignore_ascii_case(&header[index])),
        };
        let measured: Vec<_> = (0..header.len()).filter(|index| index != time_column && !is_label(*index)).collect();
        let (mut census, mut rows) = (vec![Census::default(); header.len()], 0);
        for row in self.layout.data_rows(self.text) {
            rows += 1;
            self.times.date_order =
                self.times.date_order.or_else(|| TimeReader::order_shown_by(cell(&row, *time_column)));
            for &index in &measured {
                let text = cell(&row, index);
                self.decimal_mark = self.decimal_mark.or_else(|| cell::mark_shown_by(text));
                match cell::read(text, None) {
                    Cell::Blank => {}
                    Cell::Text => census[index].texts += 1,
                    Cell::Number(_) | Cell::Ambiguous => census[index].numbers += 1,
                }
            }
        }
        let starts_like_a_number = |index| {
            let is_quantity = |text: &str| {
                text.ends_with('%') || text.split_once(' ').is_some_and(|(number, _)| number.parse::<f64>().is_ok())
            };
            self.layout.data_rows(self.text).all(|row| is_quantity(cell(&row, index)))
        };
        let role = |(index, name): (usize, &String)| {
            Ok(match (long, census[index]) {
                _ if index == *time_column || name.is_empty() => Role::Ignored,
                (Some((series, _)), _) if index == series => Role::SeriesName,
                _ if is_label(index) => Role::Label,
                (Some(_), _) => Role::Values(Labels::default()),
                (None, Census { texts, .. }) if texts == rows && !starts_like_a_number(index) => Role::Label,
                (None, Census { numbers: 0, texts }) if texts > 0 && texts < rows => {
                    builder.notes.push(format!(
                        "{}: the column `{name}` has occasional text and no numbers, and is skipped",
                        self.name
                    ));
                    Role::Ignored
                }
                _ => Role::Values(
                    series_named(name).map_err(|error| self.error(&self.layout.header_record, index, error))?,
                ),
            })
        };
        header.iter().enumerate().map(role).collect()
    }

    /// Gives columns the letter case that the rules use, and says so. A header that has both spellings means both.
    fn respell(&mut self, roles: &mut [Role], vocabulary: &Vocabulary) -> Option<String> {
        let (header, mut changes) = (&mut self.layout.header, Vec::new());
        for (index, role) in roles.iter_mut().enumerate() {
            let spellings = match role {
                Role::Label => &vocabulary.labels,
                Role::Values(labels) if !labels.is_empty() => &vocabulary.metrics,
                _ => continue,
            };
            let is_free = |name: &&str| !header.iter().any(|other| other == name);
            let Some(name) = spellings.other_case_of(&header[index]).filter(is_free) else { continue };
            changes.push(format!("`{}` as `{name}`", std::mem::replace(&mut header[index], name.to_owned())));
            if let Role::Values(labels) = role {
                *labels = labels.with([(METRIC_NAME, name)]);
            }
        }
        (!changes.is_empty()).then(|| format!("{}: read {}, as the rules spell it", self.name, changes.join(", ")))
    }

    fn read_rows(&self, roles: &[Role], builder: &mut Builder) -> Result<(), Diagnostic> {
        let Layout { header, time_column, .. } = &self.layout;
        let clash_help = "if the rows differ in a column of numbers that is really a label, name it with --label";
        let file = builder.start_file(self.name, Some(clash_help));
        let naming: Vec<_> =
            (0..roles.len()).filter(|index| matches!(roles[*index], Role::Label | Role::SeriesName)).collect();
        let mut targets = FxHashMap::<String, Vec<(usize, usize)>>::default();
        let mut key = String::new();
        for row in self.layout.data_rows(self.text) {
            if let Some(extra) = (header.len()..row.len()).find(|index| !cell(&row, *index).is_empty()) {
                return Err(self.error(
                    &row,
                    extra,
                    format!("this row has more cells than the header's {}", header.len()),
                ));
            }
            let time =
                self.times.read(cell(&row, *time_column)).map_err(|error| self.error(&row, *time_column, error))?;
            key.clear();
            key.extend(naming.iter().flat_map(|index| [cell(&row, *index), "\0"]));
            if !targets.contains_key(&key) {
                targets.insert(key.clone(), self.series_of(&row, roles, builder)?);
            }
            let origin = Origin { line: self.line_of(&row).0, ..file };
            for &(index, id) in &targets[&key] {
                let (text, name) = (cell(&row, index), &header[index]);
                match cell::read(text, self.decimal_mark) {
                    Cell::Blank => {}
                    Cell::Number(value) => builder.column(id).push(time, value, origin),
                    Cell::Text => {
                        let help = "leave a cell empty for no sample, and units out; if the column is a label, name it with --label";
                        return Err(self
                            .error(&row, index, format!("`{text}` in the column `{name}` is not a number"))
                            .help(help.to_owned()));
                    }
                    Cell::Ambiguous => {
                        let message = format!(
                            "the comma in `{text}` could mark thousands or decimals: say which with --decimal point or comma"
                        );
                        return Err(self.error(&row, index, message));
                    }
                }
            }
        }
        Ok(())
    }

    /// For each column of values, the series that it feeds in rows labelled like this one.
    fn series_of(
        &self,
        row: &StringRecord,
        roles: &[Role],
        builder: &mut Builder,
    ) -> Result<Vec<(usize, usize)>, Diagnostic> {
        let mut of_row = Labels::default();
        for (index, role) in roles.iter().enumerate() {
            match (role, cell(row, index)) {
                (Role::SeriesName, "") => return Err(self.error(row, index, "this row names no series")),
                (Role::SeriesName, name) => {
                    of_row = of_row.with(series_named(name).map_err(|error| self.error(row, index, error))?.iter())
                }
                (Role::Label, value) if !value.is_empty() => {
                    of_row = of_row.with([(&self.layout.header[index], value)])
                }
                _ => {}
            }
        }
        let target = |(index, role): (usize, &Role)| match role {
            Role::Values(own) => Some((index, builder.series(of_row.with(own.iter())))),
            _ => None,
        };
        Ok(roles.iter().enumerate().filter_map(target).collect())
    }
}
