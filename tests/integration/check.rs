use crate::common::corpus::Corpus;
use crate::common::{Sandbox, burnlatch, in_repository};
use serde_json::{Value, json};

const ALWAYS_FIRES: &str =
    "groups:\n- name: g\n  rules:\n  - alert: Down\n    expr: |\n      up\n      and up == bool 0\n";

fn with_rules(text: &str) -> Sandbox {
    Sandbox::new().file("a.yaml", text)
}

fn diagnostics(text: &str) -> Vec<Value> {
    with_rules(text).run(&["check", "a.yaml", "--format=json"]).json()["diagnostics"].as_array().unwrap().clone()
}

#[test]
fn the_exit_status_follows_the_worst_level() {
    let sandbox = with_rules(ALWAYS_FIRES)
        .file("note.yaml", "groups: [{name: g, rules: [{alert: A, expr: 'x{le=\"1\"} > 0'}]}]")
        .file("bad.yaml", "groups: [{name: g, rules: [{alert: A, expr: 'x >'}]}]");
    sandbox.run(&["check", "a.yaml"]).exits(0).says("warning[always-fires]");
    sandbox.run(&["check", "a.yaml", "--lint-fatal"]).exits(3);
    sandbox.run(&["check", "note.yaml", "--lint-fatal"]).exits(0).says("note[integer-bucket]");
    sandbox
        .run(&["check", "bad.yaml", "a.yaml", "--lint-fatal"])
        .exits(1)
        .says("bad.yaml: invalid")
        .says("always-fires");
    sandbox.run(&["check", "missing.yaml"]).exits(1).says("cannot read missing.yaml");
}

#[test]
fn the_spelling_and_the_lint_flag_choose_the_lints() {
    let sandbox = with_rules(ALWAYS_FIRES);
    sandbox.run(&["check", "rules", "--lint-fatal", "a.yaml"]).exits(0);
    sandbox.run(&["check", "rules", "--lint-fatal", "--lint=all", "a.yaml"]).exits(0);
    sandbox.run(&["check", "rules", "--lint-fatal", "--lint=always-fires", "a.yaml"]).exits(3);
    sandbox.run(&["check", "--lint-fatal", "--lint=none", "a.yaml"]).exits(0);
    sandbox.run(&["check", "--lint-fatal", "--lint=rate-of-sum,always-fires", "a.yaml"]).exits(3);
    sandbox.run(&["check", "--lint=always-fire", "a.yaml"]).exits(2).says("did you mean `always-fires`?");
    sandbox.run(&["check", "--explain", "always-fires"]).exits(0).says("expr: up == bool 0");
}

#[test]
fn directories_and_kubernetes_streams_are_read() {
    let sandbox = Sandbox::new().file("rules/deep/a.yml", ALWAYS_FIRES).file("rules/values.yaml", "replicas: 1");
    sandbox.run(&["check", "rules"]).exits(0).says("Checked 1 file: 0 errors, 1 warning");
    let stream = format!("kind: Service\n---\nkind: PrometheusRule\nspec:\n  {}", ALWAYS_FIRES.replace('\n', "\n  "));
    sandbox.pipe(stream.clone(), &["check", "rules"]).exits(0).says("<stdin>: 1 rule found");
    sandbox.pipe(stream, &["check"]).exits(0).says("<stdin>:11:13");
}

#[test]
fn links_in_a_directory_are_followed_unless_they_loop() {
    let sandbox = Sandbox::new().file("rules/deep/a.yml", ALWAYS_FIRES).file("rules/.hidden/a.yml", "groups: 1");
    let sandbox = sandbox.file("elsewhere/b.yml", "groups: []");
    let links =
        "cd rules; ln -s . self; ln -s .. deep/up; ln -s ../elsewhere more; ln -s gone notes; ln -s gone .#a.yml";
    sandbox.shell(&format!("{links}; burnlatch check .")).exits(0).says("Checked 2 files");
    sandbox.shell("ln -s gone rules/c.yml; burnlatch check rules").exits(1).says("cannot read rules/c.yml");
}

#[test]
fn experimental_syntax_and_unknown_fields_need_their_flags() {
    let sandbox = with_rules("groups: [{name: g, rules: [{record: r, expr: 'mad_over_time(x[5m])', team: a}]}]");
    let (feature, fields) = ("--enable-feature=promql-experimental-functions", "--ignore-unknown-fields");
    sandbox.run(&["check", "a.yaml", feature]).exits(1);
    sandbox.run(&["check", "a.yaml", fields]).exits(1);
    sandbox.run(&["check", "a.yaml", feature, fields]).exits(0);
}

#[test]
fn machine_formats_give_the_place_and_escape_the_file_name() {
    let sandbox = Sandbox::new().file("a, 1%.yaml", ALWAYS_FIRES);
    let run = |format| sandbox.run(&["check", "a, 1%.yaml", "--format", format]).exits(0);
    let found = &run("json").json()["diagnostics"][0];
    assert_eq!(json!([found["lint"], found["line"], found["column"]]), json!(["always-fires", 7, 11]));
    run("github")
        .says("::warning file=a%2C 1%25.yaml,line=7,endLine=7,col=11,endColumn=23,title=always-fires::")
        .says("%0Ahelp");
    let place = &run("sarif").json()["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"]["uri"], "a%2C%201%25.yaml");
    assert_eq!(place["region"], json!({"startLine": 7, "startColumn": 11, "endLine": 7, "endColumn": 23}));
}

#[test]
fn a_comment_silences_one_rule_or_the_file() {
    let rules = r##"groups:
- name: g
  rules:
  - alert: Loud
    expr: up == bool 0
    annotations: {note: "# burnlatch: ignore always-fires"}
  # burnlatch: ignore rate-of-sum, always-fires -- meant
  - alert: Above
    expr: up == bool 0
  - alert: Beside # burnlatch: ignore always-fires
    expr: up == bool 0
  - alert: Below
    expr: up == bool 0
    # burnlatch: ignore always-fires
  - alert: LoudToo
    expr: up == bool 0
"##;
    assert_eq!(diagnostics(rules).iter().map(|found| &found["line"]).collect::<Vec<_>>(), [5, 16]);
    assert!(diagnostics(&format!("# burnlatch: ignore-file always-fires\n{rules}")).is_empty());
    assert_eq!(
        diagnostics("# burnlatch: ignore-file always-fire\ngroups: []")[0]["help"],
        "did you mean `always-fires`?"
    );
}

#[test]
fn describe_follows_recording_rules_across_files() {
    let record =
        |name, window| format!("{{record: {name}, expr: '1 - sum(rate(ok[{window}])) / sum(rate(all[{window}]))'}}");
    let sandbox = with_rules(&format!(
        "groups: [{{name: g, rules: [{}, {}]}}]",
        record("slow", "1h"),
        record("quick", "5m")
    ))
    .file(
        "b.yaml",
        "groups: [{name: g, rules: [{alert: A, for: 2m, expr: quick > 14.4 * 0.001 and slow > 14.4 * (1 - 0.999)}]}]",
    );
    let window = |seconds| json!({"window": seconds, "factor": 14.4, "budget": 0.001, "error_ratio": 0.0144});
    assert_eq!(
        sandbox.run(&["check", ".", "--describe", "--format=json"]).json()["burn_alerts"][0]["arms"],
        json!([{"windows": [window(3600), window(300)], "budget_spent": 0.02, "reachable": true,
                "detects_after": 172, "clears_after": 296, "clears_latched_after": 3548}])
    );
    sandbox.run(&["check", ".", "--describe"]).says("1h at 14.4x and 5m at 14.4x").says("2% of 30d (assumed)");
}

#[test]
#[ignore = "needs promtool and the corpus"]
fn stock_files_are_accepted_and_rejected_as_by_promtool() {
    let Some(corpus) = Corpus::find() else { return };
    let sandbox = Sandbox::new();
    for (folder, count) in [("corpus/rules/rulefmt", 17), ("corpus/promtool", 28)] {
        let paths: Vec<_> =
            std::fs::read_dir(corpus.path(folder)).unwrap().map(|entry| entry.unwrap().path()).collect();
        assert_eq!(paths.len(), count, "{folder}");
        for path in paths {
            let arguments = ["check", "rules", "--lint-fatal", path.to_str().unwrap()];
            assert_eq!(sandbox.run(&arguments).code, sandbox.peer("promtool", &arguments).code, "{path:?}");
        }
    }
}

#[test]
#[ignore = "needs the corpus"]
fn describe_recognises_the_burn_alerts_of_the_corpus() {
    let Some(corpus) = Corpus::find() else { return };
    for (folder, count) in
        [("rules/sloth", 44), ("rules/kube-prometheus", 4), ("rules/rhobs", 64), ("suites/Azure+ARO-HCP", 12)]
    {
        let report =
            burnlatch(&["check", &corpus.path(&format!("corpus/{folder}")), "--describe", "--format=json"]).json();
        assert_eq!(report["burn_alerts"].as_array().unwrap().len(), count, "{folder}");
    }
}

#[test]
fn text_copied_from_a_page_is_refused_with_its_cause() {
    let check = |text: &str| Sandbox::new().file("r.yaml", text).run(&["check", "r.yaml"]).exits(1);
    let rule = |expr: &str| format!("groups:\n- name: g\n  rules:\n  - alert: A\n    expr: {expr}\n");
    check(&rule("up").replace("alert: ", "alert:\u{a0}")).says("line 4 has a no-break space (U+00A0) at column 11");
    check(&rule("up{job=“a”}")).says("a curly quote");
    check(&rule("up").replace("  rules", "\trules")).says("not tabs");
    check(&format!("```yaml\n{}```\n", rule("up"))).says("Markdown fence");
}

#[test]
fn known_faults_draw_their_warning() {
    for (name, lint) in [
        ("lints/template", "broken-template"),
        ("lints/unrecorded", "unrecorded-metric"),
        ("lints/office-hours", "latch-cannot-clear"),
        ("report/kept-nan", "nan-in-window"),
    ] {
        let path = in_repository(&format!("testdata/faults/{name}.yaml"));
        burnlatch(&["check", &path, "--lint-fatal"]).exits(3).says(&format!("warning[{lint}]")).says("1 warning");
    }
}

#[test]
fn sound_look_alikes_of_faults_draw_no_warning() {
    for name in ["percent", "filtered-average", "disjoint"] {
        burnlatch(&["check", &format!("testdata/faults/lints/{name}.yaml"), "--lint-fatal"]).exits(0);
    }
}

#[test]
fn a_fix_that_an_anchor_would_spread_is_left_and_the_others_are_made() {
    let sandbox = with_rules(
        "groups:\n- name: g\n  rules:\n  - {alert: A, expr: &e 'x{a=~\"b\"} > 0', labels: {q: *e}}\n  - {alert: B, expr: 'y{a=~\"b\"} > 0'}\n",
    );
    sandbox.run(&["check", "a.yaml", "--diff"]).exits(0).says("not fixed").says("YAML anchor");
    sandbox.run(&["check", "a.yaml", "--fix"]).exits(0).says("fixed 1 finding").says("--fix leaves this");
    let text = sandbox.read("a.yaml");
    assert!(text.contains("x{a=~") && text.contains("y{a=\""), "{text}");
}

#[test]
fn what_a_record_can_hold_is_known_to_its_readers() {
    let lints = |record: &str, alert: &str| {
        let found = diagnostics(&format!(
            "groups: [{{name: g, rules: [{{record: r, expr: '{record}'}}, {{alert: A, expr: '{alert}'}}]}}]"
        ));
        found.iter().map(|it| it["lint"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(lints("count(x)", "r < 1"), ["impossible-comparison"]);
    assert_eq!(lints("100 * rate(ok_total[5m]) / rate(all_total[5m])", "r < 0.95"), ["percent-for-ratio"]);
    assert_eq!(lints("sum(x)", r#"r{pod="a"} > 1"#), ["impossible-selector"]);
    assert_eq!(lints("rate(a[30d]) / rate(b[30d])", "r / (rate(c[3d]) / rate(b[3d])) < 3"), [""; 0]);
}
