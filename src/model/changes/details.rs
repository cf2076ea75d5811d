//! The differences between two versions of one rule, in words.

use std::collections::{BTreeMap, BTreeSet};

use super::canonical::{are_same_template, canonical};
use super::expressions::differences;
use crate::base::number::percent;
use crate::base::time::Duration;
use crate::model::analysis::Analysis;
use crate::model::rules::{Counting, Expression, Field, Group, Latch, OnUnknown, Policy, Rule, RuleId, Slo};
use crate::syntax::promql::{Expr, ExprKind, RangeSelector};

/// A rule among those of its version.
#[derive(Clone, Copy)]
pub struct Placed<'a> {
    pub rules: &'a Analysis<'a>,
    pub id: RuleId,
}

#[derive(Default)]
pub struct Details {
    /// What can change when the rule fires, for what, or what it records.
    pub behaviour: Vec<String>,
    /// What changes only the words of its alerts.
    pub wording: Vec<String>,
}

impl<'a> Placed<'a> {
    pub fn rule(self) -> &'a Rule {
        self.rules.rule(self.id)
    }

    pub fn group(self) -> &'a Group {
        self.rules.group(self.id)
    }

    /// The records that it reads, and that its own group writes only after it.
    fn reads_late(self) -> BTreeSet<&'a str> {
        let read = self.rules.dependencies().read_by(self.id).iter();
        let later = read.filter(|id| **id > self.id && std::ptr::eq(self.rules.group(**id), self.group()));
        later.map(|id| self.rules.rule(*id).name()).collect()
    }
}

/// The expression as plain PromQL, in one spelling.
pub fn meaning(expression: &Expression) -> Expr {
    canonical(&expression.as_written(Counting::Exact))
}

fn compare(found: &mut Vec<String>, what: &str, old: impl ToString, new: impl ToString) {
    let (old, new) = (old.to_string(), new.to_string());
    if old != new {
        found.push(format!("{what} {old} → {new}"));
    }
}

fn or_else<T: ToString>(value: Option<T>, otherwise: &str) -> String {
    value.map_or(otherwise.to_owned(), |value| value.to_string())
}

impl Details {
    /// `renamed` maps the old name of each renamed record to its new one.
    pub fn of(old: Placed<'_>, new: Placed<'_>, renamed: &BTreeMap<&str, &str>) -> Self {
        let (was, is) = (old.rule(), new.rule());
        let mut details = Self { behaviour: of_expressions(&was.expr, &is.expr), wording: Vec::new() };
        if !details.behaviour.is_empty() && follows_renaming(&was.expr, &is.expr, renamed) {
            details.wording = details.behaviour.drain(..).map(|words| format!("{words}, as it is renamed")).collect();
        }
        let found = &mut details.behaviour;
        if let Some((was, is)) = was.clear().zip(is.clear()) {
            found.extend(of_expressions(was, is).into_iter().map(|it| format!("in `clear`, {it}")));
        }
        if let Some((was, is)) = was.policy().zip(is.policy()).filter(|(was, is)| was != is) {
            of_policies(was, is, found);
        }
        of_fields("label", &was.labels, &is.labels, found);
        match (was.missing_telemetry(), is.missing_telemetry()) {
            (None, None) => {}
            (None, Some(_)) => found.push("`missing_telemetry` added".to_owned()),
            (Some(_), None) => found.push("`missing_telemetry` dropped".to_owned()),
            (Some(was), Some(is)) => {
                compare(found, "`missing_telemetry.for`", was.pending_for, is.pending_for);
                compare(found, "`missing_telemetry.remember`", was.remember, is.remember);
                of_fields("`missing_telemetry` label", &was.labels, &is.labels, found);
                of_annotations(&was.annotations, &is.annotations, &mut details.wording);
            }
        }
        of_schedules(old, new, found);
        of_annotations(was.annotations(), is.annotations(), &mut details.wording);
        details
    }

    pub fn is_empty(&self) -> bool {
        self.behaviour.is_empty() && self.wording.is_empty()
    }
}

fn of_expressions(old: &Expression, new: &Expression) -> Vec<String> {
    let calls_slos = |expression: &Expression| !expression.slos.is_empty() && expression.slo_calls().next().is_some();
    // Most rules are as they were, to the letter.
    if *old.text == *new.text && !calls_slos(old) && !calls_slos(new) {
        return Vec::new();
    }
    let (was, is) = (meaning(old), meaning(new));
    if was.to_string() == is.to_string() {
        return Vec::new();
    }
    let mut found = differences(&canonical(&old.written), &canonical(&new.written));
    for slo in new.called_slos() {
        if let Some(earlier) = old.called_slos().find(|earlier| *earlier.name == *slo.name) {
            let fresh: Vec<_> = of_slos(earlier, slo).into_iter().filter(|it| !found.contains(it)).collect();
            found.extend(fresh);
        }
    }
    if found.is_empty() { differences(&was, &is) } else { found }
}

/// Whether the two differ only in that the new one reads records under their new names.
fn follows_renaming(old: &Expression, new: &Expression, renamed: &BTreeMap<&str, &str>) -> bool {
    let with_new_names = meaning(old).rewritten(&mut |node| {
        let selector = node.as_selector()?;
        let selector = selector.renamed(renamed.get(selector.metric_name()?)?);
        let kind = match node.kind() {
            ExprKind::Range(range) => ExprKind::Range(RangeSelector { selector, ..range.clone() }),
            _ => ExprKind::Instant(selector, node.timing()?.clone()),
        };
        Some(Expr::new(kind, node.span))
    });
    canonical(&with_new_names).to_string() == meaning(new).to_string()
}

fn of_slos(old: &Slo, new: &Slo) -> Vec<String> {
    let mut found = Vec::new();
    let what = |part: &str| format!("SLO `{}`: {part}", &*new.name);
    compare(&mut found, &what("objective"), percent(1.0 - old.budget), percent(1.0 - new.budget));
    compare(&mut found, &what("period"), old.period, new.period);
    compare(&mut found, &what("`by`"), format!("({})", old.by.join(", ")), format!("({})", new.by.join(", ")));
    for (old, new) in old.selectors().into_iter().zip(new.selectors()) {
        compare(&mut found, &what("events"), format!("`{old}`"), format!("`{new}`"));
    }
    if let Some((old, new)) = old.latency().zip(new.latency()) {
        compare(&mut found, &what("`under`"), old.under, new.under);
        let [old_kind, new_kind] = [old, new].map(|it| it.kind.map_or("either", |kind| kind.word()));
        compare(&mut found, &what("`kind`"), old_kind, new_kind);
    }
    found
}

fn of_policies(old: &Policy, new: &Policy, found: &mut Vec<String>) {
    let latch = |policy: &Policy| match policy.latch {
        None => "none",
        Some(Latch::AllClear) => "until all is clear",
        Some(Latch::Clear) => "until `clear`",
        Some(Latch::Reset) => "until reset",
    };
    let on_unknown = |policy: &Policy| if policy.on_unknown == OnUnknown::Hold { "hold" } else { "resolve" };
    compare(found, "`for`", old.pending_for, new.pending_for);
    compare(found, "`keep_firing_for`", old.keep_firing_for, new.keep_firing_for);
    compare(found, "latch", latch(old), latch(new));
    compare(found, "`owner`", or_else(old.owner.as_ref(), "anyone"), or_else(new.owner.as_ref(), "anyone"));
    compare(found, "`on_unknown`", on_unknown(old), on_unknown(new));
    compare(found, "`max_hold`", or_else(old.max_hold, "none"), or_else(new.max_hold, "none"));
}

fn of_schedules(old: Placed<'_>, new: Placed<'_>, found: &mut Vec<String>) {
    let schedule = |group: &Group| (group.interval, group.query_offset, group.limit, group.origin);
    let (was, is) = (old.group(), new.group());
    if schedule(was) != schedule(is) {
        let given = |length: Option<Duration>| or_else(length, "(default)");
        compare(found, "its group's `interval`", given(was.interval), given(is.interval));
        compare(found, "its group's `query_offset`", given(was.query_offset), given(is.query_offset));
        compare(found, "its group's `limit`", or_else(was.limit, "none"), or_else(is.limit, "none"));
        compare(found, "its group's phase", was.origin, is.origin);
    }
    let (was_late, is_late) = (old.reads_late(), new.reads_late());
    let read_before = |name: &&&str| old.rule().expr.written.selectors().any(|it| it.metric_name() == Some(name));
    for name in is_late.difference(&was_late).filter(read_before) {
        found.push(format!("it now runs before `{name}`, and so reads it one evaluation late"));
    }
    let reads_now = |name: &&&str| new.rule().expr.written.selectors().any(|it| it.metric_name() == Some(name));
    for name in was_late.difference(&is_late).filter(reads_now) {
        found.push(format!("it no longer runs just before `{name}`"));
    }
}

/// Each field whose text differs, with both texts. An empty one is as good as none.
fn differing<'f>(old: &'f [Field], new: &'f [Field]) -> Vec<(&'f str, &'f str, &'f str)> {
    let text = |fields: &'f [Field], name: &str| fields.iter().find(|it| &*it.name == name).map_or("", |it| &*it.text);
    let is_alike = |(one, other): (&Field, &Field)| *one.name == *other.name && *one.text == *other.text;
    if old.len() == new.len() && old.iter().zip(new).all(is_alike) {
        return Vec::new();
    }
    let names: BTreeSet<&str> = old.iter().chain(new).map(|field| &*field.name).collect();
    let all = names.into_iter().map(|name| (name, text(old, name), text(new, name)));
    all.filter(|(_, old, new)| !are_same_template(old, new)).collect()
}

fn of_fields(what: &str, old: &[Field], new: &[Field], found: &mut Vec<String>) {
    for (name, old, new) in differing(old, new) {
        found.push(match (old, new) {
            ("", _) => format!("{what} `{name}: {new}` added"),
            (_, "") => format!("{what} `{name}: {old}` dropped"),
            _ => format!("{what} `{name}` {old} → {new}"),
        });
    }
}

/// Where the lines of an annotation are broken is a matter of layout.
fn of_annotations(old: &[Field], new: &[Field], found: &mut Vec<String>) {
    let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    for (name, old, new) in
        differing(old, new).into_iter().filter(|(_, old, new)| !are_same_template(&words(old), &words(new)))
    {
        let how = match (old, new) {
            ("", _) => "added",
            (_, "") => "dropped",
            _ => "reworded",
        };
        found.push(format!("annotation `{name}` {how}"));
    }
}
