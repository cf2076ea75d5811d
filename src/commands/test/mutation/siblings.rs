//! Finds the survivors that are one change to sibling rules, such as those that a generator writes for each window.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::outcome::{Fate, MutatedRule};

/// A mutant, by the places of its rule and of itself.
pub type MutantPlace = (usize, usize);

/// Maps each survivor that is to be shown to the other rules in which the same change survives.
pub fn folded(rules: &[MutatedRule]) -> BTreeMap<MutantPlace, Vec<&MutatedRule>> {
    let mut shown: BTreeMap<MutantPlace, Vec<&MutatedRule>> = BTreeMap::new();
    let mut first_of_kind = FxHashMap::default();
    for (rule_place, rule) in rules.iter().enumerate().filter(|(_, rule)| rule.fates.contains(&Fate::Survived)) {
        let mut counts = FxHashMap::<String, usize>::default();
        for (place, (mutant, fate)) in rule.mutants.iter().zip(&rule.fates).enumerate() {
            // What is quoted at the end is shortened, and so cut at another place in each sibling.
            let kind = shape(
                mutant.change.split(" in `").next().and_then(|it| it.split(" before `").next()).unwrap_or_default(),
            );
            let kind = if kind.starts_with("condition ") { String::new() } else { kind };
            let count = counts.entry(kind.clone()).or_default();
            *count += 1;
            if *fate != Fate::Survived {
                continue;
            }
            let first = *first_of_kind.entry((&rule.shape, kind, *count)).or_insert((rule_place, place));
            let siblings = shown.entry(first).or_default();
            siblings.extend((first.0 != rule_place).then_some(rule));
        }
    }
    shown
}

/// The text without its numbers, durations and strings, which are what siblings differ in.
pub fn shape(text: &str) -> String {
    let mut kept = String::new();
    let mut letters = text.chars().peekable();
    while let Some(letter) = letters.next() {
        if letter.is_ascii_digit() {
            while letters.next_if(|it| it.is_ascii_digit() || ".smhdwy".contains(*it)).is_some() {}
        } else if letter == '"' {
            while let Some(inside) = letters.next().filter(|it| *it != '"') {
                letters.next_if(|_| inside == '\\');
            }
        } else {
            kept.push(letter);
        }
    }
    kept
}
