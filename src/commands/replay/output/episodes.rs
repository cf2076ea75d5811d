//! What happened, an episode to a line or two.

use super::causes;
use super::spread;
use crate::base::labels::Labels;
use crate::base::number::counted;
use crate::base::time::Duration;
use crate::commands::replay::Report;
use crate::commands::replay::episodes::{Digest, Episode, Member};
use crate::render::columns::{Length, padded, width, wrap};
use crate::render::style::section;
use crate::render::times::{TimeFormat, rough};
use crate::render::words;

/// Among more episodes than this, the brief ones are summed up.
const FEW: usize = 12;
const BRIEF: Duration = Duration::minutes(10);
const LINES_EACH: usize = 3;
/// For the title, and what is said of those left out.
const LINES_BESIDES: usize = 1 + 2 * LINES_EACH;

fn is_brief(episode: &Episode<'_>) -> bool {
    matches!(&episode.members[..], [only] if only.firing.ended.is_some()) && episode.period.length() <= BRIEF
}

fn is_doubtful(episode: &Episode<'_>) -> bool {
    episode.members.iter().all(|member| member.doubt.is_some())
}

/// `FastBurn, SlowBurn  region=us service=auth|cart`
fn who<'a>(members: impl Iterator<Item = &'a Member<'a>> + Clone, length: Length) -> String {
    let mut gravest_first: Vec<_> = members.clone().map(|member| member.instance).collect();
    gravest_first.sort_by_key(|instance| spread::severity_order(spread::severity(&instance.summary.labels)));
    // The severities and the labels tell apart the other alerts of the same name.
    let titles: Vec<_> = gravest_first.iter().map(|it| causes::instance_name(it.alert, &Labels::default())).collect();
    let names = spread::names(titles.iter().map(String::as_str), length);
    format!("{names}  {}", spread::labels(members.map(|member| &member.instance.summary.labels), length))
}

/// `2 page, 1 ticket`
fn count(episode: &Episode<'_>) -> String {
    let labels = episode.members.iter().map(|member| (&member.instance.summary.labels, 1));
    spread::severity_counts(labels).unwrap_or_else(|| counted(episode.members.len(), "firing"))
}

fn remarks(episode: &Episode<'_>, report: &Report) -> Vec<String> {
    let mut remarks = Vec::new();
    let doubts: Vec<_> = episode.members.iter().filter_map(|member| member.doubt).collect();
    match doubts[..] {
        [] => {}
        [first, ..] if is_doubtful(episode) => remarks.push(format!("doubtful: {}", words::doubt(first))),
        [..] => remarks.push(format!("{} doubtful", doubts.len())),
    }
    if episode.period.from == report.from && episode.members.iter().any(|it| it.instance.summary.began_earlier()) {
        remarks.push("began earlier".to_owned());
    }
    if episode.members.iter().any(|member| member.firing.ended.is_none()) {
        remarks.push("not over".to_owned());
    }
    remarks
}

fn lines(episode: &Episode<'_>, report: &Report, times: TimeFormat, length: Length) -> Vec<String> {
    let start = times.show(episode.period.from);
    let head = format!("{}  {:>6}  ", padded(&start, width(&times.show(report.to))), rough(episode.period.length()));
    let mut text = count(episode);
    let remarks = remarks(episode, report);
    if !remarks.is_empty() {
        text += &format!(" ({})", remarks.join("; "));
    }
    wrap(&head, &format!("{text}: {}", who(episode.members.iter(), length)), length.at_most(LINES_EACH))
}

fn left_out(episodes: &[&Episode<'_>], what: &str) -> Vec<String> {
    let Some(longest) = episodes.iter().map(|episode| episode.period.length()).max() else { return Vec::new() };
    let who = who(episodes.iter().flat_map(|episode| &episode.members), Length::Bounded);
    let bound = if episodes.len() == 1 { " of" } else { ", none over" };
    wrap("and ", &format!("{}{bound} {}: {who}", counted(episodes.len(), what), rough(longest)), LINES_EACH)
}

/// Lists the episodes with the most time firing, as many as fit in `most_lines`, in order of time.
pub fn text(
    digest: &Digest<'_>,
    report: &Report,
    times: TimeFormat,
    length: Length,
    most_lines: usize,
) -> Option<String> {
    let is_crowded = digest.episodes.len() > length.at_most(FEW);
    let (brief, mut ranked): (Vec<_>, Vec<_>) = digest.episodes.iter().partition(|it| is_crowded && is_brief(it));
    ranked.sort_by_cached_key(|episode| (is_doubtful(episode), std::cmp::Reverse(episode.weight())));
    let mut room = length.at_most(most_lines.saturating_sub(LINES_BESIDES));
    let mut listed = Vec::new();
    for episode in &ranked {
        let lines = lines(episode, report, times, length);
        let Some(left) = room.checked_sub(lines.len()) else { break };
        room = left;
        listed.push((episode.period.from, lines));
    }
    let smaller = left_out(&ranked[listed.len()..], "smaller episode");
    listed.sort_by_key(|(start, _)| *start);
    let lines = listed.into_iter().flat_map(|(_, lines)| lines).chain(smaller).chain(left_out(&brief, "lone firing"));
    let besides = if digest.chronic.is_empty() { "" } else { ", chronic instances aside" };
    section(&format!("Episodes: firings that overlap in time{besides}"), lines)
}
