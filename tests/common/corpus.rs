//! Other projects' rules and tests, which lie beside the repository. docs/architecture.md lists them.

use std::io::Write;
use std::path::Path;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../shared");

pub struct Corpus;

impl Corpus {
    /// Where the corpus is absent, this says that the running test was skipped.
    pub fn find() -> Option<Self> {
        if Path::new(FOLDER).join("corpus").is_dir() {
            return Some(Self);
        }
        let test = std::thread::current().name().unwrap_or("a test").to_owned();
        // Unlike `eprintln!`, this is shown for a test that passes.
        writeln!(std::io::stderr(), "SKIPPED {test}: there is no corpus in ../shared").ok();
        None
    }

    pub fn path(&self, path: &str) -> String {
        format!("{FOLDER}/{path}")
    }

    pub fn files(&self, pattern: &str) -> Vec<String> {
        let paths = glob::glob(&self.path(pattern)).unwrap();
        let paths: Vec<_> = paths.map(|path| path.unwrap().display().to_string()).collect();
        assert!(!paths.is_empty(), "nothing matches {pattern}");
        paths
    }
}
