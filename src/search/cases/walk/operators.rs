//! What a binary operator asks of its two sides.

use super::{Context, Walk};
use crate::search::cases::requirements::{ConflictKind, Goal, HistogramUse, LabelVars, Subexpression, Usage, Want};
use crate::search::cases::variables::Var;
use crate::syntax::promql::{
    Arithmetic, Binary, BinaryOp, Build, Cardinality, Comparison, Expr, ExprKind, Grouping, SetOp,
};

impl Walk<'_> {
    pub(super) fn binary(&mut self, node: &Expr, binary: &Binary, context: Context) -> LabelVars {
        match binary.op {
            BinaryOp::Set(SetOp::Or) => self.or(node, binary, context),
            BinaryOp::Set(SetOp::And) => {
                let [left, right] = self.wants_of_both(node, binary, context.want);
                let labels = self.operand(&binary.lhs, context.wanting(left));
                let partner = self.operand(&binary.rhs, context.wanting(right));
                self.join(node, binary, context, [&labels, &partner]);
                labels
            }
            BinaryOp::Set(SetOp::Unless) => self.unless(node, binary, context),
            BinaryOp::Filter(comparison) => self.comparison(node, binary, comparison, context),
            BinaryOp::Trim(_) => {
                let histogram = Some(HistogramUse::Native { limit: binary.rhs.constant() });
                let trimmed = Context { usage: Usage { histogram, ..context.usage }, ..context };
                let limit = Context { usage: Usage { histogram: None, ..context.usage }, ..context };
                self.operands(node, binary, [trimmed, limit])
            }
            BinaryOp::Arithmetic(_) | BinaryOp::Bool(_) => {
                let want = if context.want == Want::AllClear { Want::NoElement } else { context.want };
                let [left, right] = self.wants_of_both(node, binary, want);
                let is_division = binary.op == BinaryOp::Arithmetic(Arithmetic::Div);
                let mut of_right = if is_division { context.as_reference() } else { context };
                // A histogram can only be multiplied or divided by a float.
                if !binary.lhs.is_scalar() && (is_division || binary.op == BinaryOp::Arithmetic(Arithmetic::Mul)) {
                    of_right.usage.histogram = None;
                }
                self.operands(node, binary, [context.wanting(left), of_right.wanting(right)])
            }
        }
    }

    /// What each side must give, for an operator that has an element only where both sides have one.
    fn wants_of_both(&mut self, node: &Expr, binary: &Binary, want: Want) -> [Want; 2] {
        if want != Want::NoElement || binary.beside_scalar().is_some() {
            return [want; 2];
        }
        if self.choose(node, 2) == 0 { [Want::NoElement, Want::Element] } else { [Want::Element, Want::NoElement] }
    }

    fn comparison(&mut self, node: &Expr, binary: &Binary, comparison: Comparison, mut context: Context) -> LabelVars {
        context.limit = binary.rhs.constant().or(binary.lhs.constant());
        context.usage.histogram = None;
        if context.want == Want::NoElement && self.choose(node, 2) == 1 {
            return self.operands(node, binary, [context, context]);
        }
        let first_leaf = self.requirements.leaves.len();
        let with_elements = context.wanting(Want::Element);
        let of_right = if binary.lhs.is_scalar() { with_elements } else { with_elements.as_reference() };
        let labels = self.operands(node, binary, [with_elements, of_right]);
        let margin = Binary { op: BinaryOp::Arithmetic(Arithmetic::Sub), ..binary.clone() };
        self.requirements.goals.push(Goal {
            subexpr: Subexpression { rule: context.rule, node: node.clone() },
            margin: Build(node.span).node(ExprKind::Binary(margin)),
            comparison,
            limit: context.limit,
            must_hold: context.want == Want::Element,
            leaves: first_leaf..self.requirements.leaves.len(),
        });
        labels
    }

    /// Walks both operands of arithmetic or of a comparison, and returns the labels of the result.
    fn operands(&mut self, node: &Expr, binary: &Binary, [of_left, of_right]: [Context; 2]) -> LabelVars {
        let left = self.walk(&binary.lhs, of_left);
        let right = self.walk(&binary.rhs, of_right);
        if binary.beside_scalar().is_some() {
            return if binary.lhs.is_scalar() { right } else { left };
        }
        self.join(node, binary, of_left, [&left, &right]);
        let (mut many, one) = match (&binary.matching.cardinality, &binary.matching.labels) {
            (Cardinality::OneToOne, Grouping::Without(names)) if names.is_empty() => return left,
            (Cardinality::OneToOne, matching) => return self.keeping(&left, |name| matching.keeps(name)),
            (Cardinality::ManyToOne(_), _) => (left, right),
            (Cardinality::OneToMany(_), _) => (right, left),
        };
        let copied = binary.matching.cardinality.copied_labels();
        self.mark_named(&one, copied);
        many.extend(one.into_iter().filter(|(name, _)| copied.contains(name)));
        many
    }

    /// Requires both sides to agree on the labels that the operator matches on.
    fn join(&mut self, node: &Expr, binary: &Binary, context: Context, [left, right]: [&LabelVars; 2]) {
        let matching = &binary.matching.labels;
        self.mark_named(left, matching.names());
        for (name, [one, other]) in compared(matching, left, right) {
            if !self.requirements.variables.unify(one, other) {
                self.note_conflict(node, context, ConflictKind::Sides(name.to_owned()));
            }
        }
    }

    fn join_if_possible(&mut self, binary: &Binary, left: &LabelVars, right: &LabelVars) {
        self.mark_named(left, binary.matching.labels.names());
        self.optional_equalities.extend(compared(&binary.matching.labels, left, right).map(|(_, pair)| pair));
    }

    fn or(&mut self, node: &Expr, binary: &Binary, context: Context) -> LabelVars {
        if context.want == Want::Element {
            let arm = if self.choose(node, 2) == 0 { &binary.lhs } else { &binary.rhs };
            return self.walk(arm, context);
        }
        let left = self.walk(&binary.lhs, context);
        let right = self.walk(&binary.rhs, context);
        self.join_if_possible(binary, &left, &right);
        left
    }

    fn unless(&mut self, node: &Expr, binary: &Binary, context: Context) -> LabelVars {
        let [left, right] = match context.want {
            Want::Element | Want::AllClear => [context.want, Want::NoElement],
            Want::NoElement if self.choose(node, 2) == 0 => [Want::Element; 2],
            Want::NoElement => [Want::NoElement; 2],
        };
        let labels = self.walk(&binary.lhs, context.wanting(left));
        let guard = self.operand(&binary.rhs, context.wanting(right));
        self.join_if_possible(binary, &labels, &guard);
        labels
    }
}

fn compared<'l>(
    matching: &'l Grouping,
    left: &'l LabelVars,
    right: &'l LabelVars,
) -> impl Iterator<Item = (&'l str, [Var; 2])> {
    let kept = left.iter().filter(|(name, _)| matching.keeps(name));
    kept.filter_map(|(name, var)| Some((name.as_str(), [*var, *right.get(name)?])))
}
