//! Series files, as programs write them and as people save them.

use std::io::Write;

use crate::common::{Output, Sandbox};

fn read(content: impl AsRef<[u8]>, flags: &[&str]) -> Output {
    Sandbox::new()
        .file("s.csv", content)
        .run(&[&["query", "{__name__=~\".+\"}[1y]", "--series", "s.csv"], flags].concat())
}

const CLEAN: &str = "x{a=\"1\", b=\"2\"}\n  2026-01-31T14:05:00Z  1234.5\n  2026-01-31T14:06:00Z  7\n";

#[test]
fn every_format_and_spelling_gives_the_clean_result() {
    let wide = "time,\"x{a=\"\"1\"\",b=\"\"2\"\"}\"\n2026-01-31T14:05:00Z,1234.5\n2026-01-31T14:06:00Z,7\n";
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(wide.as_bytes()).unwrap();
    assert_eq!(read(gzip.finish().unwrap(), &[]).stdout, CLEAN);
    for file in [
        wide,
        &wide.replacen('\n', "\nUTC,requests\n", 1),
        "\u{feff}Outage export\r\nDate,2026-02-01\r\n\r\nTime, x{a=\"1\",b=\"2\"}\r\n2026-01-31 14:06, 7\r\n,\r\n2026-01-31 14:05:00, \"1234.5\"\r\n".replace(", \"", ",\"").as_str(),
        "sep=;\ntime;x{a=\"1\",b=\"2\"};notes\n31.01.2026 14:05;1.234,5;deploy\n31.01.2026 14:06;7;\n31.01.2026 14:07;N/A;\n",
        "Metric\tValue\ta\tb\tTimestamp\nx\t1,234.5\t1\t2\t1769868300\nx\t7\t1\t2\t1769868360000\n",
        "time,series,value\n1/31/2026 2:05 PM,\"x{a=\"\"1\"\",b=\"\"2\"\"}\",1234.5\n2026-01-31 15:06+01:00,\"x{b=\"\"2\"\",a=\"\"1\"\"}\",7\n",
        "# TYPE x gauge\nx{a=\"1\",b=\"2\"} 1234.5 1769868300 # {id=\"e\"} 1\nx{a=\"1\",b=\"2\"} 7 1769868360.000\n# EOF\n",
        "{__name__=\"x\", a=\"1\", b=\"2\"} 1234.5 1769868300000\n{__name__=\"x\", a=\"1\", b=\"2\"} 7 1769868360000\n",
        r#"{"status":"success","data":{"resultType":"matrix","result":[{"metric":{"__name__":"x","a":"1","b":"2"},"values":[[1769868300,"1234.5"],[1769868360,"7"]]}]}}"#,
        r#"{"metric":{"__name__":"x","a":"1","b":"2"},"values":[1234.5,7],"timestamps":[1769868300000,1769868360000]}"#,
        r#"[{"metric":{"__name__":"x","a":"1","b":"2"},"values":[1234.5,7],"timestamps":[1769868300,1769868360]}]"#,
        r#"[ {"metric":{"__name__":"x","a":"1","b":"2"},"values":[[1769868300,"1234.5"],[1769868360,"7"]]} ]"#,
        r#"{"result":[{"metric":{"__name__":"x","a":"1","b":"2"},"values":[[1769868300,"1234.5"],[1769868360,"7"]]}]}"#,
    ] {
        assert_eq!(read(file, &[]).exits(0).stdout, CLEAN, "{file}");
    }
}

fn query(csv: &str, arguments: &[&str]) -> Output {
    Sandbox::new().pipe(csv, &[&["query", "--series", "-"], arguments].concat())
}

#[test]
fn a_header_in_another_letter_case_is_spelled_as_the_rules_spell_it() {
    query("MINUTE,REGION,ERRORS\n0,eu,3\n1,eu,4\n", &["sum by (region) (errors)", "--per-interval", "ERRORS"])
        .says("{region=\"eu\"}")
        .says(" 7\n")
        .says("`REGION` as `region`, `ERRORS` as `errors`");
    query("Time,Metric,Job,Value\n0,x,api,5\n", &["x{job=\"api\"}"]).says("x{job=\"api\"}").says(" 5\n");
    query("time,X,x\n0,1,20\n", &["x * 2"]).says(" 40\n");
    query("X 1 0\n", &["x"]).says("The nearest name is X");
}

#[test]
fn a_selector_that_misses_is_told_what_is_there() {
    let csv = "time,metric,code,value\n0,x,200.0,1\n0,x,503.0,1\n";
    query(csv, &["x{code=~\"5..\"}"]).says(r#"only "200.0", "503.0"."#);
    query(csv, &["x{job=\"a\"}"]).says("or that label at all");
}

#[test]
fn an_ambiguous_file_names_the_flag_that_settles_it() {
    read("time,x\n03/04/2026 10:00,1\n", &[]).exits(1).says("s.csv:2:1").says("--date-order");
    read("time,x\n03/04/2026 10:00,1\n", &["--date-order", "dmy"]).says("2026-04-03T10:00:00Z");
    read("time;x\n0;1,234\n", &[]).exits(1).says("--decimal");
    read("time;x\n0;1,234\n", &["--decimal", "comma"]).says(" 1.234\n");
    let autumn = "time,x\n2026-10-25 02:30,1\n";
    read(autumn, &["--timezone", "Europe/Berlin"]).exits(1).says("--repeated-hour");
    read(autumn, &["--timezone", "Europe/Berlin", "--repeated-hour", "later"]).says("2026-10-25T02:30:00+01:00");
}

#[test]
fn bad_input_is_refused_at_its_line() {
    read("time,x\n0,1\n\n60,oops\n", &[]).exits(1).says("s.csv:4:4").says("`oops` in the column `x`");
    read("time,code,x\n0,200,1\n0,500,2\n", &[]).exits(1).says("s.csv:3").says("two values").says("--label");
    read("time,code,x\n0,200,1\n0,500,2\n", &["--label", "code"]).exits(0).says("x{code=\"500\"}");
    read("time,x\n46095.3756944,1\n", &[]).exits(1).says("s.csv:2:1").says("day number");
    read("# TYPE x gauge\rx 1 0\r", &[]).exits(1).says("s.csv:1").says("carriage return");
    read("x 1 0\nx 2\n", &[]).exits(1).says("s.csv:2").says("no timestamp");
    read("{__name__=\"h\"} {count:1, sum:2, (2,1]:1} 0\n", &[]).exits(1).says("s.csv:1").says("not in order");
    read("time,x\n0,1\n", &["--per-interval", "y"]).exits(1).says("no series is named `y`");
}

#[test]
fn a_step_missing_from_a_range_query_is_a_staleness_marker() {
    let json = r#"{"data":{"result":[{"metric":{"__name__":"x"},"values":[[0,"1"],[60,"1"],[180,"1"]]}]}}"#;
    Sandbox::new().pipe(json, &["query", "x", "--series", "-", "--at", "2m"]).exits(0).says("unknown");
}

#[test]
fn a_file_of_many_chunks_loses_no_line_and_counts_them_all() {
    let lines: String = (0..90_000_u64)
        .map(|index| format!("x{{i=\"{}\"}} {} {}\n", index / 7 % 3, index * 1111, 1_767_225_600 + index))
        .collect();
    let sandbox = Sandbox::new().file("good.om", &lines).file("bad.om", lines + "x oops 1\n");
    let total = 1111_u64 * 89_999 * 90_000 / 2;
    sandbox.run(&["query", "sum(sum_over_time(x[2d]))", "--series", "good.om"]).says(&format!(" {total}\n"));
    sandbox.run(&["query", "x", "--series", "bad.om"]).exits(1).says("bad.om:90001:");
}
