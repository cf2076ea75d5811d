//! The fewest edits of a text that make its tree that of a draft.

use rustc_hash::FxHashSet;

use super::draft::{Draft, ListItem};
use super::emit::comment_lines;
use super::node::{Kind, Node};
use crate::base::diagnostic::{Edit, Span};

/// A node cannot be changed where it stands, so the caller has to write it anew.
pub struct NeedsRewriting;

type Edited = Result<(), NeedsRewriting>;

pub struct Editor<'t> {
    /// The text to edit, which ends with a line break.
    text: &'t str,
    pub edits: Vec<Edit>,
    /// The nodes whose value is no longer the same.
    changed: FxHashSet<Span>,
}

impl<'t> Editor<'t> {
    pub fn new(text: &'t str) -> Self {
        Self { text, edits: Vec::new(), changed: FxHashSet::default() }
    }

    /// Leaves no edits behind if it fails.
    pub fn change(&mut self, old: &Node, new: &Draft) -> Edited {
        if new.is_met_by(old) {
            return Ok(());
        }
        if old.is_alias() {
            return Err(NeedsRewriting);
        }
        self.changed.insert(old.span);
        let before = self.edits.len();
        let outcome = match (&old.kind, new) {
            (Kind::Mapping(_), Draft::Map(entries)) => self.change_mapping(old, entries),
            (Kind::Sequence(_), Draft::List(items)) => self.change_list(old, items),
            _ => Err(NeedsRewriting),
        };
        if outcome.is_err() {
            self.edits.truncate(before);
        }
        outcome
    }

    fn change_mapping(&mut self, old: &Node, new: &[(Draft, Draft)]) -> Edited {
        let wanted = |key: &Node| new.iter().find(|(name, _)| name.as_str() == key.as_str());
        let is_own = |key: &Node| old.site.range().contains(&key.site.start);
        let own: Vec<_> = old.entries().iter().filter(|(key, _)| is_own(key)).collect();
        let first = own.first().ok_or(NeedsRewriting)?.0.site.start;
        let starts_own_line = !old.layout.is_flow && self.starts_line(first);
        let first_kept = match own.iter().position(|(key, _)| wanted(key).is_some()) {
            Some(place) => place,
            // Whole lines can be taken away, and others put in their place.
            None if starts_own_line && !new.is_empty() => 0,
            None => return Err(NeedsRewriting),
        };
        // A key that comes through `<<` cannot be taken away, and one that is taken away may uncover such a key.
        if old.layout.has_merges && old.entries().iter().any(|(key, _)| wanted(key).is_none()) {
            return Err(NeedsRewriting);
        }
        let indent = self.column(own[first_kept].0.site.start);
        if first_kept > 0 && !starts_own_line {
            self.replace(Span::new(first, own[first_kept].0.site.start), String::new());
        }
        for (place, (key, value)) in own.iter().enumerate() {
            match wanted(key) {
                Some((new_key, new_value)) => {
                    if !new_key.is_met_by(key) {
                        self.replace(key.site, new_key.flow());
                    }
                    self.change_value(old, key, value, new_value)?;
                }
                None if place < first_kept && !starts_own_line => {}
                None if old.layout.is_flow => {
                    self.replace(Span::new(own[place - 1].1.site.end, value.site.end), String::new());
                }
                None => self.replace(Span::new(self.line_start(key.site.start), self.next_line(value)), String::new()),
            }
        }
        for (place, (key, value)) in new.iter().enumerate() {
            let known = old.entries().iter().find(|(name, _)| name.as_str() == key.as_str());
            if known.is_some_and(|(name, node)| is_own(name) || (key.is_met_by(name) && value.is_met_by(node))) {
                continue;
            }
            if old.layout.is_flow {
                self.check_fits_flow(old, value)?;
                self.insert(own[own.len() - 1].1.site.end, format!(", {}: {}", key.flow(), value.flow()));
            } else {
                let own_value =
                    |name: &Draft| own.iter().find(|(key, _)| key.as_str() == name.as_str()).map(|it| &it.1);
                let is_last = new[place..].iter().all(|(later, _)| own_value(later).is_none());
                let above = new[..place].iter().rev().find_map(|(earlier, _)| own_value(earlier));
                let after = if is_last { old } else { above.unwrap_or(old) };
                self.insert(self.next_line(after), Draft::entry_lines(key, value, indent));
            }
        }
        Ok(())
    }

    fn change_value(&mut self, mapping: &Node, key: &Node, old: &Node, new: &Draft) -> Edited {
        if self.change(old, new).is_ok() {
            return Ok(());
        }
        let span = Span::new(key.site.end, old.site.end);
        if mapping.layout.is_flow {
            self.check_fits_flow(mapping, new)?;
            self.replace(span, format!(": {}", new.flow()));
        } else {
            // A comment that follows a block of text must be less deeply indented, or it becomes part of the text.
            let indent = (self.column(key.site.start) + 2).max(self.deepest_comment_after(old) + 1);
            self.replace_lines(span, format!(":{}", new.after_colon(indent)));
        }
        Ok(())
    }

    fn change_list(&mut self, old: &Node, new: &[ListItem]) -> Edited {
        let originals = old.items();
        if originals.is_empty() || new.iter().filter(|item| item.is_original).count() != originals.len() {
            return Err(NeedsRewriting);
        }
        if old.layout.is_flow {
            return self.change_flow_list(old, new);
        }
        let indent = self.column(self.dash_of(&originals[0]));
        let mut passed = 0_usize;
        for item in new {
            let earliest = passed.checked_sub(1).map_or(0, |previous| self.next_line(&originals[previous]));
            let Some(next) = originals.get(passed) else {
                self.insert(earliest, item.lines(indent));
                continue;
            };
            let line = self.line_start(self.dash_of(next));
            if !item.is_original {
                self.insert(self.start_of_comments_above(line, earliest), item.lines(indent));
                continue;
            }
            if let Some(comment) = &item.comment {
                self.insert(line, comment_lines(comment, indent));
            }
            if self.change(next, &item.value).is_err() {
                self.replace_lines(next.site, item.value.block(self.column(next.site.start)));
            }
            passed += 1;
        }
        Ok(())
    }

    fn change_flow_list(&mut self, old: &Node, new: &[ListItem]) -> Edited {
        let originals = old.items();
        let mut passed = 0;
        for item in new {
            if item.is_original {
                let original = &originals[passed];
                passed += 1;
                if self.change(original, &item.value).is_err() {
                    self.check_fits_flow(old, &item.value)?;
                    self.replace(original.site, item.value.flow());
                }
            } else if !self.has_comment(old) {
                return Err(NeedsRewriting);
            } else if passed == 0 {
                self.insert(originals[0].site.start, format!("{}, ", item.value.flow()));
            } else {
                self.insert(originals[passed - 1].site.end, format!(", {}", item.value.flow()));
            }
        }
        Ok(())
    }

    /// What needs several lines is unreadable in brackets. They give way to block style, unless a comment would go too.
    fn check_fits_flow(&self, collection: &Node, value: &Draft) -> Edited {
        let is_long = match value {
            Draft::Plain(text) | Draft::Text(text) => text.contains('\n'),
            Draft::List(items) => !items.is_empty(),
            Draft::Map(entries) => entries.iter().any(|(_, value)| self.check_fits_flow(collection, value).is_err()),
        };
        if is_long && !self.has_comment(collection) { Err(NeedsRewriting) } else { Ok(()) }
    }

    /// Whether there is a comment between the scalars of a node.
    fn has_comment(&self, node: &Node) -> bool {
        let mut children: Vec<&Node> = match &node.kind {
            _ if node.is_alias() => return false,
            Kind::Scalar(..) => return false,
            Kind::Sequence(items) => items.iter().collect(),
            Kind::Mapping(entries) => entries.iter().flat_map(|(key, value)| [key, value]).collect(),
        };
        children.retain(|child| node.site.range().contains(&child.site.start));
        children.sort_by_key(|child| child.site.start);
        let mut from = node.site.start;
        for child in children {
            if self.text.get(from..child.site.start).is_some_and(|gap| gap.contains('#')) || self.has_comment(child) {
                return true;
            }
            from = child.site.end;
        }
        self.text.get(from..node.site.end).is_some_and(|gap| gap.contains('#'))
    }

    /// Writes out each alias whose anchor was changed or removed, so that it keeps its value.
    pub fn expand_aliases(&mut self, aliases: &[Node]) {
        let mut expansions = Vec::new();
        for alias in aliases {
            let is_gone = |offset: usize| self.edits.iter().any(|edit| edit.span.range().contains(&offset));
            let has_lost_anchor = self.changed.contains(&alias.span) || is_gone(alias.span.start);
            if has_lost_anchor && !is_gone(alias.site.start) {
                expansions.push(Edit { span: alias.site, text: Draft::from(alias).flow() });
            }
        }
        self.edits.append(&mut expansions);
    }

    fn replace(&mut self, span: Span, text: String) {
        self.edits.push(Edit { span, text });
    }

    fn insert(&mut self, at: usize, text: String) {
        self.replace(Span::new(at, at), text);
    }

    /// A comment after the old text moves to the first line of the new, where it cannot be taken for content.
    fn replace_lines(&mut self, span: Span, text: String) {
        let Some((first, rest)) = text.split_once('\n') else { return self.replace(span, text) };
        let end = self.line_end(span.end);
        let comment = self.text[span.end..end].trim_end();
        self.replace(Span::new(span.start, end), format!("{first}{comment}\n{rest}"));
    }

    fn line_start(&self, offset: usize) -> usize {
        self.text[..offset].rfind('\n').map_or(0, |line_break| line_break + 1)
    }

    fn line_end(&self, offset: usize) -> usize {
        self.text[offset..].find('\n').map_or(self.text.len(), |distance| offset + distance)
    }

    /// The start of the line after the node's last.
    fn next_line(&self, node: &Node) -> usize {
        (self.line_end(node.site.end) + 1).min(self.text.len())
    }

    fn column(&self, offset: usize) -> usize {
        self.text[self.line_start(offset)..offset].chars().count()
    }

    fn starts_line(&self, offset: usize) -> bool {
        self.text[self.line_start(offset)..offset].trim().is_empty()
    }

    /// The dash before an item of a block list. It may be some lines up, with comments in between.
    fn dash_of(&self, item: &Node) -> usize {
        let mut end = item.site.start;
        loop {
            let start = self.line_start(end);
            let before_comment = self.text[start..end].split('#').next().unwrap_or("");
            match before_comment.rfind('-') {
                Some(dash) => return start + dash,
                None if start == 0 => return 0,
                None => end = start - 1,
            }
        }
    }

    /// The comments directly above a line belong to it.
    fn start_of_comments_above(&self, mut line: usize, earliest: usize) -> usize {
        while line > earliest && self.text[self.line_start(line - 1)..line].trim_start().starts_with('#') {
            line = self.line_start(line - 1);
        }
        line
    }

    fn deepest_comment_after(&self, node: &Node) -> usize {
        let is_filler = |line: &&str| line.trim().is_empty() || line.trim_start().starts_with('#');
        let filler = self.text[self.next_line(node)..].lines().take_while(is_filler);
        filler.map(|line| line.len() - line.trim_start().len()).max().unwrap_or(0)
    }
}
