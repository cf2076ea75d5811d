//! No file is passed over in silence, misread or lost.

use std::process::{Command, Stdio};

use serde_json::json;

use crate::common::Sandbox;

const SOUND: &str = "groups:\n- name: g\n  rules:\n  - alert: A\n    expr: x > 1\n";
const BROKEN: &str = "groups:\n- name: g\n  rules:\n  - alert: A\n    expr: sum(x >\n";
const ALERTMANAGER: &str = "route: {receiver: r}\nreceivers: [{name: r}]\n";

fn folder_with(name: &str, content: impl AsRef<[u8]>) -> Sandbox {
    Sandbox::new().file("d/ok.yaml", SOUND).file(&format!("d/{name}"), content)
}

#[test]
fn a_broken_rule_file_fails_its_directory_however_it_is_named_and_laid_out() {
    let groups = r#"{"groups":[{"name":"g","rules":[{"alert":"A","expr":"sum(x >"}]}]}"#;
    for (name, text) in [
        ("flow.yaml", format!("kind: PrometheusRule\nspec: {groups}\n")),
        ("object.json", format!(r#"{{"kind":"PrometheusRule","spec":{groups}}}"#)),
        ("space.yaml", BROKEN.replace("groups:", "groups :")),
        ("shop.alerts", BROKEN.to_owned()),
        ("no-extension", BROKEN.to_owned()),
        ("unparsable.alerts", SOUND.replace("    expr", "\texpr")),
    ] {
        folder_with(name, text).run(&["check", "d"]).exits(1).says(&format!("d/{name}: invalid"));
    }
}

#[test]
fn a_misspelt_first_key_draws_a_warning() {
    let sandbox = folder_with("typo.yaml", SOUND.replace("groups", "group"));
    sandbox.run(&["check", "d", "--lint-fatal"]).exits(3).says("d/typo.yaml:1:1").says("did you mean `groups`?");
}

#[test]
fn the_summary_counts_what_was_skipped_and_a_flag_lists_it() {
    let sandbox = folder_with("README.md", format!("# Alerts\n\nFor example:\n\n```yaml\n{SOUND}```\n"))
        .file("d/logo.png", b"\x89PNG\0\xff")
        .file("d/ok.yaml.bak", SOUND)
        .file("d/.git/config", "")
        .file("d/users.yaml", "groups: [{name: wheel, members: [a]}]");
    sandbox
        .run(&["check", "d", "--lint-fatal"])
        .exits(0)
        .says("Checked 1 file: 0 errors, 0 warnings, 2 notes; skipped 5");
    sandbox.run(&["check", "d", "--list-skipped"]).says("d/users.yaml: skipped, other content");
    let report = sandbox.run(&["check", "d", "--format=json"]).json();
    let reasons: Vec<_> = report["skipped"].as_array().unwrap().iter().map(|it| it["reason"].clone()).collect();
    assert_eq!(json!(reasons), json!(["not_yaml", "other_content", "copy", "other_content", "hidden"]));
    sandbox
        .file("x.csv", "time,x\n0,2\n")
        .run(&["replay", "d", "--series=x.csv"])
        .says("1 firing")
        .says("skipped 3 files");
}

#[test]
fn templates_get_one_note_between_them() {
    let mut sandbox = folder_with("a.yaml.erb", SOUND.replace("x > 1", "x > <%= @limit %>"))
        .file("d/b.yml.j2", SOUND.replace("x > 1", "x > {{ limit }}"))
        .file("d/c.yml", format!("{{% if on %}}\n{SOUND}{{% endif %}}\n"));
    for chart in 0..20 {
        sandbox =
            sandbox.file(&format!("d/t/{chart}.yaml"), format!("{{{{- if .Values.on }}}}\n{SOUND}{{{{- end }}}}\n"));
    }
    sandbox.run(&["check", "d"]).exits(0).says("skipped 23 files with rules in a template").says("1 note;");
    sandbox.run(&["check", "d/a.yaml.erb"]).exits(1).says("an ERB template").says("1 error");
}

#[test]
fn a_mistake_in_prometheuss_own_templates_is_no_sign_of_another_language() {
    let annotated = format!("{SOUND}    annotations:\n      a: |\n        {{{{- if labels.job }}}}x{{{{- end }}}}\n");
    folder_with("a.yaml", annotated).run(&["check", "d"]).exits(1);
}

#[test]
fn groups_are_read_wherever_they_are_nested_with_their_true_positions() {
    let group = "{name: g, rules: [{alert: A, expr: up == bool 0}]}";
    for (values, position) in [
        (format!("map:\n  shop:\n    groups:\n    - {group}\n"), "4:42"),
        (format!("list:\n- name: shop\n  enabled: true\n  groups: [{group}]\n"), "4:47"),
        (format!("additionalGroups: &g [{group}]\nagain: {{groups: *g}}\n"), "1:58"),
        (format!("extra:\n- kind: PrometheusRule\n  spec: {{groups: [{group}]}}\n"), "3:54"),
        (format!("kind: HelmRelease\nspec:\n  values:\n    groups: [{group}]\n"), "4:49"),
        (format!("files:\n  a.yml: |\n    groups:\n    - {group}\n"), "4:42"),
    ] {
        let sandbox = folder_with("values.yaml", &values);
        for path in ["d", "d/values.yaml"] {
            let output = sandbox.run(&["check", path, "--lint-fatal"]).exits(3).says("values.yaml: 1 rule found");
            output.says(&format!("values.yaml:{position}"));
        }
    }
}

#[test]
fn nested_groups_compile_in_place_and_promtools_spelling_refuses_them() {
    let values = "replicas: 2\nalerts:\n  own:\n  - name: g\n    rules:\n    - alert: A\n      expr: a > 1 and b > 1\n      latch: true\n";
    let sandbox = Sandbox::new().file("values.yaml", values);
    let compiled =
        sandbox.run(&["compile", "values.yaml"]).exits(0).says("replicas: 2\nalerts:\n  own:").says("ALERTS{");
    assert!(!compiled.stdout.contains("latch:"));
    sandbox.run(&["check", "rules", "values.yaml"]).exits(1);
}

#[test]
fn a_generators_specification_is_named_with_its_command() {
    let sloth = "version: prometheus/v1\nservice: shop\nslos: [{name: a, objective: 99.9}]\n";
    let sandbox = folder_with("sloth.yaml", sloth)
        .file("d/pyrra.yaml", "apiVersion: pyrra.dev/v1alpha1\nkind: ServiceLevelObjective\nspec: {target: '99'}\n");
    sandbox.run(&["check", "d"]).exits(0).says("sloth generate -i d/sloth.yaml").says("pyrra generate");
    sandbox.run(&["check", "d/sloth.yaml"]).exits(1).says("this is a Sloth specification");
}

#[test]
fn a_test_file_is_found_by_parsing_it() {
    let case = json!({"eval_time": "1m", "alertname": "A", "exp_alerts": []});
    let test = json!({"input_series": [{"series": "x", "values": "5x3"}], "alert_rule_test": [case]});
    let sandbox = folder_with("one-line", json!({"rule_files": ["ok.yaml"], "tests": [test]}).to_string())
        .file("d/helm_test.yaml", "suite: chart\ntests:\n- it: renders\n")
        .file("d/prometheus.yml", "rule_files: [ok.yaml]\nscrape_configs: [{job_name: test}]\n");
    sandbox.run(&["test", "d"]).exits(1).says("FAILED  d/one-line").says("skipped 3 other files");
}

#[test]
fn the_word_rules_is_a_directory_beside_other_directories() {
    let sandbox = Sandbox::new().file("rules/a.yaml", BROKEN).file("alerts/b.yaml", SOUND);
    sandbox.run(&["check", "rules", "alerts"]).exits(1).says("Checked 2 files");
    sandbox.run(&["check", "rules", "alerts/b.yaml"]).exits(0).says("write `rules/`");
    assert_eq!(sandbox.run(&["check", "rules", "rules/a.yaml"]).exits(1).stderr, "");
}

#[test]
fn rules_that_are_piped_beside_alertmanagers_file_are_checked() {
    let sandbox = Sandbox::new().file("am.yml", ALERTMANAGER).file("broken.yaml", BROKEN);
    sandbox
        .shell("(sleep 1; cat broken.yaml) | burnlatch check --alertmanager am.yml")
        .exits(1)
        .says("<stdin>: invalid");
    sandbox.run(&["check", "--alertmanager=am.yml", "--lint-fatal"]).exits(0).says("no rules are checked");
    sandbox.run(&["check", "rules", "--alertmanager=am.yml", "--lint-fatal"]).exits(0).says("Checked 1 file");
}

#[test]
fn a_pipe_that_is_left_open_does_not_hang_the_check_of_alertmanagers_file() {
    let sandbox = Sandbox::new().file("am.yml", ALERTMANAGER);
    let mut command = Command::new(env!("CARGO_BIN_EXE_burnlatch"));
    command.args(["check", "--alertmanager"]).arg(sandbox.path("am.yml"));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let _open = child.stdin.take();
    assert!(child.wait().unwrap().success());
}

#[test]
fn an_empty_pipe_is_warned_of_and_never_compiled() {
    let sandbox = Sandbox::new().file("r.yaml", SOUND).file("empty.yaml", "");
    sandbox.run(&["compile", "r.yaml", "-o", "deployed.yaml"]).exits(0);
    let deployed = sandbox.read("deployed.yaml");
    for text in ["", "---\n# Source: chart\n"] {
        sandbox.pipe(text, &["check", "--lint-fatal"]).exits(3).says("the pipe was empty");
        sandbox.pipe(text, &["compile", "-", "-o", "deployed.yaml"]).exits(1).says("the pipe was empty");
    }
    sandbox.run(&["compile", "empty.yaml", "-o", "deployed.yaml"]).exits(1);
    assert_eq!(sandbox.read("deployed.yaml"), deployed);
    sandbox.pipe("kind: Service\n", &["check", "--lint-fatal"]).exits(0);
}

#[test]
fn text_that_is_not_utf8_is_refused_with_its_line() {
    let latin = |text: &str| text.chars().map(|c| c as u8).collect::<Vec<_>>();
    let sandbox = folder_with("r.yaml", latin(&format!("{SOUND}    labels: {{city: Köln}}\n")));
    sandbox
        .run(&["check", "d/r.yaml"])
        .exits(1)
        .says("d/r.yaml:6: this line is not UTF-8")
        .says("save the file as UTF-8");
    sandbox.run(&["check", "d"]).exits(1).says("d/r.yaml:6");
    for series in [
        "time,city,x\n0,Köln,1\n",
        "x{city=\"a\"} 1 0\nx{city=\"Köln\"} 1 0\n",
        "{\"metric\":\n{\"city\":\"Köln\"},\"values\":[1],\"timestamps\":[0]}",
    ] {
        sandbox.pipe(latin(series), &["query", "x", "--series=-"]).exits(1).says("<stdin>:2: this line is not UTF-8");
    }
}

#[test]
fn promtools_flags_are_taken() {
    let sandbox = Sandbox::new().file("r.yaml", SOUND).file("t.yaml", "rule_files: [r.yaml]\ntests: []\n");
    for line in [
        "--experimental test rules t.yaml",
        "test rules --no-experimental --no-debug --no-diff --no-ignore-unknown-fields t.yaml",
        "check --extended rules --no-extended --no-ignore-unknown-fields --no-lint-fatal r.yaml",
    ] {
        sandbox.shell(&format!("burnlatch {line}")).exits(0);
    }
}

#[test]
fn an_emitted_test_is_replaced_only_while_nobody_has_added_to_it() {
    let series = "x{odd=\"\u{fffe}\u{ffff}\u{85}\u{2028}\u{feff}😀\"} 2 1767225600\n# EOF\n";
    let sandbox = Sandbox::new().file("r[1].yaml", SOUND).file("s.om", series);
    let emit = ["replay", "r[1].yaml", "--series=s.om", "--emit-test=t.yaml"];
    sandbox.run(&emit).exits(0);
    sandbox.run(&["test", "--strict", "t.yaml"]).exits(0);
    sandbox.run(&emit).exits(0);

    let edited = sandbox
        .read("t.yaml")
        .replace("    alert_timeline_test:", "    notification_test: []\n    alert_timeline_test:");
    let sandbox = sandbox.file("t.yaml", &edited);
    sandbox.run(&emit).exits(2).says("would overwrite t.yaml");
    assert_eq!(sandbox.read("t.yaml"), edited);
}

#[test]
fn a_broken_rule_file_is_not_taken_for_another_kind() {
    let good = "groups:\n  - name: g\n    rules:\n      - alert: A\n        expr: up == 0\n";
    let bad = good.replace("==", "====");
    let wide: Vec<u8> = good.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let in_values = format!(
        "serverFiles:\n  alerts: |\n    {}     for: 5m\n",
        good.replace('\n', "\n    ").trim_end_matches("    ")
    );
    let files = [
        ("a.yaml", good.replace("\n  ", "\n\u{a0} ").into_bytes()),
        ("a.yaml", wide),
        (
            "a.yaml",
            format!("{bad}        annotations: {{summary: '{{{{ .Values }}}} used <% of quota %>'}}\n").into_bytes(),
        ),
        ("a.alerts", format!("<<<<<<< HEAD\n{good}=======\n{bad}>>>>>>> other\n").into_bytes()),
        ("values.yaml", in_values.into_bytes()),
    ];
    for (name, content) in files {
        let sandbox = Sandbox::new().file("d/good.yaml", good).file(&format!("d/{name}"), content);
        sandbox.run(&["check", "d"]).exits(1).says(name);
    }
}

#[test]
fn a_pipe_without_rules_replaces_no_file() {
    let sandbox = Sandbox::new().file("r.yaml", "groups: [{name: g, rules: [{alert: A, expr: x > bool 1}]}]");
    sandbox.run(&["compile", "r.yaml", "-o", "out.yaml"]).exits(0);
    sandbox.run(&["check", "r.yaml", "--write-baseline", "known.json"]).exits(0);
    let before = [sandbox.read("out.yaml"), sandbox.read("known.json")];
    for piped in ["apiVersion: v1\nkind: List\nitems: []\n", "{}", "groups:", "kind: Service\n"] {
        sandbox.pipe(piped, &["compile", "-", "-o", "out.yaml"]).exits(1);
    }
    sandbox.pipe("", &["check", "--write-baseline", "known.json"]).exits(1).says("the pipe was empty");
    assert_eq!([sandbox.read("out.yaml"), sandbox.read("known.json")], before);
    sandbox.pipe("groups: []", &["compile", "-", "-o", "out.yaml"]).exits(0);
}
