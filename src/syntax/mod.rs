//! PromQL, YAML and Go's templates: text to trees that know their positions, and back.

// Each module imports only those above it.
pub mod promql;
pub mod yaml;

pub mod template;
