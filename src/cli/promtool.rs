//! What lets a command line that was written for promtool run unchanged.

use std::io::{BufRead, IsTerminal};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::terminal;
use crate::base::diagnostic::Diagnostic;
use crate::input::paths::relative_path;

/// promtool's subcommand, as in `check rules FILE`. It is also the usual name of a directory.
pub const WORD: &str = "rules";

// promtool takes these anywhere, and they do not bear on rules.
#[derive(clap::Args)]
pub struct GlobalFlags {
    #[arg(long, global = true, hide = true, overrides_with_all = ["experimental", "no_experimental"])]
    experimental: bool,
    #[arg(long, global = true, hide = true, overrides_with_all = ["experimental", "no_experimental"])]
    no_experimental: bool,
}

/// For arguments that follow the word: whether it names a directory beside them. promtool takes no directories, so it
/// does where one of them is a directory too, and none is a part of it.
pub fn word_is_a_folder(later: &[PathBuf]) -> bool {
    is_folder_left_out(later) && later.iter().any(|path| path.is_dir())
}

fn is_folder_left_out(later: &[PathBuf]) -> bool {
    let folder = Path::new(WORD);
    folder.is_dir() && later.iter().all(|path| relative_path(path, folder).starts_with(".."))
}

/// For a user who may have meant the directory.
pub fn note_folder_left_out(later: &[PathBuf]) {
    if is_folder_left_out(later) {
        let note = Diagnostic::note("`rules` is taken as promtool's subcommand; for the directory, write `rules/`");
        terminal::diagnose(&[note]);
    }
}

/// What standard input has, where it was not named.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Piped {
    Text,
    Nothing,
    /// It is open, and nothing came in time. Many job runners leave it so.
    Silence,
}

/// Takes nothing from standard input. After `Silence` it must not be read, as a thread still waits on it.
pub fn look_at_stdin(patience: Duration) -> Piped {
    if std::io::stdin().is_terminal() {
        return Piped::Nothing;
    }
    let (sender, receiver) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        let has_text = std::io::stdin().lock().fill_buf().is_ok_and(|bytes| !bytes.is_empty());
        sender.send(if has_text { Piped::Text } else { Piped::Nothing }).ok();
    });
    receiver.recv_timeout(patience).unwrap_or(Piped::Silence)
}
