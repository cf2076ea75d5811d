//! Reads a test file.

use std::sync::Arc;

use super::file::{
    AlertCase, AnnotationMatch, ExpectedAlert, ExpectedSample, ExpectedState, ExprCase, GivenFault, InputSeries,
    Leniency, Notifying, SeriesFile, TestFile, TestGroup, TimelineCase, pairs_at,
};
use super::load_notifications::{given_alert, notification_case, notifying};
use crate::base::diagnostic::{InputError, Source};
use crate::base::time::{Duration, Timestamp};
use crate::commands::replay::Filter;
use crate::commands::replay::ReplayOptions;
use crate::input::series::{ReadOptions, TimeReader};
use crate::model::rules::Counting;
use crate::model::series::{Duplicates, NanMeaning};
use crate::run::alert::State;
use crate::run::engine::Reset;
use crate::run::fault::{Fault, FaultKind};
use crate::syntax::promql::{self, Expr, Selector};
use crate::syntax::template::External;
use crate::syntax::yaml::{self, Fields, Node, Reader, Text, UnknownFields, float};

const FILE_KEYS: [&str; 11] = [
    "rule_files",
    "evaluation_interval",
    "group_eval_order",
    "tests",
    "fuzzy_compare",
    "extrapolate",
    "match",
    "nan",
    "duplicates",
    "alertmanager_config",
    "silences",
];
const GROUP_KEYS: [&str; 21] = [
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
    "faults",
    "alert_timeline_test",
    "extrapolate",
    "match",
    "nan",
    "duplicates",
    "alertmanager_config",
    "silences",
    "alerts",
    "notification_test",
    "as_replayed",
];

/// The key of a file's second document, which promtool does not read, for the tests that it could not run.
pub const LONG_TESTS: &str = "long_tests";

/// promtool's.
pub const DEFAULT_INTERVAL: Duration = Duration::minutes(1);
const ANNOTATION_MATCHES: [(&str, AnnotationMatch); 3] =
    [("exact", AnnotationMatch::Exact), ("subset", AnnotationMatch::Subset), ("ignore", AnnotationMatch::Ignore)];

/// What a group takes from its file unless it says otherwise.
#[derive(Clone, Copy)]
struct Defaults {
    interval: Duration,
    counting: Counting,
    leniency: Leniency,
    nan: Option<NanMeaning>,
    duplicates: Option<Duplicates>,
}

pub fn load(source: &Arc<Source>) -> Result<TestFile, InputError> {
    let documents = yaml::parse(source)?;
    let lists = documents.iter().filter_map(|document| document.get("tests").or(document.get(LONG_TESTS)));
    source.set_public_parts(lists.map(|list| list.span).collect());
    let long_tests = documents.get(1).and_then(|document| document.get(LONG_TESTS));
    let mut yaml = Reader::new(source, UnknownFields::Refuse);
    let file = match documents.first().and_then(|document| yaml.fields(document, "a test file", &FILE_KEYS)) {
        Some(fields) => test_file(&mut yaml, fields, long_tests),
        None => TestFile {
            rule_files: Vec::new(),
            evaluation_interval: DEFAULT_INTERVAL,
            group_eval_order: Vec::new(),
            groups: Vec::new(),
        },
    };
    yaml.finish(file)
}

fn test_file(yaml: &mut Reader, fields: Fields<'_>, long_tests: Option<&Node>) -> TestFile {
    let leniency = Leniency { allows_last_bit: yaml.flag(fields, "fuzzy_compare"), ..Leniency::default() };
    let built_in =
        Defaults { interval: DEFAULT_INTERVAL, counting: Counting::Exact, leniency, nan: None, duplicates: None };
    let defaults = defaults(yaml, fields, "evaluation_interval", built_in);
    let notifying = notifying(yaml, fields, &Notifying::default());
    TestFile {
        rule_files: yaml.each(fields.get("rule_files"), Reader::text),
        evaluation_interval: defaults.interval,
        group_eval_order: evaluation_order(yaml, fields.get("group_eval_order")),
        groups: [fields.get("tests"), long_tests]
            .into_iter()
            .flat_map(|list| yaml.each(list, |yaml, node| group(yaml, node, defaults, &notifying)))
            .collect(),
    }
}

fn evaluation_order(yaml: &mut Reader, list: Option<&Node>) -> Vec<Text> {
    let names = list.map(Node::items).unwrap_or_default();
    let mut seen = rustc_hash::FxHashSet::default();
    for name in names {
        if !seen.insert(name.as_str()) {
            yaml.error(name, "this group is already in the evaluation order");
        }
    }
    yaml.each(list, Reader::text)
}

fn defaults(yaml: &mut Reader, fields: Fields<'_>, interval_key: &str, inherited: Defaults) -> Defaults {
    let interval = match yaml.optional::<Duration>(fields, interval_key) {
        None | Some(Duration::ZERO) => inherited.interval,
        Some(interval) => interval,
    };
    let counting = match fields.get("extrapolate").and_then(|node| yaml.boolean(node)) {
        None => inherited.counting,
        Some(true) => Counting::Extrapolated,
        Some(false) => Counting::Exact,
    };
    let nan = fields.get("nan").and_then(|node| yaml.choice(node, &NanMeaning::ALL.map(|it| (it.word(), it))));
    let duplicates =
        fields.get("duplicates").and_then(|node| yaml.choice(node, &Duplicates::ALL.map(|it| (it.word(), it))));
    Defaults {
        interval,
        counting,
        leniency: leniency(yaml, fields, inherited.leniency),
        nan: nan.or(inherited.nan),
        duplicates: duplicates.or(inherited.duplicates),
    }
}

fn leniency(yaml: &mut Reader, parent: Fields<'_>, inherited: Leniency) -> Leniency {
    let Some(node) = parent.get("match") else { return inherited };
    let Some(fields) = yaml.fields(node, "`match`", &["annotations", "tolerance"]) else { return inherited };
    let annotations = fields.get("annotations").and_then(|node| yaml.choice(node, &ANNOTATION_MATCHES));
    let tolerance = fields.get("tolerance").and_then(|node| yaml.parse_with(node, tolerance));
    Leniency {
        annotations: annotations.unwrap_or(inherited.annotations),
        tolerance: tolerance.unwrap_or(inherited.tolerance),
        ..inherited
    }
}

fn tolerance(text: &str) -> Result<f64, &'static str> {
    match text.parse() {
        Ok(share @ 0.0..1.0) => Ok(share),
        _ => Err("`tolerance` must be at least 0 and below 1, such as 1e-6"),
    }
}

fn group(yaml: &mut Reader, node: &Node, inherited: Defaults, of_file: &Notifying) -> Option<TestGroup> {
    let fields = yaml.fields(node, "a test", &GROUP_KEYS)?;
    let Defaults { interval, counting, leniency, nan, duplicates } = defaults(yaml, fields, "interval", inherited);
    Some(TestGroup {
        name: text_or_empty(yaml, fields, "name"),
        location: yaml.location(node),
        interval,
        start: fields.get("start_timestamp").and_then(|node| yaml.parse_with(node, start_time)),
        counting,
        external: External {
            labels: yaml.labels(fields.get("external_labels")),
            url: text_or_empty(yaml, fields, "external_url"),
        },
        input_series: yaml.each(fields.get("input_series"), input_series),
        series_files: yaml.each(fields.get("series_files"), series_file),
        nan,
        duplicates,
        resets: yaml.each(fields.get("resets"), |yaml, node| Reset::read(yaml, node, time_from_epoch)),
        faults: yaml.each(fields.get("faults"), fault),
        as_replayed: fields.get("as_replayed").and_then(|node| as_replayed(yaml, node, fields)),
        alert_cases: yaml.each(fields.get("alert_rule_test"), |yaml, node| alert_case(yaml, node, leniency)),
        expr_cases: yaml.each(fields.get("promql_expr_test"), |yaml, node| expr_case(yaml, node, leniency)),
        timeline_cases: yaml.each(fields.get("alert_timeline_test"), timeline_case),
        notifying: notifying(yaml, fields, of_file),
        given_alerts: yaml.each(fields.get("alerts"), given_alert),
        notification_cases: yaml.each(fields.get("notification_test"), notification_case),
    })
}

fn fault(yaml: &mut Reader, node: &Node) -> Option<GivenFault> {
    let fields = yaml.fields(node, "a fault", &["fault", "at", "for", "match"])?;
    let kind = yaml.required(fields, "fault")?;
    let kind = yaml.choice(kind, &FaultKind::ALL.map(|kind| (kind.name(), kind)))?;
    let at = match fields.get("at") {
        None if matches!(kind, FaultKind::FirstError | FaultKind::LateSamples) => Timestamp::EPOCH,
        _ => yaml.required(fields, "at").and_then(|node| yaml.parse_with(node, time_from_epoch))?,
    };
    let length = yaml.optional(fields, "for").unwrap_or(kind.usual_length());
    let target = match fields.get("match") {
        None => Selector(Vec::new()),
        Some(node) if kind == FaultKind::ServerRestart => return yaml.refuse(node, "a restart befalls every series"),
        Some(node) if node.is_mapping() => Selector::of_pairs(pairs_at(yaml, Some(node)).iter()),
        Some(node) => yaml.parse_with(node, selector)?,
    };
    if let (Some(node), FaultKind::CounterReset | FaultKind::FirstError) = (fields.get("for"), kind) {
        return yaml.refuse(node, format!("`{kind}` happens at one moment, and takes no `for`"));
    }
    Some(GivenFault { fault: Fault { kind, at, length, target }, location: yaml.location(node) })
}

/// A selector, or its matchers without the braces.
fn selector(text: &str) -> Result<Selector, InputError> {
    match promql::parse(text).ok().as_ref().and_then(Expr::as_selector) {
        Some(selector) => Ok(selector.clone()),
        None => Ok(Selector(Filter::parse(text)?.into_matchers())),
    }
}

fn as_replayed(yaml: &mut Reader, node: &Node, test: Fields<'_>) -> Option<ReplayOptions> {
    let keys = ["interval", "lookback", "query_offset", "resend_delay", "recompute"];
    let fields = yaml.fields(node, "`as_replayed`", &keys)?;
    if let Some(cases) = test.get("alert_rule_test") {
        yaml.error(cases, "with `as_replayed` each group has its own times: use `alert_timeline_test`");
    }
    let mut options = ReplayOptions {
        query_offset: yaml.optional(fields, "query_offset"),
        resend_delay: yaml.optional(fields, "resend_delay"),
        recompute: yaml.flag(fields, "recompute"),
        ..ReplayOptions::default()
    };
    let mut positive = |key| yaml.optional::<Duration>(fields, key).filter(|duration| duration.is_positive());
    if let Some(interval) = positive("interval") {
        options.set_interval(interval);
    }
    if let Some(lookback) = positive("lookback") {
        options.set_lookback(lookback);
    }
    Some(options)
}

fn text_or_empty(yaml: &mut Reader, fields: Fields<'_>, key: &str) -> String {
    yaml.optional_text(fields, key).map(|text| text.to_string()).unwrap_or_default()
}

fn start_time(text: &str) -> Result<Timestamp, String> {
    if let Ok(seconds) = text.parse()
        && let Some(time) = Timestamp::from_seconds(seconds)
    {
        return Ok(time);
    }
    TimeReader::new(&ReadOptions::default()).read(text)
}

fn time_from_epoch(text: &str) -> Result<Timestamp, String> {
    let offset = text.parse::<Duration>().map_err(|error| error.to_string())?;
    Ok(Timestamp::EPOCH + offset)
}

fn input_series(yaml: &mut Reader, node: &Node) -> Option<InputSeries> {
    let fields = yaml.fields(node, "an input series", &["series", "values"])?;
    Some(InputSeries { series: yaml.required_text(fields, "series")?, values: yaml.optional_text(fields, "values") })
}

fn series_file(yaml: &mut Reader, node: &Node) -> Option<SeriesFile> {
    if !node.is_mapping() {
        return Some(SeriesFile { path: yaml.text(node)?, per_interval: Vec::new() });
    }
    let fields = yaml.fields(node, "a series file", &["path", "per_interval"])?;
    let per_interval = yaml.each(fields.get("per_interval"), |yaml, name| Some(yaml.text(name)?.to_string()));
    Some(SeriesFile { path: yaml.required_text(fields, "path")?, per_interval })
}

fn alert_case(yaml: &mut Reader, node: &Node, inherited: Leniency) -> Option<AlertCase> {
    let fields = yaml.fields(node, "an alert test", &["eval_time", "alertname", "groupname", "exp_alerts", "match"])?;
    Some(AlertCase {
        location: yaml.location(node),
        eval_time: yaml.optional(fields, "eval_time").unwrap_or_default(),
        alertname: yaml.optional_text(fields, "alertname"),
        groupname: yaml.optional_text(fields, "groupname"),
        expected: yaml.each(fields.get("exp_alerts"), expected_alert),
        leniency: leniency(yaml, fields, inherited),
    })
}

fn expected_alert(yaml: &mut Reader, node: &Node) -> Option<ExpectedAlert> {
    let fields = yaml.fields(node, "an expected alert", &["exp_labels", "exp_annotations"])?;
    Some(ExpectedAlert {
        location: yaml.location(node),
        labels: pairs_at(yaml, fields.get("exp_labels")),
        annotations: pairs_at(yaml, fields.get("exp_annotations")),
    })
}

fn expr_case(yaml: &mut Reader, node: &Node, inherited: Leniency) -> Option<ExprCase> {
    let fields = yaml.fields(node, "an expression test", &["expr", "eval_time", "exp_samples", "match"])?;
    Some(ExprCase {
        location: yaml.location(node),
        eval_time: yaml.optional(fields, "eval_time").unwrap_or_default(),
        expr: yaml.optional_text(fields, "expr"),
        expected: yaml.each(fields.get("exp_samples"), expected_sample),
        leniency: leniency(yaml, fields, inherited),
    })
}

fn expected_sample(yaml: &mut Reader, node: &Node) -> Option<ExpectedSample> {
    let fields = yaml.fields(node, "an expected sample", &["labels", "value", "histogram"])?;
    Some(ExpectedSample {
        location: yaml.location(node),
        labels: yaml.optional_text(fields, "labels"),
        value: fields.get("value").and_then(|node| yaml.parse_with(node, float)).unwrap_or(0.0),
        histogram: yaml.optional_text(fields, "histogram").filter(|text| !text.is_empty()),
    })
}

fn timeline_case(yaml: &mut Reader, node: &Node) -> Option<TimelineCase> {
    let fields = yaml.fields(node, "a timeline test", &["alertname", "labels", "until", "exp_states"])?;
    let alertname = yaml.required_text(fields, "alertname");
    let listed = yaml.required(fields, "exp_states")?;
    let states = expected_states(yaml, listed)?;
    let last = states.last()?.from;
    let until = yaml.optional(fields, "until").unwrap_or(last);
    if until < last {
        return yaml.refuse(fields.get("until")?, format!("`until` comes before the state expected at {last}"));
    }
    Some(TimelineCase { alertname: alertname?, labels: pairs_at(yaml, fields.get("labels")), until, states })
}

/// Reads the expected states, and returns them in order of time.
fn expected_states(yaml: &mut Reader, listed: &Node) -> Option<Vec<ExpectedState>> {
    let words = State::ALL.map(|state| (state.word(), state));
    let mut states = Vec::new();
    for (key, value) in listed.entries() {
        let time = yaml.parse_with(key, str::parse::<Duration>);
        let state = yaml.choice(value, &words);
        if let (Some(from), Some(state)) = (time, state) {
            states.push(ExpectedState { from, state, location: yaml.location(value) });
        }
    }
    states.sort_by_key(|expected| expected.from);
    if listed.entries().is_empty() || states.windows(2).any(|pair| pair[0].from == pair[1].from) {
        return yaml.refuse(listed, "`exp_states` maps distinct times to states, such as `{0m: inactive, 5m: firing}`");
    }
    Some(states)
}
