//! Times as people and programs write them.

use std::sync::LazyLock;

use chrono::{DateTime, FixedOffset, LocalResult, NaiveDate, NaiveDateTime, NaiveTime, TimeZone};
use regex::{Captures, Regex};

use super::options::{DateOrder, ReadOptions, RepeatedHour};
use crate::base::option_name::OptionName;
use crate::base::time::{Duration, Timestamp};

/// A date, then optionally a time of day and a zone.
static SPELLED: LazyLock<Regex> = LazyLock::new(|| {
    let seconds = r"(?::(?<second>[0-9]{2})(?:[.,](?<fraction>[0-9]+))?)?";
    let clock = format!(r"(?<hour>[0-9]{{1,2}}):(?<minute>[0-9]{{2}}){seconds} ?(?<half>[ap]m)?");
    let zone = r"(?:z|utc|gmt)?(?:(?<sign>[+-])(?<zone_hours>[0-9]{1,2}):?(?<zone_minutes>[0-9]{2})?(?: utc)?)?";
    let pattern = format!(r"^(?<date>[0-9a-z ,./-]+?)(?:(?:t|,? +| at ){clock} ?(?<zone>{zone}))?$");
    Regex::new(&pattern).expect("the pattern is valid")
});

/// A match of `SPELLED`.
struct Spelled<'a>(Captures<'a>);

impl Spelled<'_> {
    /// Empty if the part is left out.
    fn part(&self, name: &str) -> &str {
        self.0.name(name).map_or("", |found| found.as_str())
    }

    fn number(&self, name: &str) -> u32 {
        self.part(name).parse().unwrap_or(0)
    }

    fn clock(&self) -> Option<NaiveTime> {
        let hour = match self.part("half") {
            "am" => self.number("hour") % 12,
            "pm" => self.number("hour") % 12 + 12,
            _ => self.number("hour"),
        };
        let millis = format!("{:0<3.3}", self.part("fraction")).parse().unwrap_or(0);
        NaiveTime::from_hms_milli_opt(hour, self.number("minute"), self.number("second"), millis)
    }

    fn offset(&self) -> Option<FixedOffset> {
        let seconds = (self.number("zone_hours") * 3600 + self.number("zone_minutes") * 60) as i32;
        if self.part("sign") == "-" { FixedOffset::west_opt(seconds) } else { FixedOffset::east_opt(seconds) }
    }
}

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
        if let Ok(number) = text.parse().or_else(|_| text.replacen(',', ".", 1).parse::<f64>()) {
            return self.read_number(number, text);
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
        self.read_spelled(text)
    }

    fn read_number(&self, number: f64, text: &str) -> Result<Timestamp, String> {
        let seconds = match self.unit {
            Some(unit) => number * unit.seconds(),
            None if is_spreadsheet_day(number) => {
                return Err(format!(
                    "`{text}` looks like a spreadsheet's day number: format the column as dates and export it again"
                ));
            }
            None => unix_seconds(number),
        };
        Timestamp::from_seconds(seconds).ok_or_else(|| unreadable(text))
    }

    fn read_spelled(&self, text: &str) -> Result<Timestamp, String> {
        let lowered = text.to_lowercase().replace(['\u{a0}', '\u{202f}'], " ");
        let spelled = Spelled(SPELLED.captures(&lowered).ok_or_else(|| unreadable(text))?);
        let clock = spelled.clock().ok_or_else(|| unreadable(text))?;
        let date = self.date(spelled.part("date"), text)?.ok_or_else(|| unreadable(text))?;
        let local = date.and_time(clock);
        if spelled.part("zone").is_empty() {
            return self.in_zone(local, text);
        }
        match spelled.offset().and_then(|offset| offset.from_local_datetime(&local).single()) {
            Some(time) => Ok(Timestamp(time.timestamp_millis())),
            None => Err(unreadable(text)),
        }
    }

    /// Whether `text` is a time, leaving aside what only a flag can settle.
    pub fn looks_like_time(text: &str) -> bool {
        let options = ReadOptions::default();
        let reads = |order| TimeReader { date_order: Some(order), ..TimeReader::new(&options) }.read(text).is_ok();
        reads(DateOrder::DayFirst) || reads(DateOrder::MonthFirst)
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
        let order = match self.date_order.or(Self::order_shown_by(date)) {
            Some(order) => order,
            None if date.contains('.') || first == second => DateOrder::DayFirst,
            None => {
                return Err(format!(
                    "`{text}` could have its day or its month first: say which with {}",
                    OptionName::DateOrder
                ));
            }
        };
        let year = full_year(third);
        Ok(match order {
            DateOrder::DayFirst => NaiveDate::from_ymd_opt(year, second, first),
            DateOrder::MonthFirst => NaiveDate::from_ymd_opt(year, first, second),
        })
    }

    fn in_zone(&self, local: NaiveDateTime, text: &str) -> Result<Timestamp, String> {
        let Some(zone) = self.options.timezone else { return Ok(Timestamp(local.and_utc().timestamp_millis())) };
        match (zone.from_local_datetime(&local), self.options.repeated_hour) {
            (LocalResult::Single(time), _)
            | (LocalResult::Ambiguous(time, _), Some(RepeatedHour::Earlier))
            | (LocalResult::Ambiguous(_, time), Some(RepeatedHour::Later)) => Ok(Timestamp(time.timestamp_millis())),
            (LocalResult::Ambiguous(..), None) => Err(format!(
                "`{text}` occurs twice in {zone}, as the clocks go back: say which with {}",
                OptionName::RepeatedHour
            )),
            (LocalResult::None, _) => Err(format!(
                "`{text}` does not exist in {zone}, as the clocks go forward: check {}",
                OptionName::Timezone
            )),
        }
    }
}

fn unreadable(text: &str) -> String {
    format!("`{text}` is not a time: write 2026-01-31T14:05:00Z, 2026-01-31 14:05, Unix seconds or 90s")
}

/// Whether the number looks like a spreadsheet's count of days. Read as seconds, it would be finer than the millisecond
/// that Prometheus keeps.
fn is_spreadsheet_day(number: f64) -> bool {
    let millis = number * 1000.0;
    (30_000.0..70_000.0).contains(&number) && (millis - millis.round()).abs() > 1e-3
}

/// A Unix time's size tells nanoseconds, microseconds, milliseconds and seconds apart.
fn unix_seconds(number: f64) -> f64 {
    match number.abs() {
        1e17.. => number / 1e9,
        1e14.. => number / 1e6,
        1e11.. => number / 1e3,
        _ => number,
    }
}

fn full_year(written: u32) -> i32 {
    let century = match written {
        0..70 => 2000,
        70..100 => 1900,
        100.. => 0,
    };
    century + written as i32
}

fn numeric_date(date: &str) -> Option<[u32; 3]> {
    let parts: Vec<u32> =
        date.split(['/', '-', '.']).map(|part| part.parse::<u16>().ok().map(u32::from)).collect::<Option<_>>()?;
    parts.try_into().ok()
}
