//! Text that a regular expression matches.

use regex_syntax::hir::{Class, Hir, HirKind, Repetition};

/// The characters to take from a class, in order of preference.
const AFTER_A_DIGIT: &str = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_./: ";
const ELSEWHERE: &str = "abcdefghijklmnopqrstuvwxyz1234567890ABCDEFGHIJKLMNOPQRSTUVWXYZ-_./: ";

/// Which of a pattern's many matches to write.
#[derive(Clone, Copy)]
pub struct Recipe<'a> {
    /// 0 gives the plainest. Others take other alternatives and other characters.
    pub variant: usize,
    /// What stands for a `.*` or the like.
    pub filler: &'a str,
    /// What the first capture group is to match.
    pub captured: Option<&'a str>,
}

/// Writes text for `pattern`. Anchors are ignored, so the caller must check that the text matches.
pub fn example(pattern: &Hir, recipe: Recipe<'_>) -> String {
    let mut writer = Writer { recipe, choices_left: recipe.variant, text: String::new() };
    writer.write(pattern);
    writer.text
}

struct Writer<'a> {
    recipe: Recipe<'a>,
    /// The variant, as a number whose digits are used up one choice at a time.
    choices_left: usize,
    text: String,
}

impl Writer<'_> {
    fn choose(&mut self, options: usize) -> usize {
        let choice = self.choices_left % options.max(1);
        self.choices_left /= options.max(1);
        choice
    }

    fn write(&mut self, part: &Hir) {
        match part.kind() {
            HirKind::Empty | HirKind::Look(_) => {}
            HirKind::Literal(literal) => self.text += &String::from_utf8_lossy(&literal.0),
            HirKind::Class(class) => self.write_one_of(class),
            HirKind::Repetition(repetition) => self.write_repeated(repetition),
            HirKind::Capture(capture) => match self.recipe.captured {
                Some(captured) if capture.index == 1 => self.text += captured,
                Some(_) | None => self.write(&capture.sub),
            },
            HirKind::Concat(parts) => {
                for part in parts {
                    self.write(part);
                }
            }
            HirKind::Alternation(alternatives) => {
                let choice = self.choose(alternatives.len());
                self.write(&alternatives[choice]);
            }
        }
    }

    fn write_one_of(&mut self, class: &Class) {
        let follows_digit = self.text.ends_with(|c: char| c.is_ascii_digit());
        let preferred = if follows_digit { AFTER_A_DIGIT } else { ELSEWHERE };
        let mut members: Vec<_> = preferred.chars().filter(|c| has(class, *c)).take(10).collect();
        if members.is_empty()
            && let Class::Unicode(class) = class
        {
            members.extend(class.ranges().first().map(|range| range.start()));
        }
        let choice = self.choose(members.len());
        self.text.extend(members.get(choice));
    }

    fn write_repeated(&mut self, Repetition { min, max, sub, .. }: &Repetition) {
        let filler = self.recipe.filler;
        if let (HirKind::Class(class), None) = (sub.kind(), max) {
            if filler.len() >= *min as usize && filler.chars().all(|c| has(class, c)) {
                self.text += filler;
                return;
            }
            for _ in 0..(*min).max(1) {
                self.write(sub);
            }
            return;
        }
        let has_one_more = *max != Some(*min) && self.choose(2) == 1;
        for _ in 0..min + u32::from(has_one_more) {
            self.write(sub);
        }
    }
}

fn has(class: &Class, character: char) -> bool {
    match class {
        Class::Unicode(class) => class.ranges().iter().any(|range| (range.start()..=range.end()).contains(&character)),
        Class::Bytes(class) => u8::try_from(character)
            .is_ok_and(|byte| class.ranges().iter().any(|it| (it.start()..=it.end()).contains(&byte))),
    }
}
