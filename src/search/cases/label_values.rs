//! Readable values for a label, which pass its matchers.

use regex_syntax::hir::Hir;

use super::example::{Recipe, example};
use crate::base::labels::{BUCKET_BOUND, METRIC_NAME, MatchOp, Matcher, Pattern};

/// How many more candidates than are needed are made, as some will be rejected.
const SPARE_VARIANTS: usize = 12;

/// Up to `count` values, none of them empty, that all of `matchers` accept. `hints` are tried first.
pub fn accepted_values(name: &str, matchers: &[Matcher], hints: &[String], count: usize) -> Vec<String> {
    let mut found = AcceptedValues { matchers, values: Vec::new() };
    if let Some(pinned) = matchers.iter().find(|matcher| matcher.op == MatchOp::Equal) {
        found.offer(pinned.value.clone());
        return found.values;
    }
    for hint in hints {
        found.offer(hint.clone());
    }
    let required = matchers.iter().filter(|matcher| matcher.op == MatchOp::Regex);
    let patterns: Vec<_> = required.filter_map(Matcher::pattern).filter_map(Pattern::syntax).collect();
    for variant in 0..count + SPARE_VARIANTS {
        if found.values.len() >= count {
            break;
        }
        found.offer(plain_value(name, variant));
        for pattern in &patterns {
            for filler in fillers(&patterns, variant) {
                let before = found.values.len();
                found.offer(example(pattern, Recipe { variant, filler: &filler, captured: None }));
                if found.values.len() > before {
                    break;
                }
            }
        }
    }
    found.values.truncate(count);
    found.values
}

pub fn accepts_absence(matchers: &[Matcher]) -> bool {
    matchers.iter().all(|matcher| matcher.accepts(""))
}

/// `pod-1`, `pod-2` and so on.
fn plain_value(name: &str, variant: usize) -> String {
    match name {
        METRIC_NAME => format!("metric_{}", variant + 1),
        BUCKET_BOUND | "quantile" => (variant + 1).to_string(),
        _ => format!("{name}-{}", variant + 1),
    }
}

/// Where two patterns have to match, what one asks for can fill the other's `.*`.
fn fillers(patterns: &[Hir], variant: usize) -> Vec<String> {
    let plain = if variant == 0 { "x".to_owned() } else { format!("x{variant}") };
    let mut fillers = vec![plain.clone(), String::new()];
    if patterns.len() > 1 {
        fillers.extend(patterns.iter().map(|other| example(other, Recipe { variant, filler: &plain, captured: None })));
    }
    fillers
}

struct AcceptedValues<'a> {
    matchers: &'a [Matcher],
    values: Vec<String>,
}

impl AcceptedValues<'_> {
    fn offer(&mut self, value: String) {
        if !value.is_empty() && !self.values.contains(&value) && self.matchers.iter().all(|it| it.accepts(&value)) {
            self.values.push(value);
        }
    }
}
