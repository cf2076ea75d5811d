//! The tests that wait on a real server's clock. They have a binary of their own, so that no busy test runs beside them.

#[path = "../common/mod.rs"]
mod common;

mod alertmanager;
mod faults;
mod living;
mod templates;
mod webhook;
