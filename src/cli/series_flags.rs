//! The flags that say where series come from and how to read them.

use std::path::PathBuf;

use clap::ValueEnum;

use super::flags::positive_duration;
use super::progress;
use crate::base::diagnostic::InputError;
use crate::base::time::{Duration, Timestamp};
use crate::commands::replay::ReplayOptions;
use crate::input::series::{DateOrder, DecimalMark, ReadOptions, RepeatedHour, TimeReader, files_at};
use crate::input::server::Server;
use crate::input::source::SeriesSource;
use crate::model::series::{Duplicates, NanMeaning};

#[derive(Clone, Copy, ValueEnum)]
enum DateOrderArg {
    Dmy,
    Mdy,
}

#[derive(Clone, Copy, ValueEnum)]
enum DecimalArg {
    Point,
    Comma,
}

#[derive(Clone, Copy, ValueEnum)]
enum RepeatedHourArg {
    Earlier,
    Later,
}

#[derive(Clone, Copy, ValueEnum)]
enum NanArg {
    Sample,
    Stale,
}

#[derive(Clone, Copy, ValueEnum)]
enum DuplicatesArg {
    First,
    Last,
    Max,
}

// What samples mean, in any format.
#[derive(clap::Args)]
pub struct SampleFlags {
    /// Whether NaN is a sample or a staleness marker [default: stale in promtool's dumps and VictoriaMetrics' exports]
    #[arg(long, value_name = "MEANING")]
    nan: Option<NanArg>,
    /// Which value to keep where a series has several at one time [default: fail]
    #[arg(long, value_name = "WHICH")]
    duplicates: Option<DuplicatesArg>,
}

impl SampleFlags {
    pub fn options(&self) -> ReadOptions {
        ReadOptions {
            nan: self.nan.map(|meaning| match meaning {
                NanArg::Sample => NanMeaning::Sample,
                NanArg::Stale => NanMeaning::Stale,
            }),
            duplicates: self.duplicates.map(|which| match which {
                DuplicatesArg::First => Duplicates::First,
                DuplicatesArg::Last => Duplicates::Last,
                DuplicatesArg::Max => Duplicates::Max,
            }),
            ..ReadOptions::default()
        }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Series files")]
pub struct SeriesFlags {
    /// CSV, OpenMetrics, Prometheus text or JSON, plain or gzip, or a directory of them; `-` is standard input. May repeat
    #[arg(long, value_name = "FILE")]
    pub series: Vec<PathBuf>,
    /// Metrics that hold events per row, not running totals
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    per_interval: Vec<String>,
    /// CSV columns that are labels although they hold numbers
    #[arg(long, value_name = "COLUMN,...", value_delimiter = ',')]
    label: Vec<String>,
    /// The zone in which times are shown, and those without an offset are read, such as Europe/Berlin [default: UTC]
    #[arg(long, value_name = "ZONE")]
    timezone: Option<String>,
    /// How to read a date such as 03/04/2026
    #[arg(long, value_name = "ORDER")]
    date_order: Option<DateOrderArg>,
    /// The decimal mark, to read a number such as 1,234
    #[arg(long, value_name = "MARK")]
    decimal: Option<DecimalArg>,
    /// How to read a local time that occurs twice as the clocks go back
    #[arg(long, value_name = "WHICH")]
    repeated_hour: Option<RepeatedHourArg>,
    #[command(flatten)]
    samples: SampleFlags,
}

impl SeriesFlags {
    pub fn options(&self) -> Result<ReadOptions, InputError> {
        let trimmed = |names: &[String]| names.iter().map(|name| name.trim().to_owned()).collect();
        let mut options = ReadOptions {
            per_interval: trimmed(&self.per_interval),
            label_columns: trimmed(&self.label),
            date_order: self.date_order.map(|order| match order {
                DateOrderArg::Dmy => DateOrder::DayFirst,
                DateOrderArg::Mdy => DateOrder::MonthFirst,
            }),
            decimal_mark: self.decimal.map(|mark| match mark {
                DecimalArg::Point => DecimalMark::Point,
                DecimalArg::Comma => DecimalMark::Comma,
            }),
            repeated_hour: self.repeated_hour.map(|which| match which {
                RepeatedHourArg::Earlier => RepeatedHour::Earlier,
                RepeatedHourArg::Later => RepeatedHour::Later,
            }),
            ..self.samples.options()
        };
        if let Some(zone) = &self.timezone {
            options.set_timezone(zone).map_err(|error| InputError::of_options(format!("--timezone: {error}")))?;
        }
        Ok(options)
    }

    /// The files that are read.
    pub fn inputs(&self) -> Vec<PathBuf> {
        self.series.iter().flat_map(|path| files_at(path)).collect()
    }

    pub fn source_if_given(&self, server: Option<Server>, reading: ReadOptions) -> Option<SeriesSource> {
        match server {
            Some(server) => Some(SeriesSource::server(server, reading)),
            None if self.series.is_empty() => None,
            None => Some(SeriesSource::files(&self.series, reading)),
        }
    }

    pub fn source(&self, server: Option<Server>, reading: ReadOptions) -> Result<SeriesSource, InputError> {
        let source = self.source_if_given(server, reading);
        source.ok_or_else(|| InputError::of_options("say where the samples are with --series FILE"))
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Evaluation")]
pub struct EvaluationFlags {
    /// How often groups and subqueries without an interval of their own run [default: the server's, or 1m]
    #[arg(long, value_name = "DURATION", value_parser = positive_duration)]
    interval: Option<Duration>,
    /// How far back an instant selector looks for a sample [default: the server's, or 5m]
    #[arg(long, value_name = "DURATION", value_parser = positive_duration)]
    lookback: Option<Duration>,
    /// The query_offset of groups without one of their own [default: the server's, or 0s]
    #[arg(long, value_name = "DURATION")]
    query_offset: Option<Duration>,
    /// Count burn() with plain increase(), as a compiled rule does, instead of exactly
    #[arg(long)]
    extrapolate: bool,
    /// Run every recording rule all the time, and let no stored series stand in for one
    #[arg(long)]
    recompute: bool,
}

impl EvaluationFlags {
    pub fn options(&self, reading: &ReadOptions) -> ReplayOptions {
        let Self { interval, lookback, query_offset, extrapolate, recompute } = *self;
        let mut options = ReplayOptions {
            query_offset,
            extrapolate,
            recompute,
            zone: reading.zone(),
            progress: progress::ON_TERMINAL,
            ..ReplayOptions::default()
        };
        if let Some(interval) = interval {
            options.set_interval(interval);
        }
        if let Some(lookback) = lookback {
            options.set_lookback(lookback);
        }
        options
    }
}

/// A time as series files write it, or `now`, or `now-7d`.
pub fn time_flag(flag: &str, text: Option<&str>, options: &ReadOptions) -> Result<Option<Timestamp>, InputError> {
    let Some(text) = text else { return Ok(None) };
    let time = read_time(text, options).map_err(|error| InputError::of_options(format!("{flag}: {error}")))?;
    Ok(Some(time))
}

fn read_time(text: &str, options: &ReadOptions) -> Result<Timestamp, String> {
    let now = Timestamp::now();
    if text == "now" {
        return Ok(now);
    }
    if let Some(ago) = text.strip_prefix("now-") {
        return Ok(now - ago.parse::<Duration>().map_err(|error| error.to_string())?);
    }
    TimeReader::new(options).read(text)
}
