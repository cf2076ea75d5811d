//! Rules that use `burn()`, holds and missing telemetry, as rules that an unmodified Prometheus loads.

mod clear;
mod companions;
mod compose;
mod falses;
mod file;
mod group;
mod hold;
mod identity;
mod layout;
mod memory;
mod names;
mod namesakes;
mod patterns;
mod plan;
mod question;
mod reach;
mod refusal;
mod release;
mod stream;
mod telemetry;
mod verdicts;

pub use file::{CompileOptions, Compiled, compile, compile_file};
