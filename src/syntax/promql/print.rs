//! The tree as text that parses back to the same tree. Parentheses are added where a built tree needs them.

use std::fmt::{self, Display, Formatter};

use super::ast::{
    Aggregate, At, Binary, Cardinality, Edges, Expr, ExprKind, Grouping, Matching, RangeSelector, Sampling, Selector,
    Subquery, Timing,
};
use super::operators::BinaryOp;
use super::parser::is_reserved;
use super::recursion::recurse;
use crate::base::labels::{LabelName, METRIC_NAME, Quoted, is_plain_metric_name};
use crate::base::number;

fn joined<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

fn label_list(names: &[String]) -> String {
    // Here `inf` and `nan` would be read as numbers.
    let spelled = |name: &String| match name.to_ascii_lowercase().as_str() {
        "inf" | "nan" => Quoted(name).to_string(),
        _ => LabelName(name).to_string(),
    };
    format!("({})", joined(names.iter().map(spelled)))
}

impl Selector {
    /// The metric name, if it can be written before the braces.
    fn bare_name(&self) -> Option<&str> {
        let name = self.metric_name()?;
        let is_named_once = self.0.iter().filter(|matcher| matcher.name == METRIC_NAME).count() == 1;
        if is_named_once && is_plain_metric_name(name) && !is_reserved(name) { Some(name) } else { None }
    }
}

impl Display for Selector {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Some(name) = self.bare_name() else { return write!(f, "{{{}}}", joined(&self.0)) };
        f.write_str(name)?;
        if self.0.len() > 1 {
            write!(f, "{{{}}}", joined(self.0.iter().filter(|matcher| matcher.name != METRIC_NAME)))?;
        }
        Ok(())
    }
}

impl Display for RangeSelector {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}[{}]", self.selector, self.range)?;
        if let Some(keyword) = self.edges.keyword() {
            write!(f, " {keyword}")?;
        }
        self.timing.fmt(f)
    }
}

impl Display for Timing {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.sampling == Sampling::Smoothed {
            f.write_str(" smoothed")?;
        }
        match self.at {
            Some(At::Time(time)) => write!(f, " @ {}", time.seconds())?,
            Some(At::Start) => f.write_str(" @ start()")?,
            Some(At::End) => f.write_str(" @ end()")?,
            None => {}
        }
        if let Some(offset) = &self.offset {
            write!(f, " offset {offset}")?;
        }
        Ok(())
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
            let keyword = match self.matching.labels {
                Grouping::By(_) => "on",
                Grouping::Without(_) => "ignoring",
            };
            text += &format!(" {keyword} {}", label_list(self.matching.labels.names()));
        }
        match &self.matching.cardinality {
            Cardinality::OneToOne => {}
            Cardinality::ManyToOne(extra) => text += &format!(" group_left {}", label_list(extra)),
            Cardinality::OneToMany(extra) => text += &format!(" group_right {}", label_list(extra)),
        }
        for (keyword, value) in [("fill_left", self.fill.left), ("fill_right", self.fill.right)] {
            if let Some(value) = value {
                text += &format!(" {keyword} ({})", number_literal(value));
            }
        }
        text
    }

    /// The operands, in parentheses where precedence demands them.
    pub fn operands(&self) -> [Expr; 2] {
        let lhs = self.lhs.binding_at_least(self.op.left_operand_precedence());
        let rhs = self.rhs.binding_at_least(self.op.right_operand_precedence());
        [lhs, rhs]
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
            ExprKind::Number(_)
            | ExprKind::String(_)
            | ExprKind::Instant(..)
            | ExprKind::Range(_)
            | ExprKind::Subquery(_)
            | ExprKind::Paren(_)
            | ExprKind::Aggregate(_)
            | ExprKind::Call(..) => u8::MAX,
        };
        if own >= precedence { self.clone() } else { Self::new(ExprKind::Paren(self.clone()), self.span) }
    }
}

fn number_literal(value: f64) -> String {
    if value == f64::INFINITY {
        "Inf".to_owned()
    } else if (1e6..1e9).contains(&value.abs()) {
        value.to_string()
    } else {
        number::general(value, None).replace("e+0", "e").replace("e+", "e")
    }
}

impl Display for Expr {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        recurse(|| match self.kind() {
            ExprKind::Number(value) => f.write_str(&number_literal(*value)),
            ExprKind::String(text) => Quoted(text).fmt(f),
            ExprKind::Instant(selector, timing) => write!(f, "{selector}{timing}"),
            ExprKind::Range(range) => range.fmt(f),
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
            ExprKind::Call(function, arguments) => match self.info_filter() {
                // Prometheus takes no metric name before these braces.
                Some(filter) => write!(f, "info({}, {{{}}})", arguments[0], joined(&filter.0)),
                None => write!(f, "{}({})", function.name, joined(arguments)),
            },
        })
    }
}
