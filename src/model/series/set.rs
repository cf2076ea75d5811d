use std::path::Path;

use rustc_hash::FxHashMap;

use super::builder::Builder;
use super::data::STALE;
use super::samples::NanMeaning;
use super::store::Store;
use crate::base::diagnostic::InputError;
use crate::base::labels::Labels;
use crate::base::time::Timestamp;
use crate::input::series::per_interval::accumulate;
use crate::input::series::{ReadOptions, SeriesReader};

/// Recorded series to run rules and queries over.
#[derive(Clone, Debug, Default)]
pub struct SeriesSet {
    pub(crate) store: Store,
    /// The first and last time in the input.
    pub(crate) span: Option<(Timestamp, Timestamp)>,
    pub(crate) notes: Vec<String>,
    /// Reasons to doubt that the server gave all that was asked for.
    pub(crate) warnings: Vec<String>,
    pub(crate) content: Content,
}

#[derive(Clone, Debug, Default)]
pub(crate) enum Content {
    #[default]
    RawSamples,
    /// What a server computed, and of the SLOs' counters only enough samples for their totals.
    ServerResults {
        /// For a selector that was rewritten to read them, what to show in its place.
        shown_as: FxHashMap<String, String>,
    },
}

impl SeriesSet {
    /// Reads series files of any supported format, plain or gzip. A directory stands for the series files below it.
    pub fn load(paths: impl IntoIterator<Item = impl AsRef<Path>>, options: &ReadOptions) -> Result<Self, InputError> {
        let mut reader = SeriesReader::new(options, &|_| {});
        for path in paths {
            reader.add_path(path.as_ref())?;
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
    pub(crate) fn note_doubtful_nan(&mut self, options: &ReadOptions) {
        let has_nan = || self.store.iter().any(|series| series.floats().values.iter().any(|value| value.is_nan()));
        if options.nan.is_none() && has_nan() {
            let note = "The server returned NaN, which was read as a sample. If it is VictoriaMetrics, which returns a \
                        staleness marker as NaN, add --nan stale.";
            self.notes.push(note.to_owned());
        }
    }

    pub(crate) fn build(mut builder: Builder, options: &ReadOptions) -> Result<Self, InputError> {
        builder.settle_histograms();
        let notes = std::mem::take(&mut builder.notes);
        if options.nan == Some(NanMeaning::Stale) {
            builder.mark_nan_stale();
        }
        let mut store = builder.finish(options.duplicates)?;
        let timelines = || store.iter().flat_map(|series| [&series.samples.times, &series.stale_markers.times]);
        let first = timelines().filter_map(|times| times.first()).min();
        let last = timelines().filter_map(|times| times.last()).max();
        accumulate(&mut store, &options.per_interval)?;
        Ok(Self { store: store.shareable(), span: first.zip(last), notes, ..Self::default() })
    }
}
