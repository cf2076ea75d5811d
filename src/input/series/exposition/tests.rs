use std::fmt::Write;

use fastrand::Rng;

use crate::input::series::{ReadOptions, SeriesSet};
use crate::model::series::{STALE, is_stale};

const START: i64 = 1_767_225_600_000;
/// Makes lines long, so that few samples fill several batches.
const PADDING_LEN: usize = 400;

#[derive(Clone, Copy)]
struct Sample {
    target: usize,
    series: usize,
    time: i64,
    value: f64,
}

/// In scrape order. Targets have jitter and miss scrapes; series start late, end early, skip scrapes and go stale.
fn scrapes(rng: &mut Rng) -> Vec<Sample> {
    let mut samples = Vec::new();
    for scrape in 0..120 {
        for target in 0..6 {
            let jitter = if target == 0 { 0 } else { rng.i64(0..3) };
            let time = START + scrape as i64 * 15_000 + jitter;
            if target > 3 && rng.usize(..20) == 0 {
                continue;
            }
            for series in 0..30 {
                let value = match series % 6 {
                    0 => target as f64,
                    1 => (scrape / 25) as f64,
                    2 if !(series..series * 4).contains(&scrape) => continue,
                    3 if rng.usize(..30) == 0 => continue,
                    4 if rng.usize(..30) == 0 => STALE,
                    _ => f64::from(rng.u16(..)) / 8.0,
                };
                samples.push(Sample { target, series, time, value });
            }
        }
    }
    samples
}

fn text(samples: &[Sample], line_end: &str) -> String {
    let padding = "p".repeat(PADDING_LEN);
    let mut text = String::new();
    for Sample { target, series, time, value } in samples {
        let value = if is_stale(*value) { "stale".to_owned() } else { value.to_string() };
        let seconds = *time as f64 / 1000.0;
        write!(text, "x{{pad=\"{padding}\",s=\"{series}\",t=\"{target}\"}} {value} {seconds}{line_end}").unwrap();
    }
    text
}

fn saved(series: &SeriesSet) -> String {
    let mut bytes = Vec::new();
    series.write_open_metrics(&mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

#[test]
fn every_order_of_lines_gives_the_samples_that_were_written() {
    let mut rng = Rng::with_seed(7);
    let by_scrape = scrapes(&mut rng);
    let mut by_series = by_scrape.clone();
    by_series.sort_by_key(|sample| (sample.series.to_string(), sample.target));
    let mut shuffled = by_scrape.clone();
    rng.shuffle(&mut shuffled);
    let expected = format!("# TYPE x unknown\n{}# EOF\n", text(&by_series, "\n"));
    for (samples, line_end) in [(&by_scrape, "\n"), (&by_scrape, "\r\n"), (&by_series, "\n"), (&shuffled, "\n")] {
        let series = SeriesSet::parse("s", text(samples, line_end), &ReadOptions::default()).unwrap();
        assert!(saved(&series).ends_with(&expected));
    }
}

#[test]
fn series_that_were_scraped_together_share_their_times() {
    let series = SeriesSet::parse("s", text(&scrapes(&mut Rng::with_seed(8)), "\n"), &ReadOptions::default()).unwrap();
    let times = |series_label, target| {
        let is_it = |labels: &crate::Labels| labels.value("s") == series_label && labels.value("t") == target;
        series.store.iter().find(|one| is_it(&one.labels)).unwrap().samples.times.identity()
    };
    assert!(times("0", "5") == times("29", "5"));
    assert!(times("0", "5") != times("0", "4"));
}
