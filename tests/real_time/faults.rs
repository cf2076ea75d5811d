//! Each fault is done to a real Prometheus, and laid over tidy series in a test. The same alerts must fire at the same times.
//!
//! Seconds stand for minutes. Each fault has a job and a group of its own.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::common::Sandbox;
use crate::common::mock::{Mock, reply};
use crate::common::server::Server;

/// `@` stands for the matcher of the job.
const RULES: [(&str, &str); 13] = [
    ("Level", "expr: 'level@ > 5'"),
    ("Waiting", "expr: 'level@ > 5', for: 6s"),
    ("Kept", "expr: 'level@ > 5', keep_firing_for: 20s"),
    ("Merged", "expr: 'max without (instance) (last_over_time(level@[20s]) > 5)'"),
    ("Summed", "expr: 'sum(level@) > 15'"),
    ("Ratio", "expr: 'sum(rate(errors_total@[8s])) / sum(rate(requests_total@[8s])) > 0.1'"),
    ("ShortWindow", "expr: 'rate(errors_total@[3500ms]) > 2'"),
    ("Rare", "expr: 'increase(rare_total@[10s]) > 0'"),
    ("Joined", "expr: 'level@ * on (app) group_left (team) owner@ > 5'"),
    ("Absent", "expr: 'absent(level@)'"),
    ("Down", "expr: 'up@ == 0', for: 3s"),
    ("Counted", "expr: 'errors_total@ > 300'"),
    ("Quiet", "expr: 'sum(rate(requests_total@[8s])) < 10'"),
];

/// These count seconds from the first scrape.
const SETTLED: f64 = 6.0;
const TROUBLE: f64 = 10.0;
const BURST: f64 = 12.0;
const FAULT: f64 = 30.0;
const END: f64 = 75.0;
const LONG: f64 = 26.0;
const LATENESS: f64 = 4.0;

/// For each alert's name and `instance`, the first and the last evaluation of each firing.
type Firings = BTreeMap<(String, String), Vec<[f64; 2]>>;

fn now() -> f64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs_f64()
}

/// The undisturbed series at one time.
fn tidy(time: f64) -> [(&'static str, f64); 5] {
    [
        ("level{app=\"a\"}", if time < TROUBLE { 0.0 } else { 10.0 }),
        ("owner{app=\"a\",team=\"t\"}", 1.0),
        ("requests_total{app=\"a\"}", 100.0 * time),
        ("errors_total{app=\"a\"}", 20.0 * (time - TROUBLE).max(0.0)),
        ("rare_total{app=\"a\"}", if time < BURST { 0.0 } else { 5.0 }),
    ]
}

#[derive(Default)]
struct Targets {
    start: Option<f64>,
    has_missed: bool,
    /// When a process that counts from zero was first scraped, by its path.
    births: BTreeMap<String, f64>,
}

impl Targets {
    /// `path` is `/JOB/INSTANCE`.
    fn answer(&mut self, path: &str) -> String {
        let start = *self.start.get_or_insert_with(now);
        let mut time = now() - start;
        let job = path.split('/').nth(1).unwrap();
        let is_missed = job == "missed-scrape" && time >= FAULT && !std::mem::replace(&mut self.has_missed, true);
        if is_missed || (job == "target-down" && (FAULT..FAULT + LONG).contains(&time)) {
            return reply("500 Down", "");
        }
        let mut stamp = String::new();
        if job == "late-samples" {
            time = if time < FAULT { time } else { (time - LATENESS).max(FAULT - 1.0) };
            stamp = format!(" {:.0}", (start + time) * 1000.0);
        }
        let counted = if job == "no-traffic" { time - (time - FAULT).clamp(0.0, LONG) } else { time };
        let is_reborn = path.ends_with("-new") || (job == "counter-reset" && time >= FAULT);
        let birth = is_reborn.then(|| *self.births.entry(path.to_owned()).or_insert(time));
        let mut body = String::new();
        for (place, (series, gauge)) in tidy(time).into_iter().enumerate() {
            let counter = tidy(counted)[place].1 - birth.map_or(0.0, |birth| tidy(birth)[place].1);
            if !series.contains("_total") {
                body += &format!("{series} {gauge}{stamp}\n");
            } else if job != "first-error" || counter > 0.0 || series.starts_with("requests") {
                body += &format!("{series} {counter}{stamp}\n");
            }
        }
        reply("200 OK", &body)
    }
}

struct World {
    sandbox: Sandbox,
    jobs: &'static [&'static str],
    targets: Arc<Mutex<Targets>>,
    mock: Mock,
}

impl World {
    fn new(jobs: &'static [&'static str]) -> Self {
        let targets = Arc::new(Mutex::new(Targets::default()));
        let served = targets.clone();
        let mock = Mock::answering(move |path| served.lock().unwrap().answer(path));
        let mut rules = "groups:\n".to_owned();
        for job in jobs {
            rules += &format!("- name: {job}\n  labels: {{fault: {job}}}\n  rules:\n");
            for (name, body) in RULES {
                rules += &format!("  - {{alert: {name}, {}}}\n", body.replace('@', &format!("{{job=\"{job}\"}}")));
            }
        }
        let config = "global: {scrape_interval: 1s, evaluation_interval: 250ms}\nrule_files: [rules.yaml]\nscrape_configs:\n\
                      - {job_name: all, fallback_scrape_protocol: PrometheusText0.0.4, file_sd_configs: [{files: [targets.json]}]}";
        let world = Self {
            sandbox: Sandbox::new().file("rules.yaml", rules).file("prometheus.yml", config),
            jobs,
            targets,
            mock,
        };
        world.discover(&|_| vec!["a"]);
        world
    }

    fn discover(&self, instances: &dyn Fn(&str) -> Vec<&'static str>) {
        let mut all = Vec::new();
        for job in self.jobs {
            for instance in instances(job) {
                let labels =
                    json!({"job": job, "instance": instance, "__metrics_path__": format!("/{job}/{instance}")});
                all.push(json!({"targets": [format!("127.0.0.1:{}", self.mock.port)], "labels": labels}));
            }
        }
        std::fs::write(self.sandbox.path("next.json"), json!(all).to_string()).unwrap();
        std::fs::rename(self.sandbox.path("next.json"), self.sandbox.path("targets.json")).unwrap();
    }

    fn start(&self) -> Option<f64> {
        self.targets.lock().unwrap().start
    }

    fn wait_until(&self, time: f64) {
        while self.start().is_none_or(|start| now() < start + time) {
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    /// The labels of each series, and the times of its samples.
    fn stored(&self, server: &Server, selector: &str) -> Vec<(Value, Vec<f64>)> {
        let request = ureq::get(format!("{}/api/v1/query", server.url)).query("query", format!("{selector}[5m]"));
        let answer: Value = request.call().unwrap().body_mut().read_to_string().unwrap().parse().unwrap();
        let time = |sample: &Value| sample[0].as_f64().unwrap() - self.start().unwrap();
        let series = |it: &Value| (it["metric"].clone(), it["values"].as_array().unwrap().iter().map(time).collect());
        answer["data"]["result"].as_array().unwrap().iter().map(series).collect()
    }

    /// The fault as a test gives it. Service discovery and a restart take their own time, which `up` shows.
    fn as_done(&self, server: &Server, job: &str) -> Value {
        let scrapes =
            |instance: &str| self.stored(server, &format!("up{{job={job:?},instance={instance:?}}}")).remove(0).1;
        let (at, until) = match job {
            "target-replaced" => (scrapes("a").last().unwrap() + 1.0, scrapes("a-new")[0]),
            "target-doubled" => (scrapes("a-new")[0], scrapes("a").last().unwrap() + 1.0),
            "server-restart" => {
                scrapes("a").windows(2).find(|it| it[1] - it[0] > 3.0).map(|it| (it[0] + 1.0, it[1])).unwrap()
            }
            "target-down" | "no-traffic" => (FAULT, FAULT + LONG),
            "late-samples" => (FAULT, FAULT + LATENESS),
            "first-error" => (1.0, 1.0),
            _ => (FAULT, FAULT),
        };
        let mut fault = json!({"fault": job, "at": format!("{at:.0}s")});
        if until > at {
            fault["for"] = format!("{:.0}s", until - at).into();
        }
        fault
    }

    fn modelled(&self, job: &str, fault: &Value) -> Firings {
        let mut series = vec![json!({"series": format!("up{{job={job:?},instance=\"a\"}}"), "values": "1x200"})];
        for (place, (name, _)) in tidy(0.0).into_iter().enumerate() {
            let values: Vec<_> = (0..=END as u32).map(|second| tidy(second.into())[place].1.to_string()).collect();
            series.push(json!({"series": name.replace('}', &format!(",job={job:?},instance=\"a\"}}")), "values": values.join(" ")}));
        }
        let case = json!({"expr": "1", "eval_time": format!("{END}s"), "exp_samples": [{"labels": "{}", "value": 1}]});
        let test = json!({"interval": "1s", "as_replayed": {"interval": "250ms"}, "input_series": series, "faults": [fault], "promql_expr_test": [case]});
        std::fs::write(
            self.sandbox.path("test.yaml"),
            json!({"rule_files": ["rules.yaml"], "tests": [test]}).to_string(),
        )
        .unwrap();
        let output = self.sandbox.run(&["test", "test.yaml", "--debug"]).exits(0);
        let mut all = Firings::new();
        for line in output
            .stdout
            .lines()
            .filter(|it| it.contains("alertstate=\"firing\"") && it.contains(&format!("fault={job:?}")))
        {
            let label = |name: &str| {
                line.split(&format!("{name}=\"")).nth(1).map_or("", |rest| rest.split('"').next().unwrap())
            };
            let seconds = |time: &str| time.trim().parse::<burnlatch::Duration>().unwrap().millis() as f64 / 1000.0;
            add(&mut all, label("alertname"), label("instance"), line.split(" 1@").skip(1).map(seconds));
        }
        all
    }

    /// `tolerance` is in seconds.
    fn assert_agreement(&self, server: &Server, tolerance: f64) {
        let mut differences = Vec::new();
        for job in self.jobs {
            let mut real = Firings::new();
            for (labels, times) in self.stored(server, &format!("ALERTS{{alertstate=\"firing\",fault={job:?}}}")) {
                let label = |name: &str| labels[name].as_str().unwrap_or_default();
                add(&mut real, label("alertname"), label("instance"), times.into_iter());
            }
            assert!(real.len() >= 8, "{job}: {real:?}");
            let fault = self.as_done(server, job);
            let modelled = self.modelled(job, &fault);
            for key in real.keys().chain(modelled.keys().filter(|key| !real.contains_key(*key))) {
                let [theirs, ours] = [&real, &modelled].map(|all| all.get(key).cloned().unwrap_or_default().concat());
                if theirs.len() != ours.len()
                    || theirs.iter().zip(&ours).any(|(one, other)| (one - other).abs() > tolerance)
                {
                    differences.push(format!("{fault} {key:?}: Prometheus {theirs:.1?}, burnlatch {ours:.1?}"));
                }
            }
        }
        assert!(differences.is_empty(), "{}", differences.join("\n"));
    }
}

fn add(all: &mut Firings, alert: &str, instance: &str, times: impl Iterator<Item = f64>) {
    for time in times.filter(|time| (SETTLED..END).contains(time)) {
        let firings = all.entry((alert.to_owned(), instance.to_owned())).or_default();
        match firings.last_mut() {
            // A busy server may skip an evaluation or two.
            Some([_, last]) if time - *last < 0.9 => *last = time,
            _ => firings.push([time, time]),
        }
    }
}

#[test]
#[ignore = "needs prometheus"]
fn each_fault_of_a_target_does_what_it_does_to_a_real_prometheus() {
    let world = World::new(&[
        "missed-scrape",
        "target-down",
        "target-replaced",
        "target-doubled",
        "counter-reset",
        "first-error",
        "no-traffic",
        "late-samples",
    ]);
    let server = Server::living_prometheus(&world.sandbox, &[]);
    world.wait_until(FAULT - 2.0);
    world.discover(&|job| match job {
        "target-replaced" => vec![],
        "target-doubled" => vec!["a", "a-new"],
        _ => vec!["a"],
    });
    world.wait_until(FAULT + 8.0);
    world.discover(&|job| vec![if ["target-replaced", "target-doubled"].contains(&job) { "a-new" } else { "a" }]);
    world.wait_until(END);
    // A removed target's series are marked stale two scrapes late.
    world.assert_agreement(&server, 3.5);
}

#[test]
#[ignore = "needs prometheus"]
fn a_restart_does_what_it_does_to_a_real_prometheus() {
    let world = World::new(&["server-restart"]);
    let server = Server::living_prometheus(&world.sandbox, &[]);
    world.wait_until(FAULT);
    server.quit();
    world.wait_until(FAULT + 10.0);
    let server = Server::living_prometheus(&world.sandbox, &[]);
    world.wait_until(END);
    // It evaluates five seconds before it finds its targets.
    world.assert_agreement(&server, 7.5);
}

/// The lookback is shorter than both the outage and `for`, as five minutes are beside a real outage.
#[test]
#[ignore = "needs prometheus"]
fn a_compiled_hold_outlasts_an_outage_of_a_real_prometheus() {
    let world = World::new(&["steady"]);
    let source = "groups: [{name: g, rules: [{alert: Held, expr: 'increase(rare_total[8s]) > 0', for: 4s, latch: {clear: 'max by (app) (level) < 0'}}]}]";
    std::fs::write(world.sandbox.path("source.yaml"), source).unwrap();
    world.sandbox.run(&["compile", "source.yaml", "-o", "rules.yaml", "--force"]).exits(0);
    std::fs::write(world.sandbox.path("rules.yaml"), world.sandbox.read("rules.yaml").replace("[5m]", "[3s]")).unwrap();
    let flags = ["--query.lookback-delta=3s"];
    let server = Server::living_prometheus(&world.sandbox, &flags);
    world.wait_until(BURST + 12.0);
    server.wait_for("/api/v1/alerts", "\"state\":\"firing\"");
    server.quit();
    world.wait_until(BURST + 20.0);
    Server::living_prometheus(&world.sandbox, &flags).wait_for("/api/v1/alerts", "\"state\":\"firing\"");
}
