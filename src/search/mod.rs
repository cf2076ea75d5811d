//! Looks for small changes of a rule, and for series that tell versions of a rule apart.

// Each module imports only those above it.
pub mod mutants;

pub mod cases;
