//! The text of the test file.

use std::collections::HashMap;

use super::entry::Entry;
use crate::base::time::Duration;
use crate::commands::test::{LONG_TESTS, Writer, as_pattern, sealed};
use crate::search::cases::Test;
use crate::syntax::yaml::{DocumentText, Draft, ListItem, comment_lines};

const PREAMBLE: &str =
    "Written by `burnlatch scaffold`. It records what these rules do today, which may not be what they should do.
Read each case, and confirm it or fix the rule. From then on the file is yours to edit.";

const OF_LONG_TESTS: &str = "promtool does not read on. These tests would be slow there, or need more than the 10,000 samples that it allows a query.
`burnlatch test` runs them with the rest.";

pub struct Head<'a> {
    pub rule_files: &'a [String],
    pub step: Duration,
    /// Empty where no group reads another.
    pub group_order: Vec<&'a str>,
}

pub fn text(head: &Head<'_>, entries: &[Entry<'_>]) -> String {
    let mut text = comment_lines(PREAMBLE, 0);
    for shortfall in entries.iter().filter_map(Entry::shortfall) {
        let line = format!("To look into: {}: {}", shortfall.message(), shortfall.detail().unwrap_or_default());
        text += &format!("#\n{}", comment_lines(&line, 0));
    }
    let mut top = vec![
        ("rule_files", Draft::list(head.rule_files.iter().map(|path| Draft::text(as_pattern(path))))),
        ("evaluation_interval", Draft::text(head.step)),
    ];
    if !head.group_order.is_empty() {
        top.push(("group_eval_order", Draft::list(head.group_order.iter().map(Draft::text))));
    }
    text += &format!("\n{}", DocumentText::join(&[DocumentText::new(Draft::map(top))]));

    let mut uses: HashMap<String, usize> = HashMap::new();
    let mut item = |test: &Test| {
        let name = test.full_name();
        let count = uses.entry(name.clone()).or_default();
        *count += 1;
        let name = if *count == 1 { name } else { format!("{name} ({count})") };
        ListItem::new(test.draft(&name), None).lines(2)
    };
    let tests: Vec<_> = entries.iter().flat_map(|entry| &entry.found.tests).map(&mut item).collect();
    text += &if tests.is_empty() { "\ntests: []\n".to_owned() } else { format!("\ntests:\n{}", tests.join("\n")) };
    let long_tests: Vec<_> = entries.iter().flat_map(|entry| &entry.long_tests).map(item).collect();
    if !long_tests.is_empty() {
        text += &format!("\n---\n{}{LONG_TESTS}:\n{}", comment_lines(OF_LONG_TESTS, 0), long_tests.join("\n"));
    }
    sealed(&text, Writer::Scaffold)
}
