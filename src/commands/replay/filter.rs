//! Narrows a replay to the instances that some matchers select.

use std::collections::BTreeSet;
use std::fmt;

use crate::base::diagnostic::{InputError, nearest};
use crate::base::labels::{ALERT_NAME, Labels, METRIC_NAME, Matcher};
use crate::render::hints::what_is_there;
use crate::run::engine::History;
use crate::syntax::promql::{self, Selector};

/// Selects instances by their labels. A filter without matchers selects every instance.
#[derive(Default)]
pub struct Filter(Vec<Matcher>);

impl Filter {
    /// The braces of a selector may be left out.
    pub fn parse(text: &str) -> Result<Self, InputError> {
        let text = text.trim();
        // A selector needs a name, or a matcher that rejects the empty value.
        let selector = if text.starts_with('{') { format!("alert{text}") } else { format!("alert{{{text}}}") };
        let refuse = |why: &str| InputError::new(format!("`{text}` is not a list of matchers such as a=\"b\"{why}"));
        let expr = promql::parse(&selector).map_err(|error| refuse(&format!(": {}", error.message)))?;
        let Selector(matchers) = expr.as_selector().ok_or_else(|| refuse(""))?;
        Ok(Self(matchers.iter().filter(|matcher| matcher.name != METRIC_NAME).cloned().collect()))
    }

    /// The matchers that say something of series too.
    #[cfg(feature = "http")]
    pub fn on_series(&self) -> Vec<Matcher> {
        self.0.iter().filter(|matcher| matcher.name != ALERT_NAME).cloned().collect()
    }

    pub fn into_matchers(self) -> Vec<Matcher> {
        self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether this filter has each matcher of `other`.
    pub fn includes(&self, other: &Self) -> bool {
        other.0.iter().all(|matcher| self.0.contains(matcher))
    }

    /// Whether the filter selects an instance. `labels` must include `alertname`.
    pub fn selects(&self, labels: &Labels) -> bool {
        self.0.iter().all(|matcher| matcher.matches(labels))
    }

    /// Whether something that has only some of an instance's labels, as a series has, may belong to a selected one.
    pub fn allows(&self, labels: &Labels) -> bool {
        self.0.iter().all(|matcher| labels.get(&matcher.name).is_none_or(|value| matcher.accepts(value)))
    }

    /// Returns whether the alert is still of interest. One that never had data is judged by its rule's own labels.
    pub fn narrow(&self, history: &mut History, rule_labels: &Labels) -> bool {
        if self.is_empty() {
            return true;
        }
        let alertname = [(ALERT_NAME, &history.name)];
        let had_instances = history.instances.iter().any(|instance| !instance.stretches.is_empty());
        history.instances.retain(|instance| self.selects(&instance.labels) && !instance.stretches.is_empty());
        history.transitions.retain(|transition| self.selects(&transition.labels.with(alertname)));
        for snapshot in &mut history.snapshots {
            snapshot.instances.retain(|instance| self.selects(&instance.labels));
        }
        if had_instances { !history.instances.is_empty() } else { self.selects(&rule_labels.with(alertname)) }
    }

    /// Says why none of `all` is selected.
    pub fn selects_nothing(&self, all: &[Labels]) -> InputError {
        let Some(culprit) = self.0.iter().find(|matcher| !all.iter().any(|labels| matcher.matches(labels))) else {
            return InputError::new(format!("no alert instance has all of {self}"));
        };
        let values: BTreeSet<_> = all.iter().map(|labels| labels.value(&culprit.name)).collect();
        let names: BTreeSet<_> = all.iter().flat_map(Labels::iter).map(|(name, _)| name).collect();
        let mut message = format!("no alert instance has {culprit}{}", what_is_there(culprit, values));
        if !names.contains(culprit.name.as_str())
            && let Some(near) = nearest(&culprit.name, names)
        {
            message += &format!(" The nearest label is {near}.");
        }
        InputError::new(message)
    }
}

/// Writes the matchers without braces.
impl fmt::Display for Filter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(Matcher::to_string).collect::<Vec<_>>().join(","))
    }
}
