//! Counts what a fault makes Alertmanager send.

use super::report::Paging;
use crate::base::diagnostic::InputError;
use crate::base::labels::Labels;
use crate::base::period::Period;
use crate::run::notify::{Alertmanager, Alerts, Notification, Sender, simulate};
use crate::search::faults::{Plot, Run, Runner, Trial};

pub fn paging(
    alertmanager: &Alertmanager,
    external_labels: &Labels,
    runner: Runner<'_>,
    plot: &Plot,
    trial: &Trial,
) -> Result<Paging, InputError> {
    let sent = |run: &Run, outage: Option<Period>| -> Result<Vec<Notification>, InputError> {
        let sender = Sender::with_labels(external_labels.clone()).after_outages(outage.as_slice());
        let mut all =
            simulate(alertmanager, &Alerts::of(&run.histories, &[], &sender), run.steps.last())?.notifications;
        all.retain(|notification| notification.time >= plot.settled);
        Ok(all)
    };
    let [undisturbed, disturbed] = trial.runs(runner, plot);
    let (usual, actual) = (sent(&undisturbed, None)?, sent(&disturbed, trial.fault.outage())?);
    let pages = |all: &[Notification]| all.iter().filter(|it| it.reason.is_of_firing()).count();
    let is_false_all_clear =
        |it: &&Notification| !it.resolved.is_empty() && undisturbed.count_firing_at(it.time) > it.firing.len();
    Ok(Paging {
        extra_pages: pages(&actual).saturating_sub(pages(&usual)),
        false_all_clears: actual.iter().filter(is_false_all_clear).count(),
    })
}
