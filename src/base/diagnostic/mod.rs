//! A message about a place in a file, as data.

mod edit;
mod message;
mod secrets;
mod source;
mod suggest;

pub(crate) use edit::{Edit, edited};
pub use message::{Diagnostic, InputError, Level};
pub(crate) use message::{Particulars, TextError};
pub(crate) use secrets::may_hold_secrets;
pub(crate) use source::{Location, Origin, Source, Span};
pub(crate) use suggest::{did_you_mean, nearest};
