//! Changes a rule file by editing its text.

use super::documents::{DocumentKind, rule_lists};
use super::model::{Change, Group, Rule, RuleFile};
use super::policy::{Latch, OnUnknown, Policy};
use crate::time::Duration;
use crate::yaml::{self, DocumentText, Draft};

/// The keys of a group and of a rule whose values must be strings for Kubernetes.
const GROUP_STRINGS: [&str; 3] = ["name", "interval", "query_offset"];
const RULE_STRINGS: [&str; 5] = ["record", "alert", "expr", "for", "keep_firing_for"];

/// A file's documents as they should become.
pub struct FileDraft<'f> {
    file: &'f RuleFile,
    documents: Draft,
}

impl<'f> FileDraft<'f> {
    /// It starts out with what code has set in the file's rules.
    pub fn new(file: &'f RuleFile) -> Self {
        let mut draft = Self { file, documents: Draft::list_of(&file.documents) };
        for group in &file.groups {
            let Some(items) = draft.group(group).and_then(|mapping| mapping.get_mut("rules")) else { continue };
            for (rule, item) in group.rules.iter().zip(items.items_mut()) {
                write_changes(rule, &mut item.value);
            }
        }
        draft
    }

    /// The mapping of one of the file's groups.
    pub fn group(&mut self, group: &Group) -> Option<&mut Draft> {
        self.documents.at(&group.path)
    }

    pub fn remove_slos(&mut self) {
        for list in rule_lists(&self.file.documents) {
            if let Some(draft) = self.documents.at(&list.path) {
                draft.remove("slos");
            }
        }
    }

    /// Quotes what Prometheus reads as text, but the schema of a Kubernetes object would take for another type.
    pub fn quote_strings(&mut self, group: &Group) {
        let Some(group) = self.group(group) else { return };
        make_strings(group, &GROUP_STRINGS);
        for rule in group.get_mut("rules").map_or(&mut [][..], Draft::items_mut) {
            make_strings(&mut rule.value, &RULE_STRINGS);
        }
    }

    /// Each document, with what it is.
    pub fn into_documents(self) -> Vec<(DocumentKind, Draft)> {
        let Draft::List(drafts) = self.documents else { return Vec::new() };
        self.file.documents.iter().map(DocumentKind::of).zip(drafts.into_iter().map(|item| item.value)).collect()
    }
}

impl RuleFile {
    pub(super) fn to_yaml(&self) -> String {
        if self.groups.iter().flat_map(|group| &group.rules).all(|rule| rule.changes.is_empty()) {
            return self.source.text.clone();
        }
        let drafts = FileDraft::new(self).into_documents().into_iter().map(|(_, draft)| draft);
        DocumentText::join(&self.rewritten(drafts.collect()))
    }

    /// The text of each document, edited to hold its draft.
    pub fn rewritten(&self, drafts: Vec<Draft>) -> Vec<DocumentText> {
        yaml::rewrite(&self.source.text, drafts)
    }
}

/// The rule as it would be written outside its group, with that group's labels as its own.
pub(super) fn rule_draft(rule: &Rule) -> Draft {
    let mut draft = Draft::from(&rule.node);
    write_changes(rule, &mut draft);
    for label in &rule.labels {
        mapping_under(&mut draft, "labels").set(&label.name, Draft::text(&*label.text));
    }
    draft
}

fn write_changes(rule: &Rule, draft: &mut Draft) {
    let default = Policy::default();
    let policy = rule.alert.as_ref().map_or(&default, |alert| &alert.policy);
    let unless_zero = |duration: Duration| duration.is_positive().then(|| Draft::text(duration));
    for change in &rule.changes {
        let (key, value) = match change {
            Change::Label(name) => {
                if let Some(label) = rule.label(name) {
                    mapping_under(draft, "labels").set(name, Draft::text(&*label.text));
                }
                continue;
            }
            Change::Expr => ("expr", Some(Draft::text(&*rule.expr.text))),
            Change::PendingFor => ("for", unless_zero(policy.pending_for)),
            Change::KeepFiringFor => ("keep_firing_for", unless_zero(policy.keep_firing_for)),
            Change::MaxHold => ("max_hold", policy.max_hold.map(Draft::text)),
            Change::OnUnknown => ("on_unknown", (policy.on_unknown == OnUnknown::Hold).then(|| Draft::text("hold"))),
            Change::Latch => ("latch", policy.latch.map(|latch| latch_draft(latch, policy, rule))),
        };
        match value {
            Some(value) => draft.set(key, value),
            None => draft.remove(key),
        }
    }
}

fn latch_draft(latch: Latch, policy: &Policy, rule: &Rule) -> Draft {
    let mut entries = Vec::new();
    match latch {
        Latch::AllClear => {}
        Latch::Clear => entries.extend(rule.clear().map(|clear| ("clear", Draft::text(&*clear.text)))),
        Latch::Reset => entries.push(("until", Draft::text("reset"))),
    }
    entries.extend(policy.owner.as_ref().map(|owner| ("owner", Draft::text(owner))));
    if entries.is_empty() { Draft::Plain("true".to_owned()) } else { Draft::map(entries) }
}

/// The mapping under `key`, which is added if there is none.
fn mapping_under<'d>(draft: &'d mut Draft, key: &str) -> &'d mut Draft {
    if draft.get_mut(key).is_none_or(|value| value.is_null()) {
        draft.set(key, Draft::Map(Vec::new()));
    }
    draft.get_mut(key).expect("a rule is a mapping, and the key was just set")
}

fn make_strings(mapping: &mut Draft, keys: &[&str]) {
    for key in keys {
        match mapping.get_mut(key) {
            Some(value) if value.is_null() => mapping.remove(key),
            Some(value) => value.make_string(),
            None => {}
        }
    }
    for key in ["labels", "annotations"] {
        for (name, value) in mapping.get_mut(key).map_or(&mut [][..], Draft::entries_mut) {
            name.make_string();
            value.make_string();
        }
    }
}
