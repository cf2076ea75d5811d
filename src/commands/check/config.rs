//! `.burnlatch.yaml`: a repository's settings for `check`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use glob::{MatchOptions, Pattern};

use super::definition::Lint;
use super::house::HousePolicy;
use crate::base::diagnostic::{Diagnostic, InputError, Level, did_you_mean};
use crate::input::paths::relative_path;
use crate::input::text;
use crate::syntax::yaml::{self, Node, Reader, UnknownFields};

const FILE_NAMES: [&str; 2] = [".burnlatch.yaml", ".burnlatch.yml"];
const LEVELS: [(&str, Option<Level>); 4] =
    [("off", None), ("note", Some(Level::Note)), ("warning", Some(Level::Warning)), ("error", Some(Level::Error))];

/// A repository's settings for [`check_files`](crate::check_files), from its `.burnlatch.yaml`.
#[derive(Clone, Debug, Default)]
pub struct Config {
    pub(crate) path: Option<PathBuf>,
    pub(super) is_lint_fatal: bool,
    pub(super) house: HousePolicy,
    exclude: Vec<Pattern>,
    /// Later ones win.
    settings: Vec<Setting>,
}

#[derive(Clone, Debug)]
struct Setting {
    /// `None` for all.
    paths: Option<Vec<Pattern>>,
    lint: &'static str,
    /// `None` is off.
    level: Option<Level>,
}

impl Config {
    /// Reads the settings of `folder`, or of the nearest folder above it that has some.
    pub fn find(folder: impl AsRef<Path>) -> Result<Self, InputError> {
        let mut candidates = folder.as_ref().ancestors().flat_map(|folder| FILE_NAMES.map(|name| folder.join(name)));
        candidates.find(|path| path.is_file()).map_or(Ok(Self::default()), |path| Self::load(&path))
    }

    /// Reads the settings in the file at `path`.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, InputError> {
        let path = path.as_ref();
        let source = Arc::new(text::read(path)?);
        let mut yaml = Reader::new(&source, UnknownFields::Refuse);
        let mut config = Self { path: Some(path.to_owned()), ..Self::default() };
        for document in yaml::parse(&source)? {
            config.read(&mut yaml, &document);
        }
        yaml.finish(config)
    }

    fn read(&mut self, yaml: &mut Reader, document: &Node) {
        let keys = ["lints", "overrides", "exclude", "policy", "lint_fatal"];
        let Some(fields) = yaml.fields(document, "burnlatch's settings", &keys) else { return };
        self.is_lint_fatal = yaml.flag(fields, "lint_fatal");
        self.house = fields.get("policy").and_then(|node| HousePolicy::read(yaml, node)).unwrap_or_default();
        self.exclude = yaml.each(fields.get("exclude"), pattern);
        self.read_levels(yaml, fields.get("lints"), None);
        for node in yaml.list(fields.get("overrides")) {
            let Some(fields) = yaml.fields(node, "an override", &["paths", "lints"]) else { continue };
            let [paths, lints] = ["paths", "lints"].map(|key| yaml.required(fields, key));
            let paths = yaml.each(paths, pattern);
            self.read_levels(yaml, lints, Some(&paths));
        }
    }

    fn read_levels(&mut self, yaml: &mut Reader, node: Option<&Node>, paths: Option<&[Pattern]>) {
        for (name, level) in node.and_then(|node| yaml.entries(node, "lints and their levels")).unwrap_or_default() {
            let word = name.as_str().unwrap_or_default();
            let Some(lint) = Lint::named(word) else {
                let error = Diagnostic::error(format!("there is no lint named `{word}`")).at(yaml.location(name));
                yaml.report(error.with_help(did_you_mean(word, Lint::names())));
                continue;
            };
            if let Some(level) = yaml.choice(level, &LEVELS) {
                self.settings.push(Setting { paths: paths.map(<[_]>::to_vec), lint: lint.name, level });
            }
        }
    }

    /// A pattern that fits a folder covers all that is below it.
    fn covers(&self, patterns: &[Pattern], file: &Path) -> bool {
        if patterns.is_empty() {
            return false;
        }
        let Some(folder) = self.path.as_deref().and_then(Path::parent) else {
            return false;
        };
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        let relative = relative_path(file, folder);
        relative.ancestors().any(|path| patterns.iter().any(|pattern| pattern.matches_path_with(path, options)))
    }

    pub(crate) fn excludes(&self, file: &Path) -> bool {
        self.covers(&self.exclude, file)
    }

    /// Gives the findings of one file their levels, and drops those that are off, unless `is_asked_for` says otherwise.
    pub(super) fn apply(&self, file: &str, found: &mut Vec<Diagnostic>, is_asked_for: impl Fn(&str) -> bool) {
        let here =
            self.settings.iter().filter(|it| it.paths.as_ref().is_none_or(|paths| self.covers(paths, Path::new(file))));
        let here: Vec<_> = here.collect();
        found.retain_mut(|diagnostic| {
            let Some(setting) = here.iter().rfind(|setting| diagnostic.code == Some(setting.lint)) else { return true };
            diagnostic.level = setting.level.unwrap_or(diagnostic.level);
            setting.level.is_some() || is_asked_for(setting.lint)
        });
    }
}

/// Reads a path pattern. As in `.gitignore`, a pattern without a `/` matches at any depth.
fn pattern(yaml: &mut Reader, node: &Node) -> Option<Pattern> {
    yaml.parse_with(node, |text| {
        let text = text.trim_end_matches('/');
        let anchored = if text.contains('/') {
            text.trim_start_matches("./").trim_start_matches('/').to_owned()
        } else {
            format!("**/{text}")
        };
        Pattern::new(&anchored).map_err(|error| format!("this is no pattern of paths: {}", error.msg))
    })
}
