//! Configurations on a file system in memory.

mod amending;
mod changelogs;
mod discovery;
mod env_files;
mod execution;
mod fleets;
mod inheritance;
mod keys;
mod limits;
mod lints;
mod locating;
mod packages;
mod presets;
mod properties;
mod references;
mod spellings;
mod webhooks;

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::*;
use crate::base::path::resolve;
use crate::model::workspace::{Package, Workspace};

const ROOT: &str = "/repo";
const LIBS: &str = "spaces: {libs: {path: libs}}";

/// Files by absolute path. A folder exists if it holds one.
#[derive(Debug, Clone, Default)]
pub(super) struct Tree(BTreeMap<PathBuf, Vec<u8>>);

/// The packages `libs/core`, `libs/ui` and `apps/web` and the folder `tools/cli`, not configured.
fn folders() -> Tree {
    let files = ["libs/core/src/lib", "libs/ui/src/lib", "apps/web/main", "tools/cli/main"];
    files.into_iter().fold(Tree::default(), |tree, file| tree.with(file, ""))
}

/// [`folders`], with `yaml` for the root file.
fn repo(yaml: &str) -> Tree {
    folders().with("dispat.yaml", yaml)
}

/// [`repo`], with the space `libs` after the keys of `yaml`.
fn libs(yaml: &str) -> Tree {
    repo(&format!("{yaml}\n{LIBS}"))
}

impl Tree {
    pub(super) fn with(mut self, path: &str, content: impl AsRef<[u8]>) -> Self {
        self.0.insert(Path::new(ROOT).join(path), content.as_ref().to_vec());
        self
    }

    pub(super) fn load(&self, overrides: &Overrides) -> Result<RootConfig, ConfigError> {
        load(&locate(self, Path::new(ROOT), None)?, overrides)
    }

    fn discover(&self) -> Result<Discovered, ConfigError> {
        discover(self, &self.load(&Overrides::default())?)
    }

    #[track_caller]
    fn workspace(&self) -> Workspace {
        self.discover().map_err(|error| error.to_string()).unwrap().workspace
    }

    #[track_caller]
    fn package(&self, name: &str) -> Package {
        self.workspace().packages.into_iter().find(|package| package.name.as_str() == name).unwrap()
    }

    #[track_caller]
    fn error(&self) -> String {
        self.discover().map(drop).unwrap_err().to_string()
    }

    /// Checks that the root file alone is refused, with `text`.
    #[track_caller]
    fn fails_to_load(&self, text: &str) {
        assert!(self.load(&Overrides::default()).is_err(), "loaded, despite {text:?}");
        assert_says(&self.error(), text);
    }

    /// Checks that the root file is accepted and discovery then fails with `text`.
    #[track_caller]
    fn fails_to_discover(&self, text: &str) {
        self.load(&Overrides::default()).map_err(|error| error.to_string()).unwrap();
        assert_says(&self.error(), text);
    }
}

#[track_caller]
fn assert_says(message: &str, text: &str) {
    assert!(
        message.starts_with("config: ") && message.contains(text),
        "\nwanted: {text}\n   got: {message}"
    );
}

fn names<T: AsRef<str>>(items: impl IntoIterator<Item = T>) -> Vec<String> {
    items.into_iter().map(|item| item.as_ref().to_owned()).collect()
}

impl Files for Tree {
    fn read(&self, path: &Path, limit: usize) -> io::Result<Vec<u8>> {
        self.is_folder(path)?;
        let bytes = self.0.get(path).ok_or(ErrorKind::IsADirectory)?;
        Ok(bytes[..bytes.len().min(limit)].to_vec())
    }

    fn list(&self, path: &Path) -> io::Result<Vec<Entry>> {
        let inside = self.0.keys().filter_map(|file| file.strip_prefix(path).ok()?.iter().next());
        // In reverse, since a file system promises no order.
        let names = inside.collect::<BTreeSet<_>>().into_iter().rev();
        names
            .map(|name| {
                Ok(Entry { name: name.into(), is_folder: self.is_folder(&path.join(name))? })
            })
            .collect()
    }

    fn is_folder(&self, path: &Path) -> io::Result<bool> {
        let file = self.0.keys().find(|file| file.starts_with(path)).ok_or(ErrorKind::NotFound)?;
        Ok(file != path)
    }

    fn canonical(&self, path: &Path) -> io::Result<PathBuf> {
        let path = resolve(Path::new("/"), path);
        self.is_folder(&path).map(|_| path)
    }

    /// Here each line is a name and a path.
    fn submodules(&self, path: &Path) -> io::Result<Vec<(String, String)>> {
        let text = String::from_utf8(self.read(path, usize::MAX)?).unwrap();
        let pairs = text.lines().map(|line| line.split_once(' ').unwrap());
        Ok(pairs.map(|(name, path)| (name.into(), path.into())).collect())
    }
}
