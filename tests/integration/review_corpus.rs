//! Seeded edits of other people's rules: `review` reports those that change the meaning, with an example, and no others.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use fastrand::Rng;
use regex::{Captures, Regex};
use serde::Deserialize;
use serde_json::json;
use serde_yaml::Value;

use crate::common::Sandbox;
use crate::common::corpus::Corpus;

/// How many rules of a file are edited at once.
const EDITS_IN_A_FILE: usize = 4;

static STRING_OR_COMMENT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#""(\\.|[^"\\])*"|'[^']*'|`[^`]*`|#.*"#).unwrap());

type Edit = fn(&mut Value, &mut Rng) -> Option<()>;

const KEEPING: [(&str, Edit); 5] = [
    ("parentheses", |rule, _| rewrite(rule, |expr| Some(format!("(\n{expr}\n)")))),
    ("comment", |rule, _| rewrite(rule, |expr| Some(format!("# as before\n  {expr}")))),
    ("window in seconds", |rule, random| {
        replace(rule, random, r"\[(\d+)m\]", |it| format!("[{}s]", number(it, 1) * 60.0))
    }),
    ("number with an exponent", |rule, random| {
        replace(rule, random, r"> (\d+)(\s|$)", |it| format!("> {}e0 ", &it[1]))
    }),
    ("`for` in seconds", |rule, _| {
        let minutes: u32 = rule.get("for")?.as_str()?.strip_suffix('m')?.parse().ok()?;
        rule["for"] = format!("{}s", minutes * 60).into();
        Some(())
    }),
];

const CHANGING: [(&str, Edit); 8] = [
    ("threshold", |rule, random| {
        replace(rule, random, r"([<>]=?\s*\(?)(\d+(\.\d+)?)([\s)]|$)", |it| {
            format!("{}{}{}", &it[1], number(it, 2) * 1.25 + f64::from(number(it, 2) == 0.0) * 2.0, &it[4])
        })
    }),
    ("comparison", |rule, random| {
        replace(rule, random, " (>|==) ", |it| if &it[1] == ">" { " < " } else { " != " }.into())
    }),
    ("window", |rule, random| {
        replace(rule, random, r"\[(\d+)([mh])\]", |it| format!("[{}{}]", number(it, 1) * 3.0, &it[2]))
    }),
    ("matcher", |rule, random| {
        replace(rule, random, r"(\w) ?\{(\s*\w+\s*[=!])", |it| format!("{}{{tier=\"gold\", {}", &it[1], &it[2]))
    }),
    ("operator", |rule, random| replace(rule, random, r"\band\b", |_| "unless".to_owned())),
    ("function", |rule, random| replace(rule, random, r"\brate\(", |_| "increase(".to_owned())),
    ("for", |rule, random| {
        rule.get("alert")?;
        rule["for"] = format!("{}m", 17 + 2 * random.usize(..3)).into();
        Some(())
    }),
    ("label", |rule, _| {
        rule.get("labels")?.get("severity")?;
        rule["labels"]["severity"] = "urgent".into();
        Some(())
    }),
];

fn number(captures: &Captures<'_>, group: usize) -> f64 {
    captures[group].parse().unwrap()
}

fn rewrite(rule: &mut Value, change: impl FnOnce(&str) -> Option<String>) -> Option<()> {
    rule["expr"] = change(rule["expr"].as_str()?)?.into();
    Some(())
}

/// Replaces one match that lies outside strings and comments.
fn replace(rule: &mut Value, random: &mut Rng, pattern: &str, new: impl Fn(&Captures<'_>) -> String) -> Option<()> {
    rewrite(rule, |expr| {
        let texts: Vec<_> = STRING_OR_COMMENT.find_iter(expr).map(|found| found.range()).collect();
        let mut matches: Vec<_> = Regex::new(pattern).unwrap().captures_iter(expr).collect();
        matches.retain(|it| !texts.iter().any(|text| text.contains(&it.get(0).unwrap().start())));
        let chosen = random.choice(matches)?;
        let whole = chosen.get(0).unwrap();
        Some(format!("{}{}{}", &expr[..whole.start()], new(&chosen), &expr[whole.end()..]))
    })
}

/// The groups of all the file's documents.
fn groups_of(text: &str) -> Vec<Value> {
    let mut groups = Vec::new();
    for document in serde_yaml::Deserializer::from_str(text) {
        let document = Value::deserialize(document).unwrap();
        let holder = document.get("spec").unwrap_or(&document);
        groups.extend(holder["groups"].as_sequence().cloned().unwrap_or_default());
    }
    groups
}

fn file_of(groups: &[Value]) -> String {
    serde_yaml::to_string(&json!({"groups": groups})).unwrap()
}

struct Edited {
    rule: String,
    how: &'static str,
}

/// Edits some rules with different names, which are all alerts or all records as `kind` says.
fn edit(
    groups: &mut [Value],
    kind: &str,
    edits: &[(&'static str, Edit)],
    most: usize,
    random: &mut Rng,
) -> Vec<Edited> {
    let mut rules: Vec<_> = groups.iter_mut().filter_map(|group| group["rules"].as_sequence_mut()).flatten().collect();
    random.shuffle(&mut rules);
    let mut edited: Vec<Edited> = Vec::new();
    for rule in rules {
        let Some(name) = rule.get(kind).and_then(Value::as_str).map(str::to_owned) else { continue };
        let mut edits = edits.to_vec();
        random.shuffle(&mut edits);
        if edited.len() < most
            && edited.iter().all(|it| it.rule != name)
            && let Some((how, _)) = edits.iter().find(|(_, edit)| edit(rule, random).is_some())
        {
            edited.push(Edited { rule: name, how });
        }
    }
    edited
}

fn review(old: &[Value], new: &[Value]) -> (Sandbox, serde_json::Value) {
    let sandbox = Sandbox::new().file("old.yaml", file_of(old)).file("new.yaml", file_of(new));
    let arguments = ["review", "new.yaml", "--base", "old.yaml", "--fail-on", "none", "--format", "json"];
    let report = sandbox.run(&arguments).exits(0).json();
    (sandbox, report)
}

/// Runs a version on an example's series, as a test that expects nothing. Its failures say what was there.
fn outcome(sandbox: &Sandbox, version: &str, example: &serde_json::Value) -> Vec<serde_json::Value> {
    let [name, until] = ["rule", "until"].map(|field| example[field].as_str().unwrap());
    let mut queries = Vec::new();
    for selector in [format!("ALERTS{{alertname={name:?},alertstate=\"firing\"}}"), format!("{{__name__={name:?}}}")] {
        for inner in [selector.clone(), format!("timestamp({selector})")] {
            let expr = format!("sum_over_time(({inner})[{until}:1m] offset 1ms) or {inner}");
            queries.push(json!({"expr": expr, "eval_time": until, "exp_samples": []}));
        }
    }
    let test =
        json!({"interval": example["interval"], "input_series": example["input_series"], "promql_expr_test": queries});
    std::fs::write(sandbox.path("test.yaml"), json!({"rule_files": [version], "tests": [test]}).to_string()).unwrap();
    let report = sandbox.run(&["test", "test.yaml", "--format", "json"]).json();
    report["files"][0]["tests"][0]["failures"].as_array().unwrap_or_else(|| panic!("{report}")).clone()
}

/// The groups of each file that loads once its documents are joined.
fn corpus_files(corpus: &Corpus) -> Vec<(String, Vec<Value>)> {
    let mut files = Vec::new();
    for path in corpus.files("corpus/rules/*/*.y*ml").into_iter().filter(|path| !path.contains("rulefmt")) {
        let groups = groups_of(&std::fs::read_to_string(&path).unwrap());
        if !groups.is_empty() && burnlatch::RuleSet::parse("rules.yaml", &file_of(&groups)).is_ok() {
            files.push((path, groups));
        }
    }
    assert!(files.len() > 70, "{}", files.len());
    files
}

#[test]
#[ignore = "needs the corpus"]
fn edits_that_keep_the_meaning_are_not_reported() {
    let Some(corpus) = Corpus::find() else { return };
    let mut random = Rng::with_seed(1);
    let mut count = 0;
    for (path, old) in corpus_files(&corpus) {
        let mut new = old.clone();
        for kind in ["alert", "record", "alert", "record"] {
            count += edit(&mut new, kind, &KEEPING, usize::MAX, &mut random).len();
        }
        let (_, report) = review(&old, &new);
        assert_eq!((&report["changes"], &report["findings"]), (&json!([]), &json!([])), "{path}");
    }
    assert!(count > 2000, "{count}");
}

#[test]
#[ignore = "needs the corpus"]
fn edits_that_change_the_meaning_are_reported_with_examples_on_which_the_versions_differ() {
    let Some(corpus) = Corpus::find() else { return };
    let mut random = Rng::with_seed(std::env::var("REVIEW_SEED").map_or(1, |seed| seed.parse().unwrap()));
    let mut count = 0;
    let mut without_example = Vec::new();
    for (path, old) in corpus_files(&corpus) {
        // A changed record would lend its example to a changed alert that reads it.
        for (kind, most) in [("alert", EDITS_IN_A_FILE), ("record", 1)] {
            let mut new = old.clone();
            let edited = edit(&mut new, kind, &CHANGING, most, &mut random);
            let (sandbox, report) = review(&old, &new);
            let changes = report["changes"].as_array().unwrap();
            let reported: BTreeSet<_> = changes.iter().map(|change| change["rule"].as_str().unwrap()).collect();
            assert_eq!(reported, edited.iter().map(|it| it.rule.as_str()).collect(), "{path}");
            for Edited { rule, how } in &edited {
                count += 1;
                let change = changes.iter().find(|change| change["rule"] == *rule).unwrap();
                if change["example"].is_null() {
                    without_example.push(format!("{path}: {rule}, {how}: {}", change["details"]));
                } else {
                    let [was, is] = ["old.yaml", "new.yaml"].map(|it| outcome(&sandbox, it, &change["example"]));
                    assert_ne!(was, is, "{path}: {change}");
                }
            }
        }
    }
    println!("{} of {count} changes have no example: {without_example:#?}", without_example.len());
    assert!(count > 250 && without_example.len() * 10 <= count);
}
