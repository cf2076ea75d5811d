use crate::base::diagnostic::Level;
use crate::commands::check::joins::{Join, Outline, any_one, count_by, joins};
use crate::commands::check::{Check, Evidence, Finding, Lint, Subject};
use crate::syntax::promql::{BinaryOp, Build, Cardinality, Comparison, Expr, Grouping, SetOp};

pub const LINT: Lint = Lint {
    name: "many-to-many",
    level: Level::Warning,
    summary: "an operator finds several series where it needs one",
    why: "the whole rule fails for as long as they are there, and what was firing resolves",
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
    let counted =
        |side: &Expr| Outline::of(side, None, subject).map(|it| Outline { expr: count_by(matching, it.expr), ..it });
    let (left, right) = (counted(&binary.lhs)?, counted(&binary.rhs)?);
    // The one side may have no duplicates at all. On the other side they matter only if they find a partner.
    let anywhere = Grouping::By(Vec::new());
    let sides = match binary.matching.cardinality {
        Cardinality::OneToOne => vec![("right", &right, &anywhere, &left), ("left", &left, matching, &right)],
        Cardinality::ManyToOne(_) => vec![("right", &right, &anywhere, &left)],
        Cardinality::OneToMany(_) => vec![("left", &left, &anywhere, &right)],
    };
    for (name, own, partners, other) in sides {
        // A filter may leave only one of them.
        if !own.is_exact {
            continue;
        }
        let several = build.binary(
            own.expr.clone(),
            BinaryOp::Filter(Comparison::Greater),
            Grouping::default(),
            build.number(1.0),
        );
        let failing = build.set(several, SetOp::And, partners.clone(), other.expr.clone());
        let example = any_one(failing.clone());
        let (answer, when) = match evidence.query(&example)? {
            now if !now.is_empty() => (now, String::new()),
            _ => {
                let Some(time) = evidence.last_time_of(&failing) else { continue };
                (evidence.query_at(&example, time)?, format!(" at {}", evidence.zone.exact(time)))
            }
        };
        let Some((labels, count)) = answer.first() else { continue };
        let operator = binary.op.symbol();
        let message = format!(
            "`{operator}` needs one series on its {name} for {labels}, and finds {count} in {}{when}",
            evidence.source()
        );
        return Some(subject.finding(node, message).about(operator));
    }
    None
}
