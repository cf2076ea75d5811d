//! What the page says happened, and who was told.

use serde_json::{Value, json};

use super::{Page, Written, gauge, group_of, list, name_of, number, shown};
use crate::common::Sandbox;
use crate::common::browser::Engine;
use crate::common::browser::Pointer::Mouse;

#[test]
#[ignore = "needs Chromium, Firefox and Python"]
fn the_fleets_page_agrees_with_its_report() {
    let written = Written::of_fleet("--alertmanager alertmanager.yml --incidents incidents.yaml --external-label c=1");
    assert!(written.sandbox.read("page.html").len() < 10_000_000);
    assert!(!written.sandbox.read_page("page.html").contains("127.0.0.1"));
    written.in_each_browser(|page, _| {
        opens_with_the_answer(page);
        follows_the_zoom_and_the_filter(page);
        marks_the_false_firings(page);
        says_what_inhibited_a_ticket(page);
        keeps_episodes_whole_and_prints_every_notification(page);
        gives_the_value_of_the_very_step(page);
    });
    fits_a_phone(&written.open_in(Engine::Chromium));
}

fn notifications_of_firing(page: &Page<'_>, is_wanted: impl Fn(&Value) -> bool) -> usize {
    let is_of_firing = |it: &&Value| !it["reason"].as_str().unwrap().ends_with("resolved");
    list(&page.report["notifications"]).iter().filter(is_of_firing).filter(|it| is_wanted(it)).count()
}

fn opens_with_the_answer(page: &Page<'_>) {
    let browser = &page.browser;
    assert_eq!(browser.evaluate("performance.getEntriesByType('resource').length"), 0);
    let incidents = list(&page.report["score"]["incidents"]);
    let caught = incidents.iter().filter(|it| it["outcome"] == "caught").count();
    assert_eq!(page.figure("incidents"), format!("{caught} of {}", incidents.len()));
    assert_eq!(number(&page.figure("notifications")), notifications_of_firing(page, |_| true));
    assert_eq!(browser.text("#sources"), "Rules: rules.yaml. Data: series.om. Alertmanager: alertmanager.yml.");
    assert!(page.can_see("#figure-incidents") && page.can_see(".instance .track"));
    assert_eq!(browser.texts(".severity b"), ["page", "ticket"]);
    let names = browser.texts("#incident-lane .label");
    assert!(!names.is_empty() && names.iter().all(|name| incidents.iter().any(|it| it["name"] == **name)));
    assert!(browser.text("#score thead").contains("from its end until the last firing is over"));
    page.assert_counts(|_| true);

    let instances = list(&page.report["alerts"]).iter().flat_map(|alert| list(&alert["instances"]));
    let fired = instances.filter(|it| it["pages"] != 0).count();
    assert_eq!([browser.texts(".instance").len(), number(&browser.text("#folded"))], [fired, 72 - fired]);
    browser.tap(Mouse, "#fold", 0.5);
    assert_eq!(browser.texts(".instance").len(), 72);
    assert_eq!(browser.texts(".instance path.gap").len(), list(&page.report["gaps"]).len());
    assert_eq!(browser.texts("#gaps td")[..2], [shown(&page.report["gaps"][0]["from"]), "45m".to_owned()]);
}

fn follows_the_zoom_and_the_filter(page: &Page<'_>) {
    let browser = &page.browser;
    browser.drag(Mouse, "#incident-lane .track", [0.2, 0.6]);
    let [from, to] = page.span();
    assert!(from.starts_with("2026-01-03") && to.starts_with("2026-01-09"), "{from} to {to}");
    page.assert_counts(|_| true);
    browser.tap(Mouse, "#filter", 0.9);
    browser.press(r#"region=~"(?i)EU""#);
    let is_in_view =
        |it: &Value| it["group_labels"]["region"] == "eu" && (&*from..=&*to).contains(&it["time"].as_str().unwrap());
    assert_eq!(page.total(".receiver .count"), notifications_of_firing(page, is_in_view));
    assert_eq!(page.total("#receivers td:nth-child(2)"), notifications_of_firing(page, is_in_view));
    assert!(browser.text("#figure-incidents").contains("caught by any alert"));
    browser.press(r#", service!~"adm.*""#);
    page.assert_counts(|labels| labels["region"] == "eu" && labels["service"] != "admin");
    assert_eq!(browser.texts(".instance").len(), 22);
    browser.tap(Mouse, ".instance .name", 0.5);
    browser.tap(Mouse, "h1", 0.5);
    let text = browser.text("main");
    browser.open(browser.evaluate("location.href").as_str().unwrap());
    assert_eq!(browser.text("main"), text);

    page.open(&[("match", "FastBurn, SlowBurn  region=us service=auth|cart|mail")]);
    page.assert_counts(|it| it["region"] == "us" && ["auth", "cart", "mail"].iter().any(|name| it["service"] == *name));
}

fn marks_the_false_firings(page: &Page<'_>) {
    page.open(&[]);
    let false_firings = page.report["score"]["false_firings"].as_u64().unwrap() as usize;
    assert_eq!([number(&page.figure("false")), page.total(".false-count")], [false_firings; 2]);
    page.browser.tap(Mouse, "#figure-false", 0.5);
    let rows = page.browser.texts(".instance").len();
    assert_eq!([page.browser.texts(".false-count").len(), page.browser.texts(".instance path.false").len()], [rows; 2]);
    let mut by_region = Vec::new();
    for region in ["eu", "us", "ap"] {
        page.open(&[("match", &format!("region={region}"))]);
        by_region.push(number(&page.figure("false")));
    }
    assert!(by_region.iter().sum::<usize>() == false_firings && !by_region.contains(&false_firings), "{by_region:?}");
}

fn says_what_inhibited_a_ticket(page: &Page<'_>) {
    let routed: Vec<_> = list(&page.report["receivers"]).iter().flat_map(|it| list(&it["firings"])).collect();
    let late = routed.iter().find(|it| it["held_back"]["kind"] == "inhibited" && it["outcome"] == "sent").unwrap();
    let [region, service] = ["region", "service"].map(|name| &late["labels"][name]);
    page.open(&[("open", &format!(r#"SlowBurn {{region={region}, service={service}, severity="ticket"}}"#))]);
    let story = page.browser.text(".firings");
    let to_the_second = |time: &Value| time.as_str().unwrap()[..19].replace('T', " ");
    let held = &late["held_back"];
    let cause = held["cause"].as_str().unwrap();
    assert!(story.contains(&format!("{}  tickets was not told: {cause}", to_the_second(&held["since"]))), "{story}");
    assert!(story.contains(&format!("{}  tickets was told that it is firing", to_the_second(&late["told"]))));
    assert_eq!(page.browser.texts("#mishaps tr").len(), page.report["mishaps"].as_array().map_or(0, Vec::len).min(20));
    let untold = routed.iter().filter(|it| it["outcome"] != "sent" && it["outcome"] != "known_already").count();
    assert_eq!([number(&page.figure("untold")), page.total(".untold-count")], [untold; 2]);
}

fn keeps_episodes_whole_and_prints_every_notification(page: &Page<'_>) {
    let browser = &page.browser;
    page.open(&[]);
    let all = list(&page.report["notifications"]).len();
    assert!(browser.text("#notifications .more").starts_with(&format!("12 of {all} notifications are shown")));
    browser.evaluate("window.dispatchEvent(new Event('beforeprint'))");
    assert_eq!(browser.texts("#notifications tr").len(), all);
    browser.evaluate("window.dispatchEvent(new Event('afterprint'))");
    let episode = browser.text("#episodes tr");
    browser.tap(Mouse, "#episodes button", 0.5);
    browser.press("++");
    assert!(page.span()[0].replace('T', " ").as_str() > &episode[..16]);
    assert_eq!(browser.text("#episodes tr"), episode);
}

fn gives_the_value_of_the_very_step(page: &Page<'_>) {
    let has_values = |it: &&Value| list(&it["conditions"]).iter().all(|it| it["value"].is_number());
    for transition in list(&page.report["transitions"]).iter().filter(has_values).step_by(90) {
        page.browser.paste(&page.link(&[("open", &name_of(transition)), ("at", transition["time"].as_str().unwrap())]));
        assert!(page.browser.text(".moment").contains(&format!(": {}", transition["to"].as_str().unwrap())));
        let conditions = list(&transition["conditions"]);
        let verdicts = Value::from_iter(conditions.iter().map(|it| it["verdict"].clone()));
        assert_eq!(json!(page.browser.texts(".reading b")), verdicts);
        for (shown, condition) in page.values().into_iter().zip(conditions) {
            let value = condition["value"].as_f64().unwrap();
            assert!((shown - value).abs() <= value * 5.1e-4, "{shown} for {transition}");
        }
    }
}

fn fits_a_phone(page: &Page<'_>) {
    let browser = &page.browser;
    let phone = json!({"width": 390, "height": 844, "deviceScaleFactor": 2, "mobile": true});
    browser.devtools("Emulation.setDeviceMetricsOverride", &phone);
    browser.devtools("Emulation.setTouchEmulationEnabled", &json!({"enabled": true}));
    page.open(&[]);
    assert!(page.can_see(".instance .track"));
    assert_eq!(browser.evaluate("document.documentElement.scrollWidth"), 390);
    for table in ["#score", "#receivers", "#totals"] {
        let lefts = |cells: &str| Vec::from_iter(browser.bounds(&format!("{table} {cells}")).iter().map(|it| it[0]));
        assert_eq!(lefts("th"), lefts("tbody tr:last-child td"));
    }
    let broken_words = "[...document.querySelectorAll('main *')].flatMap(it => [...it.childNodes])
        .filter(node => node.nodeType == 3).flatMap(node => [...node.data.matchAll(/[A-Za-z]+/g)].filter(word => {
            const range = new Range();
            range.setStart(node, word.index);
            range.setEnd(node, word.index + word[0].length);
            return new Set([...range.getClientRects()].map(box => box.top)).size > 1;
        }).map(word => word[0]))";
    assert_eq!(browser.evaluate(broken_words), json!([]));
}

#[test]
#[ignore = "needs Chromium and Firefox"]
fn pointing_near_a_brief_firing_gives_it_and_a_gap_shows_during_a_firing() {
    let value = |minute| u8::from((10_000..10_003).contains(&minute) || (15_000..17_000).contains(&minute));
    let minutes = (0..20_000).filter(|minute| !(15_500..15_900).contains(minute));
    let rows: String = minutes.map(|minute| format!("{minute},{}\n", value(minute))).collect();
    let sandbox =
        Sandbox::new().file("r.yaml", group_of("{alert: A, expr: 'max_over_time(x[1m]) > 0', on_unknown: hold}"));
    let written = Written::by(sandbox.file("s.csv", format!("minute,x\n{rows}")), "replay r.yaml --series s.csv");
    written.in_each_browser(|page, browser| {
        let began = shown(&page.firings().next().unwrap()["time"]);
        browser.hover(".instance .track", 0.497);
        assert_eq!(browser.text("#tip"), format!("A\nfiring from {began} to 22:43 (3m)"));
        assert_eq!(browser.text(".moment"), format!("{began}: firing"));

        browser.hover(".instance .track", 0.785);
        let tip = browser.text("#tip");
        let gap = &page.report["gaps"][0];
        assert!(tip.contains("firing from") && tip.contains(&format!("from {} to", shown(&gap["from"]))), "{tip}");
        let [left, top, right, _] = browser.bounds(".instance path.gap")[0];
        let on_top =
            format!("document.elementsFromPoint({}, {top} + 2).map(it => it.classList[0])", left.midpoint(right));
        assert_eq!(list(&browser.evaluate(&on_top)).iter().find(|it| *it != "grid").unwrap(), "gap");
        assert_eq!(browser.bounds(".chart path.missing")[0][0], left);
    });
}

#[test]
#[ignore = "needs Chromium and Firefox"]
fn two_alerts_are_side_by_side_and_a_silence_and_a_masked_incident_are_explained() {
    let values: Vec<_> = (0..120).map(|minute| f64::from(u8::from((10..80).contains(&minute)))).collect();
    let configuration =
        "{route: {receiver: pager}, receivers: [{name: pager, webhook_configs: [{url: 'http://a.invalid'}]}]}";
    let silence = json!([{"id": "s1", "createdBy": "ops", "comment": "upgrade", "startsAt": "1970-01-01T00:00:00Z",
        "endsAt": "1970-01-01T00:30:00Z", "matchers": [{"name": "alertname", "value": "A", "isRegex": false}]}]);
    let incidents = "[{name: late, start: 1970-01-01T01:00:00Z, end: 1970-01-01T01:05:00Z},
        {name: unseen, start: 1970-01-01T01:50:00Z, end: 1970-01-01T01:55:00Z}]";
    let sandbox = gauge("{alert: A, expr: x > 0 and y < 9 and y < 10}, {alert: B, expr: x > 0, for: 2m}", &values);
    let sandbox = sandbox.file("am.yml", configuration).file("s.json", silence.to_string()).file("i.yaml", incidents);
    let command = "replay rules.yaml --series s.csv --alertmanager am.yml --silences s.json --incidents i.yaml";
    Written::by(sandbox, command).in_each_browser(|page, browser| {
        let rows = browser.bounds(".instance .track");
        assert!(page.can_see("#row-1 .track") && rows[1][1] - rows[0][3] < 10.0, "{rows:?}");
        let routed = &page.report["receivers"][0]["firings"][0];
        assert_eq!(routed["held_back"]["kind"], "silenced");
        let story = browser.text("#detail-0 .firings");
        assert!(story.contains(routed["held_back"]["cause"].as_str().unwrap()), "{story}");
        assert!(story.contains(&shown(&routed["told"])), "{story}");
        assert_eq!(browser.texts(".instance path.kept").len(), 1);
        assert_eq!(page.figure("incidents"), "0 of 2");
        assert_eq!(browser.text("#score td:nth-child(3)"), "masked\nno new firing began, as an alert was on already");
    });
}

#[test]
#[ignore = "needs Chromium and Firefox"]
fn rows_leave_out_the_labels_that_they_share() {
    let shared = "production-eu-west-1,kube-state-metrics,http-metrics,payments-platform";
    let of_pod = |n| format!("0,{shared},10.1.0.{n}:8080,checkout-7d9f8b6c5d-x{n},1\n");
    let rows: String = (0..12).map(of_pod).collect();
    let sandbox = Sandbox::new().file("r.yaml", group_of("{alert: KubePodNotReady, expr: x > 0}"));
    let sandbox = sandbox.file("s.csv", format!("minute,cluster,container,endpoint,namespace,instance,pod,x\n{rows}"));
    Written::by(sandbox, "replay r.yaml --series s.csv").in_each_browser(|_, browser| {
        assert_eq!(browser.text(".instance .own").trim(), "KubePodNotReady pod=checkout-7d9f8b6c5d-x0");
        assert!(!browser.text("#rows").contains("payments-platform"));
        assert!(browser.text("#scope").starts_with("All 12 instances have cluster=production-eu-west-1 container="));
    });
}
