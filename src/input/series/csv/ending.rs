//! Whether a CSV file's last row is whole.

use std::collections::VecDeque;

use csv::StringRecord;

use super::layout::{Layout, cell};
use crate::input::series::cut::{self, Sign};

/// How many rows show what a whole one looks like.
pub const KEPT: usize = 100;

pub enum Ending {
    Whole,
    /// A value or a label that may have lost its end. Nothing in the file can settle that.
    Doubtful,
    Cut(Sign),
}

#[derive(Default)]
pub struct LastRows(VecDeque<StringRecord>);

impl LastRows {
    pub fn push(&mut self, row: StringRecord) {
        if self.0.len() == KEPT {
            self.0.pop_front();
        }
        self.0.push_back(row);
    }

    pub fn last(&self) -> Option<&StringRecord> {
        self.0.back()
    }

    /// `rest` is the file from the start of the last row.
    pub fn ending(&self, rest: &str, layout: &Layout) -> Ending {
        let Some(last) = self.last() else { return Ending::Whole };
        let earlier: Vec<_> = self.0.range(..self.0.len() - 1).collect();
        let column = last.len() - 1;
        let text = cell(last, column);
        let above: Vec<_> = earlier.iter().map(|row| cell(row, column)).collect();
        let is_time = column == layout.time_column;
        if is_time
            && above.last().is_some_and(|above| cut::is_start_of_date(text, above) || is_start_of_year(text, above))
        {
            return Ending::Cut(Sign::StartOfDate);
        }
        if rest.contains(['\n', '\r']) {
            return Ending::Whole;
        }
        let width = layout.header.len();
        let lacks_cells = last.len() < width && !earlier.is_empty() && earlier.iter().all(|row| row.len() >= width);
        let has_open_quote = rest.matches('"').count() % 2 == 1 && !last[column].contains('"');
        if lacks_cells || has_open_quote || (is_time && is_unfinished_time(text, &above)) {
            return Ending::Cut(Sign::Unfinished);
        }
        let is_shortest = above.len() > 1 && above.iter().all(|above| text.len() < above.len());
        if is_shortest && !is_time { Ending::Doubtful } else { Ending::Whole }
    }
}

fn is_unfinished_time(last: &str, above: &[&str]) -> bool {
    if last.is_empty() {
        return true;
    }
    let [first, _, ..] = above else { return false };
    if first.parse::<f64>().is_ok() {
        return cut::lacks_decimals(last, above) || cut::is_start_of_next(last, above);
    }
    // Only a date that starts with its year is sure to keep its width.
    is_iso_date(first) && last.len() < first.len() && above.iter().all(|time| time.len() == first.len())
}

pub fn is_iso_date(text: &str) -> bool {
    text.find('-') == Some(4)
}

/// Such digits would be read as seconds since 1970.
fn is_start_of_year(last: &str, above: &str) -> bool {
    is_iso_date(above) && (1..=4).contains(&last.len()) && last.bytes().all(|byte| byte.is_ascii_digit())
}
