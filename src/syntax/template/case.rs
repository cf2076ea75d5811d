//! Go's case mapping. Rust's differs where a letter changes into several, or changes with its place in a word.

use std::sync::LazyLock;

use regex::RegexSet;

/// Unicode's classes of characters, by what they do to a word.
static CLASSES: LazyLock<RegexSet> = LazyLock::new(|| {
    let inside_word = r"[\p{wb=ALetter}\p{wb=HL}\p{wb=Numeric}\p{wb=Extend}\p{wb=ExtendNumLet}\p{wb=Format}\p{wb=ZWJ}]";
    RegexSet::new([r"\p{Cased}", r"[\p{wb=MidLetter}\p{wb=MidNumLet}']", inside_word]).expect("the patterns are valid")
});

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Cased,
    /// A single joiner continues a word, as in `it's` and `a.b`. Two in a row end the word.
    Joiner,
    /// Digits, underscores, accents, and letters without case.
    InsideWord,
    Separator,
}

impl Class {
    fn of(c: char) -> Self {
        let first_match = CLASSES.matches(c.encode_utf8(&mut [0; 4])).into_iter().next();
        first_match.map_or(Self::Separator, |index| [Self::Cased, Self::Joiner, Self::InsideWord][index])
    }
}

/// `strings.ToUpper`: one character for one, so `ß` stays.
pub fn upper(text: &str) -> String {
    text.chars().map(|c| with_iota_as_capital(c).or(only(c.to_uppercase())).unwrap_or(c)).collect()
}

/// `strings.ToLower`: `İ` loses its dot, and a last `Σ` is like any other.
pub fn lower(text: &str) -> String {
    text.chars().map(|c| c.to_lowercase().next().unwrap_or(c)).collect()
}

/// `cases.Title` with `NoLower`: the first cased letter of each word takes its title case.
pub fn title(text: &str) -> String {
    let mut out = String::new();
    let mut is_in_word = false;
    let mut previous = Class::Separator;
    for c in text.chars() {
        let class = Class::of(c);
        if class == Class::Cased && !is_in_word {
            out += &title_case(c);
        } else {
            out.push(c);
        }
        is_in_word = match class {
            Class::Cased => true,
            Class::Joiner => is_in_word && previous != Class::Joiner,
            Class::InsideWord => is_in_word,
            Class::Separator => false,
        };
        previous = class;
    }
    out
}

fn title_case(c: char) -> String {
    if let Some(capital) = with_iota_as_capital(c) {
        return capital.into();
    }
    match c {
        'Ǆ'..='ǆ' => "ǅ".into(),
        'Ǉ'..='ǉ' => "ǈ".into(),
        'Ǌ'..='ǌ' => "ǋ".into(),
        'Ǳ'..='ǳ' => "ǲ".into(),
        // Georgian has capitals, but starts no word with one.
        'ა'..='ჿ' => c.into(),
        // The capital of this letter is the second character of its upper case.
        'ŉ' => c.to_uppercase().collect(),
        _ => {
            let mut capitals = c.to_uppercase();
            let first = capitals.next();
            // A capital iota here was a subscript, and becomes one again.
            let rest = capitals.flat_map(|next| if next == 'Ι' { '\u{345}' } else { next }.to_lowercase());
            first.into_iter().chain(rest).collect()
        }
    }
}

/// The one-character capital of a Greek letter with an iota below it.
fn with_iota_as_capital(c: char) -> Option<char> {
    match c {
        // In each row of sixteen, eight small letters come before their capitals.
        '\u{1f80}'..='\u{1faf}' => char::from_u32(u32::from(c) | 8),
        '\u{1fb3}' | '\u{1fbc}' => Some('\u{1fbc}'),
        '\u{1fc3}' | '\u{1fcc}' => Some('\u{1fcc}'),
        '\u{1ff3}' | '\u{1ffc}' => Some('\u{1ffc}'),
        _ => None,
    }
}

fn only(mut chars: impl ExactSizeIterator<Item = char>) -> Option<char> {
    if chars.len() == 1 { chars.next() } else { None }
}
