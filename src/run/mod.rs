//! Prometheus and Alertmanager on simulated time. Nothing here reads a file or a clock.

// Each module imports only those above it.
pub mod alert;
pub mod eval;
pub mod fault;

pub mod engine;
pub mod probe;

pub mod notify;

pub mod score;
