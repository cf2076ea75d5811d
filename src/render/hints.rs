//! What to suggest where a matcher accepts nothing.

use std::collections::BTreeSet;

use crate::base::diagnostic::did_you_mean;
use crate::base::labels::{MatchOp, Matcher, Quoted};

/// Ends a sentence about a matcher that accepts none of `values`.
pub fn what_is_there(matcher: &Matcher, mut values: BTreeSet<&str>) -> String {
    const MOST_LISTED: usize = 5;
    values.remove("");
    if values.is_empty() {
        return ", or that label at all.".to_owned();
    }
    if matcher.op == MatchOp::Equal
        && let Some(guess) = did_you_mean(&matcher.value, values.iter().copied())
    {
        return format!("; {guess}");
    }
    let listed: Vec<_> = values.iter().take(MOST_LISTED).map(|value| Quoted(value).to_string()).collect();
    let qualifier = if values.len() > MOST_LISTED { "the likes of " } else { "" };
    format!(", only {qualifier}{}.", listed.join(", "))
}
