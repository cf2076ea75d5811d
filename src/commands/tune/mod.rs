//! Looks for a small change to an alert that makes it quieter, and loses no incident.

// Each module imports only those above it.
mod knob;
mod overlay;
mod sites;

mod default_values;
mod floor;
mod made_up;
mod target;
mod tries;

mod space;

mod trials;

mod goal;

mod search;

mod holdout;

mod choosing;

mod run;

pub mod output;

mod page;

pub use run::{Candidate, KnobChange, TuneOptions, Tuning, tune};

pub use tries::Try;
