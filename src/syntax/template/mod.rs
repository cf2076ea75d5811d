//! Go's `text/template`, as Prometheus expands it in alert labels and annotations.

mod ast;
mod builtins;
mod calls;
mod case;
mod context;
mod exec;
mod functions;
mod humanize;
mod layout;
mod limits;
mod methods;
mod parser;
mod printf;
mod value;

use std::sync::Arc;

use self::ast::Program;
pub use self::ast::{Control, Item, Operand, Pipeline, Term};
pub use self::context::{Context, External};
pub use self::functions::Function;
pub use self::value::Value;
use crate::base::diagnostic::TextError;

/// How the text of a template that fails begins.
pub const FAILURE_OPENING: &str = "<error expanding template: ";

#[derive(Clone, Debug)]
pub struct Template(Arc<Program>);

impl Template {
    pub fn parse(text: &str) -> Result<Self, TextError> {
        parser::parse(text).map(|program| Self(Arc::new(program)))
    }

    /// As in Prometheus, a failure becomes the text of the label or annotation.
    pub fn expand(&self, context: &Context<'_>) -> String {
        exec::run(&self.0, context).unwrap_or_else(|error| format!("{FAILURE_OPENING}{error}>"))
    }

    pub fn body(&self) -> &[Item] {
        &self.0.body
    }

    pub fn defines(&self, name: &str) -> bool {
        self.0.definitions.iter().any(|(defined, _)| defined == name)
    }

    /// The body of each `{{ define }}`.
    pub fn definitions(&self) -> impl Iterator<Item = &[Item]> {
        self.0.definitions.iter().map(|(_, items)| items.as_slice())
    }
}

#[cfg(test)]
mod tests;
