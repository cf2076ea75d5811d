//! Go's `text/template`, as Prometheus expands it in alert labels and annotations.

mod ast;
mod builtins;
mod exec;
mod functions;
mod humanize;
mod parser;
mod printf;
mod value;

use std::sync::Arc;

use self::ast::{Item, Program, Term};
use self::functions::Function;
use crate::diagnostic::{Span, TextError};
use crate::labels::Labels;
use crate::time::Timestamp;

#[derive(Clone, Debug)]
pub struct Template(Arc<Program>);

/// What the server tells every template about itself.
#[derive(Clone, Debug, Default)]
pub struct External {
    pub labels: Labels,
    pub url: String,
}

pub type QueryFn<'a> = dyn Fn(&str) -> Result<Vec<(Labels, f64)>, String> + 'a;

/// The element that a template is expanded for.
pub struct Context<'a> {
    pub labels: &'a Labels,
    pub value: f64,
    pub time: Timestamp,
    pub external: &'a External,
    pub query: &'a QueryFn<'a>,
}

/// What a template's output can depend on, beyond its text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dependence {
    Nothing,
    Labels,
    /// The element's value, or the time.
    Value,
    Query,
}

impl Template {
    pub fn parse(text: &str) -> Result<Self, TextError> {
        parser::parse(text).map(|program| Self(Arc::new(program)))
    }

    /// As in Prometheus, a failure becomes the text of the label or annotation.
    pub fn expand(&self, context: &Context<'_>) -> String {
        exec::run(&self.0, context).unwrap_or_else(|error| format!("<error expanding template: {error}>"))
    }

    pub fn dependence(&self) -> Dependence {
        let is_text = |item: &Item| matches!(item, Item::Text(_));
        let mut dependence = if self.0.body.iter().all(is_text) { Dependence::Nothing } else { Dependence::Labels };
        self.0.visit(&mut |operand| {
            let from_data = |rest: &[String]| rest.first().is_none_or(|field| field == "Value");
            dependence = dependence.max(match &operand.term {
                Term::Function(Function::Query) => Dependence::Query,
                Term::Function(Function::Now) => Dependence::Value,
                Term::Variable(name) if name == "$value" || (name == "$" && from_data(&operand.fields)) => {
                    Dependence::Value
                }
                Term::Dot if from_data(&operand.fields) => Dependence::Value,
                _ => Dependence::Labels,
            });
        });
        dependence
    }

    /// Each `$labels.name` and `.Labels.name` that is printed whatever the element's labels are.
    pub fn printed_labels(&self) -> Vec<(&str, Span)> {
        let pipelines =
            self.0.body.iter().filter_map(|item| if let Item::Print(pipeline) = item { Some(pipeline) } else { None });
        let is_choice =
            |command: &&Vec<ast::Operand>| matches!(command[0].term, Term::Function(Function::Or | Function::And));
        let operands =
            pipelines.flat_map(|pipeline| &pipeline.commands).filter(|command| !is_choice(command)).flatten();
        (operands.filter_map(|operand| match (&operand.term, operand.fields.as_slice()) {
            (Term::Variable(variable), [name]) if variable == "$labels" => Some((name.as_str(), operand.span)),
            (Term::Dot, [labels, name]) if labels == "Labels" => Some((name.as_str(), operand.span)),
            _ => None,
        }))
        .collect()
    }

    /// Where the template names `$value`, or `.Value` of the element.
    pub fn value_uses(&self) -> Vec<Span> {
        let mut spans = Vec::new();
        let is_queried = self.dependence() == Dependence::Query;
        self.0.visit(&mut |operand| match (&operand.term, operand.fields.as_slice()) {
            (Term::Variable(name), _) if name == "$value" => spans.push(operand.span),
            (Term::Dot, [field]) if field == "Value" && !is_queried => spans.push(operand.span),
            _ => {}
        });
        spans
    }
}

#[cfg(test)]
mod tests;
