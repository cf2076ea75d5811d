//! What became of the mutants, as text, as JSON and as findings.

use std::collections::BTreeMap;

use serde::Serialize;

use super::outcome::{Fate, MutatedRule, Mutation, Remedy, Tested};
use super::siblings::folded;
use crate::base::characters::printable;
use crate::base::diagnostic::Diagnostic;
use crate::base::number::{counted, out_of, rounded};
use crate::render::style::{BAD, BOLD, CAUTION, DIM, GOOD, paint};
use crate::render::words::some_names;
use crate::search::mutants::Mutant;

#[derive(Serialize)]
pub struct MutationJson<'a> {
    killed_percent: f64,
    mutants: Vec<MutantJson<'a>>,
}

#[derive(Serialize)]
struct MutantJson<'a> {
    rule: &'a str,
    file: &'a str,
    line: usize,
    change: &'a str,
    outcome: &'static str,
    diff: String,
    killing_case: Option<CaseJson<'a>>,
}

#[derive(Serialize)]
struct CaseJson<'a> {
    add: &'a str,
    yaml: &'a str,
}

impl Mutation {
    /// The report as text. It ends with the count, because the end is what stays on the screen.
    pub fn text(&self) -> String {
        let mut out = String::new();
        let folded = folded(&self.0);
        for (place, rule) in self.0.iter().enumerate() {
            let shown: BTreeMap<_, _> = folded
                .range((place, 0)..(place + 1, 0))
                .map(|((_, mutant), siblings)| (*mutant, &siblings[..]))
                .collect();
            if !shown.is_empty() {
                out += &rule.survivors_text(&shown);
            }
        }
        let untested: Vec<_> = self.0.iter().filter(|rule| rule.fates.contains(&Fate::Untested)).collect();
        if !untested.is_empty() {
            out += &format!("{}\n", paint(BOLD, "Untested"));
            for rule in untested {
                let why =
                    if rule.tested == Tested::Never { "never tested" } else { "its test fails, and so kills nothing" };
                out += &format!("  {}  {}  ({})\n", printable(&rule.name), paint(BAD, why), rule.place());
            }
            out.push('\n');
        }
        let headline = format!(
            "Mutants: {} of {} killed ({}%), {} survived, {} untested",
            self.count(Fate::Killed),
            self.total(),
            rounded(self.percent(), 3),
            self.count(Fate::Survived),
            self.count(Fate::Untested)
        );
        out + &paint(BOLD, headline) + "\n"
    }

    pub fn json(&self) -> MutationJson<'_> {
        let mut mutants = Vec::new();
        for rule in &self.0 {
            for (place, (mutant, fate)) in rule.mutants.iter().zip(&rule.fates).enumerate() {
                mutants.push(MutantJson {
                    rule: &rule.name,
                    file: mutant.file(),
                    line: mutant.line(),
                    change: &mutant.change,
                    outcome: fate.word(),
                    diff: mutant.diff().join("\n"),
                    killing_case: rule.remedy_for(place).map(|it| CaseJson { add: &it.place, yaml: &it.yaml }),
                });
            }
        }
        MutationJson { killed_percent: self.percent(), mutants }
    }

    /// A warning at the line of each survivor.
    pub fn warnings(&self) -> Vec<Diagnostic> {
        let mut warnings = Vec::new();
        for rule in &self.0 {
            for place in rule.survivors() {
                let mutant = &rule.mutants[place];
                let message = format!("no test of {} notices this change: {}", rule.name, mutant.change);
                let help = rule.remedy_for(place).map(|remedy| format!("add {}:\n{}", remedy.place, remedy.yaml));
                warnings.push(Diagnostic::warning(message).at(mutant.location()).with_help(help));
            }
        }
        warnings
    }
}

impl MutatedRule {
    fn place(&self) -> String {
        format!("{}:{}", printable(&self.location.source.name), self.location.position().0)
    }

    fn survivors(&self) -> Vec<usize> {
        (0..self.fates.len()).filter(|place| self.fates[*place] == Fate::Survived).collect()
    }

    fn remedy_for(&self, place: usize) -> Option<&Remedy> {
        self.remedies.iter().find(|remedy| remedy.kills.contains(&place))
    }

    /// `shown` has the survivors that no earlier sibling stands for, each with the siblings that it stands for.
    fn survivors_text(&self, shown: &BTreeMap<usize, &[&MutatedRule]>) -> String {
        let text_of = |place: &usize| survivor_text(&self.mutants[*place], shown[place]);
        let mut survivors: Vec<_> = shown.keys().copied().collect();
        let count = format!("{} survived", out_of(self.survivors().len(), self.mutants.len(), "mutant"));
        let mut out =
            format!("{}: {}  ({})\n\n", paint(BOLD, printable(&self.name)), paint(CAUTION, count), self.place());
        for Remedy { kills, place, yaml } in &self.remedies {
            let kills: Vec<_> = kills.iter().filter(|place| shown.contains_key(place)).collect();
            if kills.is_empty() {
                continue;
            }
            out.extend(kills.iter().copied().map(text_of));
            out += &format!("  To kill {}, add {}:\n", if kills.len() == 1 { "it" } else { "these" }, printable(place));
            out.extend(yaml.lines().map(|line| format!("    {}\n", paint(DIM, printable(line)))));
            out.push('\n');
        }
        survivors.retain(|place| self.remedy_for(*place).is_none());
        if !survivors.is_empty() {
            out.extend(survivors.iter().map(text_of));
            let which = if survivors.len() == 1 { "this one" } else { "these" };
            out += &format!(
                "  No series were found that tell the rule from {which}: it takes a longer or an odder test, or the change does not matter.\n\n"
            );
        }
        out
    }
}

fn survivor_text(mutant: &Mutant, siblings: &[&MutatedRule]) -> String {
    let mut out = format!("  {}:{}: {}\n", printable(mutant.file()), mutant.line(), printable(&mutant.change));
    for line in mutant.diff() {
        out += &format!("    {}\n", paint(if line.starts_with('-') { BAD } else { GOOD }, printable(&line)));
    }
    if !siblings.is_empty() {
        let places: Vec<_> = siblings.iter().map(|rule| rule.place()).collect();
        let places = some_names(places.iter().map(String::as_str));
        out += &format!("    The same change survives in {}: {places}\n", counted(siblings.len(), "sibling rule"));
    }
    out
}
