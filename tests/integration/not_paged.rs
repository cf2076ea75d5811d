//! "Why was I not paged?"

use crate::common::{Output, Sandbox};
use serde_json::json;

const RULES: &str = "groups: [{name: g, rules: [
    {alert: Errors, expr: errors > 5, for: 3m, labels: {service: cart}},
    {alert: Frozen, expr: frozen == 1, for: 5m, labels: {service: mail}}]}]";
const PAGER: &str = "receivers: [{name: pager, webhook_configs: [{url_file: f}]}]";
const PLAIN: &str = "route: {receiver: pager, group_by: [alertname]}";
const INHIBITION: &str = "inhibit_rules: [{source_matchers: [alertname=Frozen], target_matchers: [alertname=Errors]}]";

/// Each series has a digit for each minute, and stays at the last for an hour.
fn sandbox(config: &[&str], errors: &str, frozen: &str) -> Sandbox {
    let digit = |digits: &str, minute: usize| digits.as_bytes()[minute.min(digits.len() - 1)] as char;
    let rows: String = (0..=60).map(|it| format!("{it},{},{}\n", digit(errors, it), digit(frozen, it))).collect();
    let series = format!("minute,errors,frozen\n{rows}");
    Sandbox::new().file("r.yaml", RULES).file("s.csv", series).file("am.yml", format!("{}\n{PAGER}", config.join("\n")))
}

fn replay(sandbox: &Sandbox, flags: &[&str]) -> Output {
    sandbox.run(&[&["replay", "r.yaml", "--series", "s.csv", "--alertmanager", "am.yml"], flags].concat())
}

fn answer(sandbox: &Sandbox, flags: &[&str]) -> String {
    let json =
        replay(sandbox, &[&["--alert", "Errors", "--format", "json", "--explain"], flags].concat()).exits(0).json();
    json["alerts"][0]["answer"].as_str().unwrap().to_owned()
}

const TROUBLE: &str = "00000000009999999999999990";

#[test]
fn the_first_sentence_names_the_inhibiting_alert() {
    let sandbox = sandbox(&[PLAIN, INHIBITION], TROUBLE, "1");
    let text = replay(&sandbox, &["--explain", "1970-01-01 00:15"]).exits(0).stdout;
    assert_eq!(
        text.lines().next().unwrap(),
        r#"Errors{service="cart"} fired at 00:13, but nobody was told: Frozen{service="mail"} inhibited it, by am.yml:2."#
    );
    assert!(text.lines().all(|line| line.chars().count() <= 120), "{text}");
    assert!(answer(&sandbox, &["1970-01-01 00:40"]).contains("fired from 00:13 to 00:25, but nobody was told"));

    let report = replay(&sandbox, &["--alert", "Errors", "--format", "json"]).json();
    let held = &report["receivers"][0]["firings"][0]["held_back"];
    assert_eq!(held["inhibitor"], json!({"alertname": "Frozen", "service": "mail"}));
    assert_eq!(held["location"], "am.yml:2");
}

#[test]
fn a_silence_and_a_time_interval_are_named() {
    let silence = "[{id: s1, createdBy: ops, comment: upgrade, matchers: [service=cart], \
                   startsAt: 1970-01-01T00:00:00Z, endsAt: 1970-01-01T00:20:00Z}]";
    let silenced = sandbox(&[PLAIN], TROUBLE, "0").file("q.yaml", silence);
    let text = answer(&silenced, &["1970-01-01 00:15", "--silences", "q.yaml"]);
    assert!(
        text.contains(
            r#"pager was told only at 00:23:30: until then it was silenced by the silence by ops ("upgrade")"#
        ),
        "{text}"
    );

    let route = "route: {receiver: pager, routes: [{mute_time_intervals: [night]}]}";
    let night =
        "time_intervals: [{name: night, time_intervals: [{times: [{start_time: '00:00', end_time: '06:00'}]}]}]";
    let text = answer(&sandbox(&[route, night], TROUBLE, "0"), &["1970-01-01 00:15"]);
    assert!(text.contains("nobody was told: its route was muted in the time interval `night` at am.yml:2"), "{text}");
}

#[test]
fn an_alert_that_did_not_fire_says_how_near_it_came() {
    let text = answer(&sandbox(&[PLAIN], "0000012421", "0"), &["1970-01-01 00:20"]);
    assert!(text.ends_with("The nearest that it came within 30m was when errors is 4 <= 5 at 00:07."), "{text}");
    let text = answer(&sandbox(&[PLAIN], "0000099390", "0"), &["1970-01-01 00:20"]);
    assert!(text.contains("pending 2 times, longest from 00:05, for 2m of the 3m that it needs"), "{text}");
    assert!(text.ends_with("at 00:07 its `for` was reset: errors is 3 <= 5."), "{text}");
}

#[test]
fn markdown_keeps_users_text_as_text() {
    let sandbox = sandbox(&[PLAIN, INHIBITION], TROUBLE, "1").file("r.yaml", RULES.replace("mail", "'<b>@all|'"));
    for flags in [&["--format", "markdown"][..], &["--format", "markdown", "--explain", "1970-01-01 00:15"]] {
        let text = replay(&sandbox, flags).exits(0).says("nobody was told").says("|---|").stdout;
        let prose = text.split("```").step_by(2).collect::<String>();
        assert!(prose.contains("&lt;b&gt;") && !prose.contains("<b>") && !prose.contains("@all"), "{text}");
    }
}

#[test]
fn an_incident_of_which_nobody_was_told_is_not_caught() {
    let incidents = "- {name: outage, start: 10m, end: 25m, labels: {service: cart}}";
    let inhibited = sandbox(&[PLAIN, INHIBITION], TROUBLE, "1").file("i.yaml", incidents);
    let flags = ["--incidents", "i.yaml", "--fail-missed", "--format", "json"];
    let score = &replay(&inhibited, &flags).exits(1).says("not told: outage").json()["score"];
    assert_eq!((&score["incidents"][0]["outcome"], &score["recall"]), (&json!("not_told"), &json!(0.0)));
    replay(&sandbox(&[PLAIN], TROUBLE, "1").file("i.yaml", incidents), &flags).exits(0);
}

fn mishaps(sandbox: &Sandbox, flags: &[&str]) -> Vec<String> {
    let report = replay(sandbox, &[&["--format", "json"], flags].concat()).exits(0).json();
    report["mishaps"].as_array().into_iter().flatten().map(|it| it["message"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn an_inhibitor_that_was_still_pending_came_too_late() {
    let found = mishaps(&sandbox(&[PLAIN, INHIBITION], TROUBLE, "00000000001"), &[]);
    assert!(found[0].contains("was still pending, and came 1m30s too late"), "{found:?}");
    let unrelated = mishaps(&sandbox(&[PLAIN, INHIBITION], "00000000009", "0000000000000001"), &[]);
    assert_eq!(unrelated, [""; 0]);
}

#[test]
fn a_resolve_is_swallowed_unless_the_silence_ends_while_it_is_still_sent() {
    let silence = |end| {
        format!("[{{matchers: [service=cart], startsAt: 1970-01-01T00:20:00Z, endsAt: 1970-01-01T00:{end}:00Z}}]")
    };
    let found = |end| mishaps(&sandbox(&[PLAIN], TROUBLE, "0").file("q.yaml", silence(end)), &["--silences", "q.yaml"]);
    assert!(found(55)[0].contains("resolved at 00:25, but pager never heard that, and still holds it open"));
    assert_eq!(found(32), [""; 0]);
}

#[test]
fn a_replaced_target_pages_again_and_another_host_does_not() {
    let found = |second_is_there_from: usize| {
        let mut series = String::from("minute,instance,errors\n");
        for minute in 0..60 {
            if minute <= 20 {
                series += &format!("{minute},a,{}\n", if minute == 20 { "stale" } else { "9" });
            }
            if minute >= second_is_there_from {
                series += &format!("{minute},b,{}\n", if minute > 20 { 9 } else { 0 });
            }
        }
        mishaps(&sandbox(&[PLAIN], "0", "0").file("s.csv", series), &[])
    };
    assert!(found(21)[0].ends_with("only because `instance` changed from a to b."), "{:?}", found(21));
    assert_eq!(found(0), [""; 0]);
}

#[test]
fn an_alert_that_fired_all_along_is_not_counted_as_none() {
    replay(&sandbox(&[PLAIN], "9", "0"), &["--from", "1970-01-01 00:30"])
        .says("0 new firings and 1 that began earlier");
}

#[test]
fn the_headline_says_when_the_compiled_rule_would_fire_otherwise() {
    // There are exactly 5 bad events. `increase()` sees four minutes of its five, and makes 6.25 of them.
    let rules = "slos: [{name: s, objective: 99%, eligible: all, bad: bad}]
groups: [{name: g, rules: [{alert: Burn, expr: 'bad_events(s[5m]) > 6'}]}]";
    let rows: String =
        (0..40).map(|it| format!("{it},{},{}\n", 1000 + 100 * it, if it < 20 { 50 } else { 55 })).collect();
    let sandbox = Sandbox::new().file("r.yaml", rules).file("s.csv", format!("minute,all,bad\n{rows}"));
    let command = ["replay", "r.yaml", "--series", "s.csv"];
    sandbox.run(&command).says("0 firings").says("Compiled, Burn would gain 1 firing");
    let output = sandbox.run(&[&command[..], &["--extrapolate"]].concat()).says("1 firing");
    assert!(!output.stdout.contains("Compiled"));
}

#[test]
fn a_page_that_was_held_back_until_the_incident_was_over_does_not_catch_it() {
    let frozen = format!("{}0", "1".repeat(45));
    let sandbox = sandbox(&[PLAIN, INHIBITION], "00000000009", &frozen);
    let outcome = |sandbox: &Sandbox| {
        replay(sandbox, &["--incidents", "i.yaml", "--alert", "Errors", "--format", "json"]).json()["score"]["incidents"][0]["outcome"].clone()
    };
    let sandbox = sandbox.file("i.yaml", "- {start: 10m, end: 20m}");
    assert_eq!(outcome(&sandbox), "not_told");
    assert_eq!(outcome(&sandbox.file("i.yaml", "- {start: 10m, end: 55m}")), "caught");
}
