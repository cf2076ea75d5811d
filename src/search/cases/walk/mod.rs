//! Collects a strategy's requirements, by walking down an expression and through the recording rules that it reads.

mod operators;

use std::collections::BTreeSet;

use super::environment::TestEnvironment;
use super::requirements::{
    Aggregation, Conflict, ConflictKind, Fork, HistogramUse, LabelVars, Leaf, Operand, QuantileInput, Recorded,
    Requirements, Role, Strategy, Subexpression, Usage, Want,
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
struct Context {
    rule: RuleId,
    want: Want,
    usage: Usage,
    /// The constant in the nearest comparison above the node.
    limit: Option<f64>,
}

struct Walk<'a> {
    env: &'a TestEnvironment<'a>,
    subject: RuleId,
    strategy: &'a Strategy,
    names: BTreeSet<String>,
    requirements: Requirements,
    /// Pairs of labels to make equal if possible, after all the required equalities are in place.
    optional_equalities: Vec<[Var; 2]>,
}

/// Collects what `strategy` requires. `root` is the expression of the rule `id`, or is built from that expression.
pub fn requirements_of(env: &TestEnvironment<'_>, id: RuleId, root: &Expr, strategy: &Strategy) -> Requirements {
    let rule = env.rules.rule(id);
    let templates = rule.all_labels().chain(rule.all_annotations()).map(TemplateUses::of);
    let shown: Vec<_> = templates.flat_map(|uses| uses.labels).map(|label| label.name).collect();
    let mut names: BTreeSet<_> = shown.iter().chain(&SPARE_LABELS).map(|name| (*name).to_owned()).collect();
    add_names(root, &mut names);
    names.insert(METRIC_NAME.to_owned());
    for read in env.rules.dependencies().closure([id]) {
        add_names(env.expr(read), &mut names);
    }
    let mut walk = Walk {
        env,
        subject: id,
        strategy,
        names,
        requirements: Requirements::default(),
        optional_equalities: Vec::new(),
    };
    let output = walk.walk(root, Context { rule: id, want: strategy.want, usage: Usage::default(), limit: None });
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

impl Context {
    fn wanting(self, want: Want) -> Self {
        Self { want, ..self }
    }

    fn as_reference(self) -> Self {
        Self { usage: Usage { is_reference: true, ..self.usage }, ..self }
    }

    /// Adds the node's offset and window, if it has any, to the context.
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
    fn walk(&mut self, node: &Expr, mut context: Context) -> LabelVars {
        if self.strategy.flipped == Some(node.address()) {
            context.want = context.want.opposite();
        }
        if node.is_scalar() {
            for child in node.kind().children() {
                recurse(|| self.walk(child, context.wanting(Want::Element)));
            }
            return LabelVars::new();
        }
        let output = match self.latency_call(node, context) {
            Some(labels) => labels,
            None => recurse(|| self.by_kind(node, context)),
        };
        if context.want == Want::Element && node.window().is_none() {
            self.requirements.needed.push(Subexpression { rule: context.rule, node: node.clone() });
        }
        output
    }

    fn by_kind(&mut self, node: &Expr, context: Context) -> LabelVars {
        match node.kind() {
            ExprKind::Number(_) | ExprKind::String(_) => LabelVars::new(),
            ExprKind::Instant(selector, _) => self.selector(node, selector, context.within(node)),
            ExprKind::Range(range) => self.selector(node, &range.selector, context.within(node)),
            ExprKind::Subquery(subquery) => self.walk(&subquery.expr, context.within(node)),
            ExprKind::Paren(inner) | ExprKind::Negate(inner) => self.walk(inner, context),
            ExprKind::Binary(binary) => self.binary(node, binary, context),
            ExprKind::Aggregate(aggregate) => self.aggregate(aggregate, context),
            ExprKind::Call(function, arguments) => self.call(function.kind, arguments, context),
        }
    }

    /// Handles a call on a latency SLO. The lowered call reads both kinds of histogram, but a test needs only one kind.
    fn latency_call(&mut self, node: &Expr, mut context: Context) -> Option<LabelVars> {
        let expression = &self.env.rules.rule(context.rule).expr;
        if expression.slos.is_empty() {
            return None;
        }
        let call = expression.slo_calls().find(|call| call.span == node.span)?;
        let latency = call.slo.latency()?;
        context = context.within(node.descendants().find(|below| below.window().is_some())?);
        context.usage.role = Role::Counter;
        context.usage.histogram = Some(HistogramUse::OfSlo { bound: latency.under });
        let members = self.selector(node, &latency.written, context);
        self.mark_named(&members, &call.slo.by);
        Some(self.keeping(&members, |name| call.slo.by.iter().any(|kept| kept == name)))
    }

    fn operand(&mut self, node: &Expr, context: Context) -> LabelVars {
        if context.rule == self.subject {
            let subexpr = Subexpression { rule: context.rule, node: node.clone() };
            self.requirements.operands.push(Operand { subexpr, is_needed: context.want == Want::Element });
        }
        self.walk(node, context)
    }

    fn choose(&mut self, node: &Expr, options: usize) -> usize {
        if options > 1 && self.requirements.forks.iter().all(|fork| fork.address != node.address()) {
            self.requirements.forks.push(Fork { address: node.address(), options });
        }
        self.strategy.choices.get(&node.address()).copied().unwrap_or(0).min(options - 1)
    }

    fn note_conflict(&mut self, node: &Expr, context: Context, kind: ConflictKind) {
        if context.want == Want::Element {
            self.requirements
                .conflict
                .get_or_insert(Conflict { subexpr: Subexpression { rule: context.rule, node: node.clone() }, kind });
        }
    }

    fn mark_named(&mut self, labels: &LabelVars, names: &[impl AsRef<str>]) {
        for var in names.iter().filter_map(|name| labels.get(name.as_ref())) {
            self.requirements.variables.mark_named(*var);
        }
    }

    /// Copies `labels`, and marks as absent each label that `is_kept` rejects.
    fn keeping(&mut self, labels: &LabelVars, is_kept: impl Fn(&str) -> bool) -> LabelVars {
        let mut kept = LabelVars::new();
        for name in &self.names {
            let var = match labels.get(name) {
                Some(var) if is_kept(name) => *var,
                Some(_) | None => self.requirements.variables.fixed(name, ""),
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
                *var = self.requirements.variables.fixed(name, value);
            }
        }
        labels
    }

    fn selector(&mut self, node: &Expr, selector: &Selector, context: Context) -> LabelVars {
        let writers = match self.strategy.recorded {
            Recorded::Followed => {
                self.env.rules.facts(context.rule).sole_writers(selector).iter().map(|it| it.id).collect()
            }
            Recorded::Given => Vec::new(),
        };
        let labels = if self.requirements.leaves.len() > MAX_LEAVES {
            self.note_conflict(node, context.wanting(Want::Element), ConflictKind::TooLarge);
            return self.keeping(&LabelVars::new(), |_| false);
        } else if writers.is_empty() {
            let labels: LabelVars =
                self.names.iter().map(|name| (name.clone(), self.requirements.variables.free(name))).collect();
            self.mark_named(&labels, &[METRIC_NAME]);
            let leaf =
                Leaf { selector: selector.clone(), labels: labels.clone(), want: context.want, usage: context.usage };
            self.requirements.leaves.push(leaf);
            labels
        } else {
            let writer = writers[self.choose(node, writers.len())];
            self.requirements.followed.push(writer);
            let rule = self.env.rules.rule(writer);
            let recorded = self.walk(self.env.expr(writer), Context { rule: writer, ..context });
            let recorded = self.keeping(&recorded, |_| true);
            self.with_fixed(recorded, rule.label_pairs().into_iter().chain([(METRIC_NAME, rule.name())]))
        };
        for matcher in &selector.0 {
            if !self.requirements.variables.constrain(labels[&matcher.name], matcher.clone()) {
                self.note_conflict(node, context, ConflictKind::Matchers(matcher.name.clone()));
            }
        }
        labels
    }

    fn aggregate(
        &mut self,
        Aggregate { op, grouping, parameter, expr }: &Aggregate,
        mut context: Context,
    ) -> LabelVars {
        context.usage.is_ranked |= op.selects();
        let members = self.walk(expr, context);
        if let Some(parameter) = parameter {
            self.walk(parameter, context);
        }
        self.mark_named(&members, grouping.names());
        if op.selects() {
            return members;
        }
        let mut dropped = members.clone();
        dropped.retain(|name, _| !grouping.keeps(name) && name != METRIC_NAME);
        self.requirements.aggregations.push(Aggregation { dropped });
        let mut output = self.keeping(&members, |name| grouping.keeps(name));
        if let Some(counted) = parameter.as_ref().and_then(Expr::as_string) {
            output.insert(counted.to_owned(), self.requirements.variables.free(counted));
        }
        output
    }

    fn call(&mut self, function: FunctionKind, arguments: &[Expr], mut context: Context) -> LabelVars {
        for scalar in arguments.iter().filter(|argument| argument.is_scalar()) {
            self.walk(scalar, context);
        }
        let Some(input) = vector_argument(arguments) else { return self.keeping(&LabelVars::new(), |_| false) };
        if matches!(function, FunctionKind::Absent | FunctionKind::AbsentOverTime) {
            self.operand(input, context.wanting(context.want.opposite()));
            let pinned = input.unparenthesized().as_selector().map(Selector::pinned_labels).unwrap_or_default();
            let none = self.keeping(&LabelVars::new(), |_| false);
            return self.with_fixed(none, pinned.iter());
        }
        if let FunctionKind::Range(function) = function {
            context.usage.role = Role::under(function).unwrap_or(context.usage.role);
        }
        match function {
            FunctionKind::NativeHistogram(_) => {
                context.usage.histogram = Some(HistogramUse::Native { limit: context.limit })
            }
            FunctionKind::HistogramQuantile | FunctionKind::HistogramFraction => {
                if function == FunctionKind::HistogramFraction {
                    context.limit = arguments.iter().rev().filter_map(Expr::constant).find(|it| it.is_finite());
                }
                context.usage.histogram = Some(HistogramUse::Either { limit: context.limit });
            }
            _ => {}
        }
        let mut labels = self.walk(input, context);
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
                labels.insert((*target).to_owned(), self.requirements.variables.derived(target, joined));
            }
            (FunctionKind::HistogramQuantile | FunctionKind::HistogramFraction, _) => {
                self.requirements.histograms.push(QuantileInput { le: labels[BUCKET_BOUND], limit: context.limit });
                labels = self.with_fixed(labels, [(BUCKET_BOUND, "")]);
            }
            (FunctionKind::Info, _) if context.want == Want::Element => {
                self.add_info(&mut labels, &arguments[1], context)
            }
            _ => {}
        }
        labels
    }

    /// Gives the target an info series, and copies the labels that its selector asks for.
    fn add_info(&mut self, labels: &mut LabelVars, info: &Expr, context: Context) {
        let of_info =
            self.walk(info, Context { usage: Usage { offset: context.usage.offset, ..Usage::default() }, ..context });
        self.mark_named(labels, &TARGET_LABELS);
        for name in TARGET_LABELS {
            self.requirements.variables.unify(labels[name], of_info[name]);
        }
        for matcher in info.as_selector().iter().flat_map(|it| &it.0).filter(|it| it.name != METRIC_NAME) {
            labels.insert(matcher.name.clone(), of_info[&matcher.name]);
        }
    }

    /// The variable for the label that `label_replace` writes, or `None` if the pattern cannot match.
    fn replaced(&mut self, labels: &LabelVars, [target, replacement, source, regex]: [&str; 4]) -> Option<Var> {
        let variables = &mut self.requirements.variables;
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

    fn finish(mut self) -> Requirements {
        for [one, other] in self.optional_equalities {
            self.requirements.variables.unify(one, other);
        }
        self.requirements.relate_leaves();
        self.requirements
    }
}
