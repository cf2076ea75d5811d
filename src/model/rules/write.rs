//! Changes a rule file by editing its text.

use index_vec::IndexVec;

use super::burn_tiers::{Tier, Trigger};
use super::field::Field;
use super::list::{EmbeddedId, RuleList};
use super::model::{Change, Declaration, Group, GroupMaker, Rule, RuleFile};
use super::object_types::{STRING_KEYS, STRING_MAP_KEYS};
use super::policy::{Latch, OnUnknown, Policy};
use super::schema::POLICY_KEYS;
use crate::base::diagnostic::Edit;
use crate::base::number;
use crate::base::time::Duration;
use crate::syntax::yaml::{self, DocumentText, Draft, ListItem, Node};

/// A file's documents as they should become.
pub struct FileDraft<'f> {
    file: &'f RuleFile,
    documents: Draft,
    embedded: IndexVec<EmbeddedId, Draft>,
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
        let mut draft = Self { file, documents: Draft::list_of(&file.contents.documents), embedded };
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
            let Some(list) = self.documents_around(&group.list).at(&group.list.path) else { continue };
            if list.get_mut("groups").is_none_or(|groups| groups.is_null()) {
                list.set("groups", Draft::List(Vec::new()));
            }
            if let Some(Draft::List(groups)) = list.get_mut("groups") {
                groups.push(ListItem::new(generated_draft(group), Some(comment.to_owned())));
            }
        }
        for list in &self.file.contents.lists {
            if let Some(draft) = self.documents_around(list).at(&list.path) {
                draft.remove("slos");
            }
        }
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
        for ((id, inner), draft) in file.contents.embedded.iter_enumerated().zip(self.embedded) {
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

impl Rule {
    /// The rule by itself, as YAML.
    pub(crate) fn to_yaml(&self) -> String {
        DocumentText::join(&[DocumentText::new(rule_draft(self))])
    }

    /// The edits of its file that write what code has set in it. There is at least one.
    pub(crate) fn edits_in_file(&self) -> Vec<Edit> {
        let mut draft = Draft::from(&self.node);
        write_changes(self, &mut draft);
        match yaml::edits_to_hold(&self.name.location.source.text, &self.node, &draft) {
            Some(edits) if !edits.is_empty() => edits,
            Some(_) | None => vec![Edit { span: self.node.site, text: draft.flow() }],
        }
    }
}

/// The rule as it would be written outside its group, with that group's labels as its own.
pub(super) fn rule_draft(rule: &Rule) -> Draft {
    if rule.declaration().is_some() {
        return generated_rule(rule);
    }
    let mut draft = Draft::from(&rule.node);
    write_changes(rule, &mut draft);
    for label in &rule.labels {
        mapping_under(&mut draft, "labels").set(&label.name, Draft::text(&*label.text));
    }
    draft
}

fn generated_draft(group: &Group) -> Draft {
    let rules = group.rules.iter().map(|rule| ListItem::new(generated_rule(rule), None)).collect();
    Draft::map([("name", Draft::text(&*group.name)), ("rules", Draft::List(rules))])
}

/// A rule that an SLO has made, as it would be written in a group.
fn generated_rule(rule: &Rule) -> Draft {
    let mapping = |fields: &[Field]| Draft::map(fields.iter().map(|field| (&*field.name, Draft::text(&*field.text))));
    let kind = if rule.alert.is_some() { "alert" } else { "record" };
    let mut draft = Draft::map([(kind, Draft::text(&*rule.name)), ("expr", Draft::text(&*rule.expr.text))]);
    if rule.alert.is_some() {
        for key in ["for", "keep_firing_for"].into_iter().chain(POLICY_KEYS) {
            if let Some(value) = rule.node.get(key) {
                draft.set(key, value.into());
            }
        }
    }
    write_changes(rule, &mut draft);
    draft.set("labels", mapping(&rule.labels));
    if !rule.annotations().is_empty() {
        draft.set("annotations", mapping(rule.annotations()));
    }
    draft
}

/// Writes what code has set in an SLO's alert to its `settings`. An expression becomes tiers, where it has their form.
fn write_into_slo(rule: &Rule, settings: &mut Draft) {
    write_changes(rule, settings);
    if !rule.changes.contains(&Change::Expr) || rule.node.get("expr").is_some() {
        return;
    }
    let Some(trigger) = rule.slos().next().and_then(|slo| Trigger::of(&rule.expr.written, slo)) else {
        settings.remove("tiers");
        return settings.remove("floor");
    };
    settings.remove("expr");
    let Some(Declaration { tiers: before, .. }) = rule.declaration() else { return };
    match settings.get_mut("tiers").map(Draft::items_mut) {
        Some(written) if written.len() == trigger.tiers.len() => {
            for ((item, old), new) in written.iter_mut().zip(before).zip(&trigger.tiers) {
                write_tier(old, new, &mut item.value);
            }
        }
        Some(_) | None if *before == trigger.tiers => {}
        Some(_) | None => settings.set("tiers", Draft::list(trigger.tiers.iter().map(tier_draft))),
    }
    match trigger.floor {
        Some(floor) => settings.set("floor", Draft::Plain(number::plain(floor))),
        None => settings.remove("floor"),
    }
}

/// Changes only the keys that have to change, so that the tier's comments stay.
fn write_tier(old: &Tier, new: &Tier, draft: &mut Draft) {
    if new.long != old.long {
        draft.set("long", Draft::text(new.long));
    }
    // What the tier leaves unsaid follows from its long window.
    if new.short != old.short || new.long != old.long {
        draft.set_after("long", "short", Draft::text(new.short));
    }
    if new.burn != old.burn || new.long != old.long {
        draft.remove("budget");
        draft.set("burn", Draft::Plain(number::plain(new.burn)));
    }
}

fn tier_draft(Tier { long, short, burn }: &Tier) -> Draft {
    Draft::map([
        ("long", Draft::text(long)),
        ("short", Draft::text(short)),
        ("burn", Draft::Plain(number::plain(*burn))),
    ])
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
            Change::MissingTelemetry => ("missing_telemetry", Some(Draft::Plain("true".to_owned()))),
            Change::Latch => ("latch", policy.latch.map(|latch| latch_draft(latch, policy, rule))),
        };
        match value {
            Some(value) if *change == Change::PendingFor => draft.set_after("expr", key, value),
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

/// The mapping under `key`. An empty one takes the place of anything else, such as `true`.
fn mapping_under<'d>(draft: &'d mut Draft, key: &str) -> &'d mut Draft {
    if !matches!(draft.get_mut(key), Some(Draft::Map(_))) {
        draft.set(key, Draft::Map(Vec::new()));
    }
    draft.get_mut(key).expect("a rule is a mapping, and the key was just set")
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
