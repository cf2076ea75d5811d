//! The only way to write a file. A command claims each output before its long work, and the claim is refused if
//! writing would cost the user a file.

mod kind;
mod target;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

pub use self::kind::{Kind, QUEUE_HEADER};
use self::target::Target;
use crate::base::diagnostic::InputError;
use crate::input::paths;
use crate::input::paths::FileId;

#[derive(clap::Args)]
pub struct ForceFlag {
    /// Let an output replace an input, or a file that is not its own earlier output
    #[arg(long)]
    force: bool,
}

/// The outputs of one run.
pub struct Outputs {
    is_forced: bool,
    inputs: Vec<PathBuf>,
    claimed: Vec<Claim>,
}

struct Claim {
    flag: &'static str,
    file: PathBuf,
}

/// Leave to write to one place.
pub struct Output {
    path: PathBuf,
    target: Target,
}

impl Outputs {
    /// `inputs` are all the files that the run reads.
    pub fn new(flag: &ForceFlag, inputs: Vec<PathBuf>) -> Self {
        Self { is_forced: flag.force, inputs, claimed: Vec::new() }
    }

    /// `path` is the flag's value, if the flag was given.
    pub fn claim(&mut self, kind: Kind<'_>, path: Option<&Path>) -> Result<Option<Output>, InputError> {
        let Some(path) = path else { return Ok(None) };
        let target = Target::of(path).map_err(|error| unwritable(path, &error))?;
        if !self.is_forced && self.is_input(path) {
            return Err(refusal(kind, &format!("the input {}", path.display())));
        }
        if let Target::File(file) = &target {
            if let Some(earlier) = self.claimed.iter().find(|claim| claim.file == *file) {
                let flags = [earlier.flag, kind.flag()].join(" and ");
                return Err(InputError::of_options(format!("{flags} would both write {}", path.display())));
            }
            if !self.is_forced && !kind.may_replace(file).map_err(|error| InputError::unreadable(path, error))? {
                return Err(refusal(kind, &format!("{}, which is not {}", path.display(), kind.description())));
            }
            self.claimed.push(Claim { flag: kind.flag(), file: file.clone() });
        }
        target.try_out().map_err(|error| unwritable(path, &error))?;
        Ok(Some(Output { path: path.to_owned(), target }))
    }

    /// Writes files below a directory, which is made if need be. If one of them may not be replaced, none is written.
    pub fn write_all(&mut self, kind: Kind<'_>, files: Vec<(&Path, &str)>) -> Result<(), InputError> {
        let mut claimed = Vec::new();
        for (path, text) in files {
            if let Some(folder) = path.parent() {
                std::fs::create_dir_all(folder).map_err(|error| unwritable(path, &error))?;
            }
            claimed.extend(self.claim(kind, Some(path))?.map(|output| (output, text)));
        }
        claimed.iter().try_for_each(|(output, text)| output.write_text(text))
    }

    pub fn is_input(&self, path: &Path) -> bool {
        // A terminal or /dev/null can be read and written at no loss.
        if paths::is_stdin(path) || !path.is_file() {
            return false;
        }
        let Some(output) = FileId::of(path) else { return false };
        self.inputs.iter().any(|input| FileId::of(on_disk(input)).as_ref() == Some(&output))
    }
}

/// Whether an output is a directory: it is one already, ends in a separator, or has no extension where an input is one.
pub fn names_directory(output: &Path, inputs: &[PathBuf]) -> bool {
    let is_bare_name = output.extension().is_none() && !output.exists() && !paths::is_stdin(output);
    output.is_dir()
        || output.as_os_str().to_string_lossy().ends_with(std::path::is_separator)
        || (is_bare_name && inputs.iter().any(|input| input.is_dir()))
}

/// Standard input may be redirected from a file.
fn on_disk(input: &Path) -> &Path {
    if paths::is_stdin(input) || input == Path::new(paths::STDIN_NAME) { Path::new("/dev/stdin") } else { input }
}

fn refusal(kind: Kind<'_>, what: &str) -> InputError {
    let flag = kind.flag();
    InputError::of_options(format!(
        "{flag} would overwrite {what}. Was its value left out? Give {flag} another file, or add --force to lose this one"
    ))
}

fn unwritable(path: &Path, error: &io::Error) -> InputError {
    InputError::new(format!("cannot write {}: {error}", path.display()))
}

impl Output {
    /// For a flag whose very purpose is to change an input.
    pub fn in_place(path: &Path) -> Result<Self, InputError> {
        Ok(Self { path: path.to_owned(), target: Target::of(path).map_err(|error| unwritable(path, &error))? })
    }

    /// As the user gave it, unless it is a stream, which cannot be read back.
    pub fn file(&self) -> Option<&Path> {
        match self.target {
            Target::File(_) => Some(&self.path),
            Target::Stdout | Target::Stderr | Target::Stream(_) => None,
        }
    }

    pub fn is_stdout(&self) -> bool {
        matches!(self.target, Target::Stdout)
    }

    pub fn extension(&self) -> Option<&str> {
        self.path.extension()?.to_str()
    }

    /// A file is replaced only once all of its new content is on disk.
    pub fn write(&self, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), InputError> {
        self.target.write(content).map_err(|error| unwritable(&self.path, &error))
    }

    pub fn write_text(&self, text: &str) -> Result<(), InputError> {
        self.write(|out| out.write_all(text.as_bytes()))
    }
}
