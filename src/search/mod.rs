//! Looks for small changes of a rule, and for series that tell versions of a rule apart, and for faults that an alert gives way to.

// Each module imports only those above it.
pub mod mutants;

pub mod cases;

pub mod faults;
