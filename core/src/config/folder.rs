//! The files that dispat looks for in a folder: its configuration, `.dispatexclude` and
//! `.dispatignore`. One listing answers for all of them, which keeps discovery fast.

use std::path::PathBuf;

use super::error::{ConfigError, Result};
use super::files::{Entry, Files, read_text};
use crate::glob;
use crate::workspace::IgnorePattern;

/// The names of a folder's configuration file. The first one there counts.
pub const CONFIG_NAMES: [&str; 4] = ["dispat.json", "dispat.yaml", "dispat.yml", "dispat.toml"];

pub(super) struct Folder<'a> {
    files: &'a dyn Files,
    pub(super) path: PathBuf,
    pub(super) entries: Vec<Entry>,
    exclusions: Vec<String>,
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
        let text = folder.text(".dispatexclude")?;
        let patterns =
            text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
        folder.exclusions = patterns.map(String::from).collect();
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
        self.exclusions.iter().any(|pattern| glob::matches(pattern, name))
    }

    /// What is wrong with each line of `.dispatexclude` that is written as for `.gitignore`.
    pub(super) fn idle_exclusions(&self) -> impl Iterator<Item = String> {
        self.exclusions.iter().filter(|pattern| pattern.contains('/')).map(|pattern| {
            format!(
                "{}: {pattern:?} excludes nothing; write the bare name of a folder beside the file, without a slash",
                self.path.join(".dispatexclude").display()
            )
        })
    }

    pub(super) fn config_file(&self) -> Option<PathBuf> {
        let name =
            CONFIG_NAMES.into_iter().find(|name| self.has_file(name) && !self.excludes(name))?;
        Some(self.path.join(name))
    }

    /// The patterns of the folder's `.dispatignore`.
    pub(super) fn ignore_patterns(&self) -> Result<Vec<IgnorePattern>> {
        const NAME: &str = ".dispatignore";
        let pattern = |(at, line): (usize, &str)| {
            let fail = |fault| {
                ConfigError::new(format_args!(
                    "{}: {fault} (line {})",
                    self.path.join(NAME).display(),
                    at + 1
                ))
            };
            IgnorePattern::parse(line).map_err(fail).transpose()
        };
        self.text(NAME)?.lines().enumerate().filter_map(pattern).collect()
    }

    fn has_file(&self, name: &str) -> bool {
        self.entries.iter().any(|entry| entry.name == name && !entry.is_folder)
    }

    /// The text of the file `name`, which is empty if there is no such file.
    fn text(&self, name: &str) -> Result<String> {
        if !self.has_file(name) {
            return Ok(String::new());
        }
        let path = self.path.join(name);
        read_text(self.files, &path).map_err(|error| ConfigError::unreadable(&path, error))
    }
}
