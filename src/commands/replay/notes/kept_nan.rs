//! A NaN that a long window keeps, and that blinds an alert for as long.

use crate::base::labels::Labels;
use crate::base::number::counted;
use crate::base::period::Period;
use crate::base::time::{Duration, Timestamp};
use crate::base::verdict::Gap;
use crate::commands::replay::prepared::Prepared;
use crate::commands::replay::report::{Note, NoteKind};
use crate::model::analysis::Analysis;
use crate::model::rules::RuleId;
use crate::model::series::Store;
use crate::run::engine::{AlertKind, History, Outcome};
use crate::run::eval::{QueryResult, Viewpoint, instant_query};
use crate::syntax::promql::{Expr, ExprKind, FunctionKind, RangeFn};

/// A shorter window has forgotten a NaN before anybody could act on a note.
const SHORTEST_WINDOW: Duration = Duration::minutes(30);
const MOST_NAMED: usize = 3;

/// A series whose NaN outlasts its cause: a number follows while the window still holds it.
struct Spoiled {
    labels: Labels,
    came_in: Timestamp,
    /// When the window has lost this NaN, and any NaNs that came in meanwhile.
    until: Timestamp,
}

/// The window of a function that one NaN anywhere in it turns into NaN.
fn spoilable_window(expr: &Expr) -> Option<&Expr> {
    let ExprKind::Call(function, arguments) = expr.kind() else { return None };
    let FunctionKind::Range(function) = function.kind else { return None };
    let adds_all = matches!(
        function,
        RangeFn::Sum | RangeFn::Avg | RangeFn::Stddev | RangeFn::Stdvar | RangeFn::Deriv | RangeFn::PredictLinear
    );
    if adds_all { arguments.first().map(Expr::unparenthesized) } else { None }
}

pub fn kept_nans(replay: &Prepared<'_>, outcome: &Outcome) -> Vec<Note> {
    let rules = &replay.running.rules;
    let mut notes = Vec::new();
    for id in replay.running.needed() {
        let expr = rules.rule(id).expr.as_written(replay.engine.counting);
        for call in expr.descendants() {
            let Some(argument) = spoilable_window(call) else { continue };
            let Some(window) = argument.window().filter(|window| *window >= SHORTEST_WINDOW) else { continue };
            let mut spoiled = match argument.kind() {
                ExprKind::Subquery(_) => spoiled_steps(replay, argument, window, id, outcome),
                _ => spoiled_series(replay.span(), argument, window, &outcome.store),
            };
            spoiled.retain(|it| replay.filter.allows(&it.labels));
            spoiled.sort_by_key(|it| it.came_in);
            if !spoiled.is_empty() {
                notes.extend(describe(replay, &spoiled, call, argument, id, &outcome.histories));
            }
        }
    }
    notes.dedup();
    notes
}

fn spoiled_series(span: Period, argument: &Expr, window: Duration, store: &Store) -> Vec<Spoiled> {
    let mut spoiled = Vec::new();
    for id in argument.selectors().flat_map(|selector| store.matching(selector)) {
        let series = store.get(id);
        let series = series.floats();
        if series.values.iter().any(|value| value.is_nan()) {
            let samples = series.samples.times.iter().zip(series.values.iter().copied());
            spoiled.extend(first_kept_nan(span, &series.labels, samples, window));
        }
    }
    spoiled
}

/// A subquery's steps are not kept, so they are computed again, at the last moment at which an alert met a NaN.
fn spoiled_steps(
    replay: &Prepared<'_>,
    subquery: &Expr,
    window: Duration,
    rule: RuleId,
    outcome: &Outcome,
) -> Vec<Spoiled> {
    let met_nan = outcome.histories.iter().filter_map(|history| Some((last_nan(replay, history)?, history)));
    let last = met_nan.filter(|(_, history)| reads(&replay.running.rules, history, rule)).map(|(time, _)| time).max();
    let Some(time) = last else { return Vec::new() };
    match instant_query(&outcome.store, subquery, time, Viewpoint::HINDSIGHT, replay.engine.settings) {
        Ok(QueryResult::Matrix(all)) => all
            .into_iter()
            .filter_map(|(labels, steps)| first_kept_nan(replay.span(), &labels, steps.into_iter(), window))
            .collect(),
        Ok(_) | Err(_) => Vec::new(),
    }
}

fn last_nan(replay: &Prepared<'_>, history: &History) -> Option<Timestamp> {
    let mut last = None;
    for stretches in history.instances.iter().map(|instance| &instance.stretches) {
        if let Some(place) = stretches.iter().rposition(|stretch| stretch.verdict.gap() == Some(Gap::Nan)) {
            let step = replay.steps(history.rule).step;
            last = last.max(Some(stretches.get(place + 1).map_or(replay.to, |next| next.start - step)));
        }
    }
    last
}

fn reads(rules: &Analysis<'_>, history: &History, rule: RuleId) -> bool {
    rules.dependencies().closure([history.rule]).contains(&rule)
}

/// The first time that a NaN is kept within the reported span.
fn first_kept_nan(
    span: Period,
    labels: &Labels,
    samples: impl Iterator<Item = (Timestamp, f64)>,
    window: Duration,
) -> Option<Spoiled> {
    let mut found: Option<Spoiled> = None;
    let mut is_kept = false;
    for (time, value) in samples.take_while(|(time, _)| *time <= span.to) {
        if found.as_ref().is_some_and(|found| time >= found.until) {
            if is_kept {
                break;
            }
            found = None;
        }
        if value.is_nan() {
            let until = time + window;
            found.get_or_insert_with(|| Spoiled { labels: labels.clone(), came_in: time, until }).until = until;
        } else {
            is_kept |= found.is_some() && time >= span.from;
        }
    }
    if is_kept { found } else { None }
}

fn describe(
    replay: &Prepared<'_>,
    spoiled: &[Spoiled],
    call: &Expr,
    argument: &Expr,
    id: RuleId,
    histories: &[History],
) -> Option<Note> {
    let readers =
        histories.iter().filter(|history| history.kind == AlertKind::Own && reads(&replay.running.rules, history, id));
    let mut alerts: Vec<_> = readers.map(|history| history.name.clone()).collect();
    alerts.dedup();
    if alerts.is_empty() {
        return None;
    }
    let mut named = alerts.clone();
    if named.len() > MOST_NAMED {
        let others = named.split_off(MOST_NAMED);
        named.push(counted(others.len(), "more alert"));
    }
    let rule = replay.running.rules.rule(id);
    let first = &spoiled[0];
    let series = match argument.kind() {
        ExprKind::Subquery(_) if first.labels.is_empty() => "a subquery".to_owned(),
        ExprKind::Subquery(_) => format!("a subquery's {}", first.labels),
        _ => first.labels.to_string(),
    };
    let others =
        if spoiled.len() > 1 { format!(" (and later into {} more)", spoiled.len() - 1) } else { String::new() };
    let place = if rule.alert.is_some() { String::new() } else { format!(" in {}", &*rule.name) };
    let message = format!(
        "A NaN came into {series} at {}{others}, and `{}`{place} is NaN for as long as its window holds one. \
         For that series, {} cannot fire on it until {}. A ratio is NaN when there is no traffic: end it with \
         `>= 0` to leave that out.",
        replay.zone.exact(first.came_in),
        rule.expr.quote(call),
        named.join(", "),
        replay.zone.exact(first.until),
    );
    Some(Note { alerts, ..Note::new(NoteKind::KeptNan, message) })
}
