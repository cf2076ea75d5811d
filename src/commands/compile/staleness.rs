//! Whether a committed file is still what its source compiles to.

use std::path::Path;

use super::file::Compiled;
use crate::base::diagnostic::InputError;
use crate::base::diff;
use crate::input::text;
use crate::model::rules::looks_like_rules;

impl Compiled {
    /// A unified diff from the file at `path` to this text, or `None` if a server would read the same from both.
    pub fn difference_from(&self, path: impl AsRef<Path>) -> Result<Option<String>, InputError> {
        let source = text::read(path.as_ref())?;
        let committed = source.text.replace("\r\n", "\n");
        if committed == self.text || documents(&committed).is_some_and(|old| Some(old) == documents(&self.text)) {
            return Ok(None);
        }
        if source.has_secrets() && !looks_like_rules(&committed) {
            return Err(InputError::new(format!("{} is not a rule file, and seems to hold secrets", source.name)));
        }
        Ok(Some(diff::unified(&source.name, &committed, "compiled", &self.text)))
    }
}

/// What a server reads, without comments and layout.
fn documents(yaml: &str) -> Option<Vec<serde_yaml::Value>> {
    serde_yaml::Deserializer::from_str(yaml).map(|document| serde::Deserialize::deserialize(document).ok()).collect()
}
