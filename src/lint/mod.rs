//! Mistakes in valid rules. A warning is proved by the files; what is only likely is a note.

mod definition;
mod describe;
mod lints;
pub mod output;
mod page;
mod routing;
mod run;
mod silence;
mod subject;

use definition::Check;
pub use definition::Lint;
pub use describe::describe;
pub use lints::{ALL, PROMTOOL};
pub use routing::Routing;
pub use run::{CheckOptions, Linting, check};
pub use subject::Dialect;
use subject::{Finding, Subject};

#[cfg(test)]
mod tests;
