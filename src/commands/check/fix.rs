//! Applies the fixes that findings carry, by editing their file's text.

use crate::base::diagnostic::{Diagnostic, Edit, Source, edited};
use crate::model::rules::{LoadOptions, Rule, RuleFile, load_file};
use crate::syntax::promql::Expr;

/// A file with the fixes that cannot change when or for what a rule fires.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fix {
    /// The file's path.
    pub file: String,
    /// The file's text as it was read.
    pub before: String,
    /// The file's text with the fixes.
    pub after: String,
    /// How many findings they remove.
    pub findings: usize,
}

impl Fix {
    /// The fixes as a unified diff.
    pub fn diff(&self) -> String {
        Source::new(&self.file, &self.before).diff(&self.after)
    }
}

/// `None` if there is nothing to fix, or if an edit would reach further than meant, as it can through a YAML anchor.
pub fn fixed(file: &RuleFile, found: &[Diagnostic], options: &LoadOptions) -> Option<Fix> {
    let fixes: Vec<_> = found.iter().filter_map(|it| it.particulars.as_ref()).filter(|it| !it.fix.is_empty()).collect();
    let mut edits: Vec<Edit> = fixes.iter().flat_map(|it| it.fix.iter().cloned()).collect();
    edits.sort_by_key(|edit| edit.span);
    edits.dedup();
    let text = edited(&file.source.text, edits).filter(|text| *text != file.source.text)?;
    let (after, errors) = load_file(file.source.with_text(&text), options);
    let is_alike = errors.is_empty() && file.rules().map(meaning).eq(after.rules().map(meaning));
    let fix =
        Fix { file: file.source.name.clone(), before: file.source.text.clone(), after: text, findings: fixes.len() };
    is_alike.then_some(fix)
}

/// All that decides when a rule fires and for what, but for the operators of matchers that can mean the same.
fn meaning(rule: &Rule) -> impl PartialEq {
    let blurred = |expr: &Expr| expr.to_string().replace("=~", "=").replace("!~", "!=");
    let expressions: Vec<_> = rule.expressions().map(|it| blurred(&it.written)).collect();
    (rule.name(), rule.label_pairs(), rule.policy(), expressions)
}
