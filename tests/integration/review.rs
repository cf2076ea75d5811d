//! `review`, and what `--against` does with records.

use serde_json::{Value, json};

use crate::common::{Output, Sandbox};

const RECORDS: &str = "groups:
- name: records
  rules:
  - record: job:errors:ratio5m
    expr: sum by (job) (rate(requests_total{code=~\"5..\"}[5m])) / sum by (job) (rate(requests_total[5m]))
";

const ALERTS: &str = "groups:
- name: alerts
  rules:
  - alert: Errors
    expr: job:errors:ratio5m > 0.05
    for: 3m
    labels: {severity: page}
  - alert: Disk
    expr: disk_used_percent > 90
    labels: {severity: ticket}
";

const ROUTES: &str = "route:
  receiver: tickets
  routes:
  - {receiver: pager, matchers: ['severity=\"page\"']}
  - {receiver: nowhere, matchers: ['severity=\"info\"']}
receivers:
- {name: tickets, webhook_configs: [{url: 'http://127.0.0.1:9/tickets'}]}
- {name: pager, webhook_configs: [{url: 'http://127.0.0.1:9/pager'}]}
- {name: nowhere}
";

const DISK_TEST: &str = "rule_files: [../rules/alerts.yaml]
tests:
- name: a full disk
  input_series: [{series: disk_used_percent, values: 95x5}]
  alert_rule_test: [{alertname: Disk, eval_time: 1m, exp_alerts: [{exp_labels: {severity: ticket}}]}]
";

const GIT: &str = "git -c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false";

/// A repository on a branch that has just left `main`.
fn repository() -> Sandbox {
    let sandbox = Sandbox::new()
        .file("rules/records.yaml", RECORDS)
        .file("rules/alerts.yaml", ALERTS)
        .file("alertmanager.yml", ROUTES)
        .file("tests/disk_test.yaml", DISK_TEST);
    sandbox
        .shell(&format!("git init -qb main && git add . && {GIT} commit -qm rules && git checkout -qb change"))
        .exits(0);
    sandbox
}

fn edited(sandbox: Sandbox, file: &str, old: &str, new: &str) -> Sandbox {
    let text = sandbox.read(file);
    assert!(text.contains(old), "{old}");
    sandbox.file(file, text.replace(old, new))
}

/// Without the variables in which a CI job names its branch.
fn review(sandbox: &Sandbox, flags: &str) -> Output {
    sandbox.shell(&format!("unset GITHUB_BASE_REF CI_MERGE_REQUEST_TARGET_BRANCH_NAME; burnlatch review {flags}"))
}

fn report(sandbox: &Sandbox, flags: &str, code: i32) -> Value {
    review(sandbox, &format!("--format json {flags}")).exits(code).json()
}

fn breaks(report: &Value) -> Vec<&str> {
    report["breaks"].as_array().unwrap().iter().map(|it| it["kind"].as_str().unwrap()).collect()
}

/// An hour in which `code` is a tenth of the requests from minute 20 to minute 40, beside a stored record of no errors.
fn series(code: u16) -> String {
    let mut csv = format!(
        "minute,\"requests_total{{job=\"\"api\"\",code=\"\"200\"\"}}\",\"requests_total{{job=\"\"api\"\",code=\"\"{code}\"\"}}\",\
         \"job:errors:ratio5m{{job=\"\"api\"\"}}\"\n"
    );
    for minute in 0..60 {
        csv += &format!("{minute},{},{},0\n", minute * 900, (minute.clamp(20, 40) - 20) * 100);
    }
    csv
}

#[test]
fn layout_and_spelling_are_no_change() {
    let sandbox = edited(repository(), "rules/alerts.yaml", "for: 3m", "for: 180s # as before");
    let sandbox = edited(sandbox, "rules/alerts.yaml", "disk_used_percent > 90", "(disk_used_percent{} > (9e1))");
    review(&sandbox, "").exits(0).says("No rule changes in meaning");
    assert_eq!(report(&sandbox, "", 0)["changes"], json!([]));
}

#[test]
fn a_change_is_told_in_words_with_an_example() {
    let sandbox = edited(repository(), "rules/alerts.yaml", "0.05\n    for: 3m", "0.1\n    for: 5m");
    let change = report(&sandbox, "", 0)["changes"][0].clone();
    let fields = ["rule", "kind", "file", "line", "affects"].map(|field| change[field].clone());
    assert_eq!(json!(fields), json!(["Errors", "changed", "rules/alerts.yaml", 4, ["Errors"]]));
    assert_eq!(change["details"], json!(["threshold 0.05 → 0.1", "`for` 3m → 5m"]));
    assert!(change["example"]["sentence"].as_str().unwrap().ends_with("and the new one never"), "{change}");
    review(&sandbox, "").says("No test notices the change of Errors.");
    assert_eq!(breaks(&report(&sandbox, "--fail-on untested", 3)), ["untested"]);
    assert_eq!(sandbox.shell("git status --short").stdout, " M rules/alerts.yaml\n");
}

#[test]
fn a_changed_record_reaches_alerts_in_other_files() {
    let sandbox = edited(repository(), "rules/records.yaml", "5..", "5..|429");
    let change = report(&sandbox, "", 0)["changes"][0].clone();
    assert_eq!((&change["affects"], &change["example"]["rule"]), (&json!(["Errors"]), &json!("Errors")));
    assert!(change["example"]["input_series"].to_string().contains("429"), "{change}");
}

#[test]
fn a_renamed_record_that_is_still_read_breaks_its_alert() {
    let sandbox = edited(repository(), "rules/records.yaml", "job:errors:ratio5m", "job:errors:ratio_rate5m");
    let found = report(&sandbox, "", 3);
    assert_eq!((breaks(&found), &found["changes"][0]["kind"]), (vec!["record_gone"], &json!("renamed")));
    review(&sandbox, "--format github").exits(3).says("::error file=rules/alerts.yaml,line=4");
    review(&sandbox, "--fail-on -record-gone").exits(0).says("is still read by Errors");

    let sandbox = edited(sandbox, "rules/alerts.yaml", "job:errors:ratio5m", "job:errors:ratio_rate5m");
    assert!(breaks(&report(&sandbox, "", 0)).is_empty());
}

#[test]
fn an_alert_that_can_no_longer_fire_is_a_break() {
    let sandbox = edited(
        repository(),
        "rules/records.yaml",
        "sum by (job) (rate(requests_total[5m]))",
        "sum(rate(requests_total[5m]))",
    );
    let sandbox = edited(sandbox, "rules/records.yaml", "code=~", "job=\"api\",code=~");
    assert_eq!(breaks(&report(&sandbox, "", 3)), ["cannot_fire"]);
}

#[test]
fn a_moved_rule_is_only_moved() {
    let sandbox = repository();
    sandbox.shell("git mv rules/records.yaml rules/recorded.yaml").exits(0);
    assert_eq!(report(&sandbox, "", 0)["changes"][0]["kind"], "moved");
    review(&sandbox, "").says("No rule changes in meaning");
}

#[test]
fn a_test_fails_the_review_only_if_the_change_broke_it() {
    let sandbox = edited(repository(), "rules/alerts.yaml", "> 90", "> 98");
    assert_eq!(breaks(&report(&sandbox, "", 3)), ["test_fails"]);

    sandbox.shell(&format!("{GIT} commit -qam broken")).exits(0);
    let sandbox = edited(sandbox, "rules/alerts.yaml", "> 98", "> 99");
    assert_eq!(report(&sandbox, "--base HEAD", 0)["tests"]["failed_before"], 1);
}

#[test]
fn only_new_findings_are_reported() {
    let sandbox =
        edited(repository(), "rules/alerts.yaml", "disk_used_percent > 90", "topk(3, disk_used_percent) > 90");
    assert_eq!(report(&sandbox, "", 0)["findings"].as_array().unwrap().len(), 1);
    sandbox.shell(&format!("{GIT} commit -qam topk")).exits(0);
    let sandbox = edited(sandbox, "rules/alerts.yaml", "groups:", "# A line more.\ngroups:");
    assert_eq!(report(&edited(sandbox, "rules/alerts.yaml", "> 90", "> 91"), "--base HEAD", 0)["findings"], json!([]));
}

#[test]
fn both_versions_of_the_routes_are_read() {
    let sandbox = edited(repository(), "alertmanager.yml", "severity=\"page\"", "severity=\"critical\"");
    review(&sandbox, "--alertmanager alertmanager.yml").exits(0).says("Errors: pager → tickets");

    let sandbox = edited(repository(), "rules/alerts.yaml", "severity: page", "severity: info");
    assert_eq!(breaks(&report(&sandbox, "--alertmanager alertmanager.yml", 3)), ["reaches_nobody"]);
}

#[test]
fn what_main_gained_since_the_branch_left_it_is_no_change() {
    let sandbox = repository();
    sandbox.shell("git checkout -q main").exits(0);
    let sandbox = edited(sandbox, "rules/alerts.yaml", "> 90", "> 80");
    sandbox.shell(&format!("{GIT} commit -qam lower && git checkout -q change")).exits(0);
    assert_eq!(report(&sandbox, "", 0)["changes"], json!([]));
    assert_eq!(report(&sandbox, "--base main", 0)["changes"][0]["rule"], "Disk");
}

#[test]
fn a_shallow_clone_is_told_what_to_fetch() {
    let sandbox = edited(repository(), "rules/alerts.yaml", "> 90", "> 80");
    sandbox
        .shell(&format!(
            "{GIT} commit -qam lower && git checkout -q main && git clone -q --depth 1 -b change \"file://$PWD\" clone"
        ))
        .exits(0);
    review(&sandbox, "clone").exits(1).says("git fetch");
}

#[test]
fn a_new_error_is_invalid_input() {
    review(&edited(repository(), "rules/alerts.yaml", "> 90", ">"), "").exits(1).says("rules/alerts.yaml:9");
    review(&repository(), "--base no-such-branch").exits(1).says("no-such-branch");
}

#[test]
fn with_series_a_lost_incident_is_a_break() {
    let sandbox = edited(repository(), "rules/records.yaml", "5..", "503").file("s.csv", series(500));
    let sandbox = sandbox.file("incidents.csv", "name,start,end\noutage,1970-01-01T00:20:00Z,1970-01-01T00:40:00Z\n");
    let found = report(&sandbox, "--series s.csv --incidents incidents.csv", 3);
    assert_eq!((breaks(&found), &found["comparison"]["totals"]["lost"]), (vec!["incident_lost"], &json!(1)));
    let compared = found["comparison"]["alerts"].as_array().unwrap();
    assert!(compared.iter().all(|alert| alert["alert"] == "Errors"), "{compared:?}");
}

#[test]
fn the_comment_stays_within_githubs_limit_and_users_text_stays_text() {
    let file = |threshold: fn(usize) -> usize| {
        let rule = |n| format!("  - {{alert: '<b>@all{n}', expr: 'load_{n} > {}'}}\n", threshold(n));
        format!("groups:\n- name: many\n  rules:\n{}", (0..600).map(rule).collect::<String>())
    };
    let sandbox = Sandbox::new().file("old/a.yaml", file(|n| n)).file("new/a.yaml", file(|n| n + 1));
    let comment = review(&sandbox, "new --base old --format markdown").exits(0).stdout;
    assert!(comment.starts_with("### This change reaches 600 alerts") && comment.len() < 65_536);
    let outside_code: String = comment.replace("```", "`").split('`').step_by(2).collect();
    assert!(!outside_code.contains("<b>") && !outside_code.contains("@all"), "{comment}");
}

#[test]
fn against_computes_a_record_that_differs() {
    let sandbox = Sandbox::new().file("old/r.yaml", RECORDS).file("new/r.yaml", RECORDS.replace("5..", "5..|429"));
    let sandbox = sandbox.file("old/a.yaml", ALERTS).file("new/a.yaml", ALERTS).file("s.csv", series(429));
    sandbox.shell("burnlatch replay new --against old --series s.csv").exits(0).says("1 firing gained");
}

#[test]
fn against_takes_away_a_stored_record_that_is_no_longer_written() {
    let alerts = "groups: [{name: a, rules: [{alert: Gone, expr: 'absent(job:errors:ratio5m)'}]}]";
    let sandbox = Sandbox::new().file("old/r.yaml", RECORDS).file("new/r.yaml", RECORDS.replace("job:", "all:"));
    let sandbox = sandbox.file("old/a.yaml", alerts).file("new/a.yaml", alerts).file("s.csv", series(500));
    let found = sandbox.shell("burnlatch replay new --against old --series s.csv --format json").exits(0).json();
    assert_eq!(found["totals"]["gained"].as_u64().unwrap() + found["totals"]["changed"].as_u64().unwrap(), 1);
}

#[test]
fn against_cannot_tell_without_the_raw_history() {
    let sandbox = Sandbox::new().file("old/r.yaml", RECORDS).file("new/r.yaml", RECORDS.replace("5..", "5..|429"));
    let stored = "minute,\"job:errors:ratio5m{job=\"\"api\"\"}\"\n0,0\n1,0\n2,0\n";
    let sandbox = sandbox.file("old/a.yaml", ALERTS).file("new/a.yaml", ALERTS).file("s.csv", stored);
    let text = sandbox.shell("burnlatch replay new --against old --series s.csv").exits(0).stdout;
    assert!(text.lines().next().unwrap().to_lowercase().contains("cannot tell"), "{text}");
}

#[test]
fn a_file_that_is_no_longer_a_rule_file_is_invalid_input() {
    review(&edited(repository(), "rules/alerts.yaml", "groups:", "group:"), "").exits(1).says("rules/alerts.yaml:1");
}

#[test]
fn readers_that_follow_a_renamed_record_get_no_example() {
    let sandbox = edited(repository(), "rules/records.yaml", "job:errors:ratio5m", "job:failures:ratio5m");
    let found = report(&edited(sandbox, "rules/alerts.yaml", "job:errors:ratio5m", "job:failures:ratio5m"), "", 0);
    assert!(found["changes"].as_array().unwrap().iter().all(|change| change["example"].is_null()), "{found}");
}

#[test]
fn an_alert_that_only_made_up_records_could_fire_is_dead() {
    for expr in ["job:errors:ratio5m > 5", "job:errors:ratio5m > 0.05 unless job:errors:ratio5m"] {
        let sandbox = edited(repository(), "rules/alerts.yaml", "job:errors:ratio5m > 0.05", expr);
        assert_eq!(breaks(&report(&sandbox, "", 3)), ["cannot_fire"], "{expr}");
    }
}

#[test]
fn a_changed_test_is_run_and_a_deleted_one_is_named() {
    let sandbox = edited(repository(), "tests/disk_test.yaml", "95x5", "5x5");
    assert_eq!(breaks(&report(&sandbox, "", 3)), ["test_fails"]);
    sandbox.shell("rm tests/disk_test.yaml").exits(0);
    review(&sandbox, "").exits(0).says("tests/disk_test.yaml is deleted");
}

#[test]
fn an_incident_that_an_unchanged_alert_still_catches_is_not_lost() {
    let twin = "  - {alert: Twin, expr: 'rate(requests_total{code=\"500\"}[5m]) > 0'}\n";
    let sandbox = Sandbox::new().file("old/r.yaml", RECORDS).file("new/r.yaml", RECORDS.replace("5..", "503"));
    let sandbox = sandbox.file("old/a.yaml", format!("{ALERTS}{twin}")).file("new/a.yaml", format!("{ALERTS}{twin}"));
    let sandbox = sandbox.file("s.csv", series(500)).file("i.txt", "- {start: 20m, end: 40m}");
    assert_eq!(
        report(&sandbox, "new --base old --series s.csv --incidents i.txt", 0)["comparison"]["totals"]["lost"],
        1
    );
}

#[test]
fn a_new_inhibition_is_named() {
    let inhibition =
        "inhibit_rules: [{source_matchers: [severity=ticket], target_matchers: [severity=page]}]\nreceivers:";
    let sandbox = edited(repository(), "alertmanager.yml", "receivers:", inhibition);
    review(&sandbox, "--alertmanager alertmanager.yml").exits(0).says("Errors: can now be inhibited");
}

#[test]
fn annotations_name_files_from_the_top_of_the_repository() {
    let sandbox = edited(repository(), "rules/alerts.yaml", "0.05", "0.06");
    sandbox.shell("cd tests && burnlatch review ../rules --base main --format github").says("file=rules/alerts.yaml,");
    sandbox.shell("mkdir main && burnlatch review --base main").exits(2).says("both a revision and a path");
}

#[test]
fn a_misspelt_kind_is_invalid_input() {
    let object = "apiVersion: monitoring.coreos.com/v1\nkind: PrometheusRule\nspec: {groups: [{name: g, rules: [{alert: A, expr: up == 0}]}]}";
    let sandbox = Sandbox::new().file("old/r.yaml", object).file("new/r.yaml", object.replace("Rule\n", "Rules\n"));
    review(&sandbox, "new --base old").exits(1).says("did you mean `PrometheusRule`?");
}
