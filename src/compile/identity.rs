//! Which `ALERTS` series belong to a rule, and to which element of its expression.

use super::compose::{label_replace, named};
use super::refusal::Refusal;
use crate::labels::{METRIC_NAME, MatchOp, Matcher};
use crate::lint::Shape;
use crate::promql::{Expr, Grouping, Selector};
use crate::rules::{Field, Policy, Rule};
use crate::template::Dependence;

pub struct Identity {
    /// The rule's firing instances.
    pub firing: Selector,
    /// Labels of the element that the rule overwrites, and the copies from which they are read back.
    restored: Vec<(String, Copied)>,
    /// The rule's labels that say nothing about the element.
    overwritten: Vec<String>,
}

/// A label whose template is text around one `{{ $labels.source }}`.
pub struct Copied {
    template: String,
    source: String,
    prefix: String,
    suffix: String,
}

impl Copied {
    pub fn of(field: &Field) -> Option<Self> {
        let (prefix, rest) = field.text.split_once("{{")?;
        let (action, suffix) = rest.split_once("}}").filter(|(_, suffix)| !suffix.contains("{{"))?;
        let source = action.trim().strip_prefix("$labels.").or(action.trim().strip_prefix(".Labels."))?;
        let is_name = source != METRIC_NAME && source.chars().all(|c| c.is_alphanumeric() || c == '_');
        is_name.then(|| Self {
            template: field.text.to_string(),
            source: source.to_owned(),
            prefix: prefix.to_owned(),
            suffix: suffix.to_owned(),
        })
    }

    fn pattern(&self) -> String {
        format!("{}(.*){}", regex::escape(&self.prefix), regex::escape(&self.suffix))
    }

    fn is_bare(&self) -> bool {
        self.prefix.is_empty() && self.suffix.is_empty()
    }

    /// Whether the two can never give the same text.
    pub fn excludes(&self, other: &Self) -> bool {
        !(self.prefix.starts_with(&other.prefix) || other.prefix.starts_with(&self.prefix))
            || !(self.suffix.ends_with(&other.suffix) || other.suffix.ends_with(&self.suffix))
    }

    pub fn can_give(&self, value: &str) -> bool {
        value.strip_prefix(&self.prefix).is_some_and(|rest| rest.ends_with(&self.suffix))
    }
}

/// A label's value, if it is the same for every instance.
pub fn fixed_value(field: &Field) -> Option<&str> {
    (field.dependence() == Dependence::Nothing && !field.text.contains("{{")).then_some(&field.text)
}

/// Whether a label is the element's own with text around it, and so never equal to it.
pub fn always_changes(field: &Field) -> bool {
    Copied::of(field).is_some_and(|copy| copy.source == *field.name && !copy.is_bare())
}

/// Whether a template may read the element's label `name`.
fn may_read(field: &Field, name: &str) -> bool {
    let after = |variable| field.text.split(variable).skip(1);
    fixed_value(field).is_none()
        && after("$labels").chain(after(".Labels")).any(|rest| {
            let is_name = |c: char| c.is_alphanumeric() || c == '_';
            match rest.strip_prefix('.').or(rest.trim_start().strip_prefix('"')) {
                Some(key) => key.strip_prefix(name).is_some_and(|tail| !tail.starts_with(is_name)),
                None => true,
            }
        })
}

impl Identity {
    pub fn of(rule: &Rule, policy: &Policy, shape: &Shape) -> Result<Self, Refusal> {
        let firing = named("ALERTS", [Matcher::equal("alertname", &rule.name), Matcher::equal("alertstate", "firing")]);
        let mut identity = Self { firing, restored: Vec::new(), overwritten: Vec::new() };
        let labels = || rule.labels.iter().filter(|label| !matches!(&*label.name, "alertname" | "alertstate"));
        let hidden: Vec<&str> = labels().map(|label| &*label.name).filter(|name| !shape.get(name).is_fixed()).collect();
        for label in labels() {
            let name = label.name.to_string();
            let refusal = Refusal::Template(name.clone());
            match (fixed_value(label), Copied::of(label)) {
                (Some(value), _) => identity.firing.0.push(Matcher::equal(&name, value)),
                (None, Some(copy)) => {
                    if !copy.is_bare() {
                        let matcher = Matcher::new(name.clone(), MatchOp::Regex, copy.pattern());
                        identity.firing.0.push(matcher.map_err(|_| refusal)?);
                    }
                    if hidden.contains(&copy.source.as_str()) && !identity.restores(&copy.source) {
                        identity.restored.push((name, copy));
                    }
                }
                _ if !is_repeatable(label, policy) => return Err(refusal),
                _ => {}
            }
        }
        let reads_lost = |label: &&Field| hidden.iter().any(|name| !identity.restores(name) && may_read(label, name));
        let is_overwritten_copy = |label: &&Field| {
            identity
                .restored
                .iter()
                .any(|(name, copy)| **name == *label.name && copy.source != *name && identity.restores(name))
        };
        if let Some(label) = labels().find(|label| reads_lost(label) || is_overwritten_copy(label)) {
            return Err(Refusal::Template(label.name.to_string()));
        }
        identity.overwritten =
            labels().map(|label| label.name.to_string()).filter(|name| !identity.restores(name)).collect();
        Ok(identity)
    }

    fn restores(&self, name: &str) -> bool {
        self.restored.iter().any(|(_, copy)| copy.source == name)
    }

    /// Matches elements that give the same instance.
    pub fn among_elements(&self, shape: &Shape) -> Grouping {
        Grouping::Without(self.overwritten.iter().filter(|name| !shape.get(name).is_fixed()).cloned().collect())
    }

    /// Some `ALERTS` series, and the matching by which elements find theirs.
    pub fn as_elements(&self, alerts: Expr) -> (Expr, Grouping) {
        let alerts = self.restored.iter().fold(alerts, |mut expr, (name, copy)| {
            if copy.is_bare() {
                // In ALERTS, a label that expands to nothing shows its template.
                expr = label_replace(expr, [name, "", name, &regex::escape(&copy.template)]);
            }
            let is_in_place = copy.is_bare() && *name == copy.source;
            if is_in_place { expr } else { label_replace(expr, [&copy.source, "$1", name, &copy.pattern()]) }
        });
        let ignored =
            ["alertname", "alertstate"].map(str::to_owned).into_iter().chain(self.overwritten.iter().cloned());
        (alerts, Grouping::Without(ignored.collect()))
    }
}

/// Whether a template gives the same text again for an element that is remembered with its last true value.
fn is_repeatable(label: &Field, policy: &Policy) -> bool {
    let keeps_old_values_firing = policy.keep_firing_for.is_positive();
    !may_read(label, METRIC_NAME)
        && match label.dependence() {
            Dependence::Nothing | Dependence::Labels => true,
            Dependence::Value => !keeps_old_values_firing && !label.text.contains("now"),
            Dependence::Query => false,
        }
}
