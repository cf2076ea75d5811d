//! Reads a test file.

use std::sync::Arc;

use super::file::*;
use crate::alert::State;
use crate::diagnostic::{InputError, Source};
use crate::replay::Reset;
use crate::rules::Counting;
use crate::series::{ReadOptions, TimeReader};
use crate::template::External;
use crate::time::{Duration, Timestamp};
use crate::yaml::{self, Fields, Node, Reader, UnknownFields, float};

const FILE_KEYS: [&str; 7] =
    ["rule_files", "evaluation_interval", "group_eval_order", "tests", "fuzzy_compare", "extrapolate", "match"];
const GROUP_KEYS: [&str; 13] = [
    "name",
    "interval",
    "start_timestamp",
    "external_labels",
    "external_url",
    "input_series",
    "alert_rule_test",
    "promql_expr_test",
    "series_files",
    "resets",
    "alert_timeline_test",
    "extrapolate",
    "match",
];

/// What a group takes from its file unless it says otherwise.
#[derive(Clone, Copy)]
struct Defaults {
    interval: Duration,
    counting: Counting,
    leniency: Leniency,
}

pub fn load(source: &Arc<Source>) -> Result<TestFile, InputError> {
    let (documents, mut reader) = (yaml::parse(source)?, Reader::new(source, UnknownFields::Refuse));
    let yaml = &mut reader;
    let mut file = TestFile {
        rule_files: Vec::new(),
        evaluation_interval: Duration::minutes(1),
        group_eval_order: Vec::new(),
        groups: Vec::new(),
    };
    if let Some(fields) = documents.first().and_then(|document| yaml.fields(document, "a test file", &FILE_KEYS)) {
        let leniency = Leniency { allows_last_bit: yaml.flag(fields, "fuzzy_compare"), ..Leniency::default() };
        let inherited = Defaults { interval: file.evaluation_interval, counting: Counting::Exact, leniency };
        let defaults = defaults(yaml, fields, "evaluation_interval", inherited);
        file.evaluation_interval = defaults.interval;
        file.rule_files = yaml.each(fields.get("rule_files"), Reader::text);
        file.group_eval_order = yaml.each(fields.get("group_eval_order"), Reader::text);
        let order = fields.get("group_eval_order").map_or(&[][..], Node::items);
        for (_, repeated) in order
            .iter()
            .enumerate()
            .filter(|(index, name)| order[..*index].iter().any(|earlier| earlier.as_str() == name.as_str()))
        {
            yaml.error(repeated, "this group is already in the evaluation order");
        }
        file.groups = yaml.each(fields.get("tests"), |yaml, node| group(yaml, node, defaults));
    }
    reader.finish(file)
}

fn defaults(yaml: &mut Reader, fields: Fields<'_>, interval_key: &str, inherited: Defaults) -> Defaults {
    let extrapolates = fields.get("extrapolate").and_then(|node| yaml.boolean(node));
    Defaults {
        interval: yaml
            .optional(fields, interval_key)
            .filter(|interval: &Duration| interval.is_positive())
            .unwrap_or(inherited.interval),
        counting: extrapolates
            .map_or(inherited.counting, |yes| if yes { Counting::Extrapolated } else { Counting::Exact }),
        leniency: leniency(yaml, fields, inherited.leniency),
    }
}

fn leniency(yaml: &mut Reader, parent: Fields<'_>, inherited: Leniency) -> Leniency {
    let Some(fields) = parent.get("match").and_then(|node| yaml.fields(node, "`match`", &["annotations", "tolerance"]))
    else {
        return inherited;
    };
    let modes =
        [("exact", AnnotationMatch::Exact), ("subset", AnnotationMatch::Subset), ("ignore", AnnotationMatch::Ignore)];
    let tolerance = |text: &str| {
        text.parse()
            .ok()
            .filter(|share: &f64| (0.0..1.0).contains(share))
            .ok_or("`tolerance` must be at least 0 and below 1, such as 1e-6")
    };
    Leniency {
        annotations: fields
            .get("annotations")
            .and_then(|node| yaml.choice(node, &modes))
            .unwrap_or(inherited.annotations),
        tolerance: fields
            .get("tolerance")
            .and_then(|node| yaml.parse_with(node, tolerance))
            .unwrap_or(inherited.tolerance),
        ..inherited
    }
}

fn group(yaml: &mut Reader, node: &Node, inherited: Defaults) -> Option<TestGroup> {
    let fields = yaml.fields(node, "a test", &GROUP_KEYS)?;
    let Defaults { interval, counting, leniency } = defaults(yaml, fields, "interval", inherited);
    let text =
        |yaml: &mut Reader, key| yaml.optional_text(fields, key).map(|text| text.to_string()).unwrap_or_default();
    let offset = |text: &str| {
        text.parse::<Duration>().map(|offset| Timestamp::EPOCH + offset).map_err(|error| error.to_string())
    };
    Some(TestGroup {
        name: text(yaml, "name"),
        location: yaml.location(node),
        interval,
        start: fields.get("start_timestamp").and_then(|node| yaml.parse_with(node, start_time)),
        counting,
        external: External { labels: yaml.labels(fields.get("external_labels")), url: text(yaml, "external_url") },
        input_series: yaml.each(fields.get("input_series"), |yaml, node| {
            let fields = yaml.fields(node, "an input series", &["series", "values"])?;
            Some((yaml.required_text(fields, "series")?, yaml.optional_text(fields, "values")))
        }),
        series_files: yaml.each(fields.get("series_files"), series_file),
        resets: yaml.each(fields.get("resets"), |yaml, node| Reset::read(yaml, node, offset)),
        alert_cases: yaml.each(fields.get("alert_rule_test"), |yaml, node| alert_case(yaml, node, leniency)),
        expr_cases: yaml.each(fields.get("promql_expr_test"), |yaml, node| expr_case(yaml, node, leniency)),
        timeline_cases: yaml.each(fields.get("alert_timeline_test"), timeline_case),
    })
}

fn start_time(text: &str) -> Result<Timestamp, String> {
    text.parse()
        .ok()
        .and_then(Timestamp::from_seconds)
        .map_or_else(|| TimeReader::new(&ReadOptions::default()).read(text), Ok)
}

fn series_file(yaml: &mut Reader, node: &Node) -> Option<SeriesFile> {
    if !node.is_mapping() {
        return Some(SeriesFile { path: yaml.text(node)?, per_interval: Vec::new() });
    }
    let fields = yaml.fields(node, "a series file", &["path", "per_interval"])?;
    let per_interval = yaml.each(fields.get("per_interval"), |yaml, name| Some(yaml.text(name)?.to_string()));
    Some(SeriesFile { path: yaml.required_text(fields, "path")?, per_interval })
}

fn pairs_at(yaml: &mut Reader, node: Option<&Node>) -> Pairs {
    yaml.text_pairs(node).iter().map(|(name, value)| (name.to_string(), value.to_string())).collect()
}

fn alert_case(yaml: &mut Reader, node: &Node, inherited: Leniency) -> Option<AlertCase> {
    let fields = yaml.fields(node, "an alert test", &["eval_time", "alertname", "exp_alerts", "match"])?;
    let expected = yaml.each(fields.get("exp_alerts"), |yaml, node| {
        let fields = yaml.fields(node, "an expected alert", &["exp_labels", "exp_annotations"])?;
        let [labels, annotations] = ["exp_labels", "exp_annotations"].map(|key| pairs_at(yaml, fields.get(key)));
        Some(ExpectedAlert { location: yaml.location(node), labels, annotations })
    });
    let (eval_time, alertname) =
        (yaml.optional(fields, "eval_time").unwrap_or_default(), yaml.optional_text(fields, "alertname"));
    Some(AlertCase {
        location: yaml.location(node),
        eval_time,
        alertname,
        expected,
        leniency: leniency(yaml, fields, inherited),
    })
}

fn expr_case(yaml: &mut Reader, node: &Node, inherited: Leniency) -> Option<ExprCase> {
    let fields = yaml.fields(node, "an expression test", &["expr", "eval_time", "exp_samples", "match"])?;
    let expected = yaml.each(fields.get("exp_samples"), |yaml, node| {
        let fields = yaml.fields(node, "an expected sample", &["labels", "value", "histogram"])?;
        let value = fields.get("value").and_then(|node| yaml.parse_with(node, float)).unwrap_or(0.0);
        let is_histogram = fields.get("histogram").is_some_and(|node| node.as_str() != Some(""));
        Some(ExpectedSample {
            location: yaml.location(node),
            labels: yaml.optional_text(fields, "labels"),
            value,
            is_histogram,
        })
    });
    let (eval_time, expr) =
        (yaml.optional(fields, "eval_time").unwrap_or_default(), yaml.optional_text(fields, "expr"));
    Some(ExprCase {
        location: yaml.location(node),
        eval_time,
        expr,
        expected,
        leniency: leniency(yaml, fields, inherited),
    })
}

fn timeline_case(yaml: &mut Reader, node: &Node) -> Option<TimelineCase> {
    let fields = yaml.fields(node, "a timeline test", &["alertname", "labels", "until", "exp_states"])?;
    let (alertname, listed) = (yaml.required_text(fields, "alertname"), yaml.required(fields, "exp_states")?);
    let state = |(time, state): &(Node, Node)| {
        let (time, word) = (
            yaml.parse_with(time, str::parse::<Duration>),
            yaml.choice(state, &State::ALL.map(|state| (state.word(), state))),
        );
        Some((time?, word?, yaml.location(state)))
    };
    let mut states: Vec<_> = listed.entries().iter().filter_map(state).collect();
    states.sort_by_key(|(time, ..)| *time);
    if listed.entries().is_empty() || states.windows(2).any(|pair| pair[0].0 == pair[1].0) {
        return yaml.refuse(listed, "`exp_states` maps distinct times to states, such as `{0m: inactive, 5m: firing}`");
    }
    let (last, until) = (states.last()?.0, yaml.optional(fields, "until"));
    if until.is_some_and(|until| until < last) {
        return yaml.refuse(fields.get("until")?, format!("`until` comes before the state expected at {last}"));
    }
    Some(TimelineCase {
        alertname: alertname?,
        labels: pairs_at(yaml, fields.get("labels")),
        until: until.unwrap_or(last),
        states,
    })
}
