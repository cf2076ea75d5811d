//! Changes a rule file by editing its text.

use index_vec::IndexVec;

use super::list::{EmbeddedId, RuleList};
use super::model::{Declaration, Group, GroupMaker, RuleFile};
use super::object_types::{STRING_KEYS, STRING_MAP_KEYS};
use super::write_rule::{generated_rule, mapping_under, write_changes};
use super::write_slo::write_into_slo;
use crate::syntax::yaml::{self, DocumentText, Draft, ListItem, Node};

/// A file's documents as they should become.
pub struct FileDraft<'f> {
    file: &'f RuleFile,
    documents: Draft,
    embedded: IndexVec<EmbeddedId, Draft>,
    /// The lists whose SLOs are to go, the innermost first. A path counts the entries of a mapping, so they go last.
    replaced: Vec<&'f RuleList>,
}

/// The documents of the outer file, or of one that is embedded in it.
pub struct StreamDraft<'f> {
    text: &'f str,
    /// The role of each draft.
    pub roles: Vec<DocumentRole<'f>>,
    pub drafts: Vec<Draft>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DocumentRole<'f> {
    Empty,
    RuleFile { namespace: Option<&'f str> },
    Other,
}

impl<'f> FileDraft<'f> {
    /// Starts a draft with the changes that code has made to the file's rules.
    pub fn new(file: &'f RuleFile) -> Self {
        let embedded = file.contents.embedded.iter().map(|inner| Draft::list_of(&inner.documents)).collect();
        let mut draft =
            Self { file, documents: Draft::list_of(&file.contents.documents), embedded, replaced: Vec::new() };
        for group in &file.groups {
            for rule in group.rules.iter().filter(|rule| !rule.changes.is_empty()) {
                let Some(Declaration { slo, urgency, .. }) = rule.declaration() else { continue };
                if let Some(slo) = draft.documents_around(&group.list).at(slo) {
                    write_into_slo(rule, mapping_under(mapping_under(slo, "alerts"), urgency.word()));
                }
            }
            let Some(items) = draft.group(group).and_then(|mapping| mapping.get_mut("rules")) else { continue };
            for (rule, item) in group.rules.iter().zip(items.items_mut()) {
                write_changes(rule, &mut item.value);
            }
        }
        draft
    }

    fn documents_around(&mut self, list: &RuleList) -> &mut Draft {
        match list.within {
            Some(id) => &mut self.embedded[id],
            None => &mut self.documents,
        }
    }

    /// The mapping of one of the file's groups.
    pub fn group(&mut self, group: &Group) -> Option<&mut Draft> {
        self.documents_around(&group.list).at(&group.path)
    }

    /// Writes the groups that the SLOs make in their place.
    pub fn replace_slos(&mut self) {
        for group in &self.file.groups {
            let comment = match group.maker {
                GroupMaker::Author => continue,
                GroupMaker::SloRecord => "Recorded for dashboards.",
                GroupMaker::SloAlerts => "The SLO's alerts.",
            };
            let documents = self.documents_around(&group.list);
            if documents.at(&group.list.groups_path).is_none_or(|groups| groups.is_null())
                && let Some(list) = documents.at(&group.list.path)
            {
                list.set("groups", Draft::List(Vec::new()));
            }
            if let Some(Draft::List(groups)) = documents.at(&group.list.groups_path) {
                groups.push(ListItem::new(generated_draft(group), Some(comment.to_owned())));
            }
        }
        self.replaced = self.file.contents.lists.iter().map(AsRef::as_ref).collect();
        self.replaced.sort_by_key(|list| list.node.span.range().len());
    }

    /// Quotes what Prometheus reads as text, but the schema of a Kubernetes object would take for another type.
    pub fn quote_strings(&mut self, group: &Group) {
        let Some(group) = self.group(group) else { return };
        make_strings(group);
        for rule in group.get_mut("rules").map_or(&mut [][..], Draft::items_mut) {
            make_strings(&mut rule.value);
        }
    }

    /// The outer file's documents, with what `write` makes of each embedded file in its place.
    pub fn into_stream(mut self, write: impl Fn(StreamDraft<'f>) -> Vec<DocumentText>) -> StreamDraft<'f> {
        let file = self.file;
        let remove_slos = |documents: &mut Draft, within| {
            for list in self.replaced.iter().filter(|list| list.within == within) {
                if let Some(mapping) = documents.at(&list.path) {
                    mapping.remove("slos");
                }
            }
        };
        for ((id, inner), mut draft) in file.contents.embedded.iter_enumerated().zip(self.embedded) {
            remove_slos(&mut draft, Some(id));
            let stream = StreamDraft::new(&inner.embedding.text, file.roles(&inner.documents, Some(id)), draft);
            let documents = write(stream);
            // Rewriting ends a text with a line break, which alone is no reason to write the value afresh.
            if DocumentText::join(&documents).trim_end() != inner.embedding.text.trim_end()
                && let Some(value) = self.documents.at(&inner.path)
            {
                // Text that starts or ends with a blank line would be quoted on one line, not written as a block.
                let documents: Vec<_> = documents.into_iter().map(DocumentText::trimmed).collect();
                *value = Draft::text(DocumentText::join(&documents));
            }
        }
        remove_slos(&mut self.documents, None);
        StreamDraft::new(&file.source.text, file.roles(&file.contents.documents, None), self.documents)
    }
}

impl<'f> StreamDraft<'f> {
    fn new(text: &'f str, roles: Vec<DocumentRole<'f>>, documents: Draft) -> Self {
        let items = if let Draft::List(items) = documents { items } else { Vec::new() };
        Self { text, roles, drafts: items.into_iter().map(|item| item.value).collect() }
    }

    /// The text of each document, edited to hold its draft.
    pub fn rewritten(self) -> Vec<DocumentText> {
        yaml::rewrite(self.text, self.drafts)
    }
}

impl RuleFile {
    pub(crate) fn to_yaml(&self) -> String {
        if self.rules().all(|rule| rule.changes.is_empty()) {
            return self.source.text.clone();
        }
        let text = DocumentText::join(&FileDraft::new(self).into_stream(StreamDraft::rewritten).rewritten());
        if self.source.text.contains("\r\n") { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text }
    }

    fn roles(&self, documents: &[Node], within: Option<EmbeddedId>) -> Vec<DocumentRole<'_>> {
        let role = |document: &Node| if document.is_null() { DocumentRole::Empty } else { DocumentRole::Other };
        let mut roles: Vec<_> = documents.iter().map(role).collect();
        for list in self.contents.lists.iter().filter(|list| list.within == within) {
            if let Some(place) = list.document() {
                roles[place] = DocumentRole::RuleFile { namespace: list.namespace() };
            }
        }
        roles
    }
}

fn generated_draft(group: &Group) -> Draft {
    let rules = group.rules.iter().map(|rule| ListItem::new(generated_rule(rule), None)).collect();
    Draft::map([("name", Draft::text(&*group.name)), ("rules", Draft::List(rules))])
}

fn make_strings(mapping: &mut Draft) {
    for key in STRING_KEYS {
        match mapping.get_mut(key) {
            Some(value) if value.is_null() => mapping.remove(key),
            Some(value) => value.make_string(),
            None => {}
        }
    }
    for key in STRING_MAP_KEYS {
        for (name, value) in mapping.get_mut(key).map_or(&mut [][..], Draft::entries_mut) {
            name.make_string();
            value.make_string();
        }
    }
}
