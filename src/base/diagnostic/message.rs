//! One problem with an input, and the errors that carry such problems.

use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use super::edit::Edit;
use super::source::{Location, Source, Span};

/// How much a diagnostic matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Level {
    /// The input cannot be used.
    Error,
    /// The input works, but not as its author meant.
    Warning,
    /// Worth a look.
    Note,
}

/// One problem with an input, and where it is.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub(crate) level: Level,
    pub(crate) code: Option<&'static str>,
    pub(crate) message: String,
    pub(crate) location: Option<Location>,
    pub(crate) why: Option<Box<str>>,
    pub(crate) help: Option<String>,
    pub(crate) particulars: Option<Box<Particulars>>,
    pub(crate) is_about_options: bool,
}

/// What a lint's finding has beside its words.
#[derive(Clone, Debug, Default)]
pub(crate) struct Particulars {
    /// The name of its rule. With `about`, this tells it from others wherever it is written and however it is worded.
    pub rule: String,
    /// Where the cause lies that other findings may share, and what is then said of all their alerts.
    pub shared_cause: Option<(Location, String)>,
    /// The metric, label or annotation at fault, where a rule can have several such findings.
    pub about: String,
    /// Edits of its file that remove it, and cannot change when or for what a rule fires.
    pub fix: Vec<Edit>,
}

impl Diagnostic {
    pub(crate) fn new(level: Level, message: impl fmt::Display) -> Self {
        Self {
            level,
            code: None,
            message: message.to_string(),
            location: None,
            why: None,
            help: None,
            particulars: None,
            is_about_options: false,
        }
    }

    pub(crate) fn error(message: impl fmt::Display) -> Self {
        Self::new(Level::Error, message)
    }

    pub(crate) fn warning(message: impl fmt::Display) -> Self {
        Self::new(Level::Warning, message)
    }

    pub(crate) fn note(message: impl fmt::Display) -> Self {
        Self::new(Level::Note, message)
    }

    pub(crate) fn at(mut self, location: Location) -> Self {
        self.message = location.without_secrets(self.message);
        self.location = Some(location);
        self
    }

    pub(crate) fn why(mut self, why: impl Into<String>) -> Self {
        self.why = Some(why.into().into_boxed_str());
        self
    }

    pub(crate) fn with_help(mut self, help: impl Into<Option<String>>) -> Self {
        self.help = help.into();
        self
    }

    /// How much the problem matters.
    pub fn level(&self) -> Level {
        self.level
    }

    /// What is wrong, in one line.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The name of the lint that found it, if one did.
    pub fn code(&self) -> Option<&str> {
        self.code
    }

    /// Why it matters, or the evidence. It may have several lines.
    pub fn detail(&self) -> Option<&str> {
        self.why.as_deref()
    }

    /// What to do about it.
    pub fn help(&self) -> Option<&str> {
        self.help.as_deref()
    }

    /// The name of the file, if the problem is in one.
    pub fn file(&self) -> Option<&str> {
        self.location.as_ref().map(|location| location.source.name.as_str())
    }

    /// The line and column, both counted from 1.
    pub fn position(&self) -> Option<(usize, usize)> {
        self.location.as_ref().map(Location::position)
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(location) = &self.location {
            write!(f, "{location}: ")?;
        }
        f.write_str(&self.message)?;
        match &self.help {
            Some(help) => write!(f, " ({help})"),
            None => Ok(()),
        }
    }
}

/// Everything that is wrong with an input.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", .0.iter().map(Diagnostic::to_string).collect::<Vec<_>>().join("\n"))]
pub struct InputError(pub(crate) Vec<Diagnostic>);

impl InputError {
    /// Each problem, in the order of the input.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.0
    }

    /// Whether the options are at fault, and not a file or a server.
    pub fn is_about_options(&self) -> bool {
        self.0.iter().any(|diagnostic| diagnostic.is_about_options)
    }

    pub(crate) fn new(message: impl fmt::Display) -> Self {
        Diagnostic::error(message).into()
    }

    pub(crate) fn of_options(message: impl fmt::Display) -> Self {
        Diagnostic { is_about_options: true, ..Diagnostic::error(message) }.into()
    }

    pub(crate) fn unreadable(path: &std::path::Path, error: impl fmt::Display) -> Self {
        Self::new(format!("cannot read {}: {error}", path.display()))
    }
}

impl From<Diagnostic> for InputError {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(vec![diagnostic])
    }
}

/// A problem within a piece of text, such as an expression, whose place in a file its reader does not know.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub(crate) struct TextError {
    pub message: String,
    pub span: Span,
    pub help: Option<String>,
}

impl TextError {
    pub fn new(span: Span, message: impl fmt::Display) -> Self {
        Self { message: message.to_string(), span, help: None }
    }

    pub fn with_help(mut self, help: impl Into<Option<String>>) -> Self {
        self.help = help.into();
        self
    }

    pub fn located(self, locate: impl FnOnce(Span) -> Location) -> Diagnostic {
        let location = locate(self.span);
        let why = location.look_alike().map(String::into_boxed_str);
        Diagnostic { why, ..Diagnostic::error(self.message).at(location).with_help(self.help) }
    }

    /// For text that stands alone, such as a command-line argument.
    pub fn in_text(self, name: &str, text: &str) -> Diagnostic {
        self.located(|span| Location { source: Arc::new(Source::new(name, text)), span })
    }
}
