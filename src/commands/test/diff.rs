/// Two lists of results, each sorted, as a unified diff.
pub fn line_diff(mut expected: Vec<String>, mut actual: Vec<String>) -> String {
    expected.sort();
    actual.sort();
    let expected = expected.concat();
    let actual = actual.concat();
    let mut text = "expected (-) against actual (+):\n".to_owned();
    for (mark, line) in crate::base::diff::marked_lines(&expected, &actual) {
        text += &format!("{mark} {line}");
    }
    text
}
