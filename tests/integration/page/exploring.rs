//! Zooming, filtering, pointing and sharing.

use serde_json::json;

use super::{Written, group_of};
use crate::common::Sandbox;
use crate::common::browser::Pointer::{Finger, Mouse};
use crate::common::browser::{ENTER, Engine, RIGHT, TAB};

/// Twelve alerts over a sawtooth of 200 minutes.
fn sawtooth() -> Written {
    let values: Vec<_> = (0..600).map(|minute| f64::from(minute % 200)).collect();
    let rules: Vec<_> = (184..196).map(|limit| format!("{{alert: Over{limit}, expr: x > {limit}}}")).collect();
    Written::of_gauge(&rules.join(","), &values, "")
}

#[test]
#[ignore = "needs Chromium and Firefox"]
fn a_chart_is_true_at_every_step_and_draws_no_recovery_that_never_happened() {
    let mut values: Vec<_> = (0..20_000).map(|minute| 20.0 + f64::from(minute % 977) / 8.0).collect();
    values[..6].copy_from_slice(&[14.400_000_001, 14.399_999_999, 14.4, -0.000_123_5, f64::INFINITY, f64::NAN]);
    Written::of_gauge("{alert: A, expr: x > 14.4}, {alert: B, expr: x / 10 > y}", &values, "").in_each_browser(
        |page, browser| {
            for share in [0.13, 0.5, 0.77] {
                browser.hover(".chart", share);
                let time =
                    chrono::NaiveDateTime::parse_from_str(&browser.text(".moment")[..16], "%Y-%m-%d %H:%M").unwrap();
                assert!(page.values().contains(&values[time.and_utc().timestamp() as usize / 60]));
            }

            page.open(&[("match", "alertname=A"), ("from", "1970-01-01T01:00:00Z")]);
            let bottom = |path| {
                browser.evaluate(&format!("(it => it.y + it.height)(document.querySelector('path{path}').getBBox())"))
            };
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
        },
    );
}

#[test]
#[ignore = "needs Chromium and Firefox"]
fn the_keyboard_reaches_everything_and_the_focus_stays_in_view() {
    sawtooth().in_each_browser(|page, browser| {
        let whole = page.span();
        browser.press("++]");
        assert_eq!(page.span(), ["1970-01-01T05:00:00Z", "1970-01-01T07:29:00Z"]);
        page.assert_counts(|_| true);
        browser.back();
        assert_eq!(page.span()[0], "1970-01-01T03:45:00Z");
        browser.press("0");
        assert_eq!(page.span(), whole);
        let tab_to = |selector: &str| {
            let is_there = || browser.evaluate(&format!("document.activeElement.matches('{selector}')")) == true;
            for _ in 0..80 {
                browser.press(TAB);
                if is_there() {
                    return;
                }
            }
            panic!("Tab never reaches {selector}");
        };
        tab_to(".name");
        browser.press(ENTER);
        assert_eq!(browser.text(".reading"), "true x is 185 > 184");
        assert_eq!(browser.evaluate("document.activeElement.ariaExpanded"), "true");
        // This link is far down the page, and leads back up.
        tab_to("#episodes button");
        browser.press(ENTER);
        assert!(page.span() != whole && page.can_see(":focus"));
    });
}

#[test]
#[ignore = "needs Chromium and Firefox"]
fn one_time_scale_holds_for_the_ruler_the_rows_and_the_charts_and_any_drag_zooms() {
    sawtooth().in_each_browser(|page, browser| {
        browser.tap(Mouse, ".instance .name", 0.1);
        let ruler = browser.bounds("#axis")[0];
        assert!(browser.bounds(".track").iter().all(|it| (it[0], it[2]) == (ruler[0], ruler[2])));
        assert_eq!(browser.texts("path.grid").len(), browser.texts(".track svg").len());
        browser.hover(".chart", 0.3);
        assert_eq!(browser.text("#pointed"), browser.text(".moment")[..16]);
        let crosshair = browser.bounds("#crosshair")[0];
        assert!((crosshair[0] - (0.7 * ruler[0] + 0.3 * ruler[2])).abs() < 3.0);
        assert!(crosshair[3] + 1.0 >= browser.bounds(".instance").last().unwrap()[3]);

        browser.drag(Mouse, "#axis", [0.51, 0.76]);
        let before = page.span();
        assert!(before[0].starts_with("1970-01-01T05:0") && before[1].starts_with("1970-01-01T07:3"), "{before:?}");
        browser.drag(Mouse, ".instance .track", [0.5, 0.507]);
        assert!(page.span()[0] > before[0] && page.span()[1] < before[1]);
    });
}

#[test]
#[ignore = "needs Chromium and Firefox"]
fn back_undoes_a_typed_filter_and_a_pasted_link_opens_at_its_instance_and_minute() {
    let rows: String = (0..80 * 30).map(|n| format!("{},p{},{}\n", n / 80, n % 80, n / 80)).collect();
    let sandbox = Sandbox::new().file("r.yaml", group_of("{alert: A, expr: x > 20}"));
    let sandbox = sandbox.file("s.csv", format!("minute,pod,x\n{rows}"));
    Written::by(sandbox, "replay r.yaml --series s.csv").in_each_browser(|page, browser| {
        browser.tap(Mouse, "#filter", 0.9);
        browser.press("pod=p7|p8");
        assert_eq!(browser.texts(".instance").len(), 2);
        browser.back();
        assert_eq!(browser.texts(".instance").len(), 80);
        assert_eq!(browser.evaluate("document.querySelector('#filter').value"), "");

        let [first, last] = [r#"A {pod="p0"}"#, r#"A {pod="p66"}"#];
        let link = page.link(&[("open", first), ("open", last), ("at", "1970-01-01T00:07:00Z")]);
        browser.paste(&link);
        for _ in ["pasted into the open tab", "opened afresh"] {
            assert!(page.can_see(r#"[title*=p66]"#) && page.can_see("#row-63 + .detail .chart"));
            assert_eq!(browser.texts(".moment"), ["1970-01-01 00:07: inactive"; 2]);
            browser.open(&link);
        }
    });
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_works_by_touch_in_the_dark_and_on_paper() {
    let written = sawtooth();
    let page = written.open_in(Engine::Chromium);
    let (browser, whole) = (&page.browser, page.span());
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
#[ignore = "needs Chromium and Firefox"]
fn no_instance_is_dropped_text_stays_text_and_times_are_in_the_zone() {
    let hostile = "</script><img src=x onerror=alert(1)><!--";
    let of_pod = |pod| format!("1970-01-01T00:00:00Z,{hostile}{pod},9\n1970-01-01T00:01:00Z,{hostile}{pod},0\n");
    let rows: String = (0..450).map(of_pod).collect();
    let sandbox = Sandbox::new().file("r.yaml", group_of("{alert: '<b>A', expr: x > 1}"));
    let sandbox = sandbox.file("s.csv", format!("time,pod,x\n{rows}"));
    Written::by(sandbox, "replay r.yaml --series s.csv --timezone Asia/Kolkata").in_each_browser(|page, browser| {
        assert_eq!(browser.text("#span"), "from 1970-01-01 05:30 to 1970-01-01 05:31 Asia/Kolkata");
        assert_eq!(page.figure("firings"), "450");
        browser.tap(Mouse, "#more-rows", 0.5);
        assert_eq!(browser.evaluate("document.activeElement.id"), "open-400");
        browser.tap(Mouse, "#open-449", 0.1);
        assert_eq!(browser.texts(".instance").len(), 450);
        let name = browser.text(".instance .own");
        assert_eq!(name.trim(), format!("<b>A pod=\"{hostile}0\""));
        assert_eq!(browser.text(".reading"), "true x is 9 > 1");
        assert_eq!(browser.texts("img").len(), 0);
        page.open(&[("match", &name)]);
        assert_eq!(browser.texts(".instance").len(), 1);
    });
}

#[test]
#[ignore = "needs Chromium and Firefox"]
fn a_time_that_is_typed_counts_only_once_it_is_whole() {
    Written::of_gauge("{alert: A, expr: x > 1}", &[0.0; 40_000], "").in_each_browser(|page, browser| {
        page.open(&[("from", "1970-01-10T00:00:00Z"), ("to", "1970-01-12T00:00:00Z")]);
        browser.evaluate("document.querySelector('#to').focus()");
        // On its way to the 25th, the day is the 2nd.
        browser.press(&format!("0125{ENTER}"));
        assert_eq!(page.span(), ["1970-01-10T00:00:00Z", "1970-01-25T00:00:00Z"]);
    });
}
