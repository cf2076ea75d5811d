use super::graph::Op;
use super::lowering::Lowering;
use super::plan::LogicalPlan;
use super::reader::Reader;
use crate::base::labels::Labels;
use crate::base::time::Duration;
use crate::model::series::{Series, Store, Turn};
use crate::run::eval::settings::{Clock, Settings};
use crate::syntax::promql::parse;

fn series(name: &str) -> Series {
    Series::empty(Labels::from_iter([("__name__", name)]))
}

fn given() -> Store {
    let mut store = Store::default();
    store.insert(series("x"));
    store.shareable()
}

/// The operations that are left of the expressions, each of which is a rule of its own.
fn optimized(rules: &[(&Store, &str)]) -> Vec<Op> {
    let mut plan = LogicalPlan::new(Clock::Following(Duration::ZERO), Settings::default());
    for (index, (store, text)) in rules.iter().enumerate() {
        let reader = Reader::of(store, Turn::Rule(index as u32));
        Lowering::new(&mut plan, reader).output(&parse(text).unwrap()).unwrap();
    }
    plan.optimize().graph.nodes.into_iter().map(|node| node.op).collect()
}

fn chain_lengths(ops: &[Op]) -> Vec<usize> {
    ops.iter().filter_map(|op| if let Op::Elementwise(chain) = op { Some(chain.len()) } else { None }).collect()
}

#[test]
fn rules_share_what_they_have_in_common_subqueries_included() {
    let store = given();
    let ops = optimized(&[
        (&store, "max_over_time(sum(rate(x[5m]))[1h:1m]) > 1"),
        (&store, "max_over_time((sum(rate(x[5m])))[60m:]) > 2"),
    ]);
    let [Op::Select(..), Op::Aggregate(..), Op::Subquery(..), Op::Elementwise(_), Op::Elementwise(_)] = &ops[..] else {
        panic!("{ops:#?}");
    };
}

#[test]
fn a_chain_of_arithmetic_is_one_node_up_to_where_it_is_shared() {
    let store = given();
    assert_eq!(chain_lengths(&optimized(&[(&store, "round(x / 0.001 * 1e9) / 1e9 > 14.4")])), [5]);
    assert_eq!(chain_lengths(&optimized(&[(&store, "-x * 2 > 1"), (&store, "abs(-x * 2) > 3")])), [2, 1, 2]);
    assert_eq!(chain_lengths(&optimized(&[(&store, "(x * 2 + time()) / 3")])), [1, 2]);
}

#[test]
fn stores_share_a_selector_only_where_it_reads_the_same_series() {
    let mut one = given();
    let mut other = one.clone();
    one.insert(series("recorded"));
    other.insert(series("recorded"));
    let ops = optimized(&[(&one, "x + recorded"), (&other, "x + recorded")]);
    assert_eq!(ops.iter().filter(|op| matches!(op, Op::Select(..))).count(), 3);

    other.insert(one.named("recorded").next().unwrap().clone());
    assert_eq!(optimized(&[(&one, "x + recorded"), (&other, "x + recorded")]).len(), 3);
}
