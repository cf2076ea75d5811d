//! What each output flag writes, and how it knows its earlier output, that of earlier releases too.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;

use crate::base::diagnostic::decode;
use crate::commands::check::baseline;
use crate::commands::scaffold;
use crate::input::series;

/// How much of a file its kind is told from.
const HEAD_LEN: u64 = 1 << 20;

pub const QUEUE_HEADER: &str =
    "seconds,operations_total,useful_total,failed_total,refused_total,bad_total,attempts_total,backlog\n";

#[derive(Clone, Copy)]
pub enum Kind<'a> {
    Baseline,
    CompiledRules,
    EmittedTest,
    Html,
    Junit,
    QueueSeries,
    SavedSeries,
    ScaffoldedTest,
    /// It has no mark, since it is to become the user's own file. This says whether a text is an earlier result.
    TunedRules(&'a dyn Fn(&str) -> bool),
}

impl Kind<'_> {
    pub(super) fn flag(self) -> &'static str {
        match self {
            Self::CompiledRules | Self::ScaffoldedTest | Self::TunedRules(_) => "-o",
            Self::Baseline => "--write-baseline",
            Self::EmittedTest => "--emit-test",
            Self::Html => "--html",
            Self::Junit => "--junit",
            Self::QueueSeries => "--emit-series",
            Self::SavedSeries => "--save",
        }
    }

    pub(super) fn description(self) -> &'static str {
        match self {
            Self::Baseline => "a baseline",
            Self::CompiledRules => "a file that `compile` wrote",
            Self::EmittedTest => "a test as --emit-test writes it",
            Self::Html => "a page that --html wrote",
            Self::Junit => "a JUnit report",
            Self::QueueSeries => "a file that --emit-series wrote",
            Self::SavedSeries => "a file that --save wrote",
            Self::ScaffoldedTest => "a test as `scaffold` wrote it",
            Self::TunedRules(_) => "the input with only this alert tuned",
        }
    }

    /// Whether `file` is missing, empty, or of this kind.
    pub(super) fn may_replace(self, file: &Path) -> io::Result<bool> {
        let mut head = Vec::new();
        match File::open(file) {
            Ok(file) => file.take(HEAD_LEN).read_to_end(&mut head)?,
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(true),
            Err(error) => return Err(error),
        };
        if head.is_empty() {
            return Ok(true);
        }
        // Git may have changed the line ends of a committed output.
        let text = decode(&head).replace("\r\n", "\n");
        Ok(match self {
            Self::CompiledRules => text.starts_with("# Written by `burnlatch compile`."),
            Self::Baseline => text.trim_start_matches(['{', '"', ' ', '\n']).starts_with(baseline::MARK),
            Self::EmittedTest => is_emitted_test(&text),
            Self::Html => is_replay_page(&text),
            Self::Junit => is_junit(&text),
            Self::QueueSeries => text.starts_with(QUEUE_HEADER),
            Self::SavedSeries => series::is_saved(&text) || series::is_saved(&decode(&unzipped(&head))),
            Self::ScaffoldedTest => scaffold::is_unedited(&decode(&std::fs::read(file)?).replace("\r\n", "\n")),
            Self::TunedRules(is_earlier_result) => is_earlier_result(&decode(&std::fs::read(file)?)),
        })
    }
}

/// One to which a test or a comment was added holds someone's work.
fn is_emitted_test(text: &str) -> bool {
    let Some((top, test)) = text.split_once("\ntests:\n  - name: replay from ") else { return false };
    let has_comment = text.lines().any(|line| line.trim_start().starts_with('#'));
    let has_other_cases = ["\n  - ", "\n    alert_rule_test:", "\n    promql_expr_test:"].map(|it| test.contains(it));
    top.starts_with("rule_files: [") && !has_comment && !has_other_cases.contains(&true)
}

/// The first release's pages name no generator, and are known by the colour of a held alert.
fn is_replay_page(text: &str) -> bool {
    let marks = ["<meta name=\"generator\" content=\"burnlatch\">", "--held: #7a3fb0; --calm: #dfeae2;"];
    text.starts_with("<!doctype html>\n") && marks.iter().any(|mark| text.contains(mark))
}

/// Any program's: nobody writes one by hand.
fn is_junit(text: &str) -> bool {
    let root = match text.strip_prefix("<?xml").and_then(|rest| rest.split_once("?>")) {
        Some((_, after_declaration)) => after_declaration,
        None => text,
    };
    root.trim_start().starts_with("<testsuite")
}

/// What the start of a gzip file holds. Of any other file, nothing.
fn unzipped(head: &[u8]) -> Vec<u8> {
    let mut plain = Vec::new();
    // The head may end in the middle of the stream, and what came before is enough.
    MultiGzDecoder::new(head).take(HEAD_LEN).read_to_end(&mut plain).ok();
    plain
}
