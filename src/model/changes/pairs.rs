//! Says which old rule became which new one.

use std::collections::BTreeMap;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::details::{Details, Placed, meaning};
use crate::model::analysis::Analysis;
use crate::model::rules::{Rule, RuleId};

#[derive(Clone, Copy)]
pub struct Version<'a> {
    pub rules: &'a Analysis<'a>,
    /// What the names of its files begin with, where the other version's begin otherwise.
    pub root: &'a str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    Removed,
    Renamed,
    Changed,
    Added,
    Moved,
}

pub struct RuleChange {
    pub kind: ChangeKind,
    pub old: Option<RuleId>,
    pub new: Option<RuleId>,
    /// In words. What bears on behaviour comes first.
    pub details: Vec<String>,
    /// Whether the rule is in both versions, and may fire or record otherwise.
    pub alters_behaviour: bool,
}

impl RuleChange {
    /// Whether what the rule writes, under its name, may differ.
    pub fn alters_output(&self) -> bool {
        self.alters_behaviour || !matches!(self.kind, ChangeKind::Changed | ChangeKind::Moved)
    }
}

impl<'a> Version<'a> {
    fn at(self, id: RuleId) -> Placed<'a> {
        Placed { rules: self.rules, id }
    }

    fn file(self, id: RuleId) -> &'a str {
        let name = &self.rules.rule(id).name.location.source.name;
        name.strip_prefix(self.root).unwrap_or(name).trim_start_matches("./").trim_start_matches(['/', '\\'])
    }

    fn place(self, id: RuleId) -> (&'a str, &'a str) {
        (self.file(id), &self.rules.group(id).name)
    }
}

/// What two rules must have in common to be taken for one.
#[derive(Clone, Copy)]
enum Likeness {
    LetterAndPlace,
    ExpressionAndLabels,
    LabelsAndPlace,
    Labels,
    ExpressionOfName,
    Name,
    /// This and the next are for rules whose name has changed.
    Expression,
    Annotations,
}

impl Likeness {
    const STRICTEST_FIRST: [Self; 8] = [
        Self::LetterAndPlace,
        Self::ExpressionAndLabels,
        Self::LabelsAndPlace,
        Self::Labels,
        Self::ExpressionOfName,
        Self::Name,
        Self::Expression,
        Self::Annotations,
    ];

    /// `None` if the rule has nothing of this to go by.
    fn key(self, version: Version<'_>, id: RuleId) -> Option<u64> {
        let rule = version.rules.rule(id);
        let name = (rule.alert.is_some(), rule.name());
        let expr = || meaning(&rule.expr).to_string();
        Some(match self {
            Self::LetterAndPlace => hash((name, &*rule.expr.text, rule.label_pairs(), version.place(id))),
            Self::ExpressionAndLabels => hash((name, expr(), rule.label_pairs())),
            Self::LabelsAndPlace => hash((name, rule.label_pairs(), version.place(id))),
            Self::Labels => hash((name, rule.label_pairs())),
            Self::ExpressionOfName => hash((name, expr())),
            Self::Name => hash(name),
            Self::Expression => hash((rule.alert.is_some(), expr())),
            Self::Annotations => hash((annotations(rule)?, rule.label_pairs(), version.place(id))),
        })
    }
}

fn hash(parts: impl std::hash::Hash) -> u64 {
    use std::hash::BuildHasher;
    std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::default().hash_one(parts)
}

fn annotations(rule: &Rule) -> Option<Vec<(&str, &str)>> {
    let mut all: Vec<_> = rule.annotations().iter().map(|field| (&*field.name, &*field.text)).collect();
    all.sort_unstable();
    (!all.is_empty()).then_some(all)
}

pub struct Changes {
    /// In the order of the new rules, and then the rules that were removed.
    pub all: Vec<RuleChange>,
    /// What each new rule was.
    pub earlier: IndexVec<RuleId, Option<RuleId>>,
    /// What each old rule has become.
    pub later: IndexVec<RuleId, Option<RuleId>>,
}

impl Changes {
    pub fn between(old: Version<'_>, new: Version<'_>) -> Self {
        let mut earlier: IndexVec<RuleId, _> = new.rules.ids().map(|_| None).collect();
        let mut later: IndexVec<RuleId, _> = old.rules.ids().map(|_| None).collect();
        let mut all = Vec::new();
        let pairs = pairs(old, new);
        let names = pairs.iter().filter(|(was, _)| old.rules.rule(*was).alert.is_none());
        let names = names.map(|(was, is)| (old.rules.rule(*was).name(), new.rules.rule(*is).name()));
        // Where some rule still records the old name, a reader that changes over may read something else.
        let renamed = names.filter(|(was, is)| was != is && new.rules.writers().recording(was).is_empty()).collect();
        for (was, is) in pairs {
            (earlier[is], later[was]) = (Some(was), Some(is));
            all.extend(between(old, was, new, is, &renamed));
        }
        let alone = |kind, old, new| RuleChange { kind, old, new, details: Vec::new(), alters_behaviour: false };
        all.extend(
            new.rules.ids().filter(|id| earlier[*id].is_none()).map(|id| alone(ChangeKind::Added, None, Some(id))),
        );
        all.sort_by_key(|change| change.new);
        all.extend(
            old.rules.ids().filter(|id| later[*id].is_none()).map(|id| alone(ChangeKind::Removed, Some(id), None)),
        );
        Self { all, earlier, later }
    }
}

/// Each old rule that is still there, with the new rule that it has become.
fn pairs(old: Version<'_>, new: Version<'_>) -> Vec<(RuleId, RuleId)> {
    let mut unpaired_old: Vec<_> = old.rules.ids().collect();
    let mut unpaired_new: Vec<_> = new.rules.ids().collect();
    let mut found = Vec::new();
    for likeness in Likeness::STRICTEST_FIRST {
        if unpaired_old.is_empty() || unpaired_new.is_empty() {
            break;
        }
        let mut by_key = FxHashMap::<_, Vec<_>>::default();
        let mut left_over = Vec::new();
        for &id in unpaired_old.iter().rev() {
            match likeness.key(old, id) {
                Some(key) => by_key.entry(key).or_default().push(id),
                None => left_over.push(id),
            }
        }
        unpaired_new.retain(|&id| {
            let earlier = likeness.key(new, id).and_then(|key| by_key.get_mut(&key)?.pop());
            found.extend(earlier.map(|earlier| (earlier, id)));
            earlier.is_none()
        });
        unpaired_old = left_over.into_iter().chain(by_key.into_values().flatten()).collect();
        unpaired_old.sort_unstable();
    }
    found
}

fn between(
    old: Version<'_>,
    earlier: RuleId,
    new: Version<'_>,
    id: RuleId,
    renamed: &BTreeMap<&str, &str>,
) -> Option<RuleChange> {
    let details = Details::of(old.at(earlier), new.at(id), renamed);
    let (was, is) = (old.place(earlier), new.place(id));
    let kind = if old.rules.rule(earlier).name() != new.rules.rule(id).name() {
        ChangeKind::Renamed
    } else if !details.is_empty() {
        ChangeKind::Changed
    } else if was != is {
        ChangeKind::Moved
    } else {
        return None;
    };
    let alters_behaviour = !details.behaviour.is_empty();
    let mut details = [details.behaviour, details.wording].concat();
    if was.0 != is.0 {
        details.push(format!("moved from {}", was.0));
    } else if was.1 != is.1 {
        details.push(format!("moved from the group `{}` to `{}`", was.1, is.1));
    }
    Some(RuleChange { kind, old: Some(earlier), new: Some(id), details, alters_behaviour })
}
