//! What the readers of SLOs, rules and policies share.

use std::sync::Arc;

use super::model::{Expression, Field};
use super::slo::Slo;
use crate::diagnostic::Diagnostic;
use crate::labels::METRIC_NAME;
use crate::promql::{self, Features};
use crate::template::Template;
use crate::time::Duration;
use crate::yaml::{Fields, Node, Reader, Text, UnknownFields};

#[derive(Clone, Debug, Default)]
pub struct LoadOptions {
    pub unknown_fields: UnknownFields,
    pub features: Features,
}

pub(super) struct Loader<'a> {
    pub yaml: Reader,
    pub options: &'a LoadOptions,
    /// Those of invalid SLOs too, so that one mistake is reported once.
    pub slo_names: Vec<Text>,
    pub slos: Arc<[Slo]>,
}

impl Loader<'_> {
    /// A loader for another thread, with no errors yet.
    pub(super) fn fork(&self) -> Self {
        Self {
            yaml: self.yaml.fork(),
            options: self.options,
            slo_names: self.slo_names.clone(),
            slos: self.slos.clone(),
        }
    }

    pub(super) fn expression(&mut self, text: Text) -> Option<Expression> {
        let names: Vec<&str> = self.slo_names.iter().map(|name| &**name).collect();
        let checked = promql::parse(&text).and_then(|expr| {
            self.options.features.check(&expr)?;
            Slo::check_calls(&expr, &names).map(|()| expr)
        });
        let written = checked.map_err(|error| self.yaml.report(text.diagnose(error))).ok()?;
        Some(Expression { text, written, slos: self.slos.clone(), substitute: None })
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

    pub(super) fn positive_duration(&mut self, fields: Fields<'_>, key: &str) -> Option<Duration> {
        match self.yaml.optional(fields, key)? {
            Duration::ZERO => self.yaml.refuse(fields.get(key)?, format!("`{key}` must be longer than 0")),
            duration => Some(duration),
        }
    }
}
