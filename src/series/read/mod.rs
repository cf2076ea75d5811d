//! Series files. The format is told from the content.

mod csv;
mod exposition;
mod input;
mod json;
mod options;
mod time;
mod vocabulary;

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
        let head = decode(&head);
        if json::recognises(&head) {
            json::read(&self.name, &decode(&self.bytes(0, self.len)?), builder)
        } else if exposition::recognises(&head) {
            exposition::read(self, &head, builder)
        } else {
            csv::read(&self.name, &decode(&self.bytes(0, self.len)?), builder, options)
        }
    }
}
