//! A matcher dropped or negated, and a grouping label dropped. Each goes wherever the rule has it: dropped from one side of a ratio alone,
//! a matcher is implied by the other side, and a grouping label leaves nothing to match.

use super::mutant::{MutantBuilder, Target};
use crate::base::diagnostic::{Edit, Span};
use crate::base::labels::{METRIC_NAME, MatchOp, Matcher, admit_nothing};
use crate::model::analysis::{Facts, Presence};
use crate::syntax::promql::{Aggregate, AggregateOp, Build, Expr, ExprKind, Grouping, Selector};

/// One change, with all its places.
struct Change {
    target: Target,
    words: String,
    edits: Vec<Edit>,
    /// Whether the rule may behave otherwise with the change in any of them.
    matters: bool,
}

#[derive(Default)]
struct Changes(Vec<Change>);

impl Changes {
    fn entry(&mut self, target: Target, words: String) -> &mut Change {
        let place = self.0.iter().position(|known| known.words == words).unwrap_or(self.0.len());
        if place == self.0.len() {
            self.0.push(Change { target, words, edits: Vec::new(), matters: false });
        }
        &mut self.0[place]
    }

    fn make_mutants(self, builder: &mut MutantBuilder<'_>) {
        for change in self.0.into_iter().filter(|change| change.matters) {
            builder.change_expr(change.target, change.words, change.edits);
        }
    }
}

/// One matcher where it is written.
struct Site<'a> {
    selector: &'a Selector,
    matcher: &'a Matcher,
    span: Span,
    /// With its comma, or its braces.
    whole: Span,
}

fn matcher_sites<'a>(builder: &MutantBuilder<'a>) -> Vec<Site<'a>> {
    let mut sites = Vec::new();
    for node in builder.root().descendants() {
        let Some(selector) = node.as_selector() else { continue };
        let Some(list) = builder.spelling.matchers(node) else { continue };
        // A name before the braces is the first matcher.
        let in_braces = &selector.0[selector.0.len().saturating_sub(list.items.len())..];
        for (place, matcher) in in_braces.iter().enumerate() {
            if matcher.name == METRIC_NAME || in_braces[..place].contains(matcher) {
                continue;
            }
            let whole = if list.items.len() == 1 { list.whole } else { list.with_comma(place) };
            sites.push(Site { selector, matcher, span: list.items[place], whole });
        }
    }
    sites
}

pub fn drop_matchers(builder: &mut MutantBuilder<'_>) {
    let mut changes = Changes::default();
    for Site { selector, matcher, whole, .. } in matcher_sites(builder) {
        let dropped = changes.entry(Target::Matcher(matcher.clone()), format!("matcher `{matcher}` dropped"));
        dropped.edits.push(Edit { span: whole, text: String::new() });
        dropped.matters |= !is_implied(builder.facts, selector, matcher);
    }
    changes.make_mutants(builder);
}

pub fn negate_matchers(builder: &mut MutantBuilder<'_>) {
    let mut changes = Changes::default();
    for Site { matcher, span, .. } in matcher_sites(builder) {
        let negated = changes.entry(Target::Matcher(matcher.clone()), format!("matcher `{matcher}` negated"));
        negated.edits.push(Edit { span, text: matcher.negated().to_string() });
        negated.matters = true;
    }
    changes.make_mutants(builder);
}

/// Whether `matcher` is implied by the other matchers, or by the rules that record the metric.
fn is_implied(facts: &Facts<'_>, selector: &Selector, matcher: &Matcher) -> bool {
    let mut others = selector.clone();
    if let Some(place) = others.0.iter().position(|other| other == matcher) {
        others.0.remove(place);
    }
    let negated = matcher.negated();
    let on_label: Vec<_> = others.0.iter().filter(|other| other.name == matcher.name).chain([&negated]).collect();
    if admit_nothing(&on_label) {
        return true;
    }
    let only_asks_for_presence =
        matches!((matcher.op, &*matcher.value), (MatchOp::NotEqual | MatchOp::NotRegex, "") | (MatchOp::Regex, ".+"));
    match facts.labels(&Build::default().instant(others)).get(&matcher.name) {
        Presence::Is(value) => matcher.accepts(value),
        Presence::Absent => matcher.accepts(""),
        Presence::Present if only_asks_for_presence => true,
        Presence::Present | Presence::Possible | Presence::Expected => false,
    }
}

pub fn drop_grouping_labels(builder: &mut MutantBuilder<'_>) {
    let mut changes = Changes::default();
    for node in builder.root().descendants() {
        let ExprKind::Aggregate(aggregate) = node.kind() else { continue };
        let Some(list) = builder.spelling.grouping(node, aggregate) else { continue };
        let names = aggregate.grouping.names();
        let keyword = match aggregate.grouping {
            Grouping::By(_) => "by",
            Grouping::Without(_) => "without",
        };
        for (place, name) in names.iter().enumerate().take(list.items.len()) {
            let is_repeated = names.iter().filter(|other| *other == name).count() > 1;
            let change = format!("label `{name}` dropped from `{keyword}`");
            let dropped = changes.entry(Target::GroupingLabel(name.clone()), change);
            if !names[..place].contains(name) {
                dropped.edits.push(Edit { span: list.with_comma(place), text: String::new() });
            }
            dropped.matters |= !is_repeated && groups_otherwise(builder.facts, node, aggregate, name);
        }
    }
    changes.make_mutants(builder);
}

/// Whether it may matter to the rule's result if this aggregation keeps the label.
fn groups_otherwise(facts: &Facts<'_>, node: &Expr, aggregate: &Aggregate, label: &str) -> bool {
    let root = &facts.rule().expr.written;
    match facts.labels(&aggregate.expr).get(label) {
        Presence::Absent => return false,
        // One value makes the same groups either way, so only the result's labels can tell.
        Presence::Is(_) if aggregate.op.selects() => return false,
        Presence::Is(_) if matches!(aggregate.grouping, Grouping::By(_)) => {
            return *facts.labels(root).get(label) != Presence::Absent;
        }
        Presence::Is(_) | Presence::Possible | Presence::Expected | Presence::Present => {}
    }
    // A sum of sums is one sum, however the inner ones are grouped.
    let is_associative =
        matches!(aggregate.op, AggregateOp::Sum | AggregateOp::Min | AggregateOp::Max | AggregateOp::Group);
    let absorbs = |outer: &Expr| match outer.kind() {
        ExprKind::Aggregate(outer) if outer.expr.unparenthesized().span == node.span => {
            outer.op == aggregate.op && !outer.grouping.keeps(label)
        }
        _ => false,
    };
    !(is_associative && root.descendants().any(absorbs))
}
