//! The settings of a package's changelog, and an entry for it.

use super::{LineRule, NotesFormat, Website};
use crate::base::{PackageName, RepoPath, TagName};

/// The `changelog` object.
#[derive(Debug, Clone, PartialEq, Eq)]
#[expect(clippy::struct_excessive_bools, reason = "each is a setting of its own")]
pub struct Changelog {
    /// Whether one is kept.
    pub enabled: bool,
    /// The file, relative to the package's folder or to `group_folder`.
    pub file: String,
    /// Whether a fixed group has one changelog.
    pub is_per_group: bool,
    /// The root of the repository, if that goes for this package.
    pub group_folder: Option<RepoPath>,
    /// The lines at the top of the file.
    pub file_title: Vec<LineRule>,
    /// The form of an entry.
    pub format: NotesFormat,
    /// Where items and headings link to. This and what follows goes for the forge's notes too.
    pub links: Links,
    /// Whether an item shows the body of its commit.
    pub has_bodies: bool,
    /// Whether an item names its authors.
    pub has_authors: bool,
    /// The types of commit that have sections of their own.
    pub sections: Vec<TypeSection>,
}

impl Changelog {
    /// The title of the section for commits of the type `kind`, if they have one.
    pub(crate) fn section_of(&self, kind: &str) -> Option<&str> {
        let section = self.sections.iter().find(|it| it.types.iter().any(|name| name == kind));
        section.map(|section| section.title.as_str())
    }
}

/// `changelog.links`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Links {
    /// There are none.
    Off,
    /// To the page that the remote's address leads to.
    ToRemote,
    /// To this page.
    To(Website),
}

/// An item of `changelog.sections`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TypeSection {
    /// Its heading.
    pub title: String,
    /// The types that it lists, in lower case.
    pub types: Vec<String>,
}

impl Default for Changelog {
    fn default() -> Self {
        Self {
            enabled: true,
            file: "CHANGELOG.md".into(),
            file_title: vec![LineRule { lines: vec!["# Changelog".into()], ..LineRule::default() }],
            is_per_group: false,
            group_folder: None,
            format: NotesFormat::default(),
            links: Links::ToRemote,
            has_bodies: false,
            has_authors: false,
            sections: Vec::new(),
        }
    }
}

/// One release's addition to a changelog, or the part of it that one member of a group has.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct ChangelogEntry {
    /// The changelog.
    pub file: RepoPath,
    /// The package that it is written for.
    pub package: PackageName,
    /// The lines that a new file starts with.
    pub title: String,
    /// The release, by which an entry that is already there is recognised.
    pub tag: TagName,
    /// The entry, from its heading on.
    pub text: String,
    /// The titles of all the sections that it may have, in their order.
    pub sections: Vec<String>,
    /// What is done with it.
    pub edit: EntryEdit,
}

/// What is done with a [`ChangelogEntry`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum EntryEdit {
    /// It is added. A group's entry that is still missing the package gets its items.
    #[default]
    Add,
    /// It is taken out, since its package was not published after all.
    Remove,
    /// The same for the items of one package in the entry of its group.
    RemoveItems,
}
