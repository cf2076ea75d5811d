//! The places in an alert's expression where a threshold or a window is written.

use std::collections::BTreeMap;

use crate::base::diagnostic::Span;
use crate::base::time::Duration;
use crate::model::analysis::{Analysis, Conditions, NamedWindow, NumberSite, Threshold, leading_number};
use crate::model::rules::{Expression, Rule};
use crate::syntax::promql::{Binary, BinaryOp, Comparison, Expr, ExprKind, Selector, Spelling};

pub struct WindowSite {
    pub span: Span,
    pub window: Duration,
    /// Where the window is part of a recorded metric's name: the same metric over each window that there is.
    pub siblings: Option<BTreeMap<Duration, Selector>>,
}

#[derive(Default)]
pub struct Sites {
    pub thresholds: Vec<NumberSite>,
    pub windows: Vec<WindowSite>,
    /// Whether a guard holds the alert back while some count is small.
    pub has_floor: bool,
}

/// Whether the expression reads series, rather than only the clock.
fn reads_series(expr: &Expr) -> bool {
    expr.selectors().next().is_some()
}

fn is_floor(guard: &Expr) -> bool {
    let is_below = |it: Threshold<'_>| matches!(it.comparison, Comparison::Less | Comparison::LessOrEqual);
    Threshold::of(guard).is_some_and(is_below) && guard.descendants().any(|node| node.window().is_some())
}

impl Sites {
    pub fn of(rule: &Rule, rules: &Analysis<'_>) -> Self {
        let Conditions { conditions, guards } = Conditions::of(&rule.expr.written);
        let floors: Vec<_> = guards.into_iter().filter(|guard| is_floor(guard.expr)).collect();
        let mut sites = Self { has_floor: !floors.is_empty(), ..Self::default() };
        for condition in conditions.iter().chain(&floors).map(|part| part.expr) {
            let outermost = Threshold::of(condition).map(|threshold| threshold.expr.span);
            let mut skipped_until = 0;
            for node in condition.descendants() {
                // A `> 0` further in keeps a division safe.
                sites
                    .thresholds
                    .extend(threshold_in(node).filter(|it| it.value != 0.0 || Some(node.span) == outermost));
                // A subquery's own window is the one that smooths.
                if node.span.start >= skipped_until
                    && let Some(site) =
                        written_window(node, &rule.expr).or_else(|| named_window(node, &rule.expr, rules))
                {
                    skipped_until = node.span.end;
                    sites.windows.push(site);
                }
            }
        }
        sites
    }
}

fn threshold_in(node: &Expr) -> Option<NumberSite> {
    let ExprKind::Binary(Binary { op: BinaryOp::Filter(comparison), lhs, rhs, .. }) = node.kind() else { return None };
    if matches!(comparison, Comparison::Equal | Comparison::NotEqual) || !reads_series(node) {
        return None;
    }
    leading_number(if lhs.is_scalar() { lhs } else { rhs })
}

fn written_window(node: &Expr, source: &Expression) -> Option<WindowSite> {
    Some(WindowSite { window: node.window()?, span: Spelling::of(&source.text).window(node)?, siblings: None })
}

fn named_window(node: &Expr, source: &Expression, rules: &Analysis<'_>) -> Option<WindowSite> {
    let ExprKind::Instant(selector, _) = node.kind() else { return None };
    let name = selector.metric_name()?;
    let own = NamedWindow::of(name)?;
    let start = node.span.start + source.text.get(node.span.range())?.find(name)?;
    // One that a rule reads may be recorded in a file that is not given.
    let is_read = |sibling: &Selector| {
        let mut read = rules.ids().flat_map(|id| rules.rule(id).expr.written.selectors());
        read.any(|read| sibling.narrows(read) && read.narrows(sibling))
    };
    let mut siblings: BTreeMap<_, _> = BTreeMap::new();
    for (window, sibling) in rules.sibling_windows(selector) {
        if !rules.writers().of(&sibling).is_empty() || is_read(&sibling) {
            siblings.insert(window, sibling);
        }
    }
    Some(WindowSite { span: Span::new(start, start + name.len()), window: own.window, siblings: Some(siblings) })
}

impl WindowSite {
    /// What stands in its place for another window, if it can have that.
    pub fn text(&self, window: Duration) -> Option<String> {
        match &self.siblings {
            Some(siblings) => siblings.get(&window)?.metric_name().map(str::to_owned),
            None => Some(window.to_string()),
        }
    }
}
