//! Random native histograms, and expressions over them.
//!
//! They keep to what Prometheus 3.5 and 3.14 agree on: a counter is never near empty, since only 3.14 stops
//! extrapolating there, and all custom buckets have the same bounds, since only 3.14 reconciles them.

use super::random::Generator;

/// One series' latest sample.
struct Counts {
    schema: i32,
    zero_width: f64,
    is_gauge: bool,
    zero: u32,
    positive: Vec<u32>,
    negative: Vec<u32>,
    offset: i32,
    sum: f64,
}

const CUSTOM: i32 = -53;

impl Counts {
    fn notation(&self) -> String {
        let list = |counts: &[u32]| counts.iter().map(u32::to_string).collect::<Vec<_>>().join(" ");
        let count = self.zero + self.positive.iter().chain(&self.negative).sum::<u32>();
        let mut text =
            format!("schema:{} count:{count} sum:{} buckets:[{}]", self.schema, self.sum, list(&self.positive));
        if self.schema == CUSTOM {
            text += " custom_values:[0.1 0.5 1 3 10]";
        } else {
            text += &format!(" offset:{} z_bucket:{} z_bucket_w:{}", self.offset, self.zero, self.zero_width);
        }
        if !self.negative.is_empty() {
            text += &format!(" n_offset:1 n_buckets:[{}]", list(&self.negative));
        }
        if self.is_gauge {
            text += " counter_reset_hint:gauge";
        }
        format!("{{{{{text}}}}}")
    }
}

impl Generator {
    /// Counters and gauges of several schemas, with resets, gaps, staleness markers and a few floats among them.
    pub fn histogram_series(&mut self, len: usize) -> Vec<(String, Vec<String>)> {
        let mut all = Vec::new();
        for job in ["x", "y", "z"] {
            for i in [1, 2] {
                let is_custom = job == "z" && (i == 1 || self.rng.u8(..4) > 0);
                all.push((format!(r#"native{{job="{job}",i="{i}"}}"#), self.histograms(is_custom, len)));
            }
            all.push((format!(r#"a{{job="{job}",i="1"}}"#), vec![self.pick("0|0.5|3").to_owned(); len]));
        }
        all
    }

    fn histograms(&mut self, is_custom: bool, len: usize) -> Vec<String> {
        let has_negative = !is_custom && self.rng.bool();
        let mut latest = Counts {
            schema: if is_custom { CUSTOM } else { self.rng.i32(-1..=3) },
            zero_width: self.pick("0.001|0.001|0.002").parse().unwrap(),
            is_gauge: self.rng.u8(..6) == 0,
            zero: if is_custom { 0 } else { 5 },
            positive: vec![0, 40, 5000, 30, 0, 9],
            negative: if has_negative { vec![7, 0, 20] } else { Vec::new() },
            offset: self.rng.i32(-3..3),
            sum: 100.0,
        };
        let has_floats = self.rng.u8(..5) == 0;
        let mut values = Vec::new();
        while values.len() < len {
            // promtool 3.5 stores a minute's floats before its histograms, and loses a histogram that came before one.
            let begins_minute = values.len() % 2 == 1;
            match self.rng.u8(..40) {
                0 => values.extend(vec!["_".to_owned(); self.rng.usize(1..12)]),
                1 | 2 if begins_minute => values.push("stale".to_owned()),
                3 | 4 if begins_minute && has_floats => values.extend(vec!["7".to_owned(); self.rng.usize(1..6)]),
                5 => latest.positive[2] -= 100,
                6 if !is_custom && latest.schema > -2 => {
                    latest.schema -= 1;
                    latest.positive[2] -= 100;
                }
                // A reset that the count does not show.
                7 if !latest.is_gauge => {
                    latest.positive[1] += 100;
                    latest.positive[2] -= 100;
                }
                _ => self.observe(&mut latest),
            }
            values.push(latest.notation());
        }
        values.truncate(len);
        values
    }

    fn observe(&mut self, latest: &mut Counts) {
        for count in latest.positive.iter_mut().skip(1).chain(&mut latest.negative) {
            *count += self.rng.u32(..9);
        }
        if latest.schema != CUSTOM {
            latest.zero += self.rng.u32(..2);
        }
        latest.sum += f64::from(self.rng.i8(-3..20)) * 0.1;
    }

    /// An expression that reads native histograms, and gives histograms or floats.
    pub fn over_histograms(&mut self) -> String {
        let histograms = self.histogram_vector(2);
        match self.rng.u8(..12) {
            0..3 => histograms,
            3..5 => format!("histogram_quantile({}, {histograms})", self.pick("0|0.001|0.25|0.5|0.9|0.999|1")),
            5 | 6 => {
                format!("histogram_fraction({}, {}, {histograms})", self.pick("0|0.1|0.3|1"), self.pick("0.7|1|2.5|9"))
            }
            7 | 8 => format!("histogram_{}({histograms})", self.pick("count|sum|avg|stddev|stdvar")),
            9 => {
                let function = self.pick("changes|resets|count_over_time|max_over_time|deriv|present_over_time");
                format!("{function}({})", self.histogram_window())
            }
            10 => format!("{}({histograms})", self.pick("count|group|max|abs|timestamp|absent|sort|stddev")),
            _ => format!("({histograms}) {}", self.pick("> 0|+ 1|== bool 1")),
        }
    }

    fn histogram_selector(&mut self) -> &'static str {
        self.pick(r#"native|native|native{job="x"}|native{job!="z"}|native{job="z"}|native{i="1"}"#)
    }

    fn histogram_window(&mut self) -> String {
        format!("{}[{}]{}", self.histogram_selector(), self.pick("1m|100s|2m|5m"), self.pick("||| offset 1m"))
    }

    fn histogram_vector(&mut self, depth: u8) -> String {
        match self.rng.u8(..if depth == 0 { 4 } else { 10 }) {
            0 if self.rng.u8(..4) == 0 => "native_kept".to_owned(),
            0 => self.histogram_selector().to_owned(),
            1..3 => format!("{}({})", self.pick("rate|rate|increase|irate|delta|idelta"), self.histogram_window()),
            3 => format!("{}_over_time({})", self.pick("last|sum|avg"), self.histogram_window()),
            4..6 => format!("{}({})", self.pick("sum|sum by (job) |avg by (job) "), self.histogram_vector(depth - 1)),
            6 => format!("({}) {}", self.histogram_vector(depth - 1), self.pick("* 2|/ 3|* 0.1|* on (job, i) a")),
            _ => {
                let [left, right] = [(); 2].map(|()| self.histogram_vector(depth - 1));
                format!("({left}) {} ({right})", self.pick("+|+|and|or|unless"))
            }
        }
    }
}
