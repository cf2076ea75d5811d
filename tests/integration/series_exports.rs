//! Series as promtool, Prometheus and VictoriaMetrics export them, whole or damaged.

use std::io::Write;

use crate::common::server::Server;
use crate::common::{Output, Sandbox};
use burnlatch::{Duplicates, NanMeaning, ReadOptions, SeriesSet, Timestamp};

const EVERYTHING: &str = "{__name__=~\".+\"}[99y]";
const RULES: &str =
    "groups: [{name: g, rules: [{alert: X, expr: 'rate(x[5m]) > 0'}, {alert: Gone, expr: 'absent(x)', for: 5m}]}]\n";

fn query(expr: &str, content: impl AsRef<[u8]>, flags: &[&str]) -> Output {
    Sandbox::new().file("s", content).run(&[&["query", expr, "--series", "s"], flags].concat())
}

/// The series that a file holds, one a line.
fn names(content: &str) -> String {
    let listing = query(EVERYTHING, content, &[]).exits(0).stdout;
    listing.lines().filter(|line| !line.starts_with(' ')).map(|line| format!("{line}\n")).collect()
}

fn parse(content: &str) -> Result<SeriesSet, burnlatch::InputError> {
    SeriesSet::parse("s", content, &ReadOptions::default())
}

#[test]
fn a_file_cut_anywhere_in_its_last_line_is_refused_at_that_line() {
    for (above, last) in [
        ("# TYPE x counter\nx{a=\"1\"} 10 1767225600\n", "x{a=\"1\"} 40 1767225780"),
        ("x 10 1767225600000\ny 10 1767225600000\n", "z 1e3 1767225600000"),
        ("{__name__=\"x\"} 1 1767225600000\n\n", "{__name__=\"x\"} 2 1767225660000"),
        ("x{} 1 1767225600.319\nx{} 2 1767225615.319\n", "x{} 3 1767225630.319"),
        ("x 1 60\nx 2 120\n", "x 3 180"),
        ("x 1 60\nx 2 120\n", "# EOF"),
        ("x 1 60\nx 2 120\n", "# TYPE y gauge"),
        ("metric,value,time\nx,1,1767225600\n", "x,2,1767225660"),
        ("x,time\n1,2026-01-31 14:05:30\n2,2026-01-31 14:06:30\n", "3,2026-01-31 14:07:30"),
        ("\n{\"metric\":{},\"values\":[1],\"timestamps\":[0]}\n", "{\"metric\":{},\"values\":[2],\"timestamps\":[1]}"),
    ] {
        let line = above.lines().count() + 1;
        for len in 1..last.len() {
            let cut = format!("{above}{}", &last[..len]);
            let error = parse(&cut).expect_err(&cut).to_string();
            assert!(error.starts_with(&format!("s:{line}:")) && error.contains("cut short"), "{cut}\n{error}");
        }
        parse(&format!("{above}{last}")).unwrap();
    }
}

#[test]
fn other_signs_of_a_cut_are_refused_or_noted() {
    query("x", "x 1 1767225600\nx 2 17672\n\n", &[]).exits(1).says("s:2:1").says("cut short");
    query("x", "x 1 0\nx 2 1 # {id=\"a", &[]).exits(1).says("s:2:1").says("cut short");
    query("x", "time,x,y\n0,1,2\n60,1", &[]).exits(1).says("s:3:4").says("end it with a line break");
    query("x", "time,x\n0,\"1,234.5\"\n60,\"1,2", &[]).exits(1).says("s:3:").says("cut short");
    query("x", "time,x\n0,410\n60,440\n120,4", &[]).exits(0).says("s:4: the file ends without a line break");

    let long: String = (0..90_000).map(|second| format!("x 1 {}\n", 1_767_225_600 + second)).collect();
    query("x", format!("{long}x 1 176"), &[]).exits(1).says("s:90001:1");
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(long.as_bytes()).unwrap();
    query("x", &gzip.finish().unwrap()[..1000], &[]).exits(1).says("cut short");
}

#[test]
fn a_whole_file_needs_no_last_line_break() {
    for whole in [
        "x 1 1767225600",
        "x 1 120\nx 1 60\nx 1 0",
        "x 1 0\nx 1 600\ny 1 60",
        "x 1 0.5\nx 1 1.5\nx 1 2",
        "x 1 1767225600\ny 1 0",
        "x 1 1767225600.125\nx 1 1767225600.25\nx 1 1767225601",
        "x 1 0\nx 2 1 # {id=\"a\"} 1",
        "x 1 0\n# the end",
        "time,x\n0,41\n60,4\n120,7",
        "time,x,y\n0,1,2\n60,1\n120,1",
        "x,time\n1,9/9/2026 9:00\n1,9/30/2026 10:00\n1,10/1/2026 9:00",
    ] {
        assert_eq!(query(EVERYTHING, whole, &[]).exits(0).stderr, "", "{whole}");
    }
}

/// How many samples `x` has, of a number and then a NaN.
fn count(content: &str, flags: &[&str]) -> Output {
    query("count_over_time(x[99y])", content, flags).exits(0)
}

#[test]
fn nan_is_a_marker_in_dumps_and_exports() {
    for export in [
        "{Zone=\"a\", __name__=\"x\"} 1 1767225600000\n{Zone=\"a\", __name__=\"x\"} NaN 1767225660000\n",
        "x{a=\"1\"} 1 1767225600.000\nx{a=\"1\"} NaN 1767225660.000\n# EOF\n",
        "x{} 1 1767225600.319\nx{} NaN 1767225660.319\n# EOF\n",
        "x{a=\"1\"} 1e+06 1767225600.319\nx{a=\"1\"} NaN 1767225660.319\n# EOF\n",
        "x{a=\"1\"} NaN 1767225660000\nx{a=\"1\"} 1 1767225600000\n",
        "x{a=\"1\"} 1 1767225660000\nx{a=\"1\"} NaN 1767225600000\n",
        r#"{"metric":{"__name__":"x"},"values":[1,null],"timestamps":[1767225600000,1767225660000]}"#,
        r#"{"metric":{"__name__":"x"},"values":[1,"NaN"],"timestamps":[1767225600000,1767225660000]}"#,
        r#"{"metric":{"__name__":"x","a":"[NaN"},"values":[1,NaN],"timestamps":[1767225600000,1767225660000]}"#,
        "__name__,__value__,__timestamp__:rfc3339\nx,1,2026-01-01T00:00:00Z\nx,NaN,2026-01-01T00:01:00Z\n",
    ] {
        count(export, &[]).says(" 1\n").says("read NaN as 1 staleness marker").says("--nan sample");
        assert_eq!(count(export, &["--nan", "sample"]).says(" 2\n").stderr, "", "{export}");
    }
}

#[test]
fn nan_is_a_sample_elsewhere() {
    for file in [
        "x{a=\"1\"} 1 1767225600\nx{a=\"1\"} NaN 1767225660.001\n# EOF\n",
        "x 1 1767225600.319\nx NaN 1767225660.319\n# EOF\n",
        "# TYPE x gauge\nx{a=\"1\"} 1 1767225600.000\nx{a=\"1\"} NaN 1767225660.000\n# EOF\n",
        "# TYPE x untyped\nx 1 1767225600000\nx NaN 1767225660000\n",
        "time,x\n0,1\n60,NaN\n",
        r#"{"result":[{"metric":{"__name__":"x"},"values":[[0,"1"],[60,"NaN"]]}]}"#,
    ] {
        assert_eq!(count(file, &[]).says(" 2\n").stderr, "", "{file}");
        assert_eq!(count(file, &["--nan", "stale"]).says(" 1\n").stderr, "", "{file}");
    }
}

#[test]
fn nan_in_a_file_that_may_be_a_dump_needs_the_flag_unless_some_line_tells() {
    let others: String = (0..50_000).map(|second| format!("y{{a=\"1\"}} 1 {}.319\n", 1_767_225_600 + second)).collect();
    let either = format!("x{{a=\"1\"}} 1 1767225600.319\nx{{a=\"1\"}} NaN 1767225660.319\n{others}");
    query("x", format!("{either}# EOF\n"), &[]).exits(1).says("add --nan stale");
    count(&format!("{either}# EOF\n"), &["--nan=sample"]).says(" 2\n");
    count(&format!("{either}# EOF\n"), &["--nan=stale"]).says(" 1\n");
    count(&format!("{either}z{{a=\"1\"}} 1 1767225600.320\n# EOF\n"), &[]).says(" 1\n");
    assert_eq!(count(&format!("{either}z{{a=\"1\"}} 1 1767225600.32\n# EOF\n"), &[]).says(" 2\n").stderr, "");
}

#[test]
fn a_dumped_marker_spares_rate_and_shows_absence() {
    let line =
        |(minute, value): (u64, &str)| format!("{{__name__=\"x\"}} {value} {}\n", 1_767_225_600_000 + minute * 60_000);
    let dump = [(0, "10"), (1, "20"), (2, "30"), (3, "NaN"), (10, "5"), (11, "15")].map(line).concat();
    let sandbox = Sandbox::new().file("r.yaml", RULES).file("s", &dump);
    let report = sandbox.run(&["replay", "r.yaml", "--series", "s", "--format", "json"]).exits(0).json();
    let transitions = report["transitions"].as_array().unwrap();
    let fired = transitions.iter().find(|it| it["alert"] == "Gone" && it["to"] == "firing").unwrap();
    assert_eq!(fired["time"], "2026-01-01T00:08:00Z");
    query("irate(x[5m]) * 60", &dump, &["--at", "2026-01-01T00:04:00Z"]).says(" 10\n");
}

#[test]
fn duplicates_are_settled_in_the_order_of_the_input() {
    let csv = "time,x\n60,NaN\n0,1\n60,44\n120,1\n60,47\n60,43\n";
    query("x", csv, &[]).exits(1).says("s:4").says("--duplicates first, last or max");
    for (which, value) in [("first", " NaN\n"), ("last", " 43\n"), ("max", " 47\n")] {
        query("x", csv, &["--duplicates", which, "--at", "60"]).exits(0).says(value);
    }
    let files = Sandbox::new().file("a", "x 1 0\n").file("b", "x 2 0\n");
    files.run(&["query", "x", "--series", "a", "--series", "b"]).exits(1).says("b:1").says("--duplicates");
    files.run(&["query", "x", "--series", "b", "--series", "a", "--duplicates", "last"]).says(" 1\n");
}

#[test]
fn the_library_takes_both_options() {
    let mut options = ReadOptions::default();
    options.duplicates = Some(Duplicates::Last);
    options.nan = Some(NanMeaning::Stale);
    let series = SeriesSet::parse("s", "time,x\n0,1\n0,2\n60,NaN\n", &options).unwrap();
    let rules = burnlatch::RuleSet::default();
    let at = Timestamp::from_millis(60_000);
    let answer = burnlatch::query("sum_over_time(x[1h])", at, &rules, &series, &Default::default()).unwrap();
    let burnlatch::QueryResult::Vector(elements) = answer else { panic!("not a vector") };
    assert_eq!(elements[0].value, 2.0);
}

#[test]
fn a_test_takes_both_options_and_an_emitted_one_carries_them() {
    let test = |keys: &str| {
        let case = "{expr: 'sum_over_time(x[1h])', eval_time: 1m, exp_samples: [{labels: '{}', value: 2}]}";
        format!("{keys}tests:\n  - series_files: [s]\n    promql_expr_test: [{case}]\n")
    };
    let sandbox = Sandbox::new().file("s", "time,x\n0,1\n0,2\n60,NaN\n").file("r.yaml", RULES);
    let sandbox = sandbox.file("plain.yaml", test("")).file("keyed.yaml", test("nan: stale\nduplicates: last\n"));
    sandbox.run(&["test", "plain.yaml"]).exits(1).says("--duplicates");
    sandbox.run(&["test", "plain.yaml", "--duplicates", "max", "--nan", "stale"]).exits(0);
    sandbox.run(&["test", "keyed.yaml", "--duplicates", "first"]).exits(0);

    let emit = ["replay", "r.yaml", "--series", "s", "--duplicates", "max", "--nan", "stale", "--emit-test"];
    sandbox.run(&emit).exits(0).says("    nan: stale\n    duplicates: max\n");
    let dump = sandbox.file("s", "{__name__=\"x\"} 2 0\n{__name__=\"x\"} NaN 60000\n");
    dump.run(&["test", "plain.yaml", "--strict"]).exits(0).says("read NaN as 1 staleness marker");
}

const SCRAPE: &str = r#"# TYPE h histogram
h_bucket{le="-0"} 1 1700000000
h_bucket{le="0.00001"} 1 1700000000
h_bucket{le="0.50"} 1 1700000000
h_bucket{le="1"} 1 1700000000
h_bucket{le="100000"} 1 1700000000
h_bucket{le="1000000"} 1 1700000000
h_bucket{le="1e999"} 1 1700000000
h_bucket{le="inf"} 1 1700000000
# TYPE i gaugehistogram
i_bucket{le="1"} 1 1700000000
# TYPE s summary
s{le="1",quantile="1"} 1 1700000000
# TYPE u gauge
u{le="1",path="C:\temp\d+\\\n\"",tab="a	b"} 1 1700000000
{"v.w x","my.label"="a"} 1 1700000000
# EOF
"#;

#[test]
fn labels_are_stored_as_prometheus_stores_them() {
    let bounds = ["+Inf", "0.0", "0.5", "1.0", "100000.0", "1e+06", "1e-05", "1e999"];
    let buckets = bounds.map(|le| format!("h_bucket{{le=\"{le}\"}}\n")).concat();
    let others = r#"i_bucket{le="1"}
s{le="1", quantile="1.0"}
u{le="1", path="C:\\temp\\d+\\\n\"", tab="a\tb"}
{__name__="v.w x", "my.label"="a"}
"#;
    assert_eq!(names(SCRAPE), buckets + others);
    assert_eq!(names("h_bucket{le=\"1\"} 1 1700000000\n# EOF\n"), "h_bucket{le=\"1\"}\n");
}

#[test]
fn a_type_holds_across_the_parts_of_a_large_file() {
    let bucket = |le| (0..30_000).map(|time| format!("h_bucket{{le=\"{le}\"}} 1 {time}\n")).collect::<String>();
    let file = format!("# TYPE h histogram\n{}{}# EOF\n", bucket(1), bucket(2));
    query("sum(count_over_time(h_bucket{le=~`[12]\\.0`}[1y]))", file, &[]).says(" 60000\n");
}

#[test]
fn exports_leave_dotted_names_unquoted_and_only_dumps_have_gos_escapes() {
    let expected = "{__name__=\"my.metric\", \"my.label\"=\"a\\tb\"}\n";
    assert_eq!(names("my.metric{my.label=\"a\\tb\"} 1 1767225600.000\n# EOF\n"), expected);
    assert_eq!(names("{__name__=\"my.metric\", \"my.label\"=\"a\\tb\"} 1 1767225600000\n"), expected);
    assert_eq!(names("my.metric{my.label=\"a\tb\"} 1 1767225600000\n"), expected);
    assert_eq!(names("time,my.metric{my.label=\"a\\tb\"}\n0,1\n"), expected);
    assert_eq!(names("my.metric 1 1767225600000\n"), "{__name__=\"my.metric\"}\n");
    for bad in ["x{a!=\"1\"}", "x{a=~\"1\"}", "x{a=1}", "x{a=\"1\" b=\"2\"}", "\u{200b}x", "x{\"y\"}", "x{a}"] {
        query("x", format!("x 1 0\n{bad} 1 0\n"), &[]).exits(1).says("s:2:");
    }
}

#[test]
fn a_format_that_is_not_read_is_named_with_the_way_to_export_it() {
    let large_excel = [&b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"[..], &[0; 100_000]].concat();
    for (content, format, way) in [
        (&b"PAR1\x15\x04\x15\x10\n\0PAR1"[..], "Parquet", "as CSV"),
        (b"PK\x03\x04\x14\0[Content_Types].xml", "spreadsheet", "as CSV"),
        (b"PK\x03\x04\x14\0mimetypeapplication/vnd.oasis.opendocument.spreadsheet", "spreadsheet", "as CSV"),
        (&large_excel, "spreadsheet", "as CSV"),
        (b"\x28\xb5\x2f\xfd\x04", "Zstandard", "zstd -dc s"),
        (b"\xba\xaa\xd7\x00\x02", "TSDB", "promtool tsdb dump"),
    ] {
        query("x", content, &[]).exits(1).says(format).says(way);
    }
    query("PAR1", "PAR1,time\n5,0\n", &[]).exits(0).says(" 5\n");
    let block = "data/01HZ0000000000000000000000";
    let sandbox = Sandbox::new().file(&format!("{block}/meta.json"), "{}").file("young/wal/00000000", "");
    for folder in ["data", block, "young"] {
        sandbox.run(&["query", "x", "--series", folder]).exits(1).says("Prometheus TSDB").says("promtool tsdb dump");
    }
}

#[cfg(unix)]
#[test]
fn a_directory_brings_each_file_once() {
    let test = "rule_files: [../r.yaml]\ntests: [{promql_expr_test: [{expr: x}]}]\n";
    let sandbox = Sandbox::new().file("d/v1/r.yaml", RULES).file("d/v1/tests/t.yaml", test);
    let dump = "{__name__=\"x\"} 1 0\n{__name__=\"x\"} NaN 60000\n";
    let sandbox = sandbox.file("d/v1/x.txt", dump).file("d/y.csv", "time,y\n0,2\n").file("d/z.parquet", "");
    sandbox.shell("cd d; ln -s v1 current; ln -s v1/tests/t.yaml a.yaml; ln -s . loop; ln v1/x.txt x.txt").exits(0);

    let read = sandbox.run(&["query", "x + y", "--series", "d", "--at", "0"]).exits(0).says(" 3\n");
    assert_eq!(read.says("skipped 1 file").stderr.matches("staleness marker").count(), 1);
    let checked = sandbox.run(&["check", "d", "--format", "json"]).exits(0).json();
    assert_eq!(checked["files"].as_array().unwrap().len(), 1);
    let tested = sandbox.run(&["test", "d", "--strict", "--format", "json"]).exits(0).json();
    assert_eq!(tested["files"].as_array().unwrap().len(), 1);
    let replay = ["replay", "d", "d/current", "d/v1/r.yaml", "--series", "d", "--format", "json"];
    assert_eq!(sandbox.run(&replay).exits(0).json()["alerts"].as_array().unwrap().len(), 2);
}

#[test]
#[ignore = "needs promtool"]
fn a_file_reads_as_both_of_promtools_dumps_of_it_do() {
    let sandbox = Sandbox::new().file("in.om", SCRAPE).file("data/wal/.keep", "");
    sandbox.peer("promtool", &["tsdb", "create-blocks-from", "openmetrics", "in.om", "data"]).exits(0);
    for dump in ["dump", "dump-openmetrics"] {
        assert_eq!(names(&sandbox.peer("promtool", &["tsdb", dump, "data"]).exits(0).stdout), names(SCRAPE));
    }
    sandbox.run(&["query", "x", "--series", "data"]).exits(1).says("a Prometheus TSDB directory");
}

#[test]
#[ignore = "needs victoria-metrics"]
fn victoria_metrics_exports_read_as_what_was_imported() {
    let sandbox = Sandbox::new();
    let server = Server::victoria(&sandbox);
    let imported = r#"{"metric":{"__name__":"my.x","my.label":"a\t\\d"},"values":[1.5],"timestamps":[1767225600000]}"#;
    ureq::post(format!("{}/api/v1/import", server.url)).send(imported).unwrap();
    let expected = query(EVERYTHING, imported, &[]).exits(0).stdout;
    for format in ["", "&format=prometheus", "&format=promapi"] {
        let export = server.wait_for(&format!("/api/v1/export?match=my.x{format}"), "1767225600");
        assert_eq!(query(EVERYTHING, export, &[]).exits(0).stdout, expected);
    }
    sandbox.run(&["query", "x", "--series", "vm"]).exits(1).says("a VictoriaMetrics data directory");
}

#[test]
fn a_date_cut_to_its_year_is_refused_even_before_a_line_break() {
    query("x", "metric,value,time\nx,1,2026-01-01T10:10:30Z\nx,1,2026\n", &[]).exits(1).says("cut short");
}

#[test]
fn a_directory_of_another_format_is_named_for_it() {
    let sandbox = Sandbox::new().file("data/part-0.parquet", b"PAR1\x15\x04\x15\x00");
    sandbox.run(&["query", "x", "--series", "data"]).exits(1).says("Parquet");
}
