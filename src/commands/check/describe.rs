//! What a burn alert means: what trips it, what that costs, and how long it takes to fire and to clear.

use std::fmt::{self, Display, Formatter};

use serde::Serialize;

use crate::base::characters::printable;
use crate::base::labels::Labels;
use crate::base::number;
use crate::base::time::Duration;
use crate::model::analysis::{Analysis, BurnAlert, BurnWindow, Deployment, Facts};
use crate::model::rules::{Policy, RuleFile};

const USUAL_PERIOD: Duration = Duration::hours(30 * 24);

#[derive(Serialize)]
pub struct Description {
    alert: String,
    labels: Labels,
    file: String,
    line: usize,
    period: Duration,
    period_assumed: bool,
    arms: Vec<Arm>,
}

/// Windows that must all be true. The times are for a total outage, which lasts as long as the longest window.
#[derive(Serialize)]
struct Arm {
    windows: Vec<Window>,
    budget_spent: Option<f64>,
    reachable: bool,
    detects_after: Option<Duration>,
    clears_after: Option<Duration>,
    clears_latched_after: Option<Duration>,
}

#[derive(Serialize)]
struct Window {
    window: Option<Duration>,
    factor: Option<f64>,
    budget: Option<f64>,
    error_ratio: Option<f64>,
}

pub fn describe(files: &[RuleFile]) -> Vec<Description> {
    let analysis = Analysis::new(files.iter().flat_map(|file| &file.groups), Deployment::Unknown);
    analysis.ids().filter_map(|id| Description::of(&analysis.facts(id))).collect()
}

impl Description {
    fn of(facts: &Facts<'_>) -> Option<Self> {
        let rule = facts.rule();
        let burn = BurnAlert::of(facts)?;
        let policy = &rule.alert.as_ref()?.policy;
        let period = burn.period.unwrap_or(USUAL_PERIOD);
        Some(Self {
            alert: rule.name.to_string(),
            labels: rule.labels.iter().map(|label| (&*label.name, &*label.text)).collect(),
            file: rule.name.location.source.name.clone(),
            line: rule.name.location.position().0,
            period,
            period_assumed: burn.period.is_none(),
            arms: burn.arms.iter().map(|windows| Arm::of(windows, policy, period)).collect(),
        })
    }
}

/// Drops the noise of float arithmetic: Sloth writes a budget of 0.1% as 0.0009999999999999432.
fn tidy(value: f64) -> f64 {
    format!("{value:.9e}").parse().unwrap_or(value)
}

impl Arm {
    fn of(windows: &[BurnWindow<'_>], policy: &Policy, period: Duration) -> Self {
        let reachable = !windows.iter().any(BurnWindow::is_unreachable);
        let times = |share: fn(f64) -> f64| -> Vec<Duration> {
            let time = |window: &BurnWindow<'_>| {
                let length = window.ratio.window.unwrap_or_default().seconds();
                Duration::from_seconds((length * share(window.error_ratio?.clamp(0.0, 1.0))).round())
            };
            if reachable { windows.iter().map(time).collect::<Option<_>>().unwrap_or_default() } else { Vec::new() }
        };
        let to_trip = times(|errors| errors);
        let to_clear = times(|errors| 1.0 - errors);
        let spent = |window: &BurnWindow<'_>| Some(window.factor? * window.ratio.window?.seconds() / period.seconds());
        let summary = |window: &BurnWindow<'_>| Window {
            window: window.ratio.window,
            factor: window.factor.map(tidy),
            budget: window.budget.map(tidy),
            error_ratio: window.error_ratio.map(tidy),
        };
        Self {
            windows: windows.iter().map(summary).collect(),
            budget_spent: windows.iter().filter_map(spent).reduce(f64::max).map(tidy),
            reachable,
            detects_after: to_trip.iter().max().map(|time| *time + policy.pending_for),
            clears_after: to_clear.iter().min().map(|time| *time + policy.keep_firing_for),
            clears_latched_after: to_clear.iter().max().map(|time| *time + policy.keep_firing_for),
        }
    }
}

impl Display for Window {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.window {
            Some(window) => write!(f, "{window}")?,
            None => f.write_str("no window")?,
        }
        if let Some(factor) = self.factor {
            write!(f, " at {}x", number::rounded(factor, 4))?;
        }
        Ok(())
    }
}

impl Display for Description {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}  {}:{}", printable(&self.alert), printable(&self.file), self.line)?;
        for (index, arm) in self.arms.iter().enumerate() {
            let windows: Vec<_> = arm.windows.iter().map(Window::to_string).collect();
            writeln!(f, "  {}{}", if index == 0 { "" } else { "or " }, windows.join(" and "))?;
            let mut row = |name: &str, text: String| writeln!(f, "    {name:<14}{text}");
            if let Some(ratio) = arm.windows.iter().filter_map(|window| window.error_ratio).reduce(f64::max) {
                let budget = arm.windows.iter().find_map(|window| window.budget);
                let against = budget.map(|budget| format!(", against a budget of {}", number::percent(budget)));
                row("error ratio", number::percent(ratio) + &against.unwrap_or_default())?;
            }
            if let Some(spent) = arm.budget_spent
                && arm.reachable
            {
                let assumed = if self.period_assumed { " (assumed)" } else { "" };
                let share = number::rounded(spent * 100.0, 3);
                let days = number::rounded(self.period.seconds() / 86_400.0, 3);
                row("budget spent", format!("{share}% of {days}d{assumed}, at constant traffic"))?;
            }
            match arm.detects_after {
                Some(time) => row("total outage", format!("detected after {time}"))?,
                None if arm.reachable => row("total outage", "the files do not give the budget".to_owned())?,
                None => row("total outage", "never detected".to_owned())?,
            }
            if let Some((plain, latched)) = arm.clears_after.zip(arm.clears_latched_after) {
                row("clears", format!("{plain} after it ends, or {latched} with a latch"))?;
            }
        }
        Ok(())
    }
}
