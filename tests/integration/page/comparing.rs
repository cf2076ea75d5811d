//! Two versions of the rules on one page, and a replay beside the server's own firings.

use super::{Written, gauge, group_of, list, number, shown};
use crate::common::Sandbox;
use crate::common::browser::Pointer::Mouse;

const OLD: &str = "{alert: High, expr: x > 5}, {alert: Gone, expr: x > 8}, {alert: Same, expr: x > 0}";
const NEW: &str = "{alert: High, expr: x > 5, for: 3m}, {alert: Added, expr: x > 7}, {alert: Same, expr: x > 0}";

/// A blip at minute 20, and an incident from minute 60 to 80.
fn blip_and_incident() -> Sandbox {
    let value = |minute| if (20..22).contains(&minute) || (60..80).contains(&minute) { 9.0 } else { 0.0 };
    gauge(NEW, &Vec::from_iter((0..120).map(value)))
        .file("old/rules.yaml", group_of(OLD))
        .file("i.yaml", "[{name: outage, start: 1970-01-01T01:00:00Z, end: 1970-01-01T01:20:00Z}]")
}

#[test]
#[ignore = "needs Chromium and Firefox"]
fn a_comparison_shows_what_was_gained_lost_and_moved_and_both_scores() {
    let command = "replay rules.yaml --against old/rules.yaml --series s.csv --incidents i.yaml";
    Written::by(blip_and_incident(), command).in_each_browser(|page, browser| {
        for kind in ["gained", "lost", "changed"] {
            let count = page.report["totals"][kind].to_string();
            assert_eq!([page.figure(kind), browser.text(&format!("#{kind}-lane .count"))], [count.as_str(); 2]);
        }
        for (figure, field) in [("firings", "firings"), ("false", "false_firings")] {
            let [old, new] = ["old", "new"].map(|version| &page.report["score"][version][field]);
            assert_eq!(page.figure(figure), format!("{old} → {new}"));
        }
        assert!(browser.text("#sources").starts_with("Rules: rules.yaml (before: old/rules.yaml)."));
        assert_eq!(browser.texts(".instance b"), ["Gone", "High", "Added", "Same"]);
        assert_eq!(browser.texts(".aside.old").len(), list(&page.report["alerts"]).len());
        assert!(browser.text("#changes").contains("began 3m later"));
        browser.hover("#row-0 .aside .track", 0.175);
        assert!(browser.text("#tip").contains("firing from 1970-01-01 00:20 to 00:22 (2m)"));
        assert!(browser.text("#detail-0 .moment").ends_with("pending; with the old rules, firing"));
        browser.tap(Mouse, "#figure-lost", 0.5);
        assert_eq!(browser.texts(".instance b"), ["Gone", "High"]);
        assert_eq!(browser.text(".instance .count"), "not in the new rules");
    });
}

#[test]
#[ignore = "needs Chromium and Firefox"]
fn a_review_and_a_tuning_have_pages() {
    Written::by(blip_and_incident(), "review rules.yaml --base old/rules.yaml --series s.csv").in_each_browser(
        |page, browser| {
            assert_eq!(page.figure("lost"), page.report["comparison"]["totals"]["lost"].to_string());
            assert!(browser.text("h1").starts_with("Review against") && browser.text("#report").contains("Gone"));
        },
    );
    Written::by(blip_and_incident(), "tune old/rules.yaml --alert High --series s.csv --incidents i.yaml")
        .in_each_browser(|page, browser| {
            let [present, best] = ["present", "best"].map(|version| &page.report[version]);
            assert_eq!(page.figure("firings"), format!("{} → {}", present["cost"], best["cost"]));
            assert!(browser.text("#lead").contains(best["changes"][0]["knob"].as_str().unwrap()));
        });
}

#[test]
fn a_review_needs_series_for_its_page_and_writes_one_even_if_no_alert_is_reached() {
    let sandbox = blip_and_incident().file("same/rules.yaml", group_of(NEW));
    let review = "burnlatch review rules.yaml --base same/rules.yaml --html page.html";
    sandbox.shell(review).exits(2).says("--html needs --series or --prometheus");
    sandbox.shell(&format!("{review} --series s.csv")).exits(0);
    assert!(sandbox.read("page.html").contains("The change reaches no alert"));
    sandbox.shell("burnlatch review rules.yaml --base old/rules.yaml --series s.csv --html old/rules.yaml").exits(2);
}

#[test]
#[ignore = "needs Chromium and Firefox"]
fn the_servers_firings_stand_beside_the_replays_and_its_outage_is_shown() {
    let mut series = String::new();
    let mut add = |name: &str, minutes: std::ops::Range<u32>, value: &dyn Fn(u32) -> u32| {
        for minute in minutes.filter(|minute| !(90..110).contains(minute)) {
            series += &format!("{name} {} {}\n", value(minute), 60 * minute);
        }
    };
    for pod in ["a", "b", "c"] {
        add(&format!(r#"up{{job="j",instance="{pod}"}}"#), 0..140, &|_| 1);
        add(&format!(r#"x{{job="j",instance="{pod}"}}"#), 0..140, &|minute| {
            u32::from(pod != "c" && (10..30).contains(&minute))
        });
    }
    add(r#"ALERTS{alertname="Watchdog",alertstate="firing"}"#, 0..140, &|_| 1);
    for (pod, minutes) in [("a", 10..30), ("b", 20..30), ("d", 50..60)] {
        add(&format!(r#"ALERTS{{alertname="A",alertstate="firing",job="j",instance="{pod}"}}"#), minutes, &|_| 1);
    }
    let sandbox = Sandbox::new().file("r.yaml", group_of("{alert: A, expr: x > 0}")).file("s.om", series + "# EOF\n");
    Written::by(sandbox, "replay r.yaml --series s.om").in_each_browser(|page, browser| {
        let agreement = &page.report["agreement"];
        assert_eq!(page.figure("server"), format!("{} of {}", agreement["same"], agreement["firings"]));
        assert_eq!([list(&agreement["differences"]).len(), browser.texts(".aside.server path.firing").len()], [2, 2]);
        browser.hover("#row-1 .server .track", 0.18);
        assert!(browser.text("#tip").contains(agreement["differences"][0]["cause"].as_str().unwrap()));
        assert!(
            browser.text("#warnings").contains(&format!("down from {}", shown(&page.report["outages"][0]["from"])))
        );
        assert_eq!(number(&browser.text("#outage-lane .count")), 1);
        assert_eq!(browser.texts(".instance path.down").len(), browser.texts(".instance").len());
    });
}
