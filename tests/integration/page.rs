//! What the page shows in Chromium, against the JSON report of the same replay.

use crate::common::browser::Pointer::{Finger, Mouse};
use crate::common::browser::{Browser, ENTER, RIGHT, TAB};
use crate::common::{Sandbox, in_repository};
use serde_json::{Value, json};

struct Page {
    browser: Browser,
    report: Value,
    url: String,
    sandbox: Sandbox,
}

impl Page {
    fn of(sandbox: Sandbox, series: &str, flags: &[&str]) -> Self {
        let replay = ["replay", "rules.yaml", "--series", series, "--format", "json", "--html", "page.html"];
        let report = sandbox.run(&[&replay, flags].concat()).exits(0).json();
        let url = format!("file://{}", sandbox.path("page.html").display());
        let page = Self { browser: Browser::start(&sandbox), report, url, sandbox };
        page.open(&[]);
        page
    }

    fn of_fleet() -> Self {
        let sandbox = Sandbox::new();
        sandbox.peer(&in_repository("tools/workloads"), &["fleet", ".", "--seed", "4"]).exits(0);
        Self::of(sandbox, "series.om", &[])
    }

    /// One gauge at each minute, under these rules.
    fn of_gauge(rules: &str, values: &[f64], flags: &[&str]) -> Self {
        let rows: String =
            values.iter().enumerate().map(|(minute, value)| format!("{minute},{value},{}\n", minute % 7)).collect();
        let sandbox = Sandbox::new().file("rules.yaml", format!("groups: [{{name: g, rules: [{rules}]}}]"));
        Self::of(sandbox.file("s.csv", format!("minute,x,y\n{rows}")), "s.csv", flags)
    }

    fn open(&self, fields: &[(&str, &str)]) {
        let encoded = |text| percent_encoding::utf8_percent_encode(text, percent_encoding::NON_ALPHANUMERIC);
        let fields: Vec<_> = fields.iter().map(|(name, value)| format!("{name}={}", encoded(value))).collect();
        self.browser.open(&format!("{}#{}", self.url, fields.join("&")));
    }

    fn firings(&self) -> impl Iterator<Item = &Value> {
        self.report["transitions"].as_array().unwrap().iter().filter(|transition| transition["to"] == "firing")
    }

    /// The span that the headline gives, in the form of the report's times.
    fn span(&self) -> [String; 2] {
        let headline = self.browser.text("h1");
        let words: Vec<_> = headline.split(' ').collect();
        [3, 6].map(|place| format!("{}T{}:00Z", words[place], words[place + 1]))
    }

    /// The headline and the rows both count the firings of the span that `is_wanted` accepts.
    #[track_caller]
    fn assert_counts(&self, is_wanted: impl Fn(&Value) -> bool) {
        let [from, to] = self.span();
        let is_in_view = |firing: &&Value| (&*from..=&*to).contains(&firing["time"].as_str().unwrap());
        let expected = self.firings().filter(is_in_view).filter(|firing| is_wanted(&firing["labels"])).count();
        let number = |text: &String| text.split([' ', '×']).next().unwrap().parse::<usize>().unwrap_or(0);
        assert_eq!(number(&self.browser.text("h1")), expected);
        assert_eq!(self.browser.texts(".instance .count").iter().map(number).sum::<usize>(), expected);
    }

    /// The value in each chart's caption.
    fn values(&self) -> Vec<f64> {
        let value = |text: &String| text.split_once(" is ").unwrap().1.split(' ').next().unwrap().parse().unwrap();
        self.browser.texts(".reading").iter().map(value).collect()
    }
}

fn name_of(transition: &Value) -> String {
    let labels = transition["labels"].as_object().unwrap();
    let pairs: Vec<_> = labels.iter().map(|(name, value)| format!("{name}={value}")).collect();
    format!("{} {{{}}}", transition["alert"].as_str().unwrap(), pairs.join(", "))
}

#[test]
#[ignore = "needs Chromium and Python"]
fn the_fleets_page_agrees_with_its_report() {
    let page = Page::of_fleet();
    let browser = &page.browser;
    assert!(page.sandbox.read("page.html").len() < 10_000_000);
    assert_eq!(browser.evaluate("performance.getEntriesByType('resource').length"), 0);
    assert_eq!(browser.texts(".instance").len(), 72);
    page.assert_counts(|_| true);
    let gap_start = page.report["gaps"][0]["from"].as_str().unwrap()[..16].replace('T', " ");
    assert_eq!(browser.texts("#gaps td")[..2], [gap_start, "45m".to_owned()]);
    assert_eq!(browser.texts(".instance path.gap").len(), page.report["gaps"].as_array().unwrap().len());

    // Counts follow the zoom and the filter, and a link restores both.
    browser.drag(Mouse, "#episode-lane .track", [0.2, 0.6]);
    assert!(page.span()[0].starts_with("2026-01-03") && page.span()[1].starts_with("2026-01-09"), "{:?}", page.span());
    page.assert_counts(|_| true);
    browser.tap(Mouse, "#filter", 0.5);
    browser.press(r#"region="eu", service!~"adm.*""#);
    page.assert_counts(|labels| labels["region"] == "eu" && labels["service"] != "admin");
    assert_eq!(browser.texts(".instance").len(), 22);
    browser.press(&format!("{TAB}n"));
    assert!(browser.text(".instance .name").contains("FastBurn region=eu service=auth"));
    browser.tap(Mouse, ".instance .name", 0.5);
    let shown = browser.text("main");
    browser.open(browser.evaluate("location.href").as_str().unwrap());
    assert_eq!(browser.text("main"), shown);

    // Even with two weeks in view, a chart gives the value of the very step.
    let transitions = page.report["transitions"].as_array().unwrap().iter();
    let has_values = |it: &&Value| it["conditions"].as_array().unwrap().iter().all(|it| it["value"].is_number());
    for transition in transitions.filter(has_values).step_by(45) {
        page.open(&[("open", &name_of(transition)), ("at", transition["time"].as_str().unwrap())]);
        assert!(browser.text(".moment").contains(&format!(": {}", transition["to"].as_str().unwrap())));
        let conditions = transition["conditions"].as_array().unwrap();
        assert_eq!(
            json!(browser.texts(".reading b")),
            Value::from_iter(conditions.iter().map(|it| it["verdict"].clone()))
        );
        for (shown, condition) in page.values().into_iter().zip(conditions) {
            let value = condition["value"].as_f64().unwrap();
            assert!((shown - value).abs() <= value * 5.1e-4, "{shown} for {transition}");
        }
    }
}

#[test]
#[ignore = "needs Chromium"]
fn a_chart_is_true_at_every_step_and_draws_no_recovery_that_never_happened() {
    let mut values: Vec<_> = (0..20_000).map(|minute| 20.0 + f64::from(minute % 977) / 8.0).collect();
    values[..6].copy_from_slice(&[14.400_000_001, 14.399_999_999, 14.4, -0.000_123_5, f64::INFINITY, f64::NAN]);
    let page = Page::of_gauge("{alert: A, expr: x > 14.4}, {alert: B, expr: x / 10 > y}", &values, &[]);
    let browser = &page.browser;
    for share in [0.13, 0.5, 0.77] {
        browser.hover(".chart", share);
        let time = chrono::NaiveDateTime::parse_from_str(&browser.text(".moment")[..16], "%Y-%m-%d %H:%M").unwrap();
        assert!(page.values().contains(&values[time.and_utc().timestamp() as usize / 60]));
    }

    page.open(&[("match", "alertname=A"), ("from", "1970-01-01T01:00:00Z")]);
    let bottom =
        |path| browser.evaluate(&format!("(it => it.y + it.height)(document.querySelector('{path}').getBBox())"));
    assert!(bottom(".value").as_f64() < bottom(".limit").as_f64());

    page.open(&[("match", "alertname=A"), ("to", "1970-01-01T00:10:00Z"), ("at", "1970-01-01T00:00:00Z")]);
    browser.evaluate("document.querySelector('[type=range]').focus()");
    for said in [
        "true x is 14.400000001 > 14.4",
        "false x is 14.399999999 <= 14.4",
        "false x is 14.4 <= 14.4",
        "false x is -0.0001235 <= 14.4",
        "true x is +Inf > 14.4",
        "unknown x: NaN",
    ] {
        assert_eq!(browser.text(".reading"), said);
        browser.press(RIGHT);
    }
    page.open(&[("match", "alertname=B"), ("at", "1970-01-01T00:10:00Z")]);
    assert_eq!(browser.text(".reading"), "false x / 10 is 2.125 <= 3");
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_works_by_keyboard_by_touch_in_the_dark_and_on_paper() {
    let values: Vec<_> = (0..600).map(|minute| f64::from(minute % 100)).collect();
    let rules: Vec<_> = (90..96).map(|limit| format!("{{alert: Over{limit}, expr: x > {limit}}}")).collect();
    let page = Page::of_gauge(&rules.join(","), &values, &[]);
    let browser = &page.browser;
    let whole = page.span();

    browser.press("++]");
    assert_eq!(page.span(), ["1970-01-01T05:00:00Z", "1970-01-01T07:29:00Z"]);
    page.assert_counts(|_| true);
    browser.back();
    assert_eq!(page.span()[0], "1970-01-01T03:45:00Z");
    browser.press("0");
    assert_eq!(page.span(), whole);
    let has_reached_a_row = (0..40).any(|_| {
        browser.press(TAB);
        browser.evaluate("document.activeElement.matches('.name')") == true
    });
    assert!(has_reached_a_row);
    browser.press(ENTER);
    assert_eq!(browser.text(".reading"), "true x is 91 > 90");
    assert_eq!(browser.evaluate("document.activeElement.ariaExpanded"), "true");

    let phone = json!({"width": 390, "height": 844, "deviceScaleFactor": 2, "mobile": true});
    browser.devtools("Emulation.setDeviceMetricsOverride", &phone);
    browser.devtools("Emulation.setTouchEmulationEnabled", &json!({"enabled": true}));
    page.open(&[]);
    browser.tap(Finger, ".instance .track", 0.5);
    assert_eq!(page.values().len(), 1);
    browser.drag(Finger, ".chart", [0.1, 0.4]);
    assert!(page.span()[0] > whole[0] && page.span()[1] < whole[1]);
    page.assert_counts(|_| true);
    assert_eq!(browser.evaluate("document.documentElement.scrollWidth"), 390);

    let background = |media: &str, scheme: &str| {
        let features = json!([{"name": "prefers-color-scheme", "value": scheme}]);
        browser.devtools("Emulation.setEmulatedMedia", &json!({"media": media, "features": features}));
        browser.evaluate("getComputedStyle(document.body).backgroundColor")
    };
    let light = background("screen", "light");
    assert_ne!(background("screen", "dark"), light);
    assert_eq!(background("print", "dark"), light);
    let is_shown = |selector| browser.evaluate(&format!("document.querySelector('{selector}').checkVisibility()"));
    assert_eq!([is_shown("#controls"), is_shown(".chart")], [false, true]);
}

#[test]
#[ignore = "needs Chromium"]
fn no_instance_is_dropped_text_stays_text_and_times_are_in_the_zone() {
    let hostile = "</script><img src=x onerror=alert(1)><!--";
    let of_pod = |pod| format!("1970-01-01T00:00:00Z,{hostile}{pod},9\n1970-01-01T00:01:00Z,{hostile}{pod},0\n");
    let rows: String = (0..450).map(of_pod).collect();
    let sandbox = Sandbox::new().file("rules.yaml", "groups: [{name: g, rules: [{alert: '<b>A', expr: x > 1}]}]");
    let page = Page::of(sandbox.file("s.csv", format!("time,pod,x\n{rows}")), "s.csv", &["--timezone", "Asia/Kolkata"]);
    let browser = &page.browser;
    assert_eq!(browser.text("h1"), "450 firings from 1970-01-01 05:30 to 1970-01-01 05:31 Asia/Kolkata");
    browser.tap(Mouse, "#more-rows", 0.5);
    browser.tap(Mouse, "#open-449", 0.1);
    assert_eq!(browser.texts(".instance").len(), 450);
    assert!(browser.text(".instance .name").starts_with(&format!("<b>A pod={hostile}")));
    assert_eq!(browser.text(".reading"), "true x is 9 > 1");
    assert_eq!(browser.texts("img").len(), 0);
}

#[test]
#[ignore = "needs Chromium and Python"]
fn each_receiver_has_a_lane_that_follows_the_filter_and_the_zoom() {
    let sandbox = Sandbox::new();
    sandbox.peer(&in_repository("tools/workloads"), &["fleet", "."]).exits(0);
    let page = Page::of(sandbox, "series.om", &["--alertmanager", "alertmanager.yml", "--external-label", "c=1"]);
    assert!(!page.sandbox.read("page.html").contains("127.0.0.1"));
    assert_eq!(page.browser.texts(".receiver .name"), ["To tickets", "To pager"]);
    let counts = |is_wanted: &dyn Fn(&Value) -> bool| {
        let all = page.report["notifications"].as_array().unwrap();
        ["tickets", "pager"]
            .map(|name| all.iter().filter(|it| it["receiver"] == name && is_wanted(it)).count().to_string())
    };
    assert_eq!(page.browser.texts(".receiver .count"), counts(&|_| true));
    page.open(&[("match", "region=~(?i)EU"), ("from", "2026-01-08T00:00:00Z")]);
    let is_in_view = |it: &Value| it["group_labels"]["region"] == "eu" && it["time"].as_str() > Some("2026-01-08");
    assert_eq!(page.browser.texts(".receiver .count"), counts(&is_in_view));
    assert_eq!(page.browser.texts("#receivers td:nth-child(2)"), counts(&is_in_view));
    assert!(page.browser.text("#gaps").contains("Unknown with no traffic"));
}

#[test]
#[ignore = "needs Chromium"]
fn a_time_that_is_typed_counts_only_once_it_is_whole() {
    let page = Page::of_gauge("{alert: A, expr: x > 1}", &[0.0; 40_000], &[]);
    page.open(&[("from", "1970-01-10T00:00:00Z"), ("to", "1970-01-12T00:00:00Z")]);
    page.browser.evaluate("document.querySelector('#to').focus()");
    // On its way to the 25th, the day is the 2nd.
    page.browser.press(&format!("0125{ENTER}"));
    assert_eq!(page.span(), ["1970-01-10T00:00:00Z", "1970-01-25T00:00:00Z"]);
}

#[test]
#[ignore = "needs Chromium"]
fn incidents_have_a_lane_and_a_list() {
    let values: Vec<_> = (0..60).map(|minute| f64::from(u8::from(minute == 13))).collect();
    let page = Page::of_gauge("{alert: A, expr: x > 0}", &values, &["--incidents-when", "y == 6", "--grace", "0s"]);
    assert_eq!(page.browser.text("#score h2"), "1 of 8 incidents caught, 7 missed");
    assert_eq!(page.browser.texts("#incident-lane .count, #missed-lane .count"), ["8", "7"]);
    page.open(&[("to", "1970-01-01T00:15:00Z")]);
    assert_eq!(page.browser.texts("#score td:nth-child(2)"), ["outcome", "missed", "caught"]);
}
