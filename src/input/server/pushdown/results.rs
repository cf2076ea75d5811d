//! What the server is to compute, and the series in which its results are kept.

use rustc_hash::FxHashMap;

use crate::base::diagnostic::InputError;
use crate::base::labels::{Labels, METRIC_NAME, MatchOp, Matcher};
use crate::base::time::{Grid, Timestamp};
use crate::input::server::collected::Collected;
use crate::input::server::request::Calls;
use crate::input::server::slice::Slice;
use crate::model::series::{STALE, Store};
use crate::syntax::promql::{Build, Expr, Selector};

/// The name of every kept result starts with this.
const PREFIX: &str = "__server_";
/// Holds a result's own metric name, if it has one.
const OWN_NAME: &str = "__server_name__";

/// A query and its steps.
struct Pushed {
    query: String,
    steps: Grid,
    name: String,
    /// The label sets that it has an element for, whether or not they ever have a value.
    elements: Vec<Labels>,
}

#[derive(Default)]
pub struct Results {
    pushed: Vec<Pushed>,
    /// For each selector that is not the user's, the user's.
    pub shown_as: FxHashMap<String, String>,
}

/// The labels under which an element of the result `name` is kept.
pub fn kept_labels(name: &str, element: &Labels) -> Labels {
    element.with([(METRIC_NAME, name), (OWN_NAME, element.metric_name())])
}

/// Gives what `kept` reads the labels that the server gave it.
pub fn with_own_labels(kept: Expr) -> Expr {
    let build = Build(kept.span);
    let named = build.label_replace(kept, [METRIC_NAME, "$1", OWN_NAME, "(.*)"]);
    build.label_replace(named, [OWN_NAME, "", OWN_NAME, ".*"])
}

impl Results {
    /// Returns the name under which the result will be kept.
    pub fn add(&mut self, query: &Expr, steps: Grid, elements: Vec<Labels>) -> String {
        let text = query.to_string();
        if let Some(known) = self.pushed.iter().find(|it| it.query == text && it.steps == steps) {
            return known.name.clone();
        }
        // Reports word a ratio's gaps in their own way, and go by its name.
        let kind = if query.looks_like_ratio() { "ratio" } else { "result" };
        let name = format!("{PREFIX}{kind}_{}", self.pushed.len() + 1);
        self.pushed.push(Pushed { query: text, steps, name: name.clone(), elements });
        name
    }

    pub fn show_as(&mut self, used: &Selector, written: &Selector) {
        self.shown_as.insert(used.to_string(), written.to_string());
    }

    /// `selector`, kept from matching any result.
    pub fn excluded_from(&mut self, selector: &Selector) -> Selector {
        let mut narrowed = selector.clone();
        if selector.metric_name().is_none() {
            narrowed.0.extend(Matcher::new(METRIC_NAME.to_owned(), MatchOp::NotRegex, format!("{PREFIX}.*")));
            self.show_as(&narrowed, selector);
        }
        narrowed
    }

    pub fn fetch(&self, calls: &mut Calls<'_>, collected: &mut Collected) -> Result<(), InputError> {
        let lookback = calls.request.options.settings.lookback;
        let slices: Vec<_> = self.pushed.iter().map(|it| Slice::at_steps(&it.query, it.steps, lookback)).collect();
        // For each series, the step at which it is stale unless it has a sample there.
        let mut due = FxHashMap::<Labels, Timestamp>::default();
        calls.run(&slices, |received| {
            let Pushed { name, steps, .. } = &self.pushed[received.slice];
            let labels = kept_labels(name, &received.labels);
            let mut next = due.get(&labels).copied();
            let mut samples = received.samples;
            for time in samples.times() {
                samples.floats.extend(next.filter(|next| *next < time).map(|missed| (missed, STALE)));
                next = Some(time + steps.step);
            }
            samples.floats.sort_by_key(|(time, _)| *time);
            due.extend(next.map(|next| (labels.clone(), next)));
            collected.add(labels, samples);
        })?;
        for (labels, missed) in due {
            collected.add(labels, vec![(missed, STALE)]);
        }
        Ok(())
    }

    /// Adds the elements that never had a value, which are unknown throughout.
    pub fn declare(&self, store: &mut Store) {
        for Pushed { name, elements, .. } in &self.pushed {
            for element in elements {
                store.intern(&kept_labels(name, element));
            }
        }
    }
}
