//! What the page's script is given of a score.

use serde::Serialize;

use crate::base::characters::printable_text;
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
#[serde(rename_all = "camelCase")]
struct PageIncident {
    from: i64,
    to: i64,
    labels: Labels,
    name: String,
    outcome: &'static str,
    /// The outcome with the old rules, or the same again if there are none.
    was: &'static str,
    why_not_told: Option<String>,
    cells: Vec<String>,
}

impl PageScore {
    /// To show one score, pass its report twice.
    pub fn of(old: &Report, new: &Report) -> Option<Self> {
        let times = new.time_format();
        let (old, new) = old.score.as_ref().zip(new.score.as_ref())?;
        let mut rows = score::rows(old, new, times, Length::Whole).into_iter();
        let header = rows.next().unwrap_or_default();
        let mut incidents = Vec::new();
        for ((before, incident), cells) in old.incidents.iter().zip(&new.incidents).zip(rows) {
            incidents.push(PageIncident {
                from: incident.start.millis(),
                to: incident.end.millis(),
                labels: incident.labels.clone(),
                name: printable_text(&incident.name),
                outcome: score::outcome(incident.outcome),
                was: score::outcome(before.outcome),
                why_not_told: incident.not_told_because.as_ref().map(|why| printable_text(why)),
                cells,
            });
        }
        Some(Self { headline: score::headline(old, new), totals: score::totals(old, new), header, incidents })
    }
}
