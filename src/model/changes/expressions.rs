//! The differences between two expressions, in words.

use crate::base::labels::{METRIC_NAME, Matcher};
use crate::syntax::promql::{Binary, BinaryOp, Expr, ExprKind, Grouping, Selector, Timing, recurse};

/// A longer expression loses its middle.
const LONGEST_QUOTE: usize = 90;

/// What a number is for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Threshold,
    Other,
}

#[derive(Default)]
struct Differences(Vec<String>);

/// Both expressions are canonical.
pub fn differences(old: &Expr, new: &Expr) -> Vec<String> {
    let mut found = Differences::default();
    found.add(old, new, Role::Other);
    found.0
}

fn quoted(expr: &Expr) -> String {
    let characters: Vec<_> = expr.to_string().chars().collect();
    if characters.len() <= LONGEST_QUOTE {
        return format!("`{}`", String::from_iter(characters));
    }
    let half = LONGEST_QUOTE / 2;
    format!(
        "`{}…{}`",
        String::from_iter(&characters[..half]),
        String::from_iter(&characters[characters.len() - half..])
    )
}

fn are_same(one: &Expr, other: &Expr) -> bool {
    one.to_string() == other.to_string()
}

fn grouping(grouping: &Grouping) -> String {
    match grouping {
        Grouping::By(names) => format!("`by ({})`", names.join(", ")),
        Grouping::Without(names) => format!("`without ({})`", names.join(", ")),
    }
}

/// If `whole` is `part` with one more operand, that operand with its operator.
fn addition(part: &Expr, whole: &Expr) -> Option<String> {
    let binary = whole.as_binary()?;
    if are_same(&binary.lhs, part) {
        return Some(format!("`{} {}", binary.operator(), &quoted(&binary.rhs)[1..]));
    }
    are_same(&binary.rhs, part).then(|| format!("{} {}`", quoted(&binary.lhs).trim_end_matches('`'), binary.operator()))
}

impl Differences {
    fn say(&mut self, words: String) {
        if !self.0.contains(&words) {
            self.0.push(words);
        }
    }

    fn compare(&mut self, what: &str, old: impl ToString, new: impl ToString) {
        let (old, new) = (old.to_string(), new.to_string());
        if old != new {
            self.say(format!("{what} {old} → {new}").trim_start().to_owned());
        }
    }

    fn add(&mut self, old: &Expr, new: &Expr, role: Role) {
        if are_same(old, new) {
            return;
        }
        if let Some(operand) = addition(old, new) {
            return self.say(format!("{operand} added"));
        }
        if let Some(operand) = addition(new, old) {
            return self.say(format!("{operand} dropped"));
        }
        let known = self.0.len();
        let is_alike = recurse(|| self.add_if_alike(old, new, role));
        // The same words may have been said of another part, but a change must never go without any.
        if !is_alike || (known == 0 && self.0.is_empty()) {
            self.say(format!("{} → {}", quoted(old), quoted(new)));
        }
    }

    /// Returns whether the two have one shape, so that their parts can be compared.
    fn add_if_alike(&mut self, old: &Expr, new: &Expr, role: Role) -> bool {
        match (old.kind(), new.kind()) {
            (ExprKind::Number(_), ExprKind::Number(_)) => {
                self.compare(if role == Role::Threshold { "threshold" } else { "number" }, old, new);
            }
            (ExprKind::Instant(one, its_timing), ExprKind::Instant(other, timing)) => {
                self.add_selectors(one, other);
                self.add_timings(its_timing, timing);
            }
            (ExprKind::Range(one), ExprKind::Range(other)) if one.edges == other.edges => {
                self.add_selectors(&one.selector, &other.selector);
                self.compare("window", &one.range, &other.range);
                self.add_timings(&one.timing, &other.timing);
            }
            (ExprKind::Subquery(one), ExprKind::Subquery(other)) => {
                self.add(&one.expr, &other.expr, Role::Other);
                self.compare("window", &one.range, &other.range);
                let [old, new] =
                    [one, other].map(|it| it.step.as_ref().map_or("(default)".to_owned(), ToString::to_string));
                self.compare("subquery step", old, new);
                self.add_timings(&one.timing, &other.timing);
            }
            (ExprKind::Negate(one), ExprKind::Negate(other)) => self.add(one, other, role),
            (ExprKind::Aggregate(one), ExprKind::Aggregate(other))
                if one.parameter.is_some() == other.parameter.is_some() =>
            {
                self.compare("", format!("`{}`", one.op.name()), format!("`{}`", other.op.name()));
                self.compare("", grouping(&one.grouping), grouping(&other.grouping));
                self.add_children(old, new);
            }
            (ExprKind::Call(one, its_arguments), ExprKind::Call(other, arguments))
                if its_arguments.len() == arguments.len() =>
            {
                self.compare("", format!("`{}`", one.name), format!("`{}`", other.name));
                self.add_children(old, new);
            }
            (ExprKind::Binary(one), ExprKind::Binary(other)) => return self.add_binaries(one, other, role),
            _ => return false,
        }
        true
    }

    fn add_children(&mut self, old: &Expr, new: &Expr) {
        for (old, new) in old.kind().children().zip(new.kind().children()) {
            self.add(old, new, Role::Other);
        }
    }

    fn add_binaries(&mut self, old: &Binary, new: &Binary, role: Role) -> bool {
        let is_comparison = |binary: &Binary| matches!(binary.op, BinaryOp::Filter(_) | BinaryOp::Bool(_));
        let shares_a_side = are_same(&old.lhs, &new.lhs) || are_same(&old.rhs, &new.rhs);
        if old.op != new.op && !shares_a_side {
            return false;
        }
        let of_side = |side: &Expr| {
            if side.is_scalar() && (is_comparison(new) || role == Role::Threshold) {
                Role::Threshold
            } else {
                Role::Other
            }
        };
        self.add(&old.lhs, &new.lhs, of_side(&new.lhs));
        self.compare("", format!("`{}`", old.operator()), format!("`{}`", new.operator()));
        self.add(&old.rhs, &new.rhs, of_side(&new.rhs));
        true
    }

    fn add_timings(&mut self, old: &Timing, new: &Timing) {
        let words = |timing: &Timing| match timing.to_string().trim() {
            "" => "no offset".to_owned(),
            written => format!("`{written}`"),
        };
        self.compare("", words(old), words(new));
    }

    fn add_selectors(&mut self, old: &Selector, new: &Selector) {
        let only_in = |one: &Selector, other: &Selector| -> Vec<Matcher> {
            one.0.iter().filter(|matcher| !other.0.contains(matcher)).cloned().collect()
        };
        let mut dropped = only_in(old, new);
        for added in only_in(new, old) {
            match dropped.iter().position(|matcher| matcher.name == added.name).map(|place| dropped.remove(place)) {
                Some(was) if was.name == METRIC_NAME && was.op == added.op => {
                    self.compare("metric", format!("`{}`", was.value), format!("`{}`", added.value));
                }
                Some(was) => self.compare("matcher", format!("`{was}`"), format!("`{added}`")),
                None => self.say(format!("matcher `{added}` added")),
            }
        }
        for matcher in dropped {
            self.say(format!("matcher `{matcher}` dropped"));
        }
    }
}
