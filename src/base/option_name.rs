//! How a message names an option. A program knows it as an item of the library, and the command's user as a flag.

use std::fmt;
use std::sync::OnceLock;

/// An option that a message may point to.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(not(feature = "http"), expect(dead_code, reason = "some are options of a server"))]
pub enum OptionName {
    Alert,
    Anchored,
    CaFile,
    CertFile,
    DateOrder,
    DecimalMark,
    Details,
    Duplicates,
    ExternalLabels,
    Extrapolate,
    Fix,
    From,
    Html,
    IncidentsWhen,
    KeyFile,
    LabelColumns,
    ListLints,
    ListSkipped,
    Matchers,
    MinCoverage,
    MinKilled,
    Nan,
    NanAsSample,
    NanAsStale,
    NoGrace,
    PerInterval,
    Pushdown,
    Recompute,
    RepeatedHour,
    RulesToCover,
    Stock,
    Strict,
    TestNames,
    Timezone,
    To,
    Tries,
    VmalertLabels,
    WherePossible,
    WriteBaseline,
    /// Experimental PromQL, by the name of its feature.
    Feature(&'static str),
}

/// Like a locale, this holds for the whole process. The command line sets it before it does anything else.
pub static SPELLING: OnceLock<fn(OptionName) -> String> = OnceLock::new();

impl fmt::Display for OptionName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(spelling) = SPELLING.get() {
            return f.write_str(&spelling(*self));
        }
        let item = match self {
            Self::Alert => "ReplayOptions::alert",
            Self::Anchored => "CompileOptions::anchored",
            Self::CaFile => "Server::ca_file",
            Self::CertFile => "Server::cert_file",
            Self::DateOrder => "ReadOptions::date_order",
            Self::DecimalMark => "ReadOptions::decimal_mark",
            Self::Details => "Detail::Details",
            Self::Duplicates => "ReadOptions::duplicates",
            Self::ExternalLabels => "CheckOptions::external_labels",
            Self::Extrapolate => "ReplayOptions::extrapolate",
            Self::Fix => "CheckOptions::propose_fixes",
            Self::From => "ReplayOptions::from",
            Self::Html => "page",
            Self::IncidentsWhen => "ReplayOptions::incidents_when",
            Self::KeyFile => "Server::key_file",
            Self::LabelColumns => "ReadOptions::label_columns",
            Self::ListLints => "docs/lints.md",
            Self::ListSkipped => "CheckReport::skipped",
            Self::Matchers => "ReplayOptions::matchers",
            Self::MinCoverage => "TestOptions::min_coverage",
            Self::MinKilled => "TestOptions::min_killed",
            Self::Nan => "ReadOptions::nan",
            Self::NanAsSample => "NanMeaning::Sample",
            Self::NanAsStale => "NanMeaning::Stale",
            Self::NoGrace => "grace: Duration::ZERO",
            Self::PerInterval => "ReadOptions::per_interval",
            Self::Pushdown => "Server::pushdown",
            Self::Recompute => "ReplayOptions::recompute",
            Self::RepeatedHour => "ReadOptions::repeated_hour",
            Self::RulesToCover => "TestOptions::rules",
            Self::Stock => "TuneOptions::stock",
            Self::Strict => "TestOptions::strict",
            Self::TestNames => "TestOptions::select_tests",
            Self::Timezone => "ReadOptions::set_timezone",
            Self::To => "ReplayOptions::to",
            Self::Tries => "TuneOptions::tries",
            Self::VmalertLabels => "CompileOptions::vmalert_labels",
            Self::WherePossible => "CompileOptions::where_possible",
            Self::WriteBaseline => "BaselineUse::Record",
            Self::Feature(name) => return write!(f, "the `Feature` for {name}"),
        };
        write!(f, "`{item}`")
    }
}
