//! What lints may ask of real series. Each question goes to the source once, and has a small answer.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::base::diagnostic::{Diagnostic, InputError, Level};
use crate::base::histogram::SampleType;
use crate::base::labels::{Labels, METRIC_NAME, Matcher};
use crate::base::number::counted;
use crate::base::period::Period;
use crate::base::time::{Duration, Timestamp};
use crate::base::zone::Zone;
use crate::run::probe::{Probe, ProbeError};
use crate::syntax::promql::{AggregateOp, Build, DEFAULT_LOOKBACK, Expr, Grouping, Selector};

/// A server is asked no more than this.
const MOST_QUESTIONS: usize = 10_000;
/// How many metrics are asked for their last sample, to tell when a source that has stopped was last current.
#[cfg(feature = "http")]
const MOST_WITNESSES: usize = 5;

/// One question searches no more of the history than this.
const LONGEST_SEARCH: Duration = Duration::hours(24);

type Samples = Rc<[(Labels, f64)]>;
pub type Names = Rc<BTreeSet<String>>;

/// Where an answer is `None`, the source did not give one, and a lint stays quiet.
pub struct Evidence<'a> {
    probe: &'a dyn Probe,
    /// The period that is looked at. Its end counts as the present.
    pub history: Period,
    /// What has no sample for so long is gone.
    pub recent: Duration,
    /// How far back a question about samples may look.
    pub reach: Duration,
    pub zone: Zone,
    most_questions: usize,
    /// How much it matters that a question went unanswered.
    unanswered: Level,
    asked: RefCell<Asked>,
}

#[derive(Default)]
struct Asked {
    queries: FxHashMap<(String, Timestamp), Option<Samples>>,
    listings: FxHashMap<(Option<String>, Option<Selector>, Period), Option<Names>>,
    refusals: Vec<String>,
    breakdown: Option<String>,
    notes: Vec<String>,
    cut_short: Option<String>,
}

pub fn metric(name: &str) -> Selector {
    Selector(vec![Matcher::equal(METRIC_NAME, name)])
}

impl<'a> Evidence<'a> {
    /// `span` is that of their samples.
    pub fn of_files(probe: &'a dyn Probe, span: Period, zone: Zone) -> Self {
        let recent = Duration(span.length().millis() / 4).clamp(DEFAULT_LOOKBACK.times(2), Duration::hours(1));
        let reach = span.length() + Duration::minutes(1);
        Self {
            probe,
            history: span,
            recent,
            reach,
            zone,
            most_questions: usize::MAX,
            unanswered: Level::Note,
            asked: RefCell::default(),
        }
    }

    /// `metrics` are some that the rules read.
    #[cfg(feature = "http")]
    pub fn of_server(probe: &'a dyn Probe, history: Period, zone: Zone, metrics: &[&str]) -> Self {
        let hour = Duration::hours(1);
        let mut evidence = Self {
            probe,
            history,
            recent: hour,
            reach: hour,
            zone,
            most_questions: MOST_QUESTIONS,
            unanswered: Level::Error,
            asked: RefCell::default(),
        };
        let Some(names) = evidence.metric_names() else { return evidence };
        let witnesses: Vec<_> = metrics.iter().filter(|name| names.contains(**name)).take(MOST_WITNESSES).collect();
        let is_current = |name: &str| evidence.has_samples(&metric(name), DEFAULT_LOOKBACK) != Some(false);
        if is_current("up") || witnesses.iter().any(|name| is_current(name)) {
            return evidence;
        }
        if let Some(last) = witnesses.iter().filter_map(|name| evidence.last_sample(metric(name))).max() {
            let note = format!("{} has no current samples, so it is judged as of {}", probe.name(), zone.exact(last));
            evidence.asked.get_mut().notes.push(note);
            evidence.history.to = last;
        }
        evidence
    }

    pub fn source(&self) -> &str {
        self.probe.name()
    }

    /// `from … to …`
    pub fn span_in_words(&self) -> String {
        let [from, to] =
            [self.history.from, self.history.to].map(|time| self.zone.exact(time.floor_to(Duration(1000))));
        format!("from {from} to {to}")
    }

    /// What the run should say of the source. It fails if that broke down.
    pub fn finish(self) -> Result<Vec<Diagnostic>, InputError> {
        let Asked { refusals, breakdown, notes, cut_short, .. } = self.asked.into_inner();
        if let Some(why) = breakdown {
            return Err(InputError::new(why));
        }
        let mut remarks: Vec<_> =
            notes.into_iter().chain(cut_short).map(|note| Diagnostic::new(Level::Note, note)).collect();
        if let Some(first) = refusals.first() {
            let message = format!(
                "{} went unanswered, so some rules were not fully checked",
                counted(refusals.len(), "question")
            );
            remarks.push(Diagnostic::new(self.unanswered, message).why(format!("the first: {first}")));
        }
        Ok(remarks)
    }

    fn ask<T>(&self, question: impl FnOnce() -> Result<T, ProbeError>) -> Option<T> {
        let asked = &mut *self.asked.borrow_mut();
        if asked.breakdown.is_some() {
            return None;
        }
        if asked.queries.len() + asked.listings.len() >= self.most_questions {
            asked.refusals.push(format!("past the limit of {MOST_QUESTIONS}"));
            return None;
        }
        match question() {
            Ok(answer) => return Some(answer),
            Err(ProbeError::Refused(why)) => asked.refusals.push(why),
            Err(ProbeError::Broken(why)) => asked.breakdown = Some(why),
        }
        None
    }

    /// Evaluates `expr` at the present. `expr` must have few elements.
    pub fn query(&self, expr: &Expr) -> Option<Samples> {
        self.query_at(expr, self.history.to)
    }

    pub fn query_at(&self, expr: &Expr, time: Timestamp) -> Option<Samples> {
        let key = (expr.to_string(), time);
        if let Some(known) = self.asked.borrow().queries.get(&key) {
            return known.clone();
        }
        let answer = self.ask(|| self.probe.query(expr, time)).map(Samples::from);
        self.asked.borrow_mut().queries.insert(key, answer.clone());
        answer
    }

    /// The last minute of the history at which `expr` had an element. A source that finds the question too heavy is no
    /// reason to fail the check, so a note says how far back it was answered.
    pub fn last_time_of(&self, expr: &Expr) -> Option<Timestamp> {
        let build = Build::default();
        let times =
            build.call("timestamp", [build.aggregate(AggregateOp::Count, Grouping::By(Vec::new()), expr.clone())]);
        let mut end = self.history.to;
        while end >= self.history.from {
            let length = LONGEST_SEARCH.min(end - self.history.from + Duration(1));
            let refusals = self.asked.borrow().refusals.len();
            let answer =
                self.query_at(&build.over_steps("max_over_time", times.clone(), length, Duration::minutes(1)), end);
            let asked = &mut *self.asked.borrow_mut();
            if let Some(why) = asked.refusals.drain(refusals..).next() {
                let end = self.zone.exact(end);
                asked.cut_short.get_or_insert(format!("a join was not looked at before {end}: {why}"));
            }
            if let Some((_, seconds)) = answer?.first() {
                return Timestamp::from_seconds(*seconds);
            }
            end = end - length;
        }
        None
    }

    /// `op` over all the elements of `expr`, or 0 if it has none.
    pub fn total(&self, op: AggregateOp, expr: Expr) -> Option<f64> {
        let samples = self.query(&Build::default().aggregate(op, Grouping::By(Vec::new()), expr))?;
        Some(samples.first().map_or(0.0, |(_, value)| *value))
    }

    fn listing(&self, label: Option<&str>, selector: Option<&Selector>, period: Period) -> Option<Names> {
        let key = (label.map(str::to_owned), selector.cloned(), period);
        if let Some(known) = self.asked.borrow().listings.get(&key) {
            return known.clone();
        }
        let answer = self.ask(|| self.probe.listing(label, selector, period)).map(Names::new);
        self.asked.borrow_mut().listings.insert(key, answer.clone());
        answer
    }

    pub fn metric_names(&self) -> Option<Names> {
        self.listing(Some(METRIC_NAME), None, self.history)
    }

    pub fn label_names(&self, selector: &Selector) -> Option<Names> {
        self.listing(None, Some(selector), self.history)
    }

    pub fn label_values(&self, selector: &Selector, label: &str) -> Option<Names> {
        self.listing(Some(label), Some(selector), self.history)
    }

    /// Whether the selector matches any series in all of the history.
    pub fn ever_matches(&self, selector: &Selector) -> Option<bool> {
        Some(!self.label_values(selector, METRIC_NAME)?.is_empty())
    }

    /// Whether a selector of one metric has samples in the last `within` before the present.
    pub fn has_samples(&self, selector: &Selector, within: Duration) -> Option<bool> {
        Some(
            self.total(AggregateOp::Count, Build::default().over_time("last_over_time", selector.clone(), within))?
                > 0.0,
        )
    }

    /// The last sample of each series that has a recent one.
    pub fn latest(&self, selector: Selector) -> Expr {
        Build::default().over_time("last_over_time", selector, self.recent)
    }

    /// The one type that the metric's recent samples have, if they have one.
    pub fn sample_type(&self, name: &str) -> Option<SampleType> {
        let latest = self.latest(metric(name));
        let all = self.total(AggregateOp::Count, latest.clone()).filter(|count| *count > 0.0)?;
        // It drops histograms, and unlike `histogram_count` every server has it.
        let floats = self.total(AggregateOp::Count, Build::default().call("abs", [latest]))?;
        if floats == 0.0 { Some(SampleType::Histogram) } else { (floats == all).then_some(SampleType::Float) }
    }

    /// The time of the selector's last sample, to within five minutes.
    pub fn last_sample(&self, selector: Selector) -> Option<Timestamp> {
        let build = Build::default();
        let times = build.call("timestamp", [build.instant(selector)]);
        let expr = build.aggregate(AggregateOp::Max, Grouping::By(Vec::new()), times);
        let range = self.history.length() + DEFAULT_LOOKBACK;
        let latest = self.query(&build.over_steps("max_over_time", expr, range, DEFAULT_LOOKBACK))?;
        Timestamp::from_seconds(latest.first()?.1)
    }
}
