//! The README's commands print what it says they print.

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
        assert_eq!(common::burnlatch(&arguments).exits(0).stdout, printed, "{command}");
    }
}
