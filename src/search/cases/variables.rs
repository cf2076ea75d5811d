//! Solves for label values: tracks which labels must be equal and which matchers each must pass, then picks values.

use index_vec::IndexVec;

use super::example::{Recipe, example};
use super::label_values::{accepted_values, accepts_absence};
use crate::base::labels::{Matcher, Pattern};

/// How many values of a source label are tried, for one that `label_replace` turns into what is needed.
const SOURCE_CANDIDATES: usize = 8;

index_vec::define_index_type! {
    pub struct Var = u32;
}

/// The constraints on a set of variables that must all be equal.
#[derive(Clone, Default)]
struct Class {
    name: String,
    matchers: Vec<Matcher>,
    /// Whether the rule mentions the label. A test then includes the label, even if the rule would fire without it.
    is_named: bool,
    hints: Vec<String>,
    derivation: Option<Derivation>,
}

/// How a label's value is computed from other labels.
#[derive(Clone)]
pub enum Derivation {
    /// By `label_replace`.
    Replaced { source: Var, pattern: Pattern, replacement: String },
    /// By `label_join`.
    Joined { sources: Vec<Var>, separator: String },
}

#[derive(Clone, Default)]
pub struct Variables {
    parents: IndexVec<Var, Var>,
    /// Only the entry of a class's root is current. A variable that has a parent keeps a stale entry.
    classes: IndexVec<Var, Class>,
}

impl Variables {
    pub fn free(&mut self, name: &str) -> Var {
        self.classes.push(Class { name: name.to_owned(), ..Class::default() });
        self.parents.push(self.parents.next_idx())
    }

    /// Adds a variable with a known value. An empty value means that the label is absent.
    pub fn fixed(&mut self, name: &str, value: &str) -> Var {
        let var = self.free(name);
        self.classes[var].matchers.push(Matcher::equal(name, value));
        var
    }

    pub fn derived(&mut self, name: &str, derivation: Derivation) -> Var {
        let var = self.free(name);
        self.classes[var].derivation = Some(derivation);
        var
    }

    /// The root of the variable's class. Variables that must be equal have the same root.
    pub fn class(&self, mut var: Var) -> Var {
        while self.parents[var] != var {
            var = self.parents[var];
        }
        var
    }

    /// Follows derivations back to the class that determines this variable. A class that is not derived is its own
    /// origin.
    pub fn origin(&self, var: Var) -> Var {
        let class = self.class(var);
        match &self.classes[class].derivation {
            Some(derivation) => derivation.sources().first().map_or(class, |source| self.origin(*source)),
            None => class,
        }
    }

    pub fn mark_named(&mut self, var: Var) {
        let class = self.class(var);
        self.classes[class].is_named = true;
    }

    pub fn is_named(&self, var: Var) -> bool {
        self.classes[self.class(var)].is_named
    }

    pub fn hint(&mut self, var: Var, value: &str) {
        let class = self.class(var);
        self.classes[class].hints.push(value.to_owned());
    }

    pub fn matchers(&self, var: Var) -> &[Matcher] {
        &self.classes[self.class(var)].matchers
    }

    /// Adds a matcher to the variable. Returns false, and changes nothing, if no value could then pass all its
    /// matchers.
    pub fn constrain(&mut self, var: Var, matcher: Matcher) -> bool {
        let class = self.class(var);
        let class = &mut self.classes[class];
        class.matchers.push(matcher);
        if !class.is_satisfiable() {
            class.matchers.pop();
            return false;
        }
        class.is_named = true;
        true
    }

    /// Requires two variables to be equal. Returns false, and changes nothing, if they cannot be equal.
    pub fn unify(&mut self, one: Var, other: Var) -> bool {
        let (kept, merged) = (self.class(one), self.class(other));
        if kept == merged || self.follows_from(kept, merged) || self.follows_from(merged, kept) {
            return true;
        }
        let (mut union, added) = (self.classes[kept].clone(), &self.classes[merged]);
        let needs_check = !union.matchers.is_empty() && added.matchers.iter().any(|it| !union.matchers.contains(it));
        for matcher in &added.matchers {
            if !union.matchers.contains(matcher) {
                union.matchers.push(matcher.clone());
            }
        }
        union.hints.extend(added.hints.iter().cloned());
        union.is_named |= added.is_named;
        if needs_check && !union.is_satisfiable() {
            return false;
        }
        let merged_derivation = added.derivation.clone();
        self.parents[merged] = kept;
        self.classes[kept] = union;
        match (self.classes[kept].derivation.clone(), merged_derivation) {
            // Two labels that are made in the same way are equal where their sources are.
            (Some(own), Some(merged_derivation)) => {
                for (one, other) in own.sources().into_iter().zip(merged_derivation.sources()) {
                    self.unify(one, other);
                }
            }
            (None, merged_derivation) => self.classes[kept].derivation = merged_derivation,
            (Some(_), None) => {}
        }
        true
    }

    fn follows_from(&self, derived: Var, source: Var) -> bool {
        let sources = self.classes[derived].derivation.iter().flat_map(Derivation::sources);
        sources.map(|it| self.class(it)).any(|it| it == source || self.follows_from(it, source))
    }

    /// Up to `count` values for a class that is not derived. Values whose derived labels also pass their matchers come
    /// first.
    pub fn values(&self, class: Var, count: usize) -> Vec<String> {
        let own = &self.classes[class];
        let mut hints = own.hints.clone();
        let mut dependants = Vec::new();
        for var in self.parents.indices().filter(|var| self.parents[*var] == *var) {
            if let Some(Derivation::Replaced { source, pattern, replacement }) = &self.classes[var].derivation
                && self.class(*source) == class
            {
                dependants.push((&self.classes[var].matchers, pattern, replacement));
                if !self.classes[var].matchers.is_empty() {
                    hints.extend(sources_of(&self.values(var, count), pattern, replacement));
                }
            }
        }
        if dependants.is_empty() {
            return accepted_values(&own.name, &own.matchers, &hints, count);
        }
        let mut values = accepted_values(&own.name, &own.matchers, &hints, count + SOURCE_CANDIDATES);
        let suits = |value: &String| {
            dependants.iter().all(|(matchers, pattern, replacement)| {
                pattern.expand(value, replacement).is_some_and(|derived| matchers.iter().all(|it| it.accepts(&derived)))
            })
        };
        values.sort_by_key(|value| !suits(value));
        values.truncate(count);
        values
    }

    /// Whether the label is left out unless it is needed to tell series apart.
    pub fn is_left_out(&self, class: Var) -> bool {
        let class = &self.classes[class];
        !class.is_named && accepts_absence(&class.matchers)
    }

    /// The variable's value. `given` supplies the values of the classes that are not derived.
    pub fn value(&self, var: Var, given: &impl Fn(Var) -> String) -> String {
        let class = self.class(var);
        match &self.classes[class].derivation {
            Some(Derivation::Replaced { source, pattern, replacement }) => {
                pattern.expand(&self.value(*source, given), replacement).unwrap_or_default()
            }
            Some(Derivation::Joined { sources, separator }) => {
                sources.iter().map(|source| self.value(*source, given)).collect::<Vec<_>>().join(separator)
            }
            None => given(class),
        }
    }

    pub fn underived_classes(&self) -> impl Iterator<Item = Var> {
        self.parents.indices().filter(|var| self.parents[*var] == *var && self.classes[*var].derivation.is_none())
    }
}

impl Class {
    fn is_satisfiable(&self) -> bool {
        accepts_absence(&self.matchers) || !accepted_values(&self.name, &self.matchers, &self.hints, 1).is_empty()
    }
}

impl Derivation {
    fn sources(&self) -> Vec<Var> {
        match self {
            Self::Replaced { source, .. } => vec![*source],
            Self::Joined { sources, .. } => sources.clone(),
        }
    }
}

/// Source values that `label_replace` may turn into `results`, assuming that the replacement copies the first group.
fn sources_of(results: &[String], pattern: &Pattern, replacement: &str) -> Vec<String> {
    let Some(syntax) = pattern.syntax() else { return Vec::new() };
    let (prefix, suffix) = replacement.split_once("${1}").or(replacement.split_once("$1")).unwrap_or_default();
    let captured = results.iter().filter_map(|result| result.strip_prefix(prefix)?.strip_suffix(suffix));
    captured.map(|text| example(&syntax, Recipe { variant: 0, filler: "x", captured: Some(text) })).collect()
}
