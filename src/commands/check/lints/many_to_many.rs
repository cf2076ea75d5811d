use crate::base::diagnostic::Level;
use crate::commands::check::joins::{Join, Outline, any_one, count_by, joins};
use crate::commands::check::{Check, Evidence, Finding, Lint, Subject};
use crate::syntax::promql::{BinaryOp, Build, Cardinality, Comparison, Expr, Grouping, SetOp};

pub const LINT: Lint = Lint {
    name: "many-to-many",
    level: Level::Warning,
    summary: "an operator finds several series where it needs one",
    why: "the whole rule fails, at every evaluation",
    fix: "match on more labels, aggregate that side, or add `group_left` or `group_right`",
    bad: "
- alert: QueueFull
  expr: queue_depth / on (queue) queue_limit > 0.9",
    good: "
- alert: QueueFull
  expr: queue_depth / on (queue) group_left queue_limit > 0.9",
    check: Check::Data(check),
};

fn check(subject: &Subject<'_>, evidence: &Evidence<'_>, found: &mut Vec<Finding>) {
    let pairing = joins(subject).into_iter().filter(|join| !matches!(join.binary.op, BinaryOp::Set(_)));
    found.extend(pairing.filter_map(|join| duplicates(&join, subject, evidence)));
}

fn duplicates(Join { node, binary }: &Join<'_>, subject: &Subject<'_>, evidence: &Evidence<'_>) -> Option<Finding> {
    let build = Build::default();
    let matching = &binary.matching.labels;
    if *matching == Grouping::default() {
        return None;
    }
    let counted = |side: &Expr| Outline::of(side, None, subject).map(|it| (count_by(matching, it.expr), it.is_exact));
    let (left, right) = (counted(&binary.lhs)?, counted(&binary.rhs)?);
    let sides = match binary.matching.cardinality {
        Cardinality::OneToOne => vec![("right", &right, &left), ("left", &left, &right)],
        Cardinality::ManyToOne(_) => vec![("right", &right, &left)],
        Cardinality::OneToMany(_) => vec![("left", &left, &right)],
    };
    // A filter may leave only one of them.
    for (name, (own, _), (other, _)) in sides.into_iter().filter(|(_, (_, is_exact), _)| *is_exact) {
        let several =
            build.binary(own.clone(), BinaryOp::Filter(Comparison::Greater), Grouping::default(), build.number(1.0));
        if let Some((labels, count)) =
            evidence.query(&any_one(build.set(several, SetOp::And, matching.clone(), other.clone())))?.first()
        {
            let operator = binary.op.symbol();
            let message = format!(
                "`{operator}` needs one series on its {name} for {labels}, and finds {count} in {}",
                evidence.source()
            );
            return Some(subject.finding(node, message).about(operator));
        }
    }
    None
}
