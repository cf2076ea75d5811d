use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::contents::Contents;
use super::field::Field;
use super::list::RuleList;
use super::policy::Policy;
use super::slo::{Counting, Slo, SloCall, Tier, Urgency};
use crate::base::diagnostic::{Diagnostic, Location, Source};
use crate::base::time::{Duration, Timestamp};
use crate::syntax::promql::{Expr, Features};
use crate::syntax::yaml::{Node, Path, Text};

index_vec::define_index_type! {
    /// A rule's place among those that are run, or analysed, together.
    pub(crate) struct RuleId = u32;
}

#[derive(Clone, Debug)]
pub(crate) struct RuleFile {
    pub source: Arc<Source>,
    pub contents: Contents,
    /// A note for each set of rules that is not read.
    pub skipped: Vec<Diagnostic>,
    pub slos: Arc<[Slo]>,
    pub groups: Vec<Group>,
}

#[derive(Clone, Debug)]
pub(crate) struct Group {
    pub name: Text,
    pub list: Arc<RuleList>,
    /// The group's path among the documents that its list is in.
    pub path: Path,
    pub interval: Option<Duration>,
    /// The group runs at whole numbers of intervals from this moment.
    pub origin: Timestamp,
    /// How far before the time of an evaluation its queries look. `None` leaves that to the server's setting.
    pub query_offset: Option<Duration>,
    /// The key by which its server may keep it from reading what its own rules record.
    pub read_filter: Option<Text>,
    pub limit: Option<usize>,
    pub rules: Vec<Rule>,
    /// The path of a group that an SLO has made is where `compile` writes it.
    pub maker: GroupMaker,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum GroupMaker {
    /// The file lists the group under `groups`.
    Author,
    SloRecord,
    SloAlerts,
}

/// Where an SLO declares an alert.
#[derive(Clone, Debug)]
pub(crate) struct Declaration {
    /// The SLO's path among the documents that its list is in.
    pub slo: Path,
    pub urgency: Urgency,
    /// As they were read. An alert that has an `expr` has none.
    pub tiers: Vec<Tier>,
}

/// An alerting rule or a recording rule.
#[derive(Clone, Debug)]
pub struct Rule {
    /// The alert's name, or the recorded metric's.
    pub(crate) name: Text,
    pub(crate) expr: Expression,
    /// The group's labels, overridden by the rule's own.
    pub(crate) labels: Vec<Field>,
    /// `None` for a recording rule.
    pub(crate) alert: Option<Box<Alert>>,
    /// The rule's YAML as it was read, before `changes`. For an SLO's alert, that is its settings in the SLO's place.
    pub(crate) node: Node,
    pub(crate) changes: Vec<Change>,
}

/// What code has set in a rule, and has to be written back to its file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Change {
    Expr,
    Label(String),
    PendingFor,
    KeepFiringFor,
    Latch,
    OnUnknown,
    MaxHold,
    /// It was switched on, with its defaults.
    MissingTelemetry,
}

#[derive(Clone, Debug)]
pub(crate) struct Alert {
    pub policy: Policy,
    pub clear: Option<Expression>,
    pub annotations: Vec<Field>,
    pub missing_telemetry: Option<MissingTelemetry>,
    /// Set if an SLO's `alerts` has made the alert.
    pub declaration: Option<Declaration>,
}

#[derive(Clone, Debug)]
pub(crate) struct MissingTelemetry {
    pub pending_for: Duration,
    pub remember: Duration,
    pub labels: Vec<Field>,
    pub annotations: Vec<Field>,
}

#[derive(Clone, Debug)]
pub(crate) struct Expression {
    pub text: Text,
    /// The expression as written, including `burn()`.
    pub written: Expr,
    pub slos: Arc<[Slo]>,
    /// What to evaluate in its place, over results that a server computed.
    pub substitute: Option<Expr>,
    /// The PromQL features that the expression was loaded with.
    pub features: Features,
}

impl Default for MissingTelemetry {
    fn default() -> Self {
        Self {
            pending_for: Duration::minutes(10),
            remember: Duration::hours(24),
            labels: Vec::new(),
            annotations: Vec::new(),
        }
    }
}

impl RuleFile {
    pub fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.groups.iter().flat_map(|group| &group.rules)
    }

    pub fn rule_count(&self) -> usize {
        self.groups.iter().map(|group| group.rules.len()).sum()
    }

    pub fn location(&self, node: &Node) -> Location {
        Location { source: self.source.clone(), span: node.head() }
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
    pub(crate) fn expressions(&self) -> impl Iterator<Item = &Expression> {
        std::iter::once(&self.expr).chain(self.clear())
    }

    pub(crate) fn clear(&self) -> Option<&Expression> {
        self.alert.as_ref()?.clear.as_ref()
    }

    pub(crate) fn declaration(&self) -> Option<&Declaration> {
        self.alert.as_ref()?.declaration.as_ref()
    }

    pub(crate) fn missing_telemetry(&self) -> Option<&MissingTelemetry> {
        self.alert.as_ref()?.missing_telemetry.as_ref()
    }

    pub(crate) fn missing_telemetry_name(&self) -> String {
        format!("{}MissingTelemetry", &*self.name)
    }

    /// The names of the alerts that it raises.
    pub(crate) fn alert_names(&self) -> Vec<String> {
        let own = self.alert.as_ref().map(|_| self.name.to_string());
        own.into_iter().chain(self.missing_telemetry().map(|_| self.missing_telemetry_name())).collect()
    }

    pub(crate) fn raises(&self, alert: &str) -> bool {
        let is_own = self.alert.is_some() && alert == &*self.name;
        is_own || (self.missing_telemetry().is_some() && alert == self.missing_telemetry_name())
    }

    /// The labels that it gives one of those alerts.
    pub(crate) fn labels_of(&self, alert: &str) -> Vec<Field> {
        match self.missing_telemetry() {
            Some(missing) if alert != &*self.name => Field::merged(&self.labels, &missing.labels),
            Some(_) | None => self.labels.clone(),
        }
    }

    pub(crate) fn label(&self, name: &str) -> Option<&Field> {
        self.labels.iter().find(|label| &*label.name == name)
    }

    /// The rule's labels as they are written, sorted by name.
    pub(crate) fn label_pairs(&self) -> Vec<(&str, &str)> {
        let mut pairs: Vec<_> = self.labels.iter().map(|label| (&*label.name, &*label.text)).collect();
        pairs.sort_unstable();
        pairs
    }

    /// The rule's own labels, and the labels of its missing-telemetry alert.
    pub(crate) fn all_labels(&self) -> impl Iterator<Item = &Field> {
        self.labels.iter().chain(self.missing_telemetry().into_iter().flat_map(|missing| &missing.labels))
    }

    pub(crate) fn annotations(&self) -> &[Field] {
        self.alert.as_ref().map_or(&[], |alert| &alert.annotations)
    }

    /// The annotations of one of the rule's alerts.
    pub(crate) fn annotations_of(&self, alert: &str) -> &[Field] {
        match self.missing_telemetry() {
            Some(missing) if alert != &*self.name => &missing.annotations,
            Some(_) | None => self.annotations(),
        }
    }

    pub(crate) fn all_annotations(&self) -> impl Iterator<Item = &Field> {
        self.annotations().iter().chain(self.missing_telemetry().into_iter().flat_map(|missing| &missing.annotations))
    }

    /// The SLOs that it calls, each as often as it does.
    pub(crate) fn slos(&self) -> impl Iterator<Item = &Slo> {
        self.expr.called_slos()
    }

    /// Where the rule's name is written. If the name comes from another rule through an anchor, this is where the rule
    /// stands in its list.
    pub(crate) fn own_location(&self) -> Location {
        let (name, site) = (self.name.location.span, self.node.site);
        let is_own = site.start <= name.start && name.end <= site.end;
        Location { span: if is_own { name } else { site }, ..self.name.location.clone() }
    }

    /// Where the rule's `key` is written, or else its name.
    pub(crate) fn location_of(&self, key: &str) -> Location {
        let span = self.node.key(key).map_or(self.name.location.span, |key| key.span);
        Location { span, ..self.name.location.clone() }
    }
}

impl Expression {
    pub fn slo_calls(&self) -> impl Iterator<Item = SloCall<'_>> {
        self.written.descendants().filter_map(|node| Slo::called_by(&self.slos, node))
    }

    pub fn called_slos(&self) -> impl Iterator<Item = &Slo> {
        self.slo_calls().map(|call| call.slo)
    }

    /// Plain PromQL, whatever is evaluated in its place.
    pub fn as_written(&self, counting: Counting) -> Expr {
        Slo::lower(&self.slos, &self.written, counting)
    }

    /// What to evaluate, in plain PromQL. What replaces a `burn()` keeps its span.
    pub fn lowered(&self, counting: Counting) -> Expr {
        self.substitute.clone().unwrap_or_else(|| self.as_written(counting))
    }

    /// A part of the expression, without its middle if it is too long for a sentence.
    pub fn brief(&self, part: &Expr) -> String {
        const HALF: usize = 32;
        let text = self.quote(part.unparenthesized());
        let characters: Vec<_> = text.chars().collect();
        if characters.len() <= 2 * HALF {
            return text;
        }
        let [head, tail] = [&characters[..HALF], &characters[characters.len() - HALF..]].map(String::from_iter);
        format!("{head}…{tail}")
    }

    /// A part of the expression on one line, as its author wrote it where that is possible.
    pub fn quote(&self, part: &Expr) -> String {
        let written = self.text.get(part.span.range()).filter(|text| !text.contains(['\n', '\r']));
        let same_place = || self.written.descendants().find(|node| node.span == part.span).unwrap_or(part);
        written.map_or_else(|| same_place().to_string(), str::to_owned)
    }
}
