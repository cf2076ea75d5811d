//! Fetches further back for as long as the state at a report's start depends on it.
//!
//! An alert with `keep_firing_for` or a latch can be firing because of something long ago. Such alerts run twice up to
//! the start: as usual, and as if they had been firing when their history begins. If the two runs agree at the start,
//! nothing earlier matters. Alertmanager's timers run from the first alert of a group, so that has to be seen too.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::base::diagnostic::InputError;
use crate::base::labels::{ALERT_NAME, Labels};
use crate::base::period::{Period, containing, merged};
use crate::base::time::{Duration, Timestamp};
use crate::commands::replay::{DEPTHS, Prepared, ReplayOptions};
use crate::input::series::{SeriesSet, Unsettled};
use crate::input::server::Purpose;
use crate::model::rules::{Policy, Rule, RuleSet};
use crate::run::engine::{self, Firing, History, Wanted};
use crate::run::notify::Alertmanager;

/// So long before the start, an alert that has resolved is still being sent to Alertmanager.
const BEFORE_NOTIFYING: Duration = Duration::minutes(20);

/// Its arguments are the span to report, the time by which states must be warm, the purpose and the options.
type Fetch<'a> = dyn Fn(Period, Timestamp, Purpose, &ReplayOptions) -> Result<SeriesSet, InputError> + 'a;

pub struct Fetcher<'a> {
    pub fetch: &'a Fetch<'a>,
    pub versions: &'a [RuleSet],
    pub options: &'a ReplayOptions,
    pub span: Period,
}

pub fn with_earlier_state(fetcher: &Fetcher<'_>) -> Result<SeriesSet, InputError> {
    let Fetcher { fetch, options, span, .. } = *fetcher;
    let mut warm_by = fetcher.matters_from();
    let mut series = fetch(span, warm_by, Purpose::Report, options)?;
    let mut doubtful = BTreeSet::new();
    loop {
        let open = &fetcher.unsettled(&series, warm_by, options)? - &doubtful;
        let (enough, still_open) = fetcher.look_back(open.clone(), warm_by);
        doubtful.extend(still_open);
        let Some(enough) = enough else { break };
        // The longer history may be more than the server will give, or than fits in memory.
        let Ok(longer) = fetch(span, enough, Purpose::Report, options) else {
            doubtful.extend(open);
            break;
        };
        (series, warm_by) = (longer, enough);
    }
    if let Some(record) = &mut series.fetch {
        record.unsettled = doubtful.into_iter().collect();
    }
    Ok(series)
}

impl Fetcher<'_> {
    fn matters_from(&self) -> Timestamp {
        if self.options.alertmanager.is_some() { self.span.from - BEFORE_NOTIFYING } else { self.span.from }
    }

    /// Fetches ever more history of only the `open` instances' alerts. Returns how much it took to settle those that
    /// could be, and the others.
    fn look_back(&self, mut open: BTreeSet<Unsettled>, tried: Timestamp) -> (Option<Timestamp>, BTreeSet<Unsettled>) {
        let start = Period { from: self.span.from, to: self.span.from };
        let mut enough = None;
        for warm_by in DEPTHS.map(|depth| self.span.from - depth).into_iter().filter(|time| *time < tried) {
            if open.is_empty() {
                break;
            }
            let names: BTreeSet<_> = open.iter().map(|it| regex::escape(it.labels().value(ALERT_NAME))).collect();
            let options = ReplayOptions { alert: Some(Vec::from_iter(names).join("|")), ..self.options.clone() };
            let series = (self.fetch)(start, warm_by, Purpose::LookingBack, &options);
            let Ok(unsettled) = series.and_then(|series| self.unsettled(&series, warm_by, &options)) else { break };
            if !open.is_subset(&unsettled) {
                enough = Some(warm_by);
                open = &open & &unsettled;
            }
        }
        (enough, open)
    }

    /// `series` have what it takes for windows to be full, and `for` to have run, by `warm_by`.
    fn unsettled(
        &self,
        series: &SeriesSet,
        warm_by: Timestamp,
        options: &ReplayOptions,
    ) -> Result<BTreeSet<Unsettled>, InputError> {
        let mut found = BTreeSet::new();
        // Where the server's history begins later, there is none to fetch.
        if series.span.is_none_or(|(first, _)| first > warm_by) {
            return Ok(found);
        }
        let options = ReplayOptions { from: Some(self.span.from), to: Some(self.span.from), ..options.clone() };
        let remembers = |policy: &Policy| policy.holds() || policy.keep_firing_for.is_positive();
        for rules in self.versions {
            if options.alertmanager.is_none() && !rules.rules().filter_map(Rule::policy).any(remembers) {
                continue;
            }
            let replay = Prepared::new(rules, series, &options)?;
            let running = &replay.running;
            let mut remembering = running.asked_for.clone();
            remembering.retain(|id| running.rules.rule(*id).policy().is_some_and(remembers));
            let rules = if replay.alertmanager.is_some() { running.asked_for.clone() } else { remembering.clone() };
            let usual = Wanted { rules, ..Wanted::default() };
            let assuming = Wanted { rules: remembering, assumed_firing_before: Some(warm_by), ..Wanted::default() };
            let outcomes = engine::run(&[replay.variant(&usual), replay.variant(&assuming)], &replay.engine);
            let [usual, assuming] = &outcomes[..] else { continue };

            let time = self.matters_from() - Duration::MILLISECOND;
            let alerting: BTreeSet<_> = usual.histories.iter().flat_map(|history| history.alerting_at(time)).collect();
            for labels in assuming.histories.iter().flat_map(|history| history.alerting_at(time)) {
                if !alerting.contains(labels) && (replay.alertmanager.is_some() || replay.filter.selects(labels)) {
                    found.insert(Unsettled::State(labels.clone()));
                }
            }
            if let Some(alertmanager) = replay.alertmanager {
                let old = in_old_groups(&replay, alertmanager, &usual.histories, warm_by);
                found.extend(old.into_iter().map(Unsettled::Timers));
            }
        }
        Ok(found)
    }
}

/// The instances that were firing by `warm_by`, in a group of Alertmanager that has not been empty from then until the
/// start of the report.
fn in_old_groups(
    replay: &Prepared<'_>,
    alertmanager: &Alertmanager,
    histories: &[History],
    warm_by: Timestamp,
) -> Vec<Labels> {
    let config = &alertmanager.config;
    let mut groups = FxHashMap::<_, Vec<(&Labels, Period)>>::default();
    for instance in histories.iter().flat_map(|history| &history.instances) {
        let firings = Firing::all(&instance.stretches);
        let Some(sent) = firings.first().and_then(|_| replay.sender.labels_if_sent(&instance.labels)) else { continue };
        for route in
            config.routes_of(&sent).into_iter().filter(|route| !config.receiver(*route).integrations.is_empty())
        {
            let options = &config.routes[route].options;
            let members = groups.entry((route, options.group_by.key(&sent))).or_default();
            for Period { from, to } in firings.iter().map(|firing| firing.period(replay.to)) {
                // An alert that has resolved leaves its group at the group's next turn.
                members
                    .push((&instance.labels, Period { from, to: to + options.group_interval.max(options.group_wait) }));
            }
        }
    }
    let mut old = Vec::new();
    for members in groups.into_values() {
        let lives = merged(members.iter().map(|(_, period)| *period).collect(), Duration::MILLISECOND);
        if let Some(life) = containing(&lives, replay.from) {
            let founders = members.iter().filter(|(_, period)| life.contains(period.from) && period.from <= warm_by);
            old.extend(founders.map(|(labels, _)| (*labels).clone()));
        }
    }
    old
}
