//! Samples: how they are stored, and read from files.

mod arrivals;
mod author;
mod builder;
mod column;
mod data;
mod histogram_column;
mod histogram_run;
mod histograms;
pub(crate) mod notation;
mod per_interval;
mod read;
mod samples;
mod set;
mod shared_times;
mod spelling;
mod store;
mod times;
mod values;
mod write;

pub(crate) use arrivals::{Arrivals, Feed, Feeds, SHORTEST_GAP};
pub(crate) use author::{Author, Turn};
pub(crate) use builder::{Builder, ReadSamples};
pub(crate) use column::Origin;
pub(crate) use data::{Conflict, STALE, Series, Timeline};
pub(crate) use histograms::{Histograms, Types, inside};
pub(crate) use read::{
    ApiAnswer, SeriesReader, TimeReader, Vocabulary, csv_layout, files_at, is_saved, read_api_answer,
};
pub use read::{DateOrder, DecimalMark, ReadOptions, RepeatedHour};
pub use samples::{Duplicates, NanMeaning};
pub(crate) use set::Content;
pub use set::SeriesSet;
pub(crate) use store::{SeriesId, Store};
pub(crate) use times::{Identity, Times};
