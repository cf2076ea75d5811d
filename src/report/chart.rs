//! One curve as SVG paths, for `chart.html`.

use serde::Serialize;

use crate::number::rounded;

/// The drawing area, in the units of its `viewBox`.
pub const WIDTH: f64 = 1000.0;
const HEIGHT: f64 = 100.0;

/// The least and the greatest value in a stretch of time, if it has any.
pub type Cell = Option<(f64, f64)>;

#[derive(Serialize)]
pub struct Chart {
    title: String,
    /// The curve.
    path: String,
    /// The areas without a value.
    gaps: String,
    /// The height of the dashed line.
    threshold: Option<String>,
    high: String,
    low: String,
    /// Each cell's peak, for the tooltip.
    values: String,
}

impl Chart {
    /// The scale takes in zero, the threshold and `top`.
    pub fn new(title: &str, cells: &[Cell], threshold: Option<f64>, top: Option<f64>) -> Self {
        let values = cells.iter().flatten().flat_map(|(least, most)| [*least, *most]);
        let scale = Scale::covering(values.chain(threshold).chain(top));
        let cell_width = WIDTH / cells.len() as f64;
        let mut path = String::new();
        let mut gaps = String::new();
        let mut first = 0;
        for run in cells.chunk_by(|a, b| a.is_some() == b.is_some()) {
            let left = first as f64 * cell_width;
            let right = (first + run.len()) as f64 * cell_width;
            if run[0].is_some() {
                path += &format!("{}H{right:.1}", steps(run, left, cell_width, scale));
            } else {
                gaps += &format!("M{left:.1} 0H{right:.1}V{HEIGHT}H{left:.1}z");
            }
            first += run.len();
        }
        Self {
            title: title.to_owned(),
            path,
            gaps,
            threshold: threshold.map(|value| scale.y(value)),
            high: rounded(scale.high, 3),
            low: rounded(scale.low, 3),
            values: peaks(cells, scale),
        }
    }
}

#[derive(Clone, Copy)]
struct Scale {
    low: f64,
    high: f64,
}

impl Scale {
    fn covering(values: impl Iterator<Item = f64>) -> Self {
        let mut scale = Self { low: 0.0, high: 0.0 };
        for value in values {
            scale.low = scale.low.min(value);
            scale.high = scale.high.max(value);
        }
        scale
    }

    fn y(self, value: f64) -> String {
        let range = (self.high - self.low).max(f64::MIN_POSITIVE);
        format!("{:.0}", HEIGHT * (0.97 - 0.92 * (value - self.low) / range))
    }
}

/// A line through cells that all have values, with a command only where its height changes.
fn steps(cells: &[Cell], left: f64, cell_width: f64, scale: Scale) -> String {
    let mut path = String::new();
    let mut previous = None;
    for (index, (least, most)) in cells.iter().flatten().enumerate() {
        for y in [scale.y(*most), scale.y(*least)] {
            match &previous {
                None => path += &format!("M{left:.1} {y}"),
                Some(previous) if *previous == y => {}
                Some(_) => path += &format!("H{:.1}V{y}", left + index as f64 * cell_width),
            }
            previous = Some(y);
        }
    }
    path
}

/// To keep a month small, a value too low to see has one digit, and `=` repeats the one before.
fn peaks(cells: &[Cell], scale: Scale) -> String {
    let is_too_low = |value: f64| cells.len() > 300 && value.abs() < (scale.high - scale.low) / 50.0;
    let mut written = Vec::new();
    let mut previous = None;
    for cell in cells {
        let peak = match *cell {
            Some((_, most)) if is_too_low(most) => rounded(most, 1),
            Some((_, most)) => rounded(most, 3),
            None => String::new(),
        };
        if previous.as_ref() == Some(&peak) {
            written.push("=".to_owned());
        } else {
            written.push(peak.clone());
            previous = Some(peak);
        }
    }
    written.join(",")
}
