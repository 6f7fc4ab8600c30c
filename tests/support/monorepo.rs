//! Describing a monorepo in a few words.

use serde_json::{Value, json};

use super::Checkout;
use super::history::HistoryWriter;

/// The packages, configuration and history that a test starts from.
///
/// Packages are the folders of `packages/`, which is the space `libs`. They, `dispat.json` and the
/// other files go into a first commit that releases nothing; the history follows in the order given.
#[derive(Debug)]
#[must_use]
pub(crate) struct Monorepo {
    config: Value,
    files: Vec<(String, String)>,
    history: Vec<Step>,
}

#[derive(Debug)]
enum Step {
    Commit(String),
    Change { package: String, message: String },
    Tag(String),
}

impl Monorepo {
    pub(crate) fn new() -> Self {
        let config = json!({ "spaces": { "libs": { "path": "packages" } } });
        Self { config, files: Vec::new(), history: Vec::new() }
    }

    pub(crate) fn package(self, name: &str) -> Self {
        self.file(&format!("packages/{name}/source.txt"), "")
    }

    pub(crate) fn packages(self, names: impl IntoIterator<Item: AsRef<str>>) -> Self {
        names.into_iter().fold(self, |repo, name| repo.package(name.as_ref()))
    }

    /// Makes `consumer` depend on `providers`, and on nothing else.
    pub(crate) fn depends(self, consumer: &str, providers: &[&str]) -> Self {
        self.config(json!({ "dependencies": { consumer: providers } }))
    }

    /// Defines a script at the root.
    pub(crate) fn script(self, name: &str, command: &str) -> Self {
        self.config(json!({ "scripts": { name: command } }))
    }

    /// Makes every package run `command` in the `flow` slot `slot`, through a script of that name.
    pub(crate) fn stage(self, slot: &str, command: &str) -> Self {
        self.script(slot, command).config(json!({ "flow": { slot: slot } }))
    }

    /// Makes a release commit its records and push them.
    pub(crate) fn pushing(self) -> Self {
        self.config(json!({ "commit": { "enabled": true, "push": true } }))
    }

    /// Keeps run records, run leases and named locks in a folder that all clones share.
    ///
    /// On the remote they take half the pushes of a release, so this is for tests of other things.
    /// The release lock and the ledger stay on the remote.
    pub(crate) fn runs_in_a_folder(self) -> Self {
        self.config(json!({ "state": { "store": "../runs" } }))
    }

    /// Undoes [`Self::runs_in_a_folder`].
    pub(crate) fn runs_on_the_remote(self) -> Self {
        self.config(json!({ "state": { "store": null } }))
    }

    /// Merges `patch` into `dispat.json`: objects key by key, and a null removes its key.
    pub(crate) fn config(mut self, patch: Value) -> Self {
        merge(&mut self.config, patch);
        self
    }

    pub(crate) fn file(mut self, path: &str, content: &str) -> Self {
        self.files.push((path.to_owned(), content.to_owned()));
        self
    }

    /// Adds a commit that changes no file, so that its scope alone says whom it concerns.
    pub(crate) fn commit(mut self, message: &str) -> Self {
        self.history.push(Step::Commit(message.to_owned()));
        self
    }

    /// Adds a commit that changes a file of `package`.
    pub(crate) fn change(mut self, package: &str, message: &str) -> Self {
        self.history
            .push(Step::Change { package: package.to_owned(), message: message.to_owned() });
        self
    }

    /// Tags the latest commit.
    pub(crate) fn tag(mut self, name: &str) -> Self {
        self.history.push(Step::Tag(name.to_owned()));
        self
    }

    /// Makes the repository, and pushes its branch and tags to its origin.
    pub(crate) fn build(self) -> Checkout {
        self.build_in(Checkout::empty())
    }

    /// The same in `repo`, which has no commit yet.
    pub(crate) fn build_in(self, repo: Checkout) -> Checkout {
        self.write_history(&repo);
        repo.copy_to_origin();
        repo
    }

    /// Writes the files, commits and tags, and pushes nothing.
    pub(crate) fn write_history(&self, repo: &Checkout) {
        repo.write("dispat.json", format!("{:#}\n", self.config));
        for (path, content) in &self.files {
            repo.write(path, content);
        }
        let history = HistoryWriter::new(repo);
        history.commit("chore(release): set up");
        for step in &self.history {
            match step {
                Step::Commit(message) => history.commit(message),
                Step::Change { package, message } => {
                    repo.edit(package, message);
                    history.commit(message);
                }
                Step::Tag(name) => history.tag(name),
            }
        }
    }
}

fn merge(target: &mut Value, patch: Value) {
    match (target, patch) {
        (Value::Object(target), Value::Object(patch)) => {
            for (key, value) in patch {
                if value.is_null() {
                    target.shift_remove(&key);
                } else {
                    merge(target.entry(key).or_insert(Value::Null), value);
                }
            }
        }
        (target, patch) => *target = patch,
    }
}
