//! Compiles `latch.clear`. An element of `clear` releases each instance that has all of that element's labels. The
//! instance may have more labels.

use std::collections::BTreeSet;

use super::compose::{BUILD, ignoring, named};
use super::memory::{Helper, Memory};
use super::predicate::Predicate;
use super::refusal::Refusal;
use super::verdicts::Verdicts;
use crate::base::labels::{ALERT_NAME, MatchOp, Matcher};
use crate::model::analysis::{CopiedLabel, LabelOrigins, PossibleLabels, Presence, fixed_text};
use crate::model::rules::Rule;
use crate::syntax::promql::{Expr, Grouping, SetOp};

/// PromQL matches on a fixed list of labels, so each label that may be left out doubles the expression.
const MAX_OPTIONAL_LABELS: usize = 4;

/// How to treat one label when matching an instance with an element of `clear`.
#[derive(Clone, Copy, PartialEq)]
enum Treatment<'a> {
    /// No element of `clear` has the label.
    Ignore,
    /// Every instance has this value, so an element must have the same value or lack the label.
    Require(&'a str),
    /// Always compare the label, because an element lacks it only if the instance does too.
    Compare,
    /// Compare the label only for the elements that have it.
    CompareIfPresent,
}

struct Sides<'a> {
    rule: &'a Rule,
    alert: PossibleLabels,
    clear: PossibleLabels,
    /// For each arm of the alert's `or`, the labels that the arm and `clear` take from the same metric. The series of
    /// one metric have the same label names, so either both sides have such a label or neither does.
    shared: Vec<LabelOrigins>,
}

impl Sides<'_> {
    /// Whether the instance has the label from a template, so that only `ALERTS` knows its value.
    fn is_templated(&self, name: &str) -> bool {
        self.rule.label(name).is_some_and(|label| {
            let is_unchanged = CopiedLabel::of(label).is_some_and(|copy| copy.is_bare() && copy.source == name);
            fixed_text(label).is_none() && !is_unchanged
        })
    }

    fn treatment(&self, name: &str) -> Treatment<'_> {
        let in_clear = self.clear.get(name);
        if *in_clear == Presence::Absent {
            return Treatment::Ignore;
        }
        if name == ALERT_NAME {
            return Treatment::Require(&self.rule.name);
        }
        if let Some(value) = self.rule.label(name).and_then(fixed_text) {
            return Treatment::Require(value);
        }
        match self.alert.get(name) {
            _ if *in_clear >= Presence::Present => Treatment::Compare,
            _ if self.is_templated(name) => Treatment::CompareIfPresent,
            _ if self.shared.iter().all(|arm| arm.has(name)) => Treatment::Compare,
            Presence::Absent => Treatment::Compare,
            Presence::Is(value) => Treatment::Require(value),
            Presence::Possible | Presence::Expected | Presence::Present => Treatment::CompareIfPresent,
        }
    }

    /// The labels that need a treatment. Any others are compared, if `clear` can have others.
    fn names(&self) -> Result<BTreeSet<&str>, Refusal> {
        let mut names: BTreeSet<_> = self.clear.named().map(|(name, _)| name).collect();
        if !self.clear.is_open() {
            return Ok(names);
        }
        if self.alert.is_open() {
            for arm in &self.shared {
                names.extend(arm.exceptions().ok_or(Refusal::ClearLabels)?.iter().map(String::as_str));
            }
        }
        names.extend(self.alert.named().map(|(name, _)| name));
        names.extend(self.rule.labels.iter().map(|label| &*label.name));
        names.insert(ALERT_NAME);
        Ok(names)
    }
}

pub fn is_cleared(
    clear: &Expr,
    verdicts: &Verdicts<'_>,
    memory: &Memory<'_>,
    helpers: &mut Vec<Helper>,
) -> Result<Predicate, Refusal> {
    let facts = &verdicts.facts;
    let written = &facts.rule().expr.written;
    let shared = facts.label_origins_shared_by_each_arm(written, clear);
    let sides = Sides { rule: facts.rule(), alert: facts.labels(written), clear: facts.labels(clear), shared };
    let names = sides.names()?;
    let optional: Vec<_> =
        names.iter().copied().filter(|name| sides.treatment(name) == Treatment::CompareIfPresent).collect();
    if optional.len() > MAX_OPTIONAL_LABELS {
        return Err(Refusal::ClearLabels);
    }
    let helper = memory.names.of("clear");
    let mut is_helper_read = false;
    let mut alternatives = Vec::new();
    for left_out in subsets(&optional) {
        let clear_match = ClearMatch::new(&sides, &names, &left_out)?;
        let mut elements = clear.clone();
        if !clear_match.matchers.is_empty() {
            is_helper_read = true;
            elements = BUILD.instant(named(&helper, clear_match.matchers.clone()));
        }
        alternatives.push(clear_match.predicate(elements, &sides, memory));
    }
    if is_helper_read {
        helpers.push(Helper {
            name: helper,
            expr: verdicts.distinct(clear.clone()),
            comment: "What lets go of the alert.",
        });
    }
    Ok(Predicate::Any(alternatives))
}

fn subsets<'n>(names: &[&'n str]) -> Vec<Vec<&'n str>> {
    let mut subsets = vec![Vec::new()];
    for name in names {
        let with_name: Vec<_> = subsets.iter().map(|subset| [subset, &[*name][..]].concat()).collect();
        subsets.extend(with_name);
    }
    subsets
}

/// How to match the elements of `clear` that lack some of the optional labels.
#[derive(Default)]
struct ClearMatch<'n> {
    /// The matchers that select those elements.
    matchers: Vec<Matcher>,
    compared: Vec<&'n str>,
    ignored: Vec<&'n str>,
}

impl<'n> ClearMatch<'n> {
    fn new(sides: &Sides<'_>, names: &BTreeSet<&'n str>, left_out: &[&str]) -> Result<Self, Refusal> {
        let mut clear_match = Self::default();
        for &name in names {
            match sides.treatment(name) {
                Treatment::Ignore => clear_match.ignored.push(name),
                Treatment::Require(value) => {
                    let this_or_none =
                        Matcher::new(name.to_owned(), MatchOp::Regex, format!("{}|", regex::escape(value)));
                    clear_match.matchers.push(this_or_none.map_err(|_| Refusal::ClearLabels)?);
                    clear_match.ignored.push(name);
                }
                Treatment::CompareIfPresent if left_out.contains(&name) => {
                    clear_match.matchers.push(Matcher::equal(name, ""));
                    clear_match.ignored.push(name);
                }
                Treatment::Compare | Treatment::CompareIfPresent => clear_match.compared.push(name),
            }
        }
        Ok(clear_match)
    }

    fn predicate(&self, elements: Expr, sides: &Sides<'_>, memory: &Memory<'_>) -> Predicate {
        let matching = if sides.clear.is_open() {
            ignoring(self.ignored.iter().copied())
        } else {
            Grouping::By(self.compared.iter().map(|name| (*name).to_owned()).collect())
        };
        if !self.compared.iter().any(|name| sides.is_templated(name)) {
            return Predicate::Matches(elements, matching);
        }
        let matching = matching.narrowed(&memory.identity.without_added());
        let (cleared, matching) =
            memory.identity.as_elements(BUILD.set(memory.firing(), SetOp::And, matching, elements));
        Predicate::Matches(cleared, matching)
    }
}
