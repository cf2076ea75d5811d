//! Results as text for people. Colour codes are always written; the output stream strips them when it is no terminal.

mod chart;
pub mod compare;
pub mod explain;
#[cfg(feature = "cli")]
pub mod html;
pub mod query;
pub mod replay;
pub mod strip;
pub mod style;
pub mod words;
