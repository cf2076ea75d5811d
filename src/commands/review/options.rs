use std::path::PathBuf;

use serde::Serialize;

use crate::commands::check::CheckOptions;
use crate::commands::replay::ReplayOptions;
use crate::input::source::SeriesSource;

/// What to compare the rules with, and what else to look at.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ReviewOptions {
    /// The old version.
    pub base: Base,
    /// How to read and lint both versions. Its `alertmanager` is read in both versions too.
    pub check: CheckOptions,
    /// Test files, or directories of them. By default they are looked for in the whole repository.
    pub tests: Vec<PathBuf>,
    /// Real series, on which the alerts that the change reaches are compared.
    pub series: Option<SeriesSource>,
    /// How to replay those series. Its `alertmanager` gives only the silences, if `check` names a configuration.
    pub replay: ReplayOptions,
    /// What fails the review.
    pub fail_on: Vec<Harm>,
}

impl Default for ReviewOptions {
    fn default() -> Self {
        Self {
            base: Base::default(),
            check: CheckOptions::default(),
            tests: Vec::new(),
            series: None,
            replay: ReplayOptions::default(),
            fail_on: Harm::BREAKING.into(),
        }
    }
}

/// Where the old version of the rules is.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum Base {
    /// The commit at which the work tree's history left the default branch.
    #[default]
    DefaultBranch,
    /// The commit at which it left this branch.
    Branch(String),
    /// A git revision.
    Revision(String),
    /// A directory, or a file, that holds the old rules.
    Directory(PathBuf),
}

/// Something that a change does, and for which a review can fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Harm {
    /// A record that is still read is gone.
    RecordGone,
    /// An alert can no longer fire.
    CannotFire,
    /// An alert reaches no receiver that has an integration.
    ReachesNobody,
    /// A test fails that did not fail before.
    TestFails,
    /// A rule fails on the series, where its old version did not.
    RuleFails,
    /// An incident is no longer caught.
    IncidentLost,
    /// A firing on the series is lost.
    FiringLost,
    /// An alert is removed.
    AlertRemoved,
    /// `check` has a new warning.
    Finding,
    /// No test notices a change.
    Untested,
    /// A changed alert gives way to a fault of the telemetry worse than before.
    MoreFragile,
    /// Any rule has changed in meaning.
    Change,
}

impl Harm {
    /// What fails a review by default.
    pub const BREAKING: [Self; 6] =
        [Self::RecordGone, Self::CannotFire, Self::ReachesNobody, Self::TestFails, Self::RuleFails, Self::IncidentLost];

    pub(crate) const NAMES: [(&'static str, Self); 12] = [
        ("record-gone", Self::RecordGone),
        ("cannot-fire", Self::CannotFire),
        ("reaches-nobody", Self::ReachesNobody),
        ("test-fails", Self::TestFails),
        ("rule-fails", Self::RuleFails),
        ("incident-lost", Self::IncidentLost),
        ("firing-lost", Self::FiringLost),
        ("alert-removed", Self::AlertRemoved),
        ("finding", Self::Finding),
        ("untested", Self::Untested),
        ("more-fragile", Self::MoreFragile),
        ("change", Self::Change),
    ];

    pub(crate) fn name(self) -> &'static str {
        Self::NAMES[self as usize].0
    }
}
