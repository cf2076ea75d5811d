use crate::base::diagnostic::InputError;
use crate::base::labels::{Anchoring, Labels, Pattern};
use crate::base::period::Period;
use crate::base::progress::Progress;
use crate::base::time::{Duration, Timestamp};
use crate::base::zone::Zone;
use crate::model::rules::Counting;
use crate::model::server::ServerFacts;
use crate::run::engine::{Options, Recorded, Reset, Ruler, Schedule, Scope};
use crate::run::eval::{Precision, Settings};
use crate::run::notify::{Alertmanager, Sender};
use crate::run::score::Incident;
use crate::syntax::template::External;

/// How to replay. The defaults are the settings of the server that the series came from, and else Prometheus's.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ReplayOptions {
    /// How often groups without an `interval` run. Any value but the default wins over the server's.
    pub interval: Duration,
    /// How far back an instant selector looks for a sample. Any value but the default wins over the server's.
    pub lookback: Duration,
    /// How far before an evaluation the queries of groups without a `query_offset` look.
    pub query_offset: Option<Duration>,
    /// How long Prometheus waits before it sends an alert to Alertmanager again.
    pub resend_delay: Option<Duration>,
    /// Where the report starts. Earlier samples still feed windows and states. A server is asked for a day by default.
    pub from: Option<Timestamp>,
    /// Where the report ends.
    pub to: Option<Timestamp>,
    /// Run only the alerts whose whole name matches this regular expression, and the rules that they read.
    pub alert: Option<String>,
    /// Report only the instances whose labels, `alertname` included, satisfy these PromQL matchers: `service="cart"`.
    pub matchers: Option<String>,
    /// Count `burn()` with plain `increase()` instead of exactly.
    pub extrapolate: bool,
    /// Run every recording rule all the time, and drop its stored output.
    pub recompute: bool,
    /// Requests to let go of latches.
    pub resets: Vec<Reset>,
    /// What Prometheus adds to each alert that it sends. Templates see them as `$externalLabels`.
    /// Each wins over the server's label of that name.
    pub external_labels: Labels,
    /// Work out who is notified. Every alert then runs, since one that is not asked for may inhibit one that is.
    pub alertmanager: Option<Alertmanager>,
    /// Score the firings against these.
    pub incidents: Option<Vec<Incident>>,
    /// Take as an incident each stretch in which this expression returns a series, in place of `incidents`.
    pub incidents_when: Option<String>,
    /// How long before an incident's start, or after its end, a firing may begin and still belong to it.
    pub grace: Duration,
    /// The time zone in which notes and text show times.
    pub(crate) zone: Zone,
    pub(crate) progress: Progress,
    pub(crate) block_len: Option<usize>,
    pub(crate) is_interval_set: bool,
    pub(crate) is_lookback_set: bool,
}

impl Default for ReplayOptions {
    fn default() -> Self {
        let Settings { interval, lookback, block_len, .. } = Settings::default();
        Self {
            interval,
            lookback,
            query_offset: None,
            resend_delay: None,
            is_interval_set: false,
            is_lookback_set: false,
            from: None,
            to: None,
            alert: None,
            matchers: None,
            extrapolate: false,
            recompute: false,
            resets: Vec::new(),
            external_labels: Labels::default(),
            alertmanager: None,
            incidents: None,
            incidents_when: None,
            progress: Progress::default(),
            grace: Duration::minutes(15),
            zone: Zone::default(),
            block_len,
        }
    }
}

impl ReplayOptions {
    /// Shows the times in notes and in text in the zone `name`, such as `Europe/Berlin`, instead of UTC.
    pub fn set_timezone(&mut self, name: &str) -> Result<(), InputError> {
        self.zone = Zone::named(name).map_err(InputError::of_options)?;
        Ok(())
    }

    /// Sets the interval so that it wins over the server's, even if it is the default.
    pub fn set_interval(&mut self, interval: Duration) {
        (self.interval, self.is_interval_set) = (interval, true);
    }

    /// Sets the lookback so that it wins over the server's, even if it is the default.
    pub fn set_lookback(&mut self, lookback: Duration) {
        (self.lookback, self.is_lookback_set) = (lookback, true);
    }

    pub(crate) fn given_interval(&self) -> Option<Duration> {
        (self.is_interval_set || self.interval != Settings::default().interval).then_some(self.interval)
    }

    pub(crate) fn given_lookback(&self) -> Option<Duration> {
        (self.is_lookback_set || self.lookback != Settings::default().lookback).then_some(self.lookback)
    }

    /// How often the groups without an interval run.
    pub(crate) fn usual_interval(&self, server: Option<&ServerFacts>) -> Duration {
        self.given_interval().or(server.and_then(|it| it.interval)).unwrap_or(self.interval)
    }

    pub(crate) fn counting(&self) -> Counting {
        if self.extrapolate { Counting::Extrapolated } else { Counting::Exact }
    }

    pub(crate) fn scope(&self) -> Result<Scope, InputError> {
        let alerts = match &self.alert {
            Some(regex) => Some(Pattern::new(regex, Anchoring::Whole).map_err(InputError::new)?),
            None => None,
        };
        Ok(Scope { alerts, recorded: self.recorded() })
    }

    pub(crate) fn recorded(&self) -> Recorded {
        if self.recompute { Recorded::Recomputed } else { Recorded::StandsIn }
    }

    /// For a run of the engine over `span`, with series from `server`.
    pub(crate) fn for_engine<'a>(&'a self, span: Period, server: Option<&'a ServerFacts>) -> Options<'a> {
        Options {
            schedule: Schedule::OwnIntervals { from: span.from, to: span.to },
            settings: Settings {
                lookback: self.given_lookback().or(server.and_then(|it| it.lookback)).unwrap_or(self.lookback),
                interval: self.usual_interval(server),
                block_len: self.block_len,
                precision: Precision::Near,
                ..Settings::default()
            },
            counting: self.counting(),
            external: External { labels: self.sender(server).external_labels, ..External::default() },
            resets: &self.resets,
            query_offset: self.query_offset.or(server.and_then(|it| it.query_offset)).unwrap_or_default(),
            ruler: Ruler::Prometheus,
            server,
            outages: &[],
            meter: None,
        }
    }

    pub(crate) fn sender(&self, server: Option<&ServerFacts>) -> Sender {
        let of_server = server.and_then(|it| it.external_labels.clone()).unwrap_or_default();
        Sender {
            external_labels: of_server.with(self.external_labels.iter()),
            relabeling: server.map(|it| it.relabeling.clone()).unwrap_or_default(),
            resend_delay: self.resend_delay.or(server.and_then(|it| it.resend_delay)).unwrap_or(Sender::RESEND_DELAY),
            unheard: Vec::new(),
        }
    }
}
