#[path = "../../../tests/common/script.rs"]
mod script;

use std::collections::BTreeSet;

use self::script::Answer;
use super::{AggregateOp, BinaryOp, ExprKind, Function, FunctionKind, parse};

fn operator_name(op: BinaryOp) -> String {
    if matches!(op, BinaryOp::Bool(_)) { format!("{} bool", op.symbol()) } else { op.symbol().to_owned() }
}

/// The name of every function, aggregation and binary operator that can be evaluated.
fn evaluable() -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for name in Function::names() {
        // Those of an SLO need a rule file, and are tested with one.
        if !matches!(Function::named(name).unwrap().kind, FunctionKind::Slo(_)) {
            names.insert(name.to_owned());
        }
    }
    names.extend(AggregateOp::names().map(str::to_owned));
    for (_, op) in BinaryOp::SPELLINGS {
        names.insert(operator_name(op));
        if let BinaryOp::Filter(comparison) = op {
            names.insert(operator_name(BinaryOp::Bool(comparison)));
        }
    }
    names
}

#[test]
fn every_function_aggregation_and_operator_has_a_result_in_a_script() {
    let mut unused = evaluable();
    assert!(unused.len() > 100);
    for case in script::all().iter().flat_map(|script| &script.cases) {
        if case.expected == Answer::Fails {
            continue;
        }
        // Only the outermost counts: the result need not show the value of anything inside it.
        match parse(&case.query).unwrap().kind() {
            ExprKind::Call(function, _) => unused.remove(function.name),
            ExprKind::Aggregate(aggregate) => unused.remove(aggregate.op.name()),
            ExprKind::Binary(binary) => unused.remove(&operator_name(binary.op)),
            _ => continue,
        };
    }
    assert!(unused.is_empty(), "no script in testdata/promql has a query for {unused:?}");
}

#[test]
fn expressions_print_in_a_form_that_parses_to_itself() {
    for (written, printed) in [
        ("SUM(x) BY (a,) # note\n AND ON(a) y", "sum by (a) (x) and on (a) y"),
        ("a+b*c^-d^e", "a + b * c ^ -d ^ e"),
        ("a > BOOL ignoring(x) group_left b", "a > bool ignoring (x) group_left () b"),
        (r#"{"a.b", 'c d'=~`\d`,}"#, r#"{__name__="a.b", "c d"=~"\\d"}"#),
        ("rate(x[26m+4m] anchored offset -1h @ 5.5)", "rate(x[30m] anchored @ 5.5 offset -1h)"),
        ("max_over_time((a+b)[1h:] @ END())", "max_over_time((a + b)[1h:] @ end())"),
        ("x[60*5:1m]", "x[5m:1m]"),
        ("x offset 100 + 2", "x offset 1m40s + 2"),
        ("x[max_of(step(), 1m)]", "x[max_of(step(), 1m)]"),
        ("0x1F + 017 + 1_000 + 1h30m + .5e3 + -inf", "31 + 15 + 1000 + 5400 + 500 + -Inf"),
        ("sum + offset offset 1m", "sum + offset offset 1m"),
        (r#"sum by ("inf", "NaN") (x)"#, r#"sum by ("inf", "NaN") (x)"#),
        (r#"label_join(x, "\u00e9\x41\101\n", "")"#, r#"label_join(x, "éAA\n", "")"#),
    ] {
        assert_eq!(parse(written).unwrap().to_string(), printed);
        assert_eq!(parse(printed).unwrap().to_string(), printed);
    }
}

#[test]
fn an_error_points_at_the_token_and_says_what_was_expected() {
    for (text, token, message) in [
        ("a +", "", "expected an expression, found the end of the expression"),
        ("sum(x by (a)", "by", "expected an operator, `,` or `)`, found `by`"),
        ("x{a=b}", "b", "expected a quoted label value, found `b`"),
        ("x{a=\"1\" b=\"2\"}", "b", "expected `,` or `}`, found `b`"),
        ("x[5x]", "5x", "`5x` is not a number or a duration"),
        ("x[0s]", "0s", "must be greater than 0"),
        ("x[1m/0]", "1m/0", "divides by zero"),
        ("rte(x[5m])", "rte", "unknown function `rte`"),
        ("rate(x)", "x", "rate expects a range vector here, found an instant vector"),
        ("sum(x)[5m]", "[5m]", "only a selector can take a window"),
        ("sum(x) offset 1m", "offset", "goes after a selector or a subquery"),
        ("x{a=~\"(\"}", "\"(\"", "invalid regular expression"),
        ("{a=\"\"}", "{a=\"\"}", "needs a metric name"),
        ("1 > 2", "1 > 2", "needs `bool`"),
        ("x and 1", "1", "`and` expects an instant vector"),
        ("topk(x)", "topk(x)", "topk expects 2 arguments, found 1"),
        ("deriv(x[1m] anchored)", "x[1m] anchored", "not with deriv"),
    ] {
        let error = parse(text).unwrap_err();
        assert!(error.message.contains(message), "{text}: {error}");
        assert_eq!(&text[error.span.range()], token, "{text}");
    }
}

#[test]
fn long_chains_parse_and_endless_nesting_is_refused() {
    let chain = vec!["x"; 2000].join(" or ");
    assert_eq!(parse(&chain).unwrap().to_string(), chain);
    for endless in ["(".repeat(100_000), "-".repeat(100_000), vec!["x"; 100_000].join("+")] {
        assert!(parse(&endless).unwrap_err().message.contains("limit of 4096"));
    }
}
