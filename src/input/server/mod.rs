//! Series from a server with Prometheus's HTTP API.

// Each module imports only those above it.
mod address;
mod too_large;
mod transport;
mod trust;

mod proxy;
mod route;
mod secrets;
mod tls;

mod client;

mod options;
mod probe;
mod slice;

mod request;

mod needs;

mod start;

mod fetch;

mod pushdown;

pub use client::Client;
pub use fetch::{fetch, fetch_for_query};
pub use options::Server;
pub use pushdown::push_down;
pub use request::Request;
