//! Series files. The format is told from the content.

mod csv;
mod cut;
mod exposition;
mod folder;
mod foreign;
mod input;
mod json;
mod nan;
mod options;
pub mod per_interval;
mod reader;
mod series_text;
mod spelling;
mod stream;
mod time;
mod vocabulary;
mod write;

pub use self::csv::layout as csv_layout;
pub use self::exposition::is_saved;
pub use self::folder::files_at;
pub use self::json::{ApiAnswer, read_api_answer};
pub use self::options::{DateOrder, DecimalMark, ReadOptions, RepeatedHour};
pub use self::reader::SeriesReader;
pub use self::time::TimeReader;
pub use self::vocabulary::Vocabulary;
