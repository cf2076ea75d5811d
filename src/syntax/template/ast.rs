use super::functions::Function;
use super::value::Value;
use crate::base::diagnostic::Span;

#[derive(Debug, Default)]
pub struct Program {
    pub body: Vec<Item>,
    pub definitions: Vec<(String, Vec<Item>)>,
}

impl Program {
    /// The last one counts.
    pub fn definition(&self, name: &str) -> Option<&[Item]> {
        self.definitions.iter().rfind(|(defined, _)| defined == name).map(|(_, body)| body.as_slice())
    }
}

#[derive(Debug)]
pub enum Item {
    /// `plain text`
    Text(String),
    /// `{{ $value | humanize }}`, or `{{ $x := 1 }}`, which prints nothing
    Print(Pipeline),
    /// `{{ if x }}body{{ else }}otherwise{{ end }}`
    Branch { control: Control, pipeline: Pipeline, body: Vec<Item>, otherwise: Vec<Item> },
    /// `{{ template "name" . }}`
    Include(String, Option<Pipeline>),
    /// `{{ break }}`
    Break,
    /// `{{ continue }}`
    Continue,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Control {
    If,
    With,
    Range,
}

/// `$a, $b := command | command`
#[derive(Debug)]
pub struct Pipeline {
    pub variables: Vec<String>,
    pub binding: Binding,
    /// Neither the list nor any command is empty.
    pub commands: Vec<Vec<Operand>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    /// `:=`
    Declare,
    /// `=`
    Assign,
}

/// A term and the fields taken from it: `$labels.job`.
#[derive(Debug)]
pub struct Operand {
    pub term: Term,
    pub fields: Vec<String>,
    pub span: Span,
}

#[derive(Debug)]
pub enum Term {
    /// `.`
    Dot,
    /// `$x`
    Variable(String),
    /// `"text"`, `1.5`, `true`, `nil`
    Literal(Value),
    /// `humanize`
    Function(Function),
    /// `(len $labels)`
    Nested(Pipeline),
}
