//! The manual's commands print what it says they print. `[…]` stands for some lines.

use crate::common::{Sandbox, in_repository};

#[test]
fn the_readmes_examples_are_real() {
    follow(include_str!("../../README.md"));
}

#[test]
fn the_guide_can_be_followed() {
    follow(include_str!("../../docs/guide.md"));
}

#[test]
fn the_examples_of_notifications_are_real() {
    follow(include_str!("../../docs/notifications.md"));
}

#[test]
fn the_comment_of_a_review_is_real() {
    follow(include_str!("../../docs/review.md"));
}

#[test]
fn the_drill_is_real() {
    follow(include_str!("../../docs/drill.md"));
}

#[test]
fn the_resets_are_real() {
    follow(include_str!("../../docs/states.md"));
}

#[test]
fn the_walk_through_tuning_is_real() {
    follow(include_str!("../../docs/tuning.md"));
}

/// Does in order what the page shows, beside a copy of `testdata`. A block of YAML whose first line is a comment with a
/// path is saved as that file.
fn follow(page: &str) {
    let mut sandbox = Sandbox::new();
    sandbox.shell(&format!("cp -R '{}' .", in_repository("testdata"))).exits(0);
    let mut commands = 0;
    for block in page.split("```").skip(1).step_by(2) {
        if let Some((path, text)) = block.strip_prefix("yaml\n# ").and_then(|rest| rest.split_once('\n'))
            && path.ends_with(".yaml")
        {
            sandbox = sandbox.file(path, text);
        }
        for example in block.strip_prefix("console").unwrap_or_default().split("\n$ ").skip(1) {
            assert_prints(&sandbox, &format!("{}\n", example.replace(" \\\n    ", " ").trim_end()));
            commands += 1;
        }
    }
    assert!(commands > 0);
}

fn assert_prints(sandbox: &Sandbox, example: &str) {
    let (command, printed) = example.split_once('\n').unwrap();
    let parts: Vec<_> = printed.split("[…]\n").map(regex::escape).collect();
    let expected = regex::Regex::new(&format!("^{}$", parts.join(r"(.*\n)+"))).unwrap();
    let git = "export GIT_CONFIG_GLOBAL=/dev/null GIT_AUTHOR_NAME=a GIT_AUTHOR_EMAIL=a@example.com \
               GIT_COMMITTER_NAME=a GIT_COMMITTER_EMAIL=a@example.com; unset GITHUB_BASE_REF";
    let output = sandbox.shell(&format!("{git}; exec 2>&1; {command}"));
    // Status 3 is a verdict, and no error.
    let actual = if output.code == 3 { output } else { output.exits(0) }.stdout;
    assert!(expected.is_match(&actual), "{command}\n{actual}");
}
