//! What the readers of SLOs, rules and policies share.

use std::sync::Arc;

use super::field::Field;
use super::languages::language_behind;
use super::model::Expression;
use super::schema::{Owner, Part, Schema, Strictness};
use super::slo::Slo;
use crate::base::diagnostic::{Diagnostic, TextError};
use crate::base::labels::{METRIC_NAME, Quoted};
use crate::base::time::Duration;
use crate::syntax::promql::{self, Feature, Features};
use crate::syntax::template::Template;
use crate::syntax::yaml::{Fields, Node, Reader, Text, UnknownFields};

/// How to read rule files. By default they may have only what Prometheus and the other rulers know.
#[derive(Clone, Debug, Default)]
pub struct LoadOptions {
    pub(crate) unknown_fields: UnknownFields,
    pub(crate) features: Features,
    pub(crate) strictness: Strictness,
}

impl LoadOptions {
    /// For rules that were loaded once already, with whatever options they needed.
    pub(crate) fn lenient() -> Self {
        let features = Features::evaluated_with(&Feature::ALL);
        Self { unknown_fields: UnknownFields::Ignore, features, ..Self::default() }
    }

    /// Lets the rules use this experimental PromQL.
    pub fn enable_features(&mut self, features: &[Feature]) {
        self.features = Features::evaluated_with(features);
    }

    /// Accepts keys that no ruler knows.
    pub fn ignore_unknown_fields(&mut self) {
        self.unknown_fields = UnknownFields::Ignore;
    }
}

pub(super) struct Loader<'a> {
    pub yaml: Reader,
    pub options: &'a LoadOptions,
    /// The schema of the list that is being read.
    pub schema: Schema,
    /// The names of all SLOs, even invalid ones, so that one mistake is reported once.
    pub slo_names: Vec<Text>,
    pub slos: Arc<[Slo]>,
}

impl Loader<'_> {
    /// A loader for another thread, with no errors yet.
    pub(super) fn fork(&self) -> Self {
        Self {
            yaml: self.yaml.fork(),
            options: self.options,
            schema: self.schema,
            slo_names: self.slo_names.clone(),
            slos: self.slos.clone(),
        }
    }

    /// Checks that `node` is a mapping, and has no key that this part cannot have.
    pub(super) fn fields<'n>(&mut self, node: &'n Node, part: Part) -> Option<Fields<'n>> {
        let schema = self.schema;
        let known = match self.options.strictness {
            Strictness::Meaning => Schema::RuleFile.keys(part),
            Strictness::Deployment => schema.keys(part),
            Strictness::Promtool => {
                schema.keys(part).into_iter().filter(|key| schema.passes_promtool(part, key)).collect()
            }
        };
        self.yaml.fields_with_advice(node, part.name(), &known, |key| {
            let owner = Owner::of(part, key)?.name();
            Some(if schema.keys(part).contains(&key) {
                format!("it is {owner}'s, and promtool refuses it; `burnlatch check`, without `rules`, accepts it")
            } else {
                format!("it is {owner}'s, and {} does not have it", schema.name())
            })
        })
    }

    /// The value of a key that only some rulers have. Where the schema lacks it, no server would act on it.
    pub(super) fn ruler_key<'n>(&self, fields: Fields<'n>, key: &str) -> Option<&'n Node> {
        let value = self.unless_empty(fields, key)?;
        [Part::Group, Part::Rule].iter().any(|part| self.schema.keys(*part).contains(&key)).then_some(value)
    }

    pub(super) fn unless_empty<'n>(&self, fields: Fields<'n>, key: &str) -> Option<&'n Node> {
        fields.get(key).filter(|value| value.as_str() != Some("") || !self.schema.allows_empty(key))
    }

    pub(super) fn expression(&mut self, text: Text) -> Option<Expression> {
        let parsed = promql::parse(&text).map_err(|error| self.report_syntax(error, &text)).ok()?;
        let names: Vec<&str> = self.slo_names.iter().map(|name| &**name).collect();
        let checked = self.options.features.check(&parsed).and_then(|()| Slo::check_calls(&parsed, &names));
        checked.map_err(|error| self.yaml.report(text.diagnose(error))).ok()?;
        let features = self.options.features;
        Some(Expression { text, written: parsed.spelled_out(), slos: self.slos.clone(), features, substitute: None })
    }

    fn report_syntax(&mut self, error: TextError, text: &Text) {
        let language = language_behind(&error, text);
        let mut diagnostic = text.diagnose(error);
        if let Some(language) = language {
            diagnostic.message += &format!(": this is {language}, and burnlatch reads only PromQL");
            diagnostic.help = None;
        } else if let Some(name) =
            self.slo_names.iter().find(|name| name.contains('-') && text.contains(&format!("({}", &***name)))
        {
            diagnostic.help =
                Some(format!("PromQL reads a hyphen as a minus, so write the SLO's name as {{{}}}", Quoted(name)));
        } else if self.schema == Schema::VmRule && diagnostic.why.is_none() {
            diagnostic = diagnostic.why("vmalert may accept this as MetricsQL, but burnlatch reads only PromQL");
        }
        self.yaml.report(diagnostic);
    }

    pub(super) fn named_fields(&mut self, node: Option<&Node>) -> Vec<Field> {
        let pairs = self.yaml.text_pairs(node);
        for (name, _) in pairs.iter().filter(|(name, _)| name.is_empty()) {
            self.yaml.report(Diagnostic::error("a name cannot be empty").at(name.location.clone()));
        }
        pairs.into_iter().map(|(name, text)| Field { name, text, template: None }).collect()
    }

    pub(super) fn labels(&mut self, node: Option<&Node>) -> Vec<Field> {
        let labels = self.named_fields(node);
        for Field { name, .. } in labels.iter().filter(|label| &*label.name == METRIC_NAME) {
            self.yaml.report(Diagnostic::error("`__name__` cannot be set as a label").at(name.location.clone()));
        }
        labels
    }

    pub(super) fn templated(&mut self, mut fields: Vec<Field>) -> Vec<Field> {
        for Field { text, template, .. } in fields.iter_mut().filter(|field| field.text.contains("{{")) {
            *template = Template::parse(text).map_err(|error| self.yaml.report(text.diagnose(error))).ok();
        }
        fields
    }

    /// Reads the duration at one of Prometheus's keys, as the schema's own ruler would.
    pub(super) fn duration(&mut self, fields: Fields<'_>, key: &str) -> Option<Duration> {
        let node = self.unless_empty(fields, key)?;
        if self.schema == Schema::VmRule { self.vmalert_duration(node) } else { self.yaml.parse_with(node, str::parse) }
    }

    pub(super) fn vmalert_duration(&mut self, node: &Node) -> Option<Duration> {
        let duration = self.signed_vmalert_duration(node)?;
        if duration < Duration::ZERO {
            self.yaml.refuse(node, "this duration cannot be negative")
        } else {
            Some(duration)
        }
    }

    pub(super) fn signed_vmalert_duration(&mut self, node: &Node) -> Option<Duration> {
        self.yaml.parse_with(node, |text| {
            let duration = match text.strip_prefix('-') {
                Some(length) => loose_duration(length).map(|length| -length),
                None => loose_duration(text),
            };
            duration.ok_or_else(|| format!("`{text}` is not a duration: write numbers with units, such as 90s or 1.5h"))
        })
    }

    pub(super) fn positive_duration(&mut self, fields: Fields<'_>, key: &str) -> Option<Duration> {
        match self.yaml.optional(fields, key)? {
            Duration::ZERO => self.yaml.refuse(fields.get(key)?, format!("`{key}` must be longer than 0")),
            duration => Some(duration),
        }
    }
}

/// vmalert also takes fractions, units in any order, and seconds without a unit.
fn loose_duration(text: &str) -> Option<Duration> {
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    if text.chars().all(is_numeric) {
        return Duration::from_seconds(text.parse().ok()?);
    }
    let mut seconds = 0.0;
    let mut rest = text;
    while !rest.is_empty() {
        let (number, tail) = rest.split_at(rest.find(|c| !is_numeric(c))?);
        let (unit, tail) = tail.split_at(tail.find(is_numeric).unwrap_or(tail.len()));
        seconds += number.parse::<f64>().ok()? * format!("1{unit}").parse::<Duration>().ok()?.seconds();
        rest = tail;
    }
    Duration::from_seconds(seconds)
}
