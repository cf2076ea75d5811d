//! One alert, and what its drill has shown.

use crate::base::time::Duration;
use crate::model::analysis::Analysis;
use crate::model::rules::{Rule, RuleId};
use crate::run::fault::FaultKind;
use crate::search::cases::{Contender, Scraping};
use crate::search::faults::{Drilled, Plot, Runner, drill_alert};

pub struct Subject<'a> {
    alert: Contender<'a>,
    usual_interval: Duration,
    pub result: Tried,
    /// Whether real series were given, but none served.
    pub lacks_real_series: bool,
}

pub enum Tried {
    /// There is one `Drilled` for each of the chosen faults.
    OnPlot(Box<Plot>, Vec<Drilled>),
    /// As a watchdog does.
    ReadsNoSeries,
    CannotTell(String),
}

impl<'a> Subject<'a> {
    pub fn drill(
        rules: &'a Analysis<'a>,
        id: RuleId,
        usual_interval: Duration,
        scraping: Scraping<'_>,
        faults: &[FaultKind],
    ) -> Self {
        let alert = Contender::new(rules, id, None);
        let runner = Runner::new(&alert, usual_interval);
        let mut lacks_real_series = false;
        let result = if runner.rule().expr.written.selectors().next().is_none() {
            Tried::ReadsNoSeries
        } else {
            let mut plot = Plot::find(runner, scraping);
            if plot.is_err() && scraping.real.is_some() {
                plot = Plot::find(runner, Scraping { real: None, ..scraping });
                lacks_real_series = plot.is_ok();
            }
            match plot {
                Ok(plot) => {
                    let drilled = drill_alert(runner, &plot, faults);
                    Tried::OnPlot(Box::new(plot), drilled)
                }
                Err(reason) => Tried::CannotTell(reason),
            }
        };
        Self { alert, usual_interval, result, lacks_real_series }
    }

    pub fn runner(&self) -> Runner<'_> {
        Runner::new(&self.alert, self.usual_interval)
    }

    pub fn rule(&self) -> &'a Rule {
        self.alert.rules.rule(self.alert.id)
    }
}
