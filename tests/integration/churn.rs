//! Series that come and go, in numbers for which the evaluator takes its shortcuts.

use crate::common::Sandbox;
use fastrand::Rng;
use serde_json::Value;

/// Each pod lives for a few minutes, and one version follows another.
fn rollouts(pods: usize, random: &mut Rng) -> String {
    let mut lines = String::new();
    for pod in 0..pods {
        for minute in pod..pod + random.usize(1..12) {
            lines += &format!("cpu{{ns=\"a\",pod=\"p{pod}\"}} {} {}\n", random.u8(..9), minute * 60);
        }
    }
    for born in (0..pods).step_by(4) {
        for minute in born..=born + 4 {
            let value = if minute == born + 4 { "stale" } else { "1" };
            lines += &format!("info{{ns=\"a\",version=\"v{born}\"}} {value} {}\n", minute * 60);
        }
    }
    lines + "# EOF\n"
}

fn sandbox(rules: &str, series: &str) -> Sandbox {
    Sandbox::new().file("r.yaml", format!("groups: [{{name: g, rules: [{rules}]}}]")).file("s.om", series)
}

fn replay(sandbox: &Sandbox) -> Value {
    sandbox.run(&["replay", "r.yaml", "--series", "s.om", "--format", "json"]).exits(0).json()
}

/// When each pod's alert starts or stops firing.
fn firings(report: &Value, alert: &str) -> Vec<String> {
    let mut found = Vec::new();
    for it in report["transitions"].as_array().unwrap() {
        if it["alert"] == alert && (it["from"] == "firing" || it["to"] == "firing") {
            found.push(format!("{} {} {}", it["time"], it["labels"]["pod"], it["to"] == "firing"));
        }
    }
    found.sort();
    found
}

#[test]
fn a_large_join_finds_every_pair_that_is_alive_together() {
    let series = rollouts(120, &mut Rng::with_seed(1));
    for pods in [
        "cpu > 4",
        "cpu offset 30m > 4",
        "max_over_time(cpu[25m]) > 7",
        "max_over_time((cpu > 7)[25m:2m] offset 9m)",
        "cpu @ 600 > 1",
        "topk(2, max by (ns, pod) (cpu))",
        "cpu > 7 or cpu offset 40m > 7",
        "timestamp(cpu) unless cpu < 7",
        r#"count_values by (ns, pod) ("v", cpu > 7)"#,
    ] {
        // Copying the version changes nothing about when a pod has one.
        let rules = format!(
            "{{alert: Joined, expr: 'count by (pod) (({pods}) * on (ns) group_left (version) info)'}}, \
             {{alert: Mirrored, expr: 'count by (pod) (info * on (ns) group_right (version) ({pods}))'}}, \
             {{alert: Plain, expr: 'count by (pod) (({pods}) and on (ns) info)'}}"
        );
        let report = replay(&sandbox(&rules, &series));
        let expected = firings(&report, "Plain");
        assert!(expected.len() > 4, "{pods}");
        assert_eq!(firings(&report, "Joined"), expected, "{pods}");
        assert_eq!(firings(&report, "Mirrored"), expected, "{pods}");
    }
}

#[test]
fn a_large_join_has_no_instances_for_pairs_that_never_met() {
    let rules = "{alert: A, expr: '(cpu > 4) * on (ns) group_left (version) info'}";
    let report = replay(&sandbox(rules, &rollouts(200, &mut Rng::with_seed(2))));
    let instances = report["alerts"][0]["instances"].as_array().unwrap().len();
    assert!((200..1200).contains(&instances), "{instances}");
}

#[test]
fn two_rules_that_write_one_series_leave_each_others_samples() {
    let mut random = Rng::with_seed(3);
    let lines: String = (0..5000).map(|minute| format!("x {} {}\n", random.u8(1..100), minute * 60)).collect();
    let rules = "groups:
- {name: minutes, rules: [{record: r, expr: x}]}
- {name: between, query_offset: 30s, rules: [{record: r, expr: x * 1000}]}
";
    let sandbox = Sandbox::new().file("r.yaml", rules).file("s.om", lines + "# EOF\n");
    let query = "sum_over_time(r[4000m]) - sum_over_time(x[4000m]) - 1000 * sum_over_time(x[4000m] offset 30s)";
    let arguments = ["query", query, "--rules", "r.yaml", "--series", "s.om", "--at", "4500m", "--format", "json"];
    let output = sandbox.run(&arguments).exits(0);
    assert!(output.stdout.contains(r#""value": 0"#), "{}", output.stdout);
}

#[test]
fn a_forgotten_pod_stays_inactive_through_later_blocks() {
    let rules = "{alert: A, expr: cpu > 100, missing_telemetry: {for: 0s, remember: 10m}}";
    let report = replay(&sandbox(rules, &rollouts(400, &mut Rng::with_seed(4))));
    let of_pod = |it: &&Value| it["alert"] == "AMissingTelemetry" && it["labels"]["pod"] == "p70";
    let states: Vec<_> = report["transitions"].as_array().unwrap().iter().filter(of_pod).map(|it| &it["to"]).collect();
    assert_eq!(states, ["inactive", "firing", "inactive"]);
}

#[test]
fn a_rule_that_reads_its_own_output_fires_among_many_pods_as_among_few() {
    let mut random = Rng::with_seed(3);
    // Some pods come back long after they have gone, and write to their old series again.
    let lines_of = |pod: usize| {
        let lives = [pod / 2, pod / 2 + 300].into_iter().take(if pod.is_multiple_of(5) { 2 } else { 1 });
        let minutes = lives.flat_map(|born| born..born + 12);
        minutes.map(|minute| format!("cpu{{pod=\"p{pod}\"}} {} {}\n", random.u8(..9), minute * 60)).collect()
    };
    let pods: Vec<String> = (0..1100).map(lines_of).collect();
    let rules = r#"{record: seen, expr: 'cpu > 7 or (seen and on (pod) cpu > 1)'},
        {alert: A, expr: 'seen or (cpu > 0 and on (pod) max_over_time(ALERTS{alertname="A"}[3m]))', for: 1m}"#;
    let of = |pods: &[String]| {
        firings(&replay(&sandbox(rules, &format!("edge 1 0\nedge 1 60000\n{}# EOF\n", pods.concat()))), "A")
    };
    let mut in_parts: Vec<_> = pods.chunks(275).flat_map(of).collect();
    in_parts.sort();
    assert!(in_parts.len() > 500, "{}", in_parts.len());
    assert_eq!(of(&pods), in_parts);
}
