//! What the page shows in Chromium and in Firefox, against the JSON report of the same run.

mod answers;
mod comparing;
mod exploring;

use serde_json::Value;

use crate::common::browser::{Browser, Engine};
use crate::common::{Sandbox, in_repository};

/// A page on disk, and the report that came with it.
struct Written {
    report: Value,
    sandbox: Sandbox,
}

struct Page<'w> {
    browser: Browser,
    report: &'w Value,
    url: String,
}

impl Written {
    fn by(sandbox: Sandbox, command: &str) -> Self {
        let report = sandbox.shell(&format!("burnlatch {command} --format json --html page.html")).exits(0).json();
        Self { report, sandbox }
    }

    fn of_fleet(flags: &str) -> Self {
        let sandbox = Sandbox::new();
        sandbox.peer(&in_repository("tools/workloads"), &["fleet", ".", "--seed", "4"]).exits(0);
        Self::by(sandbox, &format!("replay rules.yaml --series series.om {flags}"))
    }

    fn of_gauge(rules: &str, values: &[f64], flags: &str) -> Self {
        Self::by(gauge(rules, values), &format!("replay rules.yaml --series s.csv {flags}"))
    }

    fn open_in(&self, engine: Engine) -> Page<'_> {
        println!("in {engine:?}");
        let url = format!("file://{}", self.sandbox.path("page.html").display());
        let page = Page { browser: Browser::start(engine, &self.sandbox), report: &self.report, url };
        page.open(&[]);
        page
    }

    fn in_each_browser(&self, check: impl Fn(&Page<'_>, &Browser)) {
        for engine in [Engine::Chromium, Engine::Firefox] {
            let page = self.open_in(engine);
            check(&page, &page.browser);
        }
    }
}

fn group_of(rules: &str) -> String {
    format!("groups: [{{name: g, rules: [{rules}]}}]")
}

/// The gauge `x` with one value a minute, and beside it the minute modulo 7 as `y`.
fn gauge(rules: &str, values: &[f64]) -> Sandbox {
    let rows: String =
        values.iter().enumerate().map(|(minute, value)| format!("{minute},{value},{}\n", minute % 7)).collect();
    Sandbox::new().file("rules.yaml", group_of(rules)).file("s.csv", format!("minute,x,y\n{rows}"))
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

/// A time of the report, as the page shows it.
fn shown(time: &Value) -> String {
    time.as_str().unwrap()[..16].replace('T', " ")
}

fn name_of(transition: &Value) -> String {
    let labels = transition["labels"].as_object().unwrap();
    let pairs: Vec<_> = labels.iter().map(|(name, value)| format!("{name}={value}")).collect();
    format!("{} {{{}}}", transition["alert"].as_str().unwrap(), pairs.join(", "))
}

/// The number with which a text begins, or else 0.
fn number(text: &str) -> usize {
    text.trim().split([' ', '×']).next().unwrap().parse().unwrap_or(0)
}

impl Page<'_> {
    fn link(&self, fields: &[(&str, &str)]) -> String {
        let encoded = |text| percent_encoding::utf8_percent_encode(text, percent_encoding::NON_ALPHANUMERIC);
        let fields: Vec<_> = fields.iter().map(|(name, value)| format!("{name}={}", encoded(value))).collect();
        format!("{}#{}", self.url, fields.join("&"))
    }

    fn open(&self, fields: &[(&str, &str)]) {
        self.browser.open(&self.link(fields));
    }

    fn firings(&self) -> impl Iterator<Item = &Value> {
        list(&self.report["transitions"]).iter().filter(|transition| transition["to"] == "firing")
    }

    /// The span that the heading gives, in the form of the report's times.
    fn span(&self) -> [String; 2] {
        let heading = self.browser.text("#span");
        let words: Vec<_> = heading.split(' ').collect();
        [1, 4].map(|place| format!("{}T{}:00Z", words[place], words[place + 1]))
    }

    fn figure(&self, name: &str) -> String {
        self.browser.text(&format!("#figure-{name} b"))
    }

    fn total(&self, selector: &str) -> usize {
        self.browser.texts(selector).iter().map(|text| number(text)).sum()
    }

    /// The figure and the rows both count the firings of the span whose labels `is_wanted` accepts.
    #[track_caller]
    fn assert_counts(&self, is_wanted: impl Fn(&Value) -> bool) {
        let [from, to] = self.span();
        let is_in_view = |firing: &&Value| (&*from..=&*to).contains(&firing["time"].as_str().unwrap());
        let expected = self.firings().filter(is_in_view).filter(|firing| is_wanted(&firing["labels"])).count();
        assert_eq!([number(&self.figure("firings")), self.total(".instance .count")], [expected; 2]);
    }

    /// The value in each chart's caption.
    fn values(&self) -> Vec<f64> {
        let value = |text: &String| text.split_once(" is ").unwrap().1.split(' ').next().unwrap().parse().unwrap();
        self.browser.texts(".reading").iter().map(value).collect()
    }

    /// Whether the first such element is wholly within the window, and not under anything else.
    fn can_see(&self, selector: &str) -> bool {
        let [left, top, right, bottom] = self.browser.bounds(selector)[0];
        let (x, y) = (left.midpoint(right), top.midpoint(bottom));
        let is_on_top = format!("document.elementFromPoint({x}, {y})?.closest({selector:?}) != null");
        top >= 0.0 && self.browser.evaluate(&format!("{bottom} <= innerHeight && {is_on_top}")) == true
    }
}
