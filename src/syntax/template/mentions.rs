//! The names that a notification's template uses, itself or through the templates that it calls.

use std::collections::BTreeSet;

use super::ast::{Item, Pipeline, Program, Term};
use super::library::Library;
use super::value::Value;
use crate::syntax::promql::recurse;

#[derive(Default)]
pub struct Mentions {
    /// The fields and the quoted texts, any of which may name a label.
    pub words: BTreeSet<String>,
    /// The templates that are called and defined nowhere.
    pub undefined: BTreeSet<String>,
    called: BTreeSet<String>,
}

impl Mentions {
    pub(super) fn add(&mut self, items: &[Item], program: &Program, library: &Library) {
        for item in items {
            match item {
                Item::Text(_) | Item::Break | Item::Continue => {}
                Item::Print(pipeline) => self.add_words(pipeline),
                Item::Branch { pipeline, body, otherwise, .. } => {
                    self.add_words(pipeline);
                    recurse(|| self.add(body, program, library));
                    recurse(|| self.add(otherwise, program, library));
                }
                Item::Include(name, argument) => {
                    if let Some(pipeline) = argument {
                        self.add_words(pipeline);
                    }
                    match program.definition(name).or_else(|| library.body(name)) {
                        None => drop(self.undefined.insert(name.clone())),
                        Some(body) if self.called.insert(name.clone()) => recurse(|| self.add(body, program, library)),
                        Some(_) => {}
                    }
                }
            }
        }
    }

    fn add_words(&mut self, pipeline: &Pipeline) {
        for operand in pipeline.commands.iter().flatten() {
            self.words.extend(operand.fields.iter().cloned());
            match &operand.term {
                Term::Literal(Value::Text(text)) => drop(self.words.insert(text.clone())),
                Term::Nested(inner) => self.add_words(inner),
                Term::Literal(_) | Term::Dot | Term::Variable(_) | Term::Function(_) => {}
            }
        }
    }
}
