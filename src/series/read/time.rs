//! Times as people and programs write them.

use std::sync::LazyLock;

use chrono::{DateTime, FixedOffset, LocalResult, NaiveDate, NaiveDateTime, NaiveTime, TimeZone};
use regex::Regex;

use super::{DateOrder, ReadOptions, RepeatedHour};
use crate::time::{Duration, Timestamp};

/// A date, then optionally a time of day and a zone.
static SPELLED: LazyLock<Regex> = LazyLock::new(|| {
    let clock = r"([0-9]{1,2}):([0-9]{2})(?::([0-9]{2})(?:[.,]([0-9]+))?)? ?([ap]m)?";
    let zone = r"(?:z|utc|gmt)?(?:([+-])([0-9]{1,2}):?([0-9]{2})?(?: utc)?)?";
    Regex::new(&format!(r"^([0-9a-z ,./-]+?)(?:(?:t|,? +| at ){clock} ?({zone}))?$")).expect("the pattern is valid")
});

#[derive(Clone, Copy)]
pub struct TimeReader<'a> {
    options: &'a ReadOptions,
    /// What a bare number counts, where a column's header says.
    pub unit: Option<Duration>,
    pub date_order: Option<DateOrder>,
}

impl<'a> TimeReader<'a> {
    pub fn new(options: &'a ReadOptions) -> Self {
        Self { options, unit: None, date_order: options.date_order }
    }

    pub fn read(&self, text: &str) -> Result<Timestamp, String> {
        let unreadable =
            || format!("`{text}` is not a time: write 2026-01-31T14:05:00Z, 2026-01-31 14:05, Unix seconds or 90s");
        if let Ok(number) = text.parse().or_else(|_| text.replacen(',', ".", 1).parse::<f64>()) {
            // As seconds, such a time would be finer than the millisecond that Prometheus keeps.
            if self.unit.is_none()
                && (30_000.0..70_000.0).contains(&number)
                && (number * 1000.0 - (number * 1000.0).round()).abs() > 1e-3
            {
                return Err(format!(
                    "`{text}` looks like a spreadsheet's day number: format the column as dates and export it again"
                ));
            }
            let seconds = match (self.unit, number.abs()) {
                (Some(unit), _) => number * unit.seconds(),
                (None, 1e17..) => number / 1e9,
                (None, 1e14..) => number / 1e6,
                (None, 1e11..) => number / 1e3,
                (None, _) => number,
            };
            return Timestamp::from_seconds(seconds).ok_or_else(unreadable);
        }
        if let Ok(time) = DateTime::parse_from_rfc3339(text).or_else(|_| DateTime::parse_from_rfc2822(text)) {
            return Ok(Timestamp(time.timestamp_millis()));
        }
        if let Ok(offset) = text.parse::<Duration>() {
            return Ok(Timestamp::EPOCH + offset);
        }
        if let Ok(local) = NaiveDateTime::parse_from_str(text, "%Y-%m-%d %H:%M:%S%.f")
            .or_else(|_| NaiveDateTime::parse_from_str(text, "%Y-%m-%d %H:%M"))
            && text.find('-') == Some(4)
        {
            return self.in_zone(local, text);
        }
        let lowered = text.to_lowercase().replace(['\u{a0}', '\u{202f}'], " ");
        let parts = SPELLED.captures(&lowered).ok_or_else(unreadable)?;
        let part = |index| parts.get(index).map_or("", |found| found.as_str());
        let number = |index| part(index).parse::<u32>().unwrap_or(0);
        let hour = match part(6) {
            "" => number(2),
            half => number(2) % 12 + if half == "pm" { 12 } else { 0 },
        };
        let millis = format!("{:0<3.3}", part(5)).parse().unwrap_or(0);
        let clock = NaiveTime::from_hms_milli_opt(hour, number(3), number(4), millis).ok_or_else(unreadable)?;
        let local = self.date(part(1), text)?.ok_or_else(unreadable)?.and_time(clock);
        if part(7).is_empty() {
            return self.in_zone(local, text);
        }
        let east = (number(9) * 3600 + number(10) * 60) as i32 * if part(8) == "-" { -1 } else { 1 };
        let time = FixedOffset::east_opt(east).and_then(|zone| zone.from_local_datetime(&local).single());
        time.map(|time| Timestamp(time.timestamp_millis())).ok_or_else(unreadable)
    }

    /// Whether `text` is a time, leaving aside what only a flag can settle.
    pub fn looks_like_time(text: &str) -> bool {
        let reads =
            |date_order| TimeReader { date_order, ..TimeReader::new(&ReadOptions::default()) }.read(text).is_ok();
        reads(Some(DateOrder::DayFirst)) || reads(Some(DateOrder::MonthFirst))
    }

    /// The only order in which `text` can be a date, if there is one.
    pub fn order_shown_by(text: &str) -> Option<DateOrder> {
        let (date, _) = text.split_once([' ', 'T', ',']).unwrap_or((text, ""));
        match numeric_date(date)? {
            [13..=31, ..] => Some(DateOrder::DayFirst),
            [0..=12, 13..=31, _] => Some(DateOrder::MonthFirst),
            _ => None,
        }
    }

    fn date(&self, date: &str, text: &str) -> Result<Option<NaiveDate>, String> {
        let Some([first, second, third]) = numeric_date(date) else {
            let words = date.replace([',', '-', '.'], " ").split_whitespace().collect::<Vec<_>>().join(" ");
            let formats = ["%d %B %y", "%d %B %Y", "%B %d %Y", "%A %d %B %Y", "%A %B %d %Y"];
            return Ok(formats.iter().find_map(|format| NaiveDate::parse_from_str(&words, format).ok()));
        };
        if first > 999 {
            return Ok(NaiveDate::from_ymd_opt(first as i32, second, third));
        }
        let is_day_first = date.contains('.') || first == second;
        let order = self.date_order.or(Self::order_shown_by(date)).or(is_day_first.then_some(DateOrder::DayFirst));
        let ambiguous =
            || format!("`{text}` could have its day or its month first: say which with --date-order dmy or mdy");
        let (day, month) =
            if order.ok_or_else(ambiguous)? == DateOrder::DayFirst { (first, second) } else { (second, first) };
        Ok(NaiveDate::from_ymd_opt(
            third as i32
                + if third < 70 {
                    2000
                } else if third < 100 {
                    1900
                } else {
                    0
                },
            month,
            day,
        ))
    }

    fn in_zone(&self, local: NaiveDateTime, text: &str) -> Result<Timestamp, String> {
        let Some(zone) = self.options.timezone else { return Ok(Timestamp(local.and_utc().timestamp_millis())) };
        match (zone.from_local_datetime(&local), self.options.repeated_hour) {
            (LocalResult::Single(time), _)
            | (LocalResult::Ambiguous(time, _), Some(RepeatedHour::Earlier))
            | (LocalResult::Ambiguous(_, time), Some(RepeatedHour::Later)) => Ok(Timestamp(time.timestamp_millis())),
            (LocalResult::Ambiguous(..), None) => Err(format!(
                "`{text}` occurs twice in {zone}, as the clocks go back: say which with --repeated-hour earlier or later"
            )),
            (LocalResult::None, _) => {
                Err(format!("`{text}` does not exist in {zone}, as the clocks go forward: check --timezone"))
            }
        }
    }
}

fn numeric_date(date: &str) -> Option<[u32; 3]> {
    let parts: Vec<u32> =
        date.split(['/', '-', '.']).map(|part| part.parse::<u16>().ok().map(u32::from)).collect::<Option<_>>()?;
    parts.try_into().ok()
}
