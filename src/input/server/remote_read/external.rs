//! Undoes what remote read does with a server's external labels.
//!
//! It adds each one to every series that lacks a label of that name, and takes a matcher for exactly that label to mean
//! "has none". Rules see neither.

use crate::base::labels::{Labels, MatchOp, Matcher};
use crate::base::period::Period;
use crate::input::server::client::Client;
use crate::syntax::promql::Selector;

/// Each label that is also stored doubles the requests.
const MOST_ALSO_STORED: usize = 3;

pub struct ExternalLabels {
    all: Labels,
    /// Those that some series has itself, with the same value. The answer does not tell such a series from the others.
    also_stored: Vec<Matcher>,
}

/// One request's share of a selector.
pub struct Share {
    pub matchers: Vec<Matcher>,
    /// What the server has added, wherever a series has it.
    pub added: Labels,
}

impl ExternalLabels {
    /// `None` if they cannot be told from the labels of series.
    pub fn of(server: &Client, all: &Labels, span: Period) -> Option<Self> {
        let mut also_stored = Vec::new();
        for (name, value) in all.iter() {
            if server.label_values(name, span).ok()?.iter().any(|stored| stored == value) {
                also_stored.push(Matcher::equal(name, value));
            }
        }
        (also_stored.len() <= MOST_ALSO_STORED).then(|| Self { all: all.clone(), also_stored })
    }

    pub fn shares(&self, selector: &Selector) -> Vec<Share> {
        let mut shares = vec![Share { matchers: selector.0.clone(), added: self.all.clone() }];
        for stored in &self.also_stored {
            let mut with_own = Vec::new();
            for share in &mut shares {
                let matchers = [&share.matchers[..], std::slice::from_ref(stored)].concat();
                with_own.push(Share { matchers, added: share.added.without(&stored.name) });
                share.matchers.push(stored.negated());
            }
            shares.extend(with_own);
        }
        for matcher in shares.iter_mut().flat_map(|share| &mut share.matchers) {
            if matcher.op == MatchOp::Equal && self.all.get(&matcher.name) == Some(&matcher.value) {
                *matcher = Matcher::one_of(&matcher.name, [matcher.value.as_str()]);
            }
        }
        shares
    }
}
