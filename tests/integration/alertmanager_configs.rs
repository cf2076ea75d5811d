//! Alertmanager's configuration as people keep it, and what `check` finds in it.

use crate::common::mock::{Mock, reply};
use crate::common::{Output, Sandbox};
use base64::Engine;
use serde_json::{Value, json};

const RULES: &str = "groups: [{name: g, rules: [
    {alert: Down, expr: 'min by (namespace) (up) == 0', labels: {severity: page}, annotations: {summary: short}}]}]";
const SERIES: &str =
    "minute,namespace,up\n0,ops,0\n0,shop,0\n1,ops,0\n1,shop,0\n3,ops,1\n3,shop,1\n20,ops,1\n20,shop,1\n";
const CONFIG: &str = "route: {receiver: main, group_by: [namespace]}
receivers: [{name: main, webhook_configs: [{url: 'https://hooks.invalid/SECRET'}]}]
";
const OBJECT: &str = "apiVersion: monitoring.coreos.com/v1alpha1
kind: AlertmanagerConfig
metadata: {name: pages, namespace: ops}
spec:
  route: {receiver: pager, groupWait: 10s, matchers: [{name: severity, value: 'pa.*', matchType: '=~'}]}
  receivers: [{name: pager, webhookConfigs: [{urlSecret: {name: hook, key: url}, sendResolved: false}]}]
";

fn sandbox(config: &str) -> Sandbox {
    Sandbox::new().file("r.yaml", RULES).file("s.csv", SERIES).file("am.yml", config)
}

fn check(sandbox: &Sandbox) -> Output {
    sandbox.run(&["check", "r.yaml", "--alertmanager", "am.yml"])
}

fn report(sandbox: &Sandbox, place: &str) -> Value {
    sandbox.run(&["replay", "r.yaml", "--series", "s.csv", "--alertmanager", place, "--format", "json"]).exits(0).json()
}

/// `00:00:30 main first`
fn sent(sandbox: &Sandbox, place: &str) -> Vec<String> {
    let line = |it: &Value| {
        format!(
            "{} {} {}",
            &it["time"].as_str().unwrap()[11..19],
            it["receiver"].as_str().unwrap(),
            it["reason"].as_str().unwrap()
        )
    };
    report(sandbox, place)["notifications"].as_array().unwrap().iter().map(line).collect()
}

fn indented(text: &str) -> String {
    text.lines().map(|line| format!("    {line}\n")).collect()
}

#[test]
fn a_wrapped_configuration_gives_the_plain_ones_notifications() {
    let encoded = base64::engine::general_purpose::STANDARD.encode(CONFIG);
    let text = indented(CONFIG);
    let expected = sent(&sandbox(CONFIG), "am.yml");
    assert_eq!(expected.len(), 4);
    for wrapped in [
        format!("apiVersion: v1\nkind: Service\n---\napiVersion: v1\nkind: ConfigMap\ndata:\n  config.yml: |\n{text}"),
        format!("apiVersion: v1\nkind: Secret\nstringData:\n  alertmanager.yaml: |\n{text}"),
        format!(
            "apiVersion: v1\nkind: List\nitems: [{{apiVersion: v1, kind: Secret, data: {{alertmanager.yaml: {encoded}}}}}]"
        ),
        format!("alertmanager:\n  route: {{main: {{enabled: false}}}}\n  config:\n{text}"),
        format!("alertmanager:\n  stringConfig: |\n{text}"),
    ] {
        assert_eq!(sent(&sandbox(&wrapped), "am.yml"), expected, "{wrapped}");
    }
}

#[test]
fn an_error_in_a_wrapped_configuration_has_its_line_and_no_secret() {
    let text = indented(&CONFIG.replace("receiver: main", "receiver: mian"));
    let output = check(&sandbox(&format!("apiVersion: v1\nkind: Secret\nstringData:\n  alertmanager.yaml: |\n{text}")));
    assert!(!output.exits(1).says("am.yml:5:").stdout.contains("SECRET"));
    let twice = format!("apiVersion: v1\nkind: ConfigMap\ndata:\n  a.yml: |\n{0}  b.yml: |\n{0}", indented(CONFIG));
    check(&sandbox(&twice)).exits(1).says("there is another configuration at am.yml:5");
}

#[test]
fn objects_are_confined_to_their_namespace_and_come_before_the_main_routes() {
    let sandbox = sandbox(CONFIG)
        .file("all/main.yaml", CONFIG.replace("]}\nrec", "], routes: [{receiver: main}]}\nrec"))
        .file("all/ops.yaml", OBJECT);
    assert_eq!(
        sent(&sandbox, "all")[..3],
        ["00:00:10 ops/pages/pager first", "00:00:30 main first", "00:00:30 main first"]
    );
    assert_eq!(report(&sandbox, "all")["notifications"][0]["firing"].as_array().unwrap().len(), 1);

    let sandbox = sandbox.file("am.yml", OBJECT).file("r.yaml", RULES.replace("(namespace)", "(node)"));
    check(&sandbox).says("Down never reaches `ops/pages/pager`").says("1 warning");
    check(&sandbox.file("am.yml", OBJECT.replace(", namespace: ops", ""))).exits(1).says("metadata.namespace");
}

#[test]
fn a_running_alertmanager_gets_two_gets_and_none_of_prometheuss_credentials() {
    let silences = json!([{"id": "abc", "startsAt": "1970-01-01T00:00:00Z", "endsAt": "1970-01-01T01:00:00Z",
        "matchers": [{"name": "namespace", "value": "ops", "isRegex": false}]}]);
    let shown = CONFIG.replace("'https://hooks.invalid/SECRET'", "<secret>, newer_key: 1");
    let mock = Mock::answering(move |target| match target {
        "/api/v2/status" => reply("200 OK", &json!({"config": {"original": shown}}).to_string()),
        _ => reply("200 OK", &silences.to_string()),
    });
    let command =
        format!("BURNLATCH_BEARER_TOKEN=ours burnlatch replay r.yaml --series s.csv --alertmanager {}", mock.url());
    sandbox("").shell(&command).exits(0).says("1 firing silenced (main), by the silence abc");
    let requests = mock.requests();
    assert_eq!(requests.len(), 2);
    assert!(requests.iter().all(|it| it.starts_with("get /api/v2/") && !it.contains("authorization")), "{requests:?}");
}

fn with_title(kind: &str, title: &str) -> String {
    let address = if kind == "slack" { "api_url_file" } else { "webhook_url_file" };
    format!(
        "route: {{receiver: main}}\nreceivers: [{{name: main, {kind}_configs: [{{{address}: f,\n  username: u,\n  title: '{title}'}}]}}]\n"
    )
}

#[test]
fn a_notification_whose_template_fails_is_not_sent_except_to_slack() {
    assert_eq!(sent(&sandbox(&with_title("discord", "{{ .Labels.job }}")), "am.yml"), [""; 0]);
    assert_eq!(sent(&sandbox(&with_title("slack", "{{ .Labels.job }}")), "am.yml"), ["00:00:30 main first"]);
    let first_firing = sandbox(&with_title("discord", "{{ (index .Alerts.Firing 0).Labels.namespace }}"));
    assert_eq!(sent(&first_firing, "am.yml"), ["00:00:30 main first"]);
    check(&first_firing).says("fails when Down resolves");
    check(&sandbox(&with_title("discord", "{{ slice .CommonAnnotations.summary 0 20 }}")))
        .says("fails when Down fires");
    check(&sandbox(&with_title("discord", "{{ slice .CommonLabels.namespace 0 3 }}"))).says("0 warnings, 0 notes");
}

#[test]
fn template_files_are_read_if_they_are_there() {
    let config = with_title("discord", r#"{{ template "ours" . }} {{ template "discord.default.title" . }}"#);
    check(&sandbox(&config)).says("calls the template \"ours\", which is not defined");
    let sandbox = sandbox(&format!("{config}templates: ['t/*.tmpl']"));
    check(&sandbox).says("No template file is at t/*.tmpl").says("0 warnings");
    let sandbox = sandbox.file("t/a.tmpl", r#"{{ define "ours" }}{{ .Status | toUpper }}{{ end }}"#);
    check(&sandbox).says("0 warnings, 0 notes");
    check(&sandbox.file("t/a.tmpl", r#"{{ define "ours" }}{{ humanize 1 }}{{ end }}"#)).exits(1).says("a.tmpl:1:");
}

#[test]
fn one_empty_receiver_is_one_finding_and_a_baseline_still_knows_each_alert() {
    let rules = |count| {
        let rules: Vec<_> = (0..count).map(|it| format!("{{alert: A{it}, expr: m{it} > 1}}")).collect();
        format!("groups: [{{name: g, rules: [{}]}}]", rules.join(", "))
    };
    let sandbox = sandbox("route: {receiver: sink}\nreceivers: [{name: sink}]").file("r.yaml", rules(30));
    check(&sandbox).says("30 alerts reach only `sink`").says("1 warning");
    let command = ["check", "r.yaml", "--alertmanager", "am.yml"];
    sandbox.run(&[&command[..], &["--write-baseline", "b.json"]].concat()).exits(0);
    let sandbox = sandbox.file("r.yaml", rules(31));
    sandbox.run(&[&command[..], &["--baseline", "b.json"]].concat()).says("A30 reaches only").says("1 warning");
}

#[test]
fn a_test_can_give_alerts_without_rules() {
    let test = "alertmanager_config: am.yml
tests:
  - alerts:
      - {alertname: A, namespace: ops}
      - {labels: {alertname: B, namespace: shop}, from: 2m, until: 4m}
    notification_test:
      - {until: 1m, alertname: A, exp_notifications: [{receiver: main, at: 30s, firing: [A]}]}
      - {from: 1m, until: 9m, exp_notifications: [{at: 2m30s, firing: [B]}, {at: 7m30s, resolved: [B]}]}
";
    let output = sandbox(CONFIG).file("t.yaml", test).run(&["test", "t.yaml"]).exits(0);
    assert!(!output.stdout.contains("warning") && !output.stderr.contains("warning"));
}

#[test]
fn an_email_without_an_address_is_not_sent() {
    let config = |label: &str| {
        format!(
            "route: {{receiver: main}}\nreceivers: [{{name: main, email_configs: [{{to: '{{{{ .CommonLabels.{label} }}}}', \
             from: a@example.invalid, smarthost: '127.0.0.1:25'}}]}}]"
        )
    };
    assert_eq!(sent(&sandbox(&config("owner")), "am.yml"), [""; 0]);
    check(&sandbox(&config("owner"))).says("it gives no address");
    assert_eq!(sent(&sandbox(&config("severity")), "am.yml"), ["00:00:30 main first"]);
}

#[test]
fn a_login_without_a_scheme_is_not_printed() {
    let output = sandbox("").run(&["check", "r.yaml", "--alertmanager", "user:SECRET@127.0.0.1:9"]).exits(1);
    assert!(!format!("{}{}", output.stdout, output.stderr).contains("SECRET"), "{}", output.stderr);
}

#[test]
fn an_explanation_names_the_matcher_that_the_operator_adds() {
    let flags = ["--alertmanager", "am.yml", "--match", "namespace=\"shop\"", "--explain", "1970-01-01 00:01"];
    let arguments = [&["replay", "r.yaml", "--series", "s.csv"], &flags[..]].concat();
    sandbox(OBJECT).run(&arguments).exits(0).says("the operator adds namespace=\"ops\"");
}
