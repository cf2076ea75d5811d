/// Whoever must be exact treats `CannotTell` as the answer that it cannot use; a lint stays quiet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Answer {
    No,
    CannotTell,
    Yes,
}

impl Answer {
    pub fn or(self, other: Self) -> Self {
        self.max(other)
    }

    pub fn and(self, other: Self) -> Self {
        self.min(other)
    }

    pub fn any(answers: impl IntoIterator<Item = Self>) -> Self {
        answers.into_iter().max().unwrap_or(Self::No)
    }

    /// For a test that can prove a yes, but never a no.
    pub fn yes_if(is_proved: bool) -> Self {
        if is_proved { Self::Yes } else { Self::CannotTell }
    }

    pub fn is_yes(self) -> bool {
        self == Self::Yes
    }

    pub fn is_no(self) -> bool {
        self == Self::No
    }

    /// Yes, or cannot tell.
    pub fn is_possible(self) -> bool {
        self != Self::No
    }
}

impl From<bool> for Answer {
    fn from(is_so: bool) -> Self {
        if is_so { Self::Yes } else { Self::No }
    }
}
