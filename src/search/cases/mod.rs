//! Finds test cases for a rule: small series on which it fires, on which it just does not, and on which its mutants
//! behave otherwise.
//!
//! A walk down the expression, and through the recording rules that it reads, gives a `Sketch`: the selectors that
//! need series, the labels that have to be equal, and the comparisons that have to hold. The labels are solved once.
//! The numbers are `Dial`s, which are turned one at a time while the real evaluator says how far each comparison is
//! from holding. Whatever is kept has been run.

// Each module imports only those above it.
mod boundary;
mod example;
mod track;

mod scenario;

mod lab;
mod label_values;

mod variables;

mod sketch;
mod test;

mod walk;

mod layout;
mod watch;
mod write;

mod setting;

mod picker;
mod timings;
mod trial;

mod solve;

mod obstacle;
mod variations;

mod decoys;
mod holds;
mod portable;
mod transitions;

mod search;

pub use lab::Lab;
pub use search::{Aim, Found, find};
pub use test::Subject;

#[cfg(test)]
mod tests;
