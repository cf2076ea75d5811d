//! Incidents in a table with the columns `start` and `end`.

use ::csv::StringRecord;

use super::fields::{ENDS_TOO_SOON, LABELS_UNREADABLE, labels_from_text};
use crate::base::diagnostic::{Diagnostic, InputError, Location, Source, Span};
use crate::base::labels::Labels;
use crate::input::series::csv_layout::{cell, rows, separators, time_unit};
use crate::input::series::{ReadOptions, TimeReader};
use crate::run::score::Incident;

pub struct Table {
    separator: u8,
    header: StringRecord,
    /// In lower case.
    columns: Vec<String>,
    start: usize,
    end: usize,
}

/// `Start`, `started_at` and `start time (UTC)` all name the start.
fn column(columns: &[String], words: &[&str]) -> Option<usize> {
    let is_named =
        |name: &String| name.split(|c: char| !c.is_alphabetic()).next().is_some_and(|it| words.contains(&it));
    columns.iter().position(|name| words.contains(&name.as_str())).or_else(|| columns.iter().position(is_named))
}

impl Table {
    /// Nothing if no row is such a header.
    pub fn find(text: &str) -> Option<Self> {
        separators(text)
            .into_iter()
            .find_map(|separator| rows(text, separator).find_map(|row| Self::headed_by(row, separator)))
    }

    fn headed_by(header: StringRecord, separator: u8) -> Option<Self> {
        let columns: Vec<_> = (0..header.len()).map(|place| cell(&header, place).to_lowercase()).collect();
        // A line of YAML has commas and these words too.
        if columns.iter().any(|name| name.contains([':', '{', '#'])) {
            return None;
        }
        let start = column(&columns, &["start", "started", "begin", "from"])?;
        let end = column(&columns, &["end", "ended", "to"])?;
        Some(Self { separator, header, columns, start, end })
    }

    pub fn incidents(&self, source: &Source, options: &ReadOptions) -> Result<Vec<Incident>, InputError> {
        let below = rows(&source.text, self.separator).skip_while(|row| *row != self.header);
        let rows: Vec<_> = below.filter(|row| *row != self.header && !cell(row, 0).starts_with("# ")).collect();
        let mut times = TimeReader::new(options);
        times.unit = time_unit(&self.columns[self.start]);
        let mut dates = rows.iter().flat_map(|row| [cell(row, self.start), cell(row, self.end)]);
        times.date_order = times.date_order.or_else(|| dates.find_map(TimeReader::order_shown_by));
        let mut incidents = Vec::new();
        let mut errors = Vec::new();
        for (place, row) in rows.iter().enumerate() {
            match self.incident(row, place, &times) {
                Ok(incident) => incidents.push(incident),
                Err(message) => errors.push(Diagnostic::error(message).at(location(row, source))),
            }
        }
        if errors.is_empty() { Ok(incidents) } else { Err(InputError(errors)) }
    }

    fn incident(&self, row: &StringRecord, place: usize, times: &TimeReader<'_>) -> Result<Incident, String> {
        let named = column(&self.columns, &["name", "incident", "title"]);
        let name = named.map(|column| cell(row, column)).filter(|name| !name.is_empty());
        let time = |column: usize| match cell(row, column) {
            "" => Err(format!("this incident has no `{}`", self.columns[column])),
            text => times.read(text),
        };
        let incident = Incident {
            name: name.map_or_else(|| Incident::numbered(place), str::to_owned),
            start: time(self.start)?,
            end: time(self.end)?,
            labels: self.labels(row, named).ok_or(LABELS_UNREADABLE)?,
        };
        if incident.end < incident.start { Err(ENDS_TOO_SOON.to_owned()) } else { Ok(incident) }
    }

    /// Without a column `labels`, each column that is not otherwise used is a label.
    fn labels(&self, row: &StringRecord, named: Option<usize>) -> Option<Labels> {
        let Some(first) = column(&self.columns, &["labels", "label"]) else {
            let others =
                (0..self.columns.len()).filter(|it| ![Some(self.start), Some(self.end), named].contains(&Some(*it)));
            return Some(others.map(|it| (self.columns[it].as_str(), cell(row, it))).collect());
        };
        // Written without quotes, the labels spill over into further cells.
        let spilled = row.len().saturating_sub(self.columns.len());
        let cells: Vec<_> = (first..=first + spilled).map(|it| cell(row, it)).filter(|it| !it.is_empty()).collect();
        labels_from_text(&cells.join(","))
    }
}

fn location(row: &StringRecord, source: &Source) -> Location {
    let before = row.position().map_or(0, |position| position.byte() as usize);
    let rest = source.text.get(before..).unwrap_or_default().trim_start_matches(['\r', '\n']);
    let number = source.position(source.text.len() - rest.len()).0;
    let line = rest.lines().next().unwrap_or_default();
    Location::in_line(&source.name, number, line, Span::new(0, line.len()))
}
