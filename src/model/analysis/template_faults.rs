//! What makes a template fail whenever it is reached, whatever the element.

use super::templates::{Bindings, data_path, literal};
use crate::base::diagnostic::{Span, TextError, did_you_mean};
use crate::base::number::counted;
use crate::model::rules::Field;
use crate::syntax::promql;
use crate::syntax::template::{Control, Function, Item, Operand, Pipeline, Template, Term, Value};

const DATA_FIELDS: [&str; 4] = ["Labels", "ExternalLabels", "ExternalURL", "Value"];

pub struct Fault {
    pub error: TextError,
    /// What must have been meant, in place of the error's span.
    pub meant: Option<String>,
}

struct Walk<'a> {
    template: &'a Template,
    field: &'a Field,
    faults: Vec<Fault>,
}

pub fn template_faults(field: &Field) -> Vec<Fault> {
    let Some(template) = &field.template else { return Vec::new() };
    let mut walk = Walk { template, field, faults: Vec::new() };
    walk.items(template.body(), Bindings { dot: true, dollar: true });
    for items in template.definitions() {
        walk.items(items, Bindings { dot: false, dollar: false });
    }
    walk.faults
}

impl Walk<'_> {
    fn add(&mut self, error: TextError) {
        self.faults.push(Fault { error, meant: None });
    }

    fn items(&mut self, items: &[Item], bindings: Bindings) {
        for item in items {
            match item {
                Item::Print(pipeline) => self.pipeline(pipeline, bindings),
                Item::Include(name, argument) => {
                    if !self.template.defines(name) {
                        let start = self.field.text.find(name.as_str()).unwrap_or(0);
                        let error = TextError::new(
                            Span::new(start, start + name.len()),
                            format!("no template `{name}` is defined here"),
                        );
                        self.add(error.with_help("Alertmanager's templates are not Prometheus's".to_owned()));
                    }
                    if let Some(pipeline) = argument {
                        self.pipeline(pipeline, bindings);
                    }
                }
                Item::Branch { control, pipeline, body, otherwise } => {
                    self.pipeline(pipeline, bindings);
                    self.items(body, Bindings { dot: bindings.dot && *control == Control::If, ..bindings });
                    self.items(otherwise, bindings);
                }
                Item::Text(_) | Item::Break | Item::Continue => {}
            }
        }
    }

    fn pipeline(&mut self, pipeline: &Pipeline, bindings: Bindings) {
        for (place, command) in pipeline.commands.iter().enumerate() {
            let [head, arguments @ ..] = &command[..] else { continue };
            let count = arguments.len() + usize::from(place > 0);
            if self.has_stray_space(head, arguments) {
                continue;
            }
            self.operand(head, count, bindings);
            for argument in arguments {
                self.operand(argument, 0, bindings);
            }
            if let Term::Function(function) = head.term {
                self.arguments(function, arguments, bindings);
            }
            if let (Term::Function(Function::Printf), [format, rest @ ..]) = (&head.term, arguments) {
                let piped = place.checked_sub(1).map(|before| &pipeline.commands[before][..]);
                self.verb(format, piped.unwrap_or(rest), bindings);
            }
        }
    }

    /// Checks that a format with a single verb suits the value that the command `input` gives.
    fn verb(&mut self, format: &Operand, input: &[Operand], bindings: Bindings) {
        use Function::{Humanize, Humanize1024, HumanizeDuration, HumanizePercentage};
        let Some(text) = literal(format).map(|text| text.replace("%%", "")) else { return };
        let [_, rest] = text.split('%').collect::<Vec<_>>()[..] else { return };
        let Some(verb) = rest.chars().find(char::is_ascii_alphabetic) else { return };
        let (what, unfit, help) = match input {
            [only] if data_path(only, bindings).as_deref() == Some(&["Value"]) => {
                ("the value is a float", "ds", "%.0f")
            }
            [
                Operand {
                    term: Term::Function(Humanize | Humanize1024 | HumanizeDuration | HumanizePercentage), ..
                },
                ..,
            ] => ("a humanized value is text", "defg", "%s"),
            _ => return,
        };
        if unfit.contains(verb) {
            let error = TextError::new(format.span, format!("{what}, so `%{verb}` prints `%!{verb}(…)`"));
            self.add(error.with_help(format!("write {help}")));
        }
    }

    /// `$ value`
    fn has_stray_space(&mut self, head: &Operand, arguments: &[Operand]) -> bool {
        let [Operand { term: Term::Function(Function::Value), fields, span }] = arguments else { return false };
        let is_stray =
            matches!(&head.term, Term::Variable(name) if name == "$") && head.fields.is_empty() && fields.is_empty();
        if is_stray {
            let error = TextError::new(head.span.to(*span), "with this space, `$` is called with an argument");
            self.faults
                .push(Fault { error: error.with_help("write `$value`".to_owned()), meant: Some("$value".to_owned()) });
        }
        is_stray
    }

    fn operand(&mut self, operand: &Operand, count: usize, bindings: Bindings) {
        let fault = |message: String| TextError::new(operand.span, message);
        let path = data_path(operand, bindings);
        match (&operand.term, path.as_deref()) {
            (Term::Nested(pipeline), _) => self.pipeline(pipeline, bindings),
            (Term::Function(function), _) if operand.fields.is_empty() && !function.arity().contains(&count) => {
                let (least, most) = function.arity().into_inner();
                let wanted = if least == most {
                    counted(least, "argument")
                } else {
                    format!("at least {}", counted(least, "argument"))
                };
                self.add(fault(format!("`{}` takes {wanted}, and gets {count}", function.name())));
            }
            (_, Some([first, ..])) if !DATA_FIELDS.contains(first) => {
                let help =
                    did_you_mean(first, DATA_FIELDS).unwrap_or(format!("it has only .{}", DATA_FIELDS.join(", .")));
                self.add(fault(format!("an alert has no field `.{first}`")).with_help(help));
            }
            (_, Some(["Value" | "ExternalURL", field, ..] | [_, _, field, ..])) => {
                self.add(fault(format!("`.{field}` is taken from a value that has no fields")));
            }
            (_, Some(_)) if count > 0 => {
                let help = "put the function first, or after a `|`".to_owned();
                self.add(fault("this is no function, and gets an argument".to_owned()).with_help(help));
            }
            _ => {}
        }
    }

    fn arguments(&mut self, function: Function, arguments: &[Operand], bindings: Bindings) {
        use Function::{Eq, Ge, Gt, Le, Lt, Ne, Query};
        let is_value = |operand: &Operand| data_path(operand, bindings).as_deref() == Some(&["Value"]);
        for argument in arguments {
            match (function, &argument.term) {
                (Eq | Ne | Lt | Le | Gt | Ge, Term::Literal(Value::Int(whole))) if arguments.iter().any(is_value) => {
                    let error =
                        TextError::new(argument.span, "the value is a float, which cannot be compared with an integer");
                    self.add(error.with_help(format!("write {whole}.0")));
                }
                (Query, _) => {
                    if let Some(Err(error)) = literal(argument).map(promql::parse) {
                        self.add(TextError::new(argument.span, format!("this query is invalid: {}", error.message)));
                    }
                }
                _ => {}
            }
        }
    }
}
