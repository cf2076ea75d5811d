//! Times and lengths of time, for people.

use crate::base::period::Period;
use crate::base::time::{Duration, Timestamp};
use crate::base::zone::Zone;

/// Writes times with no more of the date and no more digits than a report needs.
#[derive(Clone, Copy)]
pub struct TimeFormat {
    span: Period,
    zone: Zone,
    has_date: bool,
    has_seconds: bool,
    /// Where the clocks change, a time of day may come twice.
    has_abbreviation: bool,
}

impl TimeFormat {
    pub fn new(span: Period, zone: Zone, shown: impl Iterator<Item = Timestamp>) -> Self {
        let day = |time| zone.local(time).map(|local| local.date_naive());
        let format =
            Self { span, zone, has_date: day(span.from) != day(span.to), has_seconds: false, has_abbreviation: false };
        Self { has_abbreviation: format.is_shifted(span.to), ..format }.also_showing(shown)
    }

    fn is_shifted(self, time: Timestamp) -> bool {
        self.zone.offset(time) != self.zone.offset(self.span.from)
    }

    /// Extends the format with whatever detail these times need.
    pub fn also_showing(mut self, shown: impl Iterator<Item = Timestamp>) -> Self {
        for time in shown {
            self.has_seconds |= time.millis() % 60_000 != 0;
            self.has_abbreviation |= self.is_shifted(time);
        }
        self
    }

    pub fn show(self, time: Timestamp) -> String {
        let Some(local) = self.zone.local(time) else { return time.to_string() };
        let date = if self.has_date { "%Y-%m-%d " } else { "" };
        let clock = if self.has_seconds { "%H:%M:%S" } else { "%H:%M" };
        let abbreviation = if self.has_abbreviation { " %Z" } else { "" };
        format!("{}{}{}", local.format(date), local.format(clock), local.format(abbreviation))
    }

    /// `09:10 to 09:55`. The end repeats no date.
    pub fn range(self, Period { from, to }: Period) -> String {
        let day = |time| self.zone.local(time).map(|local| local.date_naive());
        format!("{} to {}", self.show(from), Self { has_date: day(from) != day(to), ..self }.show(to))
    }

    /// `from 2026-03-14 09:00 to 10:11 UTC`
    pub fn whole_span(self) -> String {
        format!("from {} {}", self.with_date().range(self.span), self.zone_name())
    }

    /// `2026-03-14 09:17 UTC`
    pub fn in_full(self, time: Timestamp) -> String {
        format!("{} {}", self.with_date().show(time), self.zone_name())
    }

    fn with_date(self) -> Self {
        Self { has_date: true, ..self }
    }

    /// The zone's name, in brackets if it follows an abbreviation.
    fn zone_name(self) -> String {
        if self.has_abbreviation { format!("({})", self.zone.name()) } else { self.zone.name().to_owned() }
    }
}

/// A length of time with its two largest units at most. Weeks are given as days, which compare more easily.
pub fn rough(length: Duration) -> String {
    const DAY: Duration = Duration::hours(24);
    let unit = if length >= DAY {
        Duration::hours(1)
    } else if length >= Duration::hours(1) {
        Duration::minutes(1)
    } else if length >= Duration::from_millis(1000) {
        Duration::from_millis(1000)
    } else {
        return length.to_string();
    };
    let rounded = (length.millis() + unit.millis() / 2) / unit.millis() * unit.millis();
    if rounded % DAY.millis() == 0 { format!("{}d", rounded / DAY.millis()) } else { Duration(rounded).to_string() }
}
