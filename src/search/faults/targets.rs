//! Makes made-up series look scraped: each belongs to a target, and each target has its `up`.

use std::collections::BTreeSet;

use crate::base::labels::{ALERTS, INSTANCE, JOB, Labels, METRIC_NAME, UP};
use crate::search::cases::{Curve, Line, Piece, States};

const USUAL_JOB: &str = "job-1";
const USUAL_INSTANCE: &str = "instance-1";

fn is_scraped(series: &Labels) -> bool {
    !series.metric_name().starts_with(ALERTS)
}

/// `kube` of `kube_pod_info`.
fn exporter(series: &Labels) -> &str {
    series.metric_name().split('_').next().unwrap_or_default()
}

fn all_series(states: &States) -> impl Iterator<Item = &Labels> + Clone {
    states.calm.series.keys().chain(states.trouble.series.keys()).filter(|series| is_scraped(series))
}

/// Each target's `job` and `instance`.
pub fn targets(states: &States) -> BTreeSet<Labels> {
    all_series(states).map(|series| series.filtered(|name| name == JOB || name == INSTANCE)).collect()
}

/// All series that lack a label get one value for it, so that they still match one another.
pub fn with_target_labels(states: &States) -> States {
    let without_job = all_series(states).filter(|series| series.get(JOB).is_none());
    let of_same_exporter = |series: &&Labels| without_job.clone().all(|other| exporter(other) == exporter(series));
    let job = all_series(states).filter(of_same_exporter).find_map(|series| series.get(JOB)).unwrap_or(USUAL_JOB);
    let labelled = |series: &Labels| {
        let lacking =
            [(JOB, job), (INSTANCE, USUAL_INSTANCE)].into_iter().filter(|(name, _)| series.get(name).is_none());
        if is_scraped(series) { series.with(lacking) } else { series.clone() }
    };
    States { calm: states.calm.relabelled(labelled), trouble: states.trouble.relabelled(labelled), ..*states }
}

/// A target whose `up` is part of the states keeps it as they have it.
pub fn with_up(mut states: States) -> States {
    let line = Some(Line { first: 1.0, slope: 0.0 });
    let always = Curve { is_counter: false, pieces: vec![Piece { from: 0, line }] };
    for target in targets(&states) {
        if !all_series(&states).any(|series| series.metric_name() == UP && series.includes(&target)) {
            for scenario in [&mut states.calm, &mut states.trouble] {
                scenario.series.insert(target.with([(METRIC_NAME, UP)]), always.clone());
            }
        }
    }
    states
}
