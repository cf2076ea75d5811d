//! The series of the workloads, as streams: a child process's peak memory would count anything held here.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::ops::Range;
use std::path::Path;

use fastrand::Rng;

use crate::error::Result;

/// 2026-01-01T00:00:00Z
pub const START: usize = 1_767_225_600;
pub const DAY: usize = 1440;
const INSTANCES: usize = 4;

/// A counter with one sample a minute.
pub struct Series {
    pub name: String,
    pub first_minute: usize,
    pub values: Box<dyn Iterator<Item = u64>>,
}

/// One service's series, given its number and the length of the workload in minutes.
pub type Generator = fn(usize, usize) -> Vec<Series>;

struct Incident {
    minutes: Range<usize>,
    failing_share: f64,
}

/// Three at random. The first service has one more, which comes early enough for promtool to reach it.
fn incidents(service: usize, minutes: usize) -> Vec<Incident> {
    let mut incidents = Vec::new();
    if service == 0 {
        incidents.push(Incident { minutes: 100..140, failing_share: 0.2 });
    }
    let mut rng = Rng::with_seed(service as u64);
    for _ in 0..3 {
        let start = rng.usize(..minutes - 300);
        let end = start + rng.usize(10..300);
        incidents.push(Incident { minutes: start..end, failing_share: [0.008, 0.03, 0.2][rng.usize(..3)] });
    }
    incidents
}

struct Minute {
    requests: u64,
    errors: u64,
}

/// Noisy traffic, with its service's incidents.
fn traffic(service: usize, instance: usize, span: Range<usize>, minutes: usize) -> impl Iterator<Item = Minute> {
    let incidents = incidents(service, minutes);
    let mut rng = Rng::with_seed(((service as u64) << 32) + instance as u64 + 1);
    span.map(move |minute| {
        let incident = incidents.iter().find(|incident| incident.minutes.contains(&minute));
        let failing_share = incident.map_or(0.0002, |incident| incident.failing_share);
        let requests = rng.u64(500..1500);
        Minute { requests, errors: (requests as f64 * failing_share + rng.f64()) as u64 }
    })
}

/// Running totals, of a process that restarts about once a week.
fn counter(name: String, instance: usize, first_minute: usize, counts: impl Iterator<Item = u64> + 'static) -> Series {
    let mut rng = Rng::with_seed(instance as u64);
    let values = counts.scan(0, move |total, count| {
        *total = if rng.usize(..7 * DAY) == 0 { count } else { *total + count };
        Some(*total)
    });
    Series { name, first_minute, values: Box::new(values) }
}

fn by_code(service: usize, instance: usize, span: Range<usize>, minutes: usize) -> [Series; 2] {
    [200, 500].map(|code| {
        let name = format!(r#"http_requests_total{{code="{code}",instance="i{instance}",service="s{service}"}}"#);
        let counts = traffic(service, instance, span.clone(), minutes)
            .map(move |Minute { requests, errors }| if code == 200 { requests - errors } else { errors });
        counter(name, service * INSTANCES + instance, span.start, counts)
    })
}

pub fn requests(service: usize, minutes: usize) -> Vec<Series> {
    (0..INSTANCES).flat_map(|instance| by_code(service, instance, 0..minutes, minutes)).collect()
}

/// Instances that live for an hour, three at a time.
pub fn short_lived(service: usize, minutes: usize) -> Vec<Series> {
    let starts = (0..minutes).step_by(20).enumerate();
    starts.flat_map(|(instance, start)| by_code(service, instance, start..minutes.min(start + 60), minutes)).collect()
}

/// Forty buckets an instance. Requests that would have failed are slow instead.
pub fn latency_buckets(service: usize, minutes: usize) -> Vec<Series> {
    const BUCKETS: u64 = 40;
    let bucket = |instance: usize, place: u64| {
        let bound = if place == BUCKETS { "+Inf".to_owned() } else { (place as f64 / 20.0).to_string() };
        let name = format!(r#"latency_seconds_bucket{{instance="i{instance}",le="{bound}",service="s{service}"}}"#);
        let counts = traffic(service, instance, 0..minutes, minutes).map(move |Minute { requests, errors: slow }| {
            (requests - slow) * place.min(10) / 10 + slow * place / BUCKETS
        });
        counter(name, service * INSTANCES + instance, 0, counts)
    };
    (0..INSTANCES).flat_map(|instance| (1..=BUCKETS).map(move |place| bucket(instance, place))).collect()
}

pub fn write_open_metrics(path: &Path, all: impl Iterator<Item = Series>) -> Result<()> {
    let mut file = BufWriter::new(File::create(path)?);
    for Series { name, first_minute, values } in all {
        for (minute, value) in (first_minute..).zip(values) {
            writeln!(file, "{name} {value} {}", START + 60 * minute)?;
        }
    }
    writeln!(file, "# EOF")?;
    Ok(file.into_inner()?.sync_all()?)
}

/// The series must all span the whole time.
pub fn write_wide_csv(path: &Path, mut all: Vec<Series>, minutes: usize) -> Result<()> {
    let mut file = csv::Writer::from_path(path)?;
    file.write_record(["time"].into_iter().chain(all.iter().map(|series| series.name.as_str())))?;
    for minute in 0..minutes {
        let mut row = vec![(START + 60 * minute).to_string()];
        for series in &mut all {
            row.push(series.values.next().ok_or("a series ends early")?.to_string());
        }
        file.write_record(row)?;
    }
    Ok(file.into_inner()?.sync_all()?)
}

/// As the answer to a range query.
pub fn write_api_json(path: &Path, all: impl Iterator<Item = Series>) -> Result<()> {
    let mut file = BufWriter::new(File::create(path)?);
    write!(file, r#"{{"status":"success","data":{{"resultType":"matrix","result":["#)?;
    for (place, Series { name, first_minute, values }) in all.enumerate() {
        let (metric, labels) = name.split_once('{').ok_or("a series has no labels")?;
        let labels = labels.replace(',', ",\"").replace('=', "\":");
        let comma = if place == 0 { "" } else { "," };
        write!(file, r#"{comma}{{"metric":{{"__name__":"{metric}","{labels},"values":["#)?;
        for (minute, value) in (first_minute..).zip(values) {
            let comma = if minute == first_minute { "" } else { "," };
            write!(file, r#"{comma}[{},"{value}"]"#, START + 60 * minute)?;
        }
        write!(file, "]}}")?;
    }
    write!(file, "]}}}}")?;
    Ok(file.into_inner()?.sync_all()?)
}
