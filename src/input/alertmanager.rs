//! Alertmanager's files: its configuration, and silences as `amtool silence query -o json` prints them or in YAML.

use std::path::Path;
use std::sync::Arc;

use super::series::{ReadOptions, TimeReader};
use super::text::read;
use crate::base::diagnostic::{Diagnostic, InputError, Location};
use crate::base::labels::{MatchOp, Matcher};
use crate::base::period::Period;
use crate::base::time::{Duration, Timestamp};
use crate::run::notify::{Alertmanager, Silence, parse_matchers};
use crate::syntax::yaml::{self, Node, Reader, UnknownFields};

impl Alertmanager {
    /// Reads an `alertmanager.yml`. No error quotes the file, since it holds secrets.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, InputError> {
        Self::from_source(read(path.as_ref())?)
    }

    /// Adds the silences that `amtool silence query -o json` printed, or the same in YAML.
    pub fn load_silences(&mut self, path: impl AsRef<Path>, options: &ReadOptions) -> Result<(), InputError> {
        for entry in SilenceEntry::load(path.as_ref(), options)? {
            self.silences.push(entry.resolved(None)?);
        }
        Ok(())
    }
}

/// A silence as it is written.
#[derive(Clone)]
pub struct SilenceEntry {
    location: Location,
    matchers: Vec<Matcher>,
    starts: Moment,
    ends: Moment,
}

#[derive(Clone, Copy)]
enum Moment {
    At(Timestamp),
    /// From the start of a test.
    After(Duration),
}

impl SilenceEntry {
    pub fn load(path: &Path, reading: &ReadOptions) -> Result<Vec<Self>, InputError> {
        let source = Arc::new(read(path)?);
        let mut yaml = Reader::new(&source, UnknownFields::Refuse);
        let mut entries = Vec::new();
        for document in yaml::parse(&source)? {
            entries.extend(yaml.each(Some(&document), |yaml, node| Self::read(yaml, node, reading)));
        }
        yaml.finish(entries)
    }

    /// Its other keys, such as `id` and `comment`, have no bearing.
    pub fn read(yaml: &mut Reader, node: &Node, reading: &ReadOptions) -> Option<Self> {
        yaml.entries(node, "a silence")?;
        let moment = |text: &str| match text.parse() {
            Ok(offset) => Ok(Moment::After(offset)),
            Err(_) => TimeReader::new(reading).read(text).map(Moment::At),
        };
        let mut required = |key: &str| node.get(key).or_else(|| yaml.refuse(node, format!("a silence needs `{key}`")));
        let [listed, starts, ends] = ["matchers", "startsAt", "endsAt"].map(&mut required);
        let matchers = yaml.each(listed, matcher).concat();
        let [starts, ends] = [starts, ends].map(|node| yaml.parse_with(node?, moment));
        if listed?.items().is_empty() {
            return yaml.refuse(node, "a silence needs at least one matcher");
        }
        Some(Self { location: yaml.location(node), matchers, starts: starts?, ends: ends? })
    }

    /// `start` is that of a test. Without one, its times must be dates.
    pub fn resolved(&self, start: Option<Timestamp>) -> Result<Silence, Diagnostic> {
        let refuse = |message| Diagnostic::error(message).at(self.location.clone());
        let time = |moment| match moment {
            Moment::At(time) => Ok(time),
            Moment::After(offset) => {
                start.map(|start| start + offset).ok_or_else(|| refuse("a silence's times must be dates"))
            }
        };
        let period = Period { from: time(self.starts)?, to: time(self.ends)? };
        if period.to < period.from {
            return Err(refuse("this silence ends before it starts"));
        }
        Ok(Silence { location: self.location.clone(), matchers: self.matchers.clone(), period })
    }
}

/// As the API has it, or as text.
fn matcher(yaml: &mut Reader, node: &Node) -> Option<Vec<Matcher>> {
    if node.as_str().is_some() {
        return yaml.parse_with(node, parse_matchers);
    }
    let fields = yaml.fields(node, "a matcher", &["name", "value", "isRegex", "isEqual"])?;
    let name = yaml.required_text(fields, "name")?.to_string();
    let value = yaml.optional_text(fields, "value").map(|value| value.to_string()).unwrap_or_default();
    let is_equal = fields.get("isEqual").and_then(|node| yaml.boolean(node)).unwrap_or(true);
    let op = match (yaml.flag(fields, "isRegex"), is_equal) {
        (false, true) => MatchOp::Equal,
        (false, false) => MatchOp::NotEqual,
        (true, true) => MatchOp::Regex,
        (true, false) => MatchOp::NotRegex,
    };
    match Matcher::new(name, op, value) {
        Ok(matcher) => Some(vec![matcher]),
        Err(error) => yaml.refuse(node, error),
    }
}
