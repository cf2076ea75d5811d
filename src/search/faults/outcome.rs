use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};

use crate::base::diagnostic::{InputError, did_you_mean};

/// What an alert does under a fault, beside what it does without. The gravest is the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum DrillOutcome {
    /// Its rule, or one that it reads, cannot be evaluated.
    Fails,
    /// It never fires for the trouble.
    Misses,
    /// It resolves while the trouble goes on.
    ResolvesFalsely,
    /// It fires without any trouble.
    FiresFalsely,
    /// It fires a second time for one trouble.
    FiresAgain,
    /// It fires later, by more than the fault lasts.
    Delayed,
    /// It does what it should.
    Holds,
    /// The fault cannot befall it.
    NotApplicable,
    /// No series were found to try it on.
    CannotTell,
}

impl DrillOutcome {
    pub(crate) const HARMFUL: [Self; 6] =
        [Self::Fails, Self::Misses, Self::ResolvesFalsely, Self::FiresFalsely, Self::FiresAgain, Self::Delayed];

    pub(crate) fn is_harmful(self) -> bool {
        self < Self::Holds
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Fails => "fails",
            Self::Misses => "misses",
            Self::ResolvesFalsely => "resolves_falsely",
            Self::FiresFalsely => "fires_falsely",
            Self::FiresAgain => "fires_again",
            Self::Delayed => "delayed",
            Self::Holds => "holds",
            Self::NotApplicable => "not_applicable",
            Self::CannotTell => "cannot_tell",
        }
    }

    /// Continues "the alert".
    pub(crate) fn of_one(self) -> &'static str {
        match self {
            Self::Fails => "fails",
            Self::Misses => "misses the trouble",
            Self::ResolvesFalsely => "resolves falsely",
            Self::FiresFalsely => "fires falsely",
            Self::FiresAgain => "fires again",
            Self::Delayed => "is delayed",
            Self::Holds => "holds",
            Self::NotApplicable => "is not affected",
            Self::CannotTell => "could not be drilled",
        }
    }

    /// `1 fails`, `2 fail`
    pub(crate) fn of_count(self, count: usize) -> String {
        let words = match self {
            _ if count == 1 => self.of_one(),
            Self::Fails => "fail",
            Self::Misses => "miss the trouble",
            Self::ResolvesFalsely => "resolve falsely",
            Self::FiresFalsely => "fire falsely",
            Self::FiresAgain => "fire again",
            Self::Delayed => "are delayed",
            Self::Holds => "hold",
            Self::NotApplicable => "are not affected",
            Self::CannotTell => self.of_one(),
        };
        format!("{count} {words}")
    }
}

impl fmt::Display for DrillOutcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Serialize for DrillOutcome {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl FromStr for DrillOutcome {
    type Err = InputError;

    /// Reads an outcome for which a drill can fail.
    fn from_str(text: &str) -> Result<Self, InputError> {
        let name = text.trim().replace('-', "_");
        let all = Self::HARMFUL.into_iter().chain([Self::CannotTell]);
        all.clone().find(|outcome| outcome.name() == name).ok_or_else(|| {
            let names: Vec<_> = all.map(Self::name).collect();
            let help = did_you_mean(&name, names.iter().copied())
                .unwrap_or_else(|| format!("it can for {}", names.join(", ")));
            InputError::of_options(format!("a drill cannot fail for `{text}`; {help}"))
        })
    }
}
