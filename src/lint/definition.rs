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
    pub(super) check: fn(&Subject<'_>, &mut Vec<Finding>),
}

impl Lint {
    pub(super) fn run(&self, subject: &Subject<'_>) -> Vec<Diagnostic> {
        let mut findings = Vec::new();
        (self.check)(subject, &mut findings);
        findings.into_iter().map(|finding| self.diagnose(finding)).collect()
    }

    fn diagnose(&self, Finding { location, message, is_proved }: Finding) -> Diagnostic {
        let level = if is_proved { self.level } else { Level::Note };
        let diagnostic = Diagnostic::new(level, message).at(location).why(self.why).with_help(self.fix.to_owned());
        Diagnostic { code: Some(self.name), ..diagnostic }
    }
}
