//! Seeded rule files with random expressions and policies, and series with gaps, NaN, restarts and values at the
//! thresholds.

use fastrand::Rng;

pub const STEPS: usize = 36;

pub struct Case {
    pub rules: String,
    pub series: Vec<Column>,
}

pub struct Column {
    pub name: String,
    /// One for each minute: a number, `NaN`, `stale`, a native histogram or nothing.
    pub cells: Vec<String>,
}

impl Case {
    /// CSV, unless there are native histograms, which it cannot hold.
    pub fn series_file(&self) -> String {
        if !self.series.iter().flat_map(|column| &column.cells).any(|cell| cell.starts_with("{{")) {
            return self.csv();
        }
        let mut text = String::new();
        for column in &self.series {
            for (step, cell) in column.cells.iter().enumerate().filter(|(_, cell)| !cell.is_empty()) {
                text += &format!("{} {cell} {}\n", column.name, step * 60);
            }
        }
        text + "# EOF\n"
    }

    pub fn csv(&self) -> String {
        let mut csv = "minute".to_owned();
        for column in &self.series {
            csv += &format!(",\"{}\"", column.name.replace('"', "\"\""));
        }
        for step in 0..STEPS {
            csv += &format!("\n{step}");
            for column in &self.series {
                csv += &format!(",{}", column.cells[step]);
            }
        }
        csv + "\n"
    }
}

pub fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

/// Runs of values, and gaps that begin with a staleness marker or outlast the lookback.
fn runs<T: Copy>(random: &mut Rng, choices: &[T], mut cell: impl FnMut(&mut Rng, T) -> String) -> Vec<String> {
    let mut cells = Vec::new();
    while cells.len() < STEPS {
        match random.usize(..12) {
            0 => cells.extend(vec![String::new(); random.usize(1..9)]),
            1 => cells.extend(["stale", "", ""].map(str::to_owned)),
            _ => {
                let choice = pick(random, choices);
                for _ in 0..random.usize(1..5) {
                    cells.push(cell(random, choice));
                }
            }
        }
    }
    cells.truncate(STEPS);
    cells
}

pub fn gauge(random: &mut Rng, name: String, values: &[&str]) -> Column {
    Column { name, cells: runs(random, values, |_, value| value.to_owned()) }
}

pub fn counter(random: &mut Rng, name: String, increments: &[u32]) -> Column {
    let mut total = 0;
    let cells = runs(random, increments, |random, increment| {
        total = increment + if random.usize(..20) == 0 { 0 } else { total };
        total.to_string()
    });
    Column { name, cells }
}

/// Keeps the span of a replay the same whatever else is missing.
pub fn clock() -> Column {
    Column { name: "clock".to_owned(), cells: vec!["1".to_owned(); STEPS] }
}

/// Each metric lacks some label sets altogether, so that the sides of an operator differ.
pub fn series(random: &mut Rng) -> Vec<Column> {
    const VALUES: [&str; 8] = ["0", "1", "2", "5", "9", "9", "9", "NaN"];
    let mut all = vec![clock()];
    for i in ["0", "1"] {
        let mut candidates = Vec::new();
        for name in ["a", "b", "c"] {
            for j in ["x", "y"] {
                candidates.push(gauge(random, format!(r#"{name}{{i="{i}",j="{j}"}}"#), &VALUES));
            }
        }
        candidates.push(gauge(random, format!(r#"g{{i="{i}"}}"#), &VALUES));
        candidates.push(gauge(random, format!(r#"ack{{i="{i}"}}"#), &["0", "0", "0", "1"]));
        candidates.push(counter(random, format!(r#"req{{i="{i}",code="200"}}"#), &[0, 90, 90, 80]));
        candidates.push(counter(random, format!(r#"req{{i="{i}",code="500"}}"#), &[0, 0, 10, 20, 60]));
        for (le, increments) in [("1", [0, 1, 5]), ("10", [5, 8, 9]), ("+Inf", [10, 10, 10])] {
            candidates.push(counter(random, format!(r#"h{{i="{i}",le="{le}"}}"#), &increments));
        }
        candidates.retain(|_| random.usize(..6) > 0);
        all.append(&mut candidates);

        // The team changes hands, but there is never more than one.
        let info = gauge(random, format!(r#"info{{i="{i}",team="p"}}"#), &["1"]);
        let handover = random.usize(10..2 * STEPS);
        let mut later = Column { name: info.name.replace("\"p\"", "\"q\""), cells: info.cells.clone() };
        let mut earlier = info;
        for step in 0..STEPS {
            let idle = if step < handover { &mut later } else { &mut earlier };
            idle.cells[step] = if step == handover { "stale".to_owned() } else { String::new() };
        }
        all.extend([earlier, later]);
    }
    all
}

/// The labels that an expression is meant to have. Some are made with others by design.
#[derive(Clone, Copy, PartialEq)]
enum Labels {
    IAndJ,
    I,
    None,
}

pub struct RuleGenerator {
    random: Rng,
    /// The recording rules so far, as selectors.
    recorded: Vec<(String, Labels)>,
}

const SLOS: &str = r#"slos:
- {name: api, objective: 97%, eligible: req, bad: 'req{code="500"}', by: [i]}
- {name: jobs, objective: 97%, eligible: 'req{code="200"}', bad: 'req{code="500"}', by: [i]}
- {name: all, objective: 97%, eligible: req, good: 'req{code="200"}'}
"#;

impl RuleGenerator {
    pub fn new(seed: u64) -> Self {
        Self { random: Rng::with_seed(seed), recorded: Vec::new() }
    }

    pub fn case(seed: u64) -> Case {
        let mut generator = Self::new(seed);
        let rules = generator.rules();
        let mut series = series(&mut generator.random);
        // Only `clear` assumes that the series of one metric have the same label names.
        if !rules.contains("clear:") && generator.one_in(5) {
            for name in [r#"a{i="2"}"#, r#"b{i="2"}"#, r#"g{i="2",j="x"}"#] {
                series.push(gauge(&mut generator.random, name.to_owned(), &["1", "5", "9"]));
            }
        }
        Case { rules, series }
    }

    fn pick(&mut self, choices: &'static str) -> &'static str {
        pick(&mut self.random, &choices.split('¦').collect::<Vec<_>>())
    }

    fn one_in(&mut self, count: usize) -> bool {
        self.random.usize(..count) == 0
    }

    fn labels(&mut self) -> Labels {
        pick(&mut self.random, &[Labels::IAndJ, Labels::IAndJ, Labels::I, Labels::I, Labels::None])
    }

    /// Some recording rules, the stock alert `B`, and the alert `A`, which has a hold or missing telemetry. Now and then
    /// another alert reads `A`'s state or shares its name.
    pub fn rules(&mut self) -> String {
        let mut inputs = vec![self.recording("r0"), self.recording("r1")];
        if self.one_in(6) {
            inputs.append(&mut self.windows());
        }
        inputs.push(format!("{{alert: B, expr: 'g > 2', for: {}}}", self.pick("0s¦2m")));
        let mut alerts = vec![self.alert()];
        if self.one_in(6) {
            let place = self.random.usize(..2);
            alerts.insert(place, self.neighbour());
        }
        if self.one_in(4) {
            alerts.append(&mut inputs);
            self.random.shuffle(&mut alerts);
        }
        let settings = self.pick(
            "¦¦¦¦¦¦¦¦¦¦labels: {tier: gold}, ¦labels: {tier: gold}, ¦query_offset: 30s, ¦query_offset: 2m, \
             ¦interval: 2m, ¦interval: 30s, ¦interval: 6m, ",
        );
        format!(
            "{SLOS}groups:\n- {{name: inputs, rules: [\n  {}]}}\n- {{name: alerts, {settings}rules: [\n  {}]}}\n",
            inputs.join(",\n  "),
            alerts.join(",\n  ")
        )
    }

    fn recording(&mut self, name: &str) -> String {
        let labels = self.labels();
        let expr = if self.one_in(2) { self.condition(labels, 1) } else { self.value(labels, 1) };
        let (own_labels, selector) = match self.random.usize(..16) {
            0..4 => ("{k: v}", format!(r#"max without (k) ({name}{{k="v"}})"#)),
            4 => ("{j: x}", name.to_owned()),
            5 => ("{}", format!("{name} offset 2m")),
            6 => ("{}", format!("max_over_time({name}[3m])")),
            7 => ("{}", format!(r#"{name}{{i!="1"}}"#)),
            _ => ("{}", name.to_owned()),
        };
        self.recorded.push((selector, labels));
        format!("{{record: {name}, expr: '{expr}', labels: {own_labels}}}")
    }

    /// Two rules of one name that a label tells apart, as Sloth writes them.
    fn windows(&mut self) -> Vec<String> {
        let labels = self.labels();
        let mut rules = Vec::new();
        for window in ["long", "short"] {
            let expr = self.operand(labels, 0);
            rules.push(format!("{{record: r2, expr: '{expr}', labels: {{w: {window}}}}}"));
            self.recorded.push((format!(r#"max without (w) (r2{{w="{window}"}})"#), labels));
        }
        self.recorded.push(("min without (w) (r2)".to_owned(), labels));
        rules
    }

    fn neighbour(&mut self) -> String {
        let policy = self.pick("¦latch: true, ¦on_unknown: hold, ");
        if self.one_in(3) {
            return format!("{{alert: A, {policy}expr: '{}', labels: {{twin: other}}}}", self.condition(Labels::I, 0));
        }
        let expr = self.pick(
            r#"g > 1 and on (i) ALERTS{alertname="A",alertstate="firing"}¦g > 1 unless on () ALERTS{alertname=~"A.+"}¦count(ALERTS_FOR_STATE{alertname="A"}) > 1¦count by (i) ({i=~".+",__name__!~"ALERTS.*"}) > 11¦count(count by (__name__) ({j="x"})) > 3"#,
        );
        format!("{{alert: C, {policy}expr: '{expr}'}}")
    }

    fn alert(&mut self) -> String {
        let labels = self.labels();
        let depth = self.random.u8(..3);
        let mut keys = vec![format!("alert: A, expr: '{}'", self.logic(labels, depth))];
        let policy = self.random.usize(..10);
        match policy {
            0..4 => keys.push("latch: true".to_owned()),
            4..6 => keys.push(format!("latch: {{clear: '{}'}}", self.clear(labels))),
            _ => {}
        }
        if (6..8).contains(&policy) || self.one_in(4) {
            keys.push("on_unknown: hold".to_owned());
        }
        if policy >= 8 || self.one_in(6) {
            keys.push("missing_telemetry: {for: 1m, remember: 4m, labels: {kind: blind}}".to_owned());
        }
        for setting in ["¦¦¦max_hold: 3m¦max_hold: 270s", "¦¦for: 1m¦for: 2m", "¦¦¦keep_firing_for: 2m"] {
            keys.push(self.pick(setting).to_owned());
        }
        keys.retain(|key| !key.is_empty());
        let own_labels = self.pick(
            "¦¦¦¦severity: page¦severity: page¦team: fixed¦where: 'in {{ $labels.i | toUpper }}'¦j: '{{ $labels.j }}'\
             ¦i: 'n.{{ $labels.i }}'¦j: fixed, was: '{{ $labels.j }}'¦size: '{{ if gt $value 5.0 }}big{{ end }}'\
             ¦j: fixed¦of: '{{ $labels.i }}-{{ $labels.j }}'¦team: '{{ $labels.team }}'¦j: ''¦v: '{{ $value }}'",
        );
        format!("{{{}, labels: {{{own_labels}}}}}", keys.join(", "))
    }

    fn clear(&mut self, labels: Labels) -> String {
        match self.random.usize(..9) {
            8 if self.one_in(2) => self.logic(labels, 1),
            8 => "a < 5 and b < 5 and c < 9".to_owned(),
            0 | 2 => format!("{} < 2", self.value(labels, 1)),
            1 | 3 => self.pick(r#"a < 2¦a{j="x"} < 2¦g < 2¦a * on (i) group_left (team) info < 2"#).to_owned(),
            _ => format!("max by ({}) ({}) == 1", self.pick("¦i¦i¦i, j¦i, team¦i, where"), self.pick("ack¦ack¦b")),
        }
    }

    /// The matching that pairs the labels of two sides, or now and then one that does not.
    fn matching(&mut self, left: Labels, right: Labels) -> &'static str {
        match (left, right) {
            _ if self.one_in(25) => self.pick("¦ on (j)¦ ignoring (i)¦ on (i, j)"),
            _ if left == right => "",
            (Labels::None, _) | (_, Labels::None) => " on ()",
            _ => self.pick(" on (i)¦ ignoring (j)"),
        }
    }

    /// A tree of `and`, `or` and `unless`.
    fn logic(&mut self, labels: Labels, depth: u8) -> String {
        if depth == 0 {
            let inner = self.random.u8(..3);
            return self.condition(labels, inner);
        }
        let left = self.logic(labels, depth - 1);
        let other = if self.one_in(2) { labels } else { self.labels() };
        let right_depth = self.random.u8(..depth);
        match self.random.usize(..20) {
            0..10 => format!("({left} and{} {})", self.matching(labels, other), self.logic(other, right_depth)),
            10..14 => format!("({left} unless{} {})", self.matching(labels, other), self.logic(other, right_depth)),
            // Arms over the same series, as in a burn alert with two pairs of windows.
            14..18 => format!("({left} or {})", left.replace("> 2", "> 5").replace(">= 5", "< 2").replace("3m", "6m")),
            18 => format!("({left} or{} {})", self.matching(labels, other), self.logic(other, right_depth)),
            _ => {
                let state = self.pick(
                    r#"ALERTS{alertname="B"}¦ALERTS_FOR_STATE{alertname="B"}¦ALERTS{alertstate="firing"} == 1¦count(ALERTS) > 1¦ALERTS{alertname="A",alertstate="firing"}¦(hour() >= 0)¦(minute() % 8 < 5)"#,
                );
                format!("({left} {} on ({}) {state})", self.pick("and¦unless"), self.pick("¦i"))
            }
        }
    }

    fn condition(&mut self, labels: Labels, depth: u8) -> String {
        let test = self.pick("> 2¦> 2¦> 2¦>= 5¦>= 5¦< 5¦<= 2¦== 9¦!= 1");
        match self.random.usize(..26) {
            24 => format!("({} > {})", self.value(labels, depth), self.pick("time() % 7¦NaN¦-Inf¦2 * 2")),
            25 if labels == Labels::None => format!("absent({})", self.operand(Labels::I, depth)),
            25 if self.one_in(3) => format!("({} {test} or absent(g))", self.value(labels, depth)),
            0 => format!("(5 <= {})", self.value(labels, depth)),
            1 | 2 => format!("({} {} {})", self.value(labels, depth), self.pick(">¦>=¦==¦!="), self.value(labels, 0)),
            3 => format!(
                "({} > {})",
                self.value(labels, depth),
                self.pick("avg(a)¦scalar(max(g))¦on () group_left avg(a)")
            ),
            4 if labels == Labels::None => self.pick("absent(g)¦absent(a > 5)¦absent_over_time(c[3m])").to_owned(),
            4 if labels == Labels::I => self.pick(r#"absent(g{i="0"})¦absent_over_time(a{i="1"}[3m])"#).to_owned(),
            5 => self.value(labels, depth),
            _ => format!("({} {test})", self.value(labels, depth)),
        }
    }

    /// Usually a number to compare, and now and then one that has been filtered already.
    fn operand(&mut self, labels: Labels, depth: u8) -> String {
        match self.random.usize(..12) {
            0..3 => self.condition(labels, depth),
            3 if self.one_in(2) => self.logic(labels, 1),
            _ => self.value(labels, depth),
        }
    }

    fn value(&mut self, labels: Labels, depth: u8) -> String {
        let Some(inner) = depth.checked_sub(1) else { return self.leaf(labels) };
        match (self.random.usize(..18), labels) {
            (0..3, Labels::I) => {
                let (op, grouping) = (self.pick("sum¦max¦min¦count¦avg¦stddev¦group"), self.pick("by (i)¦without (j)"));
                format!("{op} {grouping} ({})", self.operand(Labels::IAndJ, inner))
            }
            (0..3, Labels::None) => {
                let members = self.labels();
                format!("{}({})", self.pick("sum¦max¦count"), self.operand(members, inner))
            }
            (0..2, Labels::IAndJ) => {
                let join = self.pick("* on (i) group_left ()¦/ ignoring (j) group_left ()¦>= on (i) group_left ()");
                format!("({} {join} {})", self.operand(labels, inner), self.operand(Labels::I, inner))
            }
            (2, Labels::IAndJ) => {
                format!("({} + on (i) group_right () {})", self.value(Labels::I, inner), self.operand(labels, inner))
            }
            (3..6, _) => {
                format!(
                    "({} {} {})",
                    self.operand(labels, inner),
                    self.pick("/¦/¦/¦+¦-¦*¦%¦>= bool"),
                    self.operand(labels, 0)
                )
            }
            (6, _) => {
                format!("({} {})", self.operand(labels, inner), self.pick("* 2¦+ 1¦> bool 2¦/ 0¦* scalar(max(g))"))
            }
            (7, _) => format!("{}({})", self.pick("abs¦-¦ceil¦sort¦sqrt¦ln¦timestamp"), self.operand(labels, inner)),
            (8 | 9, _) => {
                let function = self.pick("max_over_time¦min_over_time¦last_over_time¦delta¦count_over_time¦deriv");
                format!(
                    "{function}(({}){})",
                    self.operand(labels, inner),
                    self.pick("[3m:1m]¦[4m:]¦[5m:2m]¦[2m:30s]¦[3m:1m] offset 1m")
                )
            }
            (10, _) => {
                let (function, arguments) = pick(
                    &mut self.random,
                    &[
                        ("label_replace", r#""zone", "z$1", "i", "(.*)""#),
                        ("label_replace", r#""zone", "z", "i", "0""#),
                        ("label_replace", r#""j", "x", "i", "0""#),
                        ("label_replace", r#""j", "", "j", "x""#),
                        ("label_replace", r#""i", "$1", "j", "(y)""#),
                        ("label_join", r#""pair", "-", "i", "j""#),
                    ],
                );
                format!("{function}({}, {arguments})", self.operand(labels, inner))
            }
            (11, Labels::IAndJ | Labels::I) => {
                format!("({} * on (i) group_left (team) info)", self.operand(labels, inner))
            }
            (11, Labels::None) => format!("({} or {}vector(0))", self.operand(labels, inner), self.pick("¦on () ")),
            (12, _) => format!("({} or 0 * {})", self.operand(labels, inner), self.leaf(labels)),
            (13, _) => format!(
                "{}({}, {})",
                self.pick("topk¦bottomk¦topk by (i) "),
                self.pick("1¦2"),
                self.operand(labels, inner)
            ),
            (14, _) => format!("clamp({}, 1, {})", self.operand(labels, inner), self.pick("8¦scalar(min(g))")),
            (15, Labels::I) if self.one_in(2) => {
                format!("quantile by (i) (0.5, {})", self.operand(Labels::IAndJ, inner))
            }
            (15, Labels::I) => format!(r#"count_values by (i) ("n", {})"#, self.operand(Labels::IAndJ, inner)),
            (15, Labels::IAndJ) if self.one_in(3) => {
                format!("({} or {})", self.operand(labels, inner), self.leaf(labels))
            }
            (15, Labels::IAndJ) => {
                let join = self.pick("or on (i)¦and on (i)¦unless on (i)");
                format!("({} {join} {})", self.operand(labels, inner), self.operand(Labels::I, inner))
            }
            (16, Labels::I) => {
                let join = self.pick("/ on (i)¦/ ignoring (j)¦> on (i)¦- ignoring (j)");
                format!(r#"({} {join} {})"#, self.pick(r#"a{j="x"}¦(b{j="y"} > 1)"#), self.operand(labels, inner))
            }
            _ => self.leaf(labels),
        }
    }

    fn leaf(&mut self, labels: Labels) -> String {
        let recorded: Vec<_> = self.recorded.iter().filter(|(_, own)| *own == labels).cloned().collect();
        if !recorded.is_empty() && self.one_in(3) {
            return recorded[self.random.usize(..recorded.len())].0.clone();
        }
        let choices = match labels {
            _ if self.one_in(60) => {
                r#"{__name__=~"a|r0"}¦max without () ({__name__=~"b|r1"})¦{j="y"}¦max by (i, j) ({j="y",__name__!~"ALERTS.*"})¦label_replace(a, "__name__", "b", "j", "x")"#
            }
            Labels::IAndJ => r#"a¦a¦a¦a¦b¦b¦c¦a{j="x"}¦a offset 1m¦max_over_time(a[3m])¦delta(b[3m])"#,
            Labels::I => {
                r#"g¦g¦g¦max by (i) (a)¦burn(api[3m])¦burn(api[6m])¦burn(api[3m] offset 2m)¦burn(jobs[3m])¦histogram_quantile(0.5, rate(h[3m]))¦(30 * sum by (i) (rate(req{code="500"}[3m])) / sum by (i) (rate(req[3m])))"#
            }
            Labels::None => {
                r#"max(g)¦sum(a{i="0"})¦burn(all[3m])¦(sum(increase(req{code="500"}[3m])) / sum(increase(req[3m])) * 30)"#
            }
        };
        self.pick(choices).to_owned()
    }
}
