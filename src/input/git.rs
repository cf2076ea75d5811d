//! Files as they were at a revision. It runs `git`, and only to read.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::base::diagnostic::{Diagnostic, InputError};

const USUAL_BRANCHES: [&str; 5] = ["origin/HEAD", "origin/main", "origin/master", "main", "master"];

pub struct Repository {
    pub top: PathBuf,
}

/// A commit, beside the work tree. Its paths start at the top of the repository.
pub struct Revision {
    pub repository: Repository,
    commit: String,
    /// How to speak of it.
    pub name: String,
    files: HashSet<PathBuf>,
    /// Those of `files` that the work tree lacks, or may have otherwise.
    pub changed: BTreeSet<PathBuf>,
}

/// The output, or what git complained of.
fn git(folder: &Path, arguments: &[&str]) -> Result<Vec<u8>, String> {
    let mut command = Command::new("git");
    // Without this, even a command that reads may rewrite the index.
    command.env("GIT_OPTIONAL_LOCKS", "0");
    let output = command.arg("-C").arg(folder).args(arguments).stdin(Stdio::null()).output();
    let output = output.map_err(|error| format!("git cannot be run: {error}"))?;
    if output.status.success() {
        Ok(output.stdout)
    } else {
        Err(String::from_utf8_lossy(&output.stderr).trim().to_owned())
    }
}

fn line(output: Vec<u8>) -> String {
    String::from_utf8_lossy(&output).trim_end_matches(['\r', '\n']).to_owned()
}

fn paths(output: &[u8]) -> impl Iterator<Item = PathBuf> {
    output
        .split(|byte| *byte == 0)
        .filter(|name| !name.is_empty())
        .map(|name| String::from_utf8_lossy(name).into_owned().into())
}

/// `path` with its links resolved, as far as it exists.
pub fn resolved(path: &Path) -> PathBuf {
    let path = std::path::absolute(Path::new(".").join(path)).unwrap_or_else(|_| path.to_owned());
    let known =
        path.ancestors().find_map(|ancestor| Some((ancestor.canonicalize().ok()?, path.strip_prefix(ancestor).ok()?)));
    known.map_or(path.clone(), |(ancestor, rest)| ancestor.components().chain(rest.components()).collect())
}

impl Repository {
    pub fn around(path: &Path) -> Result<Self, InputError> {
        let path = resolved(path);
        let folder = path.ancestors().find(|ancestor| ancestor.is_dir()).unwrap_or(&path);
        match git(folder, &["rev-parse", "--show-toplevel"]) {
            Ok(top) => Ok(Self { top: resolved(Path::new(&line(top))) }),
            Err(why) => {
                let error = Diagnostic::error(format!("cannot find the git repository of {}: {why}", folder.display()));
                Err(error.with_help("without git, give a directory of the old rules as the base".to_owned()).into())
            }
        }
    }

    fn commit(&self, name: &str) -> Option<String> {
        git(&self.top, &["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{name}^{{commit}}")])
            .ok()
            .map(line)
    }

    fn lacks(&self, what: &str, branch: &str) -> InputError {
        let is_shallow = git(&self.top, &["rev-parse", "--is-shallow-repository"]).is_ok_and(|it| line(it) == "true");
        let branch = branch.trim_start_matches("origin/");
        let is_branch = !branch.starts_with(['-', '@']) && !branch.starts_with("HEAD") && !branch.contains(['~', '^']);
        let refspec = if is_branch { format!(" +{branch}:refs/remotes/origin/{branch}") } else { String::new() };
        if !is_shallow {
            let help = format!("check the name, or fetch it: git fetch origin{refspec}");
            return Diagnostic::error(format!("git has no {what}")).with_help(help).into();
        }
        let help = format!(
            "run git fetch --unshallow origin{refspec}, or clone with all history: \
             `fetch-depth: 0` on GitHub, `GIT_DEPTH: 0` on GitLab"
        );
        Diagnostic::error(format!("this clone is shallow, and lacks the {what}")).with_help(help).into()
    }

    /// A CI job has the branch that it merges into only as the remote's.
    fn commit_here_or_there(&self, name: &str) -> Option<String> {
        self.commit(name).or_else(|| self.commit(&format!("origin/{name}")))
    }

    #[cfg(feature = "cli")]
    pub fn has_revision(&self, name: &str) -> bool {
        self.commit_here_or_there(name).is_some()
    }

    pub fn revision(self, name: &str) -> Result<Revision, InputError> {
        let commit = self.commit_here_or_there(name).ok_or_else(|| self.lacks(&format!("revision `{name}`"), name))?;
        self.at(commit, name.to_owned())
    }

    /// Where the work tree's history left `branch`, or else the default branch.
    pub fn merge_base(self, branch: Option<&str>) -> Result<Revision, InputError> {
        let candidates = match branch {
            Some(branch) => vec![format!("origin/{branch}"), branch.to_owned()],
            None => USUAL_BRANCHES.map(str::to_owned).into(),
        };
        let found = candidates.into_iter().find_map(|name| Some((self.commit(&name)?, name)));
        let what = branch.map_or("default branch".to_owned(), |branch| format!("branch `{branch}`"));
        let (tip, mut name) = found.ok_or_else(|| self.lacks(&what, branch.unwrap_or("main")))?;
        if let Ok(meant) = git(&self.top, &["rev-parse", "--abbrev-ref", &name]) {
            name = line(meant);
        }
        let commit = git(&self.top, &["merge-base", &tip, "HEAD"]).map(line);
        let commit = commit.map_err(|_| self.lacks(&format!("commit at which this branch left {name}"), &name))?;
        self.at(commit, name)
    }

    fn at(self, commit: String, name: String) -> Result<Revision, InputError> {
        let list =
            |arguments: &[&str]| git(&self.top, arguments).map_err(|why| InputError::new(format!("git failed: {why}")));
        let (files, differing) = rayon::join(
            || list(&["ls-tree", "-r", "-z", "--name-only", &commit]),
            || list(&["diff-index", "-z", "--name-only", "--no-renames", "--ignore-submodules=dirty", &commit, "--"]),
        );
        let files: HashSet<_> = paths(&files?).collect();
        let changed = paths(&differing?).filter(|path| files.contains(path)).collect();
        let short = commit.get(..7).unwrap_or(&commit);
        let name = if commit.starts_with(&name) { short.to_owned() } else { format!("{name} ({short})") };
        Ok(Revision { repository: self, commit, name, files, changed })
    }
}

impl Revision {
    /// The path in the repository of a file of the work tree, unless it lies outside.
    pub fn path_of(&self, file: &Path) -> Option<PathBuf> {
        resolved(file).strip_prefix(&self.repository.top).ok().map(Path::to_owned)
    }

    pub fn has(&self, path: &Path) -> bool {
        self.files.contains(path)
    }

    /// The submodule that holds `path`, if one does.
    pub fn submodule_of<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        path.ancestors().skip(1).find(|ancestor| self.files.contains(*ancestor))
    }

    /// The files at or below `path`, in order.
    pub fn files_below(&self, path: &Path) -> BTreeSet<&PathBuf> {
        self.files.iter().filter(|file| file.starts_with(path)).collect()
    }

    /// `None` for what is no file, such as a submodule.
    pub fn read(&self, path: &Path) -> Result<Option<Vec<u8>>, InputError> {
        if self.repository.top.join(path).join(".git").exists() {
            return Ok(None);
        }
        let object = format!("{}:{}", self.commit, path.to_string_lossy().replace('\\', "/"));
        let content = git(&self.repository.top, &["cat-file", "blob", &object]);
        content
            .map(Some)
            .map_err(|why| InputError::new(format!("cannot read {} of {}: {why}", path.display(), self.name)))
    }
}
