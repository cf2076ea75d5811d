//! The manual's commands print what it says they print. `[…]` stands for some lines.

mod common;

#[test]
fn the_readmes_examples_are_real() {
    assert_examples_are_real(include_str!("../README.md"));
}

#[test]
fn the_examples_of_notifications_are_real() {
    assert_examples_are_real(include_str!("../docs/notifications.md"));
}

fn assert_examples_are_real(page: &str) {
    let examples: Vec<_> = page.split("```console\n$ ").skip(1).map(|rest| rest.split_once("```").unwrap().0).collect();
    assert!(!examples.is_empty());
    for example in examples {
        let example = example.replace(" \\\n    ", " ");
        let (command, printed) = example.split_once('\n').unwrap();
        let arguments: Vec<_> = command.strip_prefix("burnlatch ").unwrap().split(' ').collect();
        let parts: Vec<_> = printed.split("[…]\n").map(regex::escape).collect();
        let expected = regex::Regex::new(&format!("^{}$", parts.join(r"(.*\n)+"))).unwrap();
        let actual = common::burnlatch(&arguments).exits(0).stdout;
        assert!(expected.is_match(&actual), "{command}\n{actual}");
    }
}
