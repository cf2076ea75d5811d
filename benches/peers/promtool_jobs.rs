//! The workloads of `burnlatch test` and `burnlatch check`, which promtool runs from the same files.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::measure::{self, Cost, attempt, burnlatch, medians, peer, print_row, run};
use crate::series::DAY;
use crate::{Result, rules};

/// Every fourth service fails a tenth of its requests for the last hour.
fn slo_test(services: usize, minutes: usize) -> String {
    let mut test =
        "rule_files: [rules.yaml]\nevaluation_interval: 1m\ntests:\n  - interval: 1m\n    input_series:\n".to_owned();
    for (service, instance) in (0..services).flat_map(|service| (0..4).map(move |instance| (service, instance))) {
        let errors = if service % 4 == 0 { format!("0x{} 100+100x59", minutes - 60) } else { format!("0x{minutes}") };
        for (code, values) in [(200, format!("0+900x{minutes}")), (500, errors)] {
            let series = format!(r#"http_requests_total{{code="{code}",instance="i{instance}",service="s{service}"}}"#);
            test += &format!("      - series: '{series}'\n        values: {values}\n");
        }
    }
    test += "    alert_rule_test:\n";
    let firing: Vec<_> =
        (0..services).step_by(4).map(|service| format!("{{exp_labels: {{service: s{service}}}}}")).collect();
    for name in ["BurnPage", "BurnTicket"] {
        test += &format!("      - {{eval_time: {}m, alertname: {name}}}\n", minutes - 60);
        test += &format!("      - {{eval_time: {minutes}m, alertname: {name}, exp_alerts: [{}]}}\n", firing.join(", "));
    }
    test
}

/// Both programs must pass, so the peer's first run is also the check that they agree.
pub fn slo_tests(work: &str) -> Result<()> {
    let scratch = crate::scratch()?;
    let directory = scratch.path();
    std::fs::write(directory.join("rules.yaml"), rules::burn_from_recordings())?;
    std::fs::write(directory.join("test.yaml"), slo_test(4, 4 * DAY))?;
    let arguments = ["test", "rules", "test.yaml"];
    let promtool = peer("promtool", directory, &arguments).as_mut().map(measure::median).transpose()?;
    let ours = measure::median(&mut burnlatch(directory, &arguments))?;
    print_row(work, ours, promtool.map(|cost| ("promtool", cost)));
    Ok(())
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

/// One process a file: those under `directory`, or else twenty of from one to twenty hours.
pub fn suites(work: &str, directory: Option<&Path>) -> Result<()> {
    let scratch = crate::scratch()?;
    std::fs::write(scratch.path().join("rules.yaml"), rules::burn_from_recordings())?;
    for hours in 1..=20 {
        std::fs::write(scratch.path().join(format!("{hours}.yaml")), slo_test(1, 60 * hours + 1))?;
    }
    let (files, mut races) = (test_files(directory.unwrap_or(scratch.path()))?, Vec::new());
    for file in &files {
        let (directory, arguments) = (file.parent().unwrap_or(file), ["test", "rules", &file.to_string_lossy()]);
        let mut ours = burnlatch(directory, &arguments);
        let mut promtool = peer("promtool", directory, &arguments);
        let theirs = promtool.as_mut().map(attempt).transpose()?;
        let (passed, _) = attempt(&mut ours)?;
        if theirs.is_some_and(|(verdict, _)| verdict != passed) {
            if !promtool.is_some_and(lacks_a_field) {
                return Err(format!("promtool disagrees about {}", file.display()).into());
            }
            eprintln!("{} has a field that this promtool lacks, so it is not timed", file.display());
            continue;
        }
        let [ours] = medians([&mut || Ok(attempt(&mut ours)?.1)])?;
        races.push((file, ours, theirs.map(|(_, cost)| cost)));
    }
    let ours = races.iter().map(|race| race.1).fold(Cost::default(), Cost::then);
    let theirs = races.iter().try_fold(Cost::default(), |total, race| Some(total.then(race.2?)));
    print_row(
        &format!("{work}, {} of {} files", races.len(), files.len()),
        ours,
        theirs.map(|cost| ("promtool", cost)),
    );
    let contested = races.iter().filter_map(|(file, ours, theirs)| Some((file, *ours, (*theirs)?)));
    if let Some((file, ours, theirs)) = contested.min_by(|a, b| a.2.times(a.1).total_cmp(&b.2.times(b.1))) {
        let name = file.file_name().unwrap_or_default().display();
        print_row(&format!("{work}, the closest ({name})"), ours, Some(("promtool", theirs)));
    }
    Ok(())
}

/// burnlatch has every lint on.
pub fn check(work: &str) -> Result<()> {
    let scratch = crate::scratch()?;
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
