//! No error quotes a part of a secret, whichever flag its file was given to.

use crate::common::Sandbox;

const RULES: &str = "groups: [{name: g, rules: [{alert: A, expr: x > 1}]}]";

fn with_basic_auth(entries: &str) -> String {
    let receiver = "receivers:\n- name: p\n  pagerduty_configs:\n  - routing_key: k\n    http_config:\n";
    format!("route: {{receiver: p}}\n{receiver}      basic_auth: {entries}\n")
}

#[test]
fn no_reader_quotes_a_secret() {
    let files = [
        with_basic_auth("{username: u, password:ab`hunter}"),
        with_basic_auth("{username: u, password:a`hunter`b}"),
        with_basic_auth("{username: u, password: ab,hunter}"),
        with_basic_auth("{username: u, password: *hunter}"),
        with_basic_auth("\n        password: \"hunter"),
        r#"{"route": {"receiver": "q"}, "receivers": [{"name": "p", "pagerduty_configs": [{"routing_key": "hunter"}]}]}"#.into(),
        "apiVersion: v1\nkind: Secret\ndata: {a: [hunter}\n".into(),
        "API_TOKEN=hunter\nOTHER=1\n".into(),
        "# prod token\nhunter42x\n".into(),
        "[default]\naws_secret_access_key = hunter\n".into(),
        "machine prom login u password hunter\n".into(),
        "DB_PASS=hunter\nX=1\n".into(),
        r#"{"auths":{"r":{"auth":"hunter"}}}"#.into(),
        "url: https://hooks.chat.example/services/T0/hunter\n".into(),
        "user,password\nadmin,hunter\n".into(),
        "glsa_hunter_4f2a9c\n".into(),
        "start,end\nhttps://user:hunter@host,1\n".into(),
    ];
    let replay = "replay r.yaml --series x.csv";
    let commands = [
        "check".to_owned(),
        "check r.yaml --alertmanager".to_owned(),
        "check r.yaml --config".to_owned(),
        "check r.yaml --baseline".to_owned(),
        "test".to_owned(),
        "compile r.yaml --check".to_owned(),
        "query x --series".to_owned(),
        format!("{replay} --resets"),
        format!("{replay} --incidents"),
        format!("{replay} --alertmanager am.yml --silences"),
    ];
    for file in files {
        let sandbox = Sandbox::new().file("secret", &file).file("r.yaml", RULES).file("x.csv", "time,x\n0,2\n");
        let sandbox = sandbox.file("am.yml", "route: {receiver: r}\nreceivers: [{name: r}]\n");
        for command in &commands {
            let output = sandbox.shell(&format!("burnlatch {command} secret 2>&1")).exits(1);
            assert!(!output.stdout.contains("hunter"), "{command} on {file}:\n{}", output.stdout);
        }
    }
}

#[test]
fn rules_beside_a_secret_are_still_quoted() {
    let chart = "kind: Secret\nstringData: {password: hunter}\n---\nkind: PrometheusRule\nspec:\n  groups:\n  - name: g\n    rules:\n    - {alert: A, expr: rat(x)}\n";
    let output = Sandbox::new().pipe(chart, &["check"]).exits(1).says("expr: rat(x)").says("`rat`");
    assert!(!output.stdout.contains("hunter"));
}
