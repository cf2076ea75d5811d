//! Whether the rules would have other firings once compiled, when `increase()` counts their SLOs' events.

use std::collections::BTreeMap;

use super::prepared::Prepared;
use super::report::{CompiledDifference, Report};
use crate::base::labels::ALERT_NAME;
use crate::base::period::Period;
use crate::base::time::{Duration, Timestamp};
use crate::model::rules::Counting;
use crate::run::engine::{self, Firing, Options, Wanted};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Side {
    Written,
    Compiled,
}

/// `None` if there is no difference.
pub fn difference_when_compiled(replay: &Prepared<'_>, report: &Report) -> Option<CompiledDifference> {
    let rules = &replay.running.rules;
    let mut counting = replay.running.asked_for.clone();
    counting.retain(|id| !rules.slos_called_by(&[*id]).is_empty());
    if replay.engine.counting != Counting::Exact || counting.is_empty() {
        return None;
    }
    let wanted = Wanted { rules: counting, ..Wanted::default() };
    let options = Options { counting: Counting::Extrapolated, ..replay.engine.clone() };
    let mut histories = replay.narrowed(engine::run_one(replay.variant(&wanted), &options)).histories;
    replay.apply_filter(&mut histories);

    let mut difference = CompiledDifference::default();
    for alert in report.alerts.iter().filter(|alert| wanted.rules.contains(&alert.rule)) {
        let mut by_instance = BTreeMap::<_, Vec<_>>::new();
        for instance in &alert.instances {
            let firings = instance.firings().into_iter().map(|it| (it.period(Timestamp::MAX), Side::Written));
            by_instance.entry(instance.labels.clone()).or_default().extend(firings);
        }
        let own = histories.iter().filter(|history| history.rule == alert.rule && history.name == alert.alert);
        for instance in own.flat_map(|history| &history.instances) {
            let periods = Firing::all(&instance.stretches).into_iter().map(|it| it.period(Timestamp::MAX));
            let firings = periods.filter(|period| period.to > report.from).map(|period| (period, Side::Compiled));
            by_instance.entry(instance.labels.without(ALERT_NAME)).or_default().extend(firings);
        }
        let before = difference.gained + difference.lost;
        for firings in by_instance.into_values() {
            add_differences(firings, alert.steps.step, &mut difference);
        }
        if difference.gained + difference.lost > before {
            difference.alerts.push(alert.title());
        }
    }
    (!difference.alerts.is_empty()).then_some(difference)
}

/// Firings that overlap, or lie within `step` of one another, are of one trouble. Only their number is compared.
fn add_differences(mut firings: Vec<(Period, Side)>, step: Duration, difference: &mut CompiledDifference) {
    firings.sort_unstable();
    let mut troubles: Vec<(Timestamp, isize)> = Vec::new();
    for (period, side) in firings {
        let gain = if side == Side::Compiled { 1 } else { -1 };
        match troubles.last_mut() {
            Some((end, balance)) if period.from - step <= *end => {
                (*end, *balance) = (period.to.max(*end), *balance + gain)
            }
            Some(_) | None => troubles.push((period.to, gain)),
        }
    }
    for (_, balance) in troubles {
        let count = if balance > 0 { &mut difference.gained } else { &mut difference.lost };
        *count += balance.unsigned_abs();
    }
}
