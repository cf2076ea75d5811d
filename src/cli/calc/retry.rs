use clap::value_parser;
use serde_json::{Value, json};

use super::values::{self, json as number, percent, shown, time};
use super::{Working, step};
use crate::calc::retry::{Decision, Objection, admit, expected, shares, worst_case};
use crate::calc::{Exact, excess, ratio, whole};
use crate::cli::Stop;

const MAX_LAYERS: usize = 20;

/// How many calls reach the bottom of a stack in which every layer retries
#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
#[command(after_help = "Examples:
  burnlatch calc attempts --attempts 3,3,3
  burnlatch calc attempts --retries 2,2 --failure-rate 0.5")]
pub struct AttemptsArgs {
    /// Each layer's attempts, the first included, outermost first
    #[arg(long, value_delimiter = ',', value_parser = value_parser!(u32).range(1..=100), allow_hyphen_values = true, required_unless_present = "retries", conflicts_with = "retries")]
    attempts: Vec<u32>,
    /// Each layer's retries, after its first attempt
    #[arg(long, value_delimiter = ',', value_parser = value_parser!(u32).range(0..100), allow_hyphen_values = true)]
    retries: Vec<u32>,
    /// The share of leaf calls that fail, for the expected load
    #[arg(long, value_parser = values::share)]
    failure_rate: Option<Exact>,
}

impl AttemptsArgs {
    pub(super) fn work(self) -> Result<Working, Stop> {
        let attempts: Vec<_> =
            self.attempts.iter().copied().chain(self.retries.iter().map(|retries| retries + 1)).collect();
        if attempts.len() > MAX_LAYERS {
            return Err(Stop::Usage(format!("--attempts and --retries take at most {MAX_LAYERS} layers")));
        }
        let (calls, average) =
            (worst_case(&attempts), self.failure_rate.as_ref().map(|rate| expected(&attempts, rate)));
        let layer = |index: usize| {
            step(
                &format!("layer {}", index + 1),
                format!("× {} attempts = at most {} calls below it", attempts[index], shown(&calls[index])),
            )
        };
        let mut steps: Vec<_> = (0..attempts.len()).map(layer).collect();
        steps.extend(average.iter().map(|(load, fails)| {
            step(
                "expected",
                format!("{} leaf attempts an operation; {} of operations fail", shown(load), percent(fails)),
            )
        }));
        let layers: Value = attempts
            .iter()
            .zip(&calls)
            .map(|(attempts, calls)| json!({"attempts": attempts, "max_calls": number(calls)}))
            .collect();
        let json = json!({"max_leaf_attempts": number(calls.last()), "expected_leaf_attempts": number(average.as_ref().map(|(load, _)| load)), "layers": layers});
        let assumption = "The maximum assumes that every attempt fails. The expected load assumes that leaf calls fail independently, which in an outage they do not.";
        Ok(Working { json, steps, assumption: assumption.to_owned() })
    }
}

/// Whether one failed call should be retried
#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
#[command(after_help = "Example:
  burnlatch calc retry --status 429 --idempotent --tokens 1 --wait 1s --attempt 500ms --deadline 2s")]
pub struct RetryArgs {
    /// The HTTP status that came back
    #[arg(long, value_parser = value_parser!(u16).range(100..600))]
    status: u16,
    /// The statuses worth retrying
    #[arg(long, value_delimiter = ',', value_parser = value_parser!(u16).range(100..600), default_value = "429,502,503,504")]
    retry_on: Vec<u16>,
    /// The call is safe to repeat
    #[arg(long)]
    idempotent: bool,
    /// What is left of the retry budget
    #[arg(long, value_parser = values::amount)]
    tokens: Exact,
    /// The wait before the retry
    #[arg(long, value_parser = values::seconds, allow_hyphen_values = true)]
    wait: Exact,
    /// How long an attempt takes
    #[arg(long, value_parser = values::positive_seconds, allow_hyphen_values = true)]
    attempt: Exact,
    /// The time that the caller has left
    #[arg(long, value_parser = values::seconds, allow_hyphen_values = true)]
    deadline: Exact,
}

impl RetryArgs {
    pub(super) fn work(self) -> Working {
        let Self { status, retry_on, idempotent, tokens, wait, attempt, deadline } = &self;
        let decision = Decision {
            status: *status,
            retryable: retry_on,
            is_safe_to_repeat: *idempotent,
            tokens,
            needed: wait + attempt,
            deadline,
        };
        let objections = decision.objections();
        let check = |name, objection, facts: String| {
            step(name, format!("{}: {facts}", if objections.contains(&objection) { "refuses" } else { "allows" }))
        };
        let steps = vec![
            check(
                "status",
                Objection::Status,
                format!("{status}; retried are {}", retry_on.iter().map(u16::to_string).collect::<Vec<_>>().join(", ")),
            ),
            check(
                "idempotent",
                Objection::NotIdempotent,
                if *idempotent { "safe to repeat" } else { "not known to be safe to repeat" }.to_owned(),
            ),
            check("tokens", Objection::NoToken, format!("{} left; a retry takes 1", shown(tokens))),
            check(
                "deadline",
                Objection::Deadline,
                format!(
                    "{} wait + {} attempt = {}, with {} left",
                    time(wait),
                    time(attempt),
                    time(&decision.needed),
                    time(deadline)
                ),
            ),
            step("retry", if objections.is_empty() { "yes" } else { "no" }.to_owned()),
        ];
        Working {
            json: json!({"retry": objections.is_empty(), "reasons": objections}),
            steps,
            assumption: "Assumes that the retry takes no longer than --attempt.".to_owned(),
        }
    }
}

/// The load that per-team retry budgets allow, and fixed shares that fit a dependency
#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
#[command(after_help = "Examples:
  burnlatch calc retry-budget --demand 100 --teams 20 --per-team 20
  burnlatch calc retry-budget --demand 100 --capacity 140 --weights 3,1")]
pub struct RetryBudgetArgs {
    /// Original requests a second, from all teams
    #[arg(long, value_parser = values::amount)]
    demand: Exact,
    /// How many teams call the dependency
    #[arg(long, value_parser = value_parser!(u32).range(1..=100_000), required_unless_present = "weights")]
    teams: Option<u32>,
    /// Retries a second that each team allows itself
    #[arg(long, value_parser = values::amount, required_unless_present = "capacity")]
    per_team: Option<Exact>,
    /// Requests a second that the dependency can serve
    #[arg(long, value_parser = values::amount)]
    capacity: Option<Exact>,
    /// One weight a team, to split the spare capacity by [default: equal]
    #[arg(long, value_delimiter = ',', value_parser = values::positive, requires = "capacity", allow_hyphen_values = true)]
    weights: Vec<Exact>,
}

impl RetryBudgetArgs {
    pub(super) fn work(self) -> Result<Working, Stop> {
        let Self { demand, teams, per_team, capacity, weights } = self;
        let (teams, is_equal) = (teams.map_or(weights.len(), |teams| teams as usize), weights.is_empty());
        let weights = if is_equal { vec![whole(1); teams] } else { weights };
        if weights.len() != teams {
            return Err(Stop::Usage(format!("--weights has {} weights for {teams} --teams", weights.len())));
        }
        let (spare, split) = (
            capacity.as_ref().map(|capacity| excess(capacity, &demand)),
            capacity.as_ref().map(|capacity| shares(capacity, &demand, &weights)),
        );
        let most =
            &demand + per_team.as_ref().map(|each| each * whole(teams as u64)).or(spare.clone()).unwrap_or_default();
        let mut steps = Vec::from_iter(per_team.map(|each| {
            step(
                "max demand",
                format!("{}/s + {teams} teams × {}/s = {}/s", shown(&demand), shown(&each), shown(&most)),
            )
        }));
        steps.extend(capacity.iter().zip(&spare).map(|(capacity, spare)| {
            step(
                "spare",
                format!("{}/s capacity less {}/s demand leaves {}/s", shown(capacity), shown(&demand), shown(spare)),
            )
        }));
        let share = |(index, share): (usize, &Exact)| {
            step(
                &if is_equal { "each team".to_owned() } else { format!("team {}", index + 1) },
                format!("{} retries/s", shown(share)),
            )
        };
        steps.extend(split.iter().flatten().enumerate().take(if is_equal { 1 } else { teams }).map(share));
        Ok(Working {
            json: json!({"max_demand": number(&most), "spare_capacity": number(&spare), "shares": split.map(|split| split.iter().map(number).collect::<Value>())}),
            steps,
            assumption: "Assumes that all teams retry at once, as they do in an outage. Fixed shares need no coordinator, and waste what a team leaves unused.".to_owned(),
        })
    }
}

/// What a service that sheds load by priority admits and refuses
#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
#[command(after_help = "Example:
  burnlatch calc admit --capacity 100 --demand critical=80 --demand bulk=40")]
pub struct AdmitArgs {
    /// Requests a second that it can serve
    #[arg(long, value_parser = values::amount)]
    capacity: Exact,
    /// A class and its requests a second. Repeats, in order of priority
    #[arg(long, value_name = "CLASS=RATE", value_delimiter = ',', value_parser = class, required = true)]
    demand: Vec<(String, Exact)>,
}

fn class(text: &str) -> Result<(String, Exact), String> {
    let (name, rate) = text.rsplit_once('=').ok_or("write a class and its rate, such as critical=80")?;
    Ok((name.trim().to_owned(), values::amount(rate)?))
}

impl AdmitArgs {
    pub(super) fn work(self) -> Working {
        let rates = || self.demand.iter().map(|(_, rate)| rate);
        let admitted = admit(&self.capacity, rates());
        let (offered, served) = (rates().sum::<Exact>(), admitted.iter().sum::<Exact>());
        let (classes, sli) = (|| self.demand.iter().zip(&admitted), ratio(&served, &offered));
        let line = |demand: &Exact, admitted: &Exact| {
            format!(
                "{}/s offered = {}/s admitted + {}/s refused",
                shown(demand),
                shown(admitted),
                shown(&(demand - admitted))
            )
        };
        let totals = [
            step("all", line(&offered, &served)),
            step("SLI at best", sli.as_ref().map_or("unknown, as there is no demand".to_owned(), percent)),
        ];
        let listed: Value = classes().map(|((name, demand), admitted)| json!({"class": name, "admitted": number(admitted), "refused": number(&(demand - admitted))})).collect();
        Working {
            steps: classes()
                .map(|((name, demand), admitted)| step(name, line(demand, admitted)))
                .chain(totals)
                .collect(),
            json: json!({"admitted": number(&served), "refused": number(&(&offered - &served)), "sli": number(&sli), "classes": listed}),
            assumption: "Assumes that every request costs the same. Refusals count against the SLI.".to_owned(),
        }
    }
}
