//! What an alert is there to notice. To such an alert, that is no fault of the telemetry.

use crate::base::labels::{INSTANCE, MatchOp, UP};
use crate::model::analysis::TemplateUses;
use crate::model::rules::{Counting, Rule};
use crate::search::cases::{Contender, Curve, States};
use crate::syntax::promql::{Expr, ExprKind, FunctionKind, Grouping, RangeFn};

#[derive(Clone, Copy)]
pub struct Purpose {
    /// A target with another `instance` is another subject.
    pub is_about_instance: bool,
    /// It should fire when a target is down.
    pub watches_presence: bool,
    /// It should fire when the traffic stops.
    pub watches_traffic: bool,
}

impl Purpose {
    /// `keeps_instance` says whether its firings have the label `instance`.
    pub fn of(alert: &Contender<'_>, states: &States, keeps_instance: bool) -> Self {
        let all = || alert.rules.ids().map(|id| alert.rules.rule(id));
        let own = alert.rules.rule(alert.id);
        let templates = own.all_labels().chain(own.all_annotations()).map(TemplateUses::of);
        let shows_instance = templates.flat_map(|uses| uses.labels).any(|label| label.name == INSTANCE);
        let picks_instances = |node: &Expr| {
            let mut matchers = node.as_selector().into_iter().flat_map(|selector| &selector.0);
            matchers.any(|it| it.name == INSTANCE && matches!(it.op, MatchOp::Equal | MatchOp::Regex))
        };
        let is_pinned = all().flat_map(nodes_of).any(|node| picks_instances(&node));

        let slope = |curve: Option<&Curve>| curve.and_then(|it| it.pieces.last()?.line).map_or(0.0, |line| line.slope);
        let mut busy =
            states.calm.series.iter().filter(|(_, curve)| curve.is_counter && slope(Some(curve)) > 0.0).peekable();
        Self {
            is_about_instance: shows_instance
                || is_pinned
                || names_instance(own)
                || (keeps_instance && all().any(names_instance)),
            watches_presence: Self::watches_presence(alert)
                || states.calm.series.keys().any(|it| !states.trouble.series.contains_key(it)),
            watches_traffic: busy.peek().is_some()
                && busy.all(|(labels, calm)| slope(states.trouble.series.get(labels)) < slope(Some(calm))),
        }
    }

    /// The same as the field, as far as the rules alone tell.
    pub fn watches_presence(alert: &Contender<'_>) -> bool {
        let asks_for_presence = |node: &Expr| match node.kind() {
            ExprKind::Call(function, _) => matches!(
                function.kind,
                FunctionKind::Absent
                    | FunctionKind::AbsentOverTime
                    | FunctionKind::Timestamp
                    | FunctionKind::Range(RangeFn::Count | RangeFn::Present)
            ),
            _ => node.as_selector().is_some_and(|selector| selector.metric_name() == Some(UP)),
        };
        alert.rules.ids().flat_map(|id| nodes_of(alert.rules.rule(id))).any(|node| asks_for_presence(&node))
    }
}

fn nodes_of(rule: &Rule) -> Vec<Expr> {
    rule.expr.as_written(Counting::Extrapolated).descendants().cloned().collect()
}

/// `without (instance)` and `ignoring (instance)` do not count, since they take the label away.
fn names_instance(rule: &Rule) -> bool {
    let lists = |grouping: &Grouping| matches!(grouping, Grouping::By(_)) && grouping.keeps(INSTANCE);
    nodes_of(rule).iter().any(|node| match node.kind() {
        ExprKind::Aggregate(aggregate) => lists(&aggregate.grouping),
        ExprKind::Binary(binary) => {
            lists(&binary.matching.labels)
                || binary.matching.cardinality.copied_labels().iter().any(|it| it == INSTANCE)
        }
        ExprKind::Call(function, arguments) => {
            matches!(function.kind, FunctionKind::LabelReplace | FunctionKind::LabelJoin)
                && arguments.iter().any(|argument| argument.as_string() == Some(INSTANCE))
        }
        _ => false,
    })
}
