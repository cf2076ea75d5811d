//! A replay as Markdown, to be pasted into an incident review.

use std::cmp::Reverse;

use super::told::Hearings;
use super::{agreement, causes, headline, notifications, score, unseen};
use crate::base::number::counted;
use crate::base::option_name::OptionName;
use crate::base::time::Timestamp;
use crate::commands::replay::Report;
use crate::render::columns::Length;
use crate::render::markdown::{literal, markdown_table};
use crate::render::style::plain;
use crate::render::times::{TimeFormat, rough};

const MOST_FIRINGS: usize = 40;

fn list(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().map(|item| format!("- {}\n", literal(&item))).collect()
}

/// The terminal's lines as items. A line that is set in further than `margin` continues the one before.
fn items(lines: &str, margin: usize) -> Vec<String> {
    let mut items: Vec<String> = Vec::new();
    for line in plain(lines).lines() {
        match items.last_mut() {
            Some(last) if line.len() - line.trim_start().len() > margin => *last += &format!(" {}", line.trim()),
            Some(_) | None => items.push(line.trim().to_owned()),
        }
    }
    items
}

pub fn render(report: &Report, length: Length) -> String {
    let times = report.time_format();
    let mut blocks = vec![format!("### {} {}\n", headline::firings(report), literal(&times.whole_span()))];
    blocks.push(list(items(&agreement::lines(report, times, length), 0)));
    if let Some(it) = &report.score {
        blocks.push(format!("**{}**; {}.\n", score::headline(it, it), score::totals(it, it).join("; ")));
        blocks.extend([markdown_table(&score::rows(it, it, times, length)), list(score::not_told(it, length))]);
    }
    if let Some(headline) = notifications::headline(report) {
        blocks.push(format!("**{}**\n", literal(&headline)));
        blocks.push(markdown_table(&notifications::receiver_rows(&report.receivers, length)));
        blocks.push(list(notifications::remarks(report, length)));
    }
    blocks.extend(firings(report, times, length));
    blocks.push(format!("**{}**\n", unseen::TITLE));
    blocks.push(list(items(&unseen::text(report, times, length), 2).into_iter().skip(1)));
    if !report.notes.is_empty() {
        blocks.extend(["**Notes**\n".to_owned(), list(report.notes.iter().map(|note| note.message.clone()))]);
    }
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n")
}

/// A table of the longest firings, in order of time.
fn firings(report: &Report, times: TimeFormat, length: Length) -> Vec<String> {
    let mut all: Vec<_> =
        report.instances().flat_map(|it| it.summary.firings().into_iter().map(move |firing| (firing, it))).collect();
    if all.is_empty() {
        return Vec::new();
    }
    all.sort_by_key(|(firing, _)| Reverse(firing.period(report.to).length()));
    let left_out = all.split_off(all.len().min(length.at_most(MOST_FIRINGS)));
    all.sort_by_key(|(firing, _)| firing.began);
    let mut rows = vec![Vec::from(["alert", "began", "lasted"].map(str::to_owned))];
    rows[0].extend(report.notifications.as_ref().map(|_| "told".to_owned()));
    for (firing, it) in all {
        let lasted = rough(firing.period(report.to).length());
        let lasted = if firing.ended.is_some() { lasted } else { format!("{lasted}, not over") };
        let is_earlier = firing.began == report.from && it.summary.began_earlier();
        let began = if is_earlier { "earlier".to_owned() } else { times.show(firing.began) };
        let mut row = vec![causes::instance_name(it.alert, &it.summary.labels), began, lasted];
        if let Some(hearings) =
            Hearings::of(report, &report.as_sent(it.alert, it.summary), firing.period(Timestamp::MAX))
        {
            row.push(hearings.words(times));
        }
        rows.push(row);
    }
    let mut blocks = vec![markdown_table(&rows)];
    if !left_out.is_empty() {
        blocks.push(
            literal(&format!("And {}; {} lists them.", counted(left_out.len(), "shorter firing"), OptionName::Details))
                + "\n",
        );
    }
    blocks
}
