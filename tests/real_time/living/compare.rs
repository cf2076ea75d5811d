//! Compares a replay's report with the server's `ALERTS` and with what the webhook got. It shares no code with the
//! replay's own comparison.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::Played;
use super::worlds::timing;
use crate::webhook::key;

/// A removed target's markers are written up to so long after their time.
const LATE_MARKERS: i64 = 2300;
const LOOKBACK: i64 = 40_000;

/// An alert's name, and its other labels as text.
type Instance = (String, String);

fn millis(time: &Value) -> i64 {
    chrono::DateTime::parse_from_rfc3339(time.as_str().unwrap()).unwrap().timestamp_millis()
}

fn labels_as_text(labels: &Value) -> String {
    let own = labels
        .as_object()
        .unwrap()
        .iter()
        .filter(|(name, _)| !["__name__", "alertname", "alertstate"].contains(&name.as_str()));
    own.map(|(name, value)| format!("{name}={value}"))
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect::<Vec<_>>()
        .join(" ")
}

pub struct Stored<'a> {
    played: &'a Played,
    /// The evaluations at which the server had each instance firing.
    firing: BTreeMap<Instance, Vec<i64>>,
}

impl<'a> Stored<'a> {
    pub fn of(played: &'a Played) -> Self {
        let answer =
            played.prometheus.wait_for("/api/v1/query?query=ALERTS%7Balertstate=%22firing%22%7D%5B1h%5D", "success");
        let mut firing = BTreeMap::new();
        for series in serde_json::from_str::<Value>(&answer).unwrap()["data"]["result"].as_array().unwrap() {
            let name = series["metric"]["alertname"].as_str().unwrap();
            let time =
                |sample: &Value| (sample[0].as_f64().unwrap() * 1000.0).round() as i64 + timing(name).offset_millis;
            let times = series["values"].as_array().unwrap().iter().map(time).collect();
            firing.insert((name.to_owned(), labels_as_text(&series["metric"])), times);
        }
        assert!(firing.len() > 60, "too little has fired: {firing:?}");
        Self { played, firing }
    }

    /// `prefix` is before the name of each of the report's alerts.
    pub fn differences(&self, report: &Value, prefix: &str) -> Vec<String> {
        let Played { start, end, .. } = *self.played;
        let replayed = replayed(report, prefix, start, end);
        let mut found = Vec::new();
        for instance in self.firing.keys().chain(replayed.keys()).collect::<BTreeSet<_>>() {
            let stored = self.firing.get(instance).map_or(&[][..], Vec::as_slice);
            let periods = replayed.get(instance).map_or(&[][..], Vec::as_slice);
            let timing = timing(&instance.0);
            // A scrape that ends just after an evaluation moves a change by one step.
            let slack = timing.interval_millis + 100 + if timing.reads_pods { LATE_MARKERS } else { 0 };
            let is_judged = |time: &i64| (start + slack..end - slack).contains(time);
            let is_replayed = |time: &i64| periods.iter().any(|(from, to)| (from - slack..to + slack).contains(time));
            let is_stored = |time: &i64| stored.iter().any(|stored| (time - stored).abs() <= slack);
            let steps = periods.iter().flat_map(|(from, to)| (*from..*to).step_by(timing.interval_millis as usize));
            let missed = stored.iter().copied().filter(|time| is_judged(time) && !is_replayed(time));
            let invented =
                steps.filter(|time| is_judged(time) && !is_stored(time) && !self.is_unwritten(instance, *time));
            let [missed, invented]: [Vec<_>; 2] =
                [missed.map(|it| it - start).collect(), invented.map(|it| it - start).collect()];
            if missed.len() + invented.len() > usize::from(timing.reads_pods) * 2 {
                found.push(format!(
                    "{prefix}{instance:?}: only the server at {missed:?}, only the replay at {invented:?}"
                ));
            }
        }
        found
    }

    /// The server writes nothing while a rule fails, or until its third evaluation after a restart.
    fn is_unwritten(&self, (alert, labels): &Instance, time: i64) -> bool {
        let Played { start, stopped, restarted, worlds, .. } = self.played;
        let world = labels.split("world=\"").nth(1).unwrap()[..1].parse().unwrap();
        let is_on = |switch: &str, time: i64| worlds.is_on(world, switch, time - start);
        // A server that has restarted marks nothing stale that it scraped before, so that stays for the lookback.
        let lingers = (*stopped..stopped + LOOKBACK).contains(&time);
        let last_scrapes = [stopped - 1000, *stopped];
        let is_failing = match alert.as_str() {
            "Failing" => is_on("doubled", time) || (lingers && last_scrapes.iter().any(|it| is_on("doubled", *it))),
            "Joined" => lingers && last_scrapes.iter().any(|it| is_on("version", *it) != is_on("version", time)),
            _ => false,
        };
        is_failing || (restarted - 1000..restarted + 3 * timing(alert).interval_millis).contains(&time)
    }
}

/// When each instance fires.
fn replayed(report: &Value, prefix: &str, start: i64, end: i64) -> BTreeMap<Instance, Vec<(i64, i64)>> {
    let instance =
        |alert: &Value, labels: &Value| (alert.as_str().unwrap()[prefix.len()..].to_owned(), labels_as_text(labels));
    let is_alerting = |state: &Value| state == "firing" || state == "held";
    let mut all = BTreeMap::<Instance, Vec<(i64, i64)>>::new();
    for transition in report["transitions"].as_array().unwrap() {
        let periods = all.entry(instance(&transition["alert"], &transition["labels"])).or_default();
        let time = millis(&transition["time"]);
        match (is_alerting(&transition["from"]), is_alerting(&transition["to"]), periods.last_mut()) {
            (false, true, _) => periods.push((time, end)),
            (true, false, Some(last)) => last.1 = time,
            (true, false, None) => periods.push((start, time)),
            _ => {}
        }
    }
    all
}

pub fn counts(report: &Value) -> String {
    let agreement = &report["agreement"];
    let notifications = report["notifications"].as_array().unwrap().len();
    format!("{} of {} firings agree, {notifications} notifications", agreement["same"], agreement["firings"])
}

/// The differences that the report itself lists, but for those that late markers or the moment of the restart decide.
pub fn in_agreement(report: &Value) -> Vec<String> {
    assert!(report["agreement"]["same"].as_u64().unwrap() > 100, "{}", report["agreement"]);
    let is_brief =
        |period: &Value| period.is_null() || millis(&period["to"]) - millis(&period["from"]) <= 1000 + LATE_MARKERS;
    let all = report["agreement"]["differences"].as_array().unwrap().iter();
    all.filter(|it| !is_brief(&it["server"]) || !is_brief(&it["replay"])).map(Value::to_string).collect()
}

/// One side's notifications of a group: the time since the start, and the contents.
type Story = Vec<(i64, String)>;

/// A group's notifications must be the same on both sides, and come at the same times. A scrape that races with an
/// evaluation, or a sending that races with a restarted server's search for Alertmanager, shifts a group's timer for good.
/// So one group in twenty may differ.
pub fn with_webhook(played: &Played, report: &Value) -> Vec<String> {
    const TOLERANCE: i64 = 400;
    let mut groups = BTreeMap::<String, [Story; 2]>::new();
    let real = played.received.iter().map(|received| (0, received.time, received.as_reported()));
    let replayed = report["notifications"].as_array().unwrap().iter().map(|it| (1, millis(&it["time"]), it.clone()));
    let judged = played.start..played.end - TOLERANCE;
    for (side, time, notification) in real.chain(replayed).filter(|(_, time, _)| judged.contains(time)) {
        let story = &mut groups.entry(notification["group_labels"].to_string()).or_default()[side];
        story.push((time - played.start, key(&notification)));
    }
    let mut found = Vec::new();
    for (group, [real, replayed]) in &groups {
        let is_same =
            |(one, other): (&(i64, String), &(i64, String))| one.1 == other.1 && (one.0 - other.0).abs() < TOLERANCE;
        if real.len() != replayed.len() || !real.iter().zip(replayed).all(is_same) {
            let times = |story: &Story| story.iter().map(|(time, _)| *time).collect::<Vec<_>>();
            found.push(format!("{group}\n  real     {:?}\n  replayed {:?}", times(real), times(replayed)));
        }
    }
    println!(
        "{} of {} groups were notified as replayed\n{}",
        groups.len() - found.len(),
        groups.len(),
        found.join("\n")
    );
    assert!(groups.len() > 60, "too few groups were notified");
    if 20 * found.len() <= groups.len() { Vec::new() } else { found }
}
