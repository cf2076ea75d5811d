//! The keys of Thanos, Mimir and vmalert.

use super::{
    DOWN, GOOGLE, PROMETHEUS_RULE, SLO, VM_RULE, check, object, parsed, plain, sandbox, story, story_of, test_file,
};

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
            let rules = list["groups"][0]["rules"].take();
            let mut alert = rules.as_array().unwrap().iter().rfind(|rule| rule["alert"].is_string()).unwrap().clone();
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
