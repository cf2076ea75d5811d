//! The README's commands print what it says they print.

mod common;

#[test]
fn the_readmes_sessions_are_real() {
    let sessions: Vec<_> = include_str!("../README.md")
        .split("```console\n$ ")
        .skip(1)
        .map(|rest| rest.split_once("```").unwrap().0)
        .collect();
    assert!(!sessions.is_empty());
    for session in sessions {
        let (command, printed) = session.split_once('\n').unwrap();
        let arguments: Vec<_> =
            command.split(' ').skip_while(|word| !["--", "burnlatch"].contains(word)).skip(1).collect();
        assert_eq!(common::burnlatch(&arguments).exits(0).stdout, printed, "{command}");
    }
}
