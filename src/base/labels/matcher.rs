use std::fmt;

use super::names::{LabelName, Quoted};
use super::pattern::{Anchoring, Pattern, PatternError};
use super::set::Labels;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MatchOp {
    Equal,
    NotEqual,
    Regex,
    NotRegex,
}

/// One test on one label: `code=~"5.."`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Matcher {
    pub name: String,
    pub op: MatchOp,
    pub value: String,
    pattern: Option<Pattern>,
}

impl Matcher {
    pub fn new(name: String, op: MatchOp, value: String) -> Result<Self, PatternError> {
        let is_regex = matches!(op, MatchOp::Regex | MatchOp::NotRegex);
        let pattern = is_regex.then(|| Pattern::new(&value, Anchoring::Whole)).transpose()?;
        Ok(Self { name, op, value, pattern })
    }

    pub fn equal(name: &str, value: &str) -> Self {
        Self { name: name.to_owned(), op: MatchOp::Equal, value: value.to_owned(), pattern: None }
    }

    /// A regular expression that accepts just these values.
    pub fn one_of<'v>(name: &str, values: impl IntoIterator<Item = &'v str>) -> Self {
        let value = values.into_iter().map(regex::escape).collect::<Vec<_>>().join("|");
        let pattern = Pattern::new(&value, Anchoring::Whole).ok();
        Self { name: name.to_owned(), op: MatchOp::Regex, value, pattern }
    }

    /// The matcher that accepts just what this one rejects.
    pub fn negated(&self) -> Self {
        let op = match self.op {
            MatchOp::Equal => MatchOp::NotEqual,
            MatchOp::NotEqual => MatchOp::Equal,
            MatchOp::Regex => MatchOp::NotRegex,
            MatchOp::NotRegex => MatchOp::Regex,
        };
        Self { op, ..self.clone() }
    }

    pub fn pattern(&self) -> Option<&Pattern> {
        self.pattern.as_ref()
    }

    /// The values that it accepts, if they can be listed and the empty one is not among them.
    pub fn required_values(&self) -> Option<&[String]> {
        let values = match self.op {
            MatchOp::Equal => std::slice::from_ref(&self.value),
            MatchOp::Regex => self.pattern.as_ref()?.words()?,
            MatchOp::NotEqual | MatchOp::NotRegex => return None,
        };
        values.iter().all(|value| !value.is_empty()).then_some(values)
    }

    pub fn accepts(&self, value: &str) -> bool {
        let found = self.pattern.as_ref().map_or_else(|| self.value == value, |pattern| pattern.is_match(value));
        found == matches!(self.op, MatchOp::Equal | MatchOp::Regex)
    }

    pub fn matches(&self, labels: &Labels) -> bool {
        self.accepts(labels.value(&self.name))
    }
}

impl fmt::Display for Matcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let op = match self.op {
            MatchOp::Equal => "=",
            MatchOp::NotEqual => "!=",
            MatchOp::Regex => "=~",
            MatchOp::NotRegex => "!~",
        };
        write!(f, "{}{op}{}", LabelName(&self.name), Quoted(&self.value))
    }
}
