//! Alerts that share a name must not take each other's `ALERTS` series for their own.

use rustc_hash::FxHashMap;

use super::identity::{Copied, fixed_value};
use super::refusal::Refusal;
use crate::lint::{Recordings, Shape};
use crate::promql::Grouping;
use crate::rules::{Field, Rule, RuleFile};

/// A file's alerts by name, each with the labels of its elements.
pub struct Namesakes<'a>(FxHashMap<&'a str, Vec<(&'a Rule, Shape)>>);

impl<'a> Namesakes<'a> {
    pub fn of(file: &'a RuleFile, recordings: &Recordings<'_>) -> Self {
        let mut by_name: FxHashMap<&str, Vec<_>> = FxHashMap::default();
        for rule in file.groups.iter().flat_map(|group| &group.rules).filter(|rule| rule.alert.is_some()) {
            let shape = Shape::of(&rule.expr.written, &recordings.seen_from(rule));
            by_name.entry(&rule.name).or_default().push((rule, shape));
        }
        Self(by_name)
    }

    pub fn check(&self, rule: &Rule, shape: &Shape) -> Result<(), Refusal> {
        let set_by_rule = Grouping::Without(rule.labels.iter().map(|label| label.name.to_string()).collect());
        let is_confusable = |(other, theirs): &&(&Rule, Shape)| {
            !std::ptr::eq(*other, rule) && !labels_differ(rule, other) && shape.conflict(theirs, &set_by_rule).is_none()
        };
        match self.0.get(&*rule.name).into_iter().flatten().find(is_confusable) {
            Some((other, _)) => Err(Refusal::Namesake(other.name.location.position().0)),
            None => Ok(()),
        }
    }
}

/// Whether the rules' own labels keep the series of `other` from matching the elements of `rule`.
fn labels_differ(rule: &Rule, other: &Rule) -> bool {
    let differs = |own: &Field| {
        let theirs = other.label(&own.name);
        match (fixed_value(own), Copied::of(own), theirs.map_or(Some(""), fixed_value), theirs.and_then(Copied::of)) {
            (Some(value), _, Some(their_value), _) => value != their_value,
            (Some(value), _, _, Some(copy)) | (_, Some(copy), Some(value), _) => !copy.can_give(value),
            (_, Some(one), _, Some(another)) => one.excludes(&another),
            _ => false,
        }
    };
    let is_extra = |theirs: &Field| rule.label(&theirs.name).is_none() && !theirs.text.is_empty();
    rule.labels.iter().any(differs) || other.labels.iter().any(is_extra)
}
