//! Template text to a tree. Unknown functions and variables are refused here, as Go refuses them.

use nom::branch::alt;
use nom::bytes::complete::{tag, take_until, take_while, take_while1};
use nom::character::complete::{char, multispace0, multispace1, one_of};
use nom::combinator::{opt, recognize, value};
use nom::multi::{many0, separated_list1};
use nom::sequence::{delimited, preceded};
use nom::{IResult, Parser};

use super::ast::{Binding, Control, Item, Operand, Pipeline, Program, Term};
use super::exec::PREDEFINED;
use super::functions::{Dialect, Function};
use super::value::Value;
use crate::base::diagnostic::{Span, TextError, did_you_mean};
use crate::syntax::promql::unquote;

const MAX_NESTING: usize = 100;

type Token<'a, T> = IResult<&'a str, T, ()>;

pub fn parse(text: &str, dialect: Dialect) -> Result<Program, TextError> {
    let variables = match dialect {
        _ if !text.contains("{{") => Vec::new(),
        Dialect::Prometheus => PREDEFINED.map(|(name, _)| name).to_vec(),
        Dialect::Alertmanager => vec!["$"],
    };
    let mut reader =
        Reader { dialect, len: text.len(), rest: text, variables, definitions: Vec::new(), depth: 0, loops: 0 };
    match reader.items()? {
        (body, Ending::Input) => Ok(Program { body, definitions: reader.definitions }),
        (_, Ending::Else | Ending::End) => Err(reader.error("this `end` or `else` has no `if`, `with` or `range`")),
    }
}

/// What stopped a run of items. The keyword has been read, and the rest of its action has not.
#[derive(PartialEq)]
enum Ending {
    Input,
    Else,
    End,
}

struct Reader<'a> {
    dialect: Dialect,
    len: usize,
    rest: &'a str,
    variables: Vec<&'a str>,
    definitions: Vec<(String, Vec<Item>)>,
    depth: usize,
    loops: usize,
}

fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn identifier(input: &str) -> Token<'_, &str> {
    nom::combinator::verify(take_while1(is_name_char), |name: &str| !name.starts_with(|c: char| c.is_ascii_digit()))
        .parse(input)
}

fn variable(input: &str) -> Token<'_, &str> {
    recognize((char('$'), take_while(is_name_char))).parse(input)
}

/// `}}`, and after ` -}}` the white space that it trims.
fn closing(input: &str) -> Token<'_, &str> {
    alt((recognize((multispace1, tag("-}}"), multispace0)), preceded(multispace0, tag("}}")))).parse(input)
}

fn number(input: &str) -> Token<'_, Value> {
    let body = || take_while(|c| is_name_char(c) && !matches!(c, 'e' | 'E') || c == '.');
    let literal =
        recognize((opt(one_of("+-")), one_of(".0123456789"), body(), many0((one_of("eE"), opt(one_of("+-")), body()))));
    literal.map_opt(number_value).parse(input)
}

fn number_value(text: &str) -> Option<Value> {
    let text = text.replace('_', "").to_ascii_lowercase();
    let sign = if text.starts_with('-') { -1 } else { 1 };
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(&text);
    for (prefix, radix) in [("0x", 16), ("0b", 2), ("0o", 8), ("0", 8), ("", 10)] {
        if let Some(digits) = unsigned.strip_prefix(prefix)
            && let Ok(whole) = i64::from_str_radix(digits, radix)
        {
            return Some(Value::Int(sign * whole));
        }
    }
    text.parse().ok().map(Value::Float)
}

/// The error for a variable or a function, named at `start`, that does not exist.
fn undefined<'a>(what: &str, name: &str, start: usize, known: impl Iterator<Item = &'a str>) -> TextError {
    let message = format!("in this template, the {what} `{name}` is not defined");
    TextError::new(Span::new(start, start + name.len()), message).with_help(did_you_mean(name, known))
}

impl<'a> Reader<'a> {
    fn offset(&self) -> usize {
        self.len - self.rest.len()
    }

    fn take<T>(&mut self, mut parser: impl Parser<&'a str, Output = T, Error = ()>) -> Option<T> {
        let (rest, found) = parser.parse(self.rest).ok()?;
        self.rest = rest;
        Some(found)
    }

    fn error(&self, message: impl std::fmt::Display) -> TextError {
        let next = self.rest.chars().next().map_or(0, char::len_utf8);
        TextError::new(Span::new(self.offset(), self.offset() + next), format!("in this template, {message}"))
    }

    fn expected(&self, what: &str) -> TextError {
        let found =
            self.rest.trim_start().chars().next().map_or("the end of the text".to_owned(), |c| format!("`{c}`"));
        self.error(format!("expected {what}, found {found}"))
    }

    fn close(&mut self) -> Result<(), TextError> {
        if self.take(closing).is_some() { Ok(()) } else { Err(self.expected("`}}`")) }
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T, TextError>) -> Result<T, TextError> {
        if self.depth >= MAX_NESTING {
            return Err(self.error(format!("the nesting is past the limit of {MAX_NESTING}")));
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    fn keyword(&mut self, word: &str) -> bool {
        self.take(preceded(multispace0, nom::combinator::verify(identifier, |found: &str| found == word))).is_some()
    }

    fn items(&mut self) -> Result<(Vec<Item>, Ending), TextError> {
        let mut items = Vec::new();
        loop {
            let text = self.take(alt((take_until("{{"), nom::combinator::rest))).unwrap_or("");
            let is_open = self.take(tag("{{")).is_some();
            let is_trimmed = self.take((char('-'), one_of(" \t\r\n"))).is_some();
            let text = if is_trimmed { text.trim_end_matches([' ', '\t', '\r', '\n']) } else { text };
            if !text.is_empty() {
                items.push(Item::Text(text.to_owned()));
            }
            if !is_open {
                return Ok((items, Ending::Input));
            } else if self.keyword("end") {
                return Ok((items, Ending::End));
            } else if self.keyword("else") {
                return Ok((items, Ending::Else));
            }
            items.extend(self.action()?);
        }
    }

    fn action(&mut self) -> Result<Option<Item>, TextError> {
        for (word, control) in [("if", Control::If), ("with", Control::With), ("range", Control::Range)] {
            if self.keyword(word) {
                return self.nested(|reader| reader.branch(control)).map(Some);
            }
        }
        let item = if self.take((tag("/*"), take_until("*/"), tag("*/"))).is_some() {
            None
        } else if self.depth == 0 && self.keyword("define") {
            let name = self.template_name()?;
            self.definition(name)?;
            None
        } else if self.keyword("block") {
            let name = self.template_name()?;
            let argument = self.pipeline(1)?;
            self.definition(name.clone())?;
            Some(Item::Include(name, Some(argument)))
        } else if self.keyword("template") {
            let name = self.template_name()?;
            let argument = if closing(self.rest).is_ok() { None } else { Some(self.pipeline(1)?) };
            Some(Item::Include(name, argument))
        } else if self.loops > 0 && self.keyword("break") {
            Some(Item::Break)
        } else if self.loops > 0 && self.keyword("continue") {
            Some(Item::Continue)
        } else {
            Some(Item::Print(self.pipeline(1)?))
        };
        self.close()?;
        Ok(item)
    }

    fn template_name(&mut self) -> Result<String, TextError> {
        self.take(multispace0);
        self.string()?.ok_or_else(|| self.expected("a quoted template name"))
    }

    fn body_until_end(&mut self) -> Result<Vec<Item>, TextError> {
        self.close()?;
        match self.items()? {
            (items, Ending::End) => Ok(items),
            (_, Ending::Input | Ending::Else) => Err(self.expected("an `end`")),
        }
    }

    fn definition(&mut self, name: String) -> Result<(), TextError> {
        let outer_variables = std::mem::replace(&mut self.variables, vec!["$"]);
        let outer_loops = std::mem::take(&mut self.loops);
        let body = self.nested(Self::body_until_end)?;
        self.variables = outer_variables;
        self.loops = outer_loops;
        self.definitions.push((name, body));
        Ok(())
    }

    fn branch(&mut self, control: Control) -> Result<Item, TextError> {
        let outer_variables = self.variables.len();
        let outer_loops = self.loops;
        let pipeline = match control {
            Control::If | Control::With => self.pipeline(1)?,
            Control::Range => {
                self.loops += 1;
                self.pipeline(2)?
            }
        };
        self.close()?;
        let (body, ending) = self.items()?;
        self.loops = outer_loops;
        let otherwise = match ending {
            Ending::Input => return Err(self.expected("an `end`")),
            Ending::End => {
                self.close()?;
                Vec::new()
            }
            Ending::Else => self.otherwise(control)?,
        };
        self.variables.truncate(outer_variables);
        Ok(Item::Branch { control, pipeline, body, otherwise })
    }

    /// What follows `else`, through the branch's `end`.
    fn otherwise(&mut self, control: Control) -> Result<Vec<Item>, TextError> {
        let is_chained = match control {
            Control::If => self.keyword("if"),
            Control::With => self.keyword("with"),
            Control::Range => false,
        };
        if is_chained {
            return Ok(vec![self.nested(|reader| reader.branch(control))?]);
        }
        let items = self.body_until_end()?;
        self.close()?;
        Ok(items)
    }

    fn pipeline(&mut self, max_variables: usize) -> Result<Pipeline, TextError> {
        let names = separated_list1(char(','), delimited(multispace0, variable, multispace0));
        let operator = alt((value(Binding::Declare, tag(":=")), value(Binding::Assign, tag("="))));
        let (variables, binding) = self.take((names, operator)).unwrap_or((Vec::new(), Binding::Declare));
        if variables.len() > max_variables {
            return Err(self.error("too many variables are declared at once"));
        }
        self.variables.extend(&variables);
        let mut commands = vec![self.command()?];
        while self.take((multispace0, char('|'))).is_some() && closing(self.rest).is_err() {
            let command = self.command()?;
            let head = &command[0];
            if matches!(head.term, Term::Literal(_) | Term::Dot) && head.fields.is_empty() {
                return Err(TextError::new(head.span, "in this template, expected a function after `|`"));
            }
            commands.push(command);
        }
        Ok(Pipeline { variables: variables.into_iter().map(str::to_owned).collect(), binding, commands })
    }

    fn command(&mut self) -> Result<Vec<Operand>, TextError> {
        self.take(multispace0);
        let mut operands = vec![self.operand()?];
        while closing(self.rest).is_err() && !self.rest.trim_start().starts_with(['|', ')']) {
            self.take(multispace1).ok_or_else(|| self.expected("a space, `|` or `}}`"))?;
            operands.push(self.operand()?);
        }
        Ok(operands)
    }

    fn string(&mut self) -> Result<Option<String>, TextError> {
        if !self.rest.starts_with(['"', '`']) {
            return Ok(None);
        }
        let (rest, text) = unquote(self.rest).map_err(|message| self.error(message))?;
        self.rest = rest;
        Ok(Some(text))
    }

    fn operand(&mut self) -> Result<Operand, TextError> {
        let start = self.offset();
        let term = self.term()?;
        let fields = self.take(many0(preceded(char('.'), identifier.map(str::to_owned)))).unwrap_or_default();
        Ok(Operand { term, fields, span: Span::new(start, self.offset()) })
    }

    fn term(&mut self) -> Result<Term, TextError> {
        let start = self.offset();
        if let Some(text) = self.string()? {
            return Ok(Term::Literal(Value::Text(text)));
        }
        if let Some(number) = self.take(number) {
            return Ok(Term::Literal(number));
        }
        if self.rest.starts_with('\'') {
            return self.character();
        }
        // In `.Labels`, the dot is left to be read with the field.
        let starts_with_field = preceded(char('.'), identifier).parse(self.rest).is_ok();
        if starts_with_field || self.take(char('.')).is_some() {
            return Ok(Term::Dot);
        }
        if let Some(name) = self.take(variable) {
            if !self.variables.contains(&name) {
                return Err(undefined("variable", name, start, self.variables.iter().copied()));
            }
            return Ok(Term::Variable(name.to_owned()));
        }
        if self.take(char('(')).is_some() {
            let inner = self.nested(|reader| reader.pipeline(1))?;
            self.take((multispace0, char(')'))).ok_or_else(|| self.expected("`)`"))?;
            return Ok(Term::Nested(inner));
        }
        match self.take(identifier).ok_or_else(|| self.expected("a value"))? {
            "nil" => Ok(Term::Literal(Value::Nil)),
            "true" => Ok(Term::Literal(Value::Bool(true))),
            "false" => Ok(Term::Literal(Value::Bool(false))),
            name => match Function::named(name, self.dialect) {
                Some(function) => Ok(Term::Function(function)),
                None => Err(undefined("function", name, start, Function::names(self.dialect))),
            },
        }
    }

    /// `'a'`, which is a number.
    fn character(&mut self) -> Result<Term, TextError> {
        let (rest, text) = unquote(self.rest).map_err(|message| self.error(message))?;
        let c: char = text.parse().map_err(|_| self.error("single quotes hold one character; use double quotes"))?;
        self.rest = rest;
        Ok(Term::Literal(Value::Int(i64::from(u32::from(c)))))
    }
}
