//! What has no exact form in stock PromQL, and the nearest thing that has.

use std::fmt;

use crate::diagnostic::{Diagnostic, Level};
use crate::promql::Expr;
use crate::rules::Rule;

#[derive(Clone, Debug)]
pub enum Refusal {
    Reset,
    DifferentArms,
    /// The part of the expression whose verdict cannot be had.
    Verdict(Expr),
    /// The right side of an operator, under another one that matches on fewer labels.
    NestedMatching(Expr),
    /// A condition whose elements may differ only in their metric name.
    SeveralMetrics(Expr),
    /// A recorded metric that is filtered, and whose rules read their own output or may write the same series.
    Recording(String),
    Limit,
    Template(String),
    AlertState,
    Namesake {
        line: usize,
    },
    ClearLabels,
    /// What would read or overwrite a helper rule's series, and that rule's name.
    HelperIsRead {
        reader: String,
        helper: String,
    },
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Reset => f.write_str("`until: reset` has no stock form: Prometheus has no manual reset"),
            Self::DifferentArms => f.write_str(
                "the arms of its `or` may not have the same label sets, and Prometheus cannot tell an arm that lost \
                 its data from one that never had any",
            ),
            Self::Verdict(part) => write!(f, "stock PromQL cannot tell false from unknown in `{part}`"),
            Self::NestedMatching(part) => {
                write!(f, "`{part}` is matched on labels that an outer `on` or `ignoring` has already dropped")
            }
            Self::SeveralMetrics(part) => {
                write!(f, "`{part}` may read several metrics, and a hold does not remember which of them fired")
            }
            Self::Recording(metric) => write!(
                f,
                "what `{metric}` leaves out cannot be recorded: its rules read their own output, or may write the same \
                 series"
            ),
            Self::Limit => f.write_str("a group's `limit` would count the series of its helper rules too"),
            Self::Template(label) => {
                write!(f, "the label `{label}` cannot be traced from ALERTS back to the element that fired")
            }
            Self::AlertState => f.write_str("its elements may differ in `alertstate`, which ALERTS overwrites"),
            Self::Namesake { line } => {
                write!(f, "its ALERTS series cannot be told from those of its namesake on line {line}")
            }
            Self::ClearLabels => f.write_str("the labels of its `clear` expression cannot be matched with the alert's"),
            Self::HelperIsRead { reader, helper } => {
                write!(f, "`{reader}` in this file would take in the series of its helper rule `{helper}`")
            }
        }
    }
}

impl Refusal {
    fn alternative(&self) -> &'static str {
        match self {
            Self::Reset => {
                "use `clear:` over a series that operators set, such as `clear: max by (region) (incident_closed) == 1`"
            }
            Self::DifferentArms => {
                "write an alert for each arm, or latch with `clear:`; if the arms read recording rules over the same \
                 series, put those rules in this file"
            }
            Self::Verdict(_) => "move the comparison to the outside of the condition, or latch with `clear:`",
            Self::NestedMatching(_) => {
                "take it out of the parentheses so that it matches the alert's own labels, or latch with `clear:`"
            }
            Self::SeveralMetrics(_) => "name one metric, or join them first with `max without () (...)`",
            Self::Recording(_) => {
                "give each of those rules a fixed label of its own, or move the filter into the alert"
            }
            Self::Limit => "remove the limit, or move the rule to a group that has none",
            Self::Template(_) => "make it an annotation, or compute it in the expression with `label_replace`",
            Self::AlertState => "select one state, as in `ALERTS{alertstate=\"firing\"}`, or aggregate the label away",
            Self::Namesake { .. } => "give the two rules different values of one fixed label",
            Self::ClearLabels => "name at most four labels to match on, as in `clear: max by (region) (...)`",
            Self::HelperIsRead { .. } => "have it name its metrics, so that it cannot match the helper's name",
        }
    }

    /// The key of the rule to point at.
    fn key(&self) -> &'static str {
        match self {
            Self::Reset | Self::ClearLabels => "latch",
            Self::DifferentArms
            | Self::Verdict(_)
            | Self::NestedMatching(_)
            | Self::SeveralMetrics(_)
            | Self::Recording(_)
            | Self::AlertState => "expr",
            Self::Template(_) | Self::Namesake { .. } => "labels",
            Self::Limit | Self::HelperIsRead { .. } => "alert",
        }
    }

    pub fn as_error(&self, rule: &Rule) -> Diagnostic {
        self.placed(Diagnostic::error(format!("cannot compile `{}`: {self}", &*rule.name)), rule)
    }

    pub fn as_warning(&self, rule: &Rule) -> Diagnostic {
        let warning = Diagnostic::new(Level::Warning, format!("`{}` is left as a stock rule: {self}", &*rule.name));
        self.placed(warning, rule).why("it holds nothing once it is not true, and reports no missing telemetry")
    }

    fn placed(&self, diagnostic: Diagnostic, rule: &Rule) -> Diagnostic {
        diagnostic.at(rule.location_of(self.key())).help(self.alternative().to_owned())
    }
}
