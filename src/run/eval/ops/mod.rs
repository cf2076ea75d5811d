//! The operators. Each is built from its inputs' shapes, and then works on ids alone.

pub mod aggregate;
pub mod arithmetic;
mod classic;
pub mod count_values;
pub mod elementwise;
mod groups;
pub mod histogram;
pub mod info;
mod inherited;
pub mod math;
pub mod merge;
mod mixed;
pub mod operator;
mod pairing;
mod pieces;
pub mod rank;
pub mod scalar;
pub mod select;
pub mod set;
