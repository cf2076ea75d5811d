//! Error budgets in words.

use crate::base::characters::printable;
use crate::base::number::{counted, distinctly, grouped};
use crate::commands::replay::Budget;
use crate::render::columns::wrap;
use crate::render::style::section;
use crate::render::words::named;

const MOST_LISTED: usize = 4;
const TITLE: &str = "Error budget, against this span's own allowance";

pub fn budget(budget: &Budget) -> String {
    format!("{}: {}", named(&budget.slo, &budget.labels), spending(budget))
}

/// No figure is rounded so far that a budget which is overspent looks just met, or the other way round.
fn spending(budget: &Budget) -> String {
    let eligible = grouped(budget.eligible);
    let (Some(bad), Some(sli), Some(consumed)) = (budget.bad, budget.sli, budget.budgets_consumed) else {
        if budget.eligible > 0.0 {
            return format!("{eligible} eligible events, and no series says how many were bad");
        }
        return "no eligible events, so nothing can be said".to_owned();
    };
    let spent = if consumed > 1.0 {
        format!("{} budgets", distinctly([consumed, 1.0], 3)[0])
    } else {
        format!("{}% of the budget", distinctly([consumed * 100.0, 100.0], 3)[0])
    };
    let objective = budget.objective * 100.0;
    let good = if bad == budget.allowed_bad { objective } else { sli * 100.0 };
    let [mut good, objective] = distinctly([good, objective], 5);
    if good == "100" && bad > 0.0 {
        [good, _] = distinctly([sli * 100.0, 100.0], 5);
    }
    let mut counts = [bad, budget.allowed_bad].map(grouped);
    if counts[0] == counts[1] && bad != budget.allowed_bad {
        counts = distinctly([bad, budget.allowed_bad], 4);
    }
    let [bad, allowed] = counts;
    format!("{bad} bad of {eligible} ({good}% good); {objective}% allows {allowed}, so {spent} spent")
}

pub fn all(budgets: &[Budget]) -> Option<String> {
    section(TITLE, budgets.iter().map(|it| printable(&budget(it)).into_owned()))
}

/// Lists the budgets that were spent most, and counts the rest.
pub fn worst(budgets: &[Budget]) -> Option<String> {
    let spent = |budget: &Budget| budget.budgets_consumed.unwrap_or(0.0);
    let mut in_order: Vec<_> = budgets.iter().collect();
    in_order.sort_by(|a, b| spent(b).total_cmp(&spent(a)));
    let rest = in_order.split_off(in_order.len().min(MOST_LISTED));
    let mut lines = Vec::new();
    for it in in_order {
        lines.extend(wrap("", &budget(it), 2));
    }
    if !rest.is_empty() {
        let overspent = rest.iter().filter(|budget| spent(budget) > 1.0).count();
        let unknown = rest.iter().filter(|budget| budget.budgets_consumed.is_none()).count();
        let unknown = if unknown > 0 { format!(" and {unknown} unknown") } else { String::new() };
        lines.push(format!("and {}, {overspent} overspent{unknown}", counted(rest.len(), "more budget")));
    }
    section(TITLE, lines)
}
