//! A set of labels, and an index of such sets.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use index_vec::{Idx, IndexVec};
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::interner::Interner;
use super::names::{LabelName, METRIC_NAME, Quoted, is_plain_metric_name};

type Pair = (Arc<str>, Arc<str>);

/// An immutable set of labels, ordered by name. As in Prometheus, an empty value is no label.
#[derive(Clone, PartialEq, Eq)]
pub struct Labels {
    /// The hash of the pairs. It is kept because a set is looked up many times, and its strings lie all over memory.
    hash: u64,
    pairs: Arc<[Pair]>,
}

impl Labels {
    fn new(pairs: Arc<[Pair]>) -> Self {
        Self { hash: FxBuildHasher.hash_one(&*pairs), pairs }
    }

    /// The value of the label `name`, if the set has it.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.iter().find(|(key, _)| *key == name).map(|(_, value)| value)
    }

    /// The names and values, ordered by name.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> + Clone {
        self.pairs.iter().map(|(name, value)| (&**name, &**value))
    }

    /// Whether the set has no labels.
    pub fn is_empty(&self) -> bool {
        self.pairs.is_empty()
    }

    /// Builds a set as `collect` does, but shares the names and values that `strings` already has.
    pub(crate) fn interned<T: AsRef<str>>(pairs: &[(T, T)], strings: &mut Interner) -> Self {
        // Of two values for one name the later counts. It comes first here, and the sort is stable.
        let mut pairs: Vec<_> = pairs.iter().rev().map(|(name, value)| (name.as_ref(), value.as_ref())).collect();
        pairs.sort_by_key(|(name, _)| *name);
        pairs.dedup_by_key(|(name, _)| *name);
        pairs.retain(|(_, value)| !value.is_empty());
        Self::new(pairs.iter().map(|(name, value)| (strings.intern(name), strings.intern(value))).collect())
    }

    pub(crate) fn pairs(&self) -> &[Pair] {
        &self.pairs
    }

    pub(crate) fn value(&self, name: &str) -> &str {
        self.get(name).unwrap_or("")
    }

    pub(crate) fn metric_name(&self) -> &str {
        self.value(METRIC_NAME)
    }

    pub(crate) fn filtered(&self, keep: impl Fn(&str) -> bool) -> Self {
        if self.pairs.iter().all(|(name, _)| keep(name)) {
            return self.clone();
        }
        Self::new(self.pairs.iter().filter(|(name, _)| keep(name)).cloned().collect())
    }

    pub(crate) fn without(&self, unwanted: &str) -> Self {
        self.filtered(|name| name != unwanted)
    }

    pub(crate) fn without_name(&self) -> Self {
        self.without(METRIC_NAME)
    }

    /// This set with each of `changes` set in turn; an empty value removes its label.
    pub(crate) fn with<N, V>(&self, changes: impl IntoIterator<Item = (N, V)>) -> Self
    where
        N: AsRef<str>,
        V: AsRef<str>,
    {
        let mut pairs = self.pairs.to_vec();
        for (name, value) in changes {
            let (name, value) = (name.as_ref(), value.as_ref());
            match (pairs.binary_search_by(|(key, _)| (**key).cmp(name)), value.is_empty()) {
                (Ok(index), true) => drop(pairs.remove(index)),
                (Ok(index), false) => pairs[index].1 = value.into(),
                (Err(index), false) => pairs.insert(index, (name.into(), value.into())),
                (Err(_), true) => {}
            }
        }
        Self::new(pairs.into())
    }

    /// A copy of each label that `changes` would set to another value, as `exported_NAME`.
    pub(crate) fn exported<N: AsRef<str>>(&self, changes: &[(N, String)]) -> Vec<(String, String)> {
        let mut copies = Vec::new();
        for (name, value) in changes.iter().map(|(name, value)| (name.as_ref(), value)) {
            if let Some(own) = self.get(name).filter(|own| own != value && name != METRIC_NAME) {
                copies.push((format!("exported_{name}"), own.to_owned()));
            }
        }
        copies
    }

    /// Whether every label of `subset` is in this set with the same value.
    pub(crate) fn includes(&self, subset: &Self) -> bool {
        subset.iter().all(|(name, value)| self.value(name) == value)
    }
}

impl Default for Labels {
    fn default() -> Self {
        Self::new(Arc::default())
    }
}

impl Hash for Labels {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash);
    }
}

impl Ord for Labels {
    fn cmp(&self, other: &Self) -> Ordering {
        // The sets of one input share their strings, so most that are equal need not be read.
        let compare = |a: &Arc<str>, b: &Arc<str>| if Arc::ptr_eq(a, b) { Ordering::Equal } else { a.cmp(b) };
        for ((name, value), (other_name, other_value)) in self.pairs.iter().zip(other.pairs.iter()) {
            let order = compare(name, other_name).then_with(|| compare(value, other_value));
            if order.is_ne() {
                return order;
            }
        }
        self.pairs.len().cmp(&other.pairs.len())
    }
}

impl PartialOrd for Labels {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<N: AsRef<str>, V: AsRef<str>> FromIterator<(N, V)> for Labels {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(pairs: I) -> Self {
        Self::default().with(pairs)
    }
}

/// Prints a selector that matches the set: `name{label="value"}`.
impl fmt::Display for Labels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bare_name = self.get(METRIC_NAME).filter(|name| is_plain_metric_name(name));
        let pairs: Vec<_> = (self.iter())
            .filter(|(name, _)| bare_name.is_none() || *name != METRIC_NAME)
            .map(|(name, value)| format!("{}={}", LabelName(name), Quoted(value)))
            .collect();
        match bare_name {
            Some(name) if pairs.is_empty() => f.write_str(name),
            name => write!(f, "{}{{{}}}", name.unwrap_or(""), pairs.join(", ")),
        }
    }
}

impl fmt::Debug for Labels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Labels {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl<'de> Deserialize<'de> for Labels {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(BTreeMap::<String, String>::deserialize(deserializer)?.into_iter().collect())
    }
}

/// Gives each distinct label set an id, in order of first appearance.
#[derive(Clone, Debug)]
pub(crate) struct LabelIndex<Id: Idx> {
    ids: FxHashMap<Labels, Id>,
    sets: IndexVec<Id, Labels>,
}

impl<Id: Idx> Default for LabelIndex<Id> {
    fn default() -> Self {
        Self { ids: FxHashMap::default(), sets: IndexVec::new() }
    }
}

impl<Id: Idx> LabelIndex<Id> {
    pub fn intern(&mut self, labels: Labels) -> Id {
        *self.ids.entry(labels).or_insert_with_key(|labels| self.sets.push(labels.clone()))
    }

    pub fn find(&self, labels: &Labels) -> Option<Id> {
        self.ids.get(labels).copied()
    }

    pub fn sets(&self) -> &IndexVec<Id, Labels> {
        &self.sets
    }
}

#[cfg(test)]
mod tests {
    use super::{Labels, METRIC_NAME};

    #[test]
    fn an_empty_value_removes_its_label() {
        let labels: Labels = [("b", "2"), ("a", "1"), ("c", "")].into_iter().collect();
        assert_eq!(labels.with([("a", "")]).to_string(), r#"{b="2"}"#);
    }

    #[test]
    fn label_sets_are_ordered_by_their_text() {
        let labels = |pairs: &[(&str, &str)]| pairs.iter().copied().collect::<Labels>();
        let rising = [labels(&[]), labels(&[("a", "1")]), labels(&[("a", "1"), ("b", "0")]), labels(&[("a", "2")])];
        assert!(rising.is_sorted_by(|lower, higher| lower < higher));
    }

    #[test]
    fn odd_names_and_control_characters_are_quoted() {
        let labels: Labels = [(METRIC_NAME, "a.b"), ("k 1", "\x1b[0m\"")].into_iter().collect();
        assert_eq!(labels.to_string(), r#"{__name__="a.b", "k 1"="\x1b[0m\""}"#);
    }
}
