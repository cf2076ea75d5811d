use super::words;
use crate::base::number::counted;
use crate::base::option_name::OptionName;
use crate::commands::compare;
use crate::commands::review::report::Review;
use crate::render::columns::{Length, wrap};
use crate::render::style::{BAD, BOLD, paint, section};

const MOST_LISTED: usize = 25;

/// Each item is its first line, and then the lines that are set in below that.
fn list(items: Vec<Vec<String>>, noun: &str, length: Length) -> Vec<String> {
    let shown = items.len().min(length.at_most(MOST_LISTED));
    let mut lines = Vec::new();
    for item in &items[..shown] {
        for (place, text) in item.iter().enumerate() {
            lines.extend(wrap(if place == 0 { "- " } else { "    " }, text, usize::MAX));
        }
    }
    if shown < items.len() {
        lines.push(format!(
            "and {}; {} lists them",
            counted(items.len() - shown, &format!("more {noun}")),
            OptionName::Details
        ));
    }
    lines
}

fn alone(texts: impl IntoIterator<Item = String>) -> Vec<Vec<String>> {
    texts.into_iter().map(|text| vec![text]).collect()
}

pub fn text(review: &Review, length: Length) -> String {
    let mut head = paint(if review.breaks.is_empty() { BOLD } else { BAD }, words::verdict(review)) + "\n";
    let data = review.comparison.as_ref().map(|comparison| format!("On the series: {}.", comparison.headline()));
    for sentence in [words::summary(review)].into_iter().chain(words::unnoticed(review)).chain(data) {
        head.extend(wrap("", &sentence, usize::MAX).into_iter().map(|line| line + "\n"));
    }
    let entries = words::entries(review, length != Length::Whole);
    let changes = entries.iter().map(|entry| [vec![entry.title.clone()], entry.lines()].concat()).collect();
    let mut sections = vec![head];
    sections.extend(section("What fails", list(alone(review.breaks.iter().map(words::of_break)), "failure", length)));
    sections.extend(section("What changes", list(changes, "change", length)));
    sections
        .extend(section("More fragile, as `drill` shows", list(alone(words::fragilities(review)), "fault", length)));
    sections.extend(section("Who is told", list(alone(words::reroutings(review)), "rerouting", length)));
    sections
        .extend(section("New findings", list(alone(review.findings.iter().map(words::of_finding)), "finding", length)));
    sections.extend(review.comparison.as_ref().map(|comparison| compare::output::text(comparison, length)));
    sections.extend(section("Notes", list(alone(review.notes.clone()), "note", length)));
    sections.join("\n")
}
