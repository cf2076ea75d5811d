//! Which series a replay or a query reads, and from how far back.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashSet;

use super::merging::widest;
use super::narrowing::reading_every_value;
use super::request::{Purpose, Request};
use crate::base::labels::{ALERT_NAME, ALERTS, METRIC_NAME, Matcher};
use crate::base::time::{Duration, Timestamp};
use crate::model::analysis::{Analysis, Reach, Reads, TemplateUses, WithoutData, reaches};
use crate::model::rules::{Rule, RuleId, RuleSet};
use crate::model::series::Store;
use crate::run::engine::{Options, RunningRules, Standing, Wanted};
use crate::syntax::promql::{At, Expr, ExprKind, Selector, Timing, recurse};

/// The samples of a selector in `(after, through]`.
#[derive(Clone, PartialEq)]
pub struct Excerpt {
    pub selector: Selector,
    pub after: Timestamp,
    pub through: Timestamp,
}

pub struct Needs {
    /// Early enough for windows to be full, and for `for` to have run, when the report starts.
    pub start: Timestamp,
    /// Until when the rules run.
    pub end: Timestamp,
    /// What is read from `start` to `end`.
    pub selectors: Vec<Selector>,
    /// What is read at times of its own: through `@`, or by a query.
    pub pinned: Vec<Excerpt>,
    /// The alerts with a label that puts a query together, so that what it reads cannot be told.
    pub open_ended: Vec<String>,
    /// Whether a rule may have a result at a time when none of its series has a sample.
    pub can_alert_on_nothing: bool,
    /// The server's `ALERTS` to compare the replay with.
    pub stored_alerts: Vec<Selector>,
    /// The metrics that some rule takes for counters.
    pub counters: FxHashSet<String>,
    /// Whether one of the request's matchers was added to a selector.
    pub is_narrowed: bool,
}

impl Needs {
    /// Nothing is known yet of what the server has recorded, so this covers the input of every recording rule too.
    pub fn of(rule_sets: &[RuleSet], request: &Request<'_>) -> Self {
        let mut needs = Self::none(request);
        for rule_set in rule_sets {
            let running = RunningRules::new(rule_set, &Store::default(), &request.options, &request.scope);
            let wanted = running.wanted();
            let narrowings = narrowings(&running, &wanted, request.matchers);
            let histories = needs.add_rules(&running.rules, &wanted, &narrowings, &request.options);
            needs.start = needs.start.min(request.warm_by - histories.into_iter().max().unwrap_or_default());
            for slo in &running.slos {
                let kept = || request.matchers.iter().filter(|matcher| slo.by.contains(&matcher.name));
                for selector in slo.selectors() {
                    needs.add_selector(selector, kept());
                }
            }
            needs.add_stored_alerts(&running, request);
        }
        needs.without_overlaps()
    }

    /// What `query` reads at `request.to`, and the input of the rules whose output is among that.
    pub fn of_query(query: &Expr, rule_set: &RuleSet, request: &Request<'_>) -> Self {
        let options = &request.options;
        let running = RunningRules::new(rule_set, &Store::default(), options, &request.scope);
        let mut reads = Reads::default();
        reads.add(query);
        let mut needs = Self::none(request);
        let histories = needs.add_rules(&running.rules, &Wanted { reads, ..Wanted::default() }, &[], options);

        let mut own = QueryReads { time: request.to, lookback: options.settings.lookback, excerpts: Vec::new() };
        own.add(query, request.to, request.to);
        for excerpt in &own.excerpts {
            for writer in running.rules.writers().of(&excerpt.selector) {
                let earlier = request.from - request.warm_by;
                needs.start = needs.start.min(excerpt.after - earlier - histories[writer]);
                needs.end = needs.end.max(excerpt.through);
            }
        }
        needs.add_counters(query);
        let mut needs = needs.without_overlaps();
        needs.pinned.extend(own.excerpts);
        needs
    }

    pub fn none(request: &Request<'_>) -> Self {
        Self {
            start: request.from,
            end: request.to,
            selectors: Vec::new(),
            pinned: Vec::new(),
            open_ended: Vec::new(),
            can_alert_on_nothing: false,
            stored_alerts: Vec::new(),
            counters: FxHashSet::default(),
            is_narrowed: false,
        }
    }

    /// Adds what the wanted rules read, and returns how much history each needs.
    fn add_rules(
        &mut self,
        rules: &Analysis<'_>,
        wanted: &Wanted,
        narrowings: &[Narrowing<'_>],
        options: &Options<'_>,
    ) -> IndexVec<RuleId, Duration> {
        let needed = wanted.needed(rules);
        for id in &needed {
            let rule = rules.rule(*id);
            let applying = || narrowings.iter().filter(|it| it.except.binary_search(id).is_err()).map(|it| it.matcher);
            if rule.all_labels().any(|label| TemplateUses::of(label).queries().is_none()) {
                self.open_ended.push(rule.name.to_string());
            }
            self.can_alert_on_nothing |= WithoutData::of_rule(rule) == WithoutData::MayHaveResult;
            for query in queries(rule, options) {
                for selector in query.selectors() {
                    self.add_selector(selector, applying());
                }
                self.add_counters(&query);
                self.pinned.extend(pinned_reads(&query, options.settings.lookback));
            }
        }
        histories(rules, &needed, options)
    }

    fn add_selector<'m>(&mut self, selector: &Selector, more: impl Iterator<Item = &'m Matcher>) {
        let mut narrowed = selector.clone();
        narrowed.0.extend(more.cloned());
        self.is_narrowed |= narrowed != *selector;
        self.selectors.push(narrowed);
    }

    fn add_counters(&mut self, query: &Expr) {
        for node in query.descendants() {
            if let ExprKind::Call(function, arguments) = node.kind()
                && matches!(function.name, "rate" | "irate" | "increase" | "resets")
            {
                let windows = arguments.iter().filter_map(|argument| argument.unparenthesized().as_selector());
                self.counters.extend(windows.filter_map(Selector::metric_name).map(str::to_owned));
            }
        }
    }

    fn add_stored_alerts(&mut self, running: &RunningRules<'_>, request: &Request<'_>) {
        if request.purpose == Purpose::LookingBack {
            return;
        }
        for &id in &running.asked_for {
            if request.facts.groups.is_empty() || running.standings[id] == Standing::Loaded {
                let name = Matcher::equal(ALERT_NAME, running.rules.rule(id).name());
                self.stored_alerts.push(Selector(vec![Matcher::equal(METRIC_NAME, ALERTS), name]));
            }
        }
    }

    fn without_overlaps(mut self) -> Self {
        self.stored_alerts = widest(self.stored_alerts);
        self.selectors = widest(self.selectors);
        self.pinned.retain(|excerpt| excerpt.after < self.start);
        for excerpt in &mut self.pinned {
            excerpt.through = excerpt.through.min(self.start);
        }
        self
    }
}

/// A matcher that can be added to the selectors of all rules but some.
struct Narrowing<'a> {
    matcher: &'a Matcher,
    /// In order.
    except: Vec<RuleId>,
}

fn narrowings<'a>(running: &RunningRules<'_>, wanted: &Wanted, matchers: &'a [Matcher]) -> Vec<Narrowing<'a>> {
    let needed = wanted.needed(&running.rules);
    let mut all = Vec::new();
    for matcher in matchers {
        let mixing = running.slos.iter().filter(|slo| !slo.by.contains(&matcher.name));
        let whole_reads: Vec<_> = mixing.flat_map(|slo| slo.selectors()).cloned().collect();
        all.push(Narrowing {
            matcher,
            except: reading_every_value(&running.rules, &needed, &matcher.name, &whole_reads),
        });
    }
    all
}

/// The samples that an instant query reads. Unlike a rule, it sees those that come after its time.
struct QueryReads {
    time: Timestamp,
    lookback: Duration,
    excerpts: Vec<Excerpt>,
}

impl QueryReads {
    /// `node` is evaluated at times from `first` to `last`.
    fn add(&mut self, node: &Expr, first: Timestamp, last: Timestamp) {
        let (first, last) = match node.timing().and_then(|timing| timing.at) {
            Some(At::Time(time)) => (time, time),
            Some(At::Start | At::End) => (self.time, self.time),
            None => (first, last),
        };
        let own = Reach::of_node(node);
        let (first, last) = (first - own.total(), last - own.offset);
        let Some(selector) = node.as_selector() else {
            for child in node.kind().children() {
                recurse(|| self.add(child, first, last));
            }
            return;
        };
        // `anchored` and `smoothed` read as far as the lookback beyond either end of a window.
        let excerpt =
            Excerpt { selector: selector.clone(), after: first - self.lookback, through: last + self.lookback };
        if !self.excerpts.contains(&excerpt) {
            self.excerpts.push(excerpt);
        }
    }
}

/// Those that the templates of its labels run.
pub fn label_queries(rule: &Rule) -> Vec<Expr> {
    rule.all_labels().filter_map(|label| TemplateUses::of(label).queries()).flatten().collect()
}

fn queries(rule: &Rule, options: &Options<'_>) -> Vec<Expr> {
    rule.expressions().map(|expression| expression.lowered(options.counting)).chain(label_queries(rule)).collect()
}

/// `needed` is in order.
fn histories(rules: &Analysis<'_>, needed: &[RuleId], options: &Options<'_>) -> IndexVec<RuleId, Duration> {
    let mut depths: IndexVec<RuleId, _> = index_vec![Duration::ZERO; rules.ids().count()];
    for &id in rules.dependencies().stages.iter().flat_map(|stage| &stage.rules) {
        if needed.binary_search(&id).is_err() {
            continue;
        }
        let upstream = |selector: &Selector| {
            rules.writers().of(selector).iter().map(|writer| depths[*writer]).max().unwrap_or_default()
        };
        let queries = queries(rules.rule(id), options);
        let own = queries.iter().map(|query| reach(query, options.settings.lookback, &upstream)).max();
        let group = rules.group(id);
        depths[id] =
            own.unwrap_or_default() + memory(rules.rule(id)) + options.query_offset(group) + options.interval(group);
    }
    depths
}

/// For how long past verdicts count, holds aside.
fn memory(rule: &Rule) -> Duration {
    let Some(alert) = &rule.alert else { return Duration::ZERO };
    let of_missing_telemetry = alert.missing_telemetry.as_ref().map(|missing| missing.remember + missing.pending_for);
    alert.policy.memory().max(of_missing_telemetry.unwrap_or_default())
}

/// How far before its evaluation `expr` reads, counting what the writers of each selector need.
fn reach(expr: &Expr, lookback: Duration, upstream: &dyn Fn(&Selector) -> Duration) -> Duration {
    // Before a window, the lookback is for `anchored`.
    let of_each = reaches(expr).into_iter().map(|(selector, reach)| reach.total() + lookback + upstream(selector));
    of_each.max().unwrap_or_default()
}

fn pinned_reads(query: &Expr, lookback: Duration) -> Vec<Excerpt> {
    let mut excerpts = Vec::new();
    for node in query.descendants() {
        let Some(Timing { at: Some(At::Time(time)), .. }) = node.timing() else { continue };
        let after = *time - reach(node, lookback, &|_| Duration::ZERO);
        let timings = node.descendants().filter_map(Expr::timing);
        let ahead = timings.map(|timing| -timing.offset_in_rule().min(Duration::ZERO));
        let through = ahead.fold(*time, |time, ahead| time + ahead);
        excerpts.extend(node.selectors().map(|selector| Excerpt { selector: selector.clone(), after, through }));
    }
    excerpts
}
