//! What is known of the labels of an expression's elements.

use std::collections::{BTreeMap, BTreeSet};

use super::answer::Answer;
use crate::base::labels::METRIC_NAME;
use crate::syntax::promql::Grouping;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Presence {
    Absent,
    Possible,
    /// Named in a `by`, so the author expects it. Nothing proves that it is there.
    Expected,
    Present,
    Is(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PossibleLabels {
    metric_name: Presence,
    named: BTreeMap<String, Presence>,
    /// What holds for every other label.
    rest: Presence,
}

impl Presence {
    /// What is known of a label on an element that may come from either of two sources.
    fn either(&self, other: &Self) -> Self {
        if self == other {
            return self.clone();
        }
        match self.min(other) {
            Self::Absent | Self::Possible => Self::Possible,
            Self::Expected => Self::Expected,
            Self::Present | Self::Is(_) => Self::Present,
        }
    }

    pub(super) fn of_value(value: &str) -> Self {
        if value.is_empty() { Self::Absent } else { Self::Is(value.to_owned()) }
    }

    /// Whether every element has the same value, or none.
    pub fn is_fixed(&self) -> bool {
        matches!(self, Self::Absent | Self::Is(_))
    }
}

impl PossibleLabels {
    pub(super) const NONE: Self =
        Self { metric_name: Presence::Absent, named: BTreeMap::new(), rest: Presence::Absent };
    pub const ANY: Self = Self { metric_name: Presence::Possible, named: BTreeMap::new(), rest: Presence::Possible };

    pub fn get(&self, name: &str) -> &Presence {
        if name == METRIC_NAME { &self.metric_name } else { self.named.get(name).unwrap_or(&self.rest) }
    }

    /// Whether elements can have labels that the expression does not name.
    pub fn is_open(&self) -> bool {
        self.rest != Presence::Absent
    }

    /// The labels that the expression says something about, the metric name aside.
    pub fn named(&self) -> impl Iterator<Item = (&str, &Presence)> {
        self.named.iter().map(|(name, presence)| (name.as_str(), presence))
    }

    /// The labels that every element has with one value.
    pub fn fixed(&self) -> impl Iterator<Item = (&str, &str)> {
        self.named().filter_map(|(name, presence)| match presence {
            Presence::Is(value) => Some((name, value.as_str())),
            Presence::Absent | Presence::Possible | Presence::Expected | Presence::Present => None,
        })
    }

    /// Whether the expression names this label, and its elements may have it.
    pub fn mentions(&self, name: &str) -> bool {
        self.named.get(name).is_some_and(|presence| *presence != Presence::Absent)
    }

    /// Whether two elements can differ in nothing but their metric name.
    pub fn may_differ_by_name(&self) -> bool {
        !self.metric_name.is_fixed()
    }

    /// Whether no two elements with one metric name can fall into one group.
    pub fn are_kept_apart_by(&self, grouping: &Grouping) -> Answer {
        Answer::yes_if(match grouping {
            Grouping::Without(names) => names.iter().all(|name| name == METRIC_NAME || self.get(name).is_fixed()),
            Grouping::By(_) => !self.is_open() && self.named().all(|(name, it)| it.is_fixed() || grouping.keeps(name)),
        })
    }

    /// Whether `wider` compares nothing that `narrower` leaves out, but for labels that both sides fix to one value.
    pub fn match_alike(&self, other: &Self, wider: &Grouping, narrower: &Grouping) -> Answer {
        let is_settled = |name: &str| {
            !wider.keeps(name)
                || narrower.keeps(name)
                || (self.get(name).is_fixed() && self.get(name) == other.get(name))
        };
        let compares_unnamed = matches!((wider, narrower), (Grouping::Without(_), Grouping::By(_)));
        let mut names = self.names_with(other).into_iter().chain(wider.names()).chain(narrower.names());
        Answer::yes_if(!(compares_unnamed && (self.is_open() || other.is_open())) && names.all(|name| is_settled(name)))
    }

    /// A label, of those that `matching` compares, that keeps every element of this from matching one of `other`.
    /// A label counts as being there from `least_sure` up.
    pub fn conflict<'a>(&'a self, other: &'a Self, matching: &Grouping, least_sure: &Presence) -> Option<&'a str> {
        let differs = |name: &str| match (self.get(name), other.get(name)) {
            (Presence::Is(one), Presence::Is(another)) => one != another,
            (Presence::Absent, presence) | (presence, Presence::Absent) => presence >= least_sure,
            _ => false,
        };
        let mut names = self.named.keys().chain(other.named.keys()).map(String::as_str);
        names.find(|name| differs(name) && matching.keeps(name))
    }

    pub(super) fn with(mut self, name: &str, presence: Presence) -> Self {
        if name == METRIC_NAME {
            self.metric_name = presence;
        } else {
            self.named.insert(name.to_owned(), presence);
        }
        self
    }

    pub(super) fn without_name(self) -> Self {
        self.with(METRIC_NAME, Presence::Absent)
    }

    fn names_with<'a>(&'a self, other: &'a Self) -> BTreeSet<&'a String> {
        self.named.keys().chain(other.named.keys()).collect()
    }

    pub(super) fn either(self, other: Self) -> Self {
        let merged = |name: &String| (name.clone(), self.get(name).either(other.get(name)));
        Self {
            metric_name: self.metric_name.either(&other.metric_name),
            named: self.names_with(&other).into_iter().map(merged).collect(),
            rest: self.rest.either(&other.rest),
        }
    }

    pub(super) fn grouped(self, grouping: &Grouping) -> Self {
        match grouping {
            Grouping::By(names) => {
                let mut kept = Self::NONE;
                for name in names {
                    let presence = self.get(name).clone();
                    kept = kept.with(name, if presence == Presence::Possible { Presence::Expected } else { presence });
                }
                kept
            }
            Grouping::Without(names) => {
                names.iter().fold(self.without_name(), |kept, name| kept.with(name, Presence::Absent))
            }
        }
    }
}

/// Metrics of the input, each with the labels that an expression's elements take from its series unchanged.
#[derive(Clone, Debug, Default)]
pub struct LabelOrigins(pub(super) BTreeMap<String, Grouping>);

impl LabelOrigins {
    /// For each metric that both draw on, the labels that both take from it.
    pub fn shared_with(&self, other: &Self) -> Self {
        let both = |(metric, own): (&String, &Grouping)| Some((metric.clone(), own.narrowed(other.0.get(metric)?)));
        Self(self.0.iter().filter_map(both).collect())
    }

    pub fn has(&self, label: &str) -> bool {
        self.0.values().any(|taken| taken.keeps(label))
    }

    /// Whether all labels but some come from one metric, and if so those exceptions.
    pub fn exceptions(&self) -> Option<&[String]> {
        self.0.values().find(|taken| matches!(taken, Grouping::Without(_))).map(Grouping::names)
    }

    pub(super) fn narrowed(mut self, kept: &Grouping) -> Self {
        for taken in self.0.values_mut() {
            *taken = taken.narrowed(kept);
        }
        self
    }

    pub(super) fn without<'n>(self, changed: impl IntoIterator<Item = &'n str>) -> Self {
        self.narrowed(&Grouping::Without(changed.into_iter().map(str::to_owned).collect()))
    }
}
