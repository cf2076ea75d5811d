//! Series from a server with Prometheus's HTTP API.

// Each module imports only those above it.
mod client;

mod slice;

mod request;

mod needs;

mod fetch;

mod pushdown;

pub use client::{Credentials, Server};
pub use fetch::fetch;
pub use pushdown::push_down;
pub use request::Request;
