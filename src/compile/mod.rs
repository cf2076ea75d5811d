//! Rules that use `burn()`, holds and missing telemetry, as rules that an unmodified Prometheus loads.

mod clear;
mod compose;
mod conditions;
mod group;
mod hold;
mod identity;
mod inputs;
mod layout;
mod names;
mod namesakes;
mod refusal;
mod rule;
mod stream;
mod telemetry;
mod verdict;
mod yaml;

use self::group::GroupWriter;
use self::namesakes::Namesakes;
use crate::diagnostic::{Diagnostic, InputError, Level};
use crate::lint::Recordings;
use crate::rules::{Counting, Group, Rule, RuleFile};

pub struct Options {
    pub counting: Counting,
    /// The name of the `PrometheusRule` in which to wrap a plain file.
    pub object_name: Option<String>,
}

pub struct Compiled {
    pub text: String,
    pub warnings: Vec<Diagnostic>,
}

/// Compiles a valid file, or says of each rule that has no exact stock form why not.
pub fn compile(file: &RuleFile, options: &Options) -> Result<Compiled, InputError> {
    let recordings = Recordings::of(std::slice::from_ref(file));
    let namesakes = Namesakes::of(file, &recordings);
    let mut refusals = stream::clashing_groups(&file.groups);
    let mut plan = |rule, group| {
        rule::plan(rule, group, file, &recordings, &namesakes)
            .map_err(|refusal| refusals.push(refusal.diagnose(rule)))
            .ok()
    };
    let plans: Vec<Vec<_>> =
        file.groups.iter().map(|group| group.rules.iter().filter_map(|rule| plan(rule, group)).collect()).collect();
    if !refusals.is_empty() {
        return Err(InputError(refusals));
    }
    let companions: Vec<_> = plans.iter().flatten().flat_map(|plan| &plan.companions).collect();
    let mut groups = file.groups.iter().zip(&plans);
    let text = stream::write(&file.documents, options.object_name.as_deref(), &mut |node| {
        let (group, plans) = groups.next()?;
        Some(GroupWriter::new(group, &file.slos, options, &companions).write(node, plans))
    });
    let rules = file.groups.iter().flat_map(|Group { rules, .. }| rules);
    Ok(Compiled { text, warnings: rules.filter_map(dropped_owner).collect() })
}

fn dropped_owner(rule: &Rule) -> Option<Diagnostic> {
    rule.alert.as_ref()?.policy.owner.as_ref()?;
    let message = format!("the `owner` of `{}` is dropped: Prometheus has no manual reset", &*rule.name);
    Some(Diagnostic::new(Level::Warning, message).at(rule.location_of("latch")))
}
