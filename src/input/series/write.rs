//! Series as OpenMetrics.

use std::io::{self, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use rayon::prelude::*;

use super::fetch_record::Saved;
use super::set::{SeriesSet, span_of};
use super::spelling;
use crate::model::series::Series;

/// One thread writes about so many samples at a time.
const SAMPLES_PER_PART: usize = 100_000;
/// The text is compressed in pieces that fit the processor's cache.
const PIECE_LEN: usize = 1 << 16;

/// Some series that follow one another, and the metric of the series before them.
struct Part<'a> {
    series: &'a [&'a Series],
    previous_metric: &'a str,
}

impl SeriesSet {
    /// Writes every sample as OpenMetrics, in a form that [`load`](Self::load) reads back exactly. What a fetch has
    /// learned of its server is written too.
    pub fn write_open_metrics(&self, out: &mut dyn Write) -> io::Result<()> {
        self.write_parts(out, |write| {
            let mut text = Vec::new();
            write(&mut text)?;
            Ok(text)
        })
    }

    /// The same as gzip.
    pub fn write_open_metrics_gzip(&self, out: &mut dyn Write) -> io::Result<()> {
        // Gzip files that follow one another are one file, so the parts can be compressed side by side.
        self.write_parts(out, |write| {
            let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
            write(&mut encoder)?;
            encoder.finish()
        })
    }

    /// `pack` gives the bytes for what its argument writes.
    fn write_parts(
        &self,
        out: &mut dyn Write,
        pack: impl Fn(&dyn Fn(&mut dyn Write) -> io::Result<()>) -> io::Result<Vec<u8>> + Sync,
    ) -> io::Result<()> {
        let record = self.record();
        let mut all: Vec<&Series> = self.store.iter().map(AsRef::as_ref).collect();
        all.sort_by_key(|one| (one.labels.metric_name(), &one.labels));
        all.splice(0..0, &record);
        if let Some(first) = all.first() {
            out.write_all(&pack(&|out| writeln!(out, "{}", spelling::mark(first.labels.metric_name())))?)?;
        }
        for wave in parts(&all).chunks(2 * rayon::current_num_threads()) {
            let packed: Vec<_> = wave.par_iter().map(|part| pack(&|out| part.write(out))).collect();
            for bytes in packed {
                out.write_all(&bytes?)?;
            }
        }
        out.write_all(&pack(&|out| writeln!(out, "# EOF"))?)
    }

    /// The series that hold what the fetch has learned.
    fn record(&self) -> Vec<Series> {
        let (Some(fetch), Some((_, end))) = (&self.fetch, self.span) else { return Vec::new() };
        let saved = Saved {
            fetch: (**fetch).clone(),
            span: self.span,
            samples: span_of(&self.store),
            outages: self.outages.clone(),
            notes: self.notes.clone(),
            warnings: self.warnings.clone(),
        };
        saved
            .to_series()
            .into_iter()
            .map(|labels| Series::new(labels, [end].into_iter().collect(), vec![1.0]))
            .collect()
    }
}

fn parts<'a>(mut all: &'a [&'a Series]) -> Vec<Part<'a>> {
    let mut parts = Vec::new();
    let mut previous_metric = "";
    while !all.is_empty() {
        let mut len = 0;
        let mut samples = 0;
        while len < all.len() && samples < SAMPLES_PER_PART {
            samples += all[len].values.len();
            len += 1;
        }
        parts.push(Part { series: &all[..len], previous_metric });
        previous_metric = all[len - 1].labels.metric_name();
        all = &all[len..];
    }
    parts
}

impl Part<'_> {
    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut text = Vec::with_capacity(2 * PIECE_LEN);
        let mut metric = self.previous_metric;
        for one in self.series {
            if one.labels.metric_name() != metric {
                metric = one.labels.metric_name();
                writeln!(text, "{}", spelling::metadata(metric))?;
            }
            let series = spelling::series(&one.labels);
            for (time, value) in one.entries() {
                spelling::write_sample(&mut text, &series, time, &value)?;
                if text.len() >= PIECE_LEN {
                    out.write_all(&text)?;
                    text.clear();
                }
            }
        }
        out.write_all(&text)
    }
}
