//! Makes few requests of many selectors. Generated rules have one selector for each service, on the same few metrics.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::base::labels::{Labels, METRIC_NAME, MatchOp, Matcher};
use crate::syntax::promql::Selector;

/// Gateways refuse a URL of more than 8 kB, and escaping can triple the length.
const MOST_CHARS_OF_VALUES: usize = 2000;

/// What to ask for in place of some selectors.
pub struct Merged {
    /// It may match more than the members do.
    pub selector: Selector,
    /// The label in which the members differ, or nothing if there is one member.
    varying: String,
    /// The members, by the value that they ask of that label.
    members: FxHashMap<String, Vec<Selector>>,
}

impl Merged {
    pub fn single(selector: Selector) -> Self {
        let members = FxHashMap::from_iter([(String::new(), vec![selector.clone()])]);
        Self { selector, varying: String::new(), members }
    }

    /// Whether one of the members matches.
    pub fn wants(&self, labels: &Labels) -> bool {
        let candidates = self.members.get(labels.value(&self.varying));
        candidates.is_some_and(|candidates| candidates.iter().any(|member| member.matches(labels)))
    }
}

/// Without those whose series another one has too.
pub fn widest(selectors: Vec<Selector>) -> Vec<Selector> {
    let mut seen = FxHashSet::default();
    let mut by_metric = BTreeMap::<Option<String>, Vec<Selector>>::new();
    for selector in selectors.into_iter().filter(|selector| seen.insert(selector.clone())) {
        let kept = by_metric.entry(selector.metric_name().map(str::to_owned)).or_default();
        if !kept.iter().any(|wider| selector.narrows(wider)) {
            kept.retain(|narrower| !narrower.narrows(&selector));
            kept.push(selector);
        }
    }
    by_metric.into_values().flatten().collect()
}

fn pinned_value<'s>(selector: &'s Selector, label: &str) -> &'s str {
    let pin = selector.0.iter().find(|matcher| matcher.op == MatchOp::Equal && matcher.name == label);
    pin.map_or("", |pin| &pin.value)
}

/// Selectors are merged if they are on one metric, and pin the same labels.
pub fn merged(selectors: &[Selector]) -> Vec<Merged> {
    let mut alike = BTreeMap::<_, Vec<&Selector>>::new();
    for selector in selectors {
        let pins = selector.0.iter().filter(|matcher| matcher.op == MatchOp::Equal && matcher.name != METRIC_NAME);
        let names: BTreeSet<&str> = pins.map(|pin| pin.name.as_str()).collect();
        alike.entry((selector.metric_name(), names)).or_default().push(selector);
    }
    let mut all = Vec::new();
    for ((metric, names), members) in alike {
        let values_of = |name: &&str| members.iter().map(|it| pinned_value(it, name)).collect::<FxHashSet<_>>().len();
        match names.into_iter().max_by_key(values_of) {
            Some(varying) if metric.is_some() && members.len() > 1 => all.extend(merged_by(varying, &members)),
            Some(_) | None => all.extend(members.into_iter().cloned().map(Merged::single)),
        }
    }
    all
}

fn merged_by(varying: &str, members: &[&Selector]) -> Vec<Merged> {
    let mut by_value = BTreeMap::<&str, Vec<Selector>>::new();
    for member in members {
        by_value.entry(pinned_value(member, varying)).or_default().push((*member).clone());
    }
    let mut batches = Vec::new();
    let mut batch = BTreeMap::new();
    let mut chars = 0;
    for (value, members) in by_value {
        if chars > MOST_CHARS_OF_VALUES {
            batches.push(std::mem::take(&mut batch));
            chars = 0;
        }
        chars += value.len() + 1;
        batch.insert(value.to_owned(), members);
    }
    batches.push(batch);
    let merge = |batch: BTreeMap<String, Vec<Selector>>| {
        let is_common = |matcher: &&Matcher| batch.values().flatten().all(|member| member.0.contains(matcher));
        let mut matchers: Vec<_> = members[0].0.iter().filter(is_common).cloned().collect();
        matchers.push(Matcher::one_of(varying, batch.keys().map(String::as_str)));
        Merged { selector: Selector(matchers), varying: varying.to_owned(), members: batch.into_iter().collect() }
    };
    batches.into_iter().map(merge).collect()
}

#[cfg(test)]
mod tests {
    use super::merged;
    use crate::syntax::promql::{Selector, parse, parse_labels};

    fn selector(text: &str) -> Selector {
        parse(text).unwrap().as_selector().unwrap().clone()
    }

    #[test]
    fn selectors_that_pin_the_same_labels_share_a_request_and_keep_their_meaning() {
        let texts =
            [r#"x{env="p",s="a.b"}"#, r#"x{env="p",s="c",code=~"5.."}"#, r#"x{job="j"}"#, r#"y{env="p",s="d"}"#];
        let all = merged(&texts.map(selector));
        assert_eq!(all.len(), 3);
        assert_eq!(all[0].selector.to_string(), r#"x{env="p", s=~"a\\.b|c"}"#);
        let wants = |labels: &str| all[0].wants(&parse_labels(labels).unwrap());
        assert!(wants(r#"x{env="p",s="a.b",code="200"}"#) && wants(r#"x{env="p",s="c",code="500"}"#));
        assert!(!wants(r#"x{env="p",s="c",code="200"}"#));
    }

    #[test]
    fn a_long_list_of_values_is_cut_into_requests() {
        let selectors: Vec<_> = (0..500).map(|number| selector(&format!(r#"x{{s="service-{number}"}}"#))).collect();
        assert_eq!(merged(&selectors).len(), 3);
    }
}
