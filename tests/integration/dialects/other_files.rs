//! YAML that lies beside rule files, or that only looks like one.

use super::{
    DOWN, GRAFANA, LOGQL, OUTAGE, SLO, VM_RULE, check, config_map, indented, object, parsed, plain, sandbox, test_file,
};
use crate::common::Sandbox;

fn with_rules_about_logs() -> Sandbox {
    let vlogs = plain("type: vlogs,", "alert: A, expr: 'error | stats count() as n'");
    Sandbox::new()
        .file("up.csv", OUTAGE)
        .file("mixed/grafana.yaml", GRAFANA)
        .file("mixed/graphite.yaml", plain("type: graphite,", "alert: A, expr: 'sumSeries(a.*)'"))
        .file("mixed/loki.yaml", plain("", LOGQL))
        .file("mixed/loki-map.yaml", config_map(&plain("", LOGQL)))
        .file(
            "mixed/loki-object.yaml",
            object("apiVersion: loki.grafana.com/v1\nkind: AlertingRule", &plain("", LOGQL)),
        )
        .file("mixed/prom.yaml", plain("", DOWN))
        .file("mixed/vlogs.yaml", object(VM_RULE, &vlogs))
}

#[test]
fn in_a_directory_rules_about_logs_are_skipped_with_a_note() {
    let sandbox = with_rules_about_logs().file("t.yaml", test_file("3m").replace("r.yaml", "mixed"));
    sandbox.run(&["check", "mixed", "--lint-fatal"]).exits(0).says("0 errors, 0 warnings, 6 notes");
    sandbox.run(&["replay", "mixed", "--series=up.csv"]).exits(0).says("skipped Loki's rules").says("Down");
    sandbox.run(&["test", "t.yaml", "--strict", "--compiled"]).exits(0).says("skipped Grafana's");
    let sandbox = sandbox.file("mixed/prom.yaml", plain("", "alert: A, expr: 'rate(a[5m) > 1'"));
    sandbox.run(&["check", "mixed"]).exits(1).says("mixed/prom.yaml: invalid").says("1 error, 0 warnings, 6 notes");
    let sandbox = sandbox.file("mixed/prom.yaml", plain("", &format!("{DOWN}}}, {{{LOGQL}")));
    sandbox.run(&["check", "mixed"]).exits(1).says("this is LogQL");
}

#[test]
fn a_named_file_in_another_language_is_called_what_it_is() {
    let sandbox = with_rules_about_logs();
    sandbox.run(&["check", "mixed/loki.yaml"]).exits(1).says("this is LogQL");
    sandbox.run(&["check", "mixed/grafana.yaml"]).exits(1).says("Grafana's own alert rules");
    sandbox.run(&["check", "mixed/vlogs.yaml"]).exits(0).says("VictoriaLogs").says("no rules were read");
    let compiled = sandbox.run(&["compile", "mixed/vlogs.yaml", "--on-unknown=hold"]).exits(0).says("skipped").stdout;
    assert!(compiled.ends_with(&sandbox.read("mixed/vlogs.yaml")));
    check(&plain("type: vlogs,", "alert: A, expr: x, latch: true")).exits(1).says("only for rules in PromQL");
    check(&object(VM_RULE, &plain("", "alert: A, expr: 'lag(x[1h]) > 600'"))).exits(1).says("this is MetricsQL");
    check(&object(VM_RULE, &plain("", "alert: A, expr: rate(x) > 1"))).exits(1).says("may accept this as MetricsQL");
}

#[test]
fn a_named_file_without_rules_draws_a_warning() {
    for text in ["", "groups: []", "kind: Service", "kind: PrometheusRule\nspec: {}"] {
        let sandbox = sandbox(text);
        sandbox.run(&["check", "r.yaml", "--lint-fatal"]).exits(3).says("no rules were read from r.yaml");
        sandbox.run(&["check", "rules", "r.yaml", "--lint-fatal"]).exits(0).says("no rules were read");
        sandbox.run(&["replay", "r.yaml", "--series=up.csv"]).exits(0).says("no rules were read");
        sandbox.run(&["compile", "r.yaml"]).exits(0).says("no rules were read");
    }
    check(&object("kind: Unheard", &format!("rules: [{{{DOWN}}}]")))
        .exits(3)
        .says("skipped rules that are in no rule file");
}

#[test]
fn rules_after_the_first_document_draw_a_warning_where_prometheus_is_their_reader() {
    let second = plain("", "alert: B, expr: y > 1").replace("name: g", "name: h");
    let two = format!("{}---\n{second}", plain("", DOWN));
    check(&two).exits(3).says("loads only the first document").says("r.yaml:5:1").says("2 rules found");
    check(&config_map(&two)).exits(3).says("r.yaml:9:5");
    check(&format!("---\n---\n{second}")).exits(3);
    sandbox(&two).run(&["check", "rules", "r.yaml", "--lint-fatal"]).exits(0).says("only the first document");
    sandbox(&two).run(&["replay", "r.yaml", "--series=up.csv"]).exits(0).says("only the first document");
    for quiet in [format!("---\n{second}---\n"), format!("namespace: a\n{two}"), format!("{SLO}{two}")] {
        check(&quiet).exits(0);
    }
}

#[test]
fn arithmetic_in_a_duration_draws_a_note_on_older_servers() {
    check(&plain("", "alert: A, expr: 'rate(a[5m*2]) > 1'")).exits(0).says("needs Prometheus 3.14");
    check(&plain("", r#"alert: A, expr: 'max_over_time(a{b=~"[a-z]*"}[1h:1m] offset -1m) > 1'"#)).says("0 notes");
}

#[test]
fn the_pre_commit_hook_passes_over_what_is_no_rule_file() {
    let hooks = parsed(include_str!("../../../.pre-commit-hooks.yaml"));
    let others = [
        ("test.yaml", test_file("3m")),
        ("kustomization.yaml", "resources: [r.yaml]\n".to_owned()),
        ("users.yaml", "groups: [admin]\nusers: [{name: a, groups: [admin]}]\n".to_owned()),
        ("sloth.yaml", "version: prometheus/v1\nslos: [{name: a}]\n".to_owned()),
        ("playbook.yaml", "- hosts: all\n".to_owned()),
        ("invalid.yaml", "a: [\n".to_owned()),
        ("empty.yaml", String::new()),
        ("values.yaml", format!("serverFiles:\n{}", indented(&plain("", DOWN), "  "))),
        ("helm.yaml", format!("{{{{- if .Values.alerts }}}}\n{}{{{{- end }}}}\n", plain("", DOWN))),
    ];
    let hook = |rules: &str| {
        let sandbox = others.iter().fold(sandbox(rules), |sandbox, (name, text)| sandbox.file(name, text));
        sandbox.shell(&format!("{} *.yaml", hooks[0]["entry"].as_str().unwrap()))
    };
    hook(&plain("", DOWN)).exits(0).says("r.yaml: 1 rule found").says("a template of Helm").says("0 warnings, 3 notes");
    hook(&plain("", "alert: A, expr: x == bool 1")).exits(3);
    for slip in [("groups", "group"), ("rules", "rulez"), ("]}", "")] {
        hook(&plain("", DOWN).replace(slip.0, slip.1)).exits(1).says("r.yaml: invalid");
    }
}

#[test]
fn a_directory_with_only_other_groups_has_no_rule_file() {
    let sandbox = Sandbox::new().file("etc/users.yaml", "groups: [admin]\nusers: []\n");
    sandbox.run(&["check", "etc"]).exits(1).says("no file under etc is a rule file");
    sandbox.run(&["check", "etc/users.yaml"]).exits(1).says("unknown key `users`");
    let sandbox = sandbox.file("etc/empty.yaml", "groups: [{name: g}, {name: g}]");
    sandbox.run(&["check", "etc"]).exits(1).says("the group name `g` is repeated");
}

#[test]
fn test_writes_annotations_for_github() {
    let sandbox = sandbox(&plain("", DOWN)).file("bad.yaml", test_file("1m")).file("good.yaml", test_file("3m"));
    let run = |arguments: &[&str]| sandbox.run(&[&["test", "--format=github"], arguments].concat());
    run(&["bad.yaml"]).exits(1).says("::error file=bad.yaml,line=6,").says("title=down%3A a%2C b::").says("FAILED");
    assert!(!run(&["good.yaml"]).exits(0).stdout.contains("::"));

    let sandbox = sandbox.file("idle.yaml", "rule_files: [r.yaml]\ntests: [{name: ':::stop ##[a]'}]\n");
    let run = |flag| sandbox.run(&["test", "--format=github", "idle.yaml", flag]);
    run("--strict").exits(1).says("::error file=idle.yaml,line=2,");
    run("--min-coverage=100").exits(1).says("::error title=burnlatch::coverage is below");
    let output = run("--debug").exits(0).says("::warning file=idle.yaml,line=2,");
    assert_eq!((output.stdout.matches("::").count(), output.stderr.as_str()), (2, ""));
    assert!(!output.stdout.contains("##["));
}

#[test]
fn a_rule_file_with_a_mistaken_first_line_does_not_pass_unread() {
    check(&config_map(&plain("", DOWN).replace("groups:", "group:"))).exits(1).says("did you mean `groups`?");
    let bare = format!("- name: g\n  rules: [{{{DOWN}}}]\n");
    for rules in [config_map(&bare), bare] {
        sandbox(&rules).run(&["check", "--lint-fatal", "--skip-other-files", "r.yaml"]).exits(3).says("no `groups:`");
    }
}
