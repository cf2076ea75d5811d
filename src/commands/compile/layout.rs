//! Breaks a long expression into indented lines, so that people can review it.

use crate::syntax::promql::{Binary, BinaryOp, Build, Expr, ExprKind, SetOp, recurse};

const WIDTH: usize = 96;

/// Formats a short expression on one line. A long one gets several lines and a final newline, as in a YAML block.
pub fn layout(expr: &Expr) -> String {
    let lines = lines(&clarified(expr.unparenthesized()), WIDTH);
    if lines.len() == 1 { lines.concat() } else { lines.join("\n") + "\n" }
}

/// Adds the parentheses that spare a reader from knowing that `and` binds tighter than `or`.
fn clarified(expr: &Expr) -> Expr {
    expr.rewritten(&mut |node| {
        let ExprKind::Binary(binary @ Binary { op: BinaryOp::Set(SetOp::Or), .. }) = node.kind() else { return None };
        let [lhs, rhs] = [&binary.lhs, &binary.rhs].map(|side| {
            let side = recurse(|| clarified(side));
            let is_tighter =
                matches!(side.kind(), ExprKind::Binary(Binary { op: BinaryOp::Set(SetOp::And | SetOp::Unless), .. }));
            if is_tighter { Build::default().node(ExprKind::Paren(side)) } else { side }
        });
        Some(Build::default().node(ExprKind::Binary(Binary { lhs, rhs, ..binary.clone() })))
    })
}

fn lines(expr: &Expr, width: usize) -> Vec<String> {
    let line = expr.to_string();
    if line.len() <= width || width == 0 {
        return vec![line];
    }
    recurse(|| match expr.kind() {
        ExprKind::Paren(inner) => enclosed("", [inner], width),
        ExprKind::Aggregate(aggregate) => enclosed(&aggregate.head(), expr.kind().children(), width),
        ExprKind::Call(function, arguments) => enclosed(function.name, arguments, width),
        ExprKind::Binary(binary) => {
            let [mut left, mut right] = binary.operands().map(|side| lines(&side, width));
            right[0] = format!("{} {}", binary.operator(), right[0]);
            if let Some(last) = left.last_mut()
                && binary.rhs.constant().is_some()
            {
                *last += &format!(" {}", right.remove(0));
            }
            [left, right].concat()
        }
        _ => vec![line],
    })
}

fn enclosed<'e>(head: &str, arguments: impl IntoIterator<Item = &'e Expr>, width: usize) -> Vec<String> {
    let mut inside: Vec<String> = Vec::new();
    for argument in arguments {
        if let Some(previous) = inside.last_mut() {
            previous.push(',');
        }
        inside.extend(lines(argument, width.saturating_sub(2)).iter().map(|line| format!("  {line}")));
    }
    [vec![format!("{head}(")], inside, vec![")".to_owned()]].concat()
}
