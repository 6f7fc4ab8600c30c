//! Releases under a shared tag of which only some packages have been published.
//!
//! The tag marks the changes of all its packages as released, so it waits for the last of them. A
//! later run publishes the rest at that version if their files are still those of the release.

use super::{Book, Entry, has_changed};
use crate::context::Context;
use crate::name::{PackageName, TagName};
use crate::sweep::quote;
use crate::workspace::{PackageId, Workspace};

/// A shared tag that still waits for packages.
#[derive(Debug, Clone)]
pub struct Unfinished {
    /// The tag.
    pub tag: TagName,
    /// The entries of the packages that are published, the oldest first. There is at least one.
    pub published: Vec<Entry>,
    /// The packages that are not.
    pub missing: Vec<PackageName>,
    /// Whether the files of any of them have changed since, so that the release cannot be finished.
    pub has_changed: bool,
}

impl Unfinished {
    /// The shared tags of `book` of which `published` has some packages, but not all.
    pub(crate) async fn find(
        context: Context<'_>,
        workspace: &Workspace,
        book: &Book,
        published: &[&Entry],
    ) -> Vec<Self> {
        let mut found = Vec::new();
        for tag in book.shared_tags.keys() {
            let published: Vec<_> =
                published.iter().filter(|it| it.tag == *tag).map(|it| (*it).clone()).collect();
            let missing = missing_from(workspace, book, tag, &published);
            let Some(last) = published.last().filter(|_| !missing.is_empty()) else { continue };
            let members: Vec<_> = members(workspace, book, tag).collect();
            let has_changed = has_changed(context, workspace, &members, last.commit).await;
            found.push(Self { tag: tag.clone(), published, missing, has_changed });
        }
        found
    }

    /// Why the release cannot be finished from this checkout, and the two ways out.
    pub fn explain(&self) -> String {
        let (tag, missing) = (&self.tag, self.missing.join(", "));
        let commit = self.published.last().map(|it| it.commit.short()).unwrap_or_default();
        format!(
            "{tag} was published from commit {commit} without {missing}, and the packages of that tag \
             have changed since. To finish that release, revert those changes and release again. To go \
             on without it, run `dispat recover --yes --leave-out {}`",
            quote(&self.missing.join(","))
        )
    }
}

/// The packages that `tag` waits for, and that none of `published` is an entry of.
pub(crate) fn missing_from(
    workspace: &Workspace,
    book: &Book,
    tag: &TagName,
    published: &[Entry],
) -> Vec<PackageName> {
    let names = members(workspace, book, tag).map(|id| &workspace[id].name);
    names.filter(|name| published.iter().all(|it| it.package != **name)).cloned().collect()
}

/// A package that has gone since, or has tags of its own now, is not waited for.
fn members(workspace: &Workspace, book: &Book, tag: &TagName) -> impl Iterator<Item = PackageId> {
    let named = book.shared_tags.get(tag);
    let members = workspace.packages().filter(move |(_, package)| {
        named.is_some_and(|named| named.contains(&package.name))
            && package.tags.read(tag.as_str()).is_some()
    });
    members.map(|(id, _)| id)
}
