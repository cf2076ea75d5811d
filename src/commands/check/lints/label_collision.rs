use crate::base::diagnostic::Level;
use crate::base::labels::INSTANCE;
use crate::commands::check::{Check, Finding, Lint, Subject};
use crate::model::analysis::{Presence, TemplateUses, fixed_text};
use crate::model::rules::Schema;
use crate::syntax::promql::ExprKind;

pub const LINT: Lint = Lint {
    name: "label-collision",
    level: Level::Warning,
    summary: "a fixed label overwrites the one that tells the results apart",
    why: "two results then have the same labels, and the whole rule fails for as long as both are there",
    fix: "give the fixed label another name, or aggregate the other one away",
    bad: "
- alert: ErrorsHigh
  expr: sum by (service) (rate(errors_total[5m])) > 1
  labels: {service: shop}",
    good: "
- alert: ErrorsHigh
  expr: sum by (service) (rate(errors_total[5m])) > 1
  labels: {product: shop}",
    check: Check::Rule(check),
};

fn check(subject: &Subject<'_>, found: &mut Vec<Finding>) {
    let rule = subject.rule;
    let fixed: Vec<_> = rule.labels.iter().filter(|it| fixed_text(it).is_some()).collect();
    let picks_few =
        || subject.nodes.iter().any(|node| matches!(node.kind(), ExprKind::Aggregate(it) if it.op.selects()));
    // vmalert keeps a label that it replaces, as `exported_NAME`.
    if fixed.is_empty() || picks_few() || subject.facts.analysis.group(subject.facts.id).list.schema == Schema::VmRule {
        return;
    }
    let labels = subject.facts.labels(subject.expr());
    let is_overwritten = |name: &str| fixed.iter().any(|label| &*label.name == name);
    let is_copied = |name: &str| rule.labels.iter().any(|it| TemplateUses::of(it).reads_label(name).is_possible());
    let has_other_difference =
        labels.is_open() || labels.named().any(|(name, it)| !it.is_fixed() && !is_overwritten(name));
    for label in &fixed {
        let name = &*label.name;
        let tells_apart = match labels.get(name) {
            Presence::Expected | Presence::Present => true,
            Presence::Possible => name == INSTANCE,
            Presence::Absent | Presence::Is(_) => false,
        };
        if tells_apart && !is_copied(name) {
            let message = format!("results that differ only in `{name}` become one, as this label overwrites it");
            found.push(Finding::at(label.name.location.clone(), message).about(name).proved_if(!has_other_difference));
        }
    }
}
