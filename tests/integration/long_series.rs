//! Series files that are long enough to be read in several batches, from a file, from gzip and from a pipe.

use std::io::Write;

use crate::common::{Output, Sandbox};

const START: i64 = 1_767_225_600_000;
/// Makes lines long, so that few samples fill several batches.
const PADDING_LEN: usize = 400;

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

/// What a query prints, which must not depend on how the text arrives.
fn query(expr: &str, text: &str) -> Output {
    let arguments = |file| ["query", expr, "--series", file];
    let plain = Sandbox::new().file("s", text).run(&arguments("s"));
    let compressed = Sandbox::new().file("s", gzip(text)).run(&arguments("s"));
    let piped = Sandbox::new().pipe(text, &arguments("-"));
    for other in [compressed, piped] {
        assert_eq!(other.stdout, plain.stdout);
        let first_lines = |stderr: &str| stderr.replace("<stdin>", "s").lines().take(2).collect::<String>();
        assert_eq!(first_lines(&other.stderr), first_lines(&plain.stderr));
    }
    plain
}

const FILLER_LINES: usize = 12_000;

/// Lines of one series, as `promtool tsdb dump` writes them.
fn dump() -> String {
    let padding = "p".repeat(PADDING_LEN);
    let line = |index| format!("{{__name__=\"x\", pad=\"{padding}\"}} 1 {}\n", START + index as i64);
    (0..FILLER_LINES).map(line).collect()
}

#[test]
fn a_stream_is_refused_at_the_same_line_as_a_file() {
    let (dump, after) = (dump(), FILLER_LINES + 1);
    query("y", &format!("{dump}y oops {START}\n{dump}")).exits(1).says(&format!("s:{after}:"));
    let clash = format!("y 1 {START}\n{dump}y 2 {START}\n");
    query("y", &clash).exits(1).says(&format!("s:{}: y has two values", after + 1));
    query("y", &format!("{dump}y 1 17672")).exits(1).says("cut short").says(&format!("s:{after}:"));
    query("y", &format!("{dump}y{{a=\"{}\"}} 1 {START}\n", "a".repeat(3 << 20))).exits(1).says("limit of 256 KiB");
}

#[test]
fn the_end_of_a_stream_decides_what_its_start_means() {
    let first = format!("{{__name__=\"y\"}} NaN {START}\n{{__name__=\"z\", a=\"\\x41\"}} 1 {START}\n");
    let text = first + &dump();
    query("y or z", &text).exits(0).says("1 staleness marker").says("z{a=\"A\"}");
    query("y or z", &(text + "# EOF\n")).exits(0).says("NaN").says(r#"z{a="\\x41"}"#);
}

#[test]
fn each_file_says_what_its_own_text_means() {
    let files = Sandbox::new()
        .file("1.om", "# TYPE h histogram\nh{le=\"1\"} NaN 1767225600\n# EOF\n")
        .file("2.om", "h{le=\"1\"} 2 1767225660000\nh{le=\"1.0\"} NaN 1767225660000\n");
    let output = files.run(&["query", "count_over_time(h[1h])", "--series", "1.om", "--series", "2.om"]);
    output.exits(0).says("1 staleness marker").says("{le=\"1\"}").says("{le=\"1.0\"}  1");
}
