//! The table of template functions.

macro_rules! functions {
    ($($variant:ident $name:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Function { $($variant),* }
        const NAMES: &[(Function, &str)] = &[$((Function::$variant, $name)),*];
    };
}

functions! {
    And "and" Or "or" Not "not" Eq "eq" Ne "ne" Lt "lt" Le "le" Gt "gt" Ge "ge" Call "call"
    Len "len" Index "index" Slice "slice" Print "print" Printf "printf" Println "println"
    Html "html" Js "js" Urlquery "urlquery" UrlQueryEscape "urlQueryEscape"
    Query "query" First "first" Label "label" Value "value" StrValue "strvalue" SortByLabel "sortByLabel" Args "args"
    ReReplaceAll "reReplaceAll" Match "match" SafeHtml "safeHtml" Title "title" ToUpper "toUpper" ToLower "toLower"
    StripPort "stripPort" StripDomain "stripDomain" GraphLink "graphLink" TableLink "tableLink"
    Humanize "humanize" Humanize1024 "humanize1024" HumanizeDuration "humanizeDuration"
    HumanizePercentage "humanizePercentage" HumanizeTimestamp "humanizeTimestamp"
    ToTime "toTime" ToDuration "toDuration" ParseDuration "parseDuration" Now "now"
    PathPrefix "pathPrefix" ExternalUrl "externalURL"
    TrimSpace "trimSpace" Join "join" SafeUrl "safeUrl" UrlUnescape "urlUnescape" StringSlice "stringSlice"
    Date "date" Tz "tz" Since "since" ToJson "toJson" List "list" Append "append" Dict "dict"
}

/// Whose template it is. Each program adds its own functions to Go's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Prometheus,
    Alertmanager,
}

#[rustfmt::skip]
const IN_BOTH: &[Function] = {
    use Function::{And, Call, Eq, Ge, Gt, Html, Index, Js, Le, Len, Lt, Ne, Not, Or, Print, Printf, Println, Slice};
    use Function::{HumanizeDuration, Match, Now, ReReplaceAll, SafeHtml, Title, ToLower, ToUpper, Urlquery};
    &[
        And, Or, Not, Eq, Ne, Lt, Le, Gt, Ge, Call, Len, Index, Slice, Print, Printf, Println, Html, Js, Urlquery,
        ReReplaceAll, Match, SafeHtml, Title, ToUpper, ToLower, HumanizeDuration, Now,
    ]
};

const ONLY_IN_ALERTMANAGER: &[Function] = {
    use Function::{Append, Date, Dict, Join, List, SafeUrl, Since, StringSlice, ToJson, TrimSpace, Tz, UrlUnescape};
    &[TrimSpace, Join, SafeUrl, UrlUnescape, StringSlice, Date, Tz, Since, ToJson, List, Append, Dict]
};

impl Function {
    pub fn named(name: &str, dialect: Dialect) -> Option<Self> {
        NAMES.iter().find(|(function, known)| *known == name && function.is_in(dialect)).map(|(function, _)| *function)
    }

    pub fn names<'a>(dialect: Dialect) -> impl Iterator<Item = &'a str> {
        NAMES.iter().filter(move |(function, _)| function.is_in(dialect)).map(|(_, name)| *name)
    }

    fn is_in(self, dialect: Dialect) -> bool {
        IN_BOTH.contains(&self) || ONLY_IN_ALERTMANAGER.contains(&self) == (dialect == Dialect::Alertmanager)
    }

    /// How many arguments it takes, a piped one included.
    pub fn arity(self) -> std::ops::RangeInclusive<usize> {
        match self {
            Self::Now | Self::PathPrefix | Self::ExternalUrl => 0..=0,
            Self::Print | Self::Println | Self::Html | Self::Js | Self::Urlquery | Self::Args => 0..=usize::MAX,
            Self::StringSlice | Self::List | Self::Dict => 0..=usize::MAX,
            Self::Append => 1..=usize::MAX,
            Self::Join | Self::Date | Self::Tz => 2..=2,
            Self::TrimSpace | Self::SafeUrl | Self::UrlUnescape | Self::Since | Self::ToJson => 1..=1,
            Self::And | Self::Or | Self::Call | Self::Index | Self::Slice | Self::Printf => 1..=usize::MAX,
            Self::Eq => 2..=usize::MAX,
            Self::Ne | Self::Lt | Self::Le | Self::Gt | Self::Ge | Self::Label | Self::SortByLabel | Self::Match => {
                2..=2
            }
            Self::ReReplaceAll => 3..=3,
            Self::Not
            | Self::Len
            | Self::UrlQueryEscape
            | Self::Query
            | Self::First
            | Self::Value
            | Self::StrValue
            | Self::SafeHtml
            | Self::Title
            | Self::ToUpper
            | Self::ToLower
            | Self::StripPort
            | Self::StripDomain
            | Self::GraphLink
            | Self::TableLink
            | Self::Humanize
            | Self::Humanize1024
            | Self::HumanizeDuration
            | Self::HumanizePercentage
            | Self::HumanizeTimestamp
            | Self::ToTime
            | Self::ToDuration
            | Self::ParseDuration => 1..=1,
        }
    }

    pub fn name(self) -> &'static str {
        NAMES[self as usize].1
    }
}
