#![allow(dead_code, unused_imports)]
pub mod cli;
mod compile;
mod diagnostic;
mod float;
mod labels;
mod lint;
mod number;
mod promql;
mod rules;
mod template;
mod time;
mod yaml;
