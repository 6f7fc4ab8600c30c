//! The files that dispat looks for in a folder: its configuration, `.dispatexclude` and
//! `.dispatignore`. One listing answers for all of them, which keeps discovery fast.

use std::path::PathBuf;

use super::error::{ConfigError, Result};
use super::files::{Entry, Files, read_text};
use crate::model::workspace::IgnorePattern;

/// The names of a folder's configuration file. The first one there counts.
pub const CONFIG_NAMES: [&str; 4] = ["dispat.json", "dispat.yaml", "dispat.yml", "dispat.toml"];

pub(super) struct Folder<'a> {
    files: &'a dyn Files,
    pub(super) path: PathBuf,
    pub(super) entries: Vec<Entry>,
    exclusions: Vec<IgnorePattern>,
}

impl<'a> Folder<'a> {
    pub(super) fn open(files: &'a dyn Files, path: PathBuf) -> Result<Self> {
        let entries = files.list(&path).map_err(|error| ConfigError::unreadable(&path, error))?;
        Self::with_entries(files, path, entries)
    }

    pub(super) fn with_entries(
        files: &'a dyn Files,
        path: PathBuf,
        entries: Vec<Entry>,
    ) -> Result<Self> {
        let mut folder = Self { files, path, entries, exclusions: Vec::new() };
        folder.exclusions = folder.patterns(".dispatexclude", |line| {
            let pattern = IgnorePattern::parse(line)?;
            if pattern.as_ref().is_some_and(IgnorePattern::has_folders) {
                return Err(format!(
                    "{:?} names something in another folder; write its name in a .dispatexclude beside it",
                    line.trim()
                ));
            }
            Ok(pattern)
        })?;
        Ok(folder)
    }

    /// The folder without its files, none of which is then read.
    pub(super) fn open_bare(files: &'a dyn Files, path: PathBuf) -> Result<Self> {
        let mut entries =
            files.list(&path).map_err(|error| ConfigError::unreadable(&path, error))?;
        entries.retain(|entry| entry.is_folder);
        Self::with_entries(files, path, entries)
    }

    /// Whether the folder's `.dispatexclude` hides `name`.
    pub(super) fn excludes(&self, name: &str) -> bool {
        !self.exclusions.is_empty()
            && IgnorePattern::decide(&self.exclusions, name, !self.has_file(name)) == Some(true)
    }

    pub(super) fn config_file(&self) -> Option<PathBuf> {
        let name =
            CONFIG_NAMES.into_iter().find(|name| self.has_file(name) && !self.excludes(name))?;
        Some(self.path.join(name))
    }

    /// The patterns of the folder's `.dispatignore`.
    pub(super) fn ignore_patterns(&self) -> Result<Vec<IgnorePattern>> {
        self.patterns(".dispatignore", IgnorePattern::parse)
    }

    /// The patterns that `parse` finds in the lines of the file `name`.
    fn patterns(
        &self,
        name: &str,
        parse: impl Fn(&str) -> Result<Option<IgnorePattern>, String>,
    ) -> Result<Vec<IgnorePattern>> {
        if !self.has_file(name) {
            return Ok(Vec::new());
        }
        let file = self.path.join(name);
        let text =
            read_text(self.files, &file).map_err(|why| ConfigError::unreadable(&file, why))?;
        let mut patterns = Vec::new();
        for (line, number) in text.lines().zip(1_usize..) {
            let fail = |why| ConfigError::new(format!("{}: {why} (line {number})", file.display()));
            patterns.extend(parse(line).map_err(fail)?);
        }
        Ok(patterns)
    }

    fn has_file(&self, name: &str) -> bool {
        self.entries.iter().any(|entry| entry.name == name && !entry.is_folder)
    }
}
