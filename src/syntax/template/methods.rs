//! `value.Name`: a field, or one of the methods of Go's `time` package.

use chrono::{DateTime, Datelike, NaiveDate, TimeDelta, Timelike, Utc};

use super::layout::format_time;
use super::value::{IntType, Value};

const SECOND: i64 = 1_000_000_000;
/// Go's zero time, the start of the year 1, in nanoseconds after 1970.
const ZERO_TIME: i128 = -62_135_596_800 * SECOND as i128;

pub enum Argument {
    /// A literal, which takes the type that the method asks for.
    Constant(Value),
    Computed(Value),
}

impl Argument {
    pub fn into_value(self) -> Value {
        let (Self::Constant(value) | Self::Computed(value)) = self;
        value
    }

    pub fn value(&self) -> &Value {
        let (Self::Constant(value) | Self::Computed(value)) = self;
        value.dereferenced()
    }

    /// A literal such as `5` or `3.6e12`.
    fn whole_constant(&self) -> Option<i64> {
        match self {
            Self::Constant(Value::Int(whole)) => Some(*whole),
            Self::Constant(Value::Float(value)) if *value as i64 as f64 == *value => Some(*value as i64),
            Self::Constant(_) | Self::Computed(_) => None,
        }
    }

    fn int(&self) -> Result<i64, String> {
        match self.value() {
            Value::Int(whole) => Ok(*whole),
            other => self.whole_constant().map_or_else(|| other.wrong_type("int"), Ok),
        }
    }

    fn duration(&self) -> Result<i64, String> {
        match self.value() {
            Value::Typed(IntType::Duration, nanos) => Ok(*nanos),
            other => self.whole_constant().map_or_else(|| other.wrong_type("time.Duration"), Ok),
        }
    }

    fn time(&self) -> Result<DateTime<Utc>, String> {
        if let Value::Time(time) = self.value() { Ok(*time) } else { self.value().wrong_type("time.Time") }
    }
}

pub fn member(value: &Value, name: &str, arguments: &[Argument]) -> Result<Value, String> {
    let target = value.dereferenced();
    let result = match (target, name, arguments) {
        (Value::Typed(IntType::Int64, _), ..) => None,
        (Value::Time(_) | Value::Typed(..) | Value::Location, "String", []) => Some(Value::Text(target.to_string())),
        (Value::Time(time), _, []) => time_property(*time, name),
        (Value::Time(time), ..) => time_method(*time, name, arguments)?,
        (Value::Typed(IntType::Duration, nanos), ..) => duration_method(*nanos, name, arguments)?,
        (Value::Nil, ..) | (_, _, []) => return value.field(name),
        _ => return Err(format!("{name} is not a method but has arguments")),
    };
    result.ok_or_else(|| format!("{} has no method {name} with {} arguments", value.type_name(), arguments.len()))
}

fn time_property(time: DateTime<Utc>, name: &str) -> Option<Value> {
    let int64 = |whole: i64| Value::Typed(IntType::Int64, whole);
    Some(match name {
        "UTC" | "Local" => Value::Time(time),
        "Location" => Value::Location,
        "IsDST" => Value::Bool(false),
        "IsZero" => Value::Bool(unix_nanos(time) == ZERO_TIME),
        "Unix" => int64(time.timestamp()),
        "UnixMilli" => int64(time.timestamp_millis()),
        "UnixMicro" => int64(time.timestamp_micros()),
        // The value wraps around in Go too.
        "UnixNano" => int64(unix_nanos(time) as i64),
        "Year" => Value::Int(time.year().into()),
        "YearDay" => Value::Int(time.ordinal().into()),
        "Month" => Value::Typed(IntType::Month, time.month().into()),
        "Weekday" => Value::Typed(IntType::Weekday, time.weekday().num_days_from_sunday().into()),
        "Day" => Value::Int(time.day().into()),
        "Hour" => Value::Int(time.hour().into()),
        "Minute" => Value::Int(time.minute().into()),
        "Second" => Value::Int(time.second().into()),
        "Nanosecond" => Value::Int(time.nanosecond().into()),
        "GoString" => Value::Text(go_syntax(time)),
        _ => return None,
    })
}

/// As `%#v` writes a time.
pub fn go_syntax(time: DateTime<Utc>) -> String {
    let rest = time.format("time.%B, %-d, %-H, %-M, %-S");
    format!("time.Date({}, {rest}, {}, time.UTC)", time.year(), time.nanosecond())
}

fn time_method(time: DateTime<Utc>, name: &str, arguments: &[Argument]) -> Result<Option<Value>, String> {
    let nanos = unix_nanos(time);
    Ok(Some(match (name, arguments) {
        ("Format", [layout]) => Value::Text(format_time(time, layout.value().as_text()?)),
        ("In", [location]) if *location.value() == Value::Location => Value::Time(time),
        ("Before", [other]) => Value::Bool(time < other.time()?),
        ("After", [other]) => Value::Bool(time > other.time()?),
        ("Equal", [other]) => Value::Bool(time == other.time()?),
        ("Compare", [other]) => Value::Int(time.cmp(&other.time()?) as i64),
        ("Sub", [other]) => saturated_duration(nanos - unix_nanos(other.time()?)),
        ("Add", [length]) => time_at(nanos + i128::from(length.duration()?))?,
        ("Truncate", [unit]) => time_at(ZERO_TIME + rounded_down(nanos - ZERO_TIME, unit.duration()?))?,
        ("Round", [unit]) => time_at(ZERO_TIME + rounded(nanos - ZERO_TIME, unit.duration()?))?,
        ("AddDate", [years, months, days]) => {
            Value::Time(add_date(time, years.int()?, months.int()?, days.int()?).ok_or_else(out_of_range)?)
        }
        _ => return Ok(None),
    }))
}

fn duration_method(nanos: i64, name: &str, arguments: &[Argument]) -> Result<Option<Value>, String> {
    // Go divides the whole units and the remainder apart, which rounds differently from one division.
    let in_units = |unit: i64| Value::Float((nanos / unit) as f64 + (nanos % unit) as f64 / unit as f64);
    let sign = i128::from(nanos.signum());
    let size = i128::from(nanos).abs();
    Ok(Some(match (name, arguments) {
        ("Nanoseconds", []) => Value::Typed(IntType::Int64, nanos),
        ("Microseconds", []) => Value::Typed(IntType::Int64, nanos / 1000),
        ("Milliseconds", []) => Value::Typed(IntType::Int64, nanos / 1_000_000),
        ("Seconds", []) => in_units(SECOND),
        ("Minutes", []) => in_units(60 * SECOND),
        ("Hours", []) => in_units(3600 * SECOND),
        ("Abs", []) => saturated_duration(size),
        ("Truncate", [unit]) => saturated_duration(sign * rounded_down(size, unit.duration()?)),
        ("Round", [unit]) => saturated_duration(sign * rounded(size, unit.duration()?)),
        _ => return Ok(None),
    }))
}

fn unix_nanos(time: DateTime<Utc>) -> i128 {
    i128::from(time.timestamp()) * i128::from(SECOND) + i128::from(time.nanosecond())
}

fn time_at(unix_nanos: i128) -> Result<Value, String> {
    let seconds = i64::try_from(unix_nanos.div_euclid(SECOND.into())).map_err(|_| out_of_range())?;
    let time = DateTime::from_timestamp(seconds, unix_nanos.rem_euclid(SECOND.into()) as u32);
    time.map(Value::Time).ok_or_else(out_of_range)
}

fn out_of_range() -> String {
    format!("the time is past the limit of {} years", NaiveDate::MAX.year())
}

fn saturated_duration(nanos: i128) -> Value {
    Value::Typed(IntType::Duration, nanos.clamp(i64::MIN.into(), i64::MAX.into()) as i64)
}

/// A unit that is not positive changes nothing.
fn rounded_down(amount: i128, unit: i64) -> i128 {
    if unit > 0 { amount - amount.rem_euclid(unit.into()) } else { amount }
}

/// Halves go up.
fn rounded(amount: i128, unit: i64) -> i128 {
    rounded_down(amount + i128::from(unit.max(0) / 2), unit)
}

/// Days that a month lacks spill into the next: a month after 31 January is in March.
fn add_date(time: DateTime<Utc>, years: i64, months: i64, days: i64) -> Option<DateTime<Utc>> {
    let month = (i128::from(time.year()) + i128::from(years)) * 12 + i128::from(time.month0()) + i128::from(months);
    let first = NaiveDate::from_ymd_opt(month.div_euclid(12).try_into().ok()?, month.rem_euclid(12) as u32 + 1, 1)?;
    let date = first.checked_add_signed(TimeDelta::try_days(days.checked_add(time.day0().into())?)?)?;
    Some(date.and_time(time.time()).and_utc())
}
