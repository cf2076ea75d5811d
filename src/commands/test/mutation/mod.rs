//! Runs the passing tests against each mutant of the rules that they ask about.

// Each module imports only those above it.
mod outcome;
mod suites;

mod output;
mod remedies;
mod siblings;

mod run;

pub use outcome::Mutation;
pub use output::MutationJson;
pub use run::mutate;
