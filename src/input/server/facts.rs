//! Asks a server about itself. What it does not answer stays unknown.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::client::Client;
use super::loaded_rules::ListedRules;
use crate::base::labels::Labels;
use crate::base::time::{Duration, Timestamp};
use crate::model::server::{Relabel, ServerFacts};

#[derive(Deserialize)]
struct ConfigAnswer {
    yaml: String,
}

/// The server prints its configuration with every default filled in.
#[derive(Deserialize)]
struct Config {
    global: Global,
    #[serde(default)]
    alerting: Alerting,
    #[serde(default)]
    scrape_configs: Vec<Job>,
}

#[derive(Deserialize)]
struct Global {
    evaluation_interval: Option<String>,
    rule_query_offset: Option<String>,
    #[serde(default)]
    external_labels: Labels,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Alerting {
    alert_relabel_configs: Vec<Relabel>,
    alertmanagers: Vec<AlertmanagerSet>,
}

#[derive(Deserialize)]
struct AlertmanagerSet {
    #[serde(default)]
    alert_relabel_configs: Vec<Relabel>,
}

#[derive(Deserialize)]
struct Job {
    job_name: String,
    scrape_interval: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Runtime {
    start_time: Option<Timestamp>,
    last_config_time: Option<Timestamp>,
}

pub fn ask_facts(server: &Client) -> ServerFacts {
    let mut facts = ServerFacts::default();
    let answer = server.data::<ConfigAnswer>("status/config", &[]).ok();
    if let Some(config) = answer.and_then(|answer| serde_yaml::from_str(&answer.yaml).ok()) {
        add_config(&mut facts, config);
    }
    if let Ok(flags) = server.data::<BTreeMap<String, String>>("status/flags", &[]) {
        let flag = |name: &str| duration(flags.get(name));
        // Thanos has 0 for its engine's default.
        facts.lookback = flag("query.lookback-delta").filter(|lookback| lookback.is_positive());
        facts.resend_delay = flag("rules.alert.resend-delay");
        facts.outage_tolerance = flag("rules.alert.for-outage-tolerance");
        facts.grace_period = flag("rules.alert.for-grace-period");
    }
    if let Ok(runtime) = server.data::<Runtime>("status/runtimeinfo", &[]) {
        facts.started = runtime.start_time;
        facts.reloaded = runtime.last_config_time.filter(|time| *time > Timestamp::EPOCH);
    }
    if let Ok(listed) = ListedRules::of(server) {
        facts.groups = listed.loaded_groups();
    }
    facts
}

fn duration(text: Option<&String>) -> Option<Duration> {
    text?.parse().ok()
}

fn add_config(facts: &mut ServerFacts, Config { global, alerting, scrape_configs }: Config) {
    facts.interval = duration(global.evaluation_interval.as_ref()).filter(|interval| interval.is_positive());
    facts.query_offset = Some(duration(global.rule_query_offset.as_ref()).unwrap_or_default());
    facts.external_labels = Some(global.external_labels);
    facts.relabeling = alerting.alert_relabel_configs;
    // With several sets of Alertmanagers, nothing tells which of them a replay is about.
    if let [only] = &alerting.alertmanagers[..] {
        facts.relabeling.extend(only.alert_relabel_configs.iter().cloned());
    }
    for job in scrape_configs {
        let interval = duration(job.scrape_interval.as_ref()).filter(|interval| interval.is_positive());
        facts.scrape_intervals.extend(interval.map(|interval| (job.job_name, interval)));
    }
}
