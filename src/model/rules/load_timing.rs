//! Reads when a group runs, and what time its queries ask about, from the keys of any ruler.

use super::loader::Loader;
use crate::base::time::{Duration, Timestamp};
use crate::syntax::yaml::Fields;

/// vmalert counts intervals from the start of the year 1, as Go does. So its weeks start on Monday.
const VMALERT_EPOCH: Timestamp = Timestamp(-62_135_596_800_000);

pub(super) struct Timing {
    pub interval: Option<Duration>,
    pub origin: Timestamp,
    pub query_offset: Option<Duration>,
}

impl Loader<'_> {
    pub(super) fn timing(&mut self, fields: Fields<'_>) -> Timing {
        let interval = self.duration(fields, "interval").filter(|interval| interval.is_positive());
        let query_offset = self.query_offset(fields);
        let mut timing = Timing { interval, origin: Timestamp::EPOCH, query_offset };
        let is_aligned = self.ruler_key(fields, "eval_alignment").and_then(|node| self.yaml.boolean(node));
        let delay = self.eval_delay(fields, query_offset);
        if let Some(delay) = delay {
            timing.query_offset = Some(delay);
            // It is the time of the query that vmalert aligns, not that of the evaluation.
            if is_aligned != Some(false) {
                timing.origin = VMALERT_EPOCH + delay;
            }
        }
        if let Some(offset) = self.eval_offset(fields, interval, delay) {
            timing.origin = VMALERT_EPOCH + offset;
        }
        timing
    }

    /// `evaluation_delay` is Mimir's older name for it.
    fn query_offset(&mut self, fields: Fields<'_>) -> Option<Duration> {
        let offset = self.duration(fields, "query_offset");
        let Some(node) = self.ruler_key(fields, "evaluation_delay") else { return offset };
        let delay = self.yaml.parse_with(node, str::parse::<Duration>)?;
        if offset.is_some_and(|offset| offset != delay) {
            return self.yaml.refuse(node, "`evaluation_delay` is another name for `query_offset`, and they differ");
        }
        Some(delay)
    }

    fn eval_delay(&mut self, fields: Fields<'_>, query_offset: Option<Duration>) -> Option<Duration> {
        let node = self.ruler_key(fields, "eval_delay")?;
        let delay = self.vmalert_duration(node)?;
        if query_offset.is_some() {
            return self.yaml.refuse(node, "no ruler takes `eval_delay` beside `query_offset` or `evaluation_delay`");
        }
        Some(delay)
    }

    fn eval_offset(
        &mut self,
        fields: Fields<'_>,
        interval: Option<Duration>,
        delay: Option<Duration>,
    ) -> Option<Duration> {
        let node = self.ruler_key(fields, "eval_offset")?;
        let offset = self.signed_vmalert_duration(node)?;
        if delay.is_some() {
            return self.yaml.refuse(node, "a group has `eval_offset` or `eval_delay`, never both");
        }
        if offset.max(-offset) > interval.unwrap_or_default() {
            return self.yaml.refuse(node, "`eval_offset` needs an `interval` in its group that is at least as long");
        }
        Some(offset)
    }
}
