//! Finds test cases for a rule: small series on which the rule fires, on which it just fails to fire, and on which its
//! mutants behave differently.
//!
//! 1. A `Strategy` picks one arm of each `or`, and one recording rule for each recorded metric.
//! 2. A walk down the expression, and through those recording rules, collects `Requirements`: the selectors that need
//!    series, the labels that must be equal, and the comparisons that must hold.
//! 3. A `Layout` gives the series their labels, once.
//! 4. Each number of the series is a `Parameter`. The solver changes one parameter at a time, while a `Simulator` asks
//!    the real evaluator how far each comparison is from holding.
//! 5. A `TestCollector` runs each candidate test, and keeps the tests that show something new.

// Each module imports only those above it.
mod boundary;
mod curve;
mod example;

mod scenario;

mod environment;
mod label_values;

mod variables;

mod requirements;
mod test;

mod walk;

mod layout;
mod observations;
mod portable;
mod write;

mod parameters;
mod real_labels;

mod collector;
mod simulator;
mod timings;

mod solve;

mod obstacle;
mod variations;

mod decoys;
mod holds;
mod transitions;

mod search;
mod steady;

mod difference;

pub use curve::{Curve, Line, Piece};
pub use difference::{Contender, Difference, contest};
pub use environment::TestEnvironment;
pub use scenario::{FIRST_EDGE, Scenario};
pub use search::{FoundTests, Purpose, find_tests};
pub use steady::{Scraping, States, find_states};
pub use test::{Test, TestSubject};

#[cfg(test)]
mod tests;
