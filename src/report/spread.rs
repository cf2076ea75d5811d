//! Sums up the names and labels of several instances.

use std::collections::{BTreeMap, BTreeSet};

use super::columns::Length;
use crate::labels::{LabelName, Labels, Quoted};
use crate::replay::episodes::is_severity;

const MOST_VALUES: usize = 12;
/// Of a label's values together.
const MOST_CHARACTERS: usize = 130;
const MOST_NAMES: usize = 3;

#[derive(Default)]
struct Seen<'a> {
    sets: usize,
    values: BTreeSet<&'a str>,
}

/// `region=us service=auth|cart`: what all share comes first. Severities are left to the caller.
pub fn labels<'a>(sets: impl IntoIterator<Item = &'a Labels>, length: Length) -> String {
    let mut by_name = BTreeMap::<&str, Seen<'_>>::new();
    for (name, value) in sets.into_iter().flat_map(Labels::iter).filter(|(name, _)| !is_severity(name)) {
        let seen = by_name.entry(name).or_default();
        seen.sets += 1;
        seen.values.insert(value);
    }
    let mut in_order: Vec<_> = by_name.into_iter().collect();
    in_order.sort_by_key(|(_, seen)| (std::cmp::Reverse(seen.sets), seen.values.len()));
    let label = |(name, seen): &(&str, Seen<'_>)| format!("{}={}", LabelName(name), values(&seen.values, length));
    in_order.iter().map(label).collect::<Vec<_>>().join(" ")
}

fn values(all: &BTreeSet<&str>, length: Length) -> String {
    let mut listed = Vec::new();
    let mut characters = 0;
    for value in all.iter().take(length.at_most(MOST_VALUES)) {
        characters += value.len() + 1;
        if !listed.is_empty() && characters > length.at_most(MOST_CHARACTERS) {
            break;
        }
        let is_plain = value.chars().all(|c| c.is_alphanumeric() || "-_.:/".contains(c));
        listed.push(if is_plain { (*value).to_owned() } else { Quoted(value).to_string() });
    }
    if listed.len() < all.len() {
        listed.push(format!("({} more)", all.len() - listed.len()));
    }
    listed.join("|")
}

/// Each once, in the order given.
pub fn names<'a>(all: impl IntoIterator<Item = &'a str>, length: Length) -> String {
    let mut seen = BTreeSet::new();
    let mut distinct: Vec<_> = all.into_iter().filter(|name| seen.insert(*name)).collect();
    if distinct.len() <= length.at_most(MOST_NAMES + 1) {
        return distinct.join(", ");
    }
    let others = distinct.split_off(MOST_NAMES);
    format!("{} and {} more", distinct.join(", "), others.len())
}

/// An instance's `severity`.
pub fn severity(labels: &Labels) -> Option<&str> {
    labels.get("severity").or_else(|| labels.iter().find(|(name, _)| is_severity(name)).map(|(_, value)| value))
}

/// Sorts the gravest first. What is not known goes between the usual grave and the usual mild ones.
pub fn severity_order(severity: Option<&str>) -> (usize, Option<&str>) {
    const USUAL: [&str; 9] = ["page", "critical", "error", "high", "", "warning", "ticket", "low", "info"];
    let rank = |word: &str| USUAL.iter().position(|usual| usual.eq_ignore_ascii_case(word));
    (severity.and_then(|word| rank(word).or(rank(""))).unwrap_or(USUAL.len()), severity)
}

/// `2 page, 1 ticket`, or nothing if none has a severity.
pub fn severity_counts<'a>(counts: impl IntoIterator<Item = (&'a Labels, usize)>) -> Option<String> {
    let mut totals = BTreeMap::<_, usize>::new();
    for (labels, count) in counts.into_iter().filter(|(_, count)| *count > 0) {
        *totals.entry(severity_order(severity(labels))).or_default() += count;
    }
    totals.keys().any(|(_, severity)| severity.is_some()).then(|| {
        let parts = totals.iter().map(|((_, word), count)| format!("{count} {}", word.unwrap_or("without severity")));
        parts.collect::<Vec<_>>().join(", ")
    })
}
