//! What each output flag writes, and how it knows its earlier output.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;

use crate::commands::check::baseline;
use crate::commands::compile::is_compiled;
use crate::commands::test::{Writer, is_unedited};
use crate::input::series;
use crate::input::text::decode_lossily;

/// How much of a file its kind is told from.
const HEAD_LEN: u64 = 1 << 20;

const PAGE_MARK: &str = "<meta name=\"generator\" content=\"burnlatch\">";

pub const QUEUE_HEADER: &str =
    "seconds,operations_total,useful_total,failed_total,refused_total,bad_total,attempts_total,backlog\n";

#[derive(Clone, Copy)]
pub enum Kind<'a> {
    Baseline,
    CompiledRules,
    DrilledTest,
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
            Self::DrilledTest | Self::EmittedTest => "--emit-test",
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
            Self::DrilledTest | Self::EmittedTest => "a test as --emit-test wrote it",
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
        let text = decode_lossily(&head).replace("\r\n", "\n");
        Ok(match self {
            Self::CompiledRules => is_compiled(&text),
            Self::Baseline => text.trim_start_matches(['{', '"', ' ', '\n']).starts_with(baseline::MARK),
            Self::DrilledTest => is_unedited(&whole_text(file)?.replace("\r\n", "\n"), Writer::Drill),
            Self::EmittedTest => is_unedited(&whole_text(file)?.replace("\r\n", "\n"), Writer::Replay),
            Self::Html => text.starts_with("<!doctype html>\n") && text.contains(PAGE_MARK),
            Self::Junit => is_junit(&text),
            Self::QueueSeries => text.starts_with(QUEUE_HEADER),
            Self::SavedSeries => series::is_saved(&text) || series::is_saved(&decode_lossily(&unzipped(&head))),
            Self::ScaffoldedTest => is_unedited(&whole_text(file)?.replace("\r\n", "\n"), Writer::Scaffold),
            Self::TunedRules(is_earlier_result) => is_earlier_result(&whole_text(file)?),
        })
    }
}

fn whole_text(file: &Path) -> io::Result<String> {
    Ok(decode_lossily(&std::fs::read(file)?).into_owned())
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
