//! How samples are stored.

mod arrivals;
mod author;
mod builder;
mod column;
mod data;
mod histogram_column;
mod histogram_run;
mod histograms;
pub(crate) mod notation;
mod samples;
mod shared_times;
mod store;
mod times;
mod values;

pub(crate) use arrivals::{Arrivals, Feed, Feeds, SHORTEST_GAP};
pub(crate) use author::{Author, Turn};
pub(crate) use builder::{Builder, ColumnId, ReadSamples};
pub(crate) use column::{Bookmark, Column, Origin, has_nan};
pub(crate) use data::{Conflict, STALE, Series, Timeline, is_stale};
pub(crate) use histograms::{Histograms, Types, inside};
pub use samples::{Duplicates, NanMeaning};
pub(crate) use store::{SeriesId, Store};
pub(crate) use times::{Identity, Times};
