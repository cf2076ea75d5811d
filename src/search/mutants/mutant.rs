//! One changed rule, and the making of it.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::base::diagnostic::{Edit, Location, Source, Span, edited};
use crate::base::diff;
use crate::base::labels::Matcher;
use crate::base::time::Duration;
use crate::model::analysis::Facts;
use crate::model::rules::{Expression, Policy, Rule};
use crate::syntax::promql::{Expr, Spelling};

/// How finely the tests of a rule can see time.
#[derive(Clone, Copy, Debug)]
pub struct Pace {
    pub evaluations: Duration,
    pub samples: Duration,
}

pub struct Mutant {
    pub rule: Rule,
    /// The change, in words.
    pub change: String,
    pub target: Target,
    location: Location,
    /// The rule's file. For an SLO's alert, which no file spells out, it is that alert as it would be written.
    source: Arc<Source>,
    /// The edits to `source`, in order. There is at least one.
    edits: Vec<Edit>,
}

/// What a mutant changes, which says what kind of case would notice.
#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    Comparison,
    Window,
    Matcher(Matcher),
    GroupingLabel(String),
    Condition,
    Aggregation,
    /// What releases a latch.
    Clear,
    PendingFor,
    /// What keeps an alert firing once it is no longer true.
    Hold,
}

impl Mutant {
    pub fn file(&self) -> &str {
        &self.location.source.name
    }

    pub fn line(&self) -> usize {
        self.location.source.line_at(self.location.span.start).number
    }

    pub fn location(&self) -> Location {
        self.location.clone()
    }

    /// The lines of its file that it removes and adds, each after a `-` or a `+`.
    pub fn diff(&self) -> Vec<String> {
        let start = self.source.line_at(self.edits[0].span.start).span.start;
        let end = self.edits.iter().map(|edit| self.source.line_at(edit.span.end).span.end).max().unwrap_or(start);
        let old = &self.source.text[start..end];
        let mut edits = self.edits.clone();
        for edit in &mut edits {
            edit.span = Span::new(edit.span.start - start, edit.span.end - start);
        }
        let new = edited(old, edits).unwrap_or_default();
        let [old, new] = [old, &new].map(|text| format!("{text}\n"));
        let mut lines = Vec::new();
        for (mark, line) in diff::marked_lines(&old, &new) {
            if mark != ' ' && !line.trim().is_empty() {
                lines.push(format!("{mark}{}", line.trim_end_matches(['\r', '\n'])));
            }
        }
        lines
    }
}

/// Collects the mutants of one rule.
pub struct MutantBuilder<'a> {
    pub facts: &'a Facts<'a>,
    pub pace: Pace,
    pub spelling: Spelling,
    /// The expression that is being changed: the rule's own, and then its `clear`.
    expression: &'a Expression,
    expressions_seen: FxHashSet<String>,
    mutants: Vec<Mutant>,
}

impl<'a> MutantBuilder<'a> {
    pub fn new(facts: &'a Facts<'a>, pace: Pace) -> Self {
        let expr = &facts.rule().expr;
        let expressions_seen = FxHashSet::from_iter([expr.written.to_string()]);
        Self {
            facts,
            pace,
            spelling: Spelling::of(&expr.text),
            expression: expr,
            expressions_seen,
            mutants: Vec::new(),
        }
    }

    pub fn turn_to_clear(&mut self, clear: &'a Expression) {
        self.expression = clear;
        self.spelling = Spelling::of(&clear.text);
        self.expressions_seen = FxHashSet::from_iter([clear.written.to_string()]);
    }

    pub fn rule(&self) -> &'a Rule {
        self.facts.rule()
    }

    pub fn root(&self) -> &'a Expr {
        &self.expression.written
    }

    pub fn quote(&self, part: &Expr) -> String {
        format!("`{}`", self.expression.brief(part))
    }

    /// The edits are of the expression's text. Nothing is added if they leave it invalid, as another mutant has it, or
    /// without a result as it was before.
    pub fn change_expr(&mut self, target: Target, change: String, edits: Vec<Edit>) {
        let mut rule = self.rule().clone();
        let Some(text) = edited(&self.expression.text, edits.clone()) else { return };
        let is_clear = !std::ptr::eq(self.expression, &self.rule().expr);
        let parsed = if is_clear { rule.set_clear(&text) } else { rule.set_expr(&text) };
        let changed = match rule.clear() {
            Some(clear) if is_clear => &clear.written,
            _ => &rule.expr.written,
        };
        let has_no_result = |expr: &Expr| self.facts.value_range(expr).is_empty();
        if parsed.is_err()
            || (has_no_result(self.root()) && has_no_result(changed))
            || !self.expressions_seen.insert(changed.to_string())
        {
            return;
        }
        let (target, change) =
            if is_clear { (Target::Clear, format!("{change} of `clear`")) } else { (target, change) };
        let in_file = edits.into_iter().map(|edit| Edit { span: self.in_file(edit.span), ..edit }).collect();
        self.add(rule, target, change, in_file);
    }

    pub fn change_policy(&mut self, target: Target, change: String, policy: Policy) {
        let mut rule = self.rule().clone();
        if rule.set_policy(policy).is_ok() {
            let edits = if rule.declaration().is_some() { Vec::new() } else { rule.edits_in_file() };
            self.add(rule, target, change, edits);
        }
    }

    /// Maps a span of the expression to the file. It keeps the spaces at its ends where the file has them too.
    fn in_file(&self, span: Span) -> Span {
        let text = &self.expression.text;
        let file = &text.location.source.text;
        let mut found = text.locate(span).span;
        if text[span.range()].starts_with(' ') {
            found.start = file[..found.start].trim_end_matches(' ').len();
        }
        if text[span.range()].ends_with(' ') {
            found.end = file.len() - file[found.end..].trim_start_matches(' ').len();
        }
        found
    }

    fn add(&mut self, rule: Rule, target: Target, change: String, mut edits: Vec<Edit>) {
        edits.sort_by_key(|edit| edit.span);
        let mut location = self.rule().expr.text.location.clone();
        let mut source = Arc::clone(&self.rule().name.location.source);
        if rule.declaration().is_none() {
            location = Location { source: Arc::clone(&source), span: edits[0].span };
        } else {
            source = Arc::new(Source::new(&source.name, self.rule().to_yaml().trim_end()));
            edits = vec![Edit { span: Span::new(0, source.text.len()), text: rule.to_yaml() }];
        }
        self.mutants.push(Mutant { rule, change, target, location, source, edits });
    }

    pub fn finish(mut self) -> Vec<Mutant> {
        self.mutants.sort_by_key(Mutant::line);
        self.mutants
    }
}
