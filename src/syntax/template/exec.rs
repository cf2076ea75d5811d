//! Runs a template.

use super::ast::{Binding, Control, Item, Operand, Pipeline, Program, Term};
use super::context::Context;
use super::functions::Function;
use super::library::Library;
use super::limits::{MAX_DEPTH, MAX_OUTPUT, MAX_WORK, too_long, too_much_work};
use super::methods::{Argument, member};
use super::notification::{self, Message};
use super::value::{IntType, Value};
use crate::base::time::Timestamp;

/// The variables that Prometheus declares, with the field of the data that each stands for.
pub const PREDEFINED: [(&str, Option<&str>); 5] = [
    ("$", None),
    ("$labels", Some("Labels")),
    ("$externalLabels", Some("ExternalLabels")),
    ("$externalURL", Some("ExternalURL")),
    ("$value", Some("Value")),
];

pub fn run(program: &Program, context: &Context<'_>) -> Result<String, String> {
    if let [Item::Text(text)] = program.body.as_slice() {
        return Ok(text.clone());
    }
    let data = Value::Record(
        [
            ("Labels", Value::Labels(context.labels.clone())),
            ("ExternalLabels", Value::Labels(context.external.labels.clone())),
            ("ExternalURL", context.external.url.as_str().into()),
            ("Value", context.value.into()),
        ]
        .into(),
    );
    let mut interpreter = Interpreter::new(program, Host::Rule(context));
    for (name, field) in PREDEFINED {
        interpreter.variables.push((name, field.map_or_else(|| Ok(data.clone()), |field| data.field(field))?));
    }
    interpreter.items(&program.body, &data)?;
    Ok(interpreter.output)
}

/// Runs a template of Alertmanager's.
pub fn run_for_notification(program: &Program, message: &Message<'_>, library: &Library) -> Result<String, String> {
    let data = message.data();
    let mut interpreter = Interpreter::new(program, Host::Notification(message.time, library));
    interpreter.variables.push(("$", data.clone()));
    interpreter.items(&program.body, &data)?;
    Ok(interpreter.output)
}

/// What a template runs in.
#[derive(Clone, Copy)]
enum Host<'a> {
    Rule(&'a Context<'a>),
    Notification(Timestamp, &'a Library),
}

struct Interpreter<'a> {
    program: &'a Program,
    host: Host<'a>,
    variables: Vec<(&'a str, Value)>,
    output: String,
    depth: usize,
    work: usize,
}

#[derive(PartialEq)]
enum Flow {
    Next,
    Break,
    Continue,
}

impl<'a> Interpreter<'a> {
    fn new(program: &'a Program, host: Host<'a>) -> Self {
        Self { program, host, variables: Vec::new(), output: String::new(), depth: 0, work: 0 }
    }

    fn definition(&self, name: &str) -> Result<&'a [Item], String> {
        let body = match self.host {
            Host::Rule(_) => self.program.definition(name),
            Host::Notification(_, library) => self.program.definition(name).or_else(|| library.body(name)),
        };
        body.ok_or_else(|| format!("template {name:?} not defined"))
    }

    fn member(&self, value: &Value, name: &str, arguments: &[Argument]) -> Result<Value, String> {
        match self.host {
            Host::Rule(_) => member(value, name, arguments),
            Host::Notification(..) => notification::member(value, name, arguments),
        }
    }

    fn spend(&mut self, amount: usize) -> Result<(), String> {
        self.work += amount;
        match (self.work > MAX_WORK, self.output.len() > MAX_OUTPUT) {
            (true, _) => Err(too_much_work()),
            (_, true) => Err(too_long()),
            _ => Ok(()),
        }
    }

    fn items(&mut self, items: &'a [Item], dot: &Value) -> Result<Flow, String> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(format!("it recurses past the limit of {MAX_DEPTH} levels"));
        }
        let mut flow = Flow::Next;
        for item in items {
            flow = crate::syntax::promql::recurse(|| self.item(item, dot))?;
            self.spend(1)?;
            if flow != Flow::Next {
                break;
            }
        }
        self.depth -= 1;
        Ok(flow)
    }

    fn item(&mut self, item: &'a Item, dot: &Value) -> Result<Flow, String> {
        match item {
            Item::Text(text) => self.output += text,
            Item::Break => return Ok(Flow::Break),
            Item::Continue => return Ok(Flow::Continue),
            Item::Print(pipeline) => match self.pipeline(pipeline, dot)? {
                _ if !pipeline.variables.is_empty() => {}
                Value::Nil => self.output += "<no value>",
                value => self.output += &value.to_string(),
            },
            Item::Include(name, argument) => {
                let body = self.definition(name)?;
                let argument = argument.as_ref().map_or(Ok(Value::Nil), |pipeline| self.pipeline(pipeline, dot))?;
                let outer = std::mem::replace(&mut self.variables, vec![("$", argument.clone())]);
                self.items(body, &argument)?;
                self.variables = outer;
            }
            Item::Branch { control, pipeline, body, otherwise } => {
                let scope = self.variables.len();
                let value = self.pipeline(pipeline, dot)?;
                let flow = match control {
                    Control::Range if self.range(pipeline, &value, body)? > 0 => Flow::Next,
                    Control::If if value.is_true() => self.items(body, dot)?,
                    Control::With if value.is_true() => self.items(body, &value)?,
                    _ => self.items(otherwise, dot)?,
                };
                self.variables.truncate(scope);
                return Ok(flow);
            }
        }
        Ok(Flow::Next)
    }

    /// Returns how many times the body ran.
    fn range(&mut self, pipeline: &'a Pipeline, over: &Value, body: &'a [Item]) -> Result<usize, String> {
        let entries: Box<dyn Iterator<Item = (Value, Value)>> = match over {
            Value::Nil => return Ok(0),
            Value::Int(count) | Value::Typed(IntType::Int64, count) => {
                Box::new((0..*count).map(|index| (Value::Int(index), Value::Int(index))))
            }
            _ => Box::new(over.entries().ok_or_else(|| format!("range can't iterate over {over}"))?.into_iter()),
        };
        let (scope, mut rounds) = (self.variables.len(), 0);
        for (key, element) in entries {
            rounds += 1;
            self.spend(1)?;
            for (name, value) in pipeline.variables.iter().rev().zip([element.clone(), key]) {
                *self.variable(name)? = value;
            }
            if self.items(body, &element)? == Flow::Break {
                break;
            }
            self.variables.truncate(scope);
        }
        Ok(rounds)
    }

    fn variable(&mut self, name: &str) -> Result<&mut Value, String> {
        let found = self.variables.iter_mut().rfind(|(declared, _)| *declared == name);
        found.map(|(_, value)| value).ok_or_else(|| format!("undefined variable: {name}"))
    }

    fn pipeline(&mut self, pipeline: &'a Pipeline, dot: &Value) -> Result<Value, String> {
        let mut piped = None;
        for command in &pipeline.commands {
            piped = Some(self.operand(&command[0], &command[1..], piped, dot)?);
        }
        let value = piped.unwrap_or(Value::Nil);
        for name in &pipeline.variables {
            match pipeline.binding {
                Binding::Declare => self.variables.push((name, value.clone())),
                Binding::Assign => *self.variable(name)? = value.clone(),
            }
        }
        Ok(value)
    }

    /// `operand`, called with `arguments` and then the value piped into it.
    fn operand(
        &mut self,
        operand: &'a Operand,
        arguments: &'a [Operand],
        piped: Option<Value>,
        dot: &Value,
    ) -> Result<Value, String> {
        let called = match operand.term {
            Term::Function(function) if operand.fields.is_empty() => Some(function),
            _ => None,
        };
        let mut values = Vec::new();
        for argument in arguments {
            let value = self.operand(argument, &[], None, dot)?;
            if called == Some(if value.is_true() { Function::Or } else { Function::And }) {
                return Ok(value);
            }
            values.push(match argument.term {
                Term::Literal(_) => Argument::Constant(value),
                Term::Dot | Term::Variable(_) | Term::Function(_) | Term::Nested(_) => Argument::Computed(value),
            });
        }
        values.extend(piped.map(Argument::Computed));
        let mut value = match (&operand.term, called) {
            (_, Some(function)) => {
                let values: Vec<_> = values.into_iter().map(Argument::into_value).collect();
                return self.call(function, &values);
            }
            (Term::Function(function), _) => self.call(*function, &[])?,
            (Term::Dot, _) => dot.clone(),
            (Term::Variable(name), _) => self.variable(name)?.clone(),
            (Term::Literal(value), _) => value.clone(),
            (Term::Nested(pipeline), _) => self.pipeline(pipeline, dot)?,
        };
        let Some((last, path)) = operand.fields.split_last() else {
            return if values.is_empty() { Ok(value) } else { Err("can't give argument to non-function".to_owned()) };
        };
        for field in path {
            value = self.member(&value, field, &[])?;
        }
        let result = self.member(&value, last, &values)?;
        // `Format` can lengthen a text.
        if values.is_empty() { Ok(result) } else { self.charge_for(result, 1) }
    }

    fn call(&mut self, function: Function, arguments: &[Value]) -> Result<Value, String> {
        let result = match self.host {
            Host::Rule(context) => function.call_in_rule(arguments, context),
            Host::Notification(now, _) => notification::call(function, arguments, now),
        };
        let result = result.map_err(|error| format!("error calling {}: {error}", function.name()))?;
        self.charge_for(result, if function == Function::Query { 100 } else { 1 })
    }

    /// Counts the work of a call, which grows with its result.
    fn charge_for(&mut self, result: Value, least_work: usize) -> Result<Value, String> {
        let size = result.len().unwrap_or(0);
        self.spend(least_work + size / 64)?;
        if size > MAX_OUTPUT { Err(too_long()) } else { Ok(result) }
    }
}
