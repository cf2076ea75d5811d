//! Series from a server with Prometheus's HTTP API.

mod client;
mod fetch;
mod needs;
mod pushdown;

pub use client::{Credentials, Server};
pub use fetch::{Request, fetch};
pub use pushdown::push_down;
