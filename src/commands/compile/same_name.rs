//! Checks that alerts with the same name cannot mistake each other's `ALERTS` series for their own.

use super::compose::ignoring;
use super::refusal::Refusal;
use crate::model::analysis::{CopiedLabel, Facts, PossibleLabels, Presence, fixed_text};
use crate::model::rules::{Rule, RuleId};

/// An alert, and the labels of its elements.
struct Labelled<'r> {
    rule: &'r Rule,
    elements: PossibleLabels,
}

/// What is known of one label of an alert's instances.
enum Value<'r> {
    Fixed(&'r str),
    Copied(CopiedLabel<'r>),
    /// Some other template. In `ALERTS` it is never empty.
    Templated,
    Unknown,
}

impl<'r> Labelled<'r> {
    fn of(facts: &Facts<'r>) -> Self {
        Self { rule: facts.rule(), elements: facts.labels(&facts.rule().expr.written) }
    }

    fn value(&self, name: &str) -> Value<'_> {
        match (self.rule.label(name), self.elements.get(name)) {
            (Some(label), _) => match fixed_text(label) {
                Some(text) => Value::Fixed(text),
                None => CopiedLabel::of(label).map_or(Value::Templated, Value::Copied),
            },
            (None, Presence::Is(value)) => Value::Fixed(value),
            (None, _) if self.elements.mentions(name) => Value::Unknown,
            // Assume that a label which one rule sets is not already on the other rule's input series.
            (None, _) => Value::Fixed(""),
        }
    }

    /// Whether the label keeps the series of `other` from matching the elements of this alert.
    fn differs_in(&self, name: &str, other: &Self) -> bool {
        match (self.value(name), other.value(name)) {
            (Value::Fixed(own), Value::Fixed(theirs)) => own != theirs,
            (Value::Fixed(""), Value::Copied(_) | Value::Templated) => true,
            (Value::Fixed(value), Value::Copied(copy)) | (Value::Copied(copy), Value::Fixed(value)) => {
                !copy.can_give(value)
            }
            (Value::Copied(own), Value::Copied(theirs)) => own.excludes(&theirs),
            (Value::Templated | Value::Unknown, _) | (_, Value::Templated | Value::Unknown) => false,
        }
    }

    fn is_told_from(&self, other: &Self) -> bool {
        let set_by_rules = || self.rule.labels.iter().chain(&other.rule.labels).map(|label| &*label.name);
        set_by_rules().any(|name| self.differs_in(name, other))
            || self.elements.conflict(&other.elements, &ignoring(set_by_rules()), &Presence::Present).is_some()
    }
}

fn differ_in_a_fixed_label(one: &Rule, other: &Rule) -> bool {
    one.labels.iter().any(|label| match (fixed_text(label), other.label(&label.name).and_then(fixed_text)) {
        (Some(own), Some(theirs)) => own != theirs,
        _ => false,
    })
}

/// Refuses the alert if its `ALERTS` series could be confused with another rule's. `same_name` lists the rules that
/// raise an alert of this name, including this rule.
pub fn check(facts: &Facts<'_>, same_name: &[RuleId]) -> Result<(), Refusal> {
    let own = Labelled::of(facts);
    for &id in same_name.iter().filter(|id| **id != facts.id) {
        let other = facts.analysis.rule(id);
        let is_missing_telemetry = *other.name != *own.rule.name;
        // A generator may write thousands of alerts with one name, so analyse their expressions only if fixed labels do
        // not tell them apart.
        let is_told_apart =
            || differ_in_a_fixed_label(own.rule, other) || own.is_told_from(&Labelled::of(&facts.analysis.facts(id)));
        if is_missing_telemetry || !is_told_apart() {
            return Err(Refusal::SameName { line: other.name.location.position().0 });
        }
    }
    Ok(())
}
