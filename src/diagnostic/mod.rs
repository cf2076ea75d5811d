//! A message about a place in a file, as data. `render` turns it into text.

mod edit;
mod files;
mod message;
pub(crate) mod render;
mod source;
mod suggest;
mod walk;

pub(crate) use edit::{Edit, edited};
pub use message::{Diagnostic, InputError, Level};
pub(crate) use message::{Particulars, TextError};
pub(crate) use source::{Location, Origin, Source, Span, decode};
pub(crate) use suggest::{did_you_mean, nearest};
pub(crate) use walk::{FileId, files_below, relative_path};
