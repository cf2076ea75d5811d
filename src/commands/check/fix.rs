//! Applies the fixes that findings carry, by editing their file's text.

use crate::base::diagnostic::{Diagnostic, Edit, Source, edited};
use crate::base::option_name::OptionName;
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

/// What can be done for one file.
pub struct Fixing {
    pub fix: Option<Fix>,
    /// A note on each finding that is left.
    pub left: Vec<Diagnostic>,
}

/// Leaves a finding whose edit would reach further than meant, as it can through a YAML anchor, and corrects its help.
pub fn fixed(file: &RuleFile, found: &mut [Diagnostic], options: &LoadOptions) -> Fixing {
    let fixable: Vec<_> = (0..found.len()).filter(|place| !edits_of(&found[*place]).is_empty()).collect();
    let mut text = None;
    let mut taken = Vec::new();
    let mut refused = Vec::new();
    // All are tried at once, and a batch that is not safe is halved.
    let mut batches = Vec::from_iter((!fixable.is_empty()).then_some(&fixable[..]));
    while let Some(batch) = batches.pop() {
        let edits = taken.iter().chain(batch).flat_map(|place| edits_of(&found[*place])).cloned().collect();
        match (safely_edited(file, edits, options), batch) {
            (Some(safe), _) => {
                text = Some(safe);
                taken.extend(batch);
            }
            (None, [one]) => refused.push(*one),
            (None, _) => {
                let (first, second) = batch.split_at(batch.len() / 2);
                batches.extend([second, first]);
            }
        }
    }
    let mut left = Vec::new();
    for place in refused {
        let finding = &mut found[place];
        let why = "the edit would also change a label or an expression, as it does where a YAML anchor shares the text";
        let offer = offer_to_fix();
        finding.help = finding
            .help
            .as_ref()
            .map(|help| help.replace(&offer, &format!(" ({} leaves this: {why})", OptionName::Fix)));
        let note = Diagnostic::note(format!("not fixed: {}", finding.message())).why(why);
        left.push(Diagnostic { location: finding.location.clone(), ..note });
    }
    let fix =
        |after| Fix { file: file.source.name.clone(), before: file.source.text.clone(), after, findings: taken.len() };
    Fixing { fix: text.filter(|text| *text != file.source.text).map(fix), left }
}

/// What ends the help of a finding that has a fix.
pub fn offer_to_fix() -> String {
    format!(" ({} does that)", OptionName::Fix)
}

fn edits_of(finding: &Diagnostic) -> &[Edit] {
    finding.particulars.as_ref().map_or(&[], |particulars| &particulars.fix)
}

fn safely_edited(file: &RuleFile, mut edits: Vec<Edit>, options: &LoadOptions) -> Option<String> {
    edits.sort_by_key(|edit| edit.span);
    edits.dedup();
    let text = edited(&file.source.text, edits)?;
    let (after, errors) = load_file(file.source.with_text(&text), options);
    (errors.is_empty() && file.rules().map(meaning).eq(after.rules().map(meaning))).then_some(text)
}

/// All that decides when a rule fires and for what, but for the operators of matchers that can mean the same.
fn meaning(rule: &Rule) -> impl PartialEq {
    let blurred = |expr: &Expr| expr.to_string().replace("=~", "=").replace("!~", "!=");
    let expressions: Vec<_> = rule.expressions().map(|it| blurred(&it.written)).collect();
    (rule.name(), rule.label_pairs(), rule.policy(), expressions)
}
