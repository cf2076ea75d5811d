//! Reads what a test file says of Alertmanager.

use super::file::{ExpectedNotification, GivenAlert, NotificationCase, Notifying, Pairs, Silences, pairs_at};
use crate::base::labels::{ALERT_NAME, Labels};
use crate::base::time::Duration;
use crate::input::alertmanager::SilenceEntry;
use crate::input::series::ReadOptions;
use crate::run::notify::NotificationReason;
use crate::syntax::yaml::{Fields, Node, Reader};

const CASE_KEYS: [&str; 6] = ["from", "until", "receiver", "alertname", "labels", "exp_notifications"];
const EXPECTED_KEYS: [&str; 6] = ["receiver", "at", "reason", "group_labels", "firing", "resolved"];

pub fn notifying(yaml: &mut Reader, fields: Fields<'_>, inherited: &Notifying) -> Notifying {
    let silences = match fields.get("silences") {
        None => inherited.silences.clone(),
        Some(list) if list.is_list() => yaml.each(Some(list), silences),
        Some(only) => Vec::from_iter(silences(yaml, only)),
    };
    Notifying { config: yaml.optional_text(fields, "alertmanager_config").or(inherited.config.clone()), silences }
}

fn silences(yaml: &mut Reader, node: &Node) -> Option<Silences> {
    if node.is_mapping() {
        return SilenceEntry::read(yaml, node, &ReadOptions::default()).map(Silences::One);
    }
    yaml.text(node).map(Silences::File)
}

pub fn notification_case(yaml: &mut Reader, node: &Node) -> Option<NotificationCase> {
    let fields = yaml.fields(node, "a notification test", &CASE_KEYS)?;
    let end = yaml.required(fields, "until");
    let case = NotificationCase {
        location: yaml.location(node),
        from: yaml.optional(fields, "from").unwrap_or_default(),
        receiver: yaml.optional_text(fields, "receiver"),
        alertname: yaml.optional_text(fields, "alertname"),
        labels: pairs_at(yaml, fields.get("labels")),
        expected: yaml.each(fields.get("exp_notifications"), expected),
        until: yaml.parse_with(end?, str::parse)?,
    };
    if case.until < case.from {
        return yaml.refuse(end?, "`until` comes before `from`");
    }
    Some(case)
}

fn expected(yaml: &mut Reader, node: &Node) -> Option<ExpectedNotification> {
    let fields = yaml.fields(node, "an expected notification", &EXPECTED_KEYS)?;
    let reasons = NotificationReason::ALL.map(|reason| (reason.word(), reason));
    Some(ExpectedNotification {
        location: yaml.location(node),
        receiver: yaml.optional_text(fields, "receiver"),
        at: yaml.optional(fields, "at"),
        reason: fields.get("reason").and_then(|node| yaml.choice(node, &reasons)),
        group_labels: fields.get("group_labels").map(|node| yaml.labels(Some(node))),
        firing: fields.get("firing").map(|list| yaml.each(Some(list), alert)),
        resolved: fields.get("resolved").map(|list| yaml.each(Some(list), alert)),
    })
}

/// Some of its labels, or only its name.
fn alert(yaml: &mut Reader, node: &Node) -> Option<Pairs> {
    if node.is_mapping() {
        return Some(pairs_at(yaml, Some(node)));
    }
    Some(Pairs::from([(ALERT_NAME.to_owned(), yaml.text(node)?.to_string())]))
}

/// A label set, or one under `labels` with the time in which it fires.
pub fn given_alert(yaml: &mut Reader, node: &Node) -> Option<GivenAlert> {
    let Some(labels) = node.get("labels").filter(|labels| labels.is_mapping()) else {
        let is_time = |value: &&Node| value.as_str().is_some_and(|text| text.parse::<Duration>().is_ok());
        if let Some(time) = ["from", "until"].iter().filter_map(|key| node.get(key)).find(is_time) {
            return yaml.refuse(time, "an alert with `from` or `until` has its labels under `labels`");
        }
        return Some(GivenAlert { labels: some_labels(yaml, node)?, from: Duration::ZERO, until: None });
    };
    let fields = yaml.fields(node, "an alert", &["labels", "from", "until"])?;
    let (from, until) = (yaml.optional(fields, "from").unwrap_or_default(), yaml.optional(fields, "until"));
    if until.is_some_and(|until| until <= from) {
        return yaml.refuse(node, "`until` must come after `from`");
    }
    Some(GivenAlert { labels: some_labels(yaml, labels)?, from, until })
}

fn some_labels(yaml: &mut Reader, node: &Node) -> Option<Labels> {
    yaml.entries(node, "an alert's labels")?;
    let labels = yaml.labels(Some(node));
    if labels.is_empty() { yaml.refuse(node, "an alert needs at least one label") } else { Some(labels) }
}
