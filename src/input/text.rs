//! Bytes as text: UTF-8, or what a byte order mark says.

use std::borrow::Cow;
use std::io::Read;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};

use super::paths::{STDIN_NAME, is_stdin};
use crate::base::diagnostic::{Diagnostic, InputError, Source};

/// A file, or standard input for `-`.
pub fn read(path: &Path) -> Result<Source, InputError> {
    let mut bytes = Vec::new();
    let (name, outcome) = if is_stdin(path) {
        (STDIN_NAME.to_owned(), std::io::stdin().read_to_end(&mut bytes))
    } else {
        (path.display().to_string(), std::fs::File::open(path).and_then(|mut file| file.read_to_end(&mut bytes)))
    };
    outcome.map_err(|error| InputError::unreadable(Path::new(&name), error))?;
    let mut source = Source::of_file(&name, decode(&name, &bytes)?);
    source.is_piped = is_stdin(path) || !path.is_file();
    Ok(source)
}

/// Fails on other bytes, since replacing them could make one name of two.
pub fn decode<'a>(name: &str, bytes: &'a [u8]) -> Result<Cow<'a, str>, InputError> {
    let (text, encoding, has_errors) = UTF_8.decode(bytes);
    if !has_errors {
        return Ok(text);
    }
    let valid = if encoding == UTF_8 {
        &bytes[..Encoding::utf8_valid_up_to(bytes)]
    } else {
        text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default().as_bytes()
    };
    Err(not_utf8(name, memchr::memchr_iter(b'\n', valid).count() + 1))
}

/// For telling a file's kind from a part of it, which may end in the middle of a character.
pub fn decode_lossily(bytes: &[u8]) -> Cow<'_, str> {
    UTF_8.decode(bytes).0
}

pub fn has_byte_order_mark(start: &[u8]) -> bool {
    Encoding::for_bom(start).is_some()
}

pub fn not_utf8(name: &str, line: usize) -> InputError {
    let help = "save the file as UTF-8 (in Excel, as \"CSV UTF-8\"), or convert it: iconv -f WINDOWS-1252 -t UTF-8";
    Diagnostic::error(format!("{name}:{line}: this line is not UTF-8")).with_help(help.to_owned()).into()
}
