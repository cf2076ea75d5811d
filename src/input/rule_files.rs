//! Finds and loads rule files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use super::files::Selection;
use super::files::{Found, Outcome, Wanted};
use super::paths;
use super::signs::{TemplateLanguage, is_named_as_copy, starts_as_rule_file};
use super::skipped::{SkipReason, near_misses};
use super::text::decode;
use crate::base::diagnostic::{Diagnostic, InputError, Origin, Source};
use crate::base::number::counted;
use crate::base::option_name::OptionName;
use crate::model::rules::{LoadOptions, RuleFile, RuleSet, has_key, load_file, looks_like_rules};

const RULE_FILES: Wanted = Wanted {
    name: "a rule file",
    words: &["groups", "rules", "expr", "slos", "Rule", "Objective", "openslo"],
    // A test has expressions too, and may expect a label named `alert`.
    looks_like: |text| looks_like_rules(text) && !has_key(text, "rule_files"),
};

/// The rules of a file that are valid, and the errors in the rest.
#[derive(Clone)]
pub struct Loaded {
    pub file: RuleFile,
    pub errors: Vec<Diagnostic>,
}

pub fn find(paths: &[PathBuf], selection: Selection<'_>, options: &LoadOptions) -> Found<Loaded> {
    RULE_FILES.find(paths, selection, &|source| classify(source, options))
}

/// The rules in a file that is not on disk. `None` if a search of a directory would pass it over.
pub fn of_bytes(name: &str, bytes: &[u8], origin: Origin, options: &LoadOptions) -> Option<Loaded> {
    let text = decode(name, bytes).ok().filter(|text| RULE_FILES.words.iter().any(|word| text.contains(word)))?;
    match classify(Source::of_file(name, text).with_origin(origin), options) {
        Outcome::Read(loaded) if origin == Origin::Named || !is_named_as_copy(Path::new(name)) => Some(loaded),
        Outcome::Read(_) | Outcome::Failed { .. } | Outcome::Skipped(_) => None,
    }
}

fn classify(source: Source, options: &LoadOptions) -> Outcome<Loaded> {
    let (file, mut errors) = load_file(source, options);
    let Source { name, text, origin, .. } = &*file.source;
    let template = if errors.is_empty() { None } else { TemplateLanguage::of(name, text) };
    if *origin == Origin::Named {
        if let Some(language) = template {
            // The other errors have the same cause.
            errors.truncate(1);
            errors[0].help = Some(language.advice().to_owned());
        }
        return Outcome::Read(Loaded { file, errors });
    }
    // Much that is not YAML, such as Markdown, parses as one long string.
    let is_yaml = file.contents.documents.iter().any(|document| document.is_mapping() || document.is_list());
    let reason = if !is_yaml && !errors.is_empty() {
        RULE_FILES.excuse_for_not_parsing(name, text)
    } else if !is_yaml {
        RULE_FILES.excuse_for_not_parsing(name, text).or(Some(SkipReason::NotYaml))
    } else if template.is_some() {
        Some(SkipReason::Template)
    } else if file.is_unrelated() && starts_as_rule_file(text) && (RULE_FILES.looks_like)(text) {
        // Its structure is broken, as by spaces that YAML does not take for indentation. The errors will say how.
        return classify(file.source.with_text(text).with_origin(Origin::Named), options);
    } else if errors.is_empty() && file.is_unrelated() {
        Some(SkipReason::OtherContent)
    } else {
        None
    };
    match reason {
        Some(reason) => Outcome::skipped(name, reason),
        None => Outcome::Read(Loaded { file, errors }),
    }
}

impl RuleSet {
    /// Reads the rule file at `path`, or those below a directory.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, InputError> {
        Self::load_all([path], &LoadOptions::default())
    }

    /// Reads rule files, and those below directories, to run together. `-` stands for standard input.
    ///
    /// Its [`warnings`](Self::warnings) say what was passed over, and which named files have no rules.
    pub fn load_all(
        paths: impl IntoIterator<Item = impl AsRef<Path>>,
        options: &LoadOptions,
    ) -> Result<Self, InputError> {
        let mut rules = load(&paths::owned(paths), options)?;
        rules.remarks.extend(rules.files.iter().filter_map(RuleFile::lack_of_rules));
        Ok(rules)
    }
}

/// As [`RuleSet::load_all`], where an empty file is nothing to warn of.
pub fn load(paths: &[PathBuf], options: &LoadOptions) -> Result<RuleSet, InputError> {
    let found = find(paths, Selection::default(), options);
    let mut errors: Vec<_> = found.failed.into_iter().flat_map(|(_, error)| error.0).collect();
    let mut files = Vec::new();
    for loaded in found.read {
        files.push(loaded.file);
        errors.extend(loaded.errors);
    }
    if !errors.is_empty() {
        return Err(InputError(errors));
    }
    let mut remarks = near_misses(&found.skipped, "rules");
    let others = found.skipped.iter().filter(|skipped| !skipped.reason.is_near_miss()).count();
    if others > 0 {
        let count = counted(others, "file");
        remarks
            .push(Diagnostic::note(format!("skipped {count} without rules, which {} lists", OptionName::ListSkipped)));
    }
    Ok(RuleSet { files, features: options.features, remarks, ..RuleSet::default() })
}

/// The files that `paths` stand for. Only those below a directory are opened.
#[cfg(feature = "cli")]
pub fn names(paths: &[PathBuf]) -> Vec<PathBuf> {
    let (folders, mut files): (Vec<_>, Vec<_>) = paths.iter().cloned().partition(|path| path.is_dir());
    let found = find(&folders, Selection::default(), &LoadOptions::lenient());
    files.extend(found.read.iter().map(|loaded| PathBuf::from(&loaded.file.source.name)));
    files
}

/// The rule files below a directory, valid or not.
pub fn sources_below(directory: &Path) -> Vec<Arc<Source>> {
    let found = find(&[directory.to_owned()], Selection::default(), &LoadOptions::lenient());
    found.read.into_iter().map(|loaded| loaded.file.source).collect()
}
