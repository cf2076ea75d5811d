//! A window longer and shorter, and an offset longer and gone.

use std::collections::BTreeMap;

use super::mutant::{MutantBuilder, Target};
use crate::base::diagnostic::{Edit, Span};
use crate::base::time::Duration;
use crate::syntax::promql::{ExprKind, Timing};

/// All the places at which one length is written. They change together, as the two sides of a ratio have to.
#[derive(Default)]
struct Window {
    spans: Vec<Span>,
    /// The longest time between the samples that any of them holds.
    step: Duration,
}

pub fn mutate(builder: &mut MutantBuilder<'_>) {
    let mut windows: BTreeMap<Duration, Window> = BTreeMap::new();
    for node in builder.root().descendants() {
        let (Some(length), Some(span)) = (node.window(), builder.spelling.window(node)) else { continue };
        let window = windows.entry(length).or_default();
        window.spans.push(span);
        window.step = window.step.max(builder.pace.samples).max(builder.pace.evaluations);
        if let ExprKind::Subquery(subquery) = node.kind() {
            window.step = window.step.max(subquery.step.as_ref().map(|step| step.in_rule()).unwrap_or_default());
        }
    }
    for (length, Window { spans, step }) in windows {
        let longer = length + length.max(step);
        let shorter = step.times(length.steps_of(step) / 2);
        for (direction, other) in [("longer", longer), ("shorter", shorter)] {
            if other.is_positive() {
                let edits = spans.iter().map(|span| Edit { span: *span, text: other.to_string() }).collect();
                builder.change_expr(Target::Window, format!("window {direction}, from {length} to {other}"), edits);
            }
        }
    }
}

/// The same offset in several places is one change.
pub fn mutate_offsets(builder: &mut MutantBuilder<'_>) {
    let mut offsets: BTreeMap<Duration, Vec<Span>> = BTreeMap::new();
    for node in builder.root().descendants() {
        let offset = node.timing().map(Timing::offset_in_rule).filter(|offset| offset.is_positive());
        if let Some((offset, span)) = offset.and_then(|offset| Some((offset, builder.spelling.offset(node)?))) {
            offsets.entry(offset).or_default().push(span);
        }
    }
    for (offset, spans) in offsets {
        let longer = offset + offset.max(builder.pace.samples).max(builder.pace.evaluations);
        let changes = [
            (format!("offset longer, from {offset} to {longer}"), format!(" offset {longer}")),
            (format!("offset {offset} removed"), String::new()),
        ];
        for (change, text) in changes {
            let edits = spans.iter().map(|span| Edit { span: *span, text: text.clone() }).collect();
            builder.change_expr(Target::Window, change, edits);
        }
    }
}
