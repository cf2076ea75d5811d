//! The result of a check, for people and for machines.

mod github;
mod json;
mod report;
mod sarif;
mod text;

pub use github::{annotation, github, without_commands};
pub use json::json;
pub(super) use report::level_name;
pub use report::{Contents, FileReport, Report};
pub use sarif::sarif;
pub use text::text;
