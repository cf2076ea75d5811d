//! The flags with which a replay works out who is notified.

use std::path::{Path, PathBuf};

use super::flags::ExternalLabelFlag;
use crate::base::diagnostic::InputError;
use crate::commands::replay::ReplayOptions;
use crate::input::series::ReadOptions;
use crate::run::notify::Alertmanager;

#[derive(clap::Args)]
#[command(next_help_heading = "Notifications")]
pub struct NotifyFlags {
    /// Work out who is notified, by this alertmanager.yml. No receiver is contacted
    #[arg(long, value_name = "FILE")]
    alertmanager: Option<PathBuf>,
    /// What `amtool silence query -o json` prints, or the same in YAML. May repeat
    #[arg(long, value_name = "FILE", requires = "alertmanager")]
    silences: Vec<PathBuf>,
    #[command(flatten)]
    external: ExternalLabelFlag,
}

impl NotifyFlags {
    pub fn apply(&self, reading: &ReadOptions, options: &mut ReplayOptions) -> Result<(), InputError> {
        options.external_labels = self.external.labels();
        options.alertmanager = self.alertmanager.as_deref().map(|path| self.load(path, reading)).transpose()?;
        Ok(())
    }

    /// A configuration, with the silences.
    pub fn load(&self, path: &Path, reading: &ReadOptions) -> Result<Alertmanager, InputError> {
        let mut alertmanager = Alertmanager::load(path)?;
        for silences in &self.silences {
            alertmanager.load_silences(silences, reading)?;
        }
        Ok(alertmanager)
    }

    pub fn inputs(&self) -> impl Iterator<Item = &PathBuf> {
        self.alertmanager.iter().chain(&self.silences)
    }
}
