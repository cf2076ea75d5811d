//! What a binary operator asks of its two sides.

use super::{Place, Walk};
use crate::search::cases::sketch::{ConflictKind, Goal, HistogramUse, LabelVars, Site, Usage, Want};
use crate::search::cases::variables::Var;
use crate::syntax::promql::{
    Arithmetic, Binary, BinaryOp, Build, Cardinality, Comparison, Expr, ExprKind, Grouping, SetOp,
};

impl Walk<'_> {
    pub(super) fn binary(&mut self, node: &Expr, binary: &Binary, place: Place) -> LabelVars {
        match binary.op {
            BinaryOp::Set(SetOp::Or) => self.or(node, binary, place),
            BinaryOp::Set(SetOp::And) => {
                let [left, right] = self.wants_of_both(node, binary, place.want);
                let labels = self.operand(&binary.lhs, place.wanting(left));
                let partner = self.operand(&binary.rhs, place.wanting(right));
                self.join(node, binary, place, [&labels, &partner]);
                labels
            }
            BinaryOp::Set(SetOp::Unless) => self.unless(node, binary, place),
            BinaryOp::Filter(comparison) => self.comparison(node, binary, comparison, place),
            BinaryOp::Trim(_) => {
                let histogram = Some(HistogramUse::Native { limit: binary.rhs.constant() });
                let trimmed = Place { usage: Usage { histogram, ..place.usage }, ..place };
                let limit = Place { usage: Usage { histogram: None, ..place.usage }, ..place };
                self.operands(node, binary, [trimmed, limit])
            }
            BinaryOp::Arithmetic(_) | BinaryOp::Bool(_) => {
                let want = if place.want == Want::AllClear { Want::NoElement } else { place.want };
                let [left, right] = self.wants_of_both(node, binary, want);
                let is_division = binary.op == BinaryOp::Arithmetic(Arithmetic::Div);
                let mut of_right = if is_division { place.as_reference() } else { place };
                // A histogram is multiplied and divided by floats.
                if !binary.lhs.is_scalar() && (is_division || binary.op == BinaryOp::Arithmetic(Arithmetic::Mul)) {
                    of_right.usage.histogram = None;
                }
                self.operands(node, binary, [place.wanting(left), of_right.wanting(right)])
            }
        }
    }

    /// For an operator that has an element only where both its sides do.
    fn wants_of_both(&mut self, node: &Expr, binary: &Binary, want: Want) -> [Want; 2] {
        if want != Want::NoElement || binary.beside_scalar().is_some() {
            return [want; 2];
        }
        if self.choose(node, 2) == 0 { [Want::NoElement, Want::Element] } else { [Want::Element, Want::NoElement] }
    }

    fn comparison(&mut self, node: &Expr, binary: &Binary, comparison: Comparison, mut place: Place) -> LabelVars {
        place.limit = binary.rhs.constant().or(binary.lhs.constant());
        place.usage.histogram = None;
        if place.want == Want::NoElement && self.choose(node, 2) == 1 {
            return self.operands(node, binary, [place, place]);
        }
        let first_leaf = self.sketch.leaves.len();
        let with_elements = place.wanting(Want::Element);
        let of_right = if binary.lhs.is_scalar() { with_elements } else { with_elements.as_reference() };
        let labels = self.operands(node, binary, [with_elements, of_right]);
        let margin = Binary { op: BinaryOp::Arithmetic(Arithmetic::Sub), ..binary.clone() };
        self.sketch.goals.push(Goal {
            site: Site { rule: place.rule, node: node.clone() },
            margin: Build(node.span).node(ExprKind::Binary(margin)),
            comparison,
            limit: place.limit,
            must_hold: place.want == Want::Element,
            leaves: first_leaf..self.sketch.leaves.len(),
        });
        labels
    }

    /// Of arithmetic or a comparison.
    fn operands(&mut self, node: &Expr, binary: &Binary, [of_left, of_right]: [Place; 2]) -> LabelVars {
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

    /// Makes the labels equal that the operator compares.
    fn join(&mut self, node: &Expr, binary: &Binary, place: Place, [left, right]: [&LabelVars; 2]) {
        let matching = &binary.matching.labels;
        self.mark_named(left, matching.names());
        for (name, [one, other]) in compared(matching, left, right) {
            if !self.sketch.variables.unify(one, other) {
                self.note_conflict(node, place, ConflictKind::Sides(name.to_owned()));
            }
        }
    }

    fn wish_to_join(&mut self, binary: &Binary, left: &LabelVars, right: &LabelVars) {
        self.mark_named(left, binary.matching.labels.names());
        self.wishes.extend(compared(&binary.matching.labels, left, right).map(|(_, pair)| pair));
    }

    fn or(&mut self, node: &Expr, binary: &Binary, place: Place) -> LabelVars {
        if place.want == Want::Element {
            let arm = [&binary.lhs, &binary.rhs][self.choose(node, 2)];
            return self.walk(arm, place);
        }
        let left = self.walk(&binary.lhs, place);
        let right = self.walk(&binary.rhs, place);
        self.wish_to_join(binary, &left, &right);
        left
    }

    fn unless(&mut self, node: &Expr, binary: &Binary, place: Place) -> LabelVars {
        let [left, right] = match place.want {
            Want::Element | Want::AllClear => [place.want, Want::NoElement],
            Want::NoElement if self.choose(node, 2) == 0 => [Want::Element; 2],
            Want::NoElement => [Want::NoElement; 2],
        };
        let labels = self.walk(&binary.lhs, place.wanting(left));
        let guard = self.operand(&binary.rhs, place.wanting(right));
        self.wish_to_join(binary, &labels, &guard);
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
