//! Mistakes in valid rules. A warning is proved by the files or the series; what is only likely is a note.

pub mod baseline;
mod config;
mod definition;
mod describe;
mod evidence;
pub mod fix;
mod house;
mod joins;
mod lints;
pub mod output;
mod page;
mod reads;
mod routing;
mod run;
mod silence;
mod subject;

pub use config::Config;
use definition::Check;
pub use definition::Lint;
pub use describe::describe;
pub use evidence::Evidence;
pub use lints::{ALL, PROMTOOL, UNRECORDED_METRIC};
pub use routing::Routing;
pub use run::{CheckOptions, Linting, check};
pub use subject::Dialect;
use subject::{Finding, Subject};

#[cfg(test)]
mod tests;
