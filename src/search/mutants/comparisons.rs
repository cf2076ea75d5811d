//! A threshold up and down, `>` for `>=`, and a comparison reversed.

use super::guards::is_needless_guard;
use super::mutant::{MutantBuilder, Target};
use crate::base::diagnostic::Edit;
use crate::base::number;
use crate::model::analysis::{NumberSite, ValueRange, leading_number};
use crate::syntax::promql::{Binary, BinaryOp, Build, Comparison, Expr, ExprKind};

/// A comparison, read with its limit on the right.
struct Site<'a> {
    node: &'a Expr,
    binary: &'a Binary,
    comparison: Comparison,
    limit: &'a Expr,
    /// The range of the value that is compared with the limit.
    range: ValueRange,
    is_needless_guard: bool,
}

/// Which values a comparison with a constant lets through.
#[derive(Clone, Copy)]
struct Sieve {
    comparison: Comparison,
    limit: f64,
}

pub fn mutate(builder: &mut MutantBuilder<'_>) {
    for node in builder.root().descendants() {
        let ExprKind::Binary(binary @ Binary { op: BinaryOp::Filter(written) | BinaryOp::Bool(written), lhs, rhs, .. }) =
            node.kind()
        else {
            continue;
        };
        let is_mirrored = lhs.constant().is_some();
        let (subject, limit) = if is_mirrored { (rhs, lhs) } else { (lhs, rhs) };
        let as_read = |comparison: Comparison| if is_mirrored { comparison.mirrored() } else { comparison };
        let site = Site {
            node,
            binary,
            comparison: as_read(*written),
            limit,
            range: builder.facts.value_range(subject),
            is_needless_guard: is_needless_guard(builder.facts, node),
        };
        move_threshold(builder, &site);
        for other in other_operators(*written) {
            let differs_only_at_limit = other.holds(0.0, 1.0) == written.holds(0.0, 1.0);
            if !site.is_alike(as_read(other), limit) && (!differs_only_at_limit || can_be_hit(limit)) {
                replace_operator(builder, &site, other);
            }
        }
    }
}

/// The one that differs just at the limit, and the reverse.
fn other_operators(comparison: Comparison) -> Vec<Comparison> {
    match comparison {
        Comparison::Equal | Comparison::NotEqual => vec![comparison.negated()],
        Comparison::Greater | Comparison::GreaterOrEqual | Comparison::Less | Comparison::LessOrEqual => {
            vec![comparison.negated().mirrored(), comparison.mirrored()]
        }
    }
}

/// No test has the 0.14000000000000012 of `14 * (1 - 0.99)` among its values.
fn can_be_hit(limit: &Expr) -> bool {
    limit.constant().is_none_or(|limit| number::tidy(limit) == limit)
}

fn replace_operator(builder: &mut MutantBuilder<'_>, site: &Site<'_>, other: Comparison) {
    let Some(span) = builder.spelling.operator(site.binary) else { return };
    let change = format!("`{}` becomes `{}` in {}", site.binary.op.symbol(), other.symbol(), builder.quote(site.node));
    builder.change_expr(Target::Comparison, change, vec![Edit { span, text: other.symbol().to_owned() }]);
}

fn move_threshold(builder: &mut MutantBuilder<'_>, site: &Site<'_>) {
    let Some(NumberSite { span, value }) = leading_number(site.limit) else { return };
    let step = threshold_step(value);
    for (direction, moved) in [("up", value + step), ("down", value - step)] {
        let moved = number::tidy(moved);
        let limit = site.limit.rewritten(&mut |node| (node.span == span).then(|| Build(span).number(moved)));
        let is_out_of_range = limit.constant().is_some_and(|limit| limit < site.range.least.min(0.0));
        if is_out_of_range || site.is_alike(site.comparison, &limit) {
            continue;
        }
        let text = number::plain(moved);
        let change =
            format!("threshold {direction} from {} to {text} in {}", number::plain(value), builder.quote(site.node));
        builder.change_expr(Target::Comparison, change, vec![Edit { span, text }]);
    }
}

/// About a tenth of the threshold, less near 1 and 100, where shares end. It is a whole number of the last digit that
/// is written, since a test of `> 5` is written with 5 and 6, and one of `> 0.05` with 0.05 and 0.06.
fn threshold_step(threshold: f64) -> f64 {
    let written = number::plain(number::tidy(threshold));
    let decimals = written.split_once('.').map_or(0, |(_, decimals)| decimals.len());
    let unit = 10_f64.powi(-(decimals as i32));
    let mut step = threshold.abs() / 10.0;
    for end in [1.0, 100.0] {
        if threshold < end {
            step = step.min((end - threshold) / 2.0);
        }
    }
    (step / unit).round().max(1.0) * unit
}

impl Site<'_> {
    /// Whether another comparison and limit are known to let the same values through.
    fn is_alike(&self, comparison: Comparison, limit: &Expr) -> bool {
        let (Some(own_limit), Some(limit)) = (self.limit.constant(), limit.constant()) else { return false };
        let own = Sieve { comparison: self.comparison, limit: own_limit };
        let other = Sieve { comparison, limit };
        let mut values = vec![self.range.least, self.range.most, own_limit.midpoint(limit)];
        for limit in [own_limit, limit] {
            values.extend([limit, limit.floor(), limit.ceil(), limit.floor() - 1.0, limit.ceil() + 1.0]);
        }
        values.retain(|value| self.range.contains(*value) && (!self.is_needless_guard || *value > 0.0));
        values.into_iter().all(|value| own.passes(value) == other.passes(value))
    }
}

impl Sieve {
    fn passes(self, value: f64) -> bool {
        self.comparison.holds(value, self.limit)
    }
}
