//! One rule as YAML, with what code has set in it.

use super::field::Field;
use super::model::{Change, Rule};
use super::policy::{Latch, OnUnknown, Policy};
use super::schema::POLICY_KEYS;
use crate::base::diagnostic::Edit;
use crate::base::time::Duration;
use crate::syntax::yaml::{self, DocumentText, Draft};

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

/// A rule that an SLO has made, as it would be written in a group.
pub(super) fn generated_rule(rule: &Rule) -> Draft {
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

pub(super) fn write_changes(rule: &Rule, draft: &mut Draft) {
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
pub(super) fn mapping_under<'d>(draft: &'d mut Draft, key: &str) -> &'d mut Draft {
    if !matches!(draft.get_mut(key), Some(Draft::Map(_))) {
        draft.set(key, Draft::Map(Vec::new()));
    }
    draft.get_mut(key).expect("a rule is a mapping, and the key was just set")
}
