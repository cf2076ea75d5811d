//! Reads what only an alert has: its timing, latch, annotations and missing-telemetry companion.

use super::loader::Loader;
use super::model::{Alert, MissingTelemetry};
use super::policy::{Latch, OnUnknown, Policy};
use crate::syntax::promql::ValueType;
use crate::syntax::yaml::{Fields, Node};

impl Loader<'_> {
    pub(super) fn alert(&mut self, fields: Fields<'_>) -> Alert {
        let choices = [("resolve", OnUnknown::Resolve), ("hold", OnUnknown::Hold)];
        let on_unknown = fields.get("on_unknown").and_then(|node| self.yaml.choice(node, &choices));
        let annotations = self.named_fields(fields.get("annotations"));
        let mut alert = Alert {
            policy: Policy {
                pending_for: self.duration(fields, "for").unwrap_or_default(),
                keep_firing_for: self.duration(fields, "keep_firing_for").unwrap_or_default(),
                on_unknown: on_unknown.unwrap_or_default(),
                max_hold: self.positive_duration(fields, "max_hold"),
                ..Policy::default()
            },
            clear: None,
            declaration: None,
            annotations: self.templated(annotations),
            missing_telemetry: fields.get("missing_telemetry").and_then(|node| self.missing_telemetry(node)),
        };
        alert.policy.latch = fields.get("latch").and_then(|node| self.latch(node, &mut alert));
        alert
    }

    /// A mapping of settings, `true` for none of them, or `false`.
    pub(super) fn switched_on<'a>(&mut self, node: &'a Node, what: &'static str, keys: &[&str]) -> Option<Fields<'a>> {
        if node.as_str().is_some() {
            self.yaml.boolean(node)?.then(|| Fields::empty(node))
        } else {
            self.yaml.fields(node, what, keys)
        }
    }

    fn latch(&mut self, node: &Node, alert: &mut Alert) -> Option<Latch> {
        let fields = self.switched_on(node, "a latch", &["until", "clear", "owner"])?;
        alert.policy.owner = self.yaml.optional_text(fields, "owner").map(|owner| owner.to_string());
        match (fields.get("until"), fields.get("clear")) {
            (Some(_), Some(clear)) => self.yaml.refuse(clear, "a latch has `until` or `clear`, never both"),
            (Some(until), None) => self.yaml.choice(until, &[("all_clear", Latch::AllClear), ("reset", Latch::Reset)]),
            (None, None) => Some(Latch::AllClear),
            (None, Some(node)) => {
                let clear = self.yaml.text(node).and_then(|text| self.expression(text))?;
                if clear.written.value_type != ValueType::Vector {
                    return self
                        .yaml
                        .refuse(node, format!("`clear` must be an instant vector, not {}", clear.written.value_type));
                }
                alert.clear = Some(clear);
                Some(Latch::Clear)
            }
        }
    }

    fn missing_telemetry(&mut self, node: &Node) -> Option<MissingTelemetry> {
        let fields = self.switched_on(node, "`missing_telemetry`", &["for", "remember", "labels", "annotations"])?;
        let labels = self.labels(fields.get("labels"));
        let annotations = self.named_fields(fields.get("annotations"));
        let usual = MissingTelemetry::default();
        Some(MissingTelemetry {
            pending_for: self.yaml.optional(fields, "for").unwrap_or(usual.pending_for),
            remember: self.positive_duration(fields, "remember").unwrap_or(usual.remember),
            labels: self.templated(labels),
            annotations: self.templated(annotations),
        })
    }
}
