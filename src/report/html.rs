//! A replay as one page that needs no network. The template escapes every value.

use serde_json::{Value, json};

use super::replay::{budget, headline, named, totals};
use super::style::{TimeFormat, plain};
use super::words;
use crate::number::{counted, rounded};
use crate::replay::charts::Charts;
use crate::replay::engine::Trace;
use crate::replay::{Report, Transition};
use crate::time::{Duration, Grid, Timestamp};

/// The drawing area, in the units of its `viewBox`.
const WIDTH: f64 = 1000.0;
const HEIGHT: f64 = 100.0;
const MAX_TRANSITIONS: usize = 40;

struct Page<'a> {
    report: &'a Report,
    charts: &'a Charts,
    times: TimeFormat,
}

pub fn render(report: &Report, charts: &Charts) -> Result<String, minijinja::Error> {
    let page = Page {
        report,
        charts,
        times: TimeFormat::new(report.from, report.to, report.transitions.iter().map(|it| it.time)),
    };
    let alert = |(index, alert): (usize, &crate::replay::AlertSummary)| {
        let first = report.transitions.iter().find(|it| it.alert_index == index && it.is_page()).map(|page| page.time);
        json!({"name": alert.alert, "headline": plain(&headline(alert, first, page.times)), "totals": totals(&alert.seconds).join(", ")})
    };
    let burn_down = |(whole, left): (&crate::replay::Budget, &Vec<Option<f64>>)| {
        let cells: Vec<_> = left.iter().map(|left| left.map(|left| (left * 100.0, left * 100.0))).collect();
        json!({"text": budget(whole), "chart": page.chart("budget left, %; the dashed line is none", &cells, Some(0.0), Some(100.0))})
    };
    let context = json!({
        "title": format!("{} from {} to {} UTC", counted(report.alerts.iter().map(|alert| alert.pages).sum(), "page"), page.times.with_date().show(report.from), page.times.show(report.to)),
        "alerts": report.alerts.iter().enumerate().map(alert).collect::<Value>(),
        "instances": charts.instances.iter().map(|(alert, instance, traces)| page.instance(*alert, *instance, traces)).collect::<Value>(),
        "undrawn": report.alerts.iter().filter(|alert| !alert.is_missing_telemetry).map(|alert| alert.instances.len()).sum::<usize>().saturating_sub(charts.instances.len()),
        "budgets": report.budgets.iter().zip(&charts.budgets).map(burn_down).collect::<Value>(),
        "resets": report.resets.iter().map(|reset| super::replay::reset(reset, page.times)).collect::<Value>(),
        "notes": report.notes.iter().map(|note| note.message.as_str()).collect::<Value>(),
        "ticks": page.ticks(),
        "cells": {"start": charts.cells.start.0, "step": charts.cells.step.0, "length": charts.cells.step.to_string(), "count": charts.cells.len},
    });
    let mut templates = minijinja::Environment::new();
    templates.add_template("chart.html", include_str!("chart.html"))?;
    templates.render_named_str("report.html", include_str!("report.html"), context)
}

impl Page<'_> {
    fn x(&self, time: Timestamp) -> f64 {
        let cells = self.charts.cells;
        ((time - cells.start).seconds() / cells.step.times(cells.len).seconds()).clamp(0.0, 1.0) * WIDTH
    }

    fn ticks(&self) -> Value {
        let (from, to) = (self.report.from, self.report.to);
        let spacings =
            [1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1440, 2880, 7200, 20_160, 86_400].map(Duration::minutes);
        let spacing =
            spacings.into_iter().find(|spacing| spacing.times(7) >= to - from).unwrap_or(Duration((to - from).0 / 6));
        let tick = |time: Timestamp| {
            let format = if time.0 % 86_400_000 == 0 && to - from > Duration::hours(12) { "%b %-d" } else { "%H:%M" };
            json!({"percent": rounded(self.x(time) / 10.0, 4), "text": time.to_utc().map(|utc| utc.format(format).to_string())})
        };
        Grid::aligned(from, to, spacing).times().filter(|time| self.x(*time) < 0.96 * WIDTH).map(tick).collect()
    }

    /// The scale takes in zero, the threshold and `top`.
    fn chart(&self, title: &str, cells: &[Option<(f64, f64)>], threshold: Option<f64>, top: Option<f64>) -> Value {
        let all = || cells.iter().flatten().flat_map(|(low, high)| [*low, *high]).chain(threshold).chain(top);
        let (low, high) = (all().fold(0.0, f64::min), all().fold(0.0, f64::max));
        let y =
            |value: f64| format!("{:.0}", HEIGHT * (0.97 - 0.92 * (value - low) / (high - low).max(f64::MIN_POSITIVE)));
        let (mut path, mut gaps, width) = (String::new(), String::new(), WIDTH / cells.len() as f64);
        let mut first = 0;
        for run in cells.chunk_by(|a, b| a.is_some() == b.is_some()) {
            let (left, right) = (first as f64 * width, (first + run.len()) as f64 * width);
            let mut at = None;
            for (index, (least, most)) in run.iter().flatten().enumerate() {
                for level in [y(*most), y(*least)] {
                    match at.replace(level.clone()) {
                        None => path += &format!("M{left:.1} {level}"),
                        Some(before) if before != level => {
                            path += &format!("H{:.1}V{level}", left + index as f64 * width)
                        }
                        Some(_) => {}
                    }
                }
            }
            if at.is_some() {
                path += &format!("H{right:.1}")
            } else {
                gaps += &format!("M{left:.1} 0H{right:.1}V{HEIGHT}H{left:.1}z")
            }
            first += run.len();
        }
        // To keep a month small, a value too low to see has one digit, and `=` repeats the one before.
        let digits = |value: f64| if cells.len() > 300 && value.abs() < (high - low) / 50.0 { 1 } else { 3 };
        let written: Vec<_> =
            cells.iter().map(|cell| cell.map_or(String::new(), |(_, most)| rounded(most, digits(most)))).collect();
        let values: Vec<_> = (0..written.len())
            .map(|at| if at > 0 && written[at] == written[at - 1] { "=" } else { &written[at] })
            .collect();
        json!({"title": title, "path": path, "gaps": gaps, "threshold": threshold.map(y), "high": rounded(high, 3), "low": rounded(low, 3), "values": values.join(",")})
    }

    fn instance(&self, index: usize, instance: usize, traces: &[Trace]) -> Value {
        let alert = &self.report.alerts[index];
        let instance = &alert.instances[instance];
        let chart = |Trace { condition, cells }: &Trace| {
            self.chart(
                &condition.expr,
                cells,
                condition.limit.as_ref().and_then(|limit| limit.value).filter(|it| it.is_finite()),
                None,
            )
        };
        // One state to a cell, the gravest, keeps a month of flapping small.
        let changes: Vec<_> = instance.stretches.iter().map(|stretch| (stretch.start, stretch.state)).collect();
        let states = super::strip::gravest(self.charts.cells, &changes);
        let band = |run: &[Option<crate::alert::State>]| json!({"state": run[0].map_or("unknown", |state| state.word()), "cells": run.len()});
        let is_own = |it: &&Transition| {
            it.alert_index == index && it.labels == instance.labels && (it.from.is_active() || it.to.is_active())
        };
        let transitions: Vec<_> = self.report.transitions.iter().filter(is_own).collect();
        let row = |it: &&Transition| {
            let conditions = plain(&words::conditions(&it.conditions, &it.guards, ""));
            json!({"time": self.times.show(it.time), "state": it.to.word(), "cause": words::cause(it, alert), "conditions": conditions.trim_end()})
        };
        json!({
            "name": named(&alert.alert, &instance.labels),
            "totals": std::iter::once(counted(instance.pages, "page")).chain(totals(&instance.seconds)).collect::<Vec<_>>().join(", "),
            "charts": traces.iter().map(chart).collect::<Value>(),
            "bands": states.chunk_by(|a, b| a == b).map(band).collect::<Value>(),
            "transitions": transitions.iter().take(MAX_TRANSITIONS).map(row).collect::<Value>(),
            "transition_count": transitions.len(),
        })
    }
}
