//! The repositories of a test, driven by the real `git`.

use std::ffi::OsStr;
use std::fs::{self, OpenOptions};
use std::io::Write;
use std::ops::Deref;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Dispat, Outcome, Sandbox};

/// Spares each push the processes that only serve a long-lived repository, whoever runs the server.
const SERVER_CONFIG: &str = "\
[core]
bare = true
fsync = none
alternateRefsCommand = true
[receive]
autogc = false
";

/// A git repository, bare or not.
#[derive(Debug, Clone)]
pub(crate) struct Repo {
    sandbox: Sandbox,
    root: PathBuf,
}

impl Repo {
    /// Runs `git init` with `options` on the folder `name` of the sandbox.
    pub(crate) fn init(sandbox: &Sandbox, name: &str, options: &[&str]) -> Self {
        let repo = Self { sandbox: sandbox.clone(), root: sandbox.path().join(name) };
        succeed(sandbox.command("git").arg("init").args(options).arg(name));
        repo
    }

    /// An empty bare repository in the folder `name` of the sandbox, to be pushed to.
    pub(crate) fn server(sandbox: &Sandbox, name: &str) -> Self {
        let repo = Self { sandbox: sandbox.clone(), root: sandbox.path().join(name) };
        repo.write_git_directory(".", SERVER_CONFIG);
        repo
    }

    /// Writes what git needs to take the folder `dir` for a repository on `main`.
    fn write_git_directory(&self, dir: &str, config: &str) {
        for folder in ["objects/info", "objects/pack", "refs/heads", "refs/tags"] {
            fs::create_dir_all(self.path(dir).join(folder)).unwrap();
        }
        self.write(&format!("{dir}/HEAD"), "ref: refs/heads/main\n");
        let format = "[core]\nrepositoryformatversion = 0\n";
        self.write(&format!("{dir}/config"), format!("{format}{config}"));
    }

    pub(crate) fn sandbox(&self) -> &Sandbox {
        &self.sandbox
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    pub(crate) fn path(&self, relative: &str) -> PathBuf {
        self.root.join(relative)
    }

    /// Runs git, which must succeed, and gives its output without the last line end.
    #[track_caller]
    pub(crate) fn git(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> String {
        succeed(self.git_command().args(args))
    }

    /// Prepares git, for a call that may fail or needs more than arguments.
    pub(crate) fn git_command(&self) -> Command {
        let mut command = self.sandbox.command("git");
        command.current_dir(&self.root);
        command
    }

    /// The names of all tags, sorted.
    pub(crate) fn tags(&self) -> Vec<String> {
        self.git(["tag", "--list"]).lines().map(str::to_owned).collect()
    }

    /// The hash of the commit that `revision` leads to.
    #[track_caller]
    pub(crate) fn commit_of(&self, revision: &str) -> String {
        self.git(["rev-parse", "--verify", &format!("{revision}^{{commit}}")])
    }

    #[track_caller]
    pub(crate) fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    /// Writes a file, and the folders on its way.
    pub(crate) fn write(&self, relative: &str, content: impl AsRef<[u8]>) {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    fn append(&self, relative: &str, line: &str) {
        let file = OpenOptions::new().append(true).create(true).open(self.path(relative));
        writeln!(file.unwrap(), "{line}").unwrap();
    }

    /// Writes an executable shell script, such as a git hook.
    pub(crate) fn write_script(&self, relative: &str, body: &str) {
        self.write(relative, format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(self.path(relative), fs::Permissions::from_mode(0o755)).unwrap();
    }
}

/// A work tree whose `origin` is a bare repository of the same sandbox.
///
/// Each checkout has its own `DISPAT_STATE_DIR`, so two of them behave as two machines.
#[derive(Debug, Clone)]
pub(crate) struct Checkout {
    repo: Repo,
    origin: Repo,
}

impl Deref for Checkout {
    type Target = Repo;

    fn deref(&self) -> &Repo {
        &self.repo
    }
}

impl Checkout {
    /// An empty repository on `main` in the folder `repo`, with an empty `origin.git` beside it.
    pub(crate) fn empty() -> Self {
        Self::in_sandbox(&Sandbox::new(), "repo", "origin")
    }

    /// Another such repository in the same sandbox, in the folder `name`, with `<name>.git` beside it.
    pub(crate) fn sibling(&self, name: &str) -> Self {
        Self::in_sandbox(&self.sandbox, name, name)
    }

    fn in_sandbox(sandbox: &Sandbox, name: &str, origin: &str) -> Self {
        let origin = Repo::server(sandbox, &format!("{origin}.git"));
        let repo = Repo { sandbox: sandbox.clone(), root: sandbox.path().join(name) };
        let url = origin.root.display();
        let remote = format!("url = {url}\nfetch = +refs/heads/*:refs/remotes/origin/*");
        let config = format!("[core]\nbare = false\n[remote \"origin\"]\n{remote}\n");
        repo.write_git_directory(".git", &config);
        Self { repo, origin }
    }

    /// Has the effect of `git submodule add` for a `source` that is all pushed, and starts no process.
    pub(crate) fn add_submodule(&self, name: &str, path: &str, source: &Self) {
        let git_dir = format!(".git/modules/{name}");
        copy_folder(&source.root, &self.path(path));
        fs::create_dir_all(self.path(".git/modules")).unwrap();
        fs::rename(self.path(path).join(".git"), self.path(&git_dir)).unwrap();
        let to_top = "../".repeat(path.split('/').count());
        self.write(&format!("{path}/.git"), format!("gitdir: {to_top}{git_dir}\n"));
        self.append(&format!("{git_dir}/config"), &format!("[core]\nworktree = ../../../{path}"));
        let origin_head = "ref: refs/remotes/origin/main\n";
        self.write(&format!("{git_dir}/refs/remotes/origin/HEAD"), origin_head);
        let entry = format!("[submodule \"{name}\"]\nurl = {}", source.origin.root.display());
        self.append(".gitmodules", &format!("{entry}\npath = {path}"));
        self.append(".git/config", &format!("{entry}\nactive = true"));
    }

    /// The work tree of `other` that is checked out at `path` in this one.
    pub(crate) fn submodule(&self, path: &str, other: &Self) -> Self {
        let repo = Repo { sandbox: self.sandbox.clone(), root: self.path(path) };
        Self { repo, origin: other.origin.clone() }
    }

    pub(crate) fn origin(&self) -> &Repo {
        &self.origin
    }

    /// Clones the origin into the folder `name` of the sandbox.
    pub(crate) fn clone_as(&self, name: &str) -> Self {
        self.clone_with(name, &[])
    }

    /// Clones the origin with `options`. Pass `--no-local` for a depth or a filter to apply.
    pub(crate) fn clone_with(&self, name: &str, options: &[&str]) -> Self {
        let sandbox = self.sandbox.clone();
        succeed(sandbox.command("git").arg("clone").args(options).arg(&self.origin.root).arg(name));
        let root = sandbox.path().join(name);
        Self { repo: Repo { sandbox, root }, origin: self.origin.clone() }
    }

    /// Commits everything in the work tree, even if that is nothing.
    pub(crate) fn commit(&self, message: &str) {
        self.git(["add", "--all"]);

        self.git(["commit", "--allow-empty", "--cleanup=verbatim", "--message", message]);
    }

    /// Commits a change to a file of `packages/<package>`.
    pub(crate) fn change(&self, package: &str, message: &str) {
        self.edit(package, message);
        self.commit(message);
    }

    pub(super) fn edit(&self, package: &str, line: &str) {
        self.append(&format!("packages/{package}/source.txt"), line);
    }

    /// Puts an annotated tag on `HEAD`.
    pub(crate) fn tag(&self, name: &str) {
        self.git(["tag", "--annotate", "--message", name, name]);
    }

    /// Pushes the branch and every tag.
    pub(crate) fn push(&self) {
        self.git(["push", "--set-upstream", "--tags", "origin", "HEAD"]);
    }

    /// Has the effect of [`Self::push`] on a new repository with an empty origin, and starts no process.
    pub(super) fn copy_to_origin(&self) {
        for folder in ["objects", "refs"] {
            copy_folder(&self.path(".git").join(folder), &self.origin.path(folder));
        }
        self.write(".git/refs/remotes/origin/main", self.read(".git/refs/heads/main"));
        let upstream = "[branch \"main\"]\nremote = origin\nmerge = refs/heads/main\n";
        self.write(".git/config", self.read(".git/config") + upstream);
    }

    pub(crate) fn state_dir(&self) -> PathBuf {
        self.root.with_added_extension("state")
    }

    /// Prepares `dispat` at the top of the work tree.
    pub(crate) fn command(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Dispat {
        Dispat::new(&self.sandbox, &self.root).env("DISPAT_STATE_DIR", self.state_dir()).args(args)
    }

    /// Runs `dispat` to its end.
    #[track_caller]
    pub(crate) fn dispat(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Outcome {
        self.command(args).run()
    }
}

fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let target = to.join(entry.file_name());
        if entry.file_type().unwrap().is_dir() {
            copy_folder(&entry.path(), &target);
        } else {
            fs::copy(entry.path(), target).unwrap();
        }
    }
}

#[track_caller]
fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim_end_matches('\n').to_owned()
}
