//! Lets the server compute each condition's windows, and rewrites the rules to read its results.

use rustc_hash::FxHashMap;

use super::Request;
use super::fetch::Slice;
use super::needs::Needs;
use crate::diagnostic::InputError;
use crate::labels::{METRIC_NAME, MatchOp, Matcher};
use crate::promql::*;
use crate::rules::{Counting, Expression, RuleSet};
use crate::series::{Builder, ReadOptions, STALE, SeriesSet};
use crate::time::{Duration, Grid, Timestamp};

/// Prometheus refuses more than 11,000.
const POINTS_PER_CALL: usize = 10_000;

/// A subexpression that the server evaluates at one group's steps.
#[derive(PartialEq)]
struct Pushed {
    query: String,
    step: Duration,
    delay: Duration,
}

/// Whether the server can compute `expr` without losing the difference between false and unknown.
fn is_pushable(expr: &Expr, is_local: &impl Fn(&Selector) -> bool) -> bool {
    let is_verdict = |node: &Expr| match node.kind() {
        ExprKind::Binary(binary) => matches!(binary.op, BinaryOp::Filter(_)),
        ExprKind::Call(function, _) => function.kind == FunctionKind::Absent,
        _ => false,
    };
    let joins_conditions = expr.as_binary().is_some_and(|binary| matches!(binary.op, BinaryOp::Set(_)));
    // A subquery has steps of its own, so it goes whole or not at all.
    let takes_window = expr.kind().children().any(|child| child.value_type == ValueType::Matrix);
    let reads_server =
        expr.value_type == ValueType::Vector && expr.selectors().next().is_some() && !expr.selectors().any(is_local);
    reads_server && (takes_window || (!joins_conditions && !expr.descendants().any(is_verdict)))
}

fn rewrite(rules: &mut RuleSet, request: &Request<'_>, pushed: &mut Vec<(String, Pushed)>) {
    let original = rules.clone();
    let needs = Needs::of(&original, request);
    let is_local = |selector: &Selector| {
        selector.metric_name().is_some() && !needs.schedule.writers(&needs.jobs, selector).is_empty()
    };
    let all = rules.files.iter_mut().flat_map(|file| &mut file.groups).flat_map(|group| &mut group.rules);
    for ((rule, job), _) in all.zip(&needs.jobs).zip(&needs.is_needed).filter(|(_, is_needed)| **is_needed) {
        let mut rewrite = |source: &mut Expression| {
            source.written = source.lowered(Counting::Extrapolated).rewritten(&mut |node| {
                let wanted = is_pushable(node, &is_local).then(|| Pushed {
                    query: node.to_string(),
                    step: job.steps.step,
                    delay: job.author.delay,
                })?;
                let name =
                    pushed.iter().find(|(_, known)| *known == wanted).map(|(name, _)| name.clone()).unwrap_or_else(
                        || {
                            pushed.push((format!("server_result_{}", pushed.len() + 1), wanted));
                            pushed[pushed.len() - 1].0.clone()
                        },
                    );
                // `absent` takes its labels from these.
                let pinned = node
                    .as_selector()
                    .into_iter()
                    .flat_map(|selector| &selector.0)
                    .filter(|it| it.op == MatchOp::Equal && it.name != METRIC_NAME);
                let selector =
                    Selector([Matcher::equal(METRIC_NAME, &name)].into_iter().chain(pinned.cloned()).collect());
                Some(Expr::new(ExprKind::Instant(selector, Timing::default()), node.span))
            });
        };
        rewrite(&mut rule.expr);
        rule.alert.iter_mut().filter_map(|alert| alert.clear.as_mut()).for_each(rewrite);
    }
    rules.files.iter_mut().for_each(|file| file.slos = Default::default());
}

/// Rewrites `rule_sets`, and returns the series that they now read, with what each series' name stands for.
pub fn push_down(
    request: &Request<'_>,
    rule_sets: &mut [&mut RuleSet],
) -> Result<(SeriesSet, Vec<(String, String)>), InputError> {
    let mut pushed = Vec::new();
    rule_sets.iter_mut().for_each(|rules| rewrite(rules, request, &mut pushed));
    let start = request.from
        - rule_sets
            .iter()
            .map(|rules| Needs::of(rules, request).history(request.options.lookback))
            .max()
            .unwrap_or_default();
    let (mut slices, mut owners) = (Vec::new(), Vec::new());
    for (name, Pushed { query, step, delay }) in &pushed {
        let steps = Grid::aligned(start, request.to, *step).shifted(-*delay);
        slices.extend(
            Slice { query, after: steps.start - *step, through: steps.last(), step: Some(*step) }
                .split(step.times(POINTS_PER_CALL)),
        );
        owners.resize(slices.len(), (name, *step));
    }

    let mut builder = Builder::default();
    let origin = builder.start_file(request.server.name(), None);
    // For each series, the step at which it is stale unless it has a sample there.
    let mut due = FxHashMap::<usize, Timestamp>::default();
    request.run(&slices, &mut builder, |slice, answer, builder| {
        let (name, step) = owners[slice];
        for (labels, samples) in answer.series {
            let id = builder.series(labels.with([(METRIC_NAME, name)]));
            for (time, value) in samples {
                due.insert(id, time + step)
                    .filter(|missed| *missed < time)
                    .into_iter()
                    .for_each(|missed| builder.column(id).push(missed, STALE, origin));
                builder.column(id).push(time, value, origin);
            }
        }
    })?;
    if due.is_empty() {
        return Err(request.nothing_found());
    }
    due.into_iter().for_each(|(id, missed)| builder.column(id).push(missed, STALE, origin));
    builder.notes.push("The server's arithmetic was used: it computed each window, with burn() counted by plain increase(). Budgets need raw samples, and are left out.".to_owned());
    let series = SeriesSet { span: Some((start, request.to)), ..SeriesSet::build(builder, &ReadOptions::default())? };
    Ok((series, pushed.into_iter().map(|(name, pushed)| (name, pushed.query)).collect()))
}
