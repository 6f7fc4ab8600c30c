//! The patterns with which workspace files list their members.
//!
//! These are the tools' globs, not dispat's own: `*` stays within one folder, and `**`, `?`, `[a-z]`
//! and `{a,b}` work as in a shell.

use std::collections::BTreeSet;

use fast_glob::glob_match;

use super::Reader;
use crate::base::RepoPath;
use crate::formats::markup::{FileError, Result};

/// How many folders one `**` can stand for.
const DEEPEST: usize = 32;
const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

/// The folders with a certain manifest that some patterns name.
#[derive(Clone, Copy)]
pub(crate) struct Globs<'a> {
    pub(crate) reader: &'a Reader<'a>,
    /// The file that has the patterns, which are relative to its folder.
    pub(crate) file: &'a RepoPath,
    pub(crate) manifest: &'a str,
}

impl Globs<'_> {
    /// What the patterns name, less what those that start with `!` name.
    pub(crate) fn with_negations(self, patterns: &[&str]) -> Result<BTreeSet<RepoPath>> {
        let mut found = BTreeSet::new();
        for pattern in patterns.iter().filter(|pattern| !pattern.starts_with('!')) {
            found.extend(self.expand(pattern)?);
        }
        for pattern in patterns.iter().filter_map(|pattern| pattern.strip_prefix('!')) {
            found.retain(|dir| !self.matches(pattern, dir));
        }
        Ok(found)
    }

    /// The folders that `pattern` names. One outside the repository is not dispat's to release.
    pub(crate) fn expand(self, pattern: &str) -> Result<Vec<RepoPath>> {
        self.check(pattern)?;
        let Some((start, wild)) = self.split(pattern) else { return Ok(Vec::new()) };
        let depth = match wild {
            "" => 0,
            _ if wild.contains("**") => DEEPEST,
            _ => wild.split('/').count(),
        };
        let names_hidden = wild.split(['/', '{', ',']).any(|part| part.starts_with('.'));
        let is_open = |name: &&String| match name.as_str() {
            "node_modules" | "bower_components" | ".git" => false,
            name => names_hidden || !name.starts_with('.'),
        };
        let mut found = Vec::new();
        let mut unread = vec![(start, depth)];
        while let Some((dir, depth)) = unread.pop() {
            if depth > 0 {
                let names = self.reader.folder_names(&dir)?;
                unread.extend(names.iter().filter(is_open).map(|name| (dir.join(name), depth - 1)));
            }
            if self.matches(pattern, &dir) && self.reader.has(&dir.join(self.manifest)) {
                found.push(dir);
            }
        }
        Ok(found)
    }

    /// The manifest's path is what is matched, so `**/test/**` covers the folder `test` itself.
    pub(crate) fn matches(self, pattern: &str, dir: &RepoPath) -> bool {
        let Some((start, wild)) = self.split(pattern) else { return false };
        start.relative(dir.as_str()).is_some_and(|rest| {
            let [glob, path] = [wild, rest].map(|it| RepoPath::from(it).join(self.manifest));
            glob_match(glob.as_str(), path.as_str())
        })
    }

    /// The folder that the plain start of `pattern` names, and the rest of the pattern.
    fn split(self, pattern: &str) -> Option<(RepoPath, &str)> {
        let plain = pattern.find(WILDCARDS).map_or(pattern.len(), |wildcard| {
            pattern[..wildcard].rfind('/').map_or(0, |slash| slash + 1)
        });
        let (start, wild) = pattern.split_at(plain);
        Some((self.file.parent()?.resolve(start)?, wild.trim_end_matches('/')))
    }

    fn check(self, pattern: &str) -> Result<()> {
        let cause = match fast_glob::validate(pattern) {
            Err(error) => error.to_string(),
            Ok(()) if ["@(", "+(", "!(", "*(", "?("].iter().any(|it| pattern.contains(it)) => {
                "write {a,b} for a choice, and a pattern that starts with ! to leave folders out"
                    .into()
            }
            Ok(()) => return Ok(()),
        };
        Err(FileError::new(format_args!("the pattern {pattern:?} is not understood: {cause}"))
            .of(self.file))
    }
}
