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
mod series_text;
mod time;
mod vocabulary;

pub use self::exposition::is_saved;
pub use self::folder::{Folder, files_at};
use self::input::HEAD_LEN;
pub use self::input::Input;
pub use self::json::{ApiAnswer, read_api_answer};
pub use self::options::{DateOrder, DecimalMark, ReadOptions, RepeatedHour};
pub use self::time::TimeReader;
pub use self::vocabulary::Vocabulary;
use super::builder::Builder;
use crate::diagnostic::{InputError, decode};

impl Input {
    pub fn read_into(&self, builder: &mut Builder, options: &ReadOptions) -> Result<(), InputError> {
        let head = self.bytes(0, HEAD_LEN)?;
        foreign::refuse_file(&self.name, &head)?;
        let head = decode(&head);
        if json::recognises(&head) {
            json::read(&self.name, &decode(&self.bytes(0, self.len)?), builder, options)
        } else if exposition::recognises(&head) {
            exposition::read(self, &head, builder, options)
        } else {
            csv::read(&self.name, &decode(&self.bytes(0, self.len)?), builder, options)
        }
    }
}
