//! Reads an SLO.

use super::field::Field;
use super::loader::Loader;
use super::recordings::SLO_LABEL;
use super::slo::{Counted, Counters, Events, HistogramKind, Latency, Slo, budget_of};
use crate::base::diagnostic::{Diagnostic, TextError};
use crate::base::time::Duration;
use crate::syntax::promql::{ExprKind, Sampling, Selector, Timing, parse};
use crate::syntax::yaml::{Fields, Node};

impl Loader<'_> {
    pub(super) fn slo(&mut self, node: &Node) -> Option<Slo> {
        let fields = self.yaml.fields(
            node,
            "an SLO",
            &[
                "name",
                "objective",
                "period",
                "eligible",
                "bad",
                "good",
                "histogram",
                "under",
                "kind",
                "by",
                "labels",
                "record",
                "alerts",
            ],
        )?;
        let name = self.yaml.required_text(fields, "name");
        if name.as_ref().is_some_and(|name| self.slo_names.iter().any(|taken| **taken == **name)) {
            self.yaml.error(node, "this file already has an SLO of this name");
        }
        self.slo_names.extend(name.clone());
        let budget = self.yaml.required(fields, "objective").and_then(|node| self.yaml.parse_with(node, budget_of));
        let period = self.positive_duration(fields, "period").unwrap_or(Duration::hours(30 * 24));
        let by = self.yaml.each(fields.get("by"), |yaml, label| Some(yaml.text(label)?.to_string()));
        let labels = self.labels(fields.get("labels"));
        let is_recorded = self.yaml.flag(fields, "record");
        for Field { name, .. } in labels.iter().filter(|label| by.iter().any(|kept| **kept == *label.name)) {
            let message = format!("`{}` is in `by`, and this would make all its groups one", &**name);
            self.yaml.report(Diagnostic::error(message).at(name.location.clone()));
        }
        if is_recorded && by.iter().any(|kept| kept == SLO_LABEL) {
            self.yaml.error(node, format!("`record` sets the label `{SLO_LABEL}`, so it cannot be in `by`"));
        }
        let is_latency = fields.get("histogram").or(fields.get("under")).is_some();
        let events = if is_latency { self.latency(fields) } else { self.counters(node, fields) };
        Some(Slo { name: name?, budget: budget?, period, events: events?, by, labels, is_recorded })
    }

    fn counters(&mut self, node: &Node, fields: Fields<'_>) -> Option<Events> {
        let eligible = self.selector(fields, "eligible", "counters");
        if let Some(kind) = fields.get("kind") {
            self.yaml.error(kind, "`kind` is for an SLO with a `histogram`");
        }
        let (counted_events, counted) = match (fields.get("bad"), fields.get("good")) {
            (Some(_), None) => (Counted::Bad, self.selector(fields, "bad", "counters")?),
            (None, Some(_)) => (Counted::Good, self.selector(fields, "good", "counters")?),
            (Some(_), Some(good)) => self.yaml.refuse(good, "an SLO has `bad` or `good`, never both")?,
            (None, None) => self.yaml.refuse(node, "an SLO needs `bad` or `good`, or else `histogram` and `under`")?,
        };
        Some(Events::Counters(Counters { eligible: eligible?, counted, counted_events }))
    }

    fn latency(&mut self, fields: Fields<'_>) -> Option<Events> {
        if let Some(counter) = ["eligible", "bad", "good"].into_iter().find_map(|key| fields.get(key)) {
            return self.yaml.refuse(counter, "`histogram` and `under` stand in place of `eligible`, `bad` and `good`");
        }
        let written = self.selector(fields, "histogram", "a histogram");
        let under = self.yaml.required(fields, "under")?;
        let written = written?;
        if let Err(message) = Latency::check_selector(&written) {
            return self.yaml.refuse(fields.get("histogram")?, message);
        }
        let kinds = [("classic", HistogramKind::Classic), ("native", HistogramKind::Native)];
        let kind = fields.get("kind").and_then(|node| self.yaml.choice(node, &kinds));
        self.yaml.parse_with(under, |text| Latency::new(&written, text, kind)).map(Events::Latency)
    }

    fn selector(&mut self, fields: Fields<'_>, key: &str, what: &str) -> Option<Selector> {
        let text = self.yaml.required_text(fields, key)?;
        let selector = parse(&text).and_then(|expr| match expr.unparenthesized().kind() {
            ExprKind::Instant(selector, Timing { offset: None, at: None, sampling: Sampling::Latest }) => {
                Ok(selector.clone())
            }
            _ => Err(TextError::new(expr.span, format!("`{key}` must be a selector of {what}"))
                .with_help("for a sum or a difference, record it with a rule and select that".to_owned())),
        });
        selector.map_err(|error| self.yaml.report(text.diagnose(error))).ok()
    }
}
