//! Limits that stop a runaway template.

pub const MAX_OUTPUT: usize = 1 << 20;
pub const MAX_DEPTH: usize = 100;
pub const MAX_WORK: usize = 1_000_000;

pub fn too_long() -> String {
    format!("the text grows past the limit of {} MiB", MAX_OUTPUT >> 20)
}
