//! The manual's commands print what it says they print. `[…]` stands for some lines.

#[test]
fn the_readmes_examples_are_real() {
    assert_examples_are_real(include_str!("../../README.md"));
}

#[test]
fn the_examples_of_notifications_are_real() {
    assert_examples_are_real(include_str!("../../docs/notifications.md"));
}

#[test]
fn the_comment_of_a_review_is_real() {
    assert_examples_are_real(include_str!("../../docs/review.md"));
}

#[test]
fn the_drill_is_real() {
    assert_examples_are_real(include_str!("../../docs/drill.md"));
}

#[test]
fn the_walk_through_tuning_is_real() {
    let sandbox = crate::common::Sandbox::new();
    sandbox.shell(concat!("ln -s '", env!("CARGO_MANIFEST_DIR"), "/testdata' .")).exits(0);
    assert_examples_run(include_str!("../../docs/tuning.md"), |arguments| sandbox.run(arguments));
}

fn assert_examples_are_real(page: &str) {
    assert_examples_run(page, crate::common::burnlatch);
}

fn assert_examples_run(page: &str, run: impl Fn(&[&str]) -> crate::common::Output) {
    let examples: Vec<_> = page.split("```console\n$ ").skip(1).map(|rest| rest.split_once("```").unwrap().0).collect();
    assert!(!examples.is_empty());
    for example in examples {
        let example = example.replace(" \\\n    ", " ");
        let (command, printed) = example.split_once('\n').unwrap();
        let arguments: Vec<_> = command.strip_prefix("burnlatch ").unwrap().split(' ').collect();
        let parts: Vec<_> = printed.split("[…]\n").map(regex::escape).collect();
        let expected = regex::Regex::new(&format!("^{}$", parts.join(r"(.*\n)+"))).unwrap();
        // Status 3 is a verdict, and no error.
        let output = run(&arguments);
        let actual = if output.code == 3 { output } else { output.exits(0) }.stdout;
        assert!(expected.is_match(&actual), "{command}\n{actual}");
    }
}
