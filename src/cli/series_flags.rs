//! The flags that say where series come from and how to read them.

use std::io::Read;
use std::path::{Path, PathBuf};

use clap::ValueEnum;

use super::flags::positive_duration;
use super::{Stop, files};
use crate::diagnostic::InputError;
use crate::promql::Expr;
use crate::replay::ReplayOptions;
use crate::series::{DateOrder, DecimalMark, Input, ReadOptions, RepeatedHour, SeriesSet, TimeReader, Vocabulary};
use crate::time::{Duration, Timestamp};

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

#[derive(clap::Args)]
#[command(next_help_heading = "Series files")]
pub struct SeriesFlags {
    /// CSV, OpenMetrics, Prometheus text or JSON, plain or gzip; `-` is standard input. May repeat
    #[arg(long, value_name = "FILE")]
    pub series: Vec<PathBuf>,
    /// Metrics that hold events per row, not running totals
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    per_interval: Vec<String>,
    /// CSV columns that are labels although they hold numbers
    #[arg(long, value_name = "COLUMN,...", value_delimiter = ',')]
    label: Vec<String>,
    /// The zone of times that have no offset, such as Europe/Berlin [default: UTC]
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
}

impl SeriesFlags {
    pub fn options(&self) -> Result<ReadOptions, Stop> {
        let trimmed = |names: &[String]| names.iter().map(|name| name.trim().to_owned()).collect();
        let mut options = ReadOptions {
            per_interval: trimmed(&self.per_interval),
            label_columns: trimmed(&self.label),
            date_order: self.date_order.map(|order| {
                if matches!(order, DateOrderArg::Dmy) { DateOrder::DayFirst } else { DateOrder::MonthFirst }
            }),
            decimal_mark: self
                .decimal
                .map(|mark| if matches!(mark, DecimalArg::Point) { DecimalMark::Point } else { DecimalMark::Comma }),
            repeated_hour: self.repeated_hour.map(|which| {
                if matches!(which, RepeatedHourArg::Earlier) { RepeatedHour::Earlier } else { RepeatedHour::Later }
            }),
            ..ReadOptions::default()
        };
        self.timezone
            .iter()
            .try_for_each(|zone| options.set_timezone(zone))
            .map_err(|error| Stop::Usage(format!("--timezone: {error}")))?;
        Ok(options)
    }

    /// `readers` are the expressions that will run over the series.
    pub fn read(&self, options: &ReadOptions, readers: impl Iterator<Item = Expr>) -> Result<SeriesSet, Stop> {
        if self.series.is_empty() {
            return Err(Stop::Usage("say where the samples are with --series FILE".to_owned()));
        }
        let options = ReadOptions { vocabulary: Vocabulary::of(readers), ..options.clone() };
        Ok(SeriesSet::read(self.series.iter().map(|path| open(path)), &options)?)
    }
}

fn open(path: &Path) -> Result<Input, InputError> {
    if !files::is_stdin(path) {
        return Input::open(path);
    }
    let mut bytes = Vec::new();
    std::io::stdin()
        .read_to_end(&mut bytes)
        .map_err(|error| InputError::unreadable(Path::new(files::STDIN_NAME), error))?;
    Input::from_bytes(files::STDIN_NAME, bytes)
}

#[derive(clap::Args)]
#[command(next_help_heading = "Evaluation")]
pub struct EvaluationFlags {
    /// How often groups and subqueries without an interval of their own run
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = positive_duration)]
    interval: Duration,
    /// How far back an instant selector looks for a sample
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = positive_duration)]
    lookback: Duration,
    /// Count burn() with plain increase(), as a compiled rule does, instead of exactly
    #[arg(long)]
    extrapolate: bool,
    /// Run recording rules even if their output is among the series, and drop that
    #[arg(long)]
    recompute: bool,
}

impl EvaluationFlags {
    pub fn options(&self) -> ReplayOptions {
        let Self { interval, lookback, extrapolate, recompute } = *self;
        ReplayOptions { interval, lookback, extrapolate, recompute, ..ReplayOptions::default() }
    }
}

/// A time as series files write it, or `now`, or `now-7d`.
pub fn time_flag(flag: &str, text: Option<&str>, options: &ReadOptions) -> Result<Option<Timestamp>, Stop> {
    let now = || Timestamp::from_millis(chrono::Utc::now().timestamp_millis());
    let read = |text: &str| match text.strip_prefix("now-") {
        Some(ago) => ago.parse::<Duration>().map(|ago| now() - ago).map_err(|error| error.to_string()),
        None if text == "now" => Ok(now()),
        None => TimeReader::new(options).read(text),
    };
    text.map(read).transpose().map_err(|error| Stop::Usage(format!("{flag}: {error}")))
}
