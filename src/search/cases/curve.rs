//! The values of one series, and how they are written in promtool's notation.

use crate::base::number::{plain, tidy};

/// How many samples' worth a native histogram has already counted at the start. Versions of Prometheus disagree on the
/// rate of a histogram that was empty less than two samples ago.
const HEAD_START: f64 = 2.0;

/// The values of one series over time, as pieces of straight lines.
#[derive(Clone, Debug, PartialEq)]
pub struct Curve {
    /// A counter never jumps: each piece goes on from the one before.
    pub is_counter: bool,
    /// In order of time. The series has no samples before the first piece.
    pub pieces: Vec<Piece>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Piece {
    /// The index of the piece's first sample.
    pub from: usize,
    /// `None` while the series is gone.
    pub line: Option<Line>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Line {
    pub first: f64,
    /// The change from one sample to the next.
    pub slope: f64,
}

impl Curve {
    pub fn scale(&mut self, factor: f64) {
        for line in self.pieces.iter_mut().filter_map(|piece| piece.line.as_mut()) {
            *line = Line { first: tidy(line.first * factor), slope: tidy(line.slope * factor) };
        }
    }

    pub fn notation(&self, sample_count: usize) -> String {
        let word = |Segment { len, line, .. }: &Segment| match (len - 1, line.slope) {
            (0, _) => plain(line.first),
            (more, 0.0) => format!("{}x{more}", plain(line.first)),
            (more, slope) => {
                format!("{}{}{}x{more}", plain(line.first), if slope > 0.0 { "+" } else { "" }, plain(slope))
            }
        };
        with_gaps(&self.continued_segments(sample_count, 0.0), sample_count, word)
    }

    /// Writes the curve as the count of a native histogram whose two buckets end at `edge` and at twice `edge`.
    /// `first_buckets` give the count of the first bucket, wherever one of them has a sample.
    pub fn histogram_notation(&self, edge: f64, first_buckets: &[&Self], sample_count: usize) -> String {
        let of_first: Vec<_> =
            first_buckets.iter().flat_map(|curve| curve.continued_segments(sample_count, HEAD_START)).collect();
        let mut segments = Vec::new();
        for segment in self.continued_segments(sample_count, HEAD_START) {
            let bounds = of_first.iter().flat_map(|it| [it.from, it.end()]).chain([segment.from, segment.end()]);
            let mut cuts: Vec<_> = bounds.filter(|index| (segment.from..=segment.end()).contains(index)).collect();
            cuts.sort_unstable();
            cuts.dedup();
            segments.extend(cuts.windows(2).map(|cut| Segment {
                from: cut[0],
                len: cut[1] - cut[0],
                line: segment.line_from(cut[0]),
            }));
        }
        with_gaps(&segments, sample_count, |segment| {
            let holding = of_first.iter().find(|it| (it.from..it.end()).contains(&segment.from));
            let first = holding.map_or(Line { first: 0.0, slope: 0.0 }, |it| it.line_from(segment.from));
            let start = histogram(edge, segment.line.first, first.first);
            match segment.len - 1 {
                0 => start,
                more if segment.line.slope == 0.0 && first.slope == 0.0 => format!("{start}x{more}"),
                more => format!("{start}+{}x{more}", histogram(edge, segment.line.slope, first.slope)),
            }
        })
    }

    /// The segments, adjusted so that a counter continues from each segment to the next. A counter starts as if it had
    /// already counted for `head_start` samples, at its fastest.
    fn continued_segments(&self, sample_count: usize, head_start: f64) -> Vec<Segment> {
        let mut segments = self.segments(sample_count);
        if self.is_counter {
            if let Some(Segment { line, .. }) = segments.first_mut() {
                let steepest =
                    self.pieces.iter().filter_map(|piece| piece.line).fold(0.0, |most, line| line.slope.max(most));
                line.first = tidy(line.first + head_start * steepest);
            }
            for index in 1..segments.len() {
                let Segment { len, line, .. } = segments[index - 1];
                segments[index].line.first =
                    tidy(line.first + line.slope * (len - 1) as f64 + segments[index].line.slope);
            }
        }
        segments
    }

    /// The stretches that have samples. Adjacent pieces on the same line are merged.
    fn segments(&self, sample_count: usize) -> Vec<Segment> {
        let mut segments: Vec<Segment> = Vec::new();
        for (index, piece) in self.pieces.iter().enumerate() {
            let end = self.pieces.get(index + 1).map_or(sample_count, |next| next.from.min(sample_count));
            let Some(line) = piece.line else { continue };
            if piece.from >= end {
                continue;
            }
            let segment = Segment { from: piece.from, len: end - piece.from, line };
            match segments.last_mut() {
                Some(last) if self.goes_on(last, &segment) => last.len += segment.len,
                Some(_) | None => segments.push(segment),
            }
        }
        segments
    }

    fn goes_on(&self, segment: &Segment, next: &Segment) -> bool {
        let has_no_jump =
            self.is_counter || next.line.first == tidy(segment.line.first + segment.line.slope * segment.len as f64);
        segment.from + segment.len == next.from && segment.line.slope == next.line.slope && has_no_jump
    }
}

/// Consecutive samples that lie on one line.
#[derive(Clone, Copy)]
struct Segment {
    from: usize,
    len: usize,
    line: Line,
}

impl Segment {
    fn end(&self) -> usize {
        self.from + self.len
    }

    fn line_from(&self, index: usize) -> Line {
        Line { first: tidy(self.line.first + self.line.slope * (index - self.from) as f64), ..self.line }
    }
}

/// Joins the notation of the segments, with `_` for missing samples and `stale` where the series stops.
fn with_gaps(segments: &[Segment], sample_count: usize, word: impl Fn(&Segment) -> String) -> String {
    let mut words = Vec::new();
    let mut written = 0;
    for segment in segments {
        if written > 0 && segment.from > written {
            words.push("stale".to_owned());
            written += 1;
        }
        match segment.from - written {
            0 => {}
            1 => words.push("_".to_owned()),
            gap => words.push(format!("_x{gap}")),
        }
        words.push(word(segment));
        written = segment.end();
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
