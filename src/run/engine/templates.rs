//! Expands an alert's labels and annotations.

use super::history::TrueElement;
use super::options::Options;
use crate::base::histogram::SampleValue;
use crate::base::labels::Labels;
use crate::base::time::Timestamp;
use crate::model::rules::{Field, RuleId};
use crate::model::series::{Store, Turn};
use crate::run::eval::{QueryResult, Viewpoint, instant_query};
use crate::syntax::promql::{self, Features};
use crate::syntax::template::Context;

/// What the templates of one rule can see.
pub struct Expander<'a> {
    pub rule: RuleId,
    /// What a query may use.
    pub features: Features,
    pub store: &'a Store,
    pub options: &'a Options<'a>,
}

impl Expander<'_> {
    /// The names and texts of `fields`, as they were at the element's evaluation.
    pub fn expand<'f>(&self, fields: &'f [Field], element: &TrueElement) -> Vec<(&'f str, String)> {
        let context = Context {
            labels: &element.labels,
            value: &element.value,
            time: element.time,
            external: &self.options.external,
            query: &|text| self.query(text, element.time),
        };
        let text = |field: &Field| match &field.template {
            Some(template) => template.expand(&context),
            None => field.text.to_string(),
        };
        fields.iter().map(|field| (&*field.name, text(field))).collect()
    }

    fn query(&self, text: &str, time: Timestamp) -> Result<Vec<(Labels, SampleValue)>, String> {
        let expr = promql::parse(text).map_err(|error| error.message)?;
        self.features.check(&expr).map_err(|error| error.message)?;
        let viewpoint = Viewpoint { now: time, turn: Turn::Rule(self.rule.raw()) };
        let result = instant_query(self.store, &expr, time, viewpoint, self.options.settings);
        result.and_then(QueryResult::into_values).map_err(|failure| failure.to_string())
    }
}
