//! What the test files that burnlatch writes have in common.

use std::path::Path;

use crate::base::diagnostic::InputError;
use crate::input::paths::relative_path;
use crate::model::rules::RuleSet;

/// The command that wrote a test file.
#[derive(Clone, Copy)]
pub enum Writer {
    Scaffold,
    Replay,
    Drill,
}

impl Writer {
    fn checksum_line(self) -> String {
        let name = match self {
            Self::Scaffold => "scaffold",
            Self::Replay => "replay",
            Self::Drill => "drill",
        };
        format!("\n# While this checksum holds, {name} takes the file for unedited and may replace it: ")
    }
}

fn checksum(text: &str) -> String {
    let mut sum = flate2::Crc::new();
    sum.update(text.as_bytes());
    format!("{:08x}", sum.sum())
}

/// `text` with a last line by which its writer knows that nobody has added to it.
pub fn sealed(text: &str, writer: Writer) -> String {
    format!("{text}{}{}\n", writer.checksum_line(), checksum(text))
}

/// Whether `text` is a file of this writer's, as it was written.
#[cfg(feature = "cli")]
pub fn is_unedited(text: &str, writer: Writer) -> bool {
    let Some((body, sum)) = text.rsplit_once(&writer.checksum_line()) else { return false };
    sum.trim_end() == checksum(body)
}

/// `path` as the test file at `test` has to spell it. A test without a path lies in the current directory.
pub fn path_in_test(path: &Path, test: Option<&Path>) -> String {
    match test.and_then(Path::parent).filter(|folder| !folder.as_os_str().is_empty()) {
        Some(folder) => relative_path(path, folder).display().to_string(),
        None => path.display().to_string(),
    }
}

/// `rule_files` are patterns.
pub fn as_pattern(path: &str) -> String {
    path.chars().map(|c| if matches!(c, '*' | '?' | '[') { format!("[{c}]") } else { c.to_string() }).collect()
}

/// The paths of the rule files, as the test file at `test` has to spell them.
pub fn rule_files_in_test(rules: &RuleSet, test: Option<&Path>) -> Result<Vec<String>, InputError> {
    let mut paths = Vec::new();
    for file in &rules.files {
        let path = Path::new(&file.source.name);
        if !path.is_file() {
            let message = "a test names its rule files, so the rules cannot come from standard input or from memory";
            return Err(InputError::of_options(message));
        }
        if file.rule_count() > 0 {
            paths.push(path_in_test(path, test));
        }
    }
    Ok(paths)
}
