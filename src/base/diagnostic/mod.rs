//! A message about a place in a file, as data.

mod edit;
mod message;
mod source;
mod suggest;

pub(crate) use edit::{Edit, edited};
pub use message::{Diagnostic, InputError, Level};
pub(crate) use message::{Particulars, TextError};
pub(crate) use source::{Location, Origin, Source, Span, decode};
pub(crate) use suggest::{did_you_mean, nearest};
