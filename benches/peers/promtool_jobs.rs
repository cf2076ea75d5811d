//! The workloads of `burnlatch test` and `burnlatch check`, which promtool runs from the same files.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::error::Result;
use crate::measure::{self, Cost, attempt, burnlatch, medians, peer, print_row, run};
use crate::rules;
use crate::series::DAY;

const TEST_HEAD: &str =
    "rule_files: [rules.yaml]\nevaluation_interval: 1m\ntests:\n  - interval: 1m\n    input_series:\n";

/// Each alert is silent an hour before the end, and at the end fires for the `failing` services.
fn last_hour_cases(alerts: [&str; 2], failing: impl Iterator<Item = usize>, minutes: usize) -> String {
    let firing: Vec<_> = failing.map(|service| format!("{{exp_labels: {{service: s{service}}}}}")).collect();
    let mut cases = "    alert_rule_test:\n".to_owned();
    for name in alerts {
        cases += &format!("      - {{eval_time: {}m, alertname: {name}}}\n", minutes - 60);
        cases +=
            &format!("      - {{eval_time: {minutes}m, alertname: {name}, exp_alerts: [{}]}}\n", firing.join(", "));
    }
    cases
}

/// Both programs must pass, so the peer's first run is also the check that they agree.
fn race_test(work: &str, rules: &str, test: &str) -> Result<()> {
    let scratch = measure::scratch()?;
    let directory = scratch.path();
    std::fs::write(directory.join("rules.yaml"), rules)?;
    std::fs::write(directory.join("test.yaml"), test)?;
    measure::race_promtool(work, directory, &["test", "rules", "test.yaml"])
}

/// Every fourth service fails a tenth of its requests for the last hour.
fn slo_test(services: usize, minutes: usize) -> String {
    let mut test = TEST_HEAD.to_owned();
    for service in 0..services {
        let successes = format!("0+900x{minutes}");
        let errors = if service % 4 == 0 { format!("0x{} 100+100x59", minutes - 60) } else { format!("0x{minutes}") };
        for instance in 0..4 {
            for (code, values) in [(200, &successes), (500, &errors)] {
                let series =
                    format!(r#"http_requests_total{{code="{code}",instance="i{instance}",service="s{service}"}}"#);
                test += &format!("      - series: '{series}'\n        values: {values}\n");
            }
        }
    }
    test + &last_hour_cases(["BurnPage", "BurnTicket"], (0..services).step_by(4), minutes)
}

pub fn slo_tests(work: &str) -> Result<()> {
    race_test(work, &rules::burn_from_recordings(), &slo_test(4, 4 * DAY))
}

/// Every other service is slow for the last hour. A sample has 24 buckets.
fn histogram_test(services: usize, minutes: usize) -> String {
    let step =
        |offset: i32| format!("{{{{schema:3 count:72 sum:9 offset:{offset} buckets:[{}]}}}}", ["3"; 24].join(" "));
    let mut test = TEST_HEAD.to_owned();
    for service in 0..services {
        let mut values = format!("{{{{schema:3}}}}+{}x{minutes}", step(-45));
        if service % 2 == 0 {
            values = format!("{{{{schema:3}}}}+{}x{} {{{{schema:3}}}}+{}x59", step(-45), minutes - 60, step(-20));
        }
        for instance in 0..4 {
            let series = format!(r#"request_seconds{{instance="i{instance}",service="s{service}"}}"#);
            test += &format!("      - series: '{series}'\n        values: '{values}'\n");
        }
    }
    test + &last_hour_cases(["BurnPage", "SlowTail"], (0..services).step_by(2), minutes)
}

pub fn histogram_tests(work: &str) -> Result<()> {
    race_test(work, &rules::latency_from_recordings(), &histogram_test(4, 4 * DAY))
}

fn test_files(directory: &Path) -> Result<Vec<PathBuf>> {
    let pattern = format!("{}/**/*.y*ml", glob::Pattern::escape(&directory.canonicalize()?.to_string_lossy()));
    let is_test = |path: &PathBuf| {
        std::fs::read_to_string(path).is_ok_and(|text| text.lines().any(|line| line.starts_with("tests:")))
    };
    Ok(glob::glob(&pattern)?.flatten().filter(is_test).collect())
}

/// An older promtool refuses newer fields of the test format.
fn lacks_a_field(mut promtool: Command) -> bool {
    let output = promtool.stderr(Stdio::piped()).output();
    output.is_ok_and(|output| String::from_utf8_lossy(&output.stderr).contains("not found in type"))
}

struct Race<'a> {
    file: &'a Path,
    ours: Cost,
    /// `None` without promtool.
    theirs: Option<Cost>,
}

/// `None` if promtool is too old for the file.
fn race_over(file: &Path) -> Result<Option<Race<'_>>> {
    let directory = file.parent().unwrap_or(file);
    let arguments = ["test", "rules", &file.to_string_lossy()];
    let mut command = burnlatch(directory, &arguments);
    let passed = attempt(&mut command)?.succeeded;
    let mut theirs = None;
    if let Some(mut promtool) = peer("promtool", directory, &arguments) {
        let verdict = attempt(&mut promtool)?;
        if verdict.succeeded != passed {
            if !lacks_a_field(promtool) {
                return Err(format!("promtool disagrees about {}", file.display()).into());
            }
            eprintln!("{} has a field that this promtool lacks, so it is not timed", file.display());
            return Ok(None);
        }
        theirs = Some(verdict.cost);
    }
    let [ours] = medians([&mut || Ok(attempt(&mut command)?.cost)])?;
    Ok(Some(Race { file, ours, theirs }))
}

/// One process a file: those under `directory`, or else twenty of from one to twenty hours.
pub fn suites(work: &str, directory: Option<&Path>) -> Result<()> {
    let scratch = measure::scratch()?;
    std::fs::write(scratch.path().join("rules.yaml"), rules::burn_from_recordings())?;
    for hours in 1..=20 {
        std::fs::write(scratch.path().join(format!("{hours}.yaml")), slo_test(1, 60 * hours + 1))?;
    }
    let files = test_files(directory.unwrap_or(scratch.path()))?;
    let mut races = Vec::new();
    for file in &files {
        races.extend(race_over(file)?);
    }
    print_total(&format!("{work}, {} of {} files", races.len(), files.len()), &races);
    print_closest(work, &races);
    print_mutation(work, &races)
}

/// All the files in one process, against promtool's plain runs of them.
fn print_mutation(work: &str, races: &[Race<'_>]) -> Result<()> {
    let files: Vec<_> = races.iter().map(|race| race.file.to_string_lossy()).collect();
    let arguments: Vec<_> = ["test", "--mutate"].into_iter().chain(files.iter().map(|file| &**file)).collect();
    let ours = attempt(&mut burnlatch(Path::new("."), &arguments))?.cost;
    let theirs = races.iter().filter_map(|race| race.theirs).reduce(Cost::then);
    print_row(&format!("{work}, with --mutate"), ours, theirs.map(|cost| ("promtool, without", cost)));
    Ok(())
}

fn print_total(work: &str, races: &[Race<'_>]) {
    let ours = races.iter().map(|race| race.ours).fold(Cost::default(), Cost::then);
    let theirs = races.iter().filter_map(|race| race.theirs).reduce(Cost::then);
    print_row(work, ours, theirs.map(|cost| ("promtool", cost)));
}

fn print_closest(work: &str, races: &[Race<'_>]) {
    let lead = |race: &Race<'_>| race.theirs.map_or(f64::INFINITY, |theirs| theirs.times(race.ours));
    if let Some(closest) = races.iter().min_by(|a, b| lead(a).total_cmp(&lead(b)))
        && let Some(theirs) = closest.theirs
    {
        let name = closest.file.file_name().unwrap_or_default().display();
        print_row(&format!("{work}, the closest ({name})"), closest.ours, Some(("promtool", theirs)));
    }
}

/// burnlatch has every lint on.
pub fn check(work: &str) -> Result<()> {
    let scratch = measure::scratch()?;
    for (name, rules) in [("10,000 trivial rules", rules::trivial()), ("5,000 ratio alerts", rules::ten_a_service(500))]
    {
        std::fs::write(scratch.path().join("rules.yaml"), rules)?;
        let mut ours = burnlatch(scratch.path(), &["check", "--lint", "all", "rules.yaml"]);
        let work = format!("{work}, {name}");
        match peer("promtool", scratch.path(), &["check", "rules", "rules.yaml"]) {
            Some(mut promtool) => {
                let [theirs, ours] = medians([&mut || run(&mut promtool), &mut || run(&mut ours)])?;
                print_row(&work, ours, Some(("promtool", theirs)));
            }
            None => print_row(&work, measure::median(&mut ours)?, None),
        }
    }
    Ok(())
}

/// One changed rule among 10,000, beside `check` of the same file.
pub fn review(work: &str) -> Result<()> {
    for (name, rules) in
        [("10,000 trivial rules", rules::trivial()), ("10,000 ratio alerts", rules::ten_a_service(1000))]
    {
        let scratch = measure::scratch()?;
        std::fs::write(scratch.path().join("rules.yaml"), &rules)?;
        let commit = ["-c", "user.name=bench", "-c", "user.email=bench@example.invalid", "commit", "-qm", "rules"];
        for arguments in [&["init", "-qb", "main"][..], &["add", "."], &commit] {
            run(std::process::Command::new("git").current_dir(scratch.path()).args(arguments))?;
        }
        std::fs::write(
            scratch.path().join("rules.yaml"),
            rules.replacen(" > ", " >= ", 1).replacen("vector(1)", "vector(2)", 1),
        )?;
        let mut review = burnlatch(scratch.path(), &["review", "rules.yaml"]);
        let mut check = burnlatch(scratch.path(), &["check", "rules.yaml"]);
        let [check, review] = medians([&mut || run(&mut check), &mut || run(&mut review)])?;
        print_row(&format!("{work}, one of {name}"), check, Some(("burnlatch review", review)));
    }
    Ok(())
}

/// Beside `scaffold` of the same rules.
pub fn drill(work: &str) -> Result<()> {
    let scratch = measure::scratch()?;
    std::fs::write(scratch.path().join("few.yaml"), rules::ten_a_service(20))?;
    let [mut few, mut scaffold] =
        [["drill", "few.yaml"], ["scaffold", "few.yaml"]].map(|it| burnlatch(scratch.path(), &it));
    let [few, scaffold] = medians([&mut || run(&mut few), &mut || run(&mut scaffold)])?;
    print_row(&format!("{work}, 200 ratio alerts"), few, Some(("burnlatch scaffold", scaffold)));
    Ok(())
}
