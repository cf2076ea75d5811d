//! A server's own rules, as files.

use serde::{Deserialize, Serialize};

use crate::base::diagnostic::{Diagnostic, Level, Source};
use crate::model::rules::{LoadOptions, RuleSet, load_file};

/// One of a server's rule files, rebuilt from what its API says.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RuleText {
    pub name: String,
    pub yaml: String,
}

impl RuleText {
    pub fn source(&self) -> Source {
        Source::new(&self.name, &self.yaml)
    }

    /// The user cannot mend a rule that only the server can read, so it is left out with a warning.
    pub fn load_all(texts: &[Self]) -> RuleSet {
        let options = LoadOptions::lenient();
        let mut rules = RuleSet { features: options.features, is_from_server: true, ..RuleSet::default() };
        for text in texts {
            let (file, errors) = load_file(text.source(), &options);
            rules.files.push(file);
            for error in errors {
                let message = format!("a rule of the server is left out: {}", error.message);
                rules.remarks.push(Diagnostic { level: Level::Warning, message, ..error });
            }
        }
        rules
    }
}
