//! Mistakes in valid rules. A warning is proved by the files; what is only likely is a note.

mod analysis;
mod describe;
mod lints;
pub mod output;
mod page;
mod silence;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use self::analysis::BurnAlert;
use self::silence::Silences;
use crate::diagnostic::{Diagnostic, Level, Location};
use crate::promql::Expr;
use crate::rules::{Group, Policy, Rule, RuleFile};
use crate::time::Duration;

pub use analysis::{Presence, Recordings, Scope, Shape};
pub use describe::{Description, describe};
pub use lints::{ALL, PROMTOOL};

const RULES_PER_TASK: usize = 200;

pub struct Lint {
    pub name: &'static str,
    pub level: Level,
    pub summary: &'static str,
    why: &'static str,
    fix: &'static str,
    /// Rules that draw the lint, and the same rules put right.
    bad: &'static str,
    good: &'static str,
    check: fn(&Subject<'_>, &mut Vec<Finding>),
}

/// Whose judgment of a duplicate rule applies.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Burnlatch,
    Promtool,
}

pub struct Options {
    pub lints: Vec<&'static Lint>,
    pub dialect: Dialect,
    pub scrape_interval: Option<Duration>,
}

/// The rule that a lint looks at, and what is known around it.
struct Subject<'a> {
    rule: &'a Rule,
    /// The rules after it in its group.
    later: &'a [Rule],
    /// The rules before it in its file that have its name and labels.
    namesakes: &'a [&'a Rule],
    scope: Scope<'a>,
    burn: Option<BurnAlert<'a>>,
    options: &'a Options,
}

struct Finding {
    location: Location,
    message: String,
    is_proved: bool,
}

impl Finding {
    fn at(location: Location, message: impl Into<String>) -> Self {
        Self { location, message: message.into(), is_proved: true }
    }

    /// Makes a note of a warning that the files do not prove.
    fn proved_if(self, is_proved: bool) -> Self {
        Self { is_proved, ..self }
    }
}

impl<'a> Subject<'a> {
    fn expr(&self) -> &'a Expr {
        &self.rule.expr.written
    }

    fn policy(&self) -> Option<&'a Policy> {
        self.rule.alert.as_ref().map(|alert| &alert.policy)
    }

    fn finding(&self, part: &Expr, message: impl Into<String>) -> Finding {
        Finding::at(self.rule.expr.text.locate(part.span), message)
    }

    fn finding_at_key(&self, key: &str, message: impl Into<String>) -> Finding {
        Finding::at(self.rule.location_of(key), message)
    }

    fn shape(&self, part: &Expr) -> Shape {
        Shape::of(part, &self.scope)
    }
}

impl Rule {
    pub fn label_pairs(&self) -> Vec<(&str, &str)> {
        let mut pairs: Vec<_> = self.labels.iter().map(|label| (&*label.name, &*label.text)).collect();
        pairs.sort_unstable();
        pairs
    }
}

impl Lint {
    pub fn named(name: &str) -> Option<&'static Self> {
        ALL.iter().copied().find(|lint| lint.name == name)
    }

    pub fn names() -> impl Iterator<Item = &'static str> {
        ALL.iter().map(|lint| lint.name)
    }

    fn run(&self, subject: &Subject<'_>) -> impl Iterator<Item = Diagnostic> + use<'_> {
        let mut findings = Vec::new();
        (self.check)(subject, &mut findings);
        findings.into_iter().map(|Finding { location, message, is_proved }| Diagnostic {
            code: Some(self.name),
            why: Some(self.why.to_owned()),
            ..Diagnostic::new(if is_proved { self.level } else { Level::Note }, message)
                .at(location)
                .help(self.fix.to_owned())
        })
    }
}

/// What the lints find in each file, in the order of its lines.
pub fn check(files: &[RuleFile], options: &Options) -> Vec<Vec<Diagnostic>> {
    if options.lints.is_empty() {
        return vec![Vec::new(); files.len()];
    }
    let recordings = Recordings::of(files);
    files.par_iter().map(|file| check_file(file, &recordings, options)).collect()
}

fn check_file(file: &RuleFile, recordings: &Recordings<'_>, options: &Options) -> Vec<Diagnostic> {
    let (silences, mut found) = Silences::read(file);
    let suffixes = file.groups.iter().flat_map(|Group { rules, .. }| (0..rules.len()).map(|index| &rules[index..]));
    let mut by_identity: FxHashMap<_, Vec<&Rule>> = FxHashMap::default();
    let mut placed = Vec::new();
    for (rule, later) in suffixes.filter_map(<[Rule]>::split_first) {
        let identity = (&*rule.name, rule.label_pairs());
        let alike = by_identity.entry(identity.clone()).or_default();
        placed.push((rule, later, identity, alike.len()));
        alike.push(rule);
    }
    found.par_extend(placed.par_iter().with_min_len(RULES_PER_TASK).flat_map_iter(|(rule, later, identity, rank)| {
        let (scope, namesakes) = (recordings.seen_from(rule), &by_identity[identity][..*rank]);
        let subject = Subject { rule, later, namesakes, burn: BurnAlert::of(rule, &scope), scope, options };
        let heard = options.lints.iter().filter(|lint| !silences.cover(lint, rule));
        heard.flat_map(|lint| lint.run(&subject)).collect::<Vec<_>>()
    }));
    // Rules share the text of an SLO, of a group's labels and of a YAML anchor.
    let place = |diagnostic: &Diagnostic| diagnostic.location.as_ref().map(|location| location.span);
    let mut reported = FxHashSet::default();
    found.retain(|diagnostic| reported.insert((place(diagnostic), diagnostic.message.clone())));
    found.sort_by_key(place);
    found
}

#[cfg(test)]
mod tests;
