//! The files of a checkout, by their paths from its root. Each is parsed once.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use crate::base::RepoPath;
use crate::config::files::{Entry, Files, is_absent, read_bytes};
use crate::formats::manifest::Document;
use crate::formats::markup::{FileError, Format, Node, Result};
use crate::formats::text::decode;

/// Folders that hold other people's packages, or samples of packages, and are never searched.
const NOT_SOURCES: [&str; 6] =
    ["node_modules", "bower_components", "vendor", "target", "testdata", "venv"];

type Cache<T> = RefCell<BTreeMap<RepoPath, Option<Rc<T>>>>;

pub(crate) struct Reader<'a> {
    files: &'a dyn Files,
    root: &'a Path,
    documents: Cache<Document>,
    trees: Cache<Node>,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(files: &'a dyn Files, root: &'a Path) -> Self {
        Self { files, root, documents: Cache::default(), trees: Cache::default() }
    }

    /// Whether there is a file or a folder at `path`.
    pub(crate) fn has(&self, path: &RepoPath) -> bool {
        self.files.is_folder(&path.under(self.root)).is_ok()
    }

    /// The file `name` in `dir`, or in the nearest folder above that has one.
    pub(crate) fn nearest(&self, dir: &RepoPath, name: &str) -> Option<RepoPath> {
        dir.ancestors().map(|folder| folder.join(name)).find(|file| self.has(file))
    }

    pub(crate) fn file_names(&self, dir: &RepoPath) -> Result<Vec<String>> {
        self.names(dir, |entry| !entry.is_folder)
    }

    pub(crate) fn folder_names(&self, dir: &RepoPath) -> Result<Vec<String>> {
        self.names(dir, |entry| entry.is_folder)
    }

    /// The folders directly in `dir` that may hold packages which no workspace file lists.
    pub(crate) fn source_folders(&self, dir: &RepoPath) -> Result<Vec<RepoPath>> {
        let is_source =
            |name: &&String| !name.starts_with(['.', '_']) && !NOT_SOURCES.contains(&name.as_str());
        let names = self.folder_names(dir)?;
        let folders = names.iter().filter(is_source).map(|name| dir.join(name));
        Ok(folders.filter(|folder| !self.has(&folder.join(".git"))).collect())
    }

    /// The manifest at `path`, if there is one.
    pub(crate) fn document(&self, path: &RepoPath) -> Result<Option<Rc<Document>>> {
        cached(&self.documents, path, || {
            self.bytes(path)?.map(|bytes| Document::parse(path.as_str(), &bytes)).transpose()
        })
    }

    /// The JSON, TOML or YAML file at `path`. One that is not there reads as a null.
    pub(crate) fn tree(&self, path: &RepoPath) -> Result<Rc<Node>> {
        let format = Format::of_or_yaml(path.as_str());
        let parse = |text: String| {
            format.read(&text).map_err(|error| error.explained(Some(format), &text).of(path))
        };
        let tree = cached(&self.trees, path, || self.text(path)?.map(parse).transpose())?;
        Ok(tree.unwrap_or_else(|| Rc::new(Node::absent().clone())))
    }

    pub(crate) fn text(&self, path: &RepoPath) -> Result<Option<String>> {
        let Some(bytes) = self.bytes(path)? else { return Ok(None) };
        let decoded = decode(&bytes).map_err(|error| FileError::new(error).of(path))?;
        Ok(Some(decoded.text))
    }

    fn bytes(&self, path: &RepoPath) -> Result<Option<Vec<u8>>> {
        match read_bytes(self.files, &path.under(self.root)) {
            Ok(bytes) => Ok(Some(bytes)),
            Err(error) if is_absent(&error) => Ok(None),
            Err(error) => Err(FileError::new(error).of(path)),
        }
    }

    /// The sorted names in `dir`. No manifest can refer to one that is not UTF-8.
    fn names(&self, dir: &RepoPath, is_wanted: fn(&Entry) -> bool) -> Result<Vec<String>> {
        let entries = match self.files.list(&dir.under(self.root)) {
            Ok(entries) => entries,
            Err(error) if is_absent(&error) => Vec::new(),
            Err(error) => return Err(FileError::new(error).of(dir)),
        };
        let wanted = entries.into_iter().filter(is_wanted);
        let mut names: Vec<_> = wanted.filter_map(|entry| entry.name.into_string().ok()).collect();
        names.sort_unstable();
        Ok(names)
    }
}

fn cached<T>(
    cache: &Cache<T>,
    path: &RepoPath,
    read: impl FnOnce() -> Result<Option<T>>,
) -> Result<Option<Rc<T>>> {
    if let Some(known) = cache.borrow().get(path) {
        return Ok(known.clone());
    }
    let value = read()?.map(Rc::new);
    cache.borrow_mut().insert(path.clone(), value.clone());
    Ok(value)
}
