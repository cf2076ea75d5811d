//! The flags by which the library's messages name its options.

use crate::base::option_name::OptionName;

pub fn flag(option: OptionName) -> String {
    let flag = match option {
        OptionName::Alert => "--alert",
        OptionName::Anchored => "--anchored",
        OptionName::CaFile => "--ca-file",
        OptionName::CertFile => "--cert-file",
        OptionName::DateOrder => "--date-order dmy or mdy",
        OptionName::DecimalMark => "--decimal point or comma",
        OptionName::Details => "--details",
        OptionName::Duplicates => "--duplicates first, last or max",
        OptionName::ExternalLabels => "--external-label",
        OptionName::Extrapolate => "--extrapolate",
        OptionName::Fix => "--fix",
        OptionName::From => "--from",
        OptionName::Html => "--html FILE",
        OptionName::IncidentsWhen => "--incidents-when",
        OptionName::KeyFile => "--key-file",
        OptionName::LabelColumns => "--label",
        OptionName::ListLints => "`check --explain`",
        OptionName::ListSkipped => "`check --list-skipped`",
        OptionName::Matchers => "--match",
        OptionName::MinCoverage => "--min-coverage",
        OptionName::MinKilled => "--min-killed",
        OptionName::Nan => "--nan",
        OptionName::NanAsSample => "--nan sample",
        OptionName::NanAsStale => "--nan stale",
        OptionName::NoGrace => "--grace 0s",
        OptionName::PerInterval => "--per-interval",
        OptionName::Pushdown => "--pushdown",
        OptionName::Recompute => "--recompute",
        OptionName::RepeatedHour => "--repeated-hour earlier or later",
        OptionName::RulesToCover => "--rules",
        OptionName::Stock => "--stock",
        OptionName::Strict => "--strict",
        OptionName::TestNames => "--run",
        OptionName::Timezone => "--timezone",
        OptionName::To => "--to",
        OptionName::Tries => "--try",
        OptionName::VmalertLabels => "--vmalert-labels",
        OptionName::WherePossible => "--where-possible",
        OptionName::WriteBaseline => "--write-baseline",
        OptionName::Feature(name) => return format!("--enable-feature={name}"),
    };
    flag.to_owned()
}
