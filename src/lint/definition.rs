use super::routing::Routing;
use super::subject::{Finding, Subject};
use crate::diagnostic::{Diagnostic, Level};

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
    /// Its examples are Alertmanager's configurations.
    Routing(fn(&Routing<'_>, &mut Vec<Finding>)),
}

impl Lint {
    pub(super) fn run(&self, subject: &Subject<'_>) -> Vec<Diagnostic> {
        let mut findings = Vec::new();
        if let Check::Rule(check) = self.check {
            check(subject, &mut findings);
        }
        findings.into_iter().map(|finding| self.diagnose(finding)).collect()
    }

    pub(super) fn run_on_routing(&self, routing: &Routing<'_>) -> Vec<Diagnostic> {
        let mut findings = Vec::new();
        if let Check::Routing(check) = self.check {
            check(routing, &mut findings);
        }
        findings.into_iter().map(|finding| self.diagnose(finding)).collect()
    }

    pub fn is_of_routing(&self) -> bool {
        matches!(self.check, Check::Routing(_))
    }

    fn diagnose(&self, Finding { location, message, is_proved }: Finding) -> Diagnostic {
        let level = if is_proved { self.level } else { Level::Note };
        let diagnostic = Diagnostic::new(level, message).at(location).why(self.why).with_help(self.fix.to_owned());
        Diagnostic { code: Some(self.name), ..diagnostic }
    }
}
