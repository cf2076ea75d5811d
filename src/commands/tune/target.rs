//! The rule that is tuned, and its file.

use crate::base::diagnostic::{Diagnostic, Edit, InputError, Span, did_you_mean, edited};
use crate::base::option_name::OptionName;
use crate::commands::compile::refusals;
use crate::commands::replay::Filter;
use crate::model::analysis::fixed_labels;
use crate::model::rules::{Latch, Policy, Rule, RuleFile, RuleSet};

pub struct Target<'r> {
    pub rules: &'r RuleSet,
    pub rule: &'r Rule,
    /// The rule's index among all the rules.
    pub place: usize,
    /// The place of its file.
    file: usize,
}

impl<'r> Target<'r> {
    /// `matchers` pick among the alerts of one name, by their rules' labels.
    pub fn find(rules: &'r RuleSet, name: &str, matchers: &str) -> Result<Self, InputError> {
        let mut alerts = Vec::new();
        let in_files = rules.files.iter().enumerate().flat_map(|(file, it)| it.rules().map(move |rule| (file, rule)));
        for (place, (file, rule)) in in_files.enumerate().filter(|(_, (_, rule))| rule.alert.is_some()) {
            alerts.push(Self { rules, rule, place, file });
        }
        let help = did_you_mean(name, alerts.iter().map(|it| it.rule.name()));
        alerts.retain(|it| it.rule.name() == name);
        if alerts.is_empty() {
            return Err(Diagnostic::error(format!("no alert is named `{name}`")).with_help(help).into());
        }
        let listed: Vec<_> =
            alerts.iter().map(|it| format!("{} {}", it.rule.name.location, fixed_labels(&it.rule.labels))).collect();
        let filter = Filter::parse(matchers)?;
        alerts.retain(|it| filter.allows(&fixed_labels(&it.rule.labels)));
        if alerts.len() == 1 {
            return Ok(alerts.remove(0));
        }
        let problem = if alerts.is_empty() {
            format!("{} rules out every alert", OptionName::Matchers)
        } else {
            "there is more than one alert".to_owned()
        };
        let error = Diagnostic::error(format!("{problem} named `{name}`")).why(listed.join("\n"));
        Err(error
            .with_help(format!("pick one by its labels, as in {} 'severity=\"page\"'", OptionName::Matchers))
            .into())
    }

    pub fn file(&self) -> &'r RuleFile {
        &self.rules.files[self.file]
    }

    pub fn replaced_by(&self, version: Rule) -> RuleSet {
        let mut rules = self.rules.clone();
        if let Some(rule) = rules.rules_mut().nth(self.place) {
            *rule = version;
        }
        rules
    }

    fn file_with(&self, version: Rule) -> RuleSet {
        let mut all = self.replaced_by(version);
        RuleSet { files: vec![all.files.swap_remove(self.file)], ..all }
    }

    /// Whether the rule could still be deployed with a latch.
    pub fn can_latch(&self) -> bool {
        let mut latched = self.rule.clone();
        let policy = Policy { latch: Some(Latch::AllClear), ..self.rule.policy().cloned().unwrap_or_default() };
        latched.set_policy(policy).is_ok() && refusals(&self.file_with(latched).files[0]) <= refusals(self.file())
    }

    /// The text of its file with `version` in its place, whose expression is the rule's with `edits`.
    pub fn written(&self, version: &Rule, edits: &[Edit]) -> Result<String, InputError> {
        let wanted = self.file_with(version.clone());
        // Through an anchor, an edit could reach another rule.
        let is_faithful = |text: &String| {
            RuleSet::parse_leniently("", text)
                .is_ok_and(|read| read.rules().map(meaning).eq(wanted.rules().map(meaning)))
        };
        let text = self.edited_in_place(version, edits).into_iter().chain(wanted.to_yaml()).find(is_faithful);
        text.ok_or_else(|| {
            Diagnostic::error("the change cannot be written to this file").at(self.rule.name.location.clone()).into()
        })
    }

    fn line_ending(&self) -> &'static str {
        if self.file().source.text.contains("\r\n") { "\r\n" } else { "\n" }
    }

    /// Written afresh, a folded expression would lose its line breaks.
    fn edited_in_place(&self, version: &Rule, edits: &[Edit]) -> Option<String> {
        let source = &self.file().source;
        let expr = &self.rule.expr;
        if !expr.text.is_written {
            return None;
        }
        let (_, column) = expr.text.locate(expr.written.span).position();
        let line_break = format!("{}{}", self.line_ending(), " ".repeat(column - 1));
        let mut in_file = Vec::new();
        for Edit { span, text } in edits {
            let span = match (span.range().is_empty(), expr.text.locate(expr.written.span).span) {
                (false, _) => expr.text.locate(*span).span,
                (true, whole) if span.start == expr.written.span.start => Span::new(whole.start, whole.start),
                (true, whole) => {
                    // A comment at the end of the last line is about that line.
                    let rest = source.text.get(whole.end..)?.lines().next().unwrap_or_default();
                    let is_before_comment = text.starts_with('\n') && rest.trim_start().starts_with('#');
                    let end = if is_before_comment { whole.end + rest.len() } else { whole.end };
                    Span::new(end, end)
                }
            };
            in_file.push(Edit { span, text: text.replace('\n', &line_break) });
        }
        let mut rules = RuleSet::parse_leniently(&source.name, &edited(&source.text, in_file)?).ok()?;
        rules.rules_mut().nth(self.place_in_file())?.set_policy(version.policy()?.clone()).ok()?;
        rules.to_yaml().pop()
    }

    fn place_in_file(&self) -> usize {
        self.place - self.rules.files[..self.file].iter().map(RuleFile::rule_count).sum::<usize>()
    }

    /// Whether `text` is its file with nothing changed but this rule, and no comment added.
    #[cfg(feature = "cli")]
    pub fn is_tuned_copy(&self, text: &str) -> bool {
        let Ok(other) = RuleSet::parse_leniently("", text) else { return false };
        let Some(tuned) = other.rules().nth(self.place_in_file()) else { return false };
        let own = &self.file().source.text;
        let texts = |rule: &Rule| -> Vec<String> {
            rule.labels.iter().chain(rule.annotations()).map(|field| field.text.to_string()).collect()
        };
        let [before, after] = around(own, self.rule.node.span);
        let [other_before, other_after] = around(text, tuned.node.span);
        // An SLO's alert stands in the place of the whole SLO, which has more to compare.
        let rest = |file: &RuleFile| {
            let others = file.rules().enumerate().filter(|(place, _)| *place != self.place_in_file());
            let others: Vec<_> = others.map(|(_, rule)| (rule.name().to_owned(), meaning(rule), texts(rule))).collect();
            (others, file.slos.iter().map(|slo| slo.meaning()).collect::<Vec<_>>())
        };
        (before, after) == (other_before, other_after)
            && rest(self.file()) == rest(&other.files[0])
            && (tuned.name(), texts(tuned)) == (self.rule.name(), texts(self.rule))
            && text.matches('#').count() == own.matches('#').count()
    }
}

fn meaning(rule: &Rule) -> (String, Option<Policy>) {
    (rule.expr.written.to_string(), rule.policy().cloned())
}

/// What stands before a rule, and on the lines after it.
#[cfg(feature = "cli")]
fn around(text: &str, rule: Span) -> [&str; 2] {
    let after = text.get(rule.end..).and_then(|rest| rest.split_once('\n')).map_or("", |(_, later_lines)| later_lines);
    [text.get(..rule.start).unwrap_or_default(), after]
}
