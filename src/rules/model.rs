use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::{Conditions, Counting, Latch, LoadOptions, OnUnknown, Policy, Slo, load_file};
use crate::diagnostic::{InputError, Location, Source};
use crate::promql::Expr;
use crate::template::{Dependence, Template};
use crate::time::Duration;
use crate::yaml::{Node, Text};

/// The rules of one or more files, validated.
#[derive(Clone, Debug, Default)]
pub struct RuleSet {
    pub(crate) files: Vec<RuleFile>,
}

#[derive(Clone, Debug)]
pub(crate) struct RuleFile {
    pub source: Arc<Source>,
    pub documents: Vec<Node>,
    pub slos: Arc<[Slo]>,
    pub groups: Vec<Group>,
}

/// What holds a group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Container {
    PlainDocument,
    KubernetesObject,
}

#[derive(Clone, Debug)]
pub(crate) struct Group {
    pub name: Text,
    pub container: Container,
    pub interval: Option<Duration>,
    pub query_offset: Duration,
    pub limit: Option<usize>,
    pub rules: Vec<Rule>,
}

#[derive(Clone, Debug)]
pub(crate) struct Rule {
    /// The alert's name, or the recorded metric's.
    pub name: Text,
    pub expr: Expression,
    /// The group's labels, overridden by the rule's own.
    pub labels: Vec<Field>,
    /// `None` for a recording rule.
    pub alert: Option<Box<Alert>>,
    pub node: Node,
}

#[derive(Clone, Debug)]
pub(crate) struct Alert {
    pub policy: Policy,
    pub clear: Option<Expression>,
    pub annotations: Vec<Field>,
    pub missing_telemetry: Option<MissingTelemetry>,
    /// The rule's own `on_unknown`, which no command-line flag overrides.
    pub written_on_unknown: Option<OnUnknown>,
}

#[derive(Clone, Debug)]
pub(crate) struct MissingTelemetry {
    pub pending_for: Duration,
    pub remember: Duration,
    pub labels: Vec<Field>,
}

/// A label or an annotation. Only an alert's are templates.
#[derive(Clone, Debug)]
pub(crate) struct Field {
    pub name: Text,
    pub text: Text,
    pub template: Option<Template>,
}

#[derive(Clone, Debug)]
pub(crate) struct Expression {
    pub text: Text,
    /// As written, `burn()` included.
    pub written: Expr,
    pub slos: Arc<[Slo]>,
}

/// Policies to try on every alert that does not set its own.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Overrides {
    pub latch: bool,
    pub on_unknown: Option<OnUnknown>,
    pub max_hold: Option<Duration>,
}

impl RuleSet {
    /// Reads the rule file at `path`.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, InputError> {
        Self::from_sources([Source::read(path.as_ref())], &LoadOptions::default())
    }

    /// Reads rules from YAML text. `name` stands for the file in errors.
    pub fn parse(name: &str, yaml: &str) -> Result<Self, InputError> {
        Self::from_sources([Ok(Source::new(name, yaml))], &LoadOptions::default())
    }

    /// Adds the rules of `other`, to run after these.
    pub fn append(&mut self, other: Self) {
        self.files.extend(other.files);
    }

    /// Loads every source, and reports the errors of all of them.
    pub(crate) fn from_sources(
        sources: impl IntoIterator<Item = Result<Source, InputError>>,
        options: &LoadOptions,
    ) -> Result<Self, InputError> {
        let (mut files, mut errors) = (Vec::new(), Vec::new());
        for source in sources {
            match source.map(|source| load_file(source, options)) {
                Ok((file, found)) => {
                    files.push(file);
                    errors.extend(found);
                }
                Err(error) => errors.extend(error.0),
            }
        }
        if errors.is_empty() { Ok(Self { files }) } else { Err(InputError(errors)) }
    }

    pub(crate) fn groups(&self) -> impl Iterator<Item = &Group> {
        self.files.iter().flat_map(|file| &file.groups)
    }

    pub(crate) fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.groups().flat_map(|group| &group.rules)
    }

    /// Every expression, as plain PromQL.
    pub(crate) fn queries(&self) -> impl Iterator<Item = Expr> {
        self.groups().flat_map(Group::queries)
    }

    /// Those of every file, for an expression that belongs to none.
    pub(crate) fn slos(&self) -> Vec<Slo> {
        self.files.iter().flat_map(|file| file.slos.iter().cloned()).collect()
    }

    pub(crate) fn apply(&mut self, overrides: Overrides) {
        for rule in self.files.iter_mut().flat_map(|file| &mut file.groups).flat_map(|group| &mut group.rules) {
            let Some(alert) = &mut rule.alert else { continue };
            let policy = &mut alert.policy;
            let sets_latch = rule.node.get("latch").is_some();
            if overrides.latch && !sets_latch && Conditions::of(&rule.expr.written).conditions.len() > 1 {
                policy.latch = Some(Latch::AllClear);
            }
            policy.on_unknown = alert.written_on_unknown.or(overrides.on_unknown).unwrap_or(policy.on_unknown);
            policy.max_hold = policy.max_hold.or(overrides.max_hold);
        }
    }
}

impl Group {
    /// Each name that an earlier one of `groups` has too.
    pub fn repeated_names<'a>(groups: impl IntoIterator<Item = &'a Self>) -> impl Iterator<Item = &'a Text> {
        let mut seen = FxHashSet::default();
        groups.into_iter().map(|group| &group.name).filter(move |&name| !seen.insert(&**name))
    }

    pub fn queries(&self) -> impl Iterator<Item = Expr> {
        self.rules.iter().flat_map(Rule::expressions).map(|expression| expression.lowered(Counting::default()))
    }
}

impl Rule {
    pub fn expressions(&self) -> impl Iterator<Item = &Expression> {
        std::iter::once(&self.expr).chain(self.alert.as_ref().and_then(|alert| alert.clear.as_ref()))
    }

    pub fn missing_telemetry(&self) -> Option<&MissingTelemetry> {
        self.alert.as_ref()?.missing_telemetry.as_ref()
    }

    pub fn missing_telemetry_name(&self) -> String {
        format!("{}MissingTelemetry", &*self.name)
    }

    /// The names of the alerts that it raises.
    pub fn alert_names(&self) -> Vec<String> {
        let own = self.alert.as_ref().map(|_| self.name.to_string());
        own.into_iter().chain(self.missing_telemetry().map(|_| self.missing_telemetry_name())).collect()
    }

    pub fn label(&self, name: &str) -> Option<&Field> {
        self.labels.iter().find(|label| &*label.name == name)
    }

    /// Where the rule's `key` is written, or else its name.
    pub fn location_of(&self, key: &str) -> Location {
        let written = self.node.entries().iter().find(|(name, _)| name.as_str() == Some(key));
        Location { span: written.map_or(self.name.location.span, |(name, _)| name.span), ..self.name.location.clone() }
    }
}

impl Field {
    pub fn dependence(&self) -> Dependence {
        self.template.as_ref().map_or(Dependence::Nothing, Template::dependence)
    }

    /// `fields`, with each of `overrides` in place of its namesake.
    pub fn merged(fields: &[Self], overrides: &[Self]) -> Vec<Self> {
        let is_kept = |field: &&Self| overrides.iter().all(|other| *other.name != *field.name);
        fields.iter().filter(is_kept).chain(overrides).cloned().collect()
    }
}

impl Expression {
    /// Plain PromQL. What replaces a `burn()` keeps its span.
    pub fn lowered(&self, counting: Counting) -> Expr {
        Slo::lower(&self.slos, &self.written, counting)
    }

    /// A part of the expression on one line, as its author wrote it where that is possible.
    pub fn quote(&self, part: &Expr) -> String {
        let written = self.text.get(part.span.range()).filter(|text| !text.contains(['\n', '\r']));
        let same_place = || self.written.descendants().find(|node| node.span == part.span).unwrap_or(part);
        written.map_or_else(|| same_place().to_string(), str::to_owned)
    }
}
