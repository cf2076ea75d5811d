//! Go's `text/template`, as Prometheus expands it in labels and annotations, and Alertmanager in notifications.

mod ast;
mod builtins;
mod calls;
mod case;
mod context;
mod exec;
mod functions;
mod humanize;
mod layout;
mod library;
mod limits;
mod mentions;
mod methods;
mod notification;
mod parser;
mod printf;
mod value;

use std::fmt;
use std::sync::Arc;

use self::ast::Program;
pub use self::ast::{Control, Item, Operand, Pipeline, Term};
pub use self::context::{Context, External};
use self::functions::Dialect;
pub use self::functions::Function;
pub use self::library::Library;
pub use self::mentions::Mentions;
pub use self::notification::{ListedAlert, Message};
pub use self::value::Value;
use crate::base::diagnostic::TextError;

/// How the text of a template that fails begins.
pub const FAILURE_OPENING: &str = "<error expanding template: ";

#[derive(Clone, Debug)]
pub struct Template(Arc<Program>);

impl Template {
    pub fn parse(text: &str) -> Result<Self, TextError> {
        parser::parse(text, Dialect::Prometheus).map(|program| Self(Arc::new(program)))
    }

    /// As in Prometheus, a failure becomes the text of the label or annotation.
    pub fn expand(&self, context: &Context<'_>) -> String {
        exec::run(&self.0, context).unwrap_or_else(|error| format!("{FAILURE_OPENING}{error}>"))
    }

    pub fn body(&self) -> &[Item] {
        &self.0.body
    }

    pub fn defines(&self, name: &str) -> bool {
        self.0.definition(name).is_some()
    }

    /// The body of each `{{ define }}`.
    pub fn definitions(&self) -> impl Iterator<Item = &[Item]> {
        self.0.definitions.iter().map(|(_, items)| items.as_slice())
    }
}

/// A template of Alertmanager's.
#[derive(Clone)]
pub struct NotificationTemplate(Arc<Program>);

/// The text may be a secret, such as a webhook's address.
impl fmt::Debug for NotificationTemplate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("NotificationTemplate")
    }
}

impl NotificationTemplate {
    pub fn parse(text: &str) -> Result<Self, TextError> {
        parser::parse(text, Dialect::Alertmanager).map(|program| Self(Arc::new(program)))
    }

    /// Lets other templates call what this one defines.
    pub fn add_to(self, library: &mut Library) {
        library.files.push(self.0);
    }

    /// Why it cannot be expanded for `message`, if that is so.
    pub fn failure(&self, message: &Message<'_>, library: &Library) -> Option<String> {
        exec::run_for_notification(&self.0, message, library).err().filter(|error| !limits::is_our_own(error))
    }

    /// Whether it is known to give no text for `message`.
    pub fn is_blank(&self, message: &Message<'_>, library: &Library) -> bool {
        exec::run_for_notification(&self.0, message, library).is_ok_and(|text| text.trim().is_empty())
    }

    pub fn mentions(&self, library: &Library) -> Mentions {
        let mut mentions = Mentions::default();
        mentions.add(&self.0.body, &self.0, library);
        mentions
    }
}

#[cfg(test)]
mod tests;
