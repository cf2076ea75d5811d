//! The result of a sum, and how it was reached.

use serde::Serialize;

use crate::base::characters::printable;
use crate::base::diagnostic::InputError;
use crate::cli::flags::Format;
use crate::cli::terminal;

/// A result for a program, and the same for a person: each step by name, and what it rests on.
pub struct Working<Json> {
    pub json: Json,
    pub steps: Steps,
    pub assumption: &'static str,
}

#[derive(Default)]
pub struct Steps(Vec<Step>);

struct Step {
    name: String,
    working: String,
}

impl Steps {
    pub fn add(&mut self, name: impl Into<String>, working: impl Into<String>) {
        self.0.push(Step { name: name.into(), working: working.into() });
    }
}

impl<Json: Serialize> Working<Json> {
    pub fn print(&self, format: Format) -> Result<(), InputError> {
        match format {
            Format::Text => terminal::print(&self.text()),
            Format::Json => terminal::print_json(&self.json),
        }
    }

    fn text(&self) -> String {
        let width = self.steps.0.iter().map(|step| step.name.chars().count()).max().unwrap_or(0);
        let mut text = String::new();
        for Step { name, working } in &self.steps.0 {
            text += &format!("{:width$}  {working}\n", printable(name));
        }
        format!("{text}\n{}\n", self.assumption)
    }
}
