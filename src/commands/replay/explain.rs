//! Each alert's expression as a tree, with every node's result at one step.

use rustc_hash::FxHashMap;

use super::episodes::Instance;
use super::filter::Filter;
use super::near_miss::{Approach, DIGITS, approach, around};
use super::prepared::Prepared;
use super::report::{AlertSummary, Report};
use crate::base::labels::{ALERT_NAME, Labels};
use crate::base::time::Timestamp;
use crate::model::rules::{EventCounts, Expression, Slo};
use crate::model::series::{Store, Turn};
use crate::run::engine::{Options, Outcome, Snapshot, Tracing};
use crate::run::eval::{Failure, QueryResult, Viewpoint, instant_query};
use crate::syntax::promql::{Binary, BinaryOp, Expr, ExprKind, SloFn, recurse};

pub struct AlertExplanation {
    pub alert: String,
    /// The alert's index among the report's alerts.
    pub alert_index: usize,
    /// The alert's instances just after the last evaluation at or before the time that was asked about.
    pub snapshot: Snapshot,
    /// The rule's expression, and its latch's `clear`.
    pub trees: Vec<Branch>,
    /// Whether `trees` repeats the trees of the previous explanation.
    pub repeats_tree: bool,
    /// For each instance, by its labels with `alertname`, how near each of its thresholds came around that time.
    pub approaches: FxHashMap<Labels, Vec<Approach>>,
}

pub struct Branch {
    pub expr: String,
    pub is_ratio: bool,
    pub result: Result<QueryResult, Failure>,
    pub children: Vec<Branch>,
}

pub fn explain_alerts(replay: &Prepared<'_>, report: &Report, at: Timestamp) -> Vec<AlertExplanation> {
    let step_of = |alert: &AlertSummary| Some(alert.steps.at(alert.steps.count_through(at).checked_sub(1)?));
    let mut wanted = replay.running.wanted();
    for alert in &report.alerts {
        wanted.snapshots.entry(alert.alert.clone()).or_default().extend(step_of(alert));
    }
    let labels_of = |it: Instance<'_>| it.summary.labels.with([(ALERT_NAME, &it.alert.alert)]);
    wanted.tracing =
        Some(Tracing { instances: report.instances().map(labels_of).collect(), digits: DIGITS, period: around(at) });
    let Outcome { mut histories, store, .. } = replay.run(&wanted);
    replay.apply_filter(&mut histories);
    let mut explanations: Vec<AlertExplanation> = Vec::new();
    for (alert_index, (alert, history)) in report.alerts.iter().zip(histories).enumerate() {
        let Some(snapshot) = history.snapshots.into_iter().find(|it| Some(it.time) == step_of(alert)) else {
            continue;
        };
        // A rule's alert for missing telemetry has the same tree, and is worth a word only while it is active.
        let repeats_tree = explanations.last().is_some_and(|it| report.alerts[it.alert_index].rule == alert.rule);
        if repeats_tree && !snapshot.instances.iter().any(|instance| instance.state.is_active()) {
            continue;
        }
        let rule = replay.running.rules.rule(alert.rule);
        let mut trees = Vec::new();
        for source in rule.expressions() {
            let walk = Walk {
                options: &replay.engine,
                filter: &replay.filter,
                store: &store,
                source,
                time: snapshot.time - replay.engine.query_offset(replay.running.rules.group(alert.rule)),
                viewpoint: Viewpoint { now: snapshot.time, turn: Turn::Rule(alert.rule.raw()) },
            };
            trees.push(walk.branch(&source.written));
        }
        let name = if repeats_tree { alert.alert.clone() } else { rule.name.to_string() };
        let mut approaches = FxHashMap::default();
        for instance in history.instances {
            let of_trace = |trace| approach(trace, alert.steps, snapshot.time);
            let own = instance.traces.iter().filter_map(of_trace).collect();
            approaches.insert(instance.labels, own);
        }
        explanations.push(AlertExplanation { alert: name, alert_index, snapshot, trees, repeats_tree, approaches });
    }
    explanations
}

/// The children of a node. A chain such as `a or b or c` is one node.
fn operands(expr: &Expr) -> Vec<&Expr> {
    let Some(last @ Binary { op: BinaryOp::Set(_), .. }) = expr.as_binary() else {
        return expr.kind().children().collect();
    };
    let mut operands = vec![&last.rhs];
    let mut rest = &last.lhs;
    while let ExprKind::Binary(link) = rest.kind()
        && link.op == last.op
        && link.matching == last.matching
    {
        operands.push(&link.rhs);
        rest = &link.lhs;
    }
    operands.push(rest);
    operands.reverse();
    operands
}

struct Walk<'a> {
    options: &'a Options<'a>,
    filter: &'a Filter,
    store: &'a Store,
    source: &'a Expression,
    /// The time that the rule's query asks about.
    time: Timestamp,
    viewpoint: Viewpoint,
}

impl Walk<'_> {
    fn branch(&self, expr: &Expr) -> Branch {
        let expr = expr.unparenthesized();
        Branch { children: recurse(|| self.children(expr)), ..self.leaf(self.source.quote(expr), expr) }
    }

    fn leaf(&self, title: String, expr: &Expr) -> Branch {
        let plain = Slo::lower(&self.source.slos, expr, self.options.counting);
        let mut result = instant_query(self.store, &plain, self.time, self.viewpoint, self.options.settings);
        match &mut result {
            Ok(QueryResult::Vector(elements)) => elements.retain(|element| self.filter.allows(&element.labels)),
            Ok(QueryResult::Matrix(series)) => series.retain(|(labels, _)| self.filter.allows(labels)),
            Ok(QueryResult::MixedMatrix(series)) => series.retain(|(labels, _)| self.filter.allows(labels)),
            Ok(QueryResult::Scalar(_) | QueryResult::String(_)) | Err(_) => {}
        }
        Branch { expr: title, is_ratio: plain.looks_like_ratio(), result, children: Vec::new() }
    }

    fn children(&self, expr: &Expr) -> Vec<Branch> {
        if let Some(call) = Slo::called_by(&self.source.slos, expr) {
            let EventCounts { eligible, bad } = call.counts(self.options.counting);
            return match call.function {
                SloFn::Burn | SloFn::BudgetLeft => vec![
                    self.leaf(format!("bad events in {}", call.range), &bad),
                    self.leaf(format!("eligible events in {}", call.range), &eligible),
                ],
                SloFn::BadEvents | SloFn::EligibleEvents => Vec::new(),
            };
        }
        // Its inner expression has other steps, whose results the subquery's own samples show.
        if matches!(expr.kind(), ExprKind::Subquery(_)) {
            return Vec::new();
        }
        let shown =
            operands(expr).into_iter().filter(|child| child.constant().is_none() && child.as_string().is_none());
        shown.map(|child| self.branch(child)).collect()
    }
}
