//! The series that a run is given.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::folder::files_at;
use super::options::ReadOptions;
use super::per_interval::accumulate;
use super::reader::SeriesReader;
use crate::base::diagnostic::InputError;
use crate::base::labels::Labels;
use crate::base::progress::Progress;
use crate::base::time::{Duration, Timestamp};
use crate::input::paths::{self, is_stdin};
use crate::model::rules::{Counting, RuleSet};
use crate::model::series::{Builder, NanMeaning, STALE, Store};

/// Recorded series to run rules and queries over.
#[derive(Clone, Debug, Default)]
pub struct SeriesSet {
    pub(crate) store: Store,
    /// The first and last time in the input.
    pub(crate) span: Option<(Timestamp, Timestamp)>,
    pub(crate) notes: Vec<String>,
    /// Reasons to doubt that the server gave all that was asked for.
    pub(crate) warnings: Vec<String>,
    pub(crate) server_results: Option<ServerResults>,
    /// How `burn()` has to count over these series, whatever the options say.
    pub(crate) counting: Option<Counting>,
    /// The longest step of a range query among the files, and the name of its file.
    pub(crate) longest_step: Option<(Duration, String)>,
}

/// What a server computed in place of raw samples. Of the SLOs' counters there are only enough samples for their totals.
#[derive(Clone, Debug)]
pub(crate) struct ServerResults {
    /// The rules that they were computed for, rewritten to read them.
    pub rules: Vec<RuleSet>,
    /// For each selector that was rewritten, what to show in its place.
    pub shown_as: FxHashMap<String, String>,
}

impl SeriesSet {
    /// Reads series files of any supported format, plain or gzip. A directory stands for the series files below it,
    /// and `-` for standard input.
    pub fn load(paths: impl IntoIterator<Item = impl AsRef<Path>>, options: &ReadOptions) -> Result<Self, InputError> {
        Self::read(&paths::owned(paths), options, Progress::default())
    }

    pub(crate) fn read(paths: &[PathBuf], options: &ReadOptions, progress: Progress) -> Result<Self, InputError> {
        let meter = progress.start("reading");
        let total = total_bytes(paths);
        let report = |bytes: u64| match total {
            Some(total) => meter.share(bytes as f64 / total.max(1) as f64),
            None => meter.bytes(bytes),
        };
        let mut reader = SeriesReader::new(options, &report);
        for path in paths {
            meter.subject(&path.display().to_string());
            reader.add_path(path)?;
        }
        Self::build(reader.into_builder(), options)
    }

    /// Reads series from memory. `name` stands for the file in errors.
    pub fn parse(name: &str, bytes: impl AsRef<[u8]>, options: &ReadOptions) -> Result<Self, InputError> {
        let mut reader = SeriesReader::new(options, &|_| {});
        let bytes = bytes.as_ref();
        reader.add_bytes(name, bytes, Some(bytes.len() as u64))?;
        Self::build(reader.into_builder(), options)
    }

    /// The value that marks a series as stale, as Prometheus does when a target stops exposing it.
    pub const STALE: f64 = STALE;

    /// Builds a set from each series' labels, `__name__` among them, and its samples in any order.
    ///
    /// It is an error for a series to have two values at one time.
    pub fn from_samples<Samples>(series: impl IntoIterator<Item = (Labels, Samples)>) -> Result<Self, InputError>
    where
        Samples: IntoIterator<Item = (Timestamp, f64)>,
    {
        let mut builder = Builder::default();
        let mut origin = builder.start_file("<samples>", None);
        for (labels, samples) in series {
            origin.line += 1;
            let id = builder.series(labels);
            for (time, value) in samples {
                builder.push(id, time, value, origin);
            }
        }
        Self::build(builder, &ReadOptions::default())
    }

    /// For samples from a server, whose answers do not say what NaN stands for.
    #[cfg(feature = "http")]
    pub(crate) fn note_doubtful_nan(&mut self, options: &ReadOptions) {
        let has_nan = || self.store.iter().any(|series| series.floats().values.iter().any(|value| value.is_nan()));
        if options.nan.is_none() && has_nan() {
            self.notes.push(format!(
                "The server returned NaN, which was read as a sample. If it is VictoriaMetrics, which returns a \
                 staleness marker as NaN, add {}.",
                crate::base::option_name::OptionName::NanAsStale
            ));
        }
    }

    pub(crate) fn build(mut builder: Builder, options: &ReadOptions) -> Result<Self, InputError> {
        builder.settle_histograms();
        let notes = std::mem::take(&mut builder.notes);
        let longest_step = builder.longest_step.take();
        if options.nan == Some(NanMeaning::Stale) {
            builder.mark_nan_stale();
        }
        let mut store = builder.finish(options.duplicates)?;
        let timelines = || store.iter().flat_map(|series| [&series.samples.times, &series.stale_markers.times]);
        let first = timelines().filter_map(|times| times.first()).min();
        let last = timelines().filter_map(|times| times.last()).max();
        accumulate(&mut store, &options.per_interval)?;
        Ok(Self { store: store.shareable(), span: first.zip(last), notes, longest_step, ..Self::default() })
    }

    /// Reasons to doubt that a server gave all that was asked for. A replay's report has them among its notes.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The version of `rules` that reads these series.
    pub(crate) fn rules_to_run<'a>(&'a self, rules: &'a RuleSet) -> Result<&'a RuleSet, InputError> {
        let Some(results) = &self.server_results else { return Ok(rules) };
        let rewritten = results.rules.iter().find(|rewritten| rewritten.runs_like(rules));
        rewritten.ok_or_else(|| InputError::new("a server computed these series for other rules: fetch them for these"))
    }

    /// The set's notes, for a run in which an instant selector looks back by `lookback`.
    pub(crate) fn notes_for(&self, lookback: Duration) -> Vec<String> {
        let mut notes = self.notes.clone();
        if let Some((step, file)) = &self.longest_step
            && *step > lookback
        {
            notes.push(format!(
                "{file} is a query's result with a step of {step}, which exceeds the lookback of {lookback}. Its series \
                 vanish between the steps, so an alert may never fire. Export it again with a shorter step."
            ));
        }
        notes
    }
}

/// `None` if one of the inputs is a pipe.
fn total_bytes(paths: &[PathBuf]) -> Option<u64> {
    let mut total = 0;
    for path in paths.iter().flat_map(|path| files_at(path)) {
        let metadata = path.metadata().ok()?;
        if is_stdin(&path) || !metadata.is_file() {
            return None;
        }
        total += metadata.len();
    }
    Some(total)
}
