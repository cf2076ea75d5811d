//! The README's commands print what it says they print. `[…]` stands for some lines.

mod common;

#[test]
fn the_readmes_examples_are_real() {
    let examples: Vec<_> = include_str!("../README.md")
        .split("```console\n$ ")
        .skip(1)
        .map(|rest| rest.split_once("```").unwrap().0)
        .collect();
    assert!(!examples.is_empty());
    for example in examples {
        let (command, printed) = example.split_once('\n').unwrap();
        let arguments: Vec<_> = command.strip_prefix("burnlatch ").unwrap().split(' ').collect();
        let parts: Vec<_> = printed.split("[…]\n").map(regex::escape).collect();
        let expected = regex::Regex::new(&format!("^{}$", parts.join(r"(.*\n)+"))).unwrap();
        let actual = common::burnlatch(&arguments).exits(0).stdout;
        assert!(expected.is_match(&actual), "{command}\n{actual}");
    }
}
