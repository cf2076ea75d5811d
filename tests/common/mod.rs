//! Runs the binary in a scratch folder.
#![allow(dead_code, reason = "each test binary uses its own part of this")]

pub mod browser;
pub mod corpus;
pub mod generate;
pub mod mock;
pub mod queries;
pub mod random;
mod random_histograms;
pub mod script;
pub mod server;

use std::io::Read;
use std::path::{Path, PathBuf};

use base64::Engine;

pub struct Sandbox(tempfile::TempDir);

pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn file(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// A page's text, followed by the data that it holds compressed.
    pub fn read_page(&self, name: &str) -> String {
        let mut page = self.read(name);
        let (_, rest) = page.split_once(r#"<script id="data" type="text/plain">"#).unwrap();
        let packed = base64::engine::general_purpose::STANDARD.decode(rest.split_once('<').unwrap().0).unwrap();
        flate2::read::ZlibDecoder::new(&packed[..]).read_to_string(&mut page).unwrap();
        page
    }

    pub fn run(&self, arguments: &[&str]) -> Output {
        self.pipe("", arguments)
    }

    pub fn pipe(&self, stdin: impl Into<Vec<u8>>, arguments: &[&str]) -> Output {
        run_in(self.0.path(), env!("CARGO_BIN_EXE_burnlatch"), stdin, arguments)
    }

    /// Runs a shell script, in which `burnlatch` is the binary.
    pub fn shell(&self, script: &str) -> Output {
        let script = format!(r#"burnlatch() {{ "$0" "$@"; }}; {script}"#);
        self.peer("sh", &["-c", &script, env!("CARGO_BIN_EXE_burnlatch")])
    }

    /// Runs promtool or another peer from PATH.
    pub fn peer(&self, program: &str, arguments: &[&str]) -> Output {
        run_in(self.0.path(), program, "", arguments)
    }
}

fn run_in(folder: &Path, program: &str, stdin: impl Into<Vec<u8>>, arguments: &[&str]) -> Output {
    let output = assert_cmd::Command::new(program).current_dir(folder).args(arguments).write_stdin(stdin).output();
    let output = output.unwrap_or_else(|error| panic!("cannot run {program}: {error}"));
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    Output { code: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr: text(&output.stderr) }
}

/// Runs the binary in the repository's root.
pub fn burnlatch(arguments: &[&str]) -> Output {
    run_in(Path::new(env!("CARGO_MANIFEST_DIR")), env!("CARGO_BIN_EXE_burnlatch"), "", arguments)
}

pub fn in_repository(path: &str) -> String {
    format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))
}

impl Output {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that either stream has `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no {text:?} in:\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}:\n{}\n{}", self.stdout, self.stderr))
    }
}
