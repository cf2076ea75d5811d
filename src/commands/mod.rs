//! One folder for each command: options go in, and a report comes out.

// Each module imports only those above it.
pub mod calc;
pub mod check;
pub mod compile;
pub mod replay;

pub mod test;
#[cfg(feature = "cli")]
pub mod tune;

#[cfg(feature = "cli")]
pub mod scaffold;
