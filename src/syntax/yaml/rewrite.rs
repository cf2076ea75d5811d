//! Writes changed documents back into their text, so that comments and layout survive.

use super::draft::Draft;
use super::edit::Editor;
use super::node::Node;
use super::parse::{Stream, stream};
use crate::base::diagnostic::{Edit, edited};

/// One document's text, with the comments around it. It is known to hold what its draft does.
pub struct DocumentText {
    text: String,
    draft: Draft,
    /// Whether the document's original text could not be edited to hold the draft.
    pub has_lost_layout: bool,
}

/// The text of each document of `source`, changed to hold the draft in its place. Line breaks become `\n`.
pub fn rewrite(source: &str, drafts: Vec<Draft>) -> Vec<DocumentText> {
    let source = source.replace("\r\n", "\n").replace('\r', "\n");
    let Stream { starts, .. } = stream(&source).unwrap_or_default();
    let mut documents = Vec::new();
    for (place, draft) in drafts.into_iter().enumerate() {
        let start = if place == 0 { Some(0) } else { starts.get(place).copied() };
        let end = starts.get(place + 1).copied().unwrap_or(source.len());
        let text = start.and_then(|start| edited_to_hold(&source[start..end], &draft));
        documents.push(DocumentText::checked(text, draft));
    }
    documents
}

/// The edits of `text` that make its `node` hold `draft`, or `None` if it cannot be changed where it stands.
pub fn edits_to_hold(text: &str, node: &Node, draft: &Draft) -> Option<Vec<Edit>> {
    let mut editor = Editor::new(text);
    editor.change(node, draft).ok()?;
    Some(editor.edits)
}

fn edited_to_hold(text: &str, draft: &Draft) -> Option<String> {
    let text = if text.ends_with('\n') { text.to_owned() } else { format!("{text}\n") };
    let Stream { documents, aliases, .. } = stream(&text).ok()?;
    let mut editor = Editor::new(&text);
    editor.change(documents.first()?, draft).ok()?;
    editor.expand_aliases(&aliases);
    edited(&text, editor.edits)
}

fn only_document(text: &str) -> Option<Node> {
    let [document] = stream(text).ok()?.documents.try_into().ok()?;
    Some(document)
}

fn holds(text: &str, draft: &Draft) -> bool {
    only_document(text).is_some_and(|document| draft.is_met_by(&document))
}

impl DocumentText {
    /// YAML has more layouts than the editor knows. Where edits would say something else, meaning wins over comments.
    fn checked(edited: Option<String>, draft: Draft) -> Self {
        match edited.filter(|text| holds(text, &draft)) {
            Some(text) => Self { text, draft, has_lost_layout: false },
            None => Self { has_lost_layout: true, ..Self::new(draft) },
        }
    }

    pub fn new(draft: Draft) -> Self {
        Self { text: draft.document(), draft, has_lost_layout: false }
    }

    /// Drops the blank lines around the document, unless they are part of a value.
    pub fn trimmed(self) -> Self {
        let text = format!("{}\n", self.text.trim_matches('\n'));
        if holds(&text, &self.draft) { Self { text, ..self } } else { self }
    }

    /// This document as the value of `key`, which is added to the mapping `outer`.
    pub fn nested(self, mut outer: Draft, key: &str) -> Self {
        let nested = only_document(&self.text).map(|root| {
            let (above, body) = self.text.split_at(root.site.start);
            let margin = &above[above.trim_end_matches(' ').len()..];
            let mut text = above.trim_end_matches(' ').to_owned();
            if !text.is_empty() && !text.ends_with('\n') {
                text.push('\n');
            }
            text += &format!("{}{key}:\n", outer.document());
            for line in format!("{margin}{body}").lines().filter(|line| line.trim_end() != "...") {
                text += &if line.is_empty() { "\n".to_owned() } else { format!("  {line}\n") };
            }
            text
        });
        outer.set(key, self.draft);
        let nested = Self::checked(nested, outer);
        Self { has_lost_layout: nested.has_lost_layout || self.has_lost_layout, ..nested }
    }

    pub fn join(documents: &[Self]) -> String {
        let mut joined = String::new();
        for Self { text, .. } in documents {
            let first_line = text.lines().find(|line| !line.trim().is_empty() && !line.trim_start().starts_with('#'));
            let first_line = first_line.unwrap_or_default();
            // A directive, such as `%YAML 1.1`, may only follow a document that is marked as ended.
            if first_line.starts_with('%') {
                if !joined.is_empty() && !joined.ends_with("\n...\n") {
                    joined += "...\n";
                }
            } else if !joined.is_empty() && !first_line.starts_with("---") {
                joined += "---\n";
            }
            joined += text;
        }
        joined
    }
}

#[cfg(test)]
mod tests {
    use super::{DocumentText, Draft, rewrite, stream};
    use crate::syntax::yaml::{ListItem, Path};

    fn changed(text: &str, path: &Path, change: impl Fn(&mut Draft)) -> String {
        let mut draft = Draft::from(&stream(text).unwrap().documents[0]);
        change(draft.at(path).unwrap());
        DocumentText::join(&rewrite(text, vec![draft]))
    }

    #[test]
    fn a_key_is_removed_wherever_it_stands() {
        let first = Path::default().item(0);
        for (before, after) in [
            ("- a: 1 # kept\n  x:\n    y: 2 # gone\n  b: 3\n", "- a: 1 # kept\n  b: 3\n"),
            ("- x: 1\n  a: 1 # kept\n", "- a: 1 # kept\n"),
            ("- a: 1 # kept\r\n  x:\r\n", "- a: 1 # kept\n"),
            ("- {a: 1,  x: [1], b: 2} # kept", "- {a: 1, b: 2} # kept\n"),
            ("- {x: 1, a: 1} # kept\n", "- {a: 1} # kept\n"),
        ] {
            assert_eq!(changed(before, &first, |draft| draft.remove("x")), after);
        }
    }

    #[test]
    fn comments_stay_out_of_a_new_block_of_text() {
        let set = |draft: &mut Draft| draft.set("a", Draft::text("one\ntwo\n"));
        let after = changed("a: old # beside\n   # below\nb: 1\n", &Path::default(), set);
        assert_eq!(after, "a: | # beside\n    one\n    two\n   # below\nb: 1\n");
    }

    #[test]
    fn a_new_item_goes_above_the_comments_of_the_next() {
        let insert = |draft: &mut Draft| {
            let Draft::List(items) = draft else { panic!("not a list") };
            items.insert(1, ListItem::new(Draft::text("new"), Some("why".to_owned())));
            items.push(ListItem::new(Draft::text("last"), None));
        };
        let after = changed("l:\n- a\n\n# about b\n- b\nz: 1\n", &Path::default().key("l"), insert);
        assert_eq!(after, "l:\n- a\n\n# why\n- new\n# about b\n- b\n- last\nz: 1\n");
        let after = changed("l: [a, # kept\n  b]\n", &Path::default().key("l"), insert);
        assert_eq!(after, "l: [a, new, # kept\n  b, last]\n");
    }

    #[test]
    fn an_alias_keeps_its_value_when_its_anchor_changes() {
        let text = "a: &one {x: 1, y: 2} # kept\nb: *one\nc: &two 3\nd: *two\ne:\n  <<: *one\n";
        let after = changed(text, &Path::default().key("a"), |draft| draft.remove("x"));
        assert_eq!(after, "a: &one {y: 2} # kept\nb: {x: 1, y: 2}\nc: &two 3\nd: *two\ne:\n  <<: {x: 1, y: 2}\n");
        let after = changed(text, &Path::default().key("b"), |draft| draft.remove("x"));
        assert_eq!(after, text.replace("b: *one", "b:\n  'y': 2").replace("'y'", "y"));
    }
}
