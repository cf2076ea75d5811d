use crate::base::diagnostic::InputError;
use crate::base::labels::{Anchoring, Labels, Pattern};
use crate::base::progress::Progress;
use crate::base::time::{Duration, Timestamp};
use crate::base::zone::Zone;
use crate::model::rules::Counting;
use crate::run::engine::{Options, Recorded, Reset, Schedule, Scope};
use crate::run::eval::{Precision, Settings};
use crate::run::notify::Alertmanager;
use crate::run::score::Incident;
use crate::syntax::template::External;

/// How to replay. The defaults are Prometheus's.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ReplayOptions {
    /// How often groups without an `interval` run.
    pub interval: Duration,
    /// How far back an instant selector looks for a sample.
    pub lookback: Duration,
    /// Where the report starts. Earlier samples still feed windows and states.
    pub from: Option<Timestamp>,
    /// Where the report ends.
    pub to: Option<Timestamp>,
    /// Run only the alerts whose whole name matches this regular expression, and the rules that they read.
    pub alert: Option<String>,
    /// Report only the instances whose labels, `alertname` included, satisfy these PromQL matchers: `service="cart"`.
    pub matchers: Option<String>,
    /// Count `burn()` with plain `increase()` instead of exactly.
    pub extrapolate: bool,
    /// Run recording rules even if their output is among the series, and drop that.
    pub recompute: bool,
    /// Requests to let go of latches.
    pub resets: Vec<Reset>,
    /// What Prometheus adds to each alert that it sends. Templates see them as `$externalLabels`.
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
}

impl Default for ReplayOptions {
    fn default() -> Self {
        let Settings { interval, lookback, block_len, .. } = Settings::default();
        Self {
            interval,
            lookback,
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

    pub(crate) fn counting(&self) -> Counting {
        if self.extrapolate { Counting::Extrapolated } else { Counting::Exact }
    }

    pub(crate) fn scope(&self) -> Result<Scope, InputError> {
        let alerts = match &self.alert {
            Some(regex) => Some(Pattern::new(regex, Anchoring::Whole).map_err(InputError::new)?),
            None => None,
        };
        Ok(Scope { alerts, recorded: if self.recompute { Recorded::Recomputed } else { Recorded::Trusted } })
    }

    /// For a run of the engine from `from` to `to`.
    pub(crate) fn for_engine(&self, from: Timestamp, to: Timestamp) -> Options<'_> {
        Options {
            schedule: Schedule::OwnIntervals { from, to },
            settings: Settings {
                lookback: self.lookback,
                interval: self.interval,
                block_len: self.block_len,
                precision: Precision::Near,
                ..Settings::default()
            },
            counting: self.counting(),
            external: External { labels: self.external_labels.clone(), ..External::default() },
            resets: &self.resets,
            meter: None,
        }
    }
}
