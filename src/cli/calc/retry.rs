use clap::value_parser;
use serde::Serialize;

use super::values::{self, json, percent, shown, time};
use super::working::{Steps, Working};
use crate::base::diagnostic::InputError;
use crate::base::number::JsonNumber;
use crate::commands::calc::exact::{Exact, excess, ratio, whole};
use crate::commands::calc::retry::{Decision, Expected, Objection, admit, expected, shares, worst_case};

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

#[derive(Serialize)]
pub struct AttemptsJson {
    max_leaf_attempts: Option<JsonNumber>,
    expected_leaf_attempts: Option<JsonNumber>,
    layers: Vec<LayerJson>,
}

#[derive(Serialize)]
struct LayerJson {
    attempts: u32,
    max_calls: JsonNumber,
}

impl AttemptsArgs {
    pub(super) fn work(self) -> Result<Working<AttemptsJson>, InputError> {
        let attempts = if self.retries.is_empty() {
            self.attempts
        } else {
            self.retries.iter().map(|retries| retries + 1).collect()
        };
        if attempts.len() > MAX_LAYERS {
            return Err(InputError::of_options(format!("--attempts and --retries take at most {MAX_LAYERS} layers")));
        }
        let max_calls = worst_case(&attempts);
        let mut steps = Steps::default();
        let mut layers = Vec::new();
        for (index, calls) in max_calls.iter().enumerate() {
            let attempts = attempts[index];
            let working = format!("× {attempts} attempts = at most {} calls below it", shown(calls));
            steps.add(format!("layer {}", index + 1), working);
            layers.push(LayerJson { attempts, max_calls: json(calls) });
        }
        let mut expected_leaf_attempts = None;
        if let Some(leaf_failure_rate) = &self.failure_rate {
            let Expected { leaf_calls, failure_rate } = expected(&attempts, leaf_failure_rate);
            let load = shown(&leaf_calls);
            steps.add(
                "expected",
                format!("{load} leaf attempts an operation; {} of operations fail", percent(&failure_rate)),
            );
            expected_leaf_attempts = Some(json(&leaf_calls));
        }
        Ok(Working {
            json: AttemptsJson { max_leaf_attempts: max_calls.last().map(json), expected_leaf_attempts, layers },
            steps,
            assumption: "The maximum assumes that every attempt fails. The expected load assumes that leaf calls fail \
                         independently, which in an outage they do not.",
        })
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

#[derive(Serialize)]
pub struct RetryJson {
    retry: bool,
    reasons: Vec<Objection>,
}

impl RetryArgs {
    pub(super) fn work(self) -> Working<RetryJson> {
        let decision = Decision {
            status: self.status,
            retryable: &self.retry_on,
            is_safe_to_repeat: self.idempotent,
            tokens: &self.tokens,
            needed: &self.wait + &self.attempt,
            deadline: &self.deadline,
        };
        let objections = decision.objections();
        let mut steps = Steps::default();
        for (name, objection) in [
            ("status", Objection::Status),
            ("idempotent", Objection::NotIdempotent),
            ("tokens", Objection::NoToken),
            ("deadline", Objection::Deadline),
        ] {
            let verdict = if objections.contains(&objection) { "refuses" } else { "allows" };
            steps.add(name, format!("{verdict}: {}", self.facts_about(objection)));
        }
        let retry = objections.is_empty();
        steps.add("retry", if retry { "yes" } else { "no" });
        let assumption = "Assumes that the retry takes no longer than --attempt.";
        Working { json: RetryJson { retry, reasons: objections }, steps, assumption }
    }

    fn facts_about(&self, objection: Objection) -> String {
        match objection {
            Objection::Status => {
                let retried: Vec<_> = self.retry_on.iter().map(u16::to_string).collect();
                format!("{}; retried are {}", self.status, retried.join(", "))
            }
            Objection::NotIdempotent if self.idempotent => "safe to repeat".to_owned(),
            Objection::NotIdempotent => "not known to be safe to repeat".to_owned(),
            Objection::NoToken => format!("{} left; a retry takes 1", shown(&self.tokens)),
            Objection::Deadline => {
                let needed = time(&(&self.wait + &self.attempt));
                let left = time(&self.deadline);
                format!("{} wait + {} attempt = {needed}, with {left} left", time(&self.wait), time(&self.attempt))
            }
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

#[derive(Serialize)]
pub struct RetryBudgetJson {
    max_demand: JsonNumber,
    spare_capacity: Option<JsonNumber>,
    shares: Option<Vec<JsonNumber>>,
}

impl RetryBudgetArgs {
    pub(super) fn work(self) -> Result<Working<RetryBudgetJson>, InputError> {
        let weights = self.weight_of_each_team()?;
        let teams = weights.len();
        let spare = self.capacity.as_ref().map(|capacity| excess(capacity, &self.demand));
        let retries = match &self.per_team {
            Some(each) => each * whole(teams as u64),
            None => spare.clone().unwrap_or_default(),
        };
        let max_demand = &self.demand + retries;
        let mut report =
            RetryBudgetJson { max_demand: json(&max_demand), spare_capacity: spare.as_ref().map(json), shares: None };

        let demand = shown(&self.demand);
        let mut steps = Steps::default();
        if let Some(each) = &self.per_team {
            steps.add(
                "max demand",
                format!("{demand}/s + {teams} teams × {}/s = {}/s", shown(each), shown(&max_demand)),
            );
        }
        if let Some(capacity) = &self.capacity
            && let Some(spare) = &spare
        {
            steps.add(
                "spare",
                format!("{}/s capacity less {demand}/s demand leaves {}/s", shown(capacity), shown(spare)),
            );
            let shares = shares(capacity, &self.demand, &weights);
            self.add_share_steps(&shares, &mut steps);
            report.shares = Some(shares.iter().map(json).collect());
        }
        let assumption = "Assumes that all teams retry at once, as they do in an outage. Fixed shares need no \
                          coordinator, and waste what a team leaves unused.";
        Ok(Working { json: report, steps, assumption })
    }

    fn weight_of_each_team(&self) -> Result<Vec<Exact>, InputError> {
        let Some(teams) = self.teams else { return Ok(self.weights.clone()) };
        if self.weights.is_empty() {
            return Ok(vec![whole(1); teams as usize]);
        }
        if self.weights.len() != teams as usize {
            return Err(InputError::of_options(format!(
                "--weights has {} weights for {teams} --teams",
                self.weights.len()
            )));
        }
        Ok(self.weights.clone())
    }

    fn add_share_steps(&self, shares: &[Exact], steps: &mut Steps) {
        if self.weights.is_empty() {
            steps.add("each team", format!("{} retries/s", shown(&shares[0])));
            return;
        }
        for (index, share) in shares.iter().enumerate() {
            steps.add(format!("team {}", index + 1), format!("{} retries/s", shown(share)));
        }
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
    demand: Vec<Class>,
}

#[derive(Clone)]
struct Class {
    name: String,
    rate: Exact,
}

fn class(text: &str) -> Result<Class, String> {
    let (name, rate) = text.rsplit_once('=').ok_or("write a class and its rate, such as critical=80")?;
    Ok(Class { name: name.trim().to_owned(), rate: values::amount(rate)? })
}

#[derive(Serialize)]
pub struct AdmitJson {
    admitted: JsonNumber,
    refused: JsonNumber,
    sli: Option<JsonNumber>,
    classes: Vec<ClassJson>,
}

#[derive(Serialize)]
struct ClassJson {
    class: String,
    admitted: JsonNumber,
    refused: JsonNumber,
}

fn describe_admission(offered: &Exact, admitted: &Exact) -> String {
    let refused = offered - admitted;
    format!("{}/s offered = {}/s admitted + {}/s refused", shown(offered), shown(admitted), shown(&refused))
}

impl AdmitArgs {
    pub(super) fn work(self) -> Working<AdmitJson> {
        let admitted_of_each = admit(&self.capacity, self.demand.iter().map(|class| &class.rate));
        let mut steps = Steps::default();
        let mut classes = Vec::new();
        for (Class { name, rate }, admitted) in self.demand.iter().zip(&admitted_of_each) {
            steps.add(name, describe_admission(rate, admitted));
            classes.push(ClassJson {
                class: name.clone(),
                admitted: json(admitted),
                refused: json(&(rate - admitted)),
            });
        }

        let offered: Exact = self.demand.iter().map(|class| &class.rate).sum();
        let admitted: Exact = admitted_of_each.iter().sum();
        let sli = ratio(&admitted, &offered);
        steps.add("all", describe_admission(&offered, &admitted));
        match &sli {
            Some(sli) => steps.add("SLI at best", percent(sli)),
            None => steps.add("SLI at best", "unknown, as there is no demand"),
        }
        let refused = offered - &admitted;
        Working {
            json: AdmitJson {
                admitted: json(&admitted),
                refused: json(&refused),
                sli: sli.as_ref().map(json),
                classes,
            },
            steps,
            assumption: "Assumes that every request costs the same. Refusals count against the SLI.",
        }
    }
}
