//! Latency SLOs whose bound cuts through a bucket.

use std::collections::BTreeMap;

use crate::labels::{BUCKET_BOUND, Labels};
use crate::rules::{Latency, Slo};
use crate::series::Store;

/// A sentence without its capital and its full stop, if the SLO's bad events are an estimate in some series.
pub fn bound_off_edge(slo: &Slo, store: &Store) -> Option<String> {
    let latency = slo.latency()?;
    let edges = of_native(latency, store).or_else(|| of_classic(latency, store))?;
    Some(latency.off_edge(&slo.name, edges))
}

fn of_native(latency: &Latency, store: &Store) -> Option<[f64; 2]> {
    for series in store.select(&latency.native).into_iter().map(|id| store.get(id)) {
        let mut samples = series.histograms().into_iter().flat_map(|all| all.within(0..series.values.len()));
        if let Some(edges) = samples.find_map(|histogram| histogram.edges_around(latency.under)) {
            return Some(edges);
        }
    }
    None
}

/// Of the histograms that are not there as native ones too.
fn of_classic(latency: &Latency, store: &Store) -> Option<[f64; 2]> {
    let mut edges = BTreeMap::<Labels, Vec<&str>>::new();
    for labels in store.matching(&latency.buckets).into_iter().map(|id| &store.get(id).labels) {
        edges.entry(labels.without(BUCKET_BOUND).without_name()).or_default().push(labels.value(BUCKET_BOUND));
    }
    for id in store.matching(&latency.native) {
        edges.remove(&store.get(id).labels.without_name());
    }
    edges.into_values().find_map(|edges| latency.between_classic_edges(edges.into_iter()))
}
