//! What differs in meaning between two versions of some rules. Layout, comments and spelling are no difference.

// Each module imports only those above it.
mod canonical;

mod expressions;

mod details;

mod pairs;

pub use pairs::{ChangeKind, Changes, RuleChange, Version};
