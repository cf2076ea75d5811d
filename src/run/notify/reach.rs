//! Where an alert can go, from what is known of its labels before it fires.

use super::config::{Config, RouteId};
use crate::base::labels::{MatchOp, Matcher};
use crate::model::analysis::{Answer, PossibleLabels, Presence};

#[derive(Default)]
pub struct Reach {
    /// The routes that may take it, whether or not a child then does.
    pub entered: Vec<RouteId>,
    /// The destinations at which the alert may end up.
    pub destinations: Vec<Destination>,
}

pub struct Destination {
    pub route: RouteId,
    pub is_certain: bool,
    /// The matchers on the way there that its labels may or may not satisfy.
    pub conditions: Vec<Matcher>,
}

/// A matcher that is taken to be satisfied, or not to be.
#[derive(Clone, Copy)]
struct Premise<'a> {
    matcher: &'a Matcher,
    holds: bool,
}

/// What is known of an alert that has come some way down the tree.
#[derive(Clone)]
struct Knowledge<'a> {
    labels: &'a PossibleLabels,
    premises: Vec<Premise<'a>>,
    /// The matchers of routes that passed it by. Of each list, one at least is not satisfied.
    passed_by: Vec<Vec<&'a Matcher>>,
    is_certain: bool,
}

/// The only values for which a premise can be so, if they can be listed.
fn listed_values(Premise { matcher, holds }: Premise<'_>) -> Option<Vec<&str>> {
    let is_plain = |c: char| c.is_alphanumeric() || "_-|/:@ ".contains(c);
    match (matcher.op, holds) {
        (MatchOp::Equal, true) | (MatchOp::NotEqual, false) => Some(vec![&matcher.value]),
        (MatchOp::Regex, true) | (MatchOp::NotRegex, false) if matcher.value.chars().all(is_plain) => {
            Some(matcher.value.split('|').collect())
        }
        (MatchOp::Equal | MatchOp::NotEqual | MatchOp::Regex | MatchOp::NotRegex, _) => None,
    }
}

impl<'a> Knowledge<'a> {
    fn of(labels: &'a PossibleLabels) -> Self {
        Self { labels, premises: Vec::new(), passed_by: Vec::new(), is_certain: true }
    }

    /// Whether `claim` can be so, with all else that is known of its label.
    fn allows(&self, claim: Premise<'_>) -> bool {
        let presence = self.labels.get(&claim.matcher.name);
        let others = || self.premises.iter().filter(|it| it.matcher.name == claim.matcher.name);
        let fits = |value: &str| [&claim].into_iter().chain(others()).all(|it| it.matcher.accepts(value) == it.holds);
        match presence {
            Presence::Absent => return fits(""),
            Presence::Is(value) => return fits(value),
            Presence::Possible | Presence::Expected | Presence::Present => {}
        }
        let can_be = |value: &str| (!value.is_empty() || *presence != Presence::Present) && fits(value);
        if let Some(values) = [&claim].into_iter().chain(others()).find_map(|it| listed_values(*it)) {
            return values.into_iter().any(can_be);
        }
        let is_regex = matches!(claim.matcher.op, MatchOp::Regex | MatchOp::NotRegex);
        if is_regex && [".*", ".+"].contains(&claim.matcher.value.as_str()) {
            // These two treat all values alike, but for the empty one.
            return claim.matcher.accepts("x") == claim.holds || can_be("");
        }
        !others().any(|other| other.matcher == claim.matcher && other.holds != claim.holds)
    }

    fn satisfies(&self, matcher: &Matcher) -> Answer {
        if !self.allows(Premise { matcher, holds: true }) {
            return Answer::No;
        }
        Answer::yes_if(!self.allows(Premise { matcher, holds: false }))
    }

    /// What would be known if all of `matchers` were satisfied, unless they cannot be.
    fn assuming(&self, matchers: &'a [Matcher]) -> Option<Self> {
        if matchers.iter().any(|matcher| !self.allows(Premise { matcher, holds: true })) {
            return None;
        }
        let mut known = self.clone();
        for matcher in matchers {
            match known.satisfies(matcher) {
                Answer::No => return None,
                Answer::Yes => {}
                Answer::CannotTell => {
                    known.premises.push(Premise { matcher, holds: true });
                    known.is_certain = false;
                }
            }
        }
        let is_met = |all: &Vec<&Matcher>| all.iter().all(|matcher| known.satisfies(matcher).is_yes());
        if known.passed_by.iter().any(is_met) { None } else { Some(known) }
    }

    /// Takes it that not all of `matchers` are satisfied. Returns whether that can be.
    fn pass_by(&mut self, matchers: &'a [Matcher]) -> bool {
        let open: Vec<_> = matchers.iter().filter(|matcher| !self.satisfies(matcher).is_yes()).collect();
        match open[..] {
            [] => return false,
            [matcher] => self.premises.push(Premise { matcher, holds: false }),
            [..] => self.passed_by.push(open),
        }
        self.is_certain = false;
        true
    }
}

/// Whether an alert with such labels may satisfy all of `matchers`.
pub fn could_match(labels: &PossibleLabels, matchers: &[Matcher]) -> bool {
    Knowledge::of(labels).assuming(matchers).is_some()
}

impl Reach {
    pub fn of(config: &Config, labels: &PossibleLabels) -> Self {
        let mut reach = Self::default();
        reach.descend(config, Config::ROOT, Knowledge::of(labels));
        reach
    }

    fn descend<'a>(&mut self, config: &'a Config, id: RouteId, known: Knowledge<'a>) {
        self.entered.push(id);
        let mut offered = known.clone();
        // What is known if no child has taken it.
        let mut left_over = Some(known);
        for &child in &config.routes[id].children {
            let route = &config.routes[child];
            let Some(taken) = offered.assuming(&route.matchers) else { continue };
            self.descend(config, child, taken);
            left_over.take_if(|left_over| !left_over.pass_by(&route.matchers));
            if !route.continues && !offered.pass_by(&route.matchers) {
                return;
            }
        }
        if let Some(known) = left_over {
            let conditions = known.premises.iter().filter(|it| it.holds).map(|it| it.matcher.clone()).collect();
            self.destinations.push(Destination { route: id, is_certain: known.is_certain, conditions });
        }
    }
}
