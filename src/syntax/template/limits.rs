//! Limits that stop a runaway template.

pub const MAX_OUTPUT: usize = 1 << 20;
pub const MAX_DEPTH: usize = 100;
pub const MAX_WORK: usize = 1_000_000;

pub fn too_long() -> String {
    format!("the text grows past the limit of {} MiB", MAX_OUTPUT >> 20)
}

pub fn too_much_work() -> String {
    format!("it runs past the limit of {MAX_WORK} operations")
}

/// Whether a failure comes only of a limit that Go does not have.
pub fn is_our_own(error: &str) -> bool {
    error.ends_with(&too_long()) || error.ends_with(&too_much_work())
}
