//! The part of `check` that looks at Alertmanager's configuration.

use std::path::Path;

use crate::base::diagnostic::Level;
use crate::base::labels::Labels;
use crate::commands::check::output::{Contents, FileReport, Report};
use crate::commands::check::{Linting, Routing};
use crate::model::rules::RuleFile;
use crate::run::notify::Alertmanager;

/// `report` is that of `files`.
pub fn add(path: &Path, external: &Labels, files: &[RuleFile], linting: &Linting, report: &mut Report) {
    let name = path.display().to_string();
    let alertmanager = match Alertmanager::load(path) {
        Ok(alertmanager) => alertmanager,
        Err(error) => return report.files.push(FileReport::unreadable(name, error.0)),
    };
    let mut routing = Routing::new(&alertmanager, files, external);
    routing.knows_alerts &= report.count(Level::Error) == 0;
    let config = routing.config;
    let contents = Contents::Alertmanager {
        routes: config.routes.len(),
        receivers: config.receivers.len(),
        inhibitions: config.inhibit_rules.len(),
    };
    report.files.push(FileReport { name, contents, diagnostics: Vec::new() });
    for found in linting.run_on_routing(&routing, files) {
        report.add(found);
    }
    report.destinations = Some(routing.destinations());
}
