//! The manifests that one turn edits, held in memory until every edit has been made.

use std::collections::BTreeMap;

use super::Source;
use super::folder::Folder;
use crate::formats::manifest::{Document, FileError};

pub(super) struct Batch<'a> {
    folder: Folder<'a>,
    drafts: BTreeMap<String, Draft>,
}

/// A manifest, and what has been done to it.
pub(super) struct Draft {
    pub(super) document: Document,
    pub(super) ranges: usize,
    pub(super) version_written: bool,
}

impl<'a> Batch<'a> {
    pub(super) fn new(folder: Folder<'a>, sources: &[Source]) -> Self {
        let draft = |it: &Source| (it.document.path().to_owned(), Draft::new(it.document.clone()));
        Self { folder, drafts: sources.iter().map(draft).collect() }
    }

    /// The manifest at `path`, which is read if it is not here yet.
    pub(super) async fn draft(&mut self, path: &str) -> Result<&mut Draft, FileError> {
        if !self.drafts.contains_key(path) {
            self.drafts.insert(path.to_owned(), Draft::new(self.folder.open(path).await?));
        }
        Ok(self.drafts.get_mut(path).expect("the draft is there, or was just read"))
    }

    pub(super) fn changed(&self) -> impl Iterator<Item = &Draft> {
        self.drafts.values().filter(|draft| draft.document.is_changed())
    }
}

impl Draft {
    fn new(document: Document) -> Self {
        Self { document, ranges: 0, version_written: false }
    }
}
