//! Makes a sketch, by walking down an expression and through the recording rules that it reads.

mod operators;

use std::collections::BTreeSet;

use super::lab::Lab;
use super::sketch::{
    Aggregation, Conflict, ConflictKind, Fork, HistogramUse, LabelVars, Leaf, Operand, QuantileInput, Recorded, Role,
    Site, Sketch, Usage, Want, Way,
};
use super::variables::{Derivation, Var};
use crate::base::labels::{BUCKET_BOUND, METRIC_NAME, MatchOp, Matcher};
use crate::model::analysis::{TemplateUses, vector_argument};
use crate::model::rules::RuleId;
use crate::syntax::promql::{Aggregate, Binary, Expr, ExprKind, FunctionKind, Selector, TARGET_LABELS, recurse};

/// Recording rules that read one another many times over make a tree far larger than their text.
const MAX_LEAVES: usize = 200;
/// Labels in which the members of an aggregation can differ, where the rules name none.
pub const SPARE_LABELS: [&str; 2] = ["instance", "replica"];

/// What is passed down to a node.
#[derive(Clone, Copy)]
struct Place {
    rule: RuleId,
    want: Want,
    usage: Usage,
    /// Of the nearest comparison above.
    limit: Option<f64>,
}

struct Walk<'a> {
    lab: &'a Lab<'a>,
    subject: RuleId,
    way: &'a Way,
    names: BTreeSet<String>,
    sketch: Sketch,
    /// Pairs that should be equal if they can, once all that must be are.
    wishes: Vec<[Var; 2]>,
}

/// `root` is the expression of the rule `id`, or is made from it.
pub fn sketch(lab: &Lab<'_>, id: RuleId, root: &Expr, way: &Way) -> Sketch {
    let rule = lab.rules.rule(id);
    let templates = rule.all_labels().chain(rule.all_annotations()).map(TemplateUses::of);
    let shown: Vec<_> = templates.flat_map(|uses| uses.labels).map(|label| label.name).collect();
    let mut names: BTreeSet<_> = shown.iter().chain(&SPARE_LABELS).map(|name| (*name).to_owned()).collect();
    add_names(root, &mut names);
    names.insert(METRIC_NAME.to_owned());
    for read in lab.rules.dependencies().closure([id]) {
        add_names(lab.expr(read), &mut names);
    }
    let mut walk = Walk { lab, subject: id, way, names, sketch: Sketch::default(), wishes: Vec::new() };
    let output = walk.walk(root, Place { rule: id, want: way.want, usage: Usage::default(), limit: None });
    walk.mark_named(&output, &shown);
    walk.finish()
}

fn add_names(root: &Expr, names: &mut BTreeSet<String>) {
    for node in root.descendants() {
        names.extend(node.as_selector().iter().flat_map(|it| &it.0).map(|matcher| matcher.name.clone()));
        match node.kind() {
            ExprKind::Aggregate(aggregate) => {
                names.extend(aggregate.grouping.names().iter().cloned());
                names.extend(aggregate.parameter.as_ref().and_then(Expr::as_string).map(str::to_owned));
            }
            ExprKind::Binary(Binary { matching, .. }) => {
                names.extend(matching.labels.names().iter().chain(matching.cardinality.copied_labels()).cloned());
            }
            ExprKind::Call(function, arguments) => {
                let strings: Vec<_> = arguments.iter().filter_map(Expr::as_string).collect();
                let named = match (function.kind, &strings[..]) {
                    (FunctionKind::LabelReplace, [target, _, source, _]) => vec![*target, *source],
                    (FunctionKind::LabelJoin, [target, _, sources @ ..]) => [&[*target], sources].concat(),
                    (FunctionKind::HistogramQuantile | FunctionKind::HistogramFraction, _) => vec![BUCKET_BOUND],
                    (FunctionKind::Info, _) => TARGET_LABELS.to_vec(),
                    _ => Vec::new(),
                };
                names.extend(named.into_iter().filter(|name| !name.is_empty()).map(str::to_owned));
            }
            _ => {}
        }
    }
}

impl Place {
    fn wanting(self, want: Want) -> Self {
        Self { want, ..self }
    }

    fn as_reference(self) -> Self {
        Self { usage: Usage { is_reference: true, ..self.usage }, ..self }
    }

    /// Below a node that may have a window and an offset.
    fn within(mut self, node: &Expr) -> Self {
        self.usage.offset +=
            node.timing().map(|timing| timing.offset_in_rule()).unwrap_or_default().max(Default::default());
        if let Some(window) = node.window() {
            self.usage.window += window;
            self.usage.own_window = window;
        }
        self
    }
}

impl Walk<'_> {
    fn walk(&mut self, node: &Expr, mut place: Place) -> LabelVars {
        if self.way.flipped == Some(node.address()) {
            place.want = place.want.opposite();
        }
        if node.is_scalar() {
            for child in node.kind().children() {
                recurse(|| self.walk(child, place.wanting(Want::Element)));
            }
            return LabelVars::new();
        }
        let output = match self.latency_call(node, place) {
            Some(labels) => labels,
            None => recurse(|| self.by_kind(node, place)),
        };
        if place.want == Want::Element && node.window().is_none() {
            self.sketch.needed.push(Site { rule: place.rule, node: node.clone() });
        }
        output
    }

    fn by_kind(&mut self, node: &Expr, place: Place) -> LabelVars {
        match node.kind() {
            ExprKind::Number(_) | ExprKind::String(_) => LabelVars::new(),
            ExprKind::Instant(selector, _) => self.selector(node, selector, place.within(node)),
            ExprKind::Range(range) => self.selector(node, &range.selector, place.within(node)),
            ExprKind::Subquery(subquery) => self.walk(&subquery.expr, place.within(node)),
            ExprKind::Paren(inner) | ExprKind::Negate(inner) => self.walk(inner, place),
            ExprKind::Binary(binary) => self.binary(node, binary, place),
            ExprKind::Aggregate(aggregate) => self.aggregate(aggregate, place),
            ExprKind::Call(function, arguments) => self.call(function.kind, arguments, place),
        }
    }

    /// What a call on a latency SLO is lowered to allows for both kinds of histogram. A test needs only one.
    fn latency_call(&mut self, node: &Expr, mut place: Place) -> Option<LabelVars> {
        let expression = &self.lab.rules.rule(place.rule).expr;
        if expression.slos.is_empty() {
            return None;
        }
        let call = expression.slo_calls().find(|call| call.span == node.span)?;
        let latency = call.slo.latency()?;
        place = place.within(node.descendants().find(|below| below.window().is_some())?);
        place.usage.role = Role::Counter;
        place.usage.histogram = Some(HistogramUse::OfSlo { bound: latency.under });
        let members = self.selector(node, &latency.written, place);
        self.mark_named(&members, &call.slo.by);
        Some(self.keeping(&members, |name| call.slo.by.iter().any(|kept| kept == name)))
    }

    fn operand(&mut self, node: &Expr, place: Place) -> LabelVars {
        if place.rule == self.subject {
            let site = Site { rule: place.rule, node: node.clone() };
            self.sketch.operands.push(Operand { site, is_needed: place.want == Want::Element });
        }
        self.walk(node, place)
    }

    fn choose(&mut self, node: &Expr, options: usize) -> usize {
        if options > 1 && self.sketch.forks.iter().all(|fork| fork.address != node.address()) {
            self.sketch.forks.push(Fork { address: node.address(), options });
        }
        self.way.choices.get(&node.address()).copied().unwrap_or(0).min(options - 1)
    }

    fn note_conflict(&mut self, node: &Expr, place: Place, kind: ConflictKind) {
        if place.want == Want::Element {
            self.sketch.conflict.get_or_insert(Conflict { site: Site { rule: place.rule, node: node.clone() }, kind });
        }
    }

    fn mark_named(&mut self, labels: &LabelVars, names: &[impl AsRef<str>]) {
        for var in names.iter().filter_map(|name| labels.get(name.as_ref())) {
            self.sketch.variables.mark_named(*var);
        }
    }

    /// `labels`, where those that `is_kept` rejects are gone.
    fn keeping(&mut self, labels: &LabelVars, is_kept: impl Fn(&str) -> bool) -> LabelVars {
        let mut kept = LabelVars::new();
        for name in &self.names {
            let var = match labels.get(name) {
                Some(var) if is_kept(name) => *var,
                Some(_) | None => self.sketch.variables.fixed(name, ""),
            };
            kept.insert(name.clone(), var);
        }
        kept
    }

    fn with_fixed<'n>(
        &mut self,
        mut labels: LabelVars,
        pairs: impl IntoIterator<Item = (&'n str, &'n str)>,
    ) -> LabelVars {
        for (name, value) in pairs {
            if let Some(var) = labels.get_mut(name) {
                *var = self.sketch.variables.fixed(name, value);
            }
        }
        labels
    }

    fn selector(&mut self, node: &Expr, selector: &Selector, place: Place) -> LabelVars {
        let writers = match self.way.recorded {
            Recorded::Followed => {
                self.lab.rules.facts(place.rule).sole_writers(selector).iter().map(|it| it.id).collect()
            }
            Recorded::Given => Vec::new(),
        };
        let labels = if self.sketch.leaves.len() > MAX_LEAVES {
            self.note_conflict(node, place.wanting(Want::Element), ConflictKind::TooLarge);
            return self.keeping(&LabelVars::new(), |_| false);
        } else if writers.is_empty() {
            let labels: LabelVars =
                self.names.iter().map(|name| (name.clone(), self.sketch.variables.free(name))).collect();
            self.mark_named(&labels, &[METRIC_NAME]);
            let leaf =
                Leaf { selector: selector.clone(), labels: labels.clone(), want: place.want, usage: place.usage };
            self.sketch.leaves.push(leaf);
            labels
        } else {
            let writer = writers[self.choose(node, writers.len())];
            self.sketch.followed.push(writer);
            let rule = self.lab.rules.rule(writer);
            let recorded = self.walk(self.lab.expr(writer), Place { rule: writer, ..place });
            let recorded = self.keeping(&recorded, |_| true);
            self.with_fixed(recorded, rule.label_pairs().into_iter().chain([(METRIC_NAME, rule.name())]))
        };
        for matcher in &selector.0 {
            if !self.sketch.variables.constrain(labels[&matcher.name], matcher.clone()) {
                self.note_conflict(node, place, ConflictKind::Matchers(matcher.name.clone()));
            }
        }
        labels
    }

    fn aggregate(&mut self, Aggregate { op, grouping, parameter, expr }: &Aggregate, mut place: Place) -> LabelVars {
        place.usage.is_ranked |= op.selects();
        let members = self.walk(expr, place);
        if let Some(parameter) = parameter {
            self.walk(parameter, place);
        }
        self.mark_named(&members, grouping.names());
        if op.selects() {
            return members;
        }
        let mut dropped = members.clone();
        dropped.retain(|name, _| !grouping.keeps(name) && name != METRIC_NAME);
        self.sketch.aggregations.push(Aggregation { dropped });
        let mut output = self.keeping(&members, |name| grouping.keeps(name));
        if let Some(counted) = parameter.as_ref().and_then(Expr::as_string) {
            output.insert(counted.to_owned(), self.sketch.variables.free(counted));
        }
        output
    }

    fn call(&mut self, function: FunctionKind, arguments: &[Expr], mut place: Place) -> LabelVars {
        for scalar in arguments.iter().filter(|argument| argument.is_scalar()) {
            self.walk(scalar, place);
        }
        let Some(input) = vector_argument(arguments) else { return self.keeping(&LabelVars::new(), |_| false) };
        if matches!(function, FunctionKind::Absent | FunctionKind::AbsentOverTime) {
            self.operand(input, place.wanting(place.want.opposite()));
            let pinned = input.unparenthesized().as_selector().map(Selector::pinned_labels).unwrap_or_default();
            let none = self.keeping(&LabelVars::new(), |_| false);
            return self.with_fixed(none, pinned.iter());
        }
        if let FunctionKind::Range(function) = function {
            place.usage.role = Role::under(function).unwrap_or(place.usage.role);
        }
        match function {
            FunctionKind::NativeHistogram(_) => {
                place.usage.histogram = Some(HistogramUse::Native { limit: place.limit })
            }
            FunctionKind::HistogramQuantile | FunctionKind::HistogramFraction => {
                if function == FunctionKind::HistogramFraction {
                    place.limit = arguments.iter().rev().filter_map(Expr::constant).find(|it| it.is_finite());
                }
                place.usage.histogram = Some(HistogramUse::Either { limit: place.limit });
            }
            _ => {}
        }
        let mut labels = self.walk(input, place);
        let strings: Vec<_> = arguments.iter().filter_map(Expr::as_string).collect();
        match (function, &strings[..]) {
            (FunctionKind::LabelReplace, [target, replacement, source, regex]) => {
                if let Some(var) = self.replaced(&labels, [target, replacement, source, regex]) {
                    labels.insert((*target).to_owned(), var);
                }
            }
            (FunctionKind::LabelJoin, [target, separator, sources @ ..]) => {
                self.mark_named(&labels, sources);
                let sources = sources.iter().filter_map(|name| labels.get(*name).copied()).collect();
                let joined = Derivation::Joined { sources, separator: (*separator).to_owned() };
                labels.insert((*target).to_owned(), self.sketch.variables.derived(target, joined));
            }
            (FunctionKind::HistogramQuantile | FunctionKind::HistogramFraction, _) => {
                self.sketch.histograms.push(QuantileInput { le: labels[BUCKET_BOUND], limit: place.limit });
                labels = self.with_fixed(labels, [(BUCKET_BOUND, "")]);
            }
            (FunctionKind::Info, _) if place.want == Want::Element => self.add_info(&mut labels, &arguments[1], place),
            _ => {}
        }
        labels
    }

    /// Gives the target an info series, and copies the labels that its selector asks for.
    fn add_info(&mut self, labels: &mut LabelVars, info: &Expr, place: Place) {
        let of_info =
            self.walk(info, Place { usage: Usage { offset: place.usage.offset, ..Usage::default() }, ..place });
        self.mark_named(labels, &TARGET_LABELS);
        for name in TARGET_LABELS {
            self.sketch.variables.unify(labels[name], of_info[name]);
        }
        for matcher in info.as_selector().iter().flat_map(|it| &it.0).filter(|it| it.name != METRIC_NAME) {
            labels.insert(matcher.name.clone(), of_info[&matcher.name]);
        }
    }

    /// The target of a `label_replace`, unless its pattern cannot match.
    fn replaced(&mut self, labels: &LabelVars, [target, replacement, source, regex]: [&str; 4]) -> Option<Var> {
        let variables = &mut self.sketch.variables;
        let source_var = labels.get(source).copied().unwrap_or_else(|| variables.fixed(source, ""));
        let matcher = Matcher::new(source.to_owned(), MatchOp::Regex, regex.to_owned()).ok()?;
        let pattern = matcher.pattern()?.clone();
        let copies_groups = replacement.contains('$');
        if (copies_groups || !matcher.accepts("")) && !variables.constrain(source_var, matcher) {
            return None;
        }
        Some(match (replacement, regex) {
            _ if !copies_groups => variables.fixed(target, replacement),
            ("$1" | "${1}", "(.*)" | "(.+)") => source_var,
            _ => {
                let replaced =
                    Derivation::Replaced { source: source_var, pattern, replacement: replacement.to_owned() };
                variables.derived(target, replaced)
            }
        })
    }

    fn finish(mut self) -> Sketch {
        for [one, other] in self.wishes {
            self.sketch.variables.unify(one, other);
        }
        self.sketch.relate_leaves();
        self.sketch
    }
}
