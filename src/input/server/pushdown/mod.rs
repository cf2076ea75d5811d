//! Lets the server compute windows and aggregations, and has the rules read its results.
//!
//! A server returns only true elements. So it gets only what is true whenever it has data, and all that can be false, or
//! can fail, is still computed here.

// Each module imports only those above it.
mod arithmetic;
mod counters;
mod inventory;
mod results;
mod translate;

mod rewrite;

mod run;

pub use run::push_down;
