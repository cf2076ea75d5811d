//! Replays from a Prometheus on loopback, beside that server's own range queries of the same alerts.

use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::error::Result;
use crate::measure::{self, Cost, burnlatch, medians, print_row, run};
use crate::mock::Mock;
use crate::rules;
use crate::series::{self, DAY, START};

const SERVICES: usize = 250;
const MINUTES: usize = 2 * DAY;
const END: usize = START + 60 * (MINUTES - 1);

struct Prometheus {
    process: Child,
    url: String,
}

impl Prometheus {
    /// It serves the directory's `series.om`. `None` if it or promtool is not on `PATH`.
    fn serving(directory: &Path) -> Result<Option<Self>> {
        let address = std::net::TcpListener::bind("127.0.0.1:0")?.local_addr()?;
        let backfill = ["tsdb", "create-blocks-from", "openmetrics", "--max-block-duration=18h", "series.om", "data"];
        let listen = format!("--web.listen-address={address}");
        let flags =
            ["--config.file=empty.yml", "--storage.tsdb.path=data", "--storage.tsdb.retention.time=100y", &listen];
        let promtool = measure::peer("promtool", directory, &backfill);
        let Some((mut promtool, mut server)) = promtool.zip(measure::peer("prometheus", directory, &flags)) else {
            return Ok(None);
        };
        run(&mut promtool)?;
        std::fs::write(directory.join("empty.yml"), "")?;
        let process = server.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let prometheus = Self { process, url: format!("http://{address}") };
        for _ in 0..600 {
            std::thread::sleep(Duration::from_millis(50));
            if ureq::get(format!("{}/-/ready", prometheus.url)).call().is_ok() {
                return Ok(Some(prometheus));
            }
        }
        Err("prometheus did not start".into())
    }

    /// One for each alert, one after another, with the results thrown away.
    fn range_queries(&self, rules: &burnlatch::RuleSet) -> Result<Cost> {
        let start = Instant::now();
        for rule in rules.rules() {
            let request = ureq::get(format!("{}/api/v1/query_range", self.url)).query("query", rule.expr());
            let request = request.query("start", START.to_string()).query("end", END.to_string()).query("step", "60");
            std::io::copy(&mut request.call()?.into_body().into_reader(), &mut std::io::sink())?;
        }
        Ok(Cost { time: start.elapsed(), ..Cost::default() })
    }
}

impl Drop for Prometheus {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}

fn replay(directory: &Path, rules: &str, source: [&str; 2]) -> Command {
    let [from, to] = [START, END].map(|time| time.to_string());
    burnlatch(directory, &[&["replay", rules, "--from", &from, "--to", &to], &source[..]].concat())
}

fn transitions(mut replay: Command) -> Result<serde_json::Value> {
    let mut report: serde_json::Value = serde_json::from_slice(&replay.arg("--format=json").output()?.stdout)?;
    Ok(report["transitions"].take())
}

pub fn race(work: &str) -> Result<()> {
    let scratch = measure::scratch()?;
    let directory = scratch.path();
    let all_series = (0..SERVICES).flat_map(|service| series::requests(service, MINUTES));
    series::write_open_metrics(&directory.join("series.om"), all_series)?;
    std::fs::write(directory.join("rules.yaml"), rules::burn(SERVICES))?;
    std::fs::write(directory.join("many.yaml"), rules::ten_a_service(SERVICES))?;
    let from_file = || replay(directory, "rules.yaml", ["--series", "series.om"]);
    let Some(prometheus) = Prometheus::serving(directory)? else {
        print_row(work, measure::median(&mut from_file())?, None);
        return Ok(());
    };
    let proxy = Mock::in_front_of(&prometheus.url);
    let from_server = || replay(directory, "rules.yaml", ["--prometheus", &prometheus.url]);
    let through_proxy = || replay(directory, "rules.yaml", ["--prometheus", &proxy.url()]);
    let expected = transitions(from_file())?;
    if transitions(from_server())? != expected || transitions(through_proxy())? != expected {
        return Err("a replay from the server differs from that of the file".into());
    }

    let rules = burnlatch::RuleSet::load(directory.join("rules.yaml"))?;
    let [remote, queries, file, json, saving] = medians([
        &mut || run(&mut from_server()),
        &mut || prometheus.range_queries(&rules),
        &mut || run(&mut from_file()),
        &mut || run(&mut through_proxy()),
        &mut || run(from_server().args(["--save", "saved.om.gz"])),
    ])?;
    print_row(work, remote, Some(("Prometheus, range queries of the alerts", queries)));
    print_row(work, remote, Some(("burnlatch, from a file", file)));
    print_row(work, remote, Some(("burnlatch, with `--save x.gz`", saving)));
    print_row(
        &format!("{work}, without remote read"),
        json,
        Some(("Prometheus, range queries of the alerts", queries)),
    );

    let before = proxy.requests().len();
    run(&mut replay(directory, "many.yaml", ["--prometheus", &proxy.url()]))?;
    let requests = proxy.requests().len() - before;
    let many = measure::median(&mut replay(directory, "many.yaml", ["--prometheus", &prometheus.url]))?;
    let of_file = measure::median(&mut replay(directory, "many.yaml", ["--series", "series.om"]))?;
    let name = format!("{work}, 2,500 alerts ({requests} requests without remote read)");
    print_row(&name, many, Some(("burnlatch, from a file", of_file)));
    Ok(())
}
