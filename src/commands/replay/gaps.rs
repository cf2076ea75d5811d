//! The stretches in which data that an instance had been reading stopped arriving.

use super::prepared::{Prepared, fixed_labels_of};
use super::report::{DataGap, GapKind};
use crate::base::labels::ALERT_NAME;
use crate::base::period::{Period, merged};
use crate::base::time::{Duration, Timestamp};
use crate::model::series::{Feed, Feeds, SHORTEST_GAP};
use crate::run::engine::History;

struct Found<'a> {
    period: Period,
    kind: GapKind,
    feed: &'a Feed,
}

pub fn gaps(replay: &Prepared<'_>, history: &History, alert_index: usize) -> Vec<DataGap> {
    let span = replay.span();
    let mut gaps = Vec::new();
    let instances = history.instances.iter().filter(|instance| !instance.stretches.is_empty());
    let mut readers: Vec<_> = instances.map(|it| (it.labels.without(ALERT_NAME), &it.feeds)).collect();
    for (element, feeds) in history.unraised.iter().filter(|(element, _)| replay.filter.allows(element)) {
        readers.push((element.without_name().with(fixed_labels_of(&replay.running.rules, history).iter()), feeds));
    }
    for (labels, feeds) in readers {
        for Found { period, kind, feed } in gaps_of(replay.to, feeds) {
            let Some(Period { from, to }) = period.overlap(span) else { continue };
            if is_outage(period, &replay.series.outages) {
                continue;
            }
            gaps.push(DataGap {
                alert: history.name.clone(),
                labels: labels.clone(),
                is_cut: period.from < from || period.to > to,
                from,
                to,
                selector: feed.selector.to_string(),
                kind,
                alert_index,
            });
        }
    }
    gaps
}

/// An outage is reported once, and not as a gap of every instance.
fn is_outage(gap: Period, outages: &[Period]) -> bool {
    let rest = gap.without(outages);
    rest != [gap] && rest.iter().all(|piece| piece.length() < SHORTEST_GAP)
}

/// Finds the gaps in `feeds`. A period that several selectors miss is one gap. The gap names the last selector, which
/// in a ratio is the denominator.
fn gaps_of<'a>(end: Timestamp, feeds: &'a Feeds) -> Vec<Found<'a>> {
    let mut found = Vec::new();
    let mut covered = Vec::new();
    for kind in [GapKind::Ended, GapKind::Interrupted, GapKind::Partial] {
        for feed in feeds.iter().rev() {
            let periods = match kind {
                GapKind::Ended => Vec::from_iter(feed.arrivals.final_silence(end)),
                GapKind::Interrupted => feed.arrivals.interruptions(),
                GapKind::Partial => feed.arrivals.holes().to_vec(),
            };
            let mut new = Vec::new();
            for period in periods.into_iter().filter(|period| !is_made_up_for(feed, *period, feeds)) {
                let mut pieces = period.without(&covered);
                pieces.retain(|piece| piece.length() >= SHORTEST_GAP || *piece == period);
                match kind {
                    GapKind::Partial => new.extend(pieces),
                    GapKind::Ended | GapKind::Interrupted if pieces.is_empty() => {}
                    GapKind::Ended | GapKind::Interrupted => new.push(period),
                }
            }
            found.extend(new.iter().map(|period| Found { period: *period, kind, feed }));
            covered = merged([covered, new].concat(), Duration::MILLISECOND);
        }
    }
    found
}

/// Nothing is missing while the same histogram arrives in its other form, native or classic.
fn is_made_up_for(feed: &Feed, period: Period, feeds: &Feeds) -> bool {
    let mut other_forms = feeds.iter().filter(|other| other.selector.reads_same_histogram_as(&feed.selector));
    other_forms.any(|other| period.length() - other.arrivals.time_present(period) < SHORTEST_GAP)
}
