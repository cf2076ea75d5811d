//! `alert_timeline_test`: one instance's state at every step.

use super::coverage::Assertion;
use super::file::{TimelineCase, has_all};
use super::outcome::TestResult;
use super::run::EvaluatedTest;
use super::{describe, edges};
use crate::base::diagnostic::Diagnostic;
use crate::base::labels::{ALERT_NAME, Shortlist};
use crate::base::time::Timestamp;
use crate::render::{strip, style};
use crate::run::alert::State;
use crate::run::engine::{AlertKind, History, InstanceHistory, Wanted};

const MAX_LISTED_INSTANCES: usize = 10;

/// The times from which each state holds.
type Changes = Vec<(Timestamp, State)>;

#[derive(Clone, Copy)]
struct Chosen<'a> {
    history: &'a History,
    instance: &'a InstanceHistory,
}

/// A case, and the evaluations that it covers.
struct Timeline<'a> {
    run: &'a EvaluatedTest<'a>,
    instances: &'a Instances<'a>,
    case: &'a TimelineCase,
    from: Timestamp,
    to: Timestamp,
}

/// The instances of all of a test's alerts. A test that a replay has written has a case for each.
pub struct Instances<'a> {
    all: Vec<Chosen<'a>>,
    shortlist: Shortlist<&'a str>,
}

impl<'a> Instances<'a> {
    pub fn of(run: &'a EvaluatedTest<'a>) -> Self {
        let mut all = Vec::new();
        for history in &run.outcome.histories {
            let with_data = history.instances.iter().filter(|instance| !instance.stretches.is_empty());
            all.extend(with_data.map(|instance| Chosen { history, instance }));
        }
        Self { shortlist: Shortlist::of(all.iter().map(|it| it.instance.labels.iter())), all }
    }
}

pub fn check(
    run: &EvaluatedTest<'_>,
    instances: &Instances<'_>,
    case: &TimelineCase,
    result: &mut TestResult,
) -> Result<(), Diagnostic> {
    let timeline = Timeline {
        run,
        instances,
        case,
        from: run.setup.step_from(case.states[0].from),
        to: run.setup.step_at(case.until),
    };
    let expected = timeline.expected()?;
    let chosen = timeline.instance()?;
    if chosen.is_none() && !timeline.is_compiled() && instances.all.iter().any(|it| it.history.name == *case.alertname)
    {
        let warning = Diagnostic::warning("`labels` picks none of this alert's instances");
        result.warnings.push(warning.at(case.alertname.location.clone()));
    }
    let actual = timeline.changes(chosen.map(|chosen| chosen.instance));
    let differs = |time: &Timestamp| state_at(&expected, *time) != state_at(&actual, *time);
    if let Some(time) = expected.iter().chain(&actual).map(|(time, _)| *time).filter(differs).min() {
        return Err(timeline.failure(time, &expected, &actual, chosen));
    }
    if let Some(history) = chosen.map(|chosen| chosen.history).or_else(|| run.histories(&case.alertname).next()) {
        result.evidence.extend(assertions(case).into_iter().map(|assertion| run.evidence(history, assertion)));
    }
    Ok(())
}

fn place_at(changes: &Changes, time: Timestamp) -> usize {
    changes.partition_point(|(start, _)| *start <= time) - 1
}

fn state_at(changes: &Changes, time: Timestamp) -> State {
    changes[place_at(changes, time)].1
}

impl<'a> Timeline<'a> {
    fn is_compiled(&self) -> bool {
        self.run.setup.suite.is_compiled()
    }

    /// Prometheus knows neither held nor unknown, so compiled rules are judged without them.
    fn observable(&self, state: State) -> State {
        match state {
            State::Held if self.is_compiled() => State::Firing,
            State::Unknown if self.is_compiled() => State::Inactive,
            State::Held | State::Unknown | State::Inactive | State::Pending | State::Firing => state,
        }
    }

    /// One expected change for each of the case's states.
    fn expected(&self) -> Result<Changes, Diagnostic> {
        let setup = &self.run.setup;
        let changes: Changes =
            self.case.states.iter().map(|it| (setup.step_from(it.from), self.observable(it.state))).collect();
        for (place, (time, _)) in changes.iter().enumerate() {
            let is_skipped = match changes.get(place + 1) {
                Some((next, _)) => next == time,
                None => *time > self.to,
            };
            if is_skipped {
                let step = setup.inputs.steps.step;
                let message = format!("no evaluation falls where this state is expected; they are {step} apart");
                return Err(Diagnostic::error(message).at(self.case.states[place].location.clone()));
            }
        }
        Ok(changes)
    }

    /// An instance that never existed is unknown throughout.
    fn changes(&self, instance: Option<&InstanceHistory>) -> Changes {
        let Some(instance) = instance else { return vec![(self.from, self.observable(State::Unknown))] };
        let mut changes = vec![(self.from, self.observable(instance.state_at(self.from)))];
        for stretch in instance.stretches.iter().filter(|it| it.start > self.from && it.start <= self.to) {
            changes.push((stretch.start, self.observable(stretch.state)));
        }
        changes.dedup_by_key(|(_, state)| *state);
        changes
    }

    /// The instance that the case's labels pick.
    fn instance(&self) -> Result<Option<Chosen<'a>>, Diagnostic> {
        let is_meant = |it: &Chosen<'_>| {
            it.history.name == *self.case.alertname && has_all(&it.instance.labels, &self.case.labels)
        };
        let is_active = |it: &Chosen<'_>| self.changes(Some(it.instance)).iter().any(|(_, state)| state.is_active());
        let pairs = self
            .case
            .labels
            .iter()
            .map(|(name, value)| (&**name, &**value))
            .chain([(ALERT_NAME, &*self.case.alertname)]);
        let mut found: Vec<_> = self
            .instances
            .shortlist
            .agreeing(pairs)
            .into_iter()
            .map(|place| self.instances.all[place])
            .filter(is_meant)
            .collect();
        if self.is_compiled() {
            // In Prometheus, an instance exists only while it is active.
            found.retain(is_active);
        } else if found.len() > 1 && found[0].history.kind == AlertKind::MissingTelemetry {
            // It always has an instance for the empty label set, which is not the one meant while it stays quiet.
            let size = |it: &Chosen<'_>| it.instance.labels.iter().count();
            let fewest = found.iter().map(size).min().unwrap_or(0);
            if found.iter().any(|it| size(it) > fewest) {
                found.retain(|it| size(it) > fewest || is_active(it));
            }
        }
        if found.len() < 2 {
            return Ok(found.pop());
        }
        let name = &self.case.alertname;
        let listed =
            found.iter().take(MAX_LISTED_INSTANCES).map(|it| it.instance.labels.without(ALERT_NAME).to_string());
        Err(Diagnostic::error(format!("{} has {} instances that this could mean", &**name, found.len()))
            .why(listed.collect::<Vec<_>>().join("\n"))
            .at(name.location.clone())
            .with_help("pick one with `labels`; an empty value picks one without that label".to_owned()))
    }

    /// `time` is the first at which the two differ.
    fn failure(&self, time: Timestamp, expected: &Changes, actual: &Changes, chosen: Option<Chosen<'_>>) -> Diagnostic {
        let start = self.run.setup.start();
        let wanted = &self.case.states[place_at(expected, time)];
        let name = &*self.case.alertname;
        let message =
            format!("{name} is {} at {}, not {}", state_at(actual, time).word(), time - start, wanted.state.word());
        let listed: Vec<_> =
            actual.iter().map(|(time, state)| format!("{}: {}", *time - start, state.word())).collect();
        let edges = edges::of_rules(self.run, self.run.setup.suite.rules.raising(name).to_vec(), time);
        Diagnostic::error(message)
            .at(wanted.location.clone())
            .why(self.strips(time, expected, actual) + self.explain(chosen, time).trim_end() + &edges)
            .with_help(format!("what happened, to paste if it is right:\nexp_states: {{{}}}", listed.join(", ")))
    }

    fn strips(&self, marked: Timestamp, expected: &Changes, actual: &Changes) -> String {
        let first = self.from - self.run.setup.start();
        let last = self.to - self.run.setup.start();
        let cells = strip::cells(self.from, self.to, self.run.setup.inputs.steps.step);
        let indent = " ".repeat(format!("expected {first} ").len() + cells.count_through(marked) - 1);
        let mut text = format!("expected {first} {} {last}\n", strip::draw(cells, expected));
        text += &format!("actual   {first} {} {last}\n", strip::draw(cells, actual));
        text += &format!("{indent}^\n{}\n", strip::legend());
        style::plain(&text)
    }

    /// Runs the alert again, to see its conditions at a step that was not known to matter the first time.
    fn explain(&self, chosen: Option<Chosen<'_>>, time: Timestamp) -> String {
        let mut wanted = Wanted::default();
        wanted.snapshots.insert(self.case.alertname.to_string(), vec![time]);
        wanted.rules = match chosen {
            Some(chosen) => vec![chosen.history.rule],
            None => self.run.histories(&self.case.alertname).map(|history| history.rule).collect(),
        };
        let outcome = self.run.setup.evaluate(&wanted);
        let histories = outcome.histories.iter().filter(|history| wanted.rules.contains(&history.rule));
        let mut snapshots = histories.flat_map(|history| &history.snapshots);
        let Some(chosen) = chosen else {
            let lack = if self.is_compiled() { "was ever active" } else { "ever had data" };
            let conditions = snapshots.find(|it| it.instances.is_empty()).map(describe::without_instances);
            return format!("no instance with these labels {lack}\n{}", conditions.unwrap_or_default());
        };
        let start = self.run.setup.start();
        match snapshots.flat_map(|it| &it.instances).find(|instance| instance.labels == chosen.instance.labels) {
            Some(instance) => format!("at {} {}", time - start, describe::instance(instance, start)),
            None => String::new(),
        }
    }
}

/// What a case shows if it passes.
fn assertions(case: &TimelineCase) -> Vec<Assertion> {
    let mut made = Vec::new();
    let mut was_alerting = false;
    for state in case.states.iter().map(|expected| expected.state) {
        made.push(if state.is_alerting() { Assertion::Firing } else { Assertion::Silent });
        if state == State::Held {
            made.push(Assertion::Hold);
        }
        if was_alerting && !state.is_alerting() {
            made.push(Assertion::Release);
        }
        was_alerting = state.is_alerting();
    }
    made
}
