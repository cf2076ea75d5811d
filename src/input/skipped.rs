//! The files below a directory that were passed over, and why.

use serde::Serialize;

use crate::base::diagnostic::Diagnostic;
use crate::base::number::{counted, first_few};

/// A file below a given directory that was not used.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SkippedFile {
    /// Its path.
    pub file: String,
    /// Why it was not used.
    pub reason: SkipReason,
}

/// Why a file was not used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SkipReason {
    /// It holds something else.
    OtherContent,
    /// Its name starts with a dot. It may be a directory.
    Hidden,
    /// The settings exclude it.
    Excluded,
    /// It cannot be opened, and is not named as a YAML file is.
    Unreadable,
    /// It is named as a backup or an example of the files that are wanted.
    Copy,
    /// It is a template of Helm, ERB or Jinja, from which the wanted files are made.
    Template,
    /// It has what looks like the wanted content, but in another language, such as Jsonnet or Markdown.
    NotYaml,
}

impl SkipReason {
    /// Whether the file has what was looked for, in a form that is not read.
    pub(crate) fn is_near_miss(self) -> bool {
        matches!(self, Self::Copy | Self::Template | Self::NotYaml)
    }

    #[cfg(feature = "cli")]
    fn words(self) -> &'static str {
        match self {
            Self::OtherContent => "other content",
            Self::Hidden => "hidden",
            Self::Excluded => "excluded by the settings",
            Self::Unreadable => "cannot be read",
            Self::Copy => "a backup or an example",
            Self::Template => "a template",
            Self::NotYaml => "not YAML",
        }
    }
}

/// One note for each kind of file that looks like what was `wanted`, such as "rules", and was not read.
pub fn near_misses(skipped: &[SkippedFile], wanted: &str) -> Vec<Diagnostic> {
    const MOST_LISTED: usize = 5;
    let kinds = [
        (
            SkipReason::Template,
            "in a template of Helm, ERB or Jinja",
            "render them, as `helm template` does, and read the result",
        ),
        (
            SkipReason::NotYaml,
            "in another language than YAML",
            "if they are deployed, generate their YAML and read that",
        ),
        (SkipReason::Copy, "under the name of a backup or an example", "name such a file to have it read"),
    ];
    let mut notes = Vec::new();
    for (reason, how, help) in kinds {
        let files: Vec<_> = skipped.iter().filter(|it| it.reason == reason).map(|it| it.file.clone()).collect();
        if !files.is_empty() {
            let note = Diagnostic::note(format!("skipped {} with {wanted} {how}", counted(files.len(), "file")));
            notes.push(note.why(first_few(&files, MOST_LISTED)).with_help(help.to_owned()));
        }
    }
    notes
}

/// The end of a summary's line.
pub fn count_in_words(skipped: &[SkippedFile]) -> String {
    if skipped.is_empty() { String::new() } else { format!("; skipped {}", counted(skipped.len(), "other file")) }
}

/// A line for each file.
#[cfg(feature = "cli")]
pub fn listing(skipped: &[SkippedFile]) -> String {
    let line = |it: &SkippedFile| {
        format!("{}: skipped, {}\n", crate::base::characters::printable(&it.file), it.reason.words())
    };
    skipped.iter().map(line).collect()
}
