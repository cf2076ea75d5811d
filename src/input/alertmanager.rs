//! Alertmanager's files: its configuration, and silences as `amtool silence query -o json` prints them or in YAML.

use std::path::Path;
use std::sync::Arc;

use super::paths::has_extension;
use super::series::{ReadOptions, TimeReader};
use super::text::read;
use super::walk::files_below;
use crate::base::diagnostic::{Diagnostic, InputError, Location, Source};
use crate::base::labels::{MatchOp, Matcher};
use crate::base::period::Period;
use crate::base::time::{Duration, Timestamp};
use crate::run::notify::{Alertmanager, Silence, parse_matchers};
use crate::syntax::yaml::{self, Node, Reader, UnknownFields};

impl Alertmanager {
    /// Reads an `alertmanager.yml` and its template files. It may be inside a Secret, a ConfigMap or Helm values, and
    /// `AlertmanagerConfig` objects are merged in. A directory stands for the YAML files below it.
    ///
    /// No error quotes the file, since it holds secrets.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, InputError> {
        let path = path.as_ref();
        let mut files = vec![path.to_owned()];
        if path.is_dir() {
            let listing = files_below(path);
            if let Some((_, error)) = listing.unreadable.into_iter().next() {
                return Err(error);
            }
            files = listing.files.into_iter().filter(|file| has_extension(file, &["yaml", "yml"])).collect();
        }
        Self::from_sources(files.iter().map(|file| read(file)).collect::<Result<_, _>>()?, &template_files)
    }

    /// Adds the silences that `amtool silence query -o json` printed, or the same in YAML.
    pub fn load_silences(&mut self, path: impl AsRef<Path>, options: &ReadOptions) -> Result<(), InputError> {
        for entry in SilenceEntry::load(path.as_ref(), options)? {
            self.silences.push(entry.resolved(None)?);
        }
        Ok(())
    }
}

/// As in Alertmanager, a relative pattern starts at the folder of the configuration.
pub fn template_files(configuration: &str, pattern: &str) -> Result<Vec<Source>, InputError> {
    let folder = Path::new(configuration).parent().unwrap_or(Path::new(""));
    let whole = Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(pattern);
    let Ok(paths) = glob::glob(&whole.to_string_lossy()) else { return Ok(Vec::new()) };
    // A configuration from a pull request could name any file, so no error quotes one.
    paths.flatten().filter(|path| path.is_file()).map(|path| Ok(read(&path)?.with_secrets())).collect()
}

/// A silence as it is written.
#[derive(Clone)]
pub struct SilenceEntry {
    location: Location,
    matchers: Vec<Matcher>,
    starts: Moment,
    ends: Moment,
    id: String,
    author: String,
    comment: String,
}

#[derive(Clone, Copy)]
enum Moment {
    At(Timestamp),
    /// From the start of a test.
    After(Duration),
}

impl SilenceEntry {
    pub fn load(path: &Path, reading: &ReadOptions) -> Result<Vec<Self>, InputError> {
        Self::parse(read(path)?, reading)
    }

    pub fn parse(source: Source, reading: &ReadOptions) -> Result<Vec<Self>, InputError> {
        let source = Arc::new(source);
        let mut yaml = Reader::new(&source, UnknownFields::Refuse);
        let mut entries = Vec::new();
        for document in yaml::parse(&source)? {
            entries.extend(yaml.each(Some(&document), |yaml, node| Self::read(yaml, node, reading)));
        }
        yaml.finish(entries)
    }

    /// Keys that are not known have no bearing.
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
        let [id, author, comment] = ["id", "createdBy", "comment"]
            .map(|key| node.get(key).and_then(Node::as_str).unwrap_or_default().to_owned());
        Some(Self { location: yaml.location(node), matchers, starts: starts?, ends: ends?, id, author, comment })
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
        let Self { location, matchers, id, author, comment, .. } = self.clone();
        Ok(Silence { location, matchers, period, id, author, comment })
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
