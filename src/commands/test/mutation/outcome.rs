//! What became of the mutants.

use crate::base::diagnostic::Location;
use crate::search::mutants::Mutant;

/// The mutated rules, in order of file and of position in the file.
pub struct Mutation(pub(super) Vec<MutatedRule>);

pub struct MutatedRule {
    pub name: String,
    pub location: Location,
    /// Sibling rules have the same.
    pub shape: String,
    pub tested: Tested,
    pub mutants: Vec<Mutant>,
    /// The fate of each mutant.
    pub fates: Vec<Fate>,
    pub remedies: Vec<Remedy>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tested {
    Never,
    OnlyByFailingTests,
    ByPassingTests,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    Killed,
    Survived,
    Untested,
}

/// Cases that pass on a rule, and fail on some of its survivors.
pub struct Remedy {
    /// The indices of the rule's mutants that this remedy kills.
    pub kills: Vec<usize>,
    /// Where the YAML goes, as the end of a sentence.
    pub place: String,
    pub yaml: String,
}

impl Fate {
    pub fn word(self) -> &'static str {
        match self {
            Self::Killed => "killed",
            Self::Survived => "survived",
            Self::Untested => "untested",
        }
    }
}

impl Mutation {
    pub(super) fn total(&self) -> usize {
        self.0.iter().map(|rule| rule.fates.len()).sum()
    }

    pub(super) fn count(&self, fate: Fate) -> usize {
        self.0.iter().flat_map(|rule| &rule.fates).filter(|own| **own == fate).count()
    }

    /// The share of all mutants that were killed. Those of a rule without a test count against it.
    pub fn percent(&self) -> f64 {
        100.0 * self.count(Fate::Killed) as f64 / self.total().max(1) as f64
    }
}
