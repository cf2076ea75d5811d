//! How a replay compares with what the server did.

use super::headline;
use crate::base::characters::printable;
use crate::base::number::{counted, out_of};
use crate::base::period::Period;
use crate::base::time::Duration;
use crate::commands::replay::Report;
use crate::commands::replay::report::Difference;
use crate::render::columns::{Length, wrap};
use crate::render::style::{CAUTION, GOOD, paint};
use crate::render::times::{TimeFormat, rough};
use crate::render::words::named;

const MOST_DIFFERENCES: usize = 5;

/// Whether an outage cost no scrape, so that only its end is known.
pub fn is_instant(outage: Period) -> bool {
    outage.length() <= Duration::MILLISECOND
}

/// The lines that follow the report's first: what compiling would change, the outages, and the agreement with its differences.
pub fn lines(report: &Report, times: TimeFormat, length: Length) -> String {
    let mut lines = Vec::new();
    if let Some(sentence) = headline::when_compiled(report) {
        lines.extend(wrap("", &sentence, usize::MAX).into_iter().map(|line| paint(CAUTION, line)));
    }
    if let Some(longest) = report.outages.iter().max_by_key(|outage| outage.length()) {
        let when = format!("{} ({})", times.range(*longest), rough(longest.length()));
        let text = match report.outages.len() {
            _ if is_instant(*longest) => format!("The server started at {}.", times.show(longest.to)),
            1 => format!("The server was down from {when}, and evaluated nothing."),
            count => format!("The server was down {count} times, longest from {when}, and evaluated nothing then."),
        };
        lines.push(paint(CAUTION, text));
    }
    if let Some(agreement) = &report.agreement {
        let mut text = match (agreement.firings, agreement.same) {
            (0, _) => "The server had no firings either".to_owned(),
            (1, same) => format!("{same} of 1 firing agrees with the server"),
            (all, same) => format!("{} agree with the server", out_of(same, all, "firing")),
        };
        if agreement.alerts_not_compared > 0 {
            let others = counted(agreement.alerts_not_compared, "alert");
            if agreement.firings == 0 {
                text = "No firings to compare with the server".to_owned();
            }
            text += &format!(", leaving out {others} that it is not known to run as given");
        }
        lines.push(paint(if agreement.differences.is_empty() { GOOD } else { CAUTION }, text + "."));
        let listed = agreement.differences.len().min(length.at_most(MOST_DIFFERENCES));
        for difference in &agreement.differences[..listed] {
            lines.extend(wrap("  ", &printable(&describe(difference, times)), length.at_most(3)));
        }
        if listed < agreement.differences.len() {
            lines.push(format!("  and {}", counted(agreement.differences.len() - listed, "more difference")));
        }
    }
    lines.into_iter().map(|line| line + "\n").collect()
}

pub fn describe(Difference { alert, labels, server, replay, cause }: &Difference, times: TimeFormat) -> String {
    let times = times.also_showing(server.iter().chain(replay).flat_map(|period| [period.from, period.to]));
    let [server, replay] = [server, replay].map(|period| period.map(|period| times.range(period)));
    let what = match (server, replay) {
        (Some(server), Some(replay)) => format!("{server} on the server, and {replay} in the replay"),
        (Some(server), None) => format!("{server} only on the server"),
        (None, replay) => format!("{} only in the replay", replay.unwrap_or_default()),
    };
    format!("{}: {what}. Likely cause: {cause}.", named(alert, labels))
}
