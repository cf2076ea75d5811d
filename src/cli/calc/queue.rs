use std::io::Write;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::budget::spending_steps;
use super::values::{self, float, json as number, shown, time};
use super::{Working, step};
use crate::calc::queue::{Episode, Phase, Queue, Tally};
use crate::calc::{Exact, excess, whole};
use crate::cli::{Stop, files};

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
    phase: Vec<(Exact, Option<Exact>)>,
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
}

fn phase(text: &str) -> Result<(Exact, Option<Exact>), String> {
    let (service, length) = text.split_once(':').map_or((text, None), |(service, length)| (service, Some(length)));
    Ok((values::positive_seconds(service)?, length.map(values::positive_seconds).transpose()?))
}

fn amplification(text: &str) -> Result<Exact, String> {
    Some(values::amount(text)?).filter(|factor| *factor >= whole(1)).ok_or("it must be at least 1".to_owned())
}

impl Args {
    fn queue(&self) -> Result<Queue, Stop> {
        let usage = |message: &str| Stop::Usage(message.to_owned());
        let (open, slots) =
            (self.arrivals.clone().unwrap_or_default() * &self.amplification, self.slots.clone().unwrap_or_default());
        let serving = |service: &Exact| match &self.clients {
            None => Phase { arrivals: open.clone(), capacity: &slots / service, latency: service.clone() },
            // Clients beyond the slots take turns, which lengthens every answer.
            Some(clients) => Phase {
                arrivals: clients.min(&slots) / service,
                capacity: &slots / service,
                latency: service * clients.max(&slots) / &slots,
            },
        };
        let (last, earlier) = match self.phase.split_last() {
            Some(((_, Some(_)), _)) => {
                return Err(usage("the last --phase runs until the queue has drained, so it takes no length"));
            }
            Some(((service, None), earlier)) => (serving(service), earlier),
            None => (
                Phase {
                    arrivals: open.clone(),
                    capacity: self.capacity.clone().unwrap_or_default(),
                    latency: whole(0),
                },
                &[][..],
            ),
        };
        let phases =
            earlier.iter().map(|(service, length)| Some((serving(service), length.clone()?))).collect::<Option<_>>();
        let phases = phases.ok_or_else(|| usage("every --phase but the last needs a length, such as 2s:1m"))?;
        if self.max_queue.is_some() && self.backlog > self.max_queue {
            return Err(usage("--backlog cannot be above --max-queue"));
        }
        Ok(Queue {
            backlog: self.backlog.clone().unwrap_or_default(),
            phases,
            last,
            deadline: self.deadline.clone(),
            max_queue: self.max_queue.clone(),
        })
    }

    pub(super) fn work(self) -> Result<Working, Stop> {
        let queue = self.queue()?;
        let Episode { peak_backlog, drain, length } = queue.episode();
        let drain = if self.clients.is_some() { Some(whole(0)) } else { drain };
        let Tally { arrived, useful, failed, refused, queued } = &queue.after(&length);
        let [operations, useful, failed, refused, queued] =
            [arrived, useful, failed, refused, queued].map(|attempts| attempts / &self.amplification);
        let phases: Vec<_> =
            queue.phases.iter().map(|(phase, length)| (phase, Some(length))).chain([(&queue.last, None)]).collect();

        let describe = |(index, (phase, length)): (usize, &(&Phase, Option<&Exact>))| {
            let slots = self
                .slots
                .as_ref()
                .zip(self.phase.get(index))
                .map(|(slots, (service, _))| format!("{} slots / {} = ", shown(slots), time(service)));
            let lasts = length.map_or("from then on".to_owned(), |length| format!("for {}", time(length)));
            step(
                &format!("phase {}", index + 1),
                format!(
                    "capacity {}{}/s against {} attempts/s, {lasts}",
                    slots.unwrap_or_default(),
                    shown(&phase.capacity),
                    shown(&phase.arrivals)
                ),
            )
        };
        let mut steps: Vec<_> = phases.iter().enumerate().map(describe).collect();
        let spare = excess(&queue.last.capacity, &queue.last.arrivals);
        let draining = match &drain {
            Some(_) if self.clients.is_some() => "there is nothing to drain".to_owned(),
            Some(seconds) => format!(
                "{} queued / {}/s spare = {}s ({})",
                shown(&(seconds * &spare)),
                shown(&spare),
                shown(seconds),
                time(seconds)
            ),
            None => "never: there is no spare capacity".to_owned(),
        };
        let fates = format!(
            "{} useful + {} failed + {} refused + {} still queued",
            shown(&useful),
            shown(&failed),
            shown(&refused),
            shown(&queued)
        );
        steps.extend([
            step(
                "peak backlog",
                peak_backlog
                    .as_ref()
                    .map_or("it grows without end".to_owned(), |peak| format!("{} attempts", shown(peak))),
            ),
            step("drain", draining),
            step("operations", format!("{} in {} = {fates}", shown(&operations), time(&length))),
            step(
                "attempts",
                format!("{} operations × {} = {}", shown(&operations), shown(&self.amplification), shown(arrived)),
            ),
        ]);
        let spent = self
            .objective
            .as_ref()
            .map(|objective| spending_steps(objective, &(&failed + &refused), &(&operations - &queued)));
        steps.extend(spent.iter().flat_map(|(_, steps)| steps.iter().cloned()));
        self.emit_series.iter().try_for_each(|path| self.write_series(&queue, &length, path))?;

        let listed = |(phase, length): &(&Phase, Option<&Exact>)| json!({"capacity": number(&phase.capacity), "arrivals": number(&phase.arrivals), "seconds": number(*length)});
        let spent = spent.as_ref().map(|(spent, _)| spent);
        let json = json!({
            "capacity": number(&queue.last.capacity), "phases": phases.iter().map(listed).collect::<Value>(),
            "peak_backlog": number(&peak_backlog), "drain_seconds": number(&drain), "seconds": number(&length),
            "operations": number(&operations), "attempts": number(arrived),
            "useful": number(&useful), "failed": number(&failed), "refused": number(&refused), "queued": number(&queued),
            "sli": number(spent.and_then(|it| it.sli.as_ref())), "allowed_bad": number(spent.map(|it| &it.allowed_bad)),
            "budgets_consumed": number(spent.and_then(|it| it.budgets_consumed.as_ref())),
        });
        let assumption = match (&self.clients, &self.deadline) {
            (Some(_), _) => {
                "A closed loop: each client waits for its answer, so the load falls to whatever is served and no queue builds.\nThat hides the overload: real users keep arriving. Use --arrivals to see it."
            }
            (None, Some(_)) => {
                "Assumes steady rates and first in, first out. Work is dropped once the queue ahead of it is too long for its deadline."
            }
            (None, None) => {
                "Assumes steady rates and first in, first out. Without --deadline, an answer is useful however late it comes."
            }
        };
        Ok(Working { json, steps, assumption: assumption.to_owned() })
    }

    fn write_series(&self, queue: &Queue, length: &Exact, path: &Path) -> Result<(), Stop> {
        // Up to a whole minute, so that a replay has a step after the end.
        let end = ((length + &self.margin * whole(2)) / whole(60)).ceil().max(whole(1)) * whole(60);
        if end > whole(MAX_SERIES_DAYS * 86_400) {
            return Err(Stop::Usage(format!(
                "--emit-series would cover more than the limit of {MAX_SERIES_DAYS} days"
            )));
        }
        let row = |second: u64, out: &mut dyn Write| {
            let healthy = &queue.last.arrivals * whole(second).min(self.margin.clone());
            let tally = if whole(second) < self.margin {
                Tally::default()
            } else {
                queue.after(&(whole(second) - &self.margin))
            };
            let (attempts, bad) = (tally.arrived + &healthy, &tally.failed + &tally.refused);
            let operations = [&attempts, &(tally.useful + healthy), &tally.failed, &tally.refused, &bad]
                .map(|count| float(&(count / &self.amplification)).to_string());
            writeln!(out, "{second},{},{},{}", operations.join(","), float(&attempts), float(&tally.queued))
        };
        Ok(files::write_atomically(path, |out| {
            writeln!(
                out,
                "seconds,operations_total,useful_total,failed_total,refused_total,bad_total,attempts_total,backlog"
            )?;
            (0..=float(&end) as u64).step_by(ROW_SECONDS as usize).try_for_each(|second| row(second, out))
        })?)
    }
}
