//! Rules built and changed in code. They are checked as those of a file are.

use std::sync::Arc;

use super::Expression;
use super::field::Field;
use super::loader::{LoadOptions, Loader};
use super::model::{Change, Rule};
use super::policy::{Latch, Policy};
use super::schema::Schema;
use super::set::RuleSet;
use super::write_rule::rule_draft;
use crate::base::diagnostic::InputError;
use crate::base::labels::METRIC_NAME;
use crate::base::time::Duration;
use crate::syntax::yaml::{DocumentText, Draft, Reader, Text, UnknownFields};

impl Rule {
    /// An alerting rule without labels, and with Prometheus's default policy.
    pub fn alerting(name: &str, expr: &str) -> Result<Self, InputError> {
        Self::built("alert", name, expr)
    }

    /// A recording rule without labels.
    pub fn recording(metric: &str, expr: &str) -> Result<Self, InputError> {
        Self::built("record", metric, expr)
    }

    fn built(kind: &str, name: &str, expr: &str) -> Result<Self, InputError> {
        let draft = Draft::map([(kind, Draft::text(name)), ("expr", Draft::text(expr))]);
        let rules = group_of(name, vec![draft])?;
        rules.rules().next().cloned().ok_or_else(|| InputError::new("a rule needs a name"))
    }

    /// The alert's name, or the recorded metric's.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The rule's expression, as written.
    pub fn expr(&self) -> &str {
        &self.expr.text
    }

    /// When the rule starts and stops alerting. A recording rule has no policy.
    pub fn policy(&self) -> Option<&Policy> {
        self.alert.as_ref().map(|alert| &alert.policy)
    }

    /// Replaces its expression. `burn()` may name the SLOs of the rule's file.
    pub fn set_expr(&mut self, expr: &str) -> Result<(), InputError> {
        if let Some(expression) = self.parsed(expr)? {
            self.expr = expression;
            self.note(Change::Expr);
        }
        Ok(())
    }

    /// For a copy that is only run. Writing the rule out does not show this change.
    pub(crate) fn set_clear(&mut self, expr: &str) -> Result<(), InputError> {
        if let (Some(expression), Some(alert)) = (self.parsed(expr)?, &mut self.alert) {
            alert.clear = Some(expression);
        }
        Ok(())
    }

    fn parsed(&self, expr: &str) -> Result<Option<Expression>, InputError> {
        let text = Text::standalone("<expression>", expr);
        let options = LoadOptions { features: self.expr.features, ..LoadOptions::default() };
        let mut loader = self.loader(&text, &options);
        let expression = loader.expression(text);
        loader.yaml.finish(expression)
    }

    /// Sets a label. In an alerting rule, `value` is a template.
    pub fn set_label(&mut self, name: &str, value: &str) -> Result<(), InputError> {
        if name.is_empty() || name == METRIC_NAME {
            return Err(InputError::new(format!("a label cannot be named `{name}`")));
        }
        let text = Text::standalone("<label>", value);
        let options = LoadOptions::default();
        let mut loader = self.loader(&text, &options);
        let mut fields = vec![Field { name: Text::standalone("<label>", name), text, template: None }];
        if self.alert.is_some() {
            fields = loader.templated(fields);
        }
        self.labels = Field::merged(&self.labels, &loader.yaml.finish(fields)?);
        self.note(Change::Label(name.to_owned()));
        Ok(())
    }

    /// Replaces an alerting rule's policy. [`Latch::Clear`] is for a rule that has a `clear` expression already.
    pub fn set_policy(&mut self, policy: Policy) -> Result<(), InputError> {
        let Some(alert) = &mut self.alert else {
            return Err(InputError::new(format!("`{}` is a recording rule, and has no policy", &*self.name)));
        };
        if let Some(fault) = fault_in(&policy, alert.clear.is_some()) {
            return Err(InputError::new(format!("`{}`: {fault}", &*self.name)));
        }
        if policy.latch != Some(Latch::Clear) {
            alert.clear = None;
        }
        let old = std::mem::replace(&mut alert.policy, policy.clone());
        let comparisons = [
            (Change::PendingFor, old.pending_for != policy.pending_for),
            (Change::KeepFiringFor, old.keep_firing_for != policy.keep_firing_for),
            (Change::Latch, old.latch != policy.latch || old.owner != policy.owner),
            (Change::OnUnknown, old.on_unknown != policy.on_unknown),
            (Change::MaxHold, old.max_hold != policy.max_hold),
        ];
        for (change, differs) in comparisons {
            if differs {
                self.note(change);
            }
        }
        Ok(())
    }

    pub(crate) fn add_missing_telemetry(&mut self) {
        if let Some(alert) = self.alert.as_mut().filter(|alert| alert.missing_telemetry.is_none()) {
            alert.missing_telemetry = Some(Default::default());
            self.note(Change::MissingTelemetry);
        }
    }

    fn loader<'a>(&self, text: &Text, options: &'a LoadOptions) -> Loader<'a> {
        Loader {
            yaml: Reader::new(&text.location.source, UnknownFields::Refuse),
            options,
            schema: Schema::RuleFile,
            slo_names: self.expr.slos.iter().map(|slo| slo.name.clone()).collect(),
            slos: Arc::clone(&self.expr.slos),
        }
    }

    fn note(&mut self, change: Change) {
        if !self.changes.contains(&change) {
            self.changes.push(change);
        }
    }
}

/// What no file could say.
fn fault_in(policy: &Policy, has_clear: bool) -> Option<&'static str> {
    if policy.pending_for < Duration::ZERO || policy.keep_firing_for < Duration::ZERO {
        Some("`for` and `keep_firing_for` cannot be negative")
    } else if policy.max_hold.is_some_and(|hold| !hold.is_positive()) {
        Some("`max_hold` must be longer than 0")
    } else if policy.latch == Some(Latch::Clear) && !has_clear {
        Some("it has no `clear` expression for its latch")
    } else if policy.owner.is_some() && policy.latch.is_none() {
        Some("only a latch has an owner")
    } else {
        None
    }
}

impl RuleSet {
    /// Adds a group, as a file of its own, to run after the others. It has no SLOs for `burn()` to name.
    pub fn add_group(&mut self, name: &str, rules: impl IntoIterator<Item = Rule>) -> Result<(), InputError> {
        self.append(group_of(name, rules.into_iter().map(|rule| rule_draft(&rule)).collect())?);
        Ok(())
    }

    /// A copy with one more alert, which may call any file's SLOs and read what any rule records. It runs as often as
    /// any group, of which those without an interval run at `usual_interval`.
    pub(crate) fn with_added_alert(
        &self,
        name: &str,
        expr: &str,
        usual_interval: Duration,
    ) -> Result<Self, InputError> {
        let mut added = group_of(name, vec![Draft::map([("alert", Draft::text(name)), ("expr", Draft::text("x"))])])?;
        for rule in added.rules_mut() {
            rule.expr.slos = self.slos().into();
            if let Some(own) = self.rules().next() {
                rule.expr.features = own.expr.features;
            }
            rule.set_expr(expr)?;
        }
        let intervals = self.groups().map(|group| group.interval);
        added.files[0].groups[0].interval = intervals.min_by_key(|it| it.unwrap_or(usual_interval)).flatten();
        let mut all = self.clone();
        all.append(added);
        Ok(all)
    }

    /// The text of each file, with what has been set in its rules. Comments and layout are kept.
    pub fn to_yaml(&self) -> Vec<String> {
        self.files.iter().map(|file| file.to_yaml()).collect()
    }
}

fn group_of(name: &str, rules: Vec<Draft>) -> Result<RuleSet, InputError> {
    let group = Draft::map([("name", Draft::text(name)), ("rules", Draft::list(rules))]);
    let document = DocumentText::new(Draft::map([("groups", Draft::list(vec![group]))]));
    RuleSet::parse(&format!("<{name}>"), &DocumentText::join(&[document]))
}
