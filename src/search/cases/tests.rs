use super::boundary::{BoundaryResult, BoundarySearch, Numbers};
use super::label_values::accepted_values;
use crate::syntax::promql::{Comparison, parse};

fn boundary(comparison: Comparison, limit: f64, subject: impl Fn(f64) -> f64) -> BoundaryResult {
    let probe_values = vec![-1e12, -1.0, 0.0, 1e-3, 1.0, 100.0, 1e4, 1e12];
    BoundarySearch::new(|value| Some(subject(value) - limit), comparison, Some(limit), probe_values, Numbers::Decimal)
        .run(1.0)
}

#[test]
fn a_boundary_is_told_in_the_plainest_numbers() {
    let between = |passing, failing| BoundaryResult::Boundary { passing, failing };
    assert_eq!(boundary(Comparison::Greater, 80.0, |x| x), between(81.0, 80.0));
    assert_eq!(boundary(Comparison::Greater, 0.0, |x| x), between(1.0, 0.0));
    assert_eq!(boundary(Comparison::GreaterOrEqual, 0.05, |x| x), between(0.05, 0.049));
    assert_eq!(boundary(Comparison::Less, 1_073_741_824.0, |x| x), between(1_073_741_823.0, 1_073_741_824.0));
    assert_eq!(boundary(Comparison::Equal, 1.0, |x| x), between(1.0, 0.0));
    assert_eq!(boundary(Comparison::NotEqual, 7.0, |x| x), between(8.0, 7.0));
    assert_eq!(boundary(Comparison::Greater, 3600.0, |x| -x), between(-3601.0, -3600.0));
    assert_eq!(boundary(Comparison::Greater, 0.05, |x| x / (x.abs() + 6000.0)), between(316.0, 315.0));
    assert_eq!(boundary(Comparison::Greater, 5.0, f64::floor), between(6.0, 5.0));
}

#[test]
fn a_comparison_that_cannot_turn_has_no_boundary() {
    assert_eq!(boundary(Comparison::Greater, 5.0, |_| 1.0), BoundaryResult::Nothing);
    assert_eq!(boundary(Comparison::Less, 5.0, |_| 1.0), BoundaryResult::OnlyPassing(1.0));
}

fn values(matchers: &str, count: usize) -> Vec<String> {
    let expr = parse(&format!("x{{{matchers}}}")).unwrap();
    accepted_values("l", &expr.as_selector().unwrap().0[1..], &[], count)
}

#[test]
fn label_values_pass_all_their_matchers() {
    assert_eq!(values(r#"l=~"5..""#, 2), ["500", "510"]);
    assert_eq!(values(r#"l=~"a|b|c", l!="a""#, 5), ["b", "c"]);
    assert_eq!(values(r#"l!="", l!~"l-1""#, 1), ["l-2"]);
    assert_eq!(values(r#"l=~"kube-.*", l=~".*-prod""#, 1), ["kube-x-prod"]);
    assert_eq!(values(r#"l=~"(?i)^v\\d+([.]\\d{2})?$""#, 1), ["v1"]);
    assert_eq!(values(r#"l=~"[é-ë]+""#, 1), ["é"]);
    assert!(values(r#"l="a", l=~"b.*""#, 1).is_empty());
}
