//! What makes a rule the same one in every test file that loads it.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use crate::model::rules::{Rule, RuleSet};

/// Identifies a rule. Its name and where that is written would not do: through a YAML anchor, two rules can share both.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RuleKey {
    pub file: PathBuf,
    /// The rule's index in its file.
    pub place: usize,
}

/// The path with links resolved, because test files may reach one rule file by different paths.
pub fn real_path(name: &str) -> PathBuf {
    Path::new(name).canonicalize().unwrap_or_else(|_| name.into())
}

pub fn keyed(rules: &RuleSet) -> Vec<(RuleKey, &Rule)> {
    let mut all = Vec::new();
    for file in &rules.files {
        let path = real_path(&file.source.name);
        for (place, rule) in file.rules().enumerate() {
            all.push((RuleKey { file: path.clone(), place }, rule));
        }
    }
    all
}

/// The keys of one set's rules, by their addresses.
pub struct Keys(FxHashMap<usize, RuleKey>);

impl Keys {
    pub fn of(rules: &RuleSet) -> Self {
        Self(keyed(rules).into_iter().map(|(key, rule)| (std::ptr::from_ref(rule).addr(), key)).collect())
    }

    pub fn get(&self, rule: &Rule) -> Option<&RuleKey> {
        self.0.get(&std::ptr::from_ref(rule).addr())
    }
}
