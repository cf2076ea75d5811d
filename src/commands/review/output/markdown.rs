//! One comment for a pull request: the verdict first, and the details folded.

use super::words::{self, Entry};
use crate::base::characters::printable;
use crate::base::number::counted;
use crate::commands::compare;
use crate::commands::review::report::Review;
use crate::render::columns::Length;
use crate::render::markdown::{code_block, with_code};

/// GitHub takes 65,536 characters. The sections' shares, in bytes, leave room for the rest.
const ROOM_FOR_CHANGES: usize = 20_000;
const ROOM_FOR_SERIES: usize = 12_000;
const ROOM_FOR_A_LIST: usize = 5000;
const LONGEST_SENTENCE: usize = 1000;
/// So many changes are shown unfolded.
const MOST_UNFOLDED: usize = 5;
const MOST_INPUT_SERIES: usize = 12;

fn sentence(text: &str) -> String {
    let mut kept: String = text.chars().take(LONGEST_SENTENCE).collect();
    loop {
        let written = with_code(&kept);
        if written.len() <= 2 * LONGEST_SENTENCE {
            return if kept.len() < text.len() { written + "…" } else { written };
        }
        kept = kept.chars().take(kept.chars().count() / 2).collect();
    }
}

/// As many of `items` as fit in `room`, and how many more there are.
fn fitting(items: impl ExactSizeIterator<Item = String>, room: usize) -> String {
    let all = items.len();
    let mut text = String::new();
    for (place, item) in items.enumerate() {
        if text.len() + item.len() > room {
            return format!("{text}- and {} more, which the JSON lists\n", all - place);
        }
        text += &item;
    }
    text
}

fn list(texts: &[String]) -> String {
    fitting(texts.iter().map(|text| format!("- {}\n", sentence(text))), ROOM_FOR_A_LIST)
}

fn folded(summary: &str, body: &str) -> String {
    format!("<details><summary>{summary}</summary>\n\n{body}\n</details>\n")
}

fn item(entry: &Entry<'_>) -> String {
    let below: String = entry.lines().iter().map(|line| format!("  - {}\n", sentence(line))).collect();
    format!("- {}\n{below}", sentence(&entry.title))
}

/// The series of the examples, as a test file has them.
fn example_series(entries: &[Entry<'_>]) -> Option<String> {
    let mut text = String::new();
    for example in entries.iter().filter_map(|entry| entry.first.example.as_ref()) {
        let series = example.input_series.iter().map(|it| format!("  {}  {}\n", it.series, it.values));
        let own = format!("{}, a sample every {}:\n{}", example.rule, example.interval, series.collect::<String>());
        if example.input_series.len() <= MOST_INPUT_SERIES && text.len() + own.len() <= ROOM_FOR_A_LIST / 2 {
            text.extend(own.lines().map(|line| format!("{}\n", printable(line))));
        }
    }
    (!text.is_empty() && code_block(&text).len() <= ROOM_FOR_A_LIST)
        .then(|| folded("The series of the examples", &code_block(&text)))
}

pub fn markdown(review: &Review) -> String {
    let mut blocks = vec![format!("### {}\n", words::verdict(review)), sentence(&words::summary(review)) + "\n"];
    blocks.push(list(&review.breaks.iter().map(words::of_break).collect::<Vec<_>>()));

    let entries = words::entries(review, true);
    let (first, rest) = entries.split_at(entries.len().min(MOST_UNFOLDED));
    if !first.is_empty() {
        blocks.push(format!("**What changes**\n\n{}", fitting(first.iter().map(item), ROOM_FOR_CHANGES / 2)));
    }
    if !rest.is_empty() {
        blocks.push(folded(&counted(rest.len(), "more change"), &fitting(rest.iter().map(item), ROOM_FOR_CHANGES / 2)));
    }
    blocks.extend(words::unnoticed(review).map(|text| sentence(&text) + "\n"));
    if !review.fragile.is_empty() {
        blocks.push(format!("**More fragile,** as `burnlatch drill` shows\n\n{}", list(&words::fragilities(review))));
    }
    let reroutings = words::reroutings(review);
    if !reroutings.is_empty() {
        blocks.push(format!("**Who is told**\n\n{}", list(&reroutings)));
    }
    if let Some(comparison) = &review.comparison {
        blocks.push(format!("**On the series:** {}.\n", sentence(&comparison.headline())));
        let whole = compare::output::markdown(comparison, Length::Bounded);
        let lines: Vec<_> = whole.lines().skip(1).map(|line| format!("{line}\n")).collect();
        if lines.iter().any(|line| !line.trim().is_empty()) {
            blocks.push(folded("The firings that differ", &fitting(lines.into_iter(), ROOM_FOR_SERIES)));
        }
    }
    if !review.findings.is_empty() {
        let findings: Vec<_> = review.findings.iter().map(words::of_finding).collect();
        blocks.push(folded(&counted(findings.len(), "new finding"), &list(&findings)));
    }
    blocks.extend(example_series(&entries));
    if !review.notes.is_empty() {
        blocks.push(folded(
            &counted(review.notes.len(), "note"),
            &fitting(review.notes.iter().map(|it| format!("- {}\n", sentence(it))), ROOM_FOR_A_LIST / 2),
        ));
    }
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n")
}
