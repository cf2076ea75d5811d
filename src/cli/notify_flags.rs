//! The flags with which a replay works out who is notified.

use std::path::{Path, PathBuf};

use super::flags::ExternalLabelFlag;
use crate::diagnostic::InputError;
use crate::notify::Alertmanager;
use crate::series::ReadOptions;

#[derive(clap::Args)]
#[command(next_help_heading = "Notifications")]
pub struct NotifyFlags {
    /// Work out who is notified, by this alertmanager.yml. No receiver is contacted
    #[arg(long, value_name = "FILE")]
    alertmanager: Option<PathBuf>,
    /// Also notify by this older configuration, and show only what differs
    #[arg(long, value_name = "FILE", requires = "alertmanager", conflicts_with_all = ["explain", "emit_test"])]
    against_alertmanager: Option<PathBuf>,
    /// What `amtool silence query -o json` prints, or the same in YAML. May repeat
    #[arg(long, value_name = "FILE", requires = "alertmanager")]
    silences: Vec<PathBuf>,
    #[command(flatten)]
    pub external: ExternalLabelFlag,
}

impl NotifyFlags {
    pub fn has_old(&self) -> bool {
        self.against_alertmanager.is_some()
    }

    pub fn current(&self, reading: &ReadOptions) -> Result<Option<Alertmanager>, InputError> {
        self.alertmanager.as_deref().map(|path| self.load(path, reading)).transpose()
    }

    pub fn old(&self, reading: &ReadOptions) -> Result<Option<Alertmanager>, InputError> {
        self.against_alertmanager.as_deref().map(|path| self.load(path, reading)).transpose()
    }

    fn load(&self, path: &Path, reading: &ReadOptions) -> Result<Alertmanager, InputError> {
        let mut alertmanager = Alertmanager::load(path)?;
        for silences in &self.silences {
            alertmanager.load_silences(silences, reading)?;
        }
        Ok(alertmanager)
    }

    pub fn inputs(&self) -> impl Iterator<Item = &PathBuf> {
        self.alertmanager.iter().chain(&self.against_alertmanager).chain(&self.silences)
    }
}
