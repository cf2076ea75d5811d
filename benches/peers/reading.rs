//! Work whose cost is mostly reading: a cluster in scrape order, larger inputs, gzip and pipes.
//! The inputs are those of `tools/workloads`, and the cluster's rules are kube-prometheus's.

use std::fs::File;
use std::process::{Command, Stdio};

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_yaml::{Mapping, Value};
use tempfile::TempDir;

use crate::error::Result;
use crate::measure::{self, burnlatch, cpu_cost, in_repository, medians, print_row, run};
use crate::victoria::{self, Pauses};

const CLUSTER_MINUTES: usize = 60;

const CLUSTER_RULES: &str = "../shared/corpus/rules/kube-prometheus";

fn has_cluster_rules() -> bool {
    let is_there = in_repository(CLUSTER_RULES).exists();
    if !is_there {
        eprintln!("{CLUSTER_RULES} is missing, so the cluster is left out");
    }
    is_there
}

/// A directory with `series.om` and `rules.yaml`.
fn write(workload: &str, scale: usize) -> Result<TempDir> {
    let directory = measure::scratch()?;
    let path = directory.path();
    run(Command::new(in_repository("tools/workloads")).arg(workload).arg(path).arg(format!("--scale={scale}")))?;
    if workload == "cluster" {
        std::fs::rename(path.join("series.txt"), path.join("series.om"))?;
        std::fs::write(path.join("rules.yaml"), cluster_rules()?)?;
    }
    Ok(directory)
}

/// The groups of all the files, without their Kubernetes wrappers, which vmalert does not read.
fn cluster_rules() -> Result<String> {
    let mut groups = Vec::new();
    for path in glob::glob(&in_repository(CLUSTER_RULES).join("*.yaml").to_string_lossy())? {
        let file: Value = serde_yaml::from_reader(File::open(path?)?)?;
        let own = file.get("spec").unwrap_or(&file)["groups"].as_sequence().ok_or("a rule file has no groups")?;
        groups.extend(own.iter().cloned());
    }
    Ok(serde_yaml::to_string(&Mapping::from_iter([("groups".into(), groups.into())]))?)
}

fn replay(directory: &TempDir, series: &str) -> Command {
    burnlatch(directory.path(), &["replay", "rules.yaml", "--series", series])
}

fn print_growth(workload: &str, small: &TempDir, large: &TempDir) -> Result<()> {
    let cost = |directory| cpu_cost(replay(directory, "series.om"), None);
    // A virtual machine is many times slower to hand out memory that it has not used lately.
    cost(large)?;
    let [base, grown] = medians([&mut || cost(small), &mut || cost(large)])?;
    print_row(&format!("{workload}, CPU time"), base, Some(("burnlatch, scale 10", grown)));
    Ok(())
}

pub fn cluster(work: &str) -> Result<()> {
    if !has_cluster_rules() {
        return Ok(());
    }
    let large = write("cluster", 10)?;
    print_growth(work, &write("cluster", 1)?, &large)?;
    let work = format!("{work}, scale 10");
    let ours = measure::median(&mut replay(&large, "series.om"))?;
    if let Some(mut count_lines) = measure::peer("wc", large.path(), &["-l", "series.om"]) {
        print_row(&work, ours, Some(("wc -l", measure::median(&mut count_lines)?)));
    }
    if victoria::is_installed() {
        // A second's pause after each of 200 rules would be most of the peer's time.
        let theirs = victoria::import_and_replay_with(large.path(), CLUSTER_MINUTES, Pauses::Never)?;
        print_row(&work, ours, Some((victoria::NAME, theirs)));
    } else {
        print_row(&work, ours, None);
    }
    Ok(())
}

pub fn scale(_work: &str) -> Result<()> {
    for workload in ["month", "rollouts"] {
        print_growth(workload, &write(workload, 1)?, &write(workload, 10)?)?;
    }
    Ok(())
}

pub fn notifications(_work: &str) -> Result<()> {
    let fleet = write("fleet", 1)?;
    let [without, with] = medians([&mut || run(&mut replay(&fleet, "series.om")), &mut || {
        run(replay(&fleet, "series.om").args(["--alertmanager", "alertmanager.yml"]))
    }])?;
    print_row("fleet", without, Some(("burnlatch, with `--alertmanager`", with)));
    Ok(())
}

/// Five long windows, ten of each threshold and two values of `for`.
const THOUSAND_VARIANTS: [&str; 8] = [
    "window=",
    "window:1h=45m,90m,2h,3h",
    "threshold:14.4=10,12,16,17,18,19,20,22,24",
    "threshold:6=3,4,5,5.5,6.5,7,8,9,10",
    "for=2m",
    "keep_firing_for=",
    "latch=",
    "floor=",
];

pub fn variants(_work: &str) -> Result<()> {
    let fleet = write("fleet", 1)?;
    let command = |name| {
        let flags = ["rules.yaml", "--alert", "FastBurn", "--series", "series.om", "--incidents", "incidents.yaml"];
        burnlatch(fleet.path(), &[&[name][..], &flags].concat())
    };
    let thousand = || {
        let mut tune = command("tune");
        tune.args(THOUSAND_VARIANTS.iter().flat_map(|values| ["--try", values]));
        tune
    };
    if !String::from_utf8_lossy(&thousand().stdout(Stdio::piped()).output()?.stdout).contains("1,000 versions tried") {
        return Err("`tune` did not try 1,000 versions".into());
    }
    let [one, many, search] =
        medians([&mut || run(&mut command("replay")), &mut || run(&mut thousand()), &mut || {
            run(&mut command("tune"))
        }])?;
    print_row("fleet, one alert", one, Some(("burnlatch, 1,000 variants of it", many)));
    print_row("fleet, one alert", one, Some(("burnlatch, `tune` with its defaults", search)));
    Ok(())
}

/// These rows end in a ratio of memory, not of time.
pub fn streams(_work: &str) -> Result<()> {
    for workload in ["month", "cluster"] {
        if workload == "cluster" && !has_cluster_rules() {
            continue;
        }
        let directory = write(workload, 1)?;
        let file = directory.path().join("series.om");
        let mut encoder = GzEncoder::new(File::create(directory.path().join("series.gz"))?, Compression::fast());
        std::io::copy(&mut File::open(&file)?, &mut encoder)?;
        encoder.finish()?;
        let [plain, gzip, pipe] = medians([
            &mut || cpu_cost(replay(&directory, "series.om"), None),
            &mut || cpu_cost(replay(&directory, "series.gz"), None),
            &mut || cpu_cost(replay(&directory, "-"), Some(&file)),
        ])?;
        for (name, cost) in [("gzip", gzip), ("a pipe", pipe)] {
            measure::print_memory_row(workload, plain, name, cost);
        }
    }
    Ok(())
}
