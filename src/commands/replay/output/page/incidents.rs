//! What the page's script is given of a score.

use serde::Serialize;

use crate::base::labels::Labels;
use crate::commands::replay::Report;
use crate::commands::replay::output::score;
use crate::render::columns::Length;

#[derive(Serialize)]
pub struct PageScore {
    headline: String,
    totals: Vec<String>,
    /// The column titles of the table of incidents.
    header: Vec<String>,
    incidents: Vec<PageIncident>,
}

#[derive(Serialize)]
struct PageIncident {
    from: i64,
    to: i64,
    labels: Labels,
    outcome: &'static str,
    cells: Vec<String>,
}

impl PageScore {
    pub fn of(report: &Report) -> Option<Self> {
        let whole = report.score.as_ref()?;
        let mut rows = score::rows(whole, whole, report.time_format(), Length::Whole).into_iter();
        let header = rows.next().unwrap_or_default();
        let mut incidents = Vec::new();
        for (incident, cells) in whole.incidents.iter().zip(rows) {
            incidents.push(PageIncident {
                from: incident.start.millis(),
                to: incident.end.millis(),
                labels: incident.labels.clone(),
                outcome: score::outcome(incident.outcome),
                cells,
            });
        }
        Some(Self { headline: score::headline(whole, whole), totals: score::totals(whole, whole), header, incidents })
    }
}
