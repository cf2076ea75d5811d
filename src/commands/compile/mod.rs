//! Rules that use `burn()`, holds and missing telemetry, as rules that an unmodified Prometheus loads.

mod clear;
mod companions;
mod compose;
mod counterparts;
mod external;
mod falses;
mod file;
mod group;
mod hold;
mod identity;
mod layout;
mod memory;
mod names;
mod patterns;
mod plan;
mod predicate;
mod refusal;
mod release;
mod same_name;
mod staleness;
mod stream;
mod telemetry;
mod verdicts;

mod directory;

pub use directory::{CompiledDirectory, compile_directory};
pub(crate) use file::refusals;
pub use file::{CompileOptions, Compiled, compile};
#[cfg(feature = "cli")]
pub(crate) use {directory::object_name, directory::refuse_to_empty, stream::is_compiled};
