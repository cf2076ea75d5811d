//! Keeps a hold working on vmalert, which adds its external labels to recorded series and to `ALERTS`.
//!
//! A remembered element then has more labels than the series that release it. So each operator that reads the hold's
//! memory lists the labels that it compares, or ignores the external ones, or compares only recorded series.

use std::collections::BTreeSet;

use super::compose::{group, metric};
use super::memory::{Helper, Memory};
use crate::base::labels::{ALERTS, METRIC_NAME};
use crate::model::analysis::{Facts, PossibleLabels, Presence, fixed_text};
use crate::model::rules::RuleId;
use crate::syntax::promql::{Binary, BinaryOp, Expr, ExprKind, Grouping, recurse};

/// What is known of the labels that the server adds to recorded series.
#[derive(Clone, Copy)]
pub enum AddedLabels<'a> {
    /// There may be none.
    These(&'a [String]),
    Unknown,
}

pub struct Matchings<'a> {
    facts: &'a Facts<'a>,
    memory: &'a Memory<'a>,
    added: AddedLabels<'a>,
    /// The labels by which `ALERTS` may tell the rule's instances from those of other rules of its name.
    of_namesakes: BTreeSet<String>,
    /// The operands that have to be recorded, so that they get the external labels too.
    pub recorded: Vec<Helper>,
}

fn named(labels: &PossibleLabels) -> BTreeSet<String> {
    let present = labels.named().filter(|(name, presence)| **presence != Presence::Absent && *name != METRIC_NAME);
    present.map(|(name, _)| name.to_owned()).collect()
}

impl<'a> Matchings<'a> {
    /// `None` if the rule reads `ALERTS` itself, which could not be told from the hold's own parts.
    pub fn new(
        facts: &'a Facts<'a>,
        memory: &'a Memory<'a>,
        added: AddedLabels<'a>,
        namesakes: &[RuleId],
    ) -> Option<Self> {
        let mut selectors = facts.rule().expressions().flat_map(|it| it.written.selectors());
        if selectors.any(|selector| selector.metric_name() == Some(ALERTS)) {
            return None;
        }
        let mut of_namesakes = BTreeSet::new();
        for other in namesakes.iter().filter(|id| **id != facts.id).map(|id| facts.analysis.facts(*id)) {
            of_namesakes.extend(named(&other.labels(&other.rule().expr.written)));
            of_namesakes.extend(other.rule().all_labels().map(|label| label.name.to_string()));
        }
        of_namesakes.retain(|name| facts.rule().label(name).and_then(fixed_text).is_none());
        Some(Self { facts, memory, added, of_namesakes, recorded: Vec::new() })
    }

    pub fn made_safe(&mut self, expr: &Expr) -> Expr {
        expr.rewritten(&mut |node| {
            if !self.reads_memory(node) {
                return Some(node.clone());
            }
            let ExprKind::Binary(binary @ Binary { op: BinaryOp::Set(_), .. }) = node.kind() else { return None };
            let labels = self.matching(binary);
            let [lhs, rhs] = [&binary.lhs, &binary.rhs].map(|side| match labels {
                None if !self.reads_memory(side) => self.as_recorded(side),
                Some(_) | None => recurse(|| self.made_safe(side)),
            });
            let mut safe = Binary { lhs, rhs, ..binary.clone() };
            safe.matching.labels = labels.unwrap_or(safe.matching.labels);
            Some(Expr::new(ExprKind::Binary(safe), node.span))
        })
    }

    fn reads_memory(&self, expr: &Expr) -> bool {
        let is_memory = |name: &str| name == ALERTS || self.memory.names.has(name);
        expr.selectors().any(|selector| selector.metric_name().is_some_and(is_memory))
    }

    /// The labels that an operand may have, unless it may have any.
    fn labels_of(&self, side: &Expr) -> Option<BTreeSet<String>> {
        let rule = self.facts.rule();
        let is_clear = side.as_selector().and_then(|it| it.metric_name()) == Some(&self.memory.names.of("clear"));
        let labels = self.facts.labels(match rule.clear() {
            Some(clear) if is_clear => &clear.written,
            _ if self.reads_memory(side) => &rule.expr.written,
            _ => side,
        });
        let mut names = named(&labels);
        if side.selectors().all(|selector| selector.metric_name() == Some(ALERTS)) && self.reads_memory(side) {
            names.extend(self.of_namesakes.iter().cloned());
        }
        (!labels.is_open()).then_some(names)
    }

    /// One that passes over the external labels, and else means what the operator's own does.
    fn matching(&self, binary: &Binary) -> Option<Grouping> {
        let matching = &binary.matching.labels;
        let Grouping::Without(ignored) = matching else { return Some(matching.clone()) };
        match (self.labels_of(&binary.lhs).zip(self.labels_of(&binary.rhs)), self.added) {
            (Some((left, right)), _) => {
                Some(Grouping::By(left.union(&right).filter(|name| matching.keeps(name)).cloned().collect()))
            }
            (None, AddedLabels::These(external)) => Some(Grouping::Without([ignored, external].concat())),
            (None, AddedLabels::Unknown) => None,
        }
    }

    fn as_recorded(&mut self, operand: &Expr) -> Expr {
        let written = self.facts.rule().expr.written.unparenthesized();
        let is_whole = operand.address() == written.address();
        // Only the alert's own value is of any use.
        let expr = if is_whole { written.clone() } else { group(&Grouping::default(), operand.clone()) };
        if let Some(known) = self.recorded.iter().find(|helper| helper.expr.to_string() == expr.to_string()) {
            return metric(&known.name);
        }
        let name =
            self.memory.names.of(&if is_whole { "true".to_owned() } else { format!("part{}", self.recorded.len()) });
        let comment = "Recorded, so that it has vmalert's external labels as the hold's other series do.";
        self.recorded.push(Helper { name: name.clone(), expr, comment });
        metric(&name)
    }
}
