//! Changes a rule file by editing its text.

use super::documents::{DocumentKind, rule_lists};
use super::model::{Group, RuleFile};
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
    pub fn new(file: &'f RuleFile) -> Self {
        Self { file, documents: Draft::list_of(&file.documents) }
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
    /// The text of each document, edited to hold its draft.
    pub fn rewritten(&self, drafts: Vec<Draft>) -> Vec<DocumentText> {
        yaml::rewrite(&self.source.text, drafts)
    }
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
