//! Proves that no value of a label passes all of some matchers.

use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::{Anchored, Input};
use rustc_hash::FxHashSet;

use super::matcher::{MatchOp, Matcher};

/// Past so many combinations of states, nothing is proved.
const MOST_STATES: usize = 2000;
/// Matches any text, and so keeps bytes that are not UTF-8 out of the search.
const ANY_TEXT: &str = "^(?s:.*)$";

/// Whether it is proved that no value, not even the empty one, passes all these matchers of one label.
pub fn admit_nothing(matchers: &[&Matcher]) -> bool {
    let is_refused = |value: &str| matchers.iter().any(|matcher| !matcher.accepts(value));
    for matcher in matchers {
        match (matcher.op, matcher.pattern().and_then(|pattern| pattern.words())) {
            (MatchOp::Equal, _) => return is_refused(&matcher.value),
            (MatchOp::Regex, Some(words)) => return words.iter().all(|word| is_refused(word)),
            (MatchOp::Regex | MatchOp::NotEqual | MatchOp::NotRegex, _) => {}
        }
    }
    // Automata are slow to build. Only one that is asked for, or that refuses everything, can run out of values.
    let is_sweeping = |matcher: &Matcher| {
        let mut arms = matcher.value.split(['|', '(', ')', '^', '$']);
        matcher.op == MatchOp::NotRegex && arms.any(|arm| matches!(arm, ".*" | ".+"))
    };
    let may_run_out = |matcher: &&Matcher| is_sweeping(matcher) || (matcher.op == MatchOp::Regex && matchers.len() > 1);
    matchers.iter().any(may_run_out) && has_common_value(matchers) == Some(false)
}

struct Automaton {
    dfa: DFA,
    cache: Cache,
    must_match: bool,
}

impl Automaton {
    fn new(pattern: &str, must_match: bool) -> Option<Self> {
        // Clearing the cache would renumber the states, so it fails instead.
        let config = DFA::config().minimum_cache_clear_count(Some(0));
        let dfa = DFA::builder().configure(config).build(pattern).ok()?;
        Some(Self { cache: dfa.create_cache(), dfa, must_match })
    }

    fn of(matcher: &Matcher) -> Option<Self> {
        let must_match = matches!(matcher.op, MatchOp::Equal | MatchOp::Regex);
        match matcher.pattern() {
            Some(pattern) => Self::new(pattern.translated(), must_match),
            None => Self::new(&format!("^{}$", regex::escape(&matcher.value)), must_match),
        }
    }
}

/// Runs the matchers' automata side by side over every text. `None` if they are too large.
fn has_common_value(matchers: &[&Matcher]) -> Option<bool> {
    let mut automata: Vec<_> = matchers.iter().map(|matcher| Automaton::of(matcher)).collect::<Option<_>>()?;
    automata.push(Automaton::new(ANY_TEXT, true)?);
    let from_the_start = Input::new("").anchored(Anchored::Yes);
    let start = automata.iter_mut().map(|it| it.dfa.start_state_forward(&mut it.cache, &from_the_start).ok());
    let mut waiting: Vec<Vec<LazyStateID>> = vec![start.collect::<Option<_>>()?];
    let mut seen = FxHashSet::from_iter(waiting.clone());
    while let Some(states) = waiting.pop() {
        let mut is_accepted = true;
        for (automaton, state) in automata.iter_mut().zip(&states) {
            is_accepted &=
                automaton.dfa.next_eoi_state(&mut automaton.cache, *state).ok()?.is_match() == automaton.must_match;
        }
        if is_accepted {
            return Some(true);
        }
        if seen.len() > MOST_STATES {
            return None;
        }
        'bytes: for byte in 0..=u8::MAX {
            let mut next = Vec::new();
            for (automaton, state) in automata.iter_mut().zip(&states) {
                let state = automaton.dfa.next_state(&mut automaton.cache, *state, byte).ok()?;
                if state.is_dead() && automaton.must_match {
                    continue 'bytes;
                }
                next.push(state);
            }
            if seen.insert(next.clone()) {
                waiting.push(next);
            }
        }
    }
    Some(false)
}
