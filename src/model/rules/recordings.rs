//! The rules that an SLO's `record: true` stands for. Dashboards rely on their names.

use super::field::Field;
use super::loader::Loader;
use super::model::Rule;
use super::slo::Slo;
use crate::base::number;
use crate::base::time::Duration;
use crate::syntax::promql::{Arithmetic, Build, Expr};
use crate::syntax::yaml::{Node, Text};

pub const SLO_LABEL: &str = "slo";
/// The windows of the SRE workbook's alerts, in minutes.
const WINDOWS: [i64; 7] = [5, 30, 60, 2 * 60, 6 * 60, 24 * 60, 3 * 24 * 60];

/// Each metric's name, and its expression.
fn recordings(slo: &Slo) -> Vec<(String, Expr)> {
    let build = Build::default();
    let mut all = Vec::new();
    for window in WINDOWS.map(Duration::minutes) {
        let [bad, eligible] =
            ["bad_events", "eligible_events"].map(|name| build.over_time(name, slo.argument(), window));
        all.push((format!("slo:error_ratio:rate{window}"), build.arithmetic(bad, Arithmetic::Div, eligible)));
    }
    all.push(("slo:budget_left:ratio".to_owned(), build.call("budget_left", [build.instant(slo.argument())])));
    let objective = number::rounded(1.0 - slo.budget, 15).parse().unwrap_or(1.0 - slo.budget);
    all.push(("slo:objective:ratio".to_owned(), build.call("vector", [build.number(objective)])));
    all
}

impl Loader<'_> {
    /// `node` is the SLO's.
    pub(super) fn recording_rules(&mut self, slo: &Slo, node: &Node) -> Vec<Rule> {
        // Messages about these rules point at the SLO.
        let text = |value: &str| slo.name.standing_for(value);
        let name = Field { name: text(SLO_LABEL), text: text(&slo.name), template: None };
        let labels = Field::merged(&[name], &slo.labels);
        let mut rules = Vec::new();
        for (name, expr) in recordings(slo) {
            let Some(expr) = self.expression(Text::standalone(&format!("<{name}>"), &expr.to_string())) else {
                continue;
            };
            let labels = labels.clone();
            rules.push(Rule { name: text(&name), expr, labels, alert: None, node: node.clone(), changes: Vec::new() });
        }
        rules
    }
}
