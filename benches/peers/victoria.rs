//! The way from a file to a result with VictoriaMetrics: import it into a server on loopback, and replay with vmalert.

use std::fs::File;
use std::path::Path;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use wait4::Wait4;

use crate::error::Result;
use crate::measure::{self, Cost};
use crate::series::START;

pub const NAME: &str = "VictoriaMetrics import, vmalert replay";

pub fn is_installed() -> bool {
    ["victoria-metrics", "vmalert"].iter().all(|program| measure::peer(program, Path::new("."), &[]).is_some())
}

/// Whether vmalert sleeps between rules, which only a rule that reads another needs.
#[derive(Clone, Copy)]
pub enum Pauses {
    AfterEachRule,
    Never,
}

pub fn import_and_replay(directory: &Path, minutes: usize) -> Result<Cost> {
    let is_chained = std::fs::read_to_string(directory.join("rules.yaml"))?.contains("record:");
    import_and_replay_with(directory, minutes, if is_chained { Pauses::AfterEachRule } else { Pauses::Never })
}

/// The server's start is not counted.
pub fn import_and_replay_with(directory: &Path, minutes: usize, pauses: Pauses) -> Result<Cost> {
    let storage = tempfile::tempdir_in(directory)?;
    let address = std::net::TcpListener::bind("127.0.0.1:0")?.local_addr()?;
    let flags = ["-retentionPeriod=100y", "-storageDataPath=.", &format!("-httpListenAddr={address}")];
    let mut command = measure::peer("victoria-metrics", storage.path(), &flags).ok_or("victoria-metrics is gone")?;
    let mut server: Child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    let cost = work(&format!("http://{address}"), directory, minutes, pauses);
    server.kill()?;
    let peak_memory = server.wait4()?.rusage.maxrss;
    Ok(Cost { time: Duration::ZERO, peak_memory }.then(cost?))
}

fn work(url: &str, directory: &Path, minutes: usize, pauses: Pauses) -> Result<Cost> {
    wait_until_up(url)?;
    let import = import(url, directory)?;
    Ok(import.then(replay(url, directory, minutes, pauses)?))
}

fn wait_until_up(url: &str) -> Result<()> {
    for _ in 0..600 {
        std::thread::sleep(Duration::from_millis(50));
        if ureq::get(format!("{url}/health")).call().is_ok() {
            return Ok(());
        }
    }
    Err("victoria-metrics did not start".into())
}

fn import(url: &str, directory: &Path) -> Result<Cost> {
    let start = Instant::now();
    ureq::post(format!("{url}/api/v1/import/prometheus")).send(File::open(directory.join("series.om"))?)?;
    ureq::get(format!("{url}/internal/force_flush")).call()?;
    Ok(Cost { time: start.elapsed(), ..Cost::default() })
}

fn replay(url: &str, directory: &Path, minutes: usize, pauses: Pauses) -> Result<Cost> {
    let time =
        |minute| chrono::DateTime::from_timestamp((START + 60 * minute) as i64, 0).unwrap_or_default().to_rfc3339();
    let flags = [
        "-rule=rules.yaml",
        "-httpListenAddr=127.0.0.1:0",
        "-replay.disableProgressBar",
        &format!("-datasource.url={url}"),
        &format!("-remoteWrite.url={url}"),
        &format!("-replay.timeFrom={}", time(0)),
        &format!("-replay.timeTo={}", time(minutes - 1)),
        match pauses {
            Pauses::AfterEachRule => "-replay.rulesDelay=1s",
            Pauses::Never => "-replay.rulesDelay=0s",
        },
    ];
    measure::run(&mut measure::peer("vmalert", directory, &flags).ok_or("vmalert is gone")?)
}
