//! What went wrong between the alerts and their receivers, although each step worked as it is written.

use rustc_hash::FxHashMap;

use super::receivers::{Mishap, MishapKind};
use super::report::{InstanceSummary, Report};
use crate::base::labels::Labels;
use crate::base::time::{Duration, Timestamp};
use crate::base::verdict::{Gap, Verdict};
use crate::render::times::{TimeFormat, rough};
use crate::run::notify::{Alertmanager, Delivery, HeldBack, Outcome, posts_anyway, selector_of};

/// The labels that change when a target is replaced.
const TARGET_LABELS: [&str; 2] = ["instance", "pod"];
/// How long after a target has gone its replacement may appear.
const LONGEST_HANDOVER: Duration = Duration::minutes(15);

struct Finder<'a> {
    sent: &'a Outcome,
    alertmanager: &'a Alertmanager,
    times: TimeFormat,
}

/// `report` has its alerts already.
pub fn mishaps(sent: &Outcome, alertmanager: &Alertmanager, report: &Report) -> Vec<Mishap> {
    let finder = Finder { sent, alertmanager, times: report.time_format() };
    let mut all = Vec::new();
    for failure in &sent.template_failures {
        let result =
            if posts_anyway(failure.integration) { "got messages with empty fields" } else { "lost notifications" };
        let message =
            format!("{} {result}, first at {}: {}.", failure.receiver, finder.show(failure.time), failure.in_words());
        let (receiver, labels) = (failure.receiver.clone(), Labels::default());
        all.push(Mishap { kind: MishapKind::TemplateFailed, time: failure.time, receiver, labels, message });
    }
    for delivery in &sent.deliveries {
        let found = finder.late_inhibitor(delivery).into_iter().chain(finder.swallowed_resolve(delivery));
        all.extend(found.filter(|mishap| mishap.time >= report.from));
    }
    all.extend(finder.paged_again(report));
    all.sort_by_key(|mishap| mishap.time);
    all
}

fn has_no_series(verdict: Verdict) -> bool {
    matches!(verdict, Verdict::Unknown(Gap::NoData | Gap::TooFewSamples))
}

/// When an instance first had data, unless it had some from the start of the report.
fn appearance(instance: &InstanceSummary) -> Option<Timestamp> {
    let first = instance.stretches.iter().position(|stretch| !has_no_series(stretch.verdict))?;
    (first > 0).then(|| instance.stretches[first].start)
}

/// When an instance's series ended for good, while it was alerting.
fn disappearance(instance: &InstanceSummary) -> Option<Timestamp> {
    let last = instance.stretches.iter().rposition(|stretch| !has_no_series(stretch.verdict))?;
    let gone = instance.stretches.get(last + 1)?;
    instance.stretches[last].state.is_alerting().then_some(gone.start)
}

impl Finder<'_> {
    fn show(&self, time: Timestamp) -> String {
        self.times.also_showing([time].into_iter()).show(time)
    }

    fn receiver(&self, delivery: &Delivery) -> &str {
        &self.alertmanager.config.receiver(delivery.route).name
    }

    fn mishap(&self, kind: MishapKind, time: Timestamp, delivery: &Delivery, message: String) -> Mishap {
        Mishap { kind, time, receiver: self.receiver(delivery).to_owned(), labels: delivery.labels.clone(), message }
    }

    fn late_inhibitor(&self, delivery: &Delivery) -> Option<Mishap> {
        let told = delivery.told?;
        let held = HeldBack::new(delivery.late_hold.as_ref()?, self.alertmanager, &[]);
        let message = format!(
            "{} was told of {} at {}. Its inhibitor {} was still pending, and came {} too late for the rule at {}.",
            self.receiver(delivery),
            selector_of(&delivery.labels),
            self.show(told),
            selector_of(&held.inhibitor?),
            rough(held.since - told),
            held.location?
        );
        Some(self.mishap(MishapKind::LateInhibitor, told, delivery, message))
    }

    fn swallowed_resolve(&self, delivery: &Delivery) -> Option<Mishap> {
        let held = HeldBack::new(delivery.held_resolve.as_ref()?, self.alertmanager, &self.sent.template_failures);
        let open = match delivery.cleared {
            Some(time) => format!("held it open until {}", self.show(time)),
            None => "still holds it open".to_owned(),
        };
        let message = format!(
            "{} resolved at {}, but {} never heard that, and {open}: the resolve was {}.",
            selector_of(&delivery.labels),
            self.show(delivery.firing.to),
            self.receiver(delivery),
            held.cause
        );
        Some(self.mishap(MishapKind::SwallowedResolve, held.since, delivery, message))
    }

    /// The firings that were sent as news, although they only took over from a target that had gone.
    fn paged_again(&self, report: &Report) -> Vec<Mishap> {
        let mut instances = FxHashMap::default();
        for it in report.instances().filter(|it| it.summary.seconds.alerting().is_positive()) {
            instances.insert(report.as_sent(it.alert, it.summary), it.summary);
        }
        // The deliveries whose targets went while they were firing, by their route and their other labels.
        let mut departed = FxHashMap::<_, Vec<(&Delivery, Timestamp)>>::default();
        let mut found = Vec::new();
        for delivery in &self.sent.deliveries {
            let (Some(told), Some(instance)) = (delivery.told, instances.get(&delivery.labels)) else { continue };
            let problem = (delivery.route, delivery.labels.filtered(|name| !TARGET_LABELS.contains(&name)));
            let earlier = departed.entry(problem).or_default();
            let is_first_firing =
                instance.firings().first().is_some_and(|it| it.period(Timestamp::MAX).to > delivery.firing.from);
            if is_first_firing && let Some(appeared) = appearance(instance) {
                let hands_over = |(old, gone): &(&Delivery, Timestamp)| {
                    old.firing.from < appeared && appeared - *gone <= LONGEST_HANDOVER
                };
                if let Some(place) = earlier.iter().rposition(hands_over) {
                    let (old, _) = earlier.remove(place);
                    found.push(self.mishap(MishapKind::PagedAgain, told, delivery, self.handover(old, delivery, told)));
                }
            }
            if let Some(gone) =
                disappearance(instance).filter(|gone| (delivery.firing.from..=delivery.firing.to).contains(gone))
            {
                earlier.push((delivery, gone));
            }
        }
        found.retain(|mishap| mishap.time >= report.from);
        found
    }

    fn handover(&self, old: &Delivery, new: &Delivery, told: Timestamp) -> String {
        let changed = TARGET_LABELS.iter().filter(|name| old.labels.value(name) != new.labels.value(name));
        let changes: Vec<_> = changed
            .map(|name| format!("`{name}` changed from {} to {}", old.labels.value(name), new.labels.value(name)))
            .collect();
        format!(
            "{} was told of {} again at {}, only because {}.",
            self.receiver(new),
            selector_of(&new.labels.filtered(|name| !TARGET_LABELS.contains(&name))),
            self.show(told),
            changes.join(" and ")
        )
    }
}
