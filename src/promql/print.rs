//! The tree as text that parses back to the same tree. Parentheses are added where a built tree needs them.

use std::fmt::{self, Display, Formatter};

use super::parser::is_reserved;
use super::*;
use crate::labels::{LabelName, METRIC_NAME, Quoted, is_plain_metric_name};
use crate::number;

fn joined<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

fn label_list(names: &[String]) -> String {
    format!("({})", joined(names.iter().map(|name| LabelName(name))))
}

impl Display for Selector {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let is_named_once = self.0.iter().filter(|matcher| matcher.name == METRIC_NAME).count() == 1;
        match self.metric_name().filter(|name| is_named_once && is_plain_metric_name(name) && !is_reserved(name)) {
            Some(name) if self.0.len() == 1 => f.write_str(name),
            Some(name) => {
                write!(f, "{name}{{{}}}", joined(self.0.iter().filter(|matcher| matcher.name != METRIC_NAME)))
            }
            None => write!(f, "{{{}}}", joined(&self.0)),
        }
    }
}

impl Display for Timing {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.at {
            Some(At::Time(time)) => write!(f, " @ {}", time.seconds())?,
            Some(At::Start) => f.write_str(" @ start()")?,
            Some(At::End) => f.write_str(" @ end()")?,
            None => {}
        }
        self.offset.iter().try_for_each(|offset| write!(f, " offset {offset}"))
    }
}

impl Edges {
    pub(super) fn keyword(self) -> Option<&'static str> {
        match self {
            Self::Plain => None,
            Self::Anchored => Some("anchored"),
            Self::Smoothed => Some("smoothed"),
        }
    }
}

impl Binary {
    /// The operator with its modifiers: `> bool on (job) group_left ()`.
    pub fn operator(&self) -> String {
        let mut text = self.op.symbol().to_owned();
        if matches!(self.op, BinaryOp::Bool(_)) {
            text += " bool";
        }
        if self.matching != Matching::default() {
            let keyword = if matches!(self.matching.labels, Grouping::By(_)) { "on" } else { "ignoring" };
            text += &format!(" {keyword} {}", label_list(self.matching.labels.names()));
        }
        match &self.matching.cardinality {
            Cardinality::OneToOne => text,
            Cardinality::ManyToOne(extra) => format!("{text} group_left {}", label_list(extra)),
            Cardinality::OneToMany(extra) => format!("{text} group_right {}", label_list(extra)),
        }
    }

    /// The operands, in parentheses where precedence demands them.
    pub fn operands(&self) -> [Expr; 2] {
        let (left, right) = self.op.operand_precedence();
        [self.lhs.binding_at_least(left), self.rhs.binding_at_least(right)]
    }
}

impl Aggregate {
    /// Everything before the arguments: `sum by (job) `.
    pub fn head(&self) -> String {
        match &self.grouping {
            Grouping::By(names) if names.is_empty() => self.op.name().to_owned(),
            Grouping::By(names) => format!("{} by {} ", self.op.name(), label_list(names)),
            Grouping::Without(names) => format!("{} without {} ", self.op.name(), label_list(names)),
        }
    }
}

impl Expr {
    fn binding_at_least(&self, precedence: u8) -> Self {
        let own = match self.kind() {
            ExprKind::Binary(binary) => binary.op.precedence(),
            ExprKind::Negate(_) => BinaryOp::POWER_PRECEDENCE,
            ExprKind::Number(value) if value.is_sign_negative() => BinaryOp::POWER_PRECEDENCE,
            _ => u8::MAX,
        };
        if own >= precedence { self.clone() } else { Self::new(ExprKind::Paren(self.clone()), self.span) }
    }
}

impl Display for Expr {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        recurse(|| match self.kind() {
            ExprKind::Number(value) if *value == f64::INFINITY => f.write_str("Inf"),
            ExprKind::Number(value) if (1e6..1e9).contains(&value.abs()) => write!(f, "{value}"),
            ExprKind::Number(value) => {
                f.write_str(&number::general(*value, None).replace("e+0", "e").replace("e+", "e"))
            }
            ExprKind::String(text) => Quoted(text).fmt(f),
            ExprKind::Instant(selector, timing) => write!(f, "{selector}{timing}"),
            ExprKind::Range(RangeSelector { selector, range, edges, timing }) => {
                write!(f, "{selector}[{range}]")?;
                edges.keyword().iter().try_for_each(|keyword| write!(f, " {keyword}"))?;
                timing.fmt(f)
            }
            ExprKind::Subquery(Subquery { expr, range, step, timing }) => {
                write!(f, "{}[{range}:{}]{timing}", expr.binding_at_least(u8::MAX), joined(step))
            }
            ExprKind::Paren(inner) => write!(f, "({inner})"),
            ExprKind::Negate(inner) => write!(f, "-{}", inner.binding_at_least(BinaryOp::POWER_PRECEDENCE)),
            ExprKind::Binary(binary) => {
                let [lhs, rhs] = binary.operands();
                write!(f, "{lhs} {} {rhs}", binary.operator())
            }
            ExprKind::Aggregate(aggregate) => write!(f, "{}({})", aggregate.head(), joined(self.kind().children())),
            ExprKind::Call(function, arguments) => write!(f, "{}({})", function.name, joined(arguments)),
        })
    }
}
