//! `replay --against`, `--explain`, `--emit-test` and `--html`.

use crate::common::Sandbox;
use serde_json::json;

fn sandbox() -> Sandbox {
    let rules = |limit: &str, extra: &str| {
        format!("groups: [{{name: g, rules: [{{alert: '<b>A|', expr: x > {limit} and y > 0{extra}}}]}}]")
    };
    let series = "minute,\"x{i=\"\"</script>\"\"}\",\"y{i=\"\"</script>\"\"}\"\n0,0,1\n1,2,1\n2,9,1\n3,0,1\n4,9,1\n5,0,1\n6,0,0\n7,2,1\n8,0,0\n";
    Sandbox::new().file("old.yaml", rules("5", "")).file("new.yaml", rules("1", ", latch: true")).file("s.csv", series)
}

#[test]
fn against_shows_only_what_differs() {
    let run = |new, flags: &[&str]| {
        sandbox().run(&[&["replay", new, "--series", "s.csv", "--against", "old.yaml"], flags].concat()).exits(0)
    };
    run("old.yaml", &[]).says("No difference");
    run("old.yaml", &["--latch"]).says("firings 2 → 1, flaps 1 → 0").says("1 firing instead of 2, ended 1m later");
    let text = run("new.yaml", &[]).stdout;
    assert!(text.starts_with("1 firing gained, 0 lost and 1 changed, from "), "{text}");
    assert_eq!(text.lines().nth(2), Some("  1 began earlier, by 1m"));
    let changes = run("new.yaml", &["--format", "json"]).json()["alerts"][0]["changes"].take();
    assert_eq!(
        json!([changes[0]["began_later_seconds"], changes[0]["ended_later_seconds"], changes[1]["kind"]]),
        json!([-60, 60, "gained"])
    );
    run("new.yaml", &["--format", "markdown"]).says("| &lt;b&gt;A\\| | 2 | 1 | 2m → 6m | 0s |");
}

#[test]
fn explain_goes_down_to_the_counts() {
    let arguments = [
        "replay",
        "testdata/plain-and-latched.yaml",
        "--series",
        "testdata/flapping.csv",
        "--alert",
        "Plain",
        "--explain",
        "2026-03-14 09:17:30",
    ];
    insta::assert_snapshot!(crate::common::burnlatch(&arguments).exits(0).stdout);
}

#[test]
fn explain_opens_with_the_answer() {
    let rules = "groups: [{name: g, rules: [
        {alert: Wait, expr: x > 1, for: 5m}, {alert: Latch, expr: x > 1 and y > 0, latch: true},
        {alert: Guard, expr: x > 1 unless y > 0}, {alert: Blind, expr: z > 1}]}]";
    let series = "minute,i,x,y\n0,a,0,1\n1,a,2,1\n2,a,2,1\n3,a,0,1\n0,b,0,1\n1,b,0,1\n2,b,0,1\n3,b,0,1\n";
    let sandbox = Sandbox::new().file("r.yaml", rules).file("s.csv", series);
    let opening = |time, flags: &[&str]| {
        let text =
            sandbox.run(&[&["replay", "r.yaml", "--series", "s.csv", "--explain", time], flags].concat()).exits(0);
        let first_sentence = text.stdout.split_inclusive(".\n").next().unwrap().trim_end().replace('\n', " ");
        first_sentence.split_once(" UTC, ").unwrap().1.to_owned()
    };
    assert_eq!(opening("2m", &[]), "Latch is firing; Wait is pending; Blind is unknown.");
    assert_eq!(
        opening("2m", &["--alert", "Wait"]),
        r#"Wait is pending for 1 of its 2 instances, {i="a"}: x is 2 > 1, but only for 1m of the 5m that it needs."#
    );
    assert_eq!(
        opening("3m", &["--alert", "Latch", "--match", r#"i="a""#]),
        r#"Latch is firing for {i="a"}: x is 0 <= 1, but its latch holds it while y is 1 > 0."#
    );
    assert_eq!(
        opening("2m", &["--alert", "Guard", "--match", r#"i="a""#]),
        r#"Guard is not firing for {i="a"}: the guard y > 0 is true."#
    );
    assert_eq!(opening("2m", &["--alert", "Blind"]), "Blind is not firing: z: no samples of z.");
}

#[test]
fn an_emitted_test_passes_until_the_rules_change() {
    let sandbox = sandbox().file("tests/keep", "");
    sandbox.run(&["replay", "new.yaml", "--series", "s.csv", "--emit-test", "tests/t.yaml"]).exits(0);
    sandbox.run(&["test", "tests/t.yaml", "--strict"]).exits(0);
    sandbox
        .run(&["replay", "old.yaml", "--series", "s.csv", "--latch", "--emit-test"])
        .exits(1)
        .says("cannot repeat this replay");
    let old = sandbox.read("old.yaml");
    sandbox.file("new.yaml", old).run(&["test", "tests/t.yaml"]).exits(1);
}

#[test]
fn the_page_keeps_users_text_as_text_and_never_replaces_an_input() {
    let sandbox = sandbox();
    sandbox.run(&["replay", "new.yaml", "--series", "s.csv", "--html", "page.html"]).exits(0);
    let page = sandbox.read("page.html");
    assert!(page.contains("&lt;b&gt;A|") && !page.contains("<b>A"));
    assert_eq!(page.matches("</script>").count(), 3);
    sandbox.run(&["replay", "new.yaml", "--series", "s.csv", "--html", "s.csv"]).exits(2);
}
