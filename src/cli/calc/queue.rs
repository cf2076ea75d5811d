use std::io::Write;
use std::path::PathBuf;

use serde::Serialize;

use super::budget::work_out_spending;
use super::values::{self, float, json, shown, time};
use super::working::{Steps, Working};
use crate::base::diagnostic::InputError;
use crate::base::number::JsonNumber;
use crate::cli::output::{ForceFlag, Kind, Output, Outputs, QUEUE_HEADER};
use crate::commands::calc::exact::{Exact, excess, whole};
use crate::commands::calc::queue::{Episode, Phase, Queue, Tally, TimedPhase};

const ROW_SECONDS: u64 = 15;
const MAX_SERIES_DAYS: u64 = 30;

/// How far a backlog grows in an overload, and how long it takes to drain
#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
#[command(after_help = "Examples:
  burnlatch calc queue --slots 20 --arrivals 80 --phase 2s:1m --phase 200ms
  burnlatch calc queue --backlog 20400 --arrivals 80 --capacity 100")]
pub struct Args {
    /// Operations a second, whatever the service does
    #[arg(long, value_parser = values::amount, required_unless_present = "clients")]
    arrivals: Option<Exact>,
    /// In place of --arrivals: clients that each wait for an answer before they ask again
    #[arg(long, value_parser = values::positive, conflicts_with_all = ["arrivals", "capacity", "backlog", "max_queue"])]
    clients: Option<Exact>,
    /// How many attempts are served at once
    #[arg(long, value_parser = values::positive, requires = "phase", required_unless_present = "capacity")]
    slots: Option<Exact>,
    /// A service time and how long it lasts, such as 2s:1m. Repeats; the last has no length, and runs until drained
    #[arg(long, value_name = "SERVICE[:LENGTH]", value_parser = phase, requires = "slots", allow_hyphen_values = true)]
    phase: Vec<PhaseFlag>,
    /// In place of --slots and --phase: attempts served a second
    #[arg(long, value_parser = values::amount, conflicts_with_all = ["slots", "phase"])]
    capacity: Option<Exact>,
    /// Attempts already queued
    #[arg(long, value_parser = values::amount)]
    backlog: Option<Exact>,
    /// Drop work that can no longer finish in this time; it counts as failed
    #[arg(long, value_parser = values::positive_seconds, allow_hyphen_values = true)]
    deadline: Option<Exact>,
    /// Refuse intake beyond this many queued attempts; it counts against the SLI
    #[arg(long, value_parser = values::amount)]
    max_queue: Option<Exact>,
    /// Attempts for each original operation
    #[arg(long, value_parser = amplification, default_value = "1")]
    amplification: Exact,
    /// Give the budget that the episode spent against this objective
    #[arg(long, value_parser = values::objective, allow_hyphen_values = true)]
    objective: Option<Exact>,
    /// Write the counters and the backlog as a CSV file that `replay` reads
    #[arg(long, value_name = "FILE")]
    emit_series: Option<PathBuf>,
    /// Healthy traffic to write before and after the episode, to fill an alert's windows
    #[arg(long, value_name = "DURATION", value_parser = values::seconds, default_value = "0s", requires = "emit_series")]
    margin: Exact,
    #[command(flatten)]
    force: ForceFlag,
}

#[derive(Clone)]
struct PhaseFlag {
    service: Exact,
    length: Option<Exact>,
}

fn phase(text: &str) -> Result<PhaseFlag, String> {
    let Some((service, length)) = text.split_once(':') else {
        return Ok(PhaseFlag { service: values::positive_seconds(text)?, length: None });
    };
    Ok(PhaseFlag { service: values::positive_seconds(service)?, length: Some(values::positive_seconds(length)?) })
}

fn amplification(text: &str) -> Result<Exact, String> {
    let factor = values::amount(text)?;
    if factor >= whole(1) { Ok(factor) } else { Err("it must be at least 1".to_owned()) }
}

#[derive(Serialize)]
pub struct QueueJson {
    capacity: JsonNumber,
    phases: Vec<PhaseJson>,
    peak_backlog: Option<JsonNumber>,
    drain_seconds: Option<JsonNumber>,
    seconds: JsonNumber,
    operations: JsonNumber,
    attempts: JsonNumber,
    useful: JsonNumber,
    failed: JsonNumber,
    refused: JsonNumber,
    queued: JsonNumber,
    sli: Option<JsonNumber>,
    allowed_bad: Option<JsonNumber>,
    budgets_consumed: Option<JsonNumber>,
}

#[derive(Serialize)]
struct PhaseJson {
    capacity: JsonNumber,
    arrivals: JsonNumber,
    seconds: Option<JsonNumber>,
}

fn phases_json(queue: &Queue) -> Vec<PhaseJson> {
    let one = |phase: &Phase, seconds| PhaseJson {
        capacity: json(&phase.capacity),
        arrivals: json(&phase.arrivals),
        seconds,
    };
    let mut phases: Vec<_> = queue.phases.iter().map(|timed| one(&timed.phase, Some(json(&timed.length)))).collect();
    phases.push(one(&queue.last, None));
    phases
}

fn describe_fates(operations: &Tally) -> String {
    let Tally { useful, failed, refused, queued, .. } = operations;
    format!(
        "{} useful + {} failed + {} refused + {} still queued",
        shown(useful),
        shown(failed),
        shown(refused),
        shown(queued)
    )
}

impl Args {
    pub(super) fn work(self) -> Result<Working<QueueJson>, InputError> {
        let queue = self.queue()?;
        let output = Outputs::new(&self.force, Vec::new()).claim(Kind::QueueSeries, self.emit_series.as_deref())?;
        let mut episode = queue.episode();
        if self.clients.is_some() {
            episode.drain = Some(whole(0));
        }
        if let Some(output) = &output {
            self.write_series(&queue, &episode.length, output)?;
        }
        let attempts = queue.after(&episode.length);
        let operations = self.as_operations(&attempts);

        let mut steps = self.phase_steps(&queue);
        match &episode.peak_backlog {
            Some(peak) => steps.add("peak backlog", format!("{} attempts", shown(peak))),
            None => steps.add("peak backlog", "it grows without end"),
        }
        steps.add("drain", self.describe_drain(&queue, &episode));
        let arrived = shown(&operations.arrived);
        steps.add("operations", format!("{arrived} in {} = {}", time(&episode.length), describe_fates(&operations)));
        steps.add(
            "attempts",
            format!("{arrived} operations × {} = {}", shown(&self.amplification), shown(&attempts.arrived)),
        );

        let mut report = QueueJson {
            capacity: json(&queue.last.capacity),
            phases: phases_json(&queue),
            peak_backlog: episode.peak_backlog.as_ref().map(json),
            drain_seconds: episode.drain.as_ref().map(json),
            seconds: json(&episode.length),
            operations: json(&operations.arrived),
            attempts: json(&attempts.arrived),
            useful: json(&operations.useful),
            failed: json(&operations.failed),
            refused: json(&operations.refused),
            queued: json(&operations.queued),
            sli: None,
            allowed_bad: None,
            budgets_consumed: None,
        };
        if let Some(objective) = &self.objective {
            let bad = &operations.failed + &operations.refused;
            let eligible = &operations.arrived - &operations.queued;
            let spent = work_out_spending(objective, &bad, &eligible, &mut steps);
            report.sli = spent.sli.as_ref().map(json);
            report.allowed_bad = Some(json(&spent.allowed_bad));
            report.budgets_consumed = spent.budgets_consumed.as_ref().map(json);
        }
        Ok(Working { json: report, steps, assumption: self.assumption() })
    }

    fn queue(&self) -> Result<Queue, InputError> {
        let usage = |message: &str| Err(InputError::of_options(message.to_owned()));
        let last = match self.phase.last() {
            Some(PhaseFlag { length: Some(_), .. }) => {
                return usage("the last --phase runs until the queue has drained, so it takes no length");
            }
            Some(PhaseFlag { service, length: None }) => self.phase_serving_in(service),
            None => {
                let capacity = self.capacity.clone().unwrap_or_default();
                Phase { arrivals: self.attempts_arriving(), capacity, latency: whole(0) }
            }
        };
        let mut phases = Vec::new();
        for flag in &self.phase[..self.phase.len().saturating_sub(1)] {
            let Some(length) = flag.length.clone() else {
                return usage("every --phase but the last needs a length, such as 2s:1m");
            };
            phases.push(TimedPhase { phase: self.phase_serving_in(&flag.service), length });
        }
        let backlog = self.backlog.clone().unwrap_or_default();
        if self.max_queue.as_ref().is_some_and(|max_queue| backlog > *max_queue) {
            return usage("--backlog cannot be above --max-queue");
        }
        Ok(Queue { backlog, phases, last, deadline: self.deadline.clone(), max_queue: self.max_queue.clone() })
    }

    /// Each second, in an open loop.
    fn attempts_arriving(&self) -> Exact {
        self.arrivals.clone().unwrap_or_default() * &self.amplification
    }

    fn phase_serving_in(&self, service: &Exact) -> Phase {
        let slots = self.slots.clone().unwrap_or_default();
        let capacity = &slots / service;
        match &self.clients {
            None => Phase { arrivals: self.attempts_arriving(), capacity, latency: service.clone() },
            Some(clients) => {
                // Clients beyond the slots take turns, which lengthens every answer.
                let latency = service * clients.max(&slots) / &slots;
                Phase { arrivals: clients.min(&slots) / service, capacity, latency }
            }
        }
    }

    fn as_operations(&self, attempts: &Tally) -> Tally {
        Tally {
            arrived: &attempts.arrived / &self.amplification,
            useful: &attempts.useful / &self.amplification,
            failed: &attempts.failed / &self.amplification,
            refused: &attempts.refused / &self.amplification,
            queued: &attempts.queued / &self.amplification,
        }
    }

    fn phase_steps(&self, queue: &Queue) -> Steps {
        let mut steps = Steps::default();
        for (index, TimedPhase { phase, length }) in queue.phases.iter().enumerate() {
            steps.add(
                format!("phase {}", index + 1),
                format!("{}, for {}", self.describe_load(index, phase), time(length)),
            );
        }
        let last = queue.phases.len();
        steps.add(format!("phase {}", last + 1), format!("{}, from then on", self.describe_load(last, &queue.last)));
        steps
    }

    fn describe_load(&self, index: usize, phase: &Phase) -> String {
        let mut capacity = shown(&phase.capacity);
        if let Some(slots) = &self.slots
            && let Some(flag) = self.phase.get(index)
        {
            capacity = format!("{} slots / {} = {capacity}", shown(slots), time(&flag.service));
        }
        format!("capacity {capacity}/s against {} attempts/s", shown(&phase.arrivals))
    }

    fn describe_drain(&self, queue: &Queue, episode: &Episode) -> String {
        if self.clients.is_some() {
            return "there is nothing to drain".to_owned();
        }
        let Some(seconds) = &episode.drain else { return "never: there is no spare capacity".to_owned() };
        let spare = excess(&queue.last.capacity, &queue.last.arrivals);
        let queued = seconds * &spare;
        format!("{} queued / {}/s spare = {}s ({})", shown(&queued), shown(&spare), shown(seconds), time(seconds))
    }

    fn assumption(&self) -> &'static str {
        if self.clients.is_some() {
            "A closed loop: each client waits for its answer, so the load falls to whatever is served and no queue \
             builds.\nThat hides the overload: real users keep arriving. Use --arrivals to see it."
        } else if self.deadline.is_some() {
            "Assumes steady rates and first in, first out. Work is dropped once the queue ahead of it is too long for \
             its deadline."
        } else {
            "Assumes steady rates and first in, first out. Without --deadline, an answer is useful however late it comes."
        }
    }

    fn write_series(&self, queue: &Queue, length: &Exact, output: &Output) -> Result<(), InputError> {
        // Up to a whole minute, so that a replay has a step after the end.
        let end = ((length + &self.margin * whole(2)) / whole(60)).ceil().max(whole(1)) * whole(60);
        if end > whole(MAX_SERIES_DAYS * 86_400) {
            return Err(InputError::of_options(format!(
                "--emit-series would cover more than the limit of {MAX_SERIES_DAYS} days"
            )));
        }
        output.write(|out| {
            out.write_all(QUEUE_HEADER.as_bytes())?;
            for second in (0..=float(&end) as u64).step_by(ROW_SECONDS as usize) {
                self.write_row(queue, second, out)?;
            }
            Ok(())
        })?;
        Ok(())
    }

    fn write_row(&self, queue: &Queue, second: u64, out: &mut dyn Write) -> std::io::Result<()> {
        let now = whole(second);
        let mut attempts = if now < self.margin { Tally::default() } else { queue.after(&(&now - &self.margin)) };
        let before_episode = &queue.last.arrivals * now.min(self.margin.clone());
        attempts.arrived += &before_episode;
        attempts.useful += before_episode;

        let Tally { arrived, useful, failed, refused, .. } = self.as_operations(&attempts);
        let bad = &failed + &refused;
        write!(out, "{second}")?;
        for cell in [arrived, useful, failed, refused, bad, attempts.arrived, attempts.queued] {
            write!(out, ",{}", float(&cell))?;
        }
        writeln!(out)
    }
}
