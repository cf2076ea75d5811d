//! How a command ends.

use crate::base::diagnostic::{Diagnostic, InputError};

/// How a command that ran to its end went. The values are the exit codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Success = 0,
    Failure = 1,
    LintWarnings = 3,
}

/// Why a command stopped early.
pub enum Stop {
    Input(InputError),
    Usage(String),
}

pub type Outcome = Result<Status, Stop>;

impl From<InputError> for Stop {
    fn from(error: InputError) -> Self {
        Self::Input(error)
    }
}

impl From<Diagnostic> for Stop {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Input(diagnostic.into())
    }
}
