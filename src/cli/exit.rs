//! How a command ends.

use crate::base::diagnostic::InputError;

/// The values are the exit codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Success = 0,
    Failure = 1,
    Usage = 2,
    LintWarnings = 3,
}

pub type Outcome = Result<Status, InputError>;

impl Status {
    pub fn of(passed: bool) -> Self {
        if passed { Self::Success } else { Self::Failure }
    }
}
