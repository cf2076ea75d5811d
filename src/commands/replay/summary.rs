//! An alert's totals over the reported span.

use super::report::{AlertSummary, Distinction, InstanceSummary, Tally};
use crate::base::labels::ALERT_NAME;
use crate::base::time::{Grid, Timestamp};
use crate::base::verdict::{Gap, Verdict};
use crate::run::alert::State;
use crate::run::engine::{AlertKind, History, InstanceHistory, Stretch};

pub fn summary(
    history: &History,
    distinction: Distinction,
    steps: Grid,
    from: Timestamp,
    to: Timestamp,
) -> AlertSummary {
    let without_data =
        Stretch { start: from.max(steps.start.min(to)), state: State::Unknown, verdict: Verdict::Unknown(Gap::NoData) };
    let mut summary = AlertSummary {
        alert: history.name.clone(),
        pages: 0,
        had_data: history.had_data,
        seconds: Tally::default(),
        instances: Vec::new(),
        distinction,
        rule: history.rule,
        has_failed: false,
        steps,
        policy: history.policy.clone(),
        is_missing_telemetry: history.kind == AlertKind::MissingTelemetry,
    };
    let mut at_first = without_data;
    if history.has_volatile_labels {
        at_first = Stretch { state: State::Inactive, verdict: Verdict::False, ..without_data };
    }
    for instance in history.instances.iter().filter(|instance| !instance.stretches.is_empty()) {
        let instance = instance_summary(instance, at_first, from, to);
        summary.seconds.count(&instance.stretches, to);
        summary.pages += instance.pages;
        summary.instances.push(instance);
    }
    if summary.instances.is_empty() && !history.had_data {
        summary.seconds.count(&[without_data], to);
    }
    summary
}

fn instance_summary(instance: &InstanceHistory, at_first: Stretch, from: Timestamp, to: Timestamp) -> InstanceSummary {
    let (before, within) = instance.stretches.split_at(instance.stretches.partition_point(|it| it.start < from));
    let opening = before.last().map_or(at_first, |last| Stretch { start: from, ..*last });
    let mut stretches = [&[opening], within].concat();
    let pages = stretches.windows(2).filter(|pair| pair[1].state.is_alerting() && !pair[0].state.is_alerting()).count();
    if within.first().is_some_and(|first| first.start == opening.start) {
        stretches.remove(0);
    }
    let mut seconds = Tally::default();
    seconds.count(&stretches, to);
    InstanceSummary { labels: instance.labels.without(ALERT_NAME), pages, doubtful: false, seconds, stretches }
}
