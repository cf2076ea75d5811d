//! What a series file may leave unsaid.

use super::vocabulary::Vocabulary;
use crate::base::diagnostic::InputError;
use crate::base::zone::Zone;
use crate::model::series::{Duplicates, NanMeaning};

/// How to read series files. The defaults suit files that need no guess.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReadOptions {
    /// Metrics that hold events per row instead of running totals.
    pub per_interval: Vec<String>,
    /// CSV columns that are labels although they hold numbers.
    pub label_columns: Vec<String>,
    /// How to read a date such as 03/04/2026.
    pub date_order: Option<DateOrder>,
    /// How to read a number such as 1,234.
    pub decimal_mark: Option<DecimalMark>,
    /// How to read a local time that occurs twice.
    pub repeated_hour: Option<RepeatedHour>,
    /// What NaN stands for. By default it is a staleness marker in promtool's dumps and VictoriaMetrics' exports,
    /// and a sample elsewhere.
    pub nan: Option<NanMeaning>,
    /// Which value to keep where a series has several at one time. By default that is an error.
    pub duplicates: Option<Duplicates>,
    pub(crate) timezone: Option<chrono_tz::Tz>,
    pub(crate) vocabulary: Vocabulary,
}

/// Which comes first in a date that ends with the year.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DateOrder {
    /// 31/01/2026
    DayFirst,
    /// 01/31/2026
    MonthFirst,
}

/// What separates a number from its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecimalMark {
    /// 1,234.5
    Point,
    /// 1.234,5
    Comma,
}

/// Which of its two moments a local time means when the clocks go back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RepeatedHour {
    /// Before the clocks change.
    Earlier,
    /// After they change.
    Later,
}

impl ReadOptions {
    /// Reads times that have no offset in the zone `name`, such as `Europe/Berlin`, instead of UTC.
    pub fn set_timezone(&mut self, name: &str) -> Result<(), InputError> {
        self.timezone = Some(Zone::named(name).map_err(InputError::of_options)?.0);
        Ok(())
    }

    pub(crate) fn zone(&self) -> Zone {
        self.timezone.map(Zone).unwrap_or_default()
    }
}
