//! `burnlatch calc`.

use crate::common::{Output, Sandbox};
use serde_json::{Value, json};

fn calc(line: &str) -> Output {
    Sandbox::new().run(&["calc"].into_iter().chain(line.split(' ')).collect::<Vec<_>>())
}

const RETRY: &str = "retry --status 429 --idempotent --tokens 1 --wait 1s --attempt 500ms";
const OVERLOAD: &str = "queue --slots 20 --arrivals 80 --phase 2s:1m --phase 200ms";

#[test]
fn each_sum_gives_its_figures() {
    let cases: Vec<(String, Value)> = vec![
        (
            "budget --objective 99.9% --good 990000 --eligible 1000000".into(),
            json!({"/sli": 0.99, "/allowed_bad": 1000, "/budgets_consumed": 10}),
        ),
        ("budget --objective 0.999 --good 0 --eligible 0".into(), json!({"/sli": null})),
        (
            "burn --rate 14.4 --window 1h --period 30d".into(),
            json!({"/budget_share": 0.02, "/exhaustion_seconds": 180_000}),
        ),
        ("burn --budget-share 2% --window 1h".into(), json!({"/rate": 14.4})),
        ("attempts --attempts 3,3,3".into(), json!({"/max_leaf_attempts": 27})),
        ("attempts --retries 3,3,3".into(), json!({"/max_leaf_attempts": 64})),
        ("attempts --attempts 2,2 --failure-rate 0.5".into(), json!({"/expected_leaf_attempts": 1.875})),
        (format!("{RETRY} --deadline 1500ms"), json!({"/retry": true})),
        (format!("{RETRY} --deadline 1499ms"), json!({"/retry": false, "/reasons": ["deadline"]})),
        (
            "retry --status 500 --tokens 0 --wait 1s --attempt 1s --deadline 1s".into(),
            json!({"/reasons": ["status", "not_idempotent", "no_token", "deadline"]}),
        ),
        ("retry-budget --demand 100 --teams 20 --per-team 20".into(), json!({"/max_demand": 500})),
        ("retry-budget --demand 100 --capacity 140 --weights 3,1".into(), json!({"/shares": [30, 10]})),
        ("admit --capacity 100 --demand critical=120".into(), json!({"/refused": 20})),
        (
            "admit --capacity 100 --demand critical=80 --demand bulk=40".into(),
            json!({"/classes/0/refused": 0, "/classes/1/refused": 20}),
        ),
        (
            OVERLOAD.into(),
            json!({"/phases/0/capacity": 10, "/phases/1/capacity": 100, "/peak_backlog": 4200, "/drain_seconds": 210}),
        ),
        ("queue --backlog 20400 --arrivals 80 --capacity 100".into(), json!({"/drain_seconds": 1020})),
        ("queue --backlog 20400 --arrivals 100 --capacity 100".into(), json!({"/drain_seconds": null})),
        (
            format!("{OVERLOAD} --deadline 500ms --objective 99.9%"),
            json!({"/failed": 4800, "/useful": 0, "/drain_seconds": 0, "/budgets_consumed": 1000}),
        ),
        (format!("{OVERLOAD} --max-queue 1000"), json!({"/refused": 3200, "/drain_seconds": 50})),
        (
            format!("{OVERLOAD} --amplification 2"),
            json!({"/drain_seconds": null, "/operations": 52_800, "/attempts": 105_600}),
        ),
        (
            "queue --slots 20 --clients 20 --phase 2s:1m --phase 200ms".into(),
            json!({"/phases/0/arrivals": 10, "/peak_backlog": 0}),
        ),
    ];
    for (line, expected) in cases {
        let result = calc(&format!("{line} --format json")).exits(0).json();
        for (pointer, value) in expected.as_object().unwrap() {
            assert_eq!(result.pointer(pointer), Some(value), "{line}: {pointer}");
        }
    }
}

#[test]
fn the_text_shows_the_working_and_the_assumption() {
    calc(OVERLOAD).says("20 slots / 2s = 10/s").says("4,200 queued / 20/s spare = 210s");
    calc("burn --rate 14.4 --window 1h").says("14.4 × 1h / 30d = 2%").says("constant traffic");
    calc("queue --slots 20 --clients 20 --phase 2s").says("hides the overload");
}

#[test]
fn an_impossible_input_gets_a_message_that_names_its_flag() {
    for (line, flag) in [
        ("budget --objective 99.9% --good 2 --eligible 1", "--good"),
        ("budget --objective 100% --good 1 --eligible 1", "--objective"),
        ("burn --rate -1 --window 1h", "--rate"),
        ("burn --rate 1 --window 0s", "--window"),
        ("attempts --attempts 3,0", "--attempts"),
        ("attempts --attempts 3 --retries 3", "--retries"),
        ("queue --slots 0 --arrivals 1 --phase 1s", "--slots"),
        ("queue --slots 1 --arrivals 1e99 --phase 1s", "--arrivals"),
        ("queue --slots 1 --arrivals 1 --phase 1s --phase 2s", "--phase"),
    ] {
        assert_ne!(calc(line).says(flag).code, 0);
    }
}

#[test]
fn the_overload_in_the_manual_replays_as_it_says() {
    let sandbox = Sandbox::new().file("rules/overload.yaml", include_str!("../../rules/overload.yaml"));
    let manual = include_str!("../../docs/calc.md");
    let examples: Vec<_> =
        manual.split("```console\n$ burnlatch ").skip(1).map(|rest| rest.split_once("```").unwrap().0).collect();
    assert!(examples.len() >= 2);
    for example in examples {
        let (command, printed) = example.split_once('\n').unwrap();
        sandbox.run(&command.split(' ').collect::<Vec<_>>()).exits(0).says(printed);
    }
    assert!(sandbox.read("overload.csv").starts_with("seconds,operations_total,"));
}

#[test]
fn the_examples_in_each_help_run() {
    for sum in ["budget", "burn", "attempts", "retry", "retry-budget", "admit", "queue"] {
        let help = calc(&format!("{sum} --help")).exits(0).stdout;
        let examples: Vec<_> = help.lines().filter_map(|line| line.strip_prefix("  burnlatch calc ")).collect();
        assert!(!examples.is_empty(), "{help}");
        for example in examples {
            calc(example).exits(0);
        }
    }
}
