use super::evidence::Evidence;
use super::fix::offer_to_fix;
use super::routing::Routing;
use super::subject::{Finding, Subject};
use crate::base::diagnostic::{Diagnostic, Level, Particulars};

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
    /// A rule, which real series settle if there are any.
    RuleOrData(fn(&Subject<'_>, Option<&Evidence<'_>>, &mut Vec<Finding>)),
}

impl Lint {
    pub(super) fn run(&self, subject: &Subject<'_>) -> Vec<Diagnostic> {
        let mut findings = Vec::new();
        match self.check {
            Check::Rule(check) => check(subject, &mut findings),
            Check::RuleOrData(check) => check(subject, None, &mut findings),
            Check::Routing(_) | Check::Data(_) => {}
        }
        self.diagnose_rule(findings, subject)
    }

    /// `evidence` is `None` where the series have turned out to be the wrong ones.
    pub(super) fn run_on_data(&self, subject: &Subject<'_>, evidence: Option<&Evidence<'_>>) -> Vec<Diagnostic> {
        let mut findings = Vec::new();
        match (&self.check, evidence) {
            (Check::Data(check), Some(evidence)) => check(subject, evidence, &mut findings),
            (Check::RuleOrData(check), _) => check(subject, evidence, &mut findings),
            (Check::Data(_) | Check::Rule(_) | Check::Routing(_), _) => {}
        }
        self.diagnose_rule(findings, subject)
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

    pub fn can_use_data(&self) -> bool {
        matches!(self.check, Check::Data(_) | Check::RuleOrData(_))
    }

    fn diagnose_rule(&self, mut findings: Vec<Finding>, subject: &Subject<'_>) -> Vec<Diagnostic> {
        // No file spells out the expression of an SLO's alert, so there is no text to edit.
        let expr = &subject.rule.expr.text;
        for finding in findings.iter_mut().filter(|it| !expr.is_written && it.location.is_same(&expr.location)) {
            finding.particulars.fix.clear();
        }
        self.diagnose(findings, &subject.rule.name)
    }

    fn diagnose(&self, findings: Vec<Finding>, rule: &str) -> Vec<Diagnostic> {
        let mut diagnostics = Vec::new();
        for Finding { location, message, is_proved, help, particulars } in findings {
            let level = if is_proved { self.level } else { Level::Note };
            let mut help = help.unwrap_or_else(|| self.fix.to_owned());
            if !particulars.fix.is_empty() {
                help += &offer_to_fix();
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
