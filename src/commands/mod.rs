//! One folder for each command: options go in, and a report comes out.

// Each module imports only those above it.
#[cfg(feature = "cli")]
pub mod calc;
pub mod check;
pub mod compile;
pub mod replay;

pub mod compare;
pub mod test;

pub mod fetch;
pub mod page;

pub mod drill;
pub mod query;
pub mod review;
pub mod scaffold;
pub mod tune;
