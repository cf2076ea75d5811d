//! The part of `check` that looks at real series.

use std::path::PathBuf;

use super::exit::Stop;
use super::flags::positive_duration;
use super::series_flags::{SeriesFlags, time_flag};
use super::server_flags::ConnectionFlags;
use crate::base::diagnostic::{Diagnostic, InputError, Level};
use crate::base::period::Period;
use crate::base::time::{Duration, Timestamp};
use crate::commands::check::output::Report;
use crate::commands::check::{Evidence, Linting};
use crate::model::rules::{Group, RuleFile};
use crate::syntax::promql::Selector;

#[derive(clap::Args)]
pub struct DataFlags {
    #[command(flatten)]
    series: SeriesFlags,
    #[command(flatten)]
    server: ConnectionFlags,
    /// How far back to look on the server for a metric or a label
    #[arg(long, value_name = "DURATION", default_value = "7d", value_parser = positive_duration)]
    history: Duration,
    /// Judge the server as of this time [default: now]
    #[arg(long, value_name = "TIME", requires = "prometheus")]
    at: Option<String>,
}

impl DataFlags {
    pub fn are_given(&self) -> bool {
        !self.series.series.is_empty() || self.server.is_given()
    }

    pub fn inputs(&self) -> Vec<PathBuf> {
        self.series.inputs().into_iter().chain(self.server.inputs().cloned()).collect()
    }

    /// `report` is that of `files`.
    pub fn check(&self, files: &[RuleFile], linting: &Linting, report: &mut Report) -> Result<(), Stop> {
        let reading = self.series.options()?;
        let queries: Vec<_> = files.iter().flat_map(|file| &file.groups).flat_map(Group::queries).collect();
        let mut judge = |evidence: Evidence<'_>| -> Result<(), Stop> {
            let found = linting.run_on_data(files, &evidence);
            for diagnostic in found.into_iter().chain(evidence.finish()?) {
                report.add(diagnostic);
            }
            Ok(())
        };
        if let Some(server) = self.server.server()? {
            let now = || Timestamp::from_millis(chrono::Utc::now().timestamp_millis());
            let to = time_flag("--at", self.at.as_deref(), &reading)?.unwrap_or_else(now);
            let mut metrics: Vec<_> =
                queries.iter().flat_map(|it| it.selectors()).filter_map(Selector::metric_name).collect();
            metrics.dedup();
            return judge(Evidence::of_server(
                &server,
                Period { from: to - self.history, to },
                reading.zone(),
                &metrics,
            ));
        }
        let series = self.series.read(&reading, queries.iter().cloned())?;
        let (from, to) = series.span.ok_or_else(|| InputError::new("the series have no samples"))?;
        judge(Evidence::of_files(&series.store, Period { from, to }, reading.zone()))?;
        report.remarks.extend(series.notes.iter().map(|note| Diagnostic::new(Level::Note, note)));
        Ok(())
    }
}
