//! The values of one series, and how they are written in promtool's notation.

use crate::base::number::{plain, tidy};

/// Versions of Prometheus differ in the rate of a native histogram that was empty less than two samples ago.
const HEAD_START: f64 = 2.0;

#[derive(Clone, Debug, PartialEq)]
pub struct Track {
    /// A counter never jumps: each piece goes on from the one before.
    pub is_counter: bool,
    /// In order. Before the first there are no samples.
    pub pieces: Vec<Piece>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Piece {
    /// The place of its first sample.
    pub from: usize,
    /// `None` while the series is gone.
    pub line: Option<Line>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Line {
    pub first: f64,
    /// From one sample to the next.
    pub slope: f64,
}

impl Track {
    pub fn scale(&mut self, factor: f64) {
        for line in self.pieces.iter_mut().filter_map(|piece| piece.line.as_mut()) {
            *line = Line { first: tidy(line.first * factor), slope: tidy(line.slope * factor) };
        }
    }

    pub fn notation(&self, sample_count: usize) -> String {
        let word = |Run { len, line, .. }: &Run| match (len - 1, line.slope) {
            (0, _) => plain(line.first),
            (more, 0.0) => format!("{}x{more}", plain(line.first)),
            (more, slope) => {
                format!("{}{}{}x{more}", plain(line.first), if slope > 0.0 { "+" } else { "" }, plain(slope))
            }
        };
        with_gaps(&self.continued_runs(sample_count, 0.0), sample_count, word)
    }

    /// As the count of a native histogram with buckets up to `edge` and twice that. Where one of `first_buckets` has a
    /// sample, that is the count of the first.
    pub fn histogram_notation(&self, edge: f64, first_buckets: &[&Self], sample_count: usize) -> String {
        let of_first: Vec<_> =
            first_buckets.iter().flat_map(|track| track.continued_runs(sample_count, HEAD_START)).collect();
        let mut runs = Vec::new();
        for run in self.continued_runs(sample_count, HEAD_START) {
            let ends = of_first.iter().flat_map(|it| [it.from, it.end()]).chain([run.from, run.end()]);
            let mut cuts: Vec<_> = ends.filter(|place| (run.from..=run.end()).contains(place)).collect();
            cuts.sort_unstable();
            cuts.dedup();
            runs.extend(cuts.windows(2).map(|cut| Run {
                from: cut[0],
                len: cut[1] - cut[0],
                line: run.line_from(cut[0]),
            }));
        }
        with_gaps(&runs, sample_count, |run| {
            let holding = of_first.iter().find(|it| (it.from..it.end()).contains(&run.from));
            let first = holding.map_or(Line { first: 0.0, slope: 0.0 }, |it| it.line_from(run.from));
            let start = histogram(edge, run.line.first, first.first);
            match run.len - 1 {
                0 => start,
                more if run.line.slope == 0.0 && first.slope == 0.0 => format!("{start}x{more}"),
                more => format!("{start}+{}x{more}", histogram(edge, run.line.slope, first.slope)),
            }
        })
    }

    /// The runs, with the first values that a counter has by then, if it has counted for `head_start` samples before.
    fn continued_runs(&self, sample_count: usize, head_start: f64) -> Vec<Run> {
        let mut runs = self.runs(sample_count);
        if self.is_counter {
            if let Some(Run { line, .. }) = runs.first_mut() {
                line.first = tidy(line.first + head_start * line.slope);
            }
            for place in 1..runs.len() {
                let Run { len, line, .. } = runs[place - 1];
                runs[place].line.first = tidy(line.first + line.slope * (len - 1) as f64 + runs[place].line.slope);
            }
        }
        runs
    }

    /// The stretches that have samples, each as long as it can be.
    fn runs(&self, sample_count: usize) -> Vec<Run> {
        let mut runs: Vec<Run> = Vec::new();
        for (place, piece) in self.pieces.iter().enumerate() {
            let end = self.pieces.get(place + 1).map_or(sample_count, |next| next.from.min(sample_count));
            let Some(line) = piece.line else { continue };
            if piece.from >= end {
                continue;
            }
            let run = Run { from: piece.from, len: end - piece.from, line };
            match runs.last_mut() {
                Some(last) if self.goes_on(last, &run) => last.len += run.len,
                Some(_) | None => runs.push(run),
            }
        }
        runs
    }

    fn goes_on(&self, run: &Run, next: &Run) -> bool {
        let has_no_jump = self.is_counter || next.line.first == tidy(run.line.first + run.line.slope * run.len as f64);
        run.from + run.len == next.from && run.line.slope == next.line.slope && has_no_jump
    }
}

#[derive(Clone, Copy)]
struct Run {
    from: usize,
    len: usize,
    line: Line,
}

impl Run {
    fn end(&self) -> usize {
        self.from + self.len
    }

    fn line_from(&self, place: usize) -> Line {
        Line { first: tidy(self.line.first + self.line.slope * (place - self.from) as f64), ..self.line }
    }
}

/// A word for each run. A series goes stale where it ends.
fn with_gaps(runs: &[Run], sample_count: usize, word: impl Fn(&Run) -> String) -> String {
    let mut words = Vec::new();
    let mut written = 0;
    for run in runs {
        if written > 0 && run.from > written {
            words.push("stale".to_owned());
            written += 1;
        }
        match run.from - written {
            0 => {}
            1 => words.push("_".to_owned()),
            gap => words.push(format!("_x{gap}")),
        }
        words.push(word(run));
        written = run.end();
    }
    if written > 0 && written < sample_count {
        words.push("stale".to_owned());
    }
    words.join(" ")
}

/// Each observation lies in the middle of its bucket.
fn histogram(edge: f64, count: f64, in_first: f64) -> String {
    let in_second = tidy(count - in_first);
    let [count, sum, edge, second_edge, in_first, in_second] =
        [count, tidy(edge * (0.5 * in_first + 1.5 * in_second)), edge, tidy(2.0 * edge), in_first, in_second]
            .map(plain);
    format!(
        "{{{{schema:-53 count:{count} sum:{sum} custom_values:[{edge} {second_edge}] buckets:[{in_first} {in_second}]}}}}"
    )
}
