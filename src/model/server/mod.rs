//! What a server says of itself: its settings, its clock, and the rules that it has loaded.

// Each module imports only those above it.
mod fingerprint;
mod relabel;

mod facts;

mod rule_texts;

#[cfg(feature = "http")]
pub use facts::{LoadedGroup, LoadedRule};
pub use facts::{Phase, ServerFacts};
pub use fingerprint::Fingerprint;
pub use relabel::{Relabel, relabeled};
pub use rule_texts::RuleText;
