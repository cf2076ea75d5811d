use std::path::Path;

use rustc_hash::FxHashMap;

use super::builder::Builder;
use super::data::STALE;
use super::per_interval::accumulate;
use super::read::{Input, ReadOptions};
use super::store::Store;
use crate::diagnostic::InputError;
use crate::labels::Labels;
use crate::time::Timestamp;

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
    /// Reads series files of any supported format, plain or gzip.
    pub fn load(paths: impl IntoIterator<Item = impl AsRef<Path>>, options: &ReadOptions) -> Result<Self, InputError> {
        Self::read(paths.into_iter().map(|path| Input::open(path.as_ref())), options)
    }

    /// Reads series from memory. `name` stands for the file in errors.
    pub fn parse(name: &str, bytes: impl AsRef<[u8]>, options: &ReadOptions) -> Result<Self, InputError> {
        Self::read([Input::from_bytes(name, bytes.as_ref().to_vec())], options)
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
                builder.column(id).push(time, value, origin);
            }
        }
        Self::build(builder, &ReadOptions::default())
    }

    pub(crate) fn read(
        inputs: impl IntoIterator<Item = Result<Input, InputError>>,
        options: &ReadOptions,
    ) -> Result<Self, InputError> {
        let mut builder = Builder::default();
        for input in inputs {
            input?.read_into(&mut builder, options)?;
        }
        Self::build(builder, options)
    }

    pub(crate) fn build(mut builder: Builder, options: &ReadOptions) -> Result<Self, InputError> {
        let notes = std::mem::take(&mut builder.notes);
        let mut store = builder.finish()?;
        let timelines = || store.iter().flat_map(|series| [&series.samples.times, &series.stale_markers.times]);
        let first = timelines().filter_map(|times| times.first()).min();
        let last = timelines().filter_map(|times| times.last()).max();
        accumulate(&mut store, &options.per_interval)?;
        Ok(Self { store: store.shareable(), span: first.zip(last), notes, ..Self::default() })
    }
}
