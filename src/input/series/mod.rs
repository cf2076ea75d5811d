//! Series files. The format is told from the content.

mod bytes;
mod csv;
mod cut;
mod exposition;
mod fetch_record;
mod folder;
mod foreign;
mod grafana;
mod json;
mod nan;
mod options;
mod packed;
mod per_interval;
mod range_query;
mod reader;
mod series_text;
mod set;
mod spelling;
mod standstills;
mod stream;
mod time;
mod vocabulary;
mod write;

pub use self::csv::layout as csv_layout;
#[cfg(feature = "http")]
pub use self::fetch_record::FetchRecord;
pub use self::fetch_record::Unsettled;
#[cfg(feature = "cli")]
pub use self::folder::files_at;
#[cfg(feature = "http")]
pub use self::json::{ApiAnswer, read_api_answer};
pub use self::options::{DateOrder, DecimalMark, ReadOptions, RepeatedHour};
pub use self::set::SeriesSet;
#[cfg(feature = "http")]
pub(crate) use self::set::ServerResults;
#[cfg(feature = "cli")]
pub use self::spelling::is_saved;
pub use self::standstills::usual_spacing;
#[cfg(feature = "http")]
pub use self::standstills::{overdue_since, standstills};
pub use self::time::TimeReader;
pub use self::vocabulary::Vocabulary;
