//! Go's times, durations and case mapping in templates. Each expected text is what promtool gives.

use crate::common::Sandbox;
use serde_json::json;

/// Comes before each case. `$t` is half a second before February 2024.
const VARIABLES: &str = "{{ $t := toTime 1706745599.5 }}{{ $d := (toTime 0).Sub (toTime 5400.5) }}";

/// The arguments of `println`, and the line that it gives.
type Cases = &'static [(&'static str, &'static str)];

const TIMES: Cases = &[
    ("$t", "2024-01-31 23:59:59.5 +0000 UTC"),
    ("$t.Year $t.YearDay $t.Month $t.Day $t.Weekday", "2024 31 January 31 Wednesday"),
    ("$t.Hour $t.Minute $t.Second $t.Nanosecond", "23 59 59 500000000"),
    ("$t.Unix $t.UnixMilli $t.UnixMicro $t.UnixNano", "1706745599 1706745599500 1706745599500000 1706745599500000000"),
    ("$t.UTC $t.Location $t.IsDST $t.IsZero", "2024-01-31 23:59:59.5 +0000 UTC UTC false false"),
    ("($t.In $t.Location).String", "2024-01-31 23:59:59.5 +0000 UTC"),
    ("$t.GoString", "time.Date(2024, time.January, 31, 23, 59, 59, 500000000, time.UTC)"),
    ("($t.AddDate 0 1 0) ($t.AddDate -1 -14 45).YearDay", "2024-03-02 23:59:59.5 +0000 UTC 15"),
    ("((toTime 0).AddDate -1969 0 0).IsZero", "true"),
    ("($t.Add 3.6e12) ($t.Add -1).Nanosecond", "2024-02-01 00:59:59.5 +0000 UTC 499999999"),
    ("($t.Round 1e9) ($t.Truncate 0).Nanosecond", "2024-02-01 00:00:00 +0000 UTC 500000000"),
    ("($t.Truncate 6048e11)", "2024-01-29 00:00:00 +0000 UTC"),
    ("($t.Before $t) ($t.After (toTime 0)) ($t.Equal $t) ((toTime 0).Compare $t)", "false true true -1"),
    ("(eq $t $t) (eq (toTime 0) (toTime 0)) (eq $t.UTC $t.UTC)", "true false true"),
    ("(eq $t.Month 1) (lt $t.Weekday 5) (not (toTime 300000).Weekday)", "true true true"),
    (r#"(printf "%02d %s %.3s %d" $t.Month $t.Month $t.Weekday $t.Weekday)"#, "01 January Wed 3"),
    (r#"(printf "%T %T %s" $t $t.UTC $t.Unix)"#, "*time.Time time.Time %!s(int64=1706745599)"),
];

const LAYOUTS: Cases = &[
    (r#"($t.Format "2006-01-02T15:04:05.999999999Z07:00")"#, "2024-01-31T23:59:59.5Z"),
    (r#"($t.Format "Monday, January _2 06 3:4:5pm PM MST")"#, "Wednesday, January 31 24 11:59:59pm PM UTC"),
    (r#"($t.Format "002 __2 _2006 1/2 03")"#, "031  31 _2024 1/31 11"),
    (r#"($t.Format ".0 ,000000 .99 .0000000000 .001")"#, ".5 ,500000 .5 .500000000 .001"),
    (r#"($t.Format "-07 -0700 -07:00:00 Z07 Z070000")"#, "+00 +0000 +00:00:00 Z Z"),
    (r#"($t.Format "Month Janet Mon. Jan! 100%")"#, "Month Janet Wed. Jan! 100%"),
    (r#"((toTime 0).Format "5.999 5.000")"#, "0 0.000"),
    (r#"(((toTime 0).AddDate -2000 0 0).Format "2006 06")"#, "-0030 30"),
    (r#"(($t.AddDate 9000 0 0).Format "2006")"#, "11024"),
];

const DURATIONS: Cases = &[
    ("$d $d.Abs $d.String", "-1h30m0.5s 1h30m0.5s -1h30m0.5s"),
    ("$d.Hours $d.Minutes $d.Seconds", "-1.500138888888889 -90.00833333333334 -5400.5"),
    ("$d.Milliseconds $d.Microseconds $d.Nanoseconds", "-5400500 -5400500000 -5400500000000"),
    ("($d.Round 1e9) ($d.Truncate 1e9) ($d.Round -1) ($d.Round 36e11)", "-1h30m1s -1h30m0s -1h30m0.5s -2h0m0s"),
    ("($t.Add $d)", "2024-01-31 22:29:59 +0000 UTC"),
    (
        "((toTime 9e9).Sub (toTime -9e9)) ((toTime -9e9).Sub (toTime 9e9)).Abs",
        "2562047h47m16.854775807s 2562047h47m16.854775807s",
    ),
    ("(($t.Add 1500).Sub $t) ($t.Sub $t)", "1.5µs 0s"),
    ("(lt $d 0) (gt $d.Abs $d) (humanizeDuration $d)", "true true -1h 30m 0s"),
    (
        r#"(printf "%d %s %q %f" $d $d $d $d)"#,
        r#"-5400500000000 -1h30m0.5s "-1h30m0.5s" %!f(time.Duration=-5400500000000)"#,
    ),
];

const CASES: Cases = &[
    (r#"(toUpper "straße ﬁ ǆ ᾳ ŉ é")"#, "STRAßE ﬁ Ǆ ᾼ ŉ É"),
    (r#"(toLower "İSTANBUL ΟΔΟΣ ẞ")"#, "istanbul οδοσ ß"),
    (r#"(title "ßa ﬁn ǆa Ǆa ᾳ ᾲ ŉ ანა")"#, "Ssa Fin ǅa ǅa ᾼ Ὰ\u{345} ʼN ანა"),
    (r#"(title "it's a.b a..b a:b a-b a_b 1st a1b éa")"#, "It's A.b A..B A:b A-B A_b 1St A1b Éa"),
    (r#"(title "a中b aאb a\u00adb")"#, "A中B Aאb A\u{ad}b"),
];

const FAILURES: [&str; 9] = [
    "$t.ISOWeek",
    "$t.Format",
    "$t.Add $value",
    "$t.Add 1.5",
    "$t.Add (parseDuration `1h`)",
    "$t.AddDate 0 0 $t.Unix",
    "$t.Before 0",
    "lt $t $t",
    "eq $t.Month `January`",
];

/// A stock test, `t.yaml`, of every case.
fn stock_test() -> Sandbox {
    let mut rules = Vec::new();
    let mut alert_tests = Vec::new();
    for (arguments, line) in [TIMES, LAYOUTS, DURATIONS, CASES].concat() {
        let template = format!("{VARIABLES}{{{{ println {arguments} }}}}");
        rules.push(json!({"alert": arguments, "expr": "vector(1)", "annotations": {"text": template}}));
        let expected = json!({"exp_annotations": {"text": format!("{line}\n")}});
        alert_tests.push(json!({"alertname": arguments, "eval_time": "0m", "exp_alerts": [expected]}));
    }
    for action in FAILURES {
        let template = format!("{VARIABLES}{{{{ {action} }}}}");
        rules.push(json!({"alert": action, "expr": "vector(1)", "labels": {"text": template}}));
    }
    let failed = json!({
        "expr": r#"count(ALERTS{text=~"<error expanding template.*"})"#,
        "eval_time": "0m",
        "exp_samples": [{"labels": "{}", "value": FAILURES.len()}],
    });
    let test = json!({"alert_rule_test": alert_tests, "promql_expr_test": [failed]});
    Sandbox::new()
        .file("r.yaml", json!({"groups": [{"name": "g", "rules": rules}]}).to_string())
        .file("t.yaml", json!({"rule_files": ["r.yaml"], "tests": [test]}).to_string())
}

#[test]
fn times_durations_and_letters_are_as_in_go() {
    stock_test().run(&["test", "t.yaml"]).exits(0);
}

#[test]
#[ignore = "needs promtool"]
fn promtool_agrees() {
    stock_test().peer("promtool", &["test", "rules", "t.yaml"]).exits(0);
}
