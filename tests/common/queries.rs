//! Puts queries to promtool and to `burnlatch test`, through test files in promtool's format.

use regex::Regex;
use serde_json::{Value, json};

use super::Sandbox;
use super::script::{Answer, Sample, Series};

const FEATURES: &str =
    "--enable-feature=promql-experimental-functions,promql-extended-range-selectors,promql-binop-fill-modifiers";

pub struct Query<'a> {
    pub expr: &'a str,
    pub time: &'a str,
}

/// What queries are evaluated over.
pub struct Setting<'a> {
    /// The text of a rule file.
    pub rules: &'a str,
    pub series: &'a [Series],
    pub interval: &'a str,
    /// Every test runs to this time, since a query can read samples up to the last evaluation.
    pub end: &'a str,
    /// For samples that are marked as approximate.
    pub tolerance: f64,
}

impl Setting<'_> {
    /// What promtool gets for each query, or `None` if a rule fails.
    pub fn ask_promtool(&self, queries: &[Query<'_>]) -> Option<Vec<Answer>> {
        // promtool shows what it got only where that was not expected.
        let impossible = json!([{"labels": "impossible", "value": 1}]);
        let cases = queries.iter().map(|query| case(query, &impossible)).collect();
        let sandbox = self.write(json!({"rule_files": ["rules.yaml"], "tests": [self.group(cases)]}));
        let said = sandbox.peer("promtool", &[FEATURES, "test", "rules", "test.yaml"]).stderr;
        if said.contains("rule: ") {
            return None;
        }
        let complaints: Vec<_> = said.split("    expr: \"").skip(1).collect();
        assert_eq!(complaints.len(), queries.len(), "promtool did not answer every query:\n{said}");
        let sample = Regex::new(r#"(\{(?:"[^"]*"|[^}"])*\}) (\{\{[^}]*\}\}|[^,\s]+)"#).unwrap();
        Some(complaints.into_iter().map(|complaint| answer_in(complaint, &sample)).collect())
    }

    /// For each query, how burnlatch's answer differs from the one beside it, if it does.
    pub fn differences(&self, expectations: &[(Query<'_>, &Answer)]) -> Vec<Option<String>> {
        let mut groups = Vec::new();
        for (query, expected) in expectations {
            let mut case = case(query, &expected_samples(expected));
            if matches!(expected, Answer::Samples(samples) if samples.iter().any(|sample| sample.is_approximate)) {
                case["match"] = json!({"tolerance": self.tolerance});
            }
            groups.push(self.group(vec![case]));
        }
        let results = self.run_burnlatch(groups);
        expectations.iter().zip(&results).map(|((_, expected), result)| difference(expected, result)).collect()
    }

    pub fn a_rule_fails_in_burnlatch(&self) -> bool {
        let results = self.run_burnlatch(vec![self.group(Vec::new())]);
        first_failure(&results[0]).is_some_and(|message| message.contains("` failed at "))
    }

    /// The result of each group.
    fn run_burnlatch(&self, groups: Vec<Value>) -> Vec<Value> {
        // The smallest tolerance is exact, but lets NaN match NaN.
        let sandbox =
            self.write(json!({"rule_files": ["rules.yaml"], "match": {"tolerance": 1e-300}, "tests": groups}));
        let report = sandbox.run(&["test", "test.yaml", FEATURES, "--format", "json"]).json();
        let results = report["files"][0]["tests"].as_array().unwrap();
        assert_eq!(results.len(), groups.len(), "{report:#}");
        results.clone()
    }

    fn write(&self, test_file: Value) -> Sandbox {
        Sandbox::new().file("rules.yaml", self.rules).file("test.yaml", test_file.to_string())
    }

    fn group(&self, mut cases: Vec<Value>) -> Value {
        cases.push(case(&Query { expr: "none", time: self.end }, &json!([])));
        let series: Value = self.series.iter().map(|one| json!({"series": one.name, "values": one.values})).collect();
        json!({"interval": self.interval, "input_series": series, "promql_expr_test": cases})
    }
}

fn case(query: &Query<'_>, samples: &Value) -> Value {
    json!({"expr": query.expr, "eval_time": query.time, "exp_samples": samples})
}

fn expected_samples(answer: &Answer) -> Value {
    let Answer::Samples(samples) = answer else { return json!([]) };
    let entry = |sample: &Sample| match &sample.histogram {
        Some(histogram) => json!({"labels": sample.labels, "histogram": histogram}),
        None => json!({"labels": sample.labels, "value": format!("{:?}", sample.value)}),
    };
    samples.iter().map(entry).collect()
}

fn first_failure(result: &Value) -> Option<&str> {
    result["failures"][0]["message"].as_str()
}

fn difference(expected: &Answer, result: &Value) -> Option<String> {
    let agrees = match expected {
        Answer::Samples(_) => result["passed"] == true,
        Answer::Fails => first_failure(result).is_some_and(|message| message.starts_with("the expression failed")),
    };
    if agrees { None } else { Some(format!("expected {expected:?}, but: {:#}", result["failures"])) }
}

fn answer_in(complaint: &str, sample: &Regex) -> Answer {
    let Some((_, rest)) = complaint.split_once("  got: ") else {
        assert!(complaint.contains(" err: "), "{complaint}");
        return Answer::Fails;
    };
    let mut samples = Vec::new();
    for found in sample.captures_iter(rest.lines().next().unwrap()) {
        let labels = with_name_in_front(&found[1]);
        let histogram = found[2].starts_with("{{").then(|| found[2].to_owned());
        let value = if histogram.is_some() { 0.0 } else { found[2].parse().unwrap() };
        samples.push(Sample { labels, value, histogram, is_approximate: false });
    }
    Answer::Samples(samples)
}

/// `{__name__="up", job="a"}` as `up{job="a"}`.
fn with_name_in_front(labels: &str) -> String {
    let Some(rest) = labels.strip_prefix("{__name__=\"") else { return labels.to_owned() };
    let (name, rest) = rest.split_once('"').unwrap();
    match rest.strip_prefix(", ") {
        Some(others) => format!("{name}{{{others}"),
        None => name.to_owned(),
    }
}
