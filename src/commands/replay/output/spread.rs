//! Sums up the names and labels of several instances.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::labels::{ALERT_NAME, LabelName, Labels, Quoted};
use crate::base::number::grouped;
use crate::commands::replay::episodes::is_severity;
use crate::render::columns::Length;
pub use crate::render::words::names;

/// The most characters that the listed values of one label may take together.
const MOST_CHARACTERS: usize = 150;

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

/// Too many to list are only counted, since the first few in the alphabet say nothing.
fn values(all: &BTreeSet<&str>, length: Length) -> String {
    let characters: usize = all.iter().map(|value| value.len() + 1).sum();
    if all.len() > 1 && characters > length.at_most(MOST_CHARACTERS) {
        return format!("({} values)", grouped(all.len() as f64));
    }
    let written = |value: &&str| {
        let is_plain = value.chars().all(|c| c.is_alphanumeric() || "-_.:/".contains(c));
        if is_plain { (*value).to_owned() } else { Quoted(value).to_string() }
    };
    all.iter().map(written).collect::<Vec<_>>().join("|")
}

/// `FastBurn, SlowBurn  region=us service=auth|cart`, of label sets that have `alertname`.
pub fn alerts<'a>(sets: impl Iterator<Item = &'a Labels> + Clone, length: Length) -> String {
    let rest: Vec<_> = sets.clone().map(|set| set.without(ALERT_NAME)).collect();
    format!("{}  {}", names(sets.map(|set| set.value(ALERT_NAME)), length), labels(&rest, length)).trim_end().to_owned()
}

/// An instance's `severity`.
pub fn severity(labels: &Labels) -> Option<&str> {
    labels.get("severity").or_else(|| labels.iter().find(|(name, _)| is_severity(name)).map(|(_, value)| value))
}

/// A severity's rank, where 0 is the gravest. What is not known goes between the usual grave and the usual mild ones.
pub fn gravity(severity: &str) -> usize {
    const GRAVE: [&str; 2] = ["page critical emergency fatal disaster p0 p1", "error major high p2"];
    const MILD: [&str; 3] = ["warning warn", "ticket minor low", "info none"];
    let has_it = |words: &&str| words.split(' ').any(|word| word.eq_ignore_ascii_case(severity));
    let mild = MILD.iter().position(has_it).map(|place| GRAVE.len() + 1 + place);
    GRAVE.iter().position(has_it).or(mild).unwrap_or(GRAVE.len())
}

/// Sorts the gravest first, and what has no severity last.
pub fn severity_order(severity: Option<&str>) -> (usize, Option<&str>) {
    (severity.map_or(usize::MAX, gravity), severity)
}

/// Whether a severity is one of the usual ones that make a ticket, and wake nobody.
pub fn is_mild(severity: &str) -> bool {
    gravity(severity) >= gravity("warning")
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
