//! Why a rule has no exact form in stock PromQL, and what to suggest instead.

use std::fmt;

use crate::base::diagnostic::Diagnostic;
use crate::base::option_name::OptionName;
use crate::model::rules::{Group, Rule, Schema};
use crate::syntax::promql::Expr;

/// How many characters are shown of each end of a long expression.
const EXCERPT_END: usize = 60;

#[derive(Clone, Debug)]
pub enum Refusal {
    Reset,
    DifferentArms,
    /// A part of the expression for which stock PromQL cannot tell false from unknown.
    Verdict(Expr),
    /// The right side of an operator, under another one that matches on fewer labels.
    NestedMatching(Expr),
    /// A condition whose elements may differ only in their metric name.
    SeveralMetrics(Expr),
    /// A recorded metric that is filtered, and whose rules read their own output or may write the same series.
    Recording(String),
    Limit,
    /// The rule is in an OpenShift `AlertingRule`, which cannot hold recording rules.
    AlertsOnly,
    /// The rule is in one of Google's rule objects, whose evaluator adds labels to recorded series.
    RecordsAreRelabelled,
    /// vmalert may add labels to `ALERTS`, which the rule reads itself.
    ExternalLabels,
    /// vmalert runs the rule, which sets a label that its elements have.
    ClashOnVmalert(String),
    Template(String),
    AlertState,
    SameName {
        line: usize,
    },
    ClearLabels,
    /// A label that runs `query`, on a rule with `missing_telemetry`.
    QueryInLabel(String),
    /// A metric that a helper rule would record, and that the file already reads or records.
    HelperNameIsTaken(String),
    /// A selector in a template's `query`, and the helper rule whose series it would read.
    HelperIsQueried {
        reader: String,
        helper: String,
    },
}

/// A setting that needs to know more of an expression than where it is true.
#[derive(Clone, Copy)]
pub enum Setting {
    Latch,
    OnUnknown,
    MissingTelemetry,
}

pub struct Refused {
    refusal: Refusal,
    /// The setting that needs the refused part, unless the refusal itself makes that clear.
    needed_by: Option<Setting>,
}

impl From<Refusal> for Refused {
    fn from(refusal: Refusal) -> Self {
        Self { refusal, needed_by: None }
    }
}

impl Setting {
    fn need(self) -> &'static str {
        match self {
            Self::Latch => "`latch` lets go only when every condition is false, and holds while one has no data",
            Self::OnUnknown => {
                "`on_unknown: hold` lets go when the expression is false, and holds while it has no data"
            }
            Self::MissingTelemetry => {
                "`missing_telemetry` must tell a condition that is false from one that has no data"
            }
        }
    }

    fn alternative(self) -> &'static str {
        match self {
            Self::Latch => "say what lets go of the alert, with `latch: {clear: ...}`",
            Self::OnUnknown => "set `on_unknown: resolve`, and bridge gaps with `keep_firing_for`",
            Self::MissingTelemetry => "drop `missing_telemetry`, and alert on `absent()` of the metrics",
        }
    }
}

/// The expression's text, with the middle cut out if it is long.
fn excerpt(part: &Expr) -> String {
    let text: Vec<char> = part.to_string().chars().collect();
    if text.len() <= 2 * EXCERPT_END {
        return String::from_iter(text);
    }
    format!("{} ... {}", String::from_iter(&text[..EXCERPT_END]), String::from_iter(&text[text.len() - EXCERPT_END..]))
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Reset => f.write_str("`until: reset` has no stock form: Prometheus has no manual reset"),
            Self::DifferentArms => f.write_str(
                "the arms of its `or` may not have the same label sets, and Prometheus cannot tell an arm that lost \
                 its data from one that never had any",
            ),
            Self::Verdict(part) => write!(f, "stock PromQL cannot tell false from unknown in `{}`", excerpt(part)),
            Self::NestedMatching(part) => {
                write!(
                    f,
                    "`{}` is matched on labels that an outer `on` or `ignoring` has already dropped",
                    excerpt(part)
                )
            }
            Self::SeveralMetrics(part) => {
                write!(
                    f,
                    "`{}` may read several metrics, and a hold does not remember which of them fired",
                    excerpt(part)
                )
            }
            Self::Recording(metric) => write!(
                f,
                "what `{metric}` leaves out cannot be recorded: its rules read their own output, or may write the same \
                 series"
            ),
            Self::Limit => f.write_str("a group's `limit` would count the series of its helper rules too"),
            Self::ExternalLabels => f.write_str(
                "vmalert adds its external labels to what a hold remembers, and the rule reads `ALERTS` itself",
            ),
            Self::ClashOnVmalert(label) => {
                write!(f, "its series have the label `{label}` that it sets, which vmalert renames")
            }
            Self::AlertsOnly => {
                f.write_str("it needs recording rules as helpers, and an `AlertingRule` holds only alerts")
            }
            Self::RecordsAreRelabelled => f.write_str(
                "it needs recording rules as helpers, and Google's evaluator adds labels to what they record, so that \
                 it would not match the alert's elements",
            ),
            Self::Template(label) => {
                write!(f, "the label `{label}` cannot be traced from ALERTS back to the element that fired")
            }
            Self::AlertState => f.write_str("its elements may differ in `alertstate`, which ALERTS overwrites"),
            Self::SameName { line } => {
                write!(f, "its ALERTS series cannot be told from those of the alert of the same name on line {line}")
            }
            Self::ClearLabels => f.write_str("the labels of its `clear` expression cannot be matched with the alert's"),
            Self::QueryInLabel(label) => {
                write!(f, "the `query` in the label `{label}` could give its missing-telemetry alert another value")
            }
            Self::HelperNameIsTaken(helper) => {
                write!(f, "it needs a helper rule named `{helper}`, and this file already uses that metric")
            }
            Self::HelperIsQueried { reader, helper } => {
                write!(f, "`{reader}`, in a label's `query`, would take in the series of its helper rule `{helper}`")
            }
        }
    }
}

impl Refusal {
    /// Why the group can take no helper rules, if it cannot.
    pub fn of_helpers_in(group: &Group) -> Option<Self> {
        match group.list.schema {
            Schema::AlertingRule => Some(Self::AlertsOnly),
            Schema::Google(_) => Some(Self::RecordsAreRelabelled),
            Schema::RuleFile | Schema::PrometheusRule | Schema::VmRule => group.limit.is_some().then_some(Self::Limit),
        }
    }

    pub fn of(self, setting: Setting) -> Refused {
        Refused { refusal: self, needed_by: Some(setting) }
    }

    fn alternative(&self) -> &'static str {
        match self {
            Self::Reset => {
                "use `clear:` over a series that operators set, such as `clear: max by (region) (incident_closed) == 1`"
            }
            Self::DifferentArms => {
                "write an alert for each arm; if the arms read recording rules over the same series, put those rules \
                 in this file"
            }
            Self::Verdict(_) => {
                "keep comparisons, `and` and `unless` outermost, as in `sum(a) > 1 and sum(b) > 1`; inside, compare \
                 with `bool`, which drops nothing"
            }
            Self::NestedMatching(_) => "take it out of the parentheses so that it matches the alert's own labels",
            Self::SeveralMetrics(_) => {
                "write an alert for each metric; or, if only the highest of their values matters, join them first with \
                 `max without () (...)`"
            }
            Self::Recording(_) => {
                "give each of those rules a fixed label of its own, or move the filter into the alert"
            }
            Self::Limit => "remove the limit, or move the rule to a group that has none",
            Self::ExternalLabels => "read `ALERTS` in a recording rule, and that record in the alert",
            Self::ClashOnVmalert(_) => "aggregate that label away, or give the rule's label another name",
            Self::AlertsOnly => "move the alert to a `PrometheusRule`",
            Self::RecordsAreRelabelled => "run the alert on a Prometheus, from a plain file or a `PrometheusRule`",
            Self::Template(_) | Self::QueryInLabel(_) => {
                "make it an annotation, or compute it in the expression with `label_replace`"
            }
            Self::AlertState => "select one state, as in `ALERTS{alertstate=\"firing\"}`, or aggregate the label away",
            Self::SameName { .. } => "give the two rules different values of one fixed label",
            Self::ClearLabels => "name at most four labels to match on, as in `clear: max by (region) (...)`",
            Self::HelperNameIsTaken(_) => "rename that metric; if this file is compiled already, compile its source",
            Self::HelperIsQueried { .. } => "have the query name its metric",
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
            | Self::ExternalLabels
            | Self::AlertState => "expr",
            Self::Template(_) | Self::QueryInLabel(_) | Self::SameName { .. } | Self::ClashOnVmalert(_) => "labels",
            Self::Limit
            | Self::AlertsOnly
            | Self::RecordsAreRelabelled
            | Self::HelperNameIsTaken(_)
            | Self::HelperIsQueried { .. } => "alert",
        }
    }
}

impl Refused {
    pub fn as_error(&self, rule: &Rule) -> Diagnostic {
        let error = Diagnostic::error(format!("cannot compile `{}`: {}", &*rule.name, self.refusal));
        match self.needed_by {
            Some(setting) => self.placed(error, rule).why(setting.need()),
            None => self.placed(error, rule),
        }
    }

    pub fn as_warning(&self, rule: &Rule) -> Diagnostic {
        let message = format!("`{}` is left as a stock rule: {}", &*rule.name, self.refusal);
        let warning = self.placed(Diagnostic::warning(message), rule);
        warning.why("as a stock rule it is never held, and reports no missing telemetry")
    }

    fn placed(&self, diagnostic: Diagnostic, rule: &Rule) -> Diagnostic {
        let mut help = self.refusal.alternative().to_owned();
        if matches!(self.refusal, Refusal::ExternalLabels) {
            help += &format!(". Or, if there are no external labels, say so with {} none", OptionName::VmalertLabels);
        }
        if let Some(setting) = self.needed_by {
            help += &format!(". Or {}", setting.alternative());
        }
        diagnostic.at(rule.location_of(self.refusal.key())).with_help(help)
    }
}
