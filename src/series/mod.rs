//! Samples: how they are stored, and read from files.

mod builder;
mod data;
pub(crate) mod notation;
mod read;
mod set;
mod store;
mod times;
mod write;

#[cfg(test)]
pub(crate) use builder::Origin;
pub(crate) use builder::{Builder, STALE};
pub(crate) use data::{Author, Conflict, Series, Timeline, VerdictTrack};
pub(crate) use read::{ApiAnswer, Input, TimeReader, Vocabulary, read_api_answer};
pub use read::{DateOrder, DecimalMark, ReadOptions, RepeatedHour};
pub use set::SeriesSet;
pub(crate) use store::Store;
pub(crate) use times::Times;
