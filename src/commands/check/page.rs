//! A lint's page, in Markdown: what `--explain` prints, and what `docs/lints.md` is made of.

use super::Lint;
use crate::render::diagnostic::level_name;

fn sentence(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).chain(['.']).collect()
}

impl Lint {
    pub fn page(&self) -> String {
        let Self { name, bad, good, .. } = self;
        let [level, summary, why, fix] = [level_name(self.level), self.summary, self.why, self.fix].map(sentence);
        format!("## {name}\n\n{level} {summary}\n\n{why}\n\n```yaml{bad}\n```\n\n{fix}\n\n```yaml{good}\n```\n")
    }
}
