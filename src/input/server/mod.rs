//! Series from a server with Prometheus's HTTP API.

// Each module imports only those above it.
mod address;
mod too_large;
mod transport;
mod trust;
mod xor_chunk;

mod proxy;
mod route;
mod secrets;
mod tls;

mod refusal;

mod client;

mod loaded_rules;
mod options;
mod probe;
mod slice;

mod alertmanager;
mod facts;
mod remote_read;
mod request;

mod merging;
mod narrowing;

mod around;
mod needs;
mod size;

mod start;

mod markers;
mod outages;
mod replicas;

mod collected;

mod fetch;

mod pushdown;

pub use client::Client;
pub use facts::ask_facts;
pub use fetch::{fetch, fetch_for_query, query_offsets};
pub use loaded_rules::ListedRules;
pub use options::Server;
pub use pushdown::push_down;
pub use request::{Purpose, Request};
