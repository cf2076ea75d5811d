//! What a test file says.

use std::collections::BTreeMap;

use crate::base::diagnostic::Location;
use crate::base::labels::Labels;
use crate::base::time::{Duration, Timestamp};
use crate::commands::replay::ReplayOptions;
use crate::input::alertmanager::SilenceEntry;
use crate::model::rules::Counting;
use crate::model::series::{Duplicates, NanMeaning};
use crate::run::alert::State;
use crate::run::engine::{Reset, Ruler};
use crate::run::fault::Fault;
use crate::run::notify::NotificationReason;
use crate::syntax::template::External;
use crate::syntax::yaml::{Node, Reader, Text};

pub struct TestFile {
    pub rule_files: Vec<Text>,
    pub evaluation_interval: Duration,
    pub group_eval_order: Vec<Text>,
    pub groups: Vec<TestGroup>,
}

/// Some series, and what the rules should make of them.
pub struct TestGroup {
    pub name: String,
    pub location: Location,
    pub interval: Duration,
    pub start: Option<Timestamp>,
    pub counting: Counting,
    pub external: External,
    pub input_series: Vec<InputSeries>,
    pub series_files: Vec<SeriesFile>,
    pub nan: Option<NanMeaning>,
    pub duplicates: Option<Duplicates>,
    /// The resets. Their times count from the epoch until the test's start is known.
    pub resets: Vec<Reset>,
    pub faults: Vec<GivenFault>,
    /// Set if the rules run as in a replay with these options, and not as under promtool.
    pub as_replayed: Option<ReplayOptions>,
    pub alert_cases: Vec<AlertCase>,
    pub expr_cases: Vec<ExprCase>,
    pub timeline_cases: Vec<TimelineCase>,
    pub notifying: Notifying,
    pub given_alerts: Vec<GivenAlert>,
    pub notification_cases: Vec<NotificationCase>,
}

pub struct GivenFault {
    /// Its time counts from the epoch until the test's start is known.
    pub fault: Fault,
    pub location: Location,
}

/// An alert that Alertmanager gets, and that no rule raises.
pub struct GivenAlert {
    pub labels: Labels,
    pub from: Duration,
    pub until: Option<Duration>,
}

/// A test's own, or else its file's.
#[derive(Clone, Default)]
pub struct Notifying {
    pub config: Option<Text>,
    pub silences: Vec<Silences>,
}

#[derive(Clone)]
pub enum Silences {
    File(Text),
    One(SilenceEntry),
}

/// All the notifications of a span of time, or all that go to one receiver or list some alert.
pub struct NotificationCase {
    pub location: Location,
    pub from: Duration,
    pub until: Duration,
    pub receiver: Option<Text>,
    pub alertname: Option<Text>,
    /// An empty value picks alerts without that label.
    pub labels: Pairs,
    pub expected: Vec<ExpectedNotification>,
}

/// What is `None` may be anything.
pub struct ExpectedNotification {
    pub location: Location,
    pub receiver: Option<Text>,
    pub at: Option<Duration>,
    pub reason: Option<NotificationReason>,
    pub group_labels: Option<Labels>,
    /// Some labels of each alert.
    pub firing: Option<Vec<Pairs>>,
    pub resolved: Option<Vec<Pairs>>,
}

/// Parsed only if its test runs.
pub struct InputSeries {
    pub series: Text,
    pub values: Option<Text>,
}

pub struct SeriesFile {
    pub path: Text,
    pub per_interval: Vec<String>,
}

/// Unlike a label set, this can hold an empty value, which promtool tells from none.
pub type Pairs = BTreeMap<String, String>;

pub struct AlertCase {
    pub location: Location,
    pub eval_time: Duration,
    pub alertname: Option<Text>,
    /// vmalert-tool's key. Only the alerts of this group count.
    pub groupname: Option<Text>,
    pub expected: Vec<ExpectedAlert>,
    pub leniency: Leniency,
}

pub struct ExpectedAlert {
    pub location: Location,
    pub labels: Pairs,
    pub annotations: Pairs,
}

pub struct ExprCase {
    pub location: Location,
    pub eval_time: Duration,
    pub expr: Option<Text>,
    pub expected: Vec<ExpectedSample>,
    pub leniency: Leniency,
}

pub struct ExpectedSample {
    pub location: Location,
    pub labels: Option<Text>,
    pub value: f64,
    /// The expected histogram, given in place of `value`.
    pub histogram: Option<Text>,
}

pub struct TimelineCase {
    pub alertname: Text,
    /// An empty value picks an instance without that label.
    pub labels: Pairs,
    pub until: Duration,
    /// The expected states, in order of time. There is at least one.
    pub states: Vec<ExpectedState>,
}

pub struct ExpectedState {
    pub from: Duration,
    pub state: State,
    pub location: Location,
}

/// How closely results must match. A case inherits its group's settings, and a group its file's.
#[derive(Clone, Copy, Default)]
pub struct Leniency {
    pub annotations: AnnotationMatch,
    /// Relative to the larger value, and absolute below 1.
    pub tolerance: f64,
    /// promtool's `fuzzy_compare`: neighbouring floats are equal.
    pub allows_last_bit: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum AnnotationMatch {
    #[default]
    Exact,
    Subset,
    Ignore,
}

pub fn pairs(labels: &Labels) -> Pairs {
    labels.iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

pub fn pairs_at(yaml: &mut Reader, node: Option<&Node>) -> Pairs {
    yaml.text_pairs(node).iter().map(|(name, value)| (name.to_string(), value.to_string())).collect()
}

/// An empty value asks that the label be absent.
pub fn has_all(labels: &Labels, wanted: &Pairs) -> bool {
    wanted.iter().all(|(name, value)| labels.value(name) == value)
}

impl TestGroup {
    pub fn last_time(&self) -> Duration {
        let times =
            self.alert_cases.iter().map(|case| case.eval_time).chain(self.expr_cases.iter().map(|case| case.eval_time));
        let ends = self.timeline_cases.iter().map(|case| case.until);
        times.chain(ends).chain(self.notification_cases.iter().map(|case| case.until)).max().unwrap_or_default()
    }

    /// A test with a key that only vmalert-tool has is of rules that vmalert runs.
    pub fn ruler(&self) -> Ruler {
        if self.alert_cases.iter().any(|case| case.groupname.is_some()) { Ruler::Vmalert } else { Ruler::Prometheus }
    }

    pub fn resets_from(&self, start: Timestamp) -> Vec<Reset> {
        self.resets.iter().map(|reset| Reset { at: start + (reset.at - Timestamp::EPOCH), ..reset.clone() }).collect()
    }

    /// The alert names in the test's cases, with repeats.
    pub fn alert_names(&self) -> impl Iterator<Item = &Text> {
        let at_one_time = self.alert_cases.iter().filter_map(|case| case.alertname.as_ref());
        let notified = self.notification_cases.iter().filter_map(|case| case.alertname.as_ref());
        at_one_time.chain(self.timeline_cases.iter().map(|case| &case.alertname)).chain(notified)
    }

    pub fn case_count(&self) -> usize {
        self.alert_cases.len() + self.expr_cases.len() + self.timeline_cases.len() + self.notification_cases.len()
    }
}
