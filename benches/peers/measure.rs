//! Times programs, and prints the table.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use wait4::Wait4;

use crate::error::Result;

const MOST_RUNS: usize = 15;
/// A program is not run again once it has had this long.
const PATIENCE: Duration = Duration::from_secs(8);

#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub time: Duration,
    /// Resident, in bytes.
    pub peak_memory: u64,
}

impl Cost {
    pub fn then(self, next: Self) -> Self {
        Self { time: self.time + next.time, peak_memory: self.peak_memory.max(next.peak_memory) }
    }

    pub fn times(self, other: Self) -> f64 {
        self.time.div_duration_f64(other.time)
    }
}

/// Beside the build, since the system's temporary directory may be too small.
pub fn scratch() -> Result<tempfile::TempDir> {
    let is_kept = std::env::var_os("BURNLATCH_KEEP_INPUTS").is_some();
    Ok(tempfile::Builder::new().prefix("inputs-").disable_cleanup(is_kept).tempdir_in(env!("CARGO_TARGET_TMPDIR"))?)
}

pub fn burnlatch(directory: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_burnlatch"));
    command.current_dir(directory).args(arguments);
    command
}

/// Nothing if the program is not on `PATH`.
pub fn peer(program: &str, directory: &Path, arguments: &[&str]) -> Option<Command> {
    Command::new(program).arg("--version").output().ok()?;
    let mut command = Command::new(program);
    command.current_dir(directory).args(arguments);
    Some(command)
}

#[derive(Clone, Copy)]
pub struct Attempt {
    pub succeeded: bool,
    pub cost: Cost,
}

/// On Linux a child's peak memory starts from its parent's, which this lowers to what the parent holds now.
pub fn forget_peak_memory() {
    let _ = std::fs::write("/proc/self/clear_refs", "5");
}

pub fn attempt(command: &mut Command) -> Result<Attempt> {
    forget_peak_memory();
    let start = Instant::now();
    let ended = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?.wait4()?;
    let cost = Cost { time: start.elapsed(), peak_memory: ended.rusage.maxrss };
    Ok(Attempt { succeeded: ended.status.success(), cost })
}

pub fn run(command: &mut Command) -> Result<Cost> {
    let Attempt { succeeded, cost } = attempt(command)?;
    if succeeded { Ok(cost) } else { Err(format!("{command:?} failed").into()) }
}

/// The median time and the highest peak of each of several things, which take turns so as to share the machine's moods.
pub fn medians<const N: usize>(mut things: [&mut dyn FnMut() -> Result<Cost>; N]) -> Result<[Cost; N]> {
    let mut costs = [(); N].map(|()| Vec::<Cost>::new());
    for _ in 0..MOST_RUNS {
        for (thing, costs) in things.iter_mut().zip(&mut costs) {
            if costs.iter().map(|cost| cost.time).sum::<Duration>() < PATIENCE {
                costs.push(thing()?);
            }
        }
    }
    Ok(costs.map(|mut costs| {
        costs.sort_by_key(|cost| cost.time);
        let peak_memory = costs.iter().map(|cost| cost.peak_memory).max().unwrap_or(0);
        Cost { time: costs[costs.len() / 2].time, peak_memory }
    }))
}

pub fn median(command: &mut Command) -> Result<Cost> {
    medians([&mut || run(command)]).map(|[cost]| cost)
}

/// Times burnlatch and promtool with the same arguments, and prints their row.
pub fn race_promtool(work: &str, directory: &Path, arguments: &[&str]) -> Result<()> {
    let theirs = match peer("promtool", directory, arguments) {
        Some(mut promtool) => Some(("promtool", median(&mut promtool)?)),
        None => None,
    };
    print_row(work, median(&mut burnlatch(directory, arguments))?, theirs);
    Ok(())
}

pub fn print_header() {
    println!("| work | burnlatch | beside | its cost | its time / burnlatch's |\n|---|--:|---|--:|--:|");
}

pub fn print_row(work: &str, ours: Cost, beside: Option<(&str, Cost)>) {
    let show = |cost: Cost| match cost.peak_memory / 1_000_000 {
        0 => format!("{:.3} s", cost.time.as_secs_f64()),
        megabytes => format!("{:.3} s, {megabytes} MB", cost.time.as_secs_f64()),
    };
    match beside {
        Some((name, theirs)) => {
            let ratio = theirs.times(ours);
            let decimals = if ratio < 10.0 { 2 } else { 0 };
            println!("| {work} | {} | {name} | {} | {ratio:.decimals$}× |", show(ours), show(theirs));
        }
        None => println!("| {work} | {} | no peer on PATH | | |", show(ours)),
    }
}

pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The time is that of all threads, the kernel's share included. `piped` is a file to write to standard input.
pub fn cpu_cost(mut command: Command, piped: Option<&Path>) -> Result<Cost> {
    forget_peak_memory();
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    if let (Some(mut stdin), Some(path)) = (child.stdin.take(), piped) {
        std::io::copy(&mut File::open(path)?, &mut stdin)?;
    }
    let ended = child.wait4()?;
    if !ended.status.success() {
        return Err(format!("{command:?} failed").into());
    }
    Ok(Cost { time: ended.rusage.utime + ended.rusage.stime, peak_memory: ended.rusage.maxrss })
}

pub fn print_memory_row(work: &str, usual: Cost, source: &str, other: Cost) {
    let [ours, theirs] = [usual, other].map(|cost| cost.peak_memory / 1_000_000);
    let ratio = other.peak_memory as f64 / usual.peak_memory as f64;
    println!("| {work}, memory | {ours} MB | burnlatch, from {source} | {theirs} MB | {ratio:.2}× |");
}
