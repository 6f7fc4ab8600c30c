//! The files in which packages state their names, versions and dependencies.
//!
//! A format (`formats`) only reads: it says what a file declares and at which bytes. [`Document`]
//! does the writing for all of them, and reads each result back before it accepts it.

mod document;
mod edits;
mod formats;
mod replace;
#[cfg(test)]
mod tests;

pub use document::{Document, Effect};
pub use edits::{Edits, LinkEdit, RangeEdit, Written};

pub(crate) use formats::used_modules;
pub use replace::{Replaced, Replacement};

pub use crate::formats::markup::FileError;
use crate::formats::markup::{Node, ValueSpan};
use crate::model::workspace::DependencyKind;

/// The largest file that is read.
pub(crate) const MAX_BYTES: usize = 16 << 20;

/// What a file states.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own")]
pub struct Manifest {
    /// The name that others depend on it by.
    pub name: Option<String>,
    /// Its own version.
    pub version: Option<String>,
    /// Its build number.
    pub build: Option<String>,
    /// Its links, in the order of the file.
    pub links: Vec<Link>,
    /// The dependencies that it overrides in a place where pnpm does not look.
    pub(crate) ignored_by_pnpm: Vec<String>,
    /// The entries that could not be understood.
    pub dropped: Vec<String>,
    /// Everything that has a range, whether or not it is a dependency of this package.
    pub(crate) entries: Vec<Declaration>,
    pub(crate) version_spans: Vec<ValueSpan>,
    /// Whether the name was only picked among those of others.
    pub(crate) is_name_a_guess: bool,
    /// Whether the version is that of the workspace that it belongs to.
    pub(crate) inherits_version: bool,
    /// Whether other manifests can inherit from it.
    pub(crate) is_workspace: bool,
    /// The version that they inherit.
    pub(crate) shared_version: Option<ValueSpan>,
    pub(crate) version_source: VersionSource,
    /// Whether it may have dependencies that only its own tool can work out.
    pub(crate) is_partial: bool,
}

/// Where the version of a package comes from.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) enum VersionSource {
    /// The manifest or its workspace, if it has one at all.
    #[default]
    Manifest,
    /// The first of these files that states one. They are relative to the manifest.
    Files(Vec<String>),
    /// The tags, by a plugin of the build.
    Tags,
    /// An expression. Unless a workspace states the version, there is no place to write it.
    Computed,
}

/// One dependency.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Declaration {
    /// How it is depended on.
    pub kind: DependencyKind,
    /// What is depended on.
    pub name: String,
    /// The versions that will do, as written. It may be empty.
    pub range: String,
    /// The folder that it is taken from, relative to the manifest's.
    pub local_path: Option<String>,
    pub(crate) role: Role,
    /// The key that it stands under, where that may differ from its name.
    pub(crate) key: String,
    pub(crate) span: Option<ValueSpan>,
}

/// What an entry is to the package.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Role {
    #[default]
    Own,
    /// Its range and path are in the workspace's manifest.
    Inherited,
    /// The workspace offers it to its members.
    Shared,
    /// A dependency needs it.
    Indirect,
    /// It only says which version to take if something needs it.
    Managed,
}

/// A redirection of a dependency to a folder, kept apart from its declaration.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Link {
    /// The dependency.
    pub name: String,
    /// The folder, relative to the manifest's.
    pub path: String,
    pub(crate) span: Option<ValueSpan>,
}

impl Manifest {
    /// The dependencies by kind and name, each once.
    pub fn declarations(&self) -> Vec<&Declaration> {
        fn order(entry: &Declaration) -> (DependencyKind, &str, &str, Option<&str>) {
            (entry.kind, &entry.name, &entry.range, entry.local_path.as_deref())
        }
        let is_declared =
            |entry: &&Declaration| !matches!(entry.role, Role::Indirect | Role::Managed);
        let mut declared: Vec<_> = self.entries.iter().filter(is_declared).collect();
        declared.sort_by_key(|entry| order(entry));
        declared.dedup_by_key(|entry| order(entry));
        declared
    }

    /// Whether its version can be written, here or in its workspace.
    pub(crate) fn has_version_to_write(&self) -> bool {
        !self.version_spans.is_empty() || self.inherits_version
    }

    /// A manifest whose version is the text of `span`.
    fn versioned(span: Option<ValueSpan>) -> Self {
        let version = span.as_ref().map(|span| span.text.clone());
        Self { version, version_spans: span.into_iter().collect(), ..Self::default() }
    }

    /// A manifest with the name and the version that these nodes hold.
    fn identified(name: &Node, version: &Node) -> Self {
        let stated = |node: &Node| node.text().filter(|text| !text.is_empty()).map(str::to_owned);
        Self {
            name: stated(name),
            version: stated(version),
            version_spans: version.value_span().into_iter().cloned().collect(),
            ..Self::default()
        }
    }
}

impl Declaration {
    /// A dependency without a range.
    fn new(kind: DependencyKind, name: &str) -> Self {
        Self { kind, name: name.to_owned(), key: name.to_owned(), ..Self::default() }
    }

    /// A dependency that is a range, or a table with a `version` and a `path`.
    fn of_node(kind: DependencyKind, name: &str, node: &Node) -> Self {
        let range = if node.is_map() { &node["version"] } else { node };
        Self {
            range: range.text().unwrap_or_default().to_owned(),
            local_path: node["path"].text().map(str::to_owned),
            span: range.value_span().cloned(),
            ..Self::new(kind, name)
        }
    }

    fn with_span(self, span: Option<ValueSpan>) -> Self {
        Self { range: span.as_ref().map_or(self.range, |span| span.text.clone()), span, ..self }
    }
}

impl Link {
    /// The members of `table` that have a `path`.
    fn all_in(table: &Node) -> impl Iterator<Item = Self> {
        table.members().iter().filter_map(|member| {
            let path = &member.node["path"];
            let span = path.value_span().cloned();
            Some(Self { name: member.key.clone(), path: path.text()?.into(), span })
        })
    }
}
