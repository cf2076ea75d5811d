//! What has no exact form in stock PromQL, and the nearest thing that has.

use crate::diagnostic::Diagnostic;
use crate::rules::Rule;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Refusal {
    #[error("`until: reset` has no stock form: Prometheus has no manual reset")]
    Reset,
    #[error(
        "the arms of its `or` draw on different input series, and Prometheus cannot tell an arm that lost its data from one that never had any"
    )]
    DifferentArms,
    #[error("stock PromQL cannot tell false from unknown in `{0}`")]
    Verdict(String),
    #[error("its group has a `limit`, which would count the series of the helper rules too")]
    Limit,
    #[error("the label `{0}` cannot be traced from ALERTS back to the element that fired")]
    Template(String),
    #[error("its ALERTS series cannot be told from those of its namesake on line {0}")]
    Namesake(usize),
    #[error("the labels of its `clear` expression cannot be matched with the alert's")]
    ClearLabels,
}

impl Refusal {
    fn alternative(&self) -> &'static str {
        match self {
            Self::Reset => {
                "use `clear:` over a series that operators set, such as `clear: max by (region) (incident_closed) == 1`"
            }
            Self::DifferentArms => {
                "write an alert for each arm, or latch with `clear:`; if the arms read recording rules over the same series, put those rules in this file"
            }
            Self::Verdict(_) => "move the comparison to the outside of the condition, or latch with `clear:`",
            Self::Limit => "remove the limit, or move the rule to a group that has none",
            Self::Template(_) => "make it an annotation, or compute it in the expression with `label_replace`",
            Self::Namesake(_) => "give the two rules different values of one fixed label",
            Self::ClearLabels => "name at most four labels to match on, as in `clear: max by (region) (...)`",
        }
    }

    pub fn diagnose(&self, rule: &Rule) -> Diagnostic {
        let key = match self {
            Self::Reset | Self::ClearLabels => "latch",
            Self::DifferentArms | Self::Verdict(_) => "expr",
            Self::Template(_) | Self::Namesake(_) => "labels",
            Self::Limit => "alert",
        };
        let error = Diagnostic::error(format!("cannot compile `{}`: {self}", &*rule.name));
        error.at(rule.location_of(key)).help(self.alternative().to_owned())
    }
}
