//! The series that a run is given.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::fetch_record::{FetchRecord, Saved};
use super::folder::files_at;
use super::options::ReadOptions;
use super::per_interval::accumulate;
use super::reader::SeriesReader;
use super::standstills::outages;
use crate::base::diagnostic::InputError;
use crate::base::labels::Labels;
use crate::base::period::{Period, merged};
use crate::base::progress::Progress;
use crate::base::time::{Duration, Timestamp};
use crate::input::paths::{self, is_stdin};
use crate::model::rules::{Counting, RuleSet};
use crate::model::series::{Builder, NanMeaning, STALE, Store};
use crate::model::server::{RuleText, ServerFacts};

/// Recorded series to run rules and queries over.
#[derive(Clone, Debug, Default)]
pub struct SeriesSet {
    pub(crate) store: Store,
    /// The files, directories or server that the series were read from.
    pub(crate) origins: Vec<String>,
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
    /// `None` unless the series were fetched from a server, now or before they were saved.
    pub(crate) fetch: Option<Box<FetchRecord>>,
    /// When the server was down, in order.
    pub(crate) outages: Vec<Period>,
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
        let origins = paths.iter().map(|path| path.display().to_string()).collect();
        Ok(Self { origins, ..Self::build(reader.into_builder(), options)? })
    }

    /// Reads series from memory. `name` stands for the file in errors.
    pub fn parse(name: &str, bytes: impl AsRef<[u8]>, options: &ReadOptions) -> Result<Self, InputError> {
        let mut reader = SeriesReader::new(options, &|_| {});
        let bytes = bytes.as_ref();
        reader.add_bytes(name, bytes, Some(bytes.len() as u64))?;
        Ok(Self { origins: vec![name.to_owned()], ..Self::build(reader.into_builder(), options)? })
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

    pub(crate) fn build(mut builder: Builder, options: &ReadOptions) -> Result<Self, InputError> {
        builder.settle_histograms();
        let notes = std::mem::take(&mut builder.notes);
        let longest_step = builder.longest_step.take();
        if options.nan == Some(NanMeaning::Stale) {
            builder.mark_nan_stale();
        }
        let mut store = builder.finish(options.duplicates)?;
        let saved = Saved::take_from(&mut store)?;
        let span = span_of(&store);
        accumulate(&mut store, &options.per_interval)?;
        let mut set = Self { store: store.shareable(), span, notes, longest_step, ..Self::default() };
        if saved.is_empty() {
            set.find_outages();
        }
        for saved in saved {
            set.restore(saved, span);
        }
        Ok(set)
    }

    /// Sets the outages that the samples themselves show.
    pub(crate) fn find_outages(&mut self) {
        if let Some((from, to)) = self.span {
            self.outages = outages(&self.store, Period { from, to });
        }
    }

    /// `samples` is the span of all the samples that were read.
    fn restore(&mut self, saved: Saved, samples: Option<(Timestamp, Timestamp)>) {
        let mut fetch = saved.fetch;
        let is_within = |(first, last)| saved.samples.is_some_and(|own| own.0 <= first && last <= own.1);
        if samples.is_none_or(is_within) {
            self.span = saved.span.or(samples);
        } else {
            // Other files reach further than this fetch did.
            fetch.from = None;
            fetch.unsettled.clear();
        }
        self.fetch = Some(Box::new(fetch));
        self.outages = merged([&self.outages[..], &saved.outages].concat(), Duration::MILLISECOND);
        self.notes.extend(saved.notes);
        self.warnings.extend(saved.warnings);
    }

    /// What the server that the series came from said of itself.
    pub(crate) fn server(&self) -> Option<&ServerFacts> {
        self.fetch.as_ref().map(|fetch| &fetch.server)
    }

    /// The server's own rules, if the series were fetched for those. A saved fetch keeps them.
    pub fn server_rules(&self) -> Option<RuleSet> {
        let texts = &self.fetch.as_ref()?.rule_texts;
        (!texts.is_empty()).then(|| RuleText::load_all(texts))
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

/// The first and last time of any sample or marker.
pub(super) fn span_of(store: &Store) -> Option<(Timestamp, Timestamp)> {
    let Period { from, to } = store.iter().filter_map(|series| series.extent()).reduce(Period::hull)?;
    Some((from, to - Duration::MILLISECOND))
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
