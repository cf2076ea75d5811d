//! Time, labels, verdicts, numbers, histograms and diagnostics: what every other folder is made of.

// Each module imports only those above it.
pub mod characters;
pub mod diff;
pub mod float;
pub mod number;
pub mod option_name;
pub mod progress;
pub mod room;

pub mod labels;
pub mod time;
pub mod verdict;

pub mod period;
pub mod zone;

pub mod diagnostic;

pub mod histogram;
