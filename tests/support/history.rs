//! Writing the history that a test starts from. It takes no process, where git would take several.

use git2::{Config, IndexAddOption, Repository};

use super::Repo;

/// Adds commits and tags to a plain repository, as `git` would without hooks or filters.
pub(super) struct HistoryWriter(Repository);

impl HistoryWriter {
    pub(super) fn new(repo: &Repo) -> Self {
        let repository = Repository::open(repo.root()).unwrap();
        // In place of the configuration of whoever runs the tests.
        let config = Config::open(&repo.sandbox().home().join(".gitconfig")).unwrap();
        repository.set_config(&config).unwrap();
        Self(repository)
    }

    /// Commits everything in the work tree, even if that is nothing.
    pub(super) fn commit(&self, message: &str) {
        let mut index = self.0.index().unwrap();
        for mut submodule in self.0.submodules().unwrap() {
            submodule.add_to_index(false).unwrap();
        }
        index.add_all(["*"], IndexAddOption::DEFAULT, None).unwrap();
        index.write().unwrap();
        let tree = self.0.find_tree(index.write_tree().unwrap()).unwrap();
        let parent = self.0.head().ok().map(|head| head.peel_to_commit().unwrap());
        let parents: Vec<_> = parent.iter().collect();
        let author = self.0.signature().unwrap();
        let message = format!("{}\n", message.strip_suffix('\n').unwrap_or(message));
        self.0.commit(Some("HEAD"), &author, &author, &message, &tree, &parents).unwrap();
    }

    /// Puts an annotated tag on `HEAD`.
    pub(super) fn tag(&self, name: &str) {
        let head = self.0.revparse_single("HEAD").unwrap();
        let tagger = self.0.signature().unwrap();
        self.0.tag(name, &head, &tagger, &format!("{name}\n"), false).unwrap();
    }
}
