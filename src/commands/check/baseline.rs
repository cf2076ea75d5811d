//! The findings that a repository already had, so that only new ones fail its checks.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::output::{CheckReport, FileReport};
use crate::base::characters::printable_json;
use crate::base::diagnostic::{Diagnostic, InputError, Level};
use crate::base::number::{counted, first_few};
use crate::base::option_name::OptionName;
use crate::input::paths::relative_path;
use crate::input::text;

/// The key that a baseline starts with. Its value is the format's version.
pub const MARK: &str = "burnlatch_baseline";
const MOST_LISTED: usize = 20;

/// No position or wording is part of it, so it outlasts a move, a new layout and a new release.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Identity {
    /// Empty for a warning that is no lint's.
    lint: String,
    rule: String,
    about: String,
}

impl Identity {
    pub fn new(lint: &str, rule: &str, about: &str) -> Self {
        Self { lint: lint.to_owned(), rule: rule.to_owned(), about: about.to_owned() }
    }

    /// `names` maps old names of rules to new ones.
    pub fn renamed(self, names: &BTreeMap<&str, &str>) -> Self {
        let renamed = |name: String| names.get(name.as_str()).map_or(name, |new| (*new).to_owned());
        Self { lint: self.lint, rule: renamed(self.rule), about: renamed(self.about) }
    }
}

#[derive(Serialize, Deserialize)]
struct Entry {
    /// The file's path, relative to the baseline's folder.
    file: String,
    #[serde(flatten)]
    identity: Identity,
    count: usize,
}

#[derive(Deserialize)]
struct Document {
    #[serde(rename = "burnlatch_baseline")]
    version: u32,
    findings: Vec<Entry>,
}

pub struct Baseline {
    path: PathBuf,
    /// For each finding, how often each file has it.
    known: BTreeMap<Identity, BTreeMap<String, usize>>,
}

/// An invalid file is never excused.
pub fn identity(diagnostic: &Diagnostic) -> Option<Identity> {
    let particulars = diagnostic.particulars.as_deref().cloned().unwrap_or_default();
    match (diagnostic.code, diagnostic.level) {
        (Some(lint), _) => Some(Identity { lint: lint.to_owned(), rule: particulars.rule, about: particulars.about }),
        (None, Level::Warning) => Some(Identity { lint: String::new(), rule: String::new(), about: String::new() }),
        (None, Level::Error | Level::Note) => None,
    }
}

impl Baseline {
    /// `path` is where the baseline will be written.
    pub fn empty(path: &Path) -> Self {
        Self { path: path.to_owned(), known: BTreeMap::new() }
    }

    /// A baseline of all that `report` found.
    pub fn of(report: &CheckReport, path: &Path) -> Self {
        let mut baseline = Self::empty(path);
        for file in &report.files {
            baseline.add(&file.name, file.diagnostics.iter().filter_map(identity));
        }
        baseline
    }

    pub fn add(&mut self, file: &str, findings: impl IntoIterator<Item = Identity>) {
        let name = self.name_of(file);
        for identity in findings {
            *self.known.entry(identity).or_default().entry(name.clone()).or_default() += 1;
        }
    }

    pub fn load(path: &Path) -> Result<Self, InputError> {
        let source = text::read(path)?;
        let document: Document = serde_json::from_str(&source.text).map_err(|error| {
            // The parser quotes what it did not expect.
            let why = if source.has_secrets() { String::new() } else { format!(": {error}") };
            let message = format!("{}:{}: this is no baseline{why}", source.name, error.line());
            Diagnostic::error(message).with_help(format!("{} writes one", OptionName::WriteBaseline))
        })?;
        if document.version != 1 {
            return Err(InputError::new(format!("{} needs a later burnlatch", source.name)));
        }
        let mut baseline = Self::empty(path);
        for Entry { file, identity, count } in document.findings {
            let known = baseline.known.entry(identity).or_default().entry(file).or_default();
            *known = known.saturating_add(count);
        }
        Ok(baseline)
    }

    fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    /// A file's name as the baseline has it.
    pub fn name_of(&self, file: &str) -> String {
        let path = Path::new(file);
        if path.exists() {
            relative_path(path, self.folder()).to_string_lossy().replace('\\', "/")
        } else {
            file.to_owned()
        }
    }

    /// The baseline's entries, sorted by file.
    fn entries(&self) -> Vec<Entry> {
        let mut entries = Vec::new();
        for (identity, files) in &self.known {
            let left = files.iter().filter(|(_, count)| **count > 0);
            entries.extend(left.map(|(file, count)| Entry {
                file: file.clone(),
                identity: identity.clone(),
                count: *count,
            }));
        }
        entries.sort_by(|a, b| a.file.cmp(&b.file));
        entries
    }

    /// JSON with an entry to a line, so that changes to it merge.
    pub fn text(&self) -> String {
        let lines: Vec<_> =
            self.entries().iter().filter_map(|entry| serde_json::to_string(entry).ok()).map(printable_json).collect();
        format!("{{\"{MARK}\": 1, \"findings\": [\n{}\n]}}\n", lines.join(",\n"))
    }

    /// Takes the known findings out of `report`, and says which entries are no longer needed. `has_run` is asked of lints.
    pub fn excuse(mut self, report: &mut CheckReport, has_run: impl Fn(&str) -> bool) {
        let names: Vec<_> = report.files.iter().map(|file| self.name_of(&file.name)).collect();
        let is_valid =
            |file: &FileReport| file.diagnostics.iter().all(|it| it.code.is_some() || it.level != Level::Error);
        let checked: FxHashSet<_> =
            report.files.iter().zip(&names).filter(|(file, _)| is_valid(file)).map(|(_, name)| name).collect();
        // What is in a file that was not looked at may well be there still.
        let folder = self.folder().to_owned();
        for files in self.known.values_mut() {
            files.retain(|name, _| checked.contains(name) || names.contains(name) || !folder.join(name).exists());
        }
        let before = report.diagnostics().count();
        for (file, name) in report.files.iter_mut().zip(&names) {
            file.diagnostics.retain(|found| !self.take(found, Some(name)));
        }
        // The rest may have moved from another file.
        for file in &mut report.files {
            file.diagnostics.retain(|found| found.code.is_none() || !self.take(found, None));
        }
        report.excused = Some(before - report.diagnostics().count());
        let mut unneeded = self.entries();
        unneeded.retain(|it| has_run(&it.identity.lint) && (checked.contains(&it.file) || !names.contains(&it.file)));
        report.remarks.extend(self.remark_on(&unneeded));
    }

    fn take(&mut self, found: &Diagnostic, file: Option<&str>) -> bool {
        identity(found).is_some_and(|identity| self.take_known(&identity, file))
    }

    /// Uses up one entry for this finding, if there is one: in `file`, or else in any file.
    pub fn take_known(&mut self, identity: &Identity, file: Option<&str>) -> bool {
        let Some(files) = self.known.get_mut(identity) else { return false };
        let count = match file {
            Some(name) => files.get_mut(name).filter(|count| **count > 0),
            None => files.values_mut().find(|count| **count > 0),
        };
        count.map(|count| *count -= 1).is_some()
    }

    /// How many entries are left for which `has_run` says yes, given their lint and their rule.
    pub fn count_left(&self, has_run: impl Fn(&str, &str) -> bool) -> usize {
        let left = self.entries().into_iter().filter(|it| has_run(&it.identity.lint, &it.identity.rule));
        left.map(|entry| entry.count).fold(0, usize::saturating_add)
    }

    fn remark_on(&self, unneeded: &[Entry]) -> Option<Diagnostic> {
        let line = |Entry { file, identity: Identity { lint, rule, about }, .. }: &Entry| {
            format!("{file}: {lint} {rule} {about}").trim_end().to_owned()
        };
        let lines: Vec<_> = unneeded.iter().map(line).collect();
        let count = unneeded.iter().map(|entry| entry.count).fold(0, usize::saturating_add);
        let message = format!("no longer needed in {}: {}", self.path.display(), counted(count, "finding"));
        let note = Diagnostic::new(Level::Note, message).why(first_few(&lines, MOST_LISTED));
        (count > 0).then(|| note.with_help(format!("{} drops them", OptionName::WriteBaseline)))
    }
}
