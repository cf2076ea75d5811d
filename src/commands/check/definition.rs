use super::evidence::Evidence;
use super::routing::Routing;
use super::subject::{Finding, Subject};
use crate::base::diagnostic::{Diagnostic, Level, Particulars};
use crate::base::option_name::OptionName;

pub struct Lint {
    pub name: &'static str,
    pub level: Level,
    pub summary: &'static str,
    pub(super) why: &'static str,
    pub(super) fix: &'static str,
    /// Rules that draw the lint, and the same rules put right.
    pub(super) bad: &'static str,
    pub(super) good: &'static str,
    pub(super) check: Check,
}

/// What a lint looks at.
pub enum Check {
    Rule(fn(&Subject<'_>, &mut Vec<Finding>)),
    /// A lint of routing. Its examples are Alertmanager configurations.
    Routing(fn(&Routing<'_>, &mut Vec<Finding>)),
    /// A rule, beside real series.
    Data(fn(&Subject<'_>, &Evidence<'_>, &mut Vec<Finding>)),
}

impl Lint {
    pub(super) fn run(&self, subject: &Subject<'_>) -> Vec<Diagnostic> {
        let mut findings = Vec::new();
        if let Check::Rule(check) = self.check {
            check(subject, &mut findings);
        }
        self.diagnose(findings, &subject.rule.name)
    }

    pub(super) fn run_on_data(&self, subject: &Subject<'_>, evidence: &Evidence<'_>) -> Vec<Diagnostic> {
        let mut findings = Vec::new();
        if let Check::Data(check) = self.check {
            check(subject, evidence, &mut findings);
        }
        self.diagnose(findings, &subject.rule.name)
    }

    pub(super) fn run_on_routing(&self, routing: &Routing<'_>) -> Vec<Diagnostic> {
        let mut findings = Vec::new();
        if let Check::Routing(check) = self.check {
            check(routing, &mut findings);
        }
        self.diagnose(findings, "")
    }

    pub fn is_of_routing(&self) -> bool {
        matches!(self.check, Check::Routing(_))
    }

    pub fn is_of_data(&self) -> bool {
        matches!(self.check, Check::Data(_))
    }

    fn diagnose(&self, findings: Vec<Finding>, rule: &str) -> Vec<Diagnostic> {
        let mut diagnostics = Vec::new();
        for Finding { location, message, is_proved, help, particulars } in findings {
            let level = if is_proved { self.level } else { Level::Note };
            let mut help = help.unwrap_or_else(|| self.fix.to_owned());
            if !particulars.fix.is_empty() {
                help += &format!(" ({} does that)", OptionName::Fix);
            }
            diagnostics.push(Diagnostic {
                code: Some(self.name),
                particulars: Some(Box::new(Particulars { rule: rule.to_owned(), ..particulars })),
                ..Diagnostic::new(level, message).at(location).why(self.why).with_help(help)
            });
        }
        diagnostics
    }
}
