//! Templates that fail, and a configuration that is read from the server, against the real Alertmanager.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::common::Sandbox;
use crate::common::server::Server;
use crate::webhook::Webhook;
use serde_json::{Value, json};

const DEFINITIONS: &str = r#"{{ define "fine" }}{{ .Status }}{{ end }}{{ define "faulty" }}{{ .Nope }}{{ end }}"#;
const TEMPLATES: &str = r#"
{{ .Status }} {{ .Receiver }} {{ .ExternalURL }} {{ .NotificationReason }}
{{ .Labels.job }}
{{ .CommonLabels.team-name }}
{{ index .CommonLabels "team-name" }} {{ .CommonLabels.absent }}
{{ .CommonLabels.absent.deeper }}
{{ $labels.job }}
{{ humanize 1 }}
{{ template "fine" . }} {{ template "slack.default.title" . }} {{ template "__subject" . }}
{{ template "faulty" . }}
{{ template "undefined" . }}
{{ if false }}{{ template "undefined" . }}{{ end }}
{{ (index .Alerts.Firing 0).Labels.job }}
{{ (index .Alerts.Resolved 0).Labels.job }}
{{ (index .Alerts 1).Status }}
{{ .Alerts.Firing.Firing }}
{{ (slice .Alerts 0 1).Firing | len }}
{{ range .Alerts }}{{ .Annotations.summary }} {{ .StartsAt.Format "15:04" }} {{ .Fingerprint }}{{ end }}
{{ range .Alerts }}{{ .CommonLabels.job }}{{ end }}
{{ range .Alerts }}{{ $.CommonLabels.job }} {{ .Value }}{{ end }}
{{ range .Alerts }}{{ .StartsAt | tz "Asia/Tokyo" | date "15:04" }} {{ since .StartsAt | humanizeDuration }}{{ end }}
{{ range .Alerts }}{{ .StartsAt | tz "Nowhere/Land" }}{{ end }}
{{ range .CommonLabels.SortedPairs }}{{ .Name }}={{ .Value }}{{ end }}
{{ (.CommonLabels.Remove .GroupLabels.Names).Values | join " " | toUpper | trimSpace }}
{{ .CommonLabels.Remove "job" }}
{{ .Alerts | join "," }}
{{ list "a" "b" | join "," }}
{{ stringSlice "a" "b" | join "," }} {{ append (list 1) 2 | toJson }} {{ (dict "a" 1).a }}
{{ dict "a" }}
{{ toUpper .CommonLabels }}
{{ if gt .CommonLabels.job 1 }}x{{ end }}
{{ if gt (len .Alerts) 0 }}{{ reReplaceAll "a" "b" .CommonLabels.job | title }}{{ end }}
{{ slice .CommonAnnotations.summary 0 5 }}
{{ slice .CommonAnnotations.summary 0 50 }}
{{ urlUnescape "%zz" }}
{{ if .Status }}
"#;

/// Each template has a receiver, whose webhook gets it as its payload.
fn configuration(url: &str) -> Value {
    let (mut routes, mut receivers) = (Vec::new(), Vec::new());
    for template in TEMPLATES.trim().lines() {
        let payload = json!({"receiver": "{{ .Receiver | urlquery }}", "status": "{{ .Status }}", "text": format!("x {template}")});
        let name = format!("r{}", routes.len());
        routes.push(json!({"receiver": name, "continue": true}));
        receivers.push(json!({"name": name, "webhook_configs": [{"url": url, "payload": payload}]}));
    }
    let route = json!({"receiver": "r0", "group_by": ["alertname"], "group_wait": "0s", "group_interval": "1s", "routes": routes});
    json!({"templates": ["*.tmpl"], "route": route, "receivers": receivers})
}

fn named(receiver: &Value, status: &str) -> String {
    let place: usize = receiver.as_str().unwrap()[1..].parse().unwrap();
    format!("{status}: {}", TEMPLATES.trim().lines().nth(place).unwrap())
}

#[test]
#[ignore = "needs Alertmanager"]
fn a_notification_is_dropped_for_its_template_where_alertmanager_drops_it() {
    let webhook = Webhook::start();
    let rules = "groups: [{name: g, rules: [{alert: A, expr: up == 0, annotations: {summary: all is down}}]}]";
    let sandbox = Sandbox::new()
        .file("alertmanager.yml", configuration(&webhook.url).to_string())
        .file("own.tmpl", DEFINITIONS)
        .file("r.yaml", rules)
        .file("s.csv", "minute,job,up\n0,api,0\n1,api,1\n2,api,1\n");
    let server = Server::alertmanager(&sandbox);
    let mut alert = json!({"labels": {"alertname": "A", "job": "api"}, "annotations": {"summary": "all is down"}});
    for _ in ["firing", "resolved"] {
        ureq::post(format!("{}/api/v2/alerts", server.url))
            .content_type("application/json")
            .send(json!([alert]).to_string())
            .unwrap();
        std::thread::sleep(Duration::from_secs(4));
        alert["endsAt"] = json!(chrono::Utc::now().to_rfc3339());
    }
    let real: BTreeSet<_> =
        webhook.take().iter().map(|it| named(&it.body["receiver"], it.body["status"].as_str().unwrap())).collect();
    assert!((20..40).contains(&real.len()), "{real:#?}");

    let replayed = |place: &str| -> BTreeSet<_> {
        let report = sandbox
            .run(&["replay", "r.yaml", "--series", "s.csv", "--alertmanager", place, "--format", "json"])
            .exits(0)
            .json();
        let status = |it: &Value| if it["reason"] == "first" { "firing" } else { "resolved" };
        report["notifications"].as_array().unwrap().iter().map(|it| named(&it["receiver"], status(it))).collect()
    };
    let ours = replayed("alertmanager.yml");
    assert_eq!(ours.symmetric_difference(&real).collect::<Vec<_>>(), [""; 0]);
    // The server does not show its template files, so only what they would define is taken to work.
    assert!(replayed(&server.url).symmetric_difference(&real).all(|it| it.contains("{{ template")));
}
