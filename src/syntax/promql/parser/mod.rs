//! PromQL text to a tree.

mod duration;
mod expression;
mod modifier;
mod operator;
mod selector;
mod token;

pub use self::expression::{is_reserved, parse};
pub use self::selector::parse_labels;
#[cfg(test)]
pub use self::selector::parse_labels_prefix;
pub use self::token::unquote;
