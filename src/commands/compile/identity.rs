//! Which `ALERTS` series belong to a rule, and to which element of its expression.

use super::compose::{BUILD, ignoring, named};
use super::refusal::Refusal;
use crate::base::labels::{ALERT_NAME, ALERT_STATE, ALERTS, METRIC_NAME, MatchOp, Matcher};
use crate::model::analysis::{CopiedLabel, PossibleLabels, Presence, TemplateUses, fixed_text};
use crate::model::rules::{Field, Policy, Rule};
use crate::syntax::promql::{Expr, Grouping, Selector};

/// vmalert adds the group's name to `ALERTS` under this label.
const ALERT_GROUP: &str = "alertgroup";

pub struct Identity<'r> {
    /// Selects the `ALERTS` series of the rule's firing instances.
    pub firing: Selector,
    /// The rule's labels that copy a label which the rule overwrites. The element's original value can be read back
    /// from them.
    copies: Vec<LabelCopy<'r>>,
    /// The labels of an instance that say nothing about its element.
    overwritten: Vec<&'r str>,
    /// The labels that only the `ALERTS` series has.
    added: Vec<&'r str>,
    /// Under these names vmalert keeps what the rule's labels overwrite.
    exported: Vec<String>,
}

struct LabelCopy<'r> {
    label: &'r Field,
    of: CopiedLabel<'r>,
}

fn pattern(copy: CopiedLabel<'_>) -> String {
    format!("{}(.*){}", regex::escape(copy.prefix), regex::escape(copy.suffix))
}

impl<'r> Identity<'r> {
    /// `elements` describes the labels that the rule's expression can return.
    pub fn of(rule: &'r Rule, policy: &Policy, elements: &PossibleLabels) -> Result<Self, Refusal> {
        if elements.mentions(ALERT_STATE) && !elements.get(ALERT_STATE).is_fixed() {
            return Err(Refusal::AlertState);
        }
        let labels: Vec<_> = rule.labels.iter().filter(|it| !matches!(&*it.name, ALERT_NAME | ALERT_STATE)).collect();
        let set_by_rule: Vec<&str> = [ALERT_NAME].into_iter().chain(labels.iter().map(|label| &*label.name)).collect();
        let hidden: Vec<&str> = set_by_rule.iter().copied().filter(|name| !elements.get(name).is_fixed()).collect();

        let firing = named(ALERTS, [Matcher::equal(ALERT_NAME, &rule.name), Matcher::equal(ALERT_STATE, "firing")]);
        let mut identity = Self {
            firing,
            copies: Vec::new(),
            overwritten: Vec::new(),
            added: vec![ALERT_STATE],
            exported: Vec::new(),
        };
        for label in &labels {
            if !is_repeatable(label, policy, elements) {
                return Err(Refusal::Template(label.name.to_string()));
            }
            identity.add_label(label, &hidden)?;
        }
        for label in &labels {
            if identity.loses_what_it_reads(label, &hidden, elements) || identity.is_overwritten_copy(label) {
                return Err(Refusal::Template(label.name.to_string()));
            }
        }
        identity.overwritten = set_by_rule.into_iter().filter(|name| !identity.restores(name)).collect();
        let may_clash = labels.iter().map(|label| &*label.name).filter(|name| *elements.get(name) != Presence::Absent);
        identity.exported =
            may_clash.map(|name| format!("exported_{name}")).filter(|name| !elements.mentions(name)).collect();
        if !elements.mentions(ALERT_GROUP) && rule.label(ALERT_GROUP).is_none() {
            identity.added.push(ALERT_GROUP);
        }
        Ok(identity)
    }

    fn add_label(&mut self, label: &'r Field, hidden: &[&str]) -> Result<(), Refusal> {
        if let Some(value) = fixed_text(label) {
            self.firing.0.push(Matcher::equal(&label.name, value));
        }
        let Some(copy) = CopiedLabel::of(label) else { return Ok(()) };
        if !copy.is_bare() {
            let matcher = Matcher::new(label.name.to_string(), MatchOp::Regex, pattern(copy));
            self.firing.0.push(matcher.map_err(|_| Refusal::Template(label.name.to_string()))?);
        }
        if hidden.contains(&copy.source) && !self.restores(copy.source) {
            self.copies.push(LabelCopy { label, of: copy });
        }
        Ok(())
    }

    /// Selects the `ALERTS` series of the rule's instances, pending ones too.
    pub fn active(&self) -> Selector {
        Selector(self.firing.0.iter().filter(|matcher| matcher.name != ALERT_STATE).cloned().collect())
    }

    fn restores(&self, name: &str) -> bool {
        self.copies.iter().any(|copy| copy.of.source == name)
    }

    /// Whether the label's template reads something that cannot be recovered from `ALERTS`.
    fn loses_what_it_reads(&self, label: &Field, hidden: &[&str], elements: &PossibleLabels) -> bool {
        let uses = TemplateUses::of(label);
        let mut lost = hidden.iter().filter(|name| !self.restores(name));
        lost.any(|name| {
            uses.reads_label(name).is_possible() || (uses.reads_value().is_possible() && elements.mentions(name))
        })
    }

    /// Whether restoring one label would overwrite this copy of another.
    fn is_overwritten_copy(&self, label: &Field) -> bool {
        let is_copy_of_another =
            |copy: &LabelCopy<'_>| *copy.label.name == *label.name && copy.of.source != &*label.name;
        self.restores(&label.name) && self.copies.iter().any(is_copy_of_another)
    }

    /// The matching under which two elements are equal if they give the same alert instance.
    pub fn among_elements(&self, elements: &PossibleLabels) -> Grouping {
        ignoring(self.overwritten.iter().copied().filter(|name| !elements.get(name).is_fixed()))
    }

    /// The matching under which an instance equals its `ALERTS` series.
    pub fn without_added(&self) -> Grouping {
        ignoring(self.added.iter().copied())
    }

    /// Restores the elements' labels on `ALERTS` series. Also returns the matching that pairs each element with its
    /// series.
    pub fn as_elements(&self, mut alerts: Expr) -> (Expr, Grouping) {
        for LabelCopy { label, of } in &self.copies {
            if of.is_bare() {
                // In ALERTS, a label that expands to nothing shows its template.
                alerts = BUILD.label_replace(alerts, [&label.name, "", &label.name, &regex::escape(&label.text)]);
            }
            if !of.is_bare() || of.source != &*label.name {
                alerts = BUILD.label_replace(alerts, [of.source, "$1", &label.name, &pattern(*of)]);
            }
        }
        let mut ignored = [&self.added[..], &self.overwritten].concat();
        ignored.extend(self.exported.iter().map(String::as_str));
        ignored.sort_unstable();
        (alerts, ignoring(ignored))
    }
}

/// Whether a template gives the same text again for an element that is remembered with its last true value.
fn is_repeatable(label: &Field, policy: &Policy, elements: &PossibleLabels) -> bool {
    let uses = TemplateUses::of(label);
    // Only one value is remembered for each label set. In these two cases, an instance made from an older value may
    // still be firing.
    let keeps_old_values_firing = policy.keep_firing_for.is_positive() || elements.may_differ_by_name();
    uses.reads_label(METRIC_NAME).or(uses.reads_time()).or(uses.runs_query()).is_no()
        && (uses.reads_value().is_no() || !keeps_old_values_firing)
}
