//! Loads the rules that a command is to run.

use std::path::PathBuf;

use super::{files, terminal};
use crate::base::diagnostic::{Diagnostic, InputError};
use crate::model::rules::{LoadOptions, RuleFile, RuleSet};

/// Also tells the user of what is skipped or not applied.
pub fn load(paths: &[PathBuf], options: &LoadOptions) -> Result<RuleSet, InputError> {
    let rules = RuleSet::from_sources(files::read_sources(paths, &["groups"]), options)?;
    terminal::diagnose(&rules.warnings());
    for file in &rules.files {
        terminal::diagnose(lack_of_rules(file).as_slice());
    }
    Ok(rules)
}

/// What is piped in is a whole chart or overlay, and many rightly have no rules.
pub fn lack_of_rules(file: &RuleFile) -> Option<Diagnostic> {
    if file.source.name == files::STDIN_NAME { None } else { file.lack_of_rules() }
}
