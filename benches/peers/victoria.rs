//! The way from a file to a result with VictoriaMetrics: import it into a server on loopback, and replay with vmalert.

use std::fs::File;
use std::path::Path;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use wait4::Wait4;

use crate::Result;
use crate::measure::{self, Cost};
use crate::series::START;

pub const NAME: &str = "VictoriaMetrics import, vmalert replay";

pub fn is_installed() -> bool {
    ["victoria-metrics", "vmalert"].iter().all(|program| measure::peer(program, Path::new("."), &[]).is_some())
}

/// The server's start is not counted.
pub fn import_and_replay(directory: &Path, minutes: usize) -> Result<Cost> {
    let storage = tempfile::tempdir_in(directory)?;
    let address = std::net::TcpListener::bind("127.0.0.1:0")?.local_addr()?;
    let flags = ["-retentionPeriod=100y", "-storageDataPath=.", &format!("-httpListenAddr={address}")];
    let mut command = measure::peer("victoria-metrics", storage.path(), &flags).ok_or("victoria-metrics is gone")?;
    let mut server: Child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    let cost = work(&format!("http://{address}"), directory, minutes);
    server.kill()?;
    Ok(Cost { peak_memory: server.wait4()?.rusage.maxrss, ..Cost::default() }.then(cost?))
}

fn work(url: &str, directory: &Path, minutes: usize) -> Result<Cost> {
    let is_up = |_| {
        std::thread::sleep(Duration::from_millis(50));
        ureq::get(format!("{url}/health")).call().ok()
    };
    (0..600).find_map(is_up).ok_or("victoria-metrics did not start")?;
    let start = Instant::now();
    ureq::post(format!("{url}/api/v1/import/prometheus")).send(File::open(directory.join("series.om"))?)?;
    ureq::get(format!("{url}/internal/force_flush")).call()?;
    let import = Cost { time: start.elapsed(), ..Cost::default() };

    let time =
        |minute| chrono::DateTime::from_timestamp((START + 60 * minute) as i64, 0).unwrap_or_default().to_rfc3339();
    // vmalert sleeps between rules, which only a rule that reads another needs.
    let is_chained = std::fs::read_to_string(directory.join("rules.yaml"))?.contains("record:");
    let flags = [
        "-rule=rules.yaml",
        "-httpListenAddr=127.0.0.1:0",
        "-replay.disableProgressBar",
        &format!("-datasource.url={url}"),
        &format!("-remoteWrite.url={url}"),
        &format!("-replay.timeFrom={}", time(0)),
        &format!("-replay.timeTo={}", time(minutes - 1)),
        &format!("-replay.rulesDelay={}s", u8::from(is_chained)),
    ];
    Ok(import.then(measure::run(&mut measure::peer("vmalert", directory, &flags).ok_or("vmalert is gone")?)?))
}
