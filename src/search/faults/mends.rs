//! Looks for a small change of an alert's rules with which it holds under a fault, and is no worse under the others.

use std::collections::BTreeSet;

use super::outcome::DrillOutcome;
use super::plot::Plot;
use super::run::Runner;
use super::trials::{Drilled, drill_alert};
use crate::base::diagnostic::{Edit, Span, edited};
use crate::base::labels::{ALERTS, INSTANCE, UP};
use crate::base::time::Duration;
use crate::model::analysis::{Analysis, Deployment, Facts, Presence, TemplateUses, Threshold, conditions};
use crate::model::rules::{GroupMaker, OnUnknown, Policy, Rule};
use crate::model::server::ServerFacts;
use crate::run::fault::FaultKind;
use crate::search::cases::Contender;
use crate::syntax::promql::{
    AggregateOp, BinaryOp, Cardinality, Comparison, DEFAULT_LOOKBACK, Expr, ExprKind, Grouping, Selector,
};

const SHORT_WAIT: Duration = Duration::minutes(5);
const LONGEST_HOLD: Duration = Duration::hours(1);

/// One part of a mend.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Remedy {
    MaxOnOneSide,
    WithoutInstance,
    LastOverTime,
    For(Duration),
    KeepFiringFor,
    HoldOnUnknown,
    MissingTelemetry,
}

pub struct Mend<'r> {
    /// Each rule that changes, with its new version.
    pub rules: Vec<(&'r Rule, Rule)>,
    /// What it does, in words.
    pub words: String,
    /// How much later the alert fires with it.
    pub delay: Duration,
    /// How much later the alert may resolve.
    pub lingering: Duration,
}

/// The mends to try, the smallest first.
fn candidates(kind: FaultKind, outcome: DrillOutcome) -> Vec<Vec<Remedy>> {
    use Remedy::{For, HoldOnUnknown, KeepFiringFor, LastOverTime, MaxOnOneSide, MissingTelemetry, WithoutInstance};
    let restorable = For(ServerFacts::USUAL_GRACE_PERIOD);
    match (kind, outcome) {
        (_, DrillOutcome::Fails) => {
            vec![
                vec![MaxOnOneSide],
                vec![MaxOnOneSide, WithoutInstance],
                vec![MaxOnOneSide, WithoutInstance, KeepFiringFor],
            ]
        }
        (_, DrillOutcome::FiresFalsely) => vec![vec![For(SHORT_WAIT)], vec![LastOverTime], vec![restorable]],
        (FaultKind::TargetDown | FaultKind::NoTraffic, _) => vec![vec![HoldOnUnknown], vec![MissingTelemetry]],
        (FaultKind::ServerRestart, _) => vec![vec![restorable]],
        (FaultKind::TargetReplaced | FaultKind::TargetDoubled, _) => vec![
            vec![WithoutInstance],
            vec![WithoutInstance, LastOverTime],
            vec![KeepFiringFor],
            vec![WithoutInstance, KeepFiringFor],
        ],
        (_, _) => vec![vec![LastOverTime], vec![KeepFiringFor]],
    }
}

impl Remedy {
    fn words(self) -> String {
        match self {
            Self::MaxOnOneSide => "`max` on the join's one side".to_owned(),
            Self::WithoutInstance => "`instance` aggregated away (all instances then share one alert)".to_owned(),
            Self::LastOverTime => "`last_over_time`".to_owned(),
            Self::For(length) => format!("`for: {length}`"),
            Self::KeepFiringFor => format!("`keep_firing_for: {SHORT_WAIT}`"),
            Self::HoldOnUnknown => "`on_unknown: hold`".to_owned(),
            Self::MissingTelemetry => "`missing_telemetry`".to_owned(),
        }
    }

    fn lingering(self) -> Duration {
        if self == Self::KeepFiringFor { SHORT_WAIT } else { Duration::ZERO }
    }

    fn applied_to(self, policy: &Policy) -> Policy {
        let policy = policy.clone();
        match self {
            Self::For(length) => Policy { pending_for: policy.pending_for.max(length), ..policy },
            Self::KeepFiringFor => Policy { keep_firing_for: policy.keep_firing_for.max(SHORT_WAIT), ..policy },
            Self::HoldOnUnknown => {
                Policy { on_unknown: OnUnknown::Hold, max_hold: policy.max_hold.or(Some(LONGEST_HOLD)), ..policy }
            }
            Self::MaxOnOneSide | Self::WithoutInstance | Self::LastOverTime | Self::MissingTelemetry => policy,
        }
    }
}

/// `before` has what the alert does under every fault, and `harm` is what it does under `kind`.
/// `is_deployable` is asked last, of a mend that works.
pub fn find_mend<'r>(
    runner: Runner<'r>,
    plot: &Plot,
    before: &[Drilled],
    (kind, harm): (FaultKind, DrillOutcome),
    is_deployable: impl Fn(&Mend<'r>) -> bool,
) -> Option<Mend<'r>> {
    for remedies in candidates(kind, harm) {
        if remedies.iter().any(|remedy| changes_the_meaning(*remedy, runner.alert, plot)) {
            continue;
        }
        let Some(rules) = mended_rules(runner.alert, &remedies) else { continue };
        let all = &runner.alert.rules;
        let version =
            |id| rules.iter().find(|(old, _)| std::ptr::eq(*old, all.rule(id))).map_or(all.rule(id), |(_, new)| new);
        let mended = Analysis::of_rules(all.ids().map(|id| (all.group(id), version(id))), Deployment::OneServer);
        let alert = Contender { rules: mended, id: runner.alert.id };
        let runner = Runner { alert: &alert, step: runner.step };
        let Some(replotted) = Plot::of(runner, plot.states.clone()) else { continue };
        let is_no_worse = |old: &Drilled| !drill_alert(runner, &replotted, &[old.kind])[0].is_worse_than(old);
        if drill_alert(runner, &replotted, &[kind])[0].outcome() == DrillOutcome::Holds
            && before.iter().all(is_no_worse)
        {
            let mend = Mend {
                words: remedies.iter().map(|remedy| remedy.words()).collect::<Vec<_>>().join(" and "),
                delay: (replotted.detection - plot.detection).max(Duration::ZERO),
                lingering: remedies.iter().map(|remedy| remedy.lingering()).max().unwrap_or_default(),
                rules: rules.clone(),
            };
            if is_deployable(&mend) {
                return Some(mend);
            }
        }
    }
    None
}

/// What the drill's own trouble would not show.
fn changes_the_meaning(remedy: Remedy, alert: &Contender<'_>, plot: &Plot) -> bool {
    let rule = alert.rules.rule(alert.id);
    match remedy {
        // Where `instance` is all that tells two subjects apart, a second one in trouble would page nobody.
        Remedy::WithoutInstance => {
            let series = || plot.states.trouble.series.keys().filter(|labels| labels.metric_name() != UP);
            let has_twins =
                series().map(|labels| labels.without(INSTANCE)).collect::<BTreeSet<_>>().len() < series().count();
            let reads_health = |name: &str| name == UP || name.ends_with("_up") || name.starts_with("probe_");
            let is_of_target = rule.expr.written.selectors().filter_map(Selector::metric_name).any(reads_health);
            let shows_labels =
                rule.all_annotations().any(|it| TemplateUses::of(it).reads_label(INSTANCE).is_possible());
            (plot.keeps_instance && has_twins) || is_of_target || shows_labels
        }
        // A member that has died would go on being counted.
        Remedy::LastOverTime => conditions(&rule.expr.written).into_iter().filter_map(Threshold::of).any(|it| {
            !it.comparison.holds(f64::INFINITY, 0.0)
                && it.subject.descendants().any(|node| matches!(node.kind(), ExprKind::Aggregate(_)))
        }),
        Remedy::MaxOnOneSide
        | Remedy::For(_)
        | Remedy::KeepFiringFor
        | Remedy::HoldOnUnknown
        | Remedy::MissingTelemetry => false,
    }
}

/// `None` if one of the remedies changes nothing.
fn mended_rules<'r>(alert: &Contender<'r>, remedies: &[Remedy]) -> Option<Vec<(&'r Rule, Rule)>> {
    let mut changed = Vec::new();
    let mut applied = Vec::new();
    for id in alert.rules.ids().filter(|id| alert.rules.group(*id).maker != GroupMaker::SloRecord) {
        let old = alert.rules.rule(id);
        let mut new = old.clone();
        let mut wraps = Vec::new();
        // The outermost wrap comes first.
        for remedy in [Remedy::WithoutInstance, Remedy::MaxOnOneSide, Remedy::LastOverTime] {
            if remedies.contains(&remedy) && (id == alert.id || remedy == Remedy::MaxOnOneSide) {
                let own = wraps_for(remedy, &alert.rules.facts(id));
                if !own.is_empty() {
                    applied.push(remedy);
                }
                wraps.extend(own);
            }
        }
        if !wraps.is_empty() {
            new.set_expr(&wrapped(&old.expr.text, &wraps)?).ok()?;
        }
        if id == alert.id {
            for &remedy in remedies {
                let known = new.changes.len();
                new.set_policy(remedy.applied_to(new.policy()?)).ok()?;
                if remedy == Remedy::MissingTelemetry {
                    new.add_missing_telemetry();
                }
                if new.changes.len() > known {
                    applied.push(remedy);
                }
            }
        }
        if new.changes.len() > old.changes.len() {
            changed.push((old, new));
        }
    }
    remedies.iter().all(|remedy| applied.contains(remedy)).then_some(changed)
}

/// Text to put around a part of an expression.
struct Wrap {
    span: Span,
    before: String,
    after: String,
}

impl Wrap {
    fn in_aggregation(op: AggregateOp, part: &Expr, grouping: &Grouping) -> Self {
        let (keyword, names) = match grouping {
            Grouping::By(names) => ("by", names),
            Grouping::Without(names) => ("without", names),
        };
        let [open, close] = if matches!(part.kind(), ExprKind::Paren(_)) { ["", ""] } else { ["(", ")"] };
        Self {
            span: part.span,
            before: format!("{} {keyword} ({}) {open}", op.name(), names.join(", ")),
            after: close.to_owned(),
        }
    }
}

fn wraps_for(remedy: Remedy, facts: &Facts<'_>) -> Vec<Wrap> {
    let root = &facts.rule().expr.written;
    let has_instance = |part: &Expr| !part.is_scalar() && *facts.labels(part).get(INSTANCE) != Presence::Absent;
    let without_instance = Grouping::Without(vec![INSTANCE.to_owned()]);
    let mut wraps = Vec::new();
    if remedy == Remedy::WithoutInstance && has_instance(root) {
        // `$value` should be that of the worst instance.
        let is_floor =
            Threshold::of(root).is_some_and(|it| matches!(it.comparison, Comparison::Less | Comparison::LessOrEqual));
        wraps.push(Wrap::in_aggregation(
            if is_floor { AggregateOp::Min } else { AggregateOp::Max },
            root,
            &without_instance,
        ));
    }
    let is_slo_call =
        |node: &Expr| facts.rule().expr.slo_calls().any(|call| call.span.range().contains(&node.span.start));
    for node in root.descendants() {
        match (remedy, node.kind()) {
            (Remedy::LastOverTime, ExprKind::Instant(selector, timing)) => {
                let is_plain = timing.to_string().trim().is_empty() && !is_slo_call(node);
                if is_plain && selector.metric_name().is_some_and(|name| name != UP && name != ALERTS) {
                    wraps.push(Wrap {
                        span: node.span,
                        before: "last_over_time(".to_owned(),
                        after: format!("[{DEFAULT_LOOKBACK}])"),
                    });
                }
            }
            (Remedy::MaxOnOneSide, ExprKind::Binary(binary)) => {
                let matching = &binary.matching;
                if matches!(binary.op, BinaryOp::Set(_)) || matching.labels.keeps(INSTANCE) {
                    continue;
                }
                let grouping = match &matching.labels {
                    Grouping::By(names) => Grouping::By([names, matching.cardinality.copied_labels()].concat()),
                    Grouping::Without(_) => without_instance.clone(),
                };
                let (many, one) = binary.many_and_one();
                let unique = [Some(one), (matching.cardinality == Cardinality::OneToOne).then_some(many)];
                wraps.extend(
                    unique
                        .into_iter()
                        .flatten()
                        .filter(|side| has_instance(side))
                        .map(|it| Wrap::in_aggregation(AggregateOp::Max, it, &grouping)),
                );
            }
            _ => {}
        }
    }
    wraps
}

/// Of two wraps of one part, the earlier is the outer.
fn wrapped(text: &str, wraps: &[Wrap]) -> Option<String> {
    let mut outermost_first: Vec<_> = wraps.iter().collect();
    outermost_first.sort_by_key(|wrap| std::cmp::Reverse(wrap.span.range().len()));
    let insertion = |place: usize, text: &str| Edit { span: Span::new(place, place), text: text.to_owned() };
    let closings = outermost_first.iter().rev().map(|wrap| insertion(wrap.span.end, &wrap.after));
    let openings = outermost_first.iter().map(|wrap| insertion(wrap.span.start, &wrap.before));
    edited(text, closings.chain(openings).collect())
}
