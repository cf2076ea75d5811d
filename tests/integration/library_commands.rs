//! A Rust program gets what the command prints.

use burnlatch::{
    BaselineUse, CheckOptions, CheckOutcome, CompareOptions, Config, DefaultPolicy, Detail, ReadOptions, ReplayOptions,
    RuleSet, ScaffoldOptions, SeriesSet, SeriesSource, Server, TestOptions, Timestamp, TuneOptions,
};
use serde_json::json;

use crate::common::mock::{Mock, SAMPLES, reply};
use crate::common::{Sandbox, burnlatch, in_repository};

const RULES: &str = "groups:\n- name: g\n  rules:\n  - alert: Slow\n    expr: lag > 5\n";
const SERIES: &str = "minute,lag,outage\n0,1,0\n1,6,0\n2,1,0\n30,1,0\n31,20,1\n32,20,1\n33,1,0\n";

fn path_in(sandbox: &Sandbox, name: &str) -> String {
    sandbox.path(name).display().to_string()
}

#[test]
fn check_applies_settings_routing_data_fixes_and_a_baseline() {
    let sandbox = Sandbox::new()
        .file("rules/a.yaml", RULES.replace("lag > 5", "lagg{job=~\"api\"} > bool 5"))
        .file("rules/notes.txt", "")
        .file(".burnlatch.yaml", "lint_fatal: true\nlints: {needless-regex: warning}\n")
        .file("am.yml", "route: {receiver: r}\nreceivers: [{name: r}]\n")
        .file("s.csv", SERIES);
    let [rules, alertmanager, series] = ["rules", "am.yml", "s.csv"].map(|name| path_in(&sandbox, name));
    let mut options = CheckOptions::default();
    options.config = Config::find(sandbox.path("rules")).unwrap();
    options.alertmanager = Some(alertmanager.clone().into());
    options.series = Some(SeriesSource::files([&series], ReadOptions::default()));
    options.propose_fixes = true;

    let report = burnlatch::check_files([&rules], &options).unwrap();
    let command = ["check", &rules, "--alertmanager", &alertmanager, "--series", &series];
    assert_eq!(report.outcome, CheckOutcome::FatalWarnings);
    let with_flags = |text: String| text.replace("`CheckOptions::propose_fixes`", "--fix");
    assert_eq!(with_flags(report.to_text()), sandbox.run(&command).exits(3).stdout);
    let printed = sandbox.run(&[&command[..], &["--format=json"]].concat()).json();
    assert_eq!(with_flags(json!(report).to_string()), printed.to_string());
    assert!(report.fixes[0].after.contains("job=\"api\""));

    options.baseline = Some(BaselineUse::Record(sandbox.path("known.json")));
    let baseline = burnlatch::check_files([&rules], &options).unwrap().new_baseline.unwrap();
    sandbox.file("known.json", baseline).run(&[&command[..], &["--baseline=known.json"]].concat()).exits(0);
}

#[test]
fn scaffold_writes_tests_whose_coverage_and_mutants_can_be_measured() {
    let sandbox = Sandbox::new().file("r.yaml", RULES);
    let mut options = ScaffoldOptions::default();
    options.path = Some(sandbox.path("t.yaml"));
    let scaffold = burnlatch::scaffold(&RuleSet::load(sandbox.path("r.yaml")).unwrap(), &options).unwrap();
    assert_eq!(scaffold.text, sandbox.run(&["scaffold", "r.yaml"]).exits(0).stdout);

    let sandbox = sandbox.file("t.yaml", scaffold.text);
    let mut options = TestOptions::default();
    options.min_coverage = Some(100.0);
    let run = burnlatch::mutate([sandbox.path("t.yaml")], &options).unwrap();
    assert!(run.passed() && run.surviving_mutants().is_empty());
    assert_eq!((run.coverage_percent(), run.killed_percent()), (Some(100.0), Some(100.0)));

    options.select_tests("no such test").unwrap();
    assert!(!burnlatch::test_files([sandbox.path("t.yaml")], &options).unwrap().passed());
}

#[test]
fn tune_takes_its_incidents_from_the_series() {
    let sandbox = Sandbox::new().file("r.yaml", RULES).file("s.csv", SERIES);
    let file = path_in(&sandbox, "r.yaml");
    let rules = RuleSet::load(&file).unwrap();
    let mut replay = ReplayOptions::default();
    replay.incidents_when = Some("outage == 1".to_owned());
    let options = TuneOptions::new("Slow", replay);
    let source = SeriesSource::files([sandbox.path("s.csv")], ReadOptions::default());
    let series = burnlatch::fetch(&options.versions_to_fetch(&rules).unwrap(), &source, &options.replay).unwrap();

    let tuning = burnlatch::tune(&rules, &series, &options).unwrap();
    assert_eq!((tuning.present.cost, tuning.best.as_ref().unwrap().cost), (2, 1));
    let command = ["tune", &file, "--alert=Slow", "--series=s.csv", "--incidents-when=outage == 1", "--format=json"];
    assert_eq!(json!(tuning), sandbox.run(&command).exits(0).json());
}

#[test]
fn compare_shows_what_a_default_latch_would_change() {
    let (file, csv) = (in_repository("testdata/plain-and-latched.yaml"), in_repository("testdata/flapping.csv"));
    let old = RuleSet::load(&file).unwrap();
    let mut new = old.clone();
    let mut policy = DefaultPolicy::default();
    policy.latch = true;
    new.apply_default_policy(policy).unwrap();
    let series = SeriesSet::load([&csv], &ReadOptions::default()).unwrap();

    let comparison = burnlatch::compare(&old, &new, &series, &CompareOptions::default()).unwrap();
    assert_eq!((comparison.totals.old_firings, comparison.totals.new_firings), (4, 2));
    let command = burnlatch(&["replay", &file, "--latch", "--against", &file, "--series", &csv, "--format=markdown"]);
    assert_eq!(comparison.to_markdown(Detail::Summary), command.exits(0).stdout);
}

#[test]
fn fetch_asks_a_server() {
    let mock = Mock::start(vec![reply("200 OK", SAMPLES)]);
    let mut server = Server::new(&mock.url());
    server.bearer_token = Some("hunter".to_owned());
    let source = SeriesSource::server(server, ReadOptions::default());
    assert!(!format!("{source:?}").contains("hunter"));
    let rules = RuleSet::parse("r.yaml", &RULES.replace("lag > 5", "x == 1")).unwrap();
    let mut options = ReplayOptions::default();
    options.from = Some(Timestamp::from_millis(3_600_000));
    options.to = Some(Timestamp::from_millis(3_660_000));

    let series = burnlatch::fetch(std::slice::from_ref(&rules), &source, &options).unwrap();
    assert_eq!(burnlatch::replay(&rules, &series, &options).unwrap().alerts[0].pages, 1);
    assert!(mock.requests()[0].contains("bearer hunter"));
}

#[test]
fn the_librarys_messages_name_its_options_and_no_flag() {
    let error = SeriesSet::parse("s.csv", "time,x\n03/04/2026 10:00,1\n", &ReadOptions::default()).unwrap_err();
    assert!(error.to_string().contains("`ReadOptions::date_order`"), "{error}");

    let flag = regex::Regex::new(r#"["\s`]--[a-z][a-z-]+"#).unwrap();
    let of_other_programs = ["an older server", "amtool", "pyrra generate"];
    for file in walkdir::WalkDir::new(in_repository("src")).into_iter().flatten().map(walkdir::DirEntry::into_path) {
        if file.extension().is_none_or(|it| it != "rs")
            || file.starts_with(in_repository("src/cli"))
            || file.ends_with("tests.rs")
            || file.ends_with("input/git.rs")
        {
            continue;
        }
        for line in std::fs::read_to_string(&file).unwrap().lines().filter(|line| !line.trim_start().starts_with("//"))
        {
            let is_ours = flag.is_match(line) && !of_other_programs.iter().any(|name| line.contains(name));
            assert!(!is_ours, "{}: {line}", file.display());
        }
    }
}
