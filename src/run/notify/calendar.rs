//! Time intervals: the hours, days, months and years in which a route is muted or active.

use chrono::{Datelike, Timelike};

use crate::base::time::{Duration, Timestamp};
use crate::base::zone::Zone;
use crate::syntax::yaml::{Node, Reader};

const WEEKDAYS: [&str; 7] = ["sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"];
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
/// Days begin, and clocks change, only at a whole quarter of an hour.
const QUARTER: Duration = Duration::minutes(15);

/// Both ends are in it.
#[derive(Clone, Copy, Debug)]
struct Range {
    first: i64,
    last: i64,
}

impl Range {
    /// What Alertmanager makes of an empty entry of a list. Of weekdays, that is Sunday.
    const UNWRITTEN: Self = Self { first: 0, last: 0 };
}

/// A field that is left out allows any time. As in Alertmanager, one that is an empty list allows none.
#[derive(Clone, Debug)]
pub struct Times {
    /// Ranges of minutes since midnight.
    minutes: Option<Vec<Range>>,
    weekdays: Option<Vec<Range>>,
    /// Negative ones count from the month's end.
    days: Option<Vec<Range>>,
    months: Option<Vec<Range>>,
    years: Option<Vec<Range>>,
    zone: Zone,
    /// Whether the zone is the server's own, which is not known.
    pub is_local: bool,
}

impl Times {
    pub fn contains(&self, time: Timestamp) -> bool {
        let Some(local) = self.zone.local(time) else { return false };
        let allows = |ranges: &Option<Vec<Range>>, value: i64| {
            ranges.as_ref().is_none_or(|all| all.iter().any(|range| (range.first..=range.last).contains(&value)))
        };
        let of_month = |day: i64| if day < 0 { i64::from(local.num_days_in_month()) + day + 1 } else { day };
        let has_day = |range: &Range| (of_month(range.first)..=of_month(range.last)).contains(&local.day().into());
        allows(&self.minutes, (local.hour() * 60 + local.minute()).into())
            && allows(&self.weekdays, local.weekday().num_days_from_sunday().into())
            && self.days.as_ref().is_none_or(|days| days.iter().any(has_day))
            && allows(&self.months, local.month().into())
            && allows(&self.years, local.year().into())
    }

    /// A later time, before which `contains` does not change.
    pub fn steady_until(&self, time: Timestamp) -> Timestamp {
        let quarter = time.floor_to(QUARTER);
        let edges = self.minutes.iter().flatten().flat_map(|range| [range.first, range.last + 1]);
        let within = edges.map(|minute| quarter + Duration::minutes(minute % 15));
        within.filter(|edge| *edge > time).min().unwrap_or(quarter + QUARTER)
    }

    pub fn read(yaml: &mut Reader, node: &Node) -> Option<Self> {
        let keys = ["times", "weekdays", "days_of_month", "months", "years", "location"];
        let fields = yaml.fields(node, "a time interval", &keys)?;
        let mut ranges = |key, parse: fn(&str) -> Result<Range, String>| {
            Some(yaml.each(Some(fields.get(key)?), |yaml, item| {
                if item.is_null() { Some(Range::UNWRITTEN) } else { yaml.parse_with(item, parse) }
            }))
        };
        let weekdays = ranges("weekdays", weekdays);
        let days = ranges("days_of_month", days);
        let months = ranges("months", months);
        let years = ranges("years", |text| ordered(range(text, |word| word.parse().ok(), "a year")?));
        let location = fields.get("location");
        Some(Self {
            minutes: fields.get("times").map(|list| yaml.each(Some(list), hours)),
            weekdays,
            days,
            months,
            years,
            zone: location.and_then(|node| yaml.parse_with(node, zone)).unwrap_or_default(),
            is_local: location.and_then(Node::as_str) == Some("Local"),
        })
    }
}

fn zone(name: &str) -> Result<Zone, String> {
    match name {
        "" | "Local" => Ok(Zone::default()),
        _ => name.parse().map(Zone).map_err(|_| format!("`{name}` is not a time zone such as Europe/Berlin")),
    }
}

fn hours(yaml: &mut Reader, node: &Node) -> Option<Range> {
    if node.is_null() {
        return None;
    }
    let fields = yaml.fields(node, "a range of times", &["start_time", "end_time"])?;
    let [start, end] = ["start_time", "end_time"]
        .map(|key| yaml.required(fields, key).and_then(|it| yaml.parse_with(it, minute_of_day)));
    if start? >= end? {
        return yaml.refuse(node, "`start_time` must come before `end_time`; a range over midnight takes two entries");
    }
    Some(Range { first: start?, last: end? - 1 })
}

fn minute_of_day(text: &str) -> Result<i64, String> {
    let number = |digits: &str| {
        let is_two_digits = digits.len() == 2 && !digits.starts_with(['+', '-']);
        if is_two_digits { digits.parse::<i64>().ok() } else { None }
    };
    match text.split_once(':').map(|(hour, minute)| (number(hour), number(minute))) {
        Some((Some(hour), Some(minute @ 0..60))) if hour * 60 + minute <= 24 * 60 => Ok(hour * 60 + minute),
        Some(_) | None => Err(format!("`{text}` is not a time from 00:00 to 24:00")),
    }
}

/// `a`, or `a:b`.
fn range(text: &str, number: impl Fn(&str) -> Option<i64>, what: &str) -> Result<Range, String> {
    let lower = text.to_lowercase();
    let (first, last) = lower.split_once(':').unwrap_or((&lower, &lower));
    let number = |word: &str| number(word).ok_or_else(|| format!("`{word}` is not {what}"));
    Ok(Range { first: number(first)?, last: number(last)? })
}

fn ordered(range: Range) -> Result<Range, String> {
    if range.first <= range.last { Ok(range) } else { Err("this range ends before it starts".to_owned()) }
}

fn place_among(names: &[&str], word: &str) -> Option<i64> {
    names.iter().position(|name| *name == word).map(|place| place as i64)
}

fn weekdays(text: &str) -> Result<Range, String> {
    let range = range(text, |word| place_among(&WEEKDAYS, word), "a day of the week")?;
    ordered(range).map_err(|error| format!("{error}: the week begins on Sunday"))
}

fn months(text: &str) -> Result<Range, String> {
    ordered(range(text, |word| place_among(&MONTHS, word).map(|place| place + 1).or(word.parse().ok()), "a month")?)
}

fn days(text: &str) -> Result<Range, String> {
    let day = |word: &str| word.parse().ok().filter(|day: &i64| (1..=31).contains(&day.saturating_abs()));
    let range = range(text, day, "a day of the month, from 1 to 31 or from -31 to -1")?;
    if range.first < 0 && range.last > 0 {
        return Err("a range that starts from the month's end must end so too".to_owned());
    }
    // Alertmanager judges by this, which is a day short of February.
    let of_february = |day: i64| if day < 0 { 28 + day } else { day };
    ordered(Range { first: of_february(range.first), last: of_february(range.last) }).map(|_| range)
}
