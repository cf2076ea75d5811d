//! Collections of label sets, as formulas over the input. Equal formulas stand for equal collections on any input.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::answer::Answer;
use crate::base::labels::{Labels, Matcher};
use crate::syntax::promql::Grouping;

/// A longer formula is not multiplied out.
const MAX_ALTERNATIVES: usize = 64;

index_vec::define_index_type! {
    struct TermId = u32;
}

/// A union of intersections of terms. Metric names are left aside.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct LabelSets(BTreeSet<BTreeSet<TermId>>);

/// The label sets for which an expression has an element, whatever its verdict.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Domain {
    pub all: LabelSets,
    /// The label sets that are not placeholders: some series of the input could make them true.
    pub real: LabelSets,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Term {
    /// The label sets of the input's series that pass these matchers.
    Selected(BTreeSet<String>),
    Only(Labels),
    /// The label sets of a collection that pass these matchers.
    Narrowed(BTreeSet<String>, LabelSets),
    Grouped(Grouping, LabelSets),
    /// A collection with a recording rule's labels set.
    Labelled(Vec<(String, String)>, LabelSets),
    /// Any label set that matches one of a collection.
    Matching(Grouping, LabelSets),
    /// What an operation, known by its text alone, makes of some collections.
    Derived(String, Vec<LabelSets>),
}

impl Term {
    pub fn matchers<'m>(matchers: impl IntoIterator<Item = &'m Matcher>) -> BTreeSet<String> {
        matchers.into_iter().map(Matcher::to_string).collect()
    }
}

impl LabelSets {
    /// Whether every label set of this is in `other`.
    pub fn is_within(&self, other: &Self) -> Answer {
        Answer::yes_if(self.0.iter().all(|own| other.0.iter().any(|theirs| theirs.is_subset(own))))
    }

    pub(super) fn union(&self, other: &Self) -> Self {
        let mut union = self.clone();
        for alternative in &other.0 {
            union.add(alternative.clone());
        }
        union
    }

    /// Keeps no alternative that lies within another, so that a collection has one formula.
    fn add(&mut self, alternative: BTreeSet<TermId>) {
        if !self.0.iter().any(|known| known.is_subset(&alternative)) {
            self.0.retain(|known| !alternative.is_subset(known));
            self.0.insert(alternative);
        }
    }
}

impl Domain {
    pub(super) fn all_real(all: LabelSets) -> Self {
        Self { real: all.clone(), all }
    }

    pub(super) fn map(&self, change: impl Fn(&LabelSets) -> LabelSets) -> Self {
        Self { all: change(&self.all), real: change(&self.real) }
    }
}

/// Gives equal terms one id, so that formulas stay small however deep the rules go.
#[derive(Default)]
pub(super) struct Terms(Mutex<TermTable>);

#[derive(Default)]
struct TermTable {
    ids: FxHashMap<Term, TermId>,
    terms: IndexVec<TermId, Term>,
}

impl Terms {
    pub fn single(&self, term: Term) -> LabelSets {
        let mut table = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let TermTable { ids, terms } = &mut *table;
        let id = *ids.entry(term).or_insert_with_key(|term| terms.push(term.clone()));
        LabelSets(BTreeSet::from([BTreeSet::from([id])]))
    }

    fn only_term(&self, alternative: &BTreeSet<TermId>) -> Option<Term> {
        if alternative.len() != 1 {
            return None;
        }
        let id = alternative.first()?;
        Some(self.0.lock().unwrap_or_else(PoisonError::into_inner).terms[*id].clone())
    }

    pub fn intersection(&self, one: &LabelSets, other: &LabelSets) -> LabelSets {
        if one == other {
            return one.clone();
        }
        if one.0.len() * other.0.len() > MAX_ALTERNATIVES {
            return self.single(Term::Derived("and".to_owned(), vec![one.clone(), other.clone()]));
        }
        let mut intersection = LabelSets::default();
        for own in &one.0 {
            for theirs in &other.0 {
                intersection.add(own | theirs);
            }
        }
        intersection
    }

    pub fn labelled(&self, labels: Vec<(String, String)>, sets: LabelSets) -> LabelSets {
        if labels.is_empty() { sets } else { self.single(Term::Labelled(labels, sets)) }
    }

    pub fn grouped(&self, grouping: &Grouping, sets: &LabelSets) -> LabelSets {
        if *grouping == Grouping::default() {
            return sets.clone();
        }
        let mut groups = LabelSets::default();
        for alternative in &sets.0 {
            let grouped = match self.only_term(alternative) {
                // Recorded windows that differ in a label which is then grouped away have the same groups.
                Some(Term::Labelled(mut labels, inner)) => {
                    labels.retain(|(name, _)| grouping.keeps(name));
                    self.labelled(labels, self.grouped(grouping, &inner))
                }
                // To group twice is to group once, by the labels that both keep.
                Some(Term::Grouped(first, inner)) => self.grouped(&first.narrowed(grouping), &inner),
                _ => self.single(Term::Grouped(sorted(grouping), LabelSets(BTreeSet::from([alternative.clone()])))),
            };
            groups = groups.union(&grouped);
        }
        groups
    }

    /// The label sets of `own` that match a label set of `other`.
    pub fn matched(&self, own: &LabelSets, matching: &Grouping, other: &LabelSets) -> LabelSets {
        if *matching == Grouping::default() {
            return self.intersection(own, other);
        }
        let keys = self.grouped(matching, other);
        if self.grouped(matching, own).is_within(&keys).is_yes() {
            return own.clone();
        }
        self.intersection(own, &self.single(Term::Matching(sorted(matching), keys)))
    }
}

fn sorted(grouping: &Grouping) -> Grouping {
    let names = grouping.names().iter().cloned().collect::<BTreeSet<_>>().into_iter().collect();
    match grouping {
        Grouping::By(_) => Grouping::By(names),
        Grouping::Without(_) => Grouping::Without(names),
    }
}
