//! Says what a change of some rule files does to the alerts.

// Each module imports only those above it.
mod options;

mod report;
mod versions;

mod telling;

mod reach;

mod examples;

mod fragile;
mod routes;
mod tests_of_change;
mod with_data;

mod output;

mod run;

pub use options::{Base, Harm, ReviewOptions};
pub use report::{Review, ReviewedChange};
pub use run::review;
