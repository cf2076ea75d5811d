//! The value of every function, aggregation and operator, by the scripts in `testdata/promql/`.

use crate::common::Sandbox;
use crate::common::queries::{Query, Setting};
use crate::common::script::{self, Case, Script};

const CASES: usize = 319;
const CASES_NOT_IN_PROMTOOL: usize = 25;

fn setting<'a>(script: &'a Script, rules: &'a str) -> Setting<'a> {
    Setting { rules, series: &script.series, interval: "1m", end: "1h", tolerance: 2.0 * f64::EPSILON }
}

fn query(case: &Case) -> Query<'_> {
    Query { expr: &case.query, time: &case.time }
}

#[test]
fn every_query_gives_the_result_in_its_script() {
    let mut checked = 0;
    let mut wrong = Vec::new();
    for script in script::all() {
        let rules = format!("slos: [{}]\ngroups: []\n", script.slos.join(", "));
        let expectations: Vec<_> = script.cases.iter().map(|case| (query(case), &case.expected)).collect();
        for (case, difference) in script.cases.iter().zip(setting(&script, &rules).differences(&expectations)) {
            checked += 1;
            if let Some(difference) = difference {
                wrong.push(format!("{}: {}: {difference}", case.place, case.query));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert_eq!(checked, CASES);
}

#[test]
#[ignore = "needs promtool"]
fn the_results_in_the_scripts_are_promtools() {
    let mut checked = 0;
    for script in script::all() {
        let cases: Vec<_> = script.cases.iter().filter(|case| case.is_in_promtool).collect();
        let queries: Vec<_> = cases.iter().map(|case| query(case)).collect();
        let answers = setting(&script, "").ask_promtool(&queries).expect("there is no rule to fail");
        for (case, answer) in cases.iter().zip(answers) {
            assert_eq!(answer, case.expected, "{}: {}", case.place, case.query);
            checked += 1;
        }
    }
    assert_eq!(checked, CASES - CASES_NOT_IN_PROMTOOL);
}

/// A test file compares results as sets, so no script can show this.
#[test]
fn sorting_orders_by_value_with_nan_last() {
    let sandbox =
        Sandbox::new().file("s.om", "x{n=\"a\"} 2 0\nx{n=\"b\"} NaN 0\nx{n=\"c\"} 3 0\nx{n=\"d\"} 1 0\n# EOF\n");
    for (expr, expected) in
        [("sort(x)", "dacb"), ("sort_desc(x)", "cadb"), ("topk(2, x)", "ca"), ("bottomk(2, x)", "da")]
    {
        let report = sandbox.run(&["query", expr, "--series", "s.om", "--format", "json"]).exits(0).json();
        let returned = report["result"].as_array().unwrap().iter().filter(|element| element["verdict"] == "true");
        let order: String = returned.map(|element| element["labels"]["n"].as_str().unwrap()).collect();
        assert_eq!(order, expected, "{expr}");
    }
}
