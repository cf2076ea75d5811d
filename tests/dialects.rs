//! Rules as other rulers and Kubernetes operators have them, and the YAML that lies beside them.

mod common;

use common::{Output, Sandbox};
use serde_json::{Value, json};

const OPENSHIFT: &str = "apiVersion: monitoring.openshift.io/v1\nkind: AlertingRule";
const PROMETHEUS_RULE: &str = "apiVersion: monitoring.coreos.com/v1\nkind: PrometheusRule";
const VM_RULE: &str = "apiVersion: operator.victoriametrics.com/v1beta1\nkind: VMRule";
const GOOGLE: [&str; 3] = [
    "apiVersion: monitoring.googleapis.com/v1\nkind: Rules",
    "apiVersion: monitoring.googleapis.com/v1\nkind: ClusterRules",
    "apiVersion: monitoring.googleapis.com/v1\nkind: GlobalRules",
];
const DOWN: &str = "alert: Down, expr: up == 0";
const LOGQL: &str = r#"alert: Logged, expr: 'sum(rate({app="a"} |= "error" [5m])) > 1'"#;
const GRAFANA: &str = "apiVersion: 1\ngroups:\n- {orgId: 1, name: g, folder: f, interval: 1m, rules: []}\n";
const SLO: &str = "slos: [{name: api, objective: 99%, eligible: all_total, bad: bad_total}]\n";
/// `up` is 0 from minute 3 to minute 11.
const OUTAGE: &str = "minute,up\n0,1\n1,1\n2,1\n3,0\n4,0\n5,0\n6,0\n7,0\n8,0\n9,0\n10,0\n11,1\n15,1\n20,1\n";

/// A rule file of three lines. `settings` is empty, or ends with a comma.
fn plain(settings: &str, rule: &str) -> String {
    format!("groups:\n- {{name: g, {settings} rules: [\n  {{{rule}}}]}}\n")
}

fn indented(text: &str, margin: &str) -> String {
    text.lines().map(|line| format!("{margin}{line}\n")).collect()
}

fn object(header: &str, spec: &str) -> String {
    format!("{header}\nmetadata: {{name: a}}\nspec:\n{}", indented(spec, "  "))
}

fn config_map(rules: &str) -> String {
    format!("kind: ConfigMap\ndata:\n  notes: two groups # kept\n  rules.yml: |\n{}", indented(rules, "    "))
}

/// As `kubectl` prints a value that it cannot put in a block.
fn quoted_config_map(rules: &str) -> String {
    format!("kind: ConfigMap\ndata:\n  rules.yml: {}\n", json!(rules).to_string().replace('>', "\\u003e"))
}

fn sandbox(rules: &str) -> Sandbox {
    Sandbox::new().file("r.yaml", rules).file("up.csv", OUTAGE)
}

fn check(rules: &str) -> Output {
    sandbox(rules).run(&["check", "r.yaml", "--lint-fatal"])
}

fn diagnostics(sandbox: &Sandbox, path: &str) -> Vec<Value> {
    sandbox.run(&["check", path, "--format=json"]).json()["diagnostics"].as_array().unwrap().clone()
}

/// The text that each diagnostic underlines, on its first line.
fn underlined(rules: &str) -> Vec<String> {
    let part = |found: &Value| {
        let [line, from, to] = ["line", "column", "end_column"].map(|key| found[key].as_u64().unwrap() as usize - 1);
        rules.lines().nth(line).unwrap().chars().take(to).skip(from).collect()
    };
    diagnostics(&sandbox(rules), "r.yaml").iter().map(part).collect()
}

/// Each change of state after the first evaluation, as `mm:ss state`.
fn story(sandbox: &Sandbox, arguments: &[&str]) -> Vec<String> {
    let report = sandbox.run(&[&["replay", "--series=up.csv", "--format=json"], arguments].concat()).exits(0).json();
    let changes = report["transitions"].as_array().unwrap().iter();
    let changes = changes.filter(|it| it["to"] == "firing" || it["from"] == "firing" || it["from"] == "held");
    changes.map(|it| format!("{} {}", &it["time"].as_str().unwrap()[14..19], it["to"].as_str().unwrap())).collect()
}

fn story_of(rules: &str) -> Vec<String> {
    story(&sandbox(rules), &["r.yaml"])
}

fn test_file(eval_time: &str) -> String {
    format!(
        "rule_files: [r.yaml]\ntests:\n- name: 'down: a, b'\n  input_series: [{{series: up, values: 1 1 1 0x9}}]\n  \
         alert_rule_test:\n  - {{eval_time: {eval_time}, alertname: Down, exp_alerts: [{{}}]}}\n"
    )
}

fn parsed(yaml: &str) -> Value {
    serde_yaml::from_str(yaml).unwrap()
}

fn every_wrapper(rules: &str) -> Vec<String> {
    let headers = [OPENSHIFT, PROMETHEUS_RULE, VM_RULE].into_iter().chain(GOOGLE);
    let in_list = format!("kind: List\nitems:\n-\n{}", indented(&config_map(rules), "  "));
    headers.map(|header| object(header, rules)).chain([config_map(rules), quoted_config_map(rules), in_list]).collect()
}

#[test]
fn every_command_reads_every_wrapper() {
    for wrapped in every_wrapper(&plain("", DOWN)) {
        let sandbox = sandbox(&wrapped).file("t.yaml", test_file("3m"));
        sandbox.run(&["check", ".", "--lint-fatal"]).exits(0).says("r.yaml: 1 rule found").says("Checked 1 file");
        assert_eq!(story(&sandbox, &["r.yaml"]), ["03:00 firing", "11:00 inactive"], "{wrapped}");
        sandbox.run(&["test", "t.yaml", "--strict"]).exits(0);
        sandbox.run(&["test", "t.yaml", "--strict", "--compiled"]).exits(0);
        assert!(sandbox.run(&["compile", "r.yaml"]).exits(0).stdout.ends_with(&wrapped));
    }
}

#[test]
fn a_mistake_in_a_wrapper_is_shown_where_the_file_has_it() {
    let rules = "groups:\n- name: é\n  rules:\n  - alert: A\n    expr: |\n      x{a=\"é\"} > 1\n      and rat(y[5m])\n  \
                 - {alert: B, expr: \"x{a=\\\"b\\\"} > abz(y)\", fore: 1m}\n  \
                 - {alert: C, expr: 'x{a=''b''} == bool 1'}\n";
    for wrapped in every_wrapper(rules) {
        assert_eq!(underlined(&wrapped)[..3], ["rat", "abz", "fore"], "{wrapped}");
        check(&wrapped).exits(1).says("warning[always-fires]");
    }
}

#[test]
fn broken_yaml_in_a_config_map_is_an_error_only_where_it_is_meant_as_rules() {
    let broken = config_map("groups:\n- name: g\n  rules: [{alert: A, expr: x}\n- name: h\n");
    check(&broken).exits(1).says("r.yaml:8:5").says("that starts on line 7");
    let others = ["groups: [admin\n", "groups: [admin, wheel]\n", "{\"groups\": {\"a\": 1}}\n"].map(config_map);
    check(&format!("{}---\n{}", others.join("---\n"), config_map(&plain("", DOWN)))).exits(0).says("1 rule found");
}

#[test]
fn a_comment_in_a_config_map_silences_a_lint() {
    let rules = "groups:\n- name: g\n  rules:\n  # burnlatch: ignore always-fires\n  - {alert: A, expr: x == bool 1}\n  \
                 - alert: B\n    expr: y == bool 1\n    annotations: {a: '# burnlatch: ignore always-fires'}\n";
    assert_eq!(underlined(&config_map(rules)), ["y == bool 1"]);
}

#[test]
fn compile_edits_the_rules_inside_a_config_map() {
    let rules = format!("{SLO}# why\n{}---\n{}", plain("", DOWN), plain("", "record: r, expr: 'burn(api[5m])'"));
    let rules = rules.replacen("name: g", "name: first", 1);
    let compile = |text: &str| sandbox(text).run(&["compile", "r.yaml", "--on-unknown=hold"]).exits(0).stdout;
    let alone = compile(&rules);
    for wrapped in [config_map(&rules), quoted_config_map(&rules)] {
        let compiled = compile(&wrapped);
        assert_eq!(parsed(&compiled)["data"]["rules.yml"], alone.split_once('\n').unwrap().1);
        assert_eq!(story_of(&compiled), ["03:00 firing", "11:00 inactive"]);
    }
    assert!(compile(&config_map(&format!("\n{rules}"))).contains("notes: two groups # kept\n  rules.yml: |\n"));
}

#[test]
fn a_rule_that_code_has_changed_is_written_back_into_its_config_map() {
    let source = config_map(&plain("", DOWN));
    let mut rules = burnlatch::RuleSet::parse("r.yaml", &source).unwrap();
    rules.rules_mut().next().unwrap().set_expr("up < 1").unwrap();
    assert_eq!(rules.to_yaml(), [source.replace("up == 0", "up < 1")]);
}

#[test]
fn an_object_that_cannot_take_helpers_gets_burn_inline_and_no_hold() {
    for header in GOOGLE.into_iter().chain([OPENSHIFT]) {
        let burn = object(header, &format!("{SLO}{}", plain("", "alert: A, expr: 'burn(api[5m]) > 1'")));
        let compiled = sandbox(&burn).run(&["compile", "r.yaml"]).exits(0).says("increase(bad_total[5m])").stdout;
        sandbox(&compiled).run(&["check", "rules", "r.yaml"]).exits(0).says("1 rule found").says("0 notes");
        for setting in ["on_unknown: hold", "missing_telemetry: true"] {
            let held = sandbox(&object(header, &plain("", &format!("{DOWN}, {setting}"))));
            held.run(&["compile", "r.yaml"]).exits(1).says("it needs recording rules as helpers");
            let stock = held.run(&["compile", "r.yaml", "--where-possible"]).exits(0).stdout;
            assert_eq!(parsed(&stock), parsed(&object(header, &plain("", DOWN))));
        }
    }
}

#[test]
fn an_object_has_only_the_keys_of_its_schema() {
    for (header, settings, rule) in [
        (PROMETHEUS_RULE, "concurrency: 2,", DOWN),
        (PROMETHEUS_RULE, "eval_delay: 1m,", DOWN),
        (VM_RULE, "query_offset: 1m,", DOWN),
        (OPENSHIFT, "limit: 1,", DOWN),
        (OPENSHIFT, "", "record: r, expr: x"),
        (GOOGLE[0], "", "alert: A, expr: x, keep_firing_for: 1m"),
    ] {
        check(&object(header, &plain(settings, rule))).exits(1).says("does not have it");
        let sandbox = sandbox(&object(header, &plain(settings, rule)));
        sandbox.run(&["compile", "r.yaml"]).exits(0).says("Kubernetes refuses or drops it");
    }
    let ignored = sandbox(&object(PROMETHEUS_RULE, &plain("eval_delay: 1m,", DOWN)));
    assert_eq!(story(&ignored, &["r.yaml"])[0], "03:00 firing");
    assert_eq!(story_of(&object(VM_RULE, &plain("query_offset: 2m,", DOWN)))[0], "05:00 firing");
    assert_eq!(story_of(&object(PROMETHEUS_RULE, &plain("partial_response_strategy: x,", DOWN)))[0], "03:00 firing");
    check(&object(OPENSHIFT, "groups: [{name: g, rules: []}]")).exits(1).says("needs at least one rule");
}

#[test]
fn an_object_has_the_types_of_its_schema() {
    let rule = "alert: A, expr: 0.5, for: 0, labels: {a: 1, b: true, c: no, d: 1e3, e: 1.2.3, f: 2024-01-01, g: '1'}";
    let bad = object(PROMETHEUS_RULE, &plain("partial_response_strategy: bogus, limit: '5',", rule));
    assert_eq!(underlined(&bad), ["bogus", "'5'", "0.5", "0", "1", "true", "no", "1e3"]);
    let empty =
        plain("interval: '', partial_response_strategy: WARN,", "alert: A, expr: x, for: ''}, {record: b, expr: 1");
    check(&object(PROMETHEUS_RULE, &empty)).exits(0).says("2 rules found");
    check(&empty).exits(1).says("is not a duration");
    check(&object(PROMETHEUS_RULE, &plain("", "alert: A, expr: x, keep_firing_for: ''"))).exits(1);
    check(&object(VM_RULE, &plain("", "record: b, expr: 1"))).exits(1).says("must be a string, not an integer");

    let unquoted = plain("", &format!("{DOWN}, labels: {{priority: 1}}"));
    check(&config_map(&unquoted)).exits(0);
    assert_eq!(story_of(&object(PROMETHEUS_RULE, &unquoted))[0], "03:00 firing");
    check(&sandbox(&object(PROMETHEUS_RULE, &unquoted)).run(&["compile", "r.yaml"]).stdout).exits(0);
}

const THANOS_KEYS: &str = "partial_response_strategy: warn,";
const MIMIR_KEYS: &str = "source_tenants: [a, b], evaluation_delay: 5m, align_evaluation_time_on_interval: true,";
const VMALERT_KEYS: &str = "type: prometheus, concurrency: 2, debug: true, eval_delay: 30s, eval_alignment: false, \
                            params: {nocache: ['1']}, headers: ['A: b'], notifier_headers: ['C: d'],";
const VMALERT_RULE: &str = "alert: Down, expr: up == 0, debug: true, update_entries_limit: 5";

fn files_of_other_rulers() -> [String; 4] {
    [
        plain(THANOS_KEYS, DOWN),
        format!("namespace: team\n{}", plain(MIMIR_KEYS, DOWN)),
        plain(VMALERT_KEYS, VMALERT_RULE),
        object(VM_RULE, &plain("interval: 2m, eval_offset: 1m,", VMALERT_RULE)),
    ]
}

#[test]
fn the_keys_of_other_rulers_need_no_flag_and_compile_keeps_them() {
    for rules in files_of_other_rulers() {
        check(&rules).exits(0).says("0 notes");
        let sandbox = sandbox(&rules).file("t.yaml", test_file("9m"));
        sandbox.run(&["test", "t.yaml", "--strict"]).exits(0);
        sandbox.run(&["check", "rules", "r.yaml"]).exits(1).says("promtool refuses it");

        let without_rules = |text: &str| {
            let mut file = parsed(text);
            let list = if file["spec"].is_object() { &mut file["spec"] } else { &mut file };
            let mut alert = list["groups"][0]["rules"].take().as_array_mut().unwrap().pop().unwrap();
            alert["expr"].take();
            (file, alert)
        };
        let compiled = sandbox.run(&["compile", "r.yaml", "--on-unknown=hold"]).exits(0).says("last_true").stdout;
        assert_eq!(without_rules(&compiled), without_rules(&rules));
    }
}

#[test]
fn promtools_spelling_still_takes_what_an_operator_consumes() {
    for rules in [object(PROMETHEUS_RULE, &plain(THANOS_KEYS, DOWN)), object(VM_RULE, &plain("concurrency: 2,", DOWN))]
    {
        sandbox(&rules).run(&["check", "rules", "r.yaml"]).exits(0);
    }
}

/// Settings that vmalert refuses, and what is said of each.
const REFUSED_BY_VMALERT: [(&str, &str); 9] = [
    ("eval_dealy: 1m,", "did you mean `eval_delay`?"),
    ("eval_delay: soon,", "is not a duration"),
    ("eval_offset: 1m,", "needs an `interval`"),
    ("interval: 1m, eval_offset: -2m,", "needs an `interval`"),
    ("interval: 1m, eval_offset: 1s, eval_delay: 1s,", "never both"),
    ("eval_delay: 1m, query_offset: 1m,", "no ruler takes"),
    ("type: logs,", "is not one of"),
    ("concurrency: -1,", "0 or more"),
    ("headers: [a],", "Name: value"),
];

#[test]
fn a_misspelt_key_or_a_bad_value_is_an_error() {
    let of_mimir = [("evaluation_delay: 1m, query_offset: 2m,", "they differ"), ("source_tenants: a,", "a list")];
    for (settings, message) in REFUSED_BY_VMALERT.into_iter().chain(of_mimir) {
        check(&plain(settings, DOWN)).exits(1).says(message);
    }
}

#[test]
#[ignore = "needs promtool and vmalert"]
fn promtool_and_vmalert_agree_on_the_keys() {
    for rules in files_of_other_rulers() {
        sandbox(&rules).peer("promtool", &["check", "rules", "r.yaml"]).exits(1);
    }
    let vmalert = |rules: &str| sandbox(rules).peer("vmalert", &["-dryRun", "-rule=r.yaml"]).code;
    assert_eq!(vmalert(&plain(VMALERT_KEYS, VMALERT_RULE)), 0);
    assert_eq!(vmalert(&plain("interval: '90', eval_offset: -0.5m,", "alert: A, expr: x, for: 30s1m")), 0);
    for (settings, _) in REFUSED_BY_VMALERT {
        assert_ne!(vmalert(&plain(settings, DOWN)), 0, "{settings}");
    }
}

const SHIFTS: [(&str, [&str; 2]); 7] = [
    ("evaluation_delay: 2m,", ["05:00 firing", "13:00 inactive"]),
    ("evaluation_delay: 2m, query_offset: 2m,", ["05:00 firing", "13:00 inactive"]),
    // The queries are at whole minutes.
    ("eval_delay: 30s,", ["03:30 firing", "11:30 inactive"]),
    ("eval_delay: 30s, eval_alignment: false,", ["04:00 firing", "12:00 inactive"]),
    ("interval: 5m, eval_offset: 2m,", ["07:00 firing", "12:00 inactive"]),
    ("interval: 5m, eval_offset: -1.5m,", ["03:30 firing", "13:30 inactive"]),
    // From the year 1 to 1970 is a whole number of seven minutes, and one more.
    ("interval: 7m, eval_offset: 0,", ["06:00 firing", "13:00 inactive"]),
];

#[test]
fn the_keys_that_shift_evaluation_are_honoured() {
    for (settings, expected) in SHIFTS {
        assert_eq!(story_of(&plain(settings, DOWN)), expected, "{settings}");
    }
    let loose = object(VM_RULE, &plain("interval: '30',", &format!("{DOWN}, for: 1.5m")));
    assert_eq!(story_of(&loose)[0], "04:30 firing");
}

#[test]
fn groups_of_one_interval_keep_their_own_phases() {
    let early = plain("interval: 5m, eval_offset: 4m,", DOWN).replace("groups:\n", "").replace("name: g", "name: h");
    let both = plain("interval: 5m,", "alert: Other, expr: up == 0") + &early;
    assert_eq!(story_of(&both), ["04:00 firing", "05:00 firing", "14:00 inactive", "15:00 inactive"]);
}

#[test]
fn a_reset_applies_at_the_groups_next_evaluation() {
    let rules = plain("interval: 5m, eval_offset: 2m,", &format!("{DOWN}, latch: {{until: reset}}"));
    let sandbox = sandbox(&rules).file("resets.yaml", "- {at: 16m, alertname: Down, by: me}");
    let arguments = ["r.yaml", "--resets=resets.yaml"];
    assert_eq!(story(&sandbox, &arguments), ["07:00 firing", "12:00 held", "17:00 inactive"]);
    // The last evaluation is at 17m, though the samples go on.
    let sandbox =
        sandbox.file("resets.yaml", "- {at: 16m, alertname: Down, by: me}\n- {at: 18m, alertname: Down, by: me}");
    let report = sandbox.run(&[&["replay", "--series=up.csv"], &arguments[..]].concat()).exits(0);
    assert_eq!(report.says("00:18:00Z comes after the end").stdout.matches("comes after the end").count(), 1);
}

#[test]
fn a_test_applies_a_delay_and_says_that_it_applies_no_phase() {
    for settings in ["evaluation_delay: 2m,", "eval_delay: 2m,"] {
        let sandbox = sandbox(&plain(settings, DOWN)).file("4.yaml", test_file("4m")).file("5.yaml", test_file("5m"));
        sandbox.run(&["test", "4.yaml"]).exits(1);
        sandbox.run(&["test", "5.yaml"]).exits(0);
    }
    let sandbox = sandbox(&plain("interval: 1h, eval_offset: 5m,", DOWN)).file("t.yaml", test_file("3m"));
    sandbox.run(&["test", "t.yaml"]).exits(0).says("`eval_offset` is not applied");
}

#[test]
fn a_compiled_latch_fires_as_its_source_under_each_shift() {
    let rows = (0..40).map(|minute| format!("{minute},{},{}\n", u8::from(minute < 25), u8::from(minute < 12)));
    let series = format!("minute,long,short\n{}", rows.collect::<String>());
    for (settings, _) in SHIFTS {
        let rules = plain(settings, "alert: A, expr: long > 0 and short > 0, latch: true");
        let sandbox = sandbox(&rules).file("up.csv", &series);
        sandbox.run(&["compile", "r.yaml", "-o", "stock.yaml"]).exits(0);
        let mut source = story(&sandbox, &["r.yaml"]);
        assert!(source.remove(1).ends_with("held"), "{settings}");
        assert_eq!(story(&sandbox, &["stock.yaml"]), source, "{settings}");
    }
}

#[test]
fn a_setting_that_chooses_the_series_is_never_ignored_in_silence() {
    for (rules, note) in [
        (plain("source_tenants: [a],", DOWN), "`source_tenants` is not applied"),
        (plain("tenant: '1',", DOWN), "`tenant` is not applied"),
        (plain("params: {extra_label: [a=b]},", DOWN), "`params` is not applied"),
        (object(GOOGLE[0], &plain("", DOWN)), "the scope of a `Rules` object is not applied"),
    ] {
        let sandbox = sandbox(&rules).file("t.yaml", test_file("3m"));
        sandbox.run(&["replay", "r.yaml", "--series=up.csv"]).exits(0).says(note);
        sandbox.run(&["query", "up", "--rules=r.yaml", "--series=up.csv"]).exits(0).says(note);
        sandbox.run(&["test", "t.yaml", "--strict"]).exits(0).says(note);
        assert_eq!(burnlatch::RuleSet::parse("r.yaml", &rules).unwrap().warnings()[0].message(), note);
    }
}

#[test]
fn compile_records_no_window_and_warns_of_a_hold_where_reads_are_filtered() {
    for (settings, key) in
        [("source_tenants: [a],", "source_tenants"), ("params: {extra_label: [a=b]},", "extra_label")]
    {
        let sandbox = sandbox(&format!("{SLO}{}", plain(settings, "alert: A, expr: 'burn(api[5m]) > 1'")));
        let stateless = sandbox.run(&["compile", "r.yaml"]).exits(0);
        assert!(stateless.stderr.is_empty() && !stateless.stdout.contains("record:"));
        sandbox.run(&["compile", "r.yaml", "--on-unknown=hold"]).exits(0).says(&format!("which `{key}` may hide"));
    }
}

#[test]
fn compile_keeps_mimirs_namespaces_apart_and_wraps_no_key_that_kubernetes_would_drop() {
    let rules = format!("namespace: a\n{0}---\nnamespace: b\n{0}", plain("", DOWN));
    assert!(sandbox(&rules).run(&["compile", "r.yaml"]).exits(0).stdout.ends_with(&rules));
    let wrap = |settings| sandbox(&plain(settings, DOWN)).run(&["compile", "r.yaml", "--as=prometheus-rule"]);
    wrap("eval_delay: 1m,").exits(1).says("a `PrometheusRule` has no `eval_delay`");
    check(&wrap(THANOS_KEYS).exits(0).stdout).exits(0);
}

#[test]
fn promtools_spelling_says_when_a_file_needs_compiling() {
    let run =
        |rules: &str| sandbox(rules).run(&["check", "rules", "--query.lookback-delta=1m", "--lint-fatal", "r.yaml"]);
    run(&plain("", &format!("{DOWN}, latch: false"))).exits(0).says("needs compiling").says("it has `latch`");
    run(&format!("{SLO}{}", plain("", DOWN))).exits(0).says("it has `slos`");
    run(&plain("", DOWN)).exits(0).says("0 notes");
}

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
        sandbox.pipe(text, &["check", "--lint-fatal"]).exits(0);
    }
    check(&object("kind: Unheard", &plain("", DOWN))).exits(3).says("skipped rules that are in no rule file");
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
    let hooks = parsed(include_str!("../.pre-commit-hooks.yaml"));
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
    hook(&plain("", DOWN)).exits(0).says("r.yaml: 1 rule found").says("a Helm template").says("0 warnings, 2 notes");
    hook(&plain("", "alert: A, expr: x == bool 1")).exits(3);
    for slip in [("groups", "group"), ("rules", "rulez"), ("]}", "")] {
        hook(&plain("", DOWN).replace(slip.0, slip.1)).exits(1).says("r.yaml: invalid");
    }
}

#[test]
fn a_directory_with_only_other_groups_has_no_rule_file() {
    let sandbox = Sandbox::new().file("etc/users.yaml", "groups: [admin]\nusers: []\n");
    sandbox.run(&["check", "etc"]).exits(1).says("no YAML file under etc is a rule file");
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
