//! Scenarios with series that a matcher has to leave out, or that a grouping has to keep apart.

use super::collector::{Candidate, TestCollector};
use super::label_values::{accepted_values, accepts_absence};
use super::scenario::Scenario;
use crate::base::labels::{Labels, Matcher};
use crate::search::mutants::Target;
use crate::syntax::promql::Selector;

/// Offers variants of `bases` with decoy series. The rule fires in the first base. `selectors` are the selectors that
/// read the bases' series.
pub fn offer(collector: &mut TestCollector<'_>, selectors: &[&Selector], bases: &[&Scenario]) {
    let decoys = |base: &Scenario, targets: &[Target]| {
        let mut all = Vec::new();
        for target in targets {
            if let Target::Matcher(matcher) = target {
                all.push((matcher.clone(), failing(base, matcher, selectors)));
            }
        }
        all
    };
    for base in bases {
        let together =
            decoys(base, &collector.targets()).into_iter().map(|(_, decoy)| decoy).reduce(|all, one| all.beside(&one));
        if let Some(together) = together {
            collector.offer(Candidate::optional("leaves out series that its matchers reject", together));
        }
        for (matcher, decoy) in decoys(base, &collector.targets()) {
            collector.offer(Candidate::optional(format!("leaves out series that fail {matcher}"), decoy));
        }
    }
    for base in bases {
        for target in collector.targets() {
            let Target::GroupingLabel(name) = target else { continue };
            let relabelled = with_another_value(base, &name, selectors);
            let claim = format!("on series that differ in {name}");
            if !collector.offer(Candidate::optional(&claim, base.beside(&relabelled))) && *base != bases[0] {
                collector.offer(Candidate::optional(claim, bases[0].beside(&relabelled)));
            }
        }
    }
}

/// The matchers on one label, of the selectors that read a series.
fn matchers_on(name: &str, labels: &Labels, selectors: &[&Selector]) -> Vec<Matcher> {
    let reading = selectors.iter().filter(|selector| selector.matches(labels));
    reading.flat_map(|selector| &selector.0).filter(|matcher| matcher.name == name).cloned().collect()
}

/// Relabels each series that passes `matcher` so that it fails that matcher, and if possible no other.
fn failing(base: &Scenario, matcher: &Matcher, selectors: &[&Selector]) -> Scenario {
    let name = &*matcher.name;
    let mut wanted = vec![matcher.negated()];
    // A series that fails only a rival's matcher has to pass ours.
    let is_rivals = !selectors.iter().any(|selector| selector.0.contains(matcher));
    for labels in base.series.keys() {
        let on_label = matchers_on(name, labels, selectors);
        if is_rivals || on_label.contains(matcher) {
            wanted.extend(on_label.into_iter().filter(|other| other != matcher));
        }
    }
    let value_for = |matchers: &[Matcher]| {
        let value = accepted_values(name, matchers, &["other".to_owned()], 1).pop();
        value.or_else(|| accepts_absence(matchers).then(String::new))
    };
    let value = value_for(&wanted).or_else(|| value_for(&[matcher.negated()])).unwrap_or_default();
    base.relabelled(|labels| {
        if labels.get(name).is_some() && matcher.matches(labels) {
            labels.with([(name, &value)])
        } else {
            labels.clone()
        }
    })
}

fn with_another_value(base: &Scenario, name: &str, selectors: &[&Selector]) -> Scenario {
    base.relabelled(|labels| {
        let values = accepted_values(name, &matchers_on(name, labels, selectors), &[], 2);
        match (labels.get(name), values.iter().find(|value| *value != labels.value(name))) {
            (Some(_), Some(other)) => labels.with([(name, other)]),
            (None, _) | (_, None) => labels.clone(),
        }
    })
}
