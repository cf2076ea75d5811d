//! Random series, expressions and rule groups, the same for one seed.

use fastrand::Rng;

pub struct Generator {
    pub rng: Rng,
    /// Beside the input's `a`, `b` and `h`.
    pub metrics: Vec<String>,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        Self { rng: Rng::with_seed(seed), metrics: Vec::new() }
    }

    pub fn pick<'a>(&mut self, choices: &'a str) -> &'a str {
        let all: Vec<_> = choices.split('|').collect();
        all[self.rng.usize(..all.len())]
    }

    /// Each series with `len` values: counters and gauges, with gaps, resets and staleness markers.
    pub fn series(&mut self, len: usize) -> Vec<(String, Vec<String>)> {
        let mut names: Vec<_> = ["a", "b"]
            .iter()
            .flat_map(|name| ["x", "y"].map(|job| [1, 2].map(|i| format!(r#"{name}{{job="{job}",i="{i}"}}"#))))
            .flatten()
            .collect();
        names.remove(self.rng.usize(..names.len()));
        names.extend(["0.1", "1", "+Inf"].map(|le| format!(r#"h{{job="x",le="{le}"}}"#)));
        names.into_iter().map(|name| (name, self.values(len))).collect()
    }

    fn values(&mut self, len: usize) -> Vec<String> {
        let (is_counter, unit) = (self.rng.bool(), if self.rng.bool() { 1.0 } else { 0.1 });
        let (mut level, mut silent) = (f64::from(self.rng.u8(..20)), 0);
        let mut next = || {
            level = if is_counter && self.rng.u8(..15) > 0 { level } else { 0.0 } + f64::from(self.rng.u8(..10)) * unit;
            match self.rng.u8(..40) {
                _ if silent > 0 => silent -= 1,
                0..2 => silent = self.rng.u8(..14),
                2..4 => return "stale".to_owned(),
                _ => return level.to_string(),
            }
            "_".to_owned()
        };
        (0..len).map(|_| next()).collect()
    }

    fn selector(&mut self) -> String {
        let name = match self.rng.usize(..self.metrics.len() * 2 + 2) {
            index if index < 2 || self.rng.u8(..3) == 0 => self.pick("a|b").to_owned(),
            index => self.metrics[index / 2 - 1].clone(),
        };
        name + self.pick(r#"||||{job="x"}|{i!="1"}|{job=~"x.*", i="2"}"#)
    }

    fn timing(&mut self) -> &'static str {
        self.pick("|||||||| offset 1m| offset 45s| offset -1m| @ 300")
    }

    fn window(&mut self, depth: u8) -> String {
        let range = self.pick("1m|90s|2m|5m|11m");
        match depth > 0 && self.rng.u8(..3) == 0 {
            true => format!("({})[{range}:{}]{}", self.vector(depth - 1), self.pick("|20s|1m|2m"), self.timing()),
            false => format!("{}[{range}]{}", self.selector(), self.timing()),
        }
    }

    fn scalar(&mut self, depth: u8) -> String {
        match self.rng.u8(..8) {
            0 if depth > 0 => format!("scalar({})", self.vector(depth - 1)),
            _ => self.pick("0|0.5|1|2|3|7|0.05|(time() / 100)").to_owned(),
        }
    }

    /// Leaves out what Prometheus itself does not repeat exactly: ties in `topk`, and roundings that depend on series order.
    pub fn vector(&mut self, depth: u8) -> String {
        const OVER_TIME: &str = "rate|rate|increase|delta|irate|idelta|changes|resets|deriv|sum_over_time|avg_over_time|min_over_time|\
            max_over_time|count_over_time|last_over_time|present_over_time|stddev_over_time|stdvar_over_time|absent_over_time";
        let grouping = self.pick("| by (job)| by (i)| without (i)| by (job, i)");
        let inner = depth.saturating_sub(1);
        match self.rng.u8(..if depth == 0 { 4 } else { 19 }) {
            0 | 1 => self.selector() + self.timing(),
            2..=4 => format!("{}({})", self.pick(OVER_TIME), self.window(depth)),
            5 | 6 => format!("{}{grouping} ({})", self.pick("sum|sum|min|max|count|group|avg"), self.vector(inner)),
            7 | 8 => format!(
                "({} {} {})",
                self.vector(inner),
                self.pick(">|>=|<|<=|==|!=|> bool|+|*|/|%"),
                self.scalar(inner)
            ),
            9 => format!("({} {} {})", self.scalar(inner), self.pick("<|>=|-|/|== bool"), self.vector(inner)),
            10 | 11 => format!(
                "({} {}{} {})",
                self.vector(inner),
                self.pick("and|or|unless"),
                self.pick("|| on (job)| ignoring (job)| on ()"),
                self.vector(inner)
            ),
            12 => format!("({} {} {})", self.vector(inner), self.pick("+|-|*|/|>|<= bool"), self.vector(inner)),
            13 => format!(
                "({} {} on (job) group_left (i2) sum by (job) ({}))",
                self.vector(inner),
                self.pick("/|>|-"),
                self.vector(inner)
            ),
            14 => format!(
                "(max by (job) ({}) {} ignoring (i) group_right () {})",
                self.vector(inner),
                self.pick("/|<"),
                self.vector(inner)
            ),
            15 => format!("{}({})", self.pick("abs|ceil|floor|sqrt|round|sgn|absent|timestamp|-"), self.vector(inner)),
            16 => match self.rng.u8(..4) {
                0 => format!("quantile{grouping} (0.3, {})", self.vector(inner)),
                1 => format!("quantile_over_time(0.9, {})", self.window(depth)),
                2 => format!("predict_linear({}[5m], 60)", self.selector()),
                _ => format!("histogram_quantile({}, {})", self.pick("0.1|0.5|0.99"), self.pick("h|rate(h[5m])")),
            },
            17 => format!(
                r#"label_replace({}, "{}", "v$1", "job", "{}")"#,
                self.vector(inner),
                self.pick("i|k"),
                self.pick("(x)|(.*)")
            ),
            _ => format!(r#"count_values{grouping} ("v", floor({}))"#, self.vector(inner)),
        }
    }

    /// Recordings and alerts that read one another in any order. `policies` are extra keys for the alerts to choose from.
    pub fn rules(&mut self, policies: &str) -> String {
        self.metrics = ["r0", "r1", "r2", "ALERTS"].map(str::to_owned).to_vec();
        let mut rules = Vec::new();
        for index in 0..3 {
            rules.push(format!("{{record: r{index}, expr: '{}'}}", self.vector(2)));
            let timing = format!("for: {}, keep_firing_for: {}", self.pick("0s|1m|150s"), self.pick("0s|0s|1m|3m"));
            let labels =
                self.pick(r#"||s: page|s: "{{ $labels.job }}"|v: "{{ if gt $value 5.0 }}high{{ else }}low{{ end }}""#);
            let expr =
                format!("{} > {} {} {}", self.vector(1), self.scalar(0), self.pick("and|or|unless"), self.vector(1));
            rules.push(format!(
                "{{alert: A{index}, expr: '{expr}', {timing}, labels: {{{labels}}}, {}}}",
                self.pick(policies)
            ));
        }
        self.rng.shuffle(&mut rules);
        self.metrics.clear();
        format!(
            "groups:\n- name: g\n  query_offset: {}\n  rules:\n  - {}\n",
            self.pick("0s|0s|30s"),
            rules.join("\n  - ")
        )
    }
}
