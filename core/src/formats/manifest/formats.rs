//! The formats. A further one is a file here and a line in [`ALL`].

mod cargo;
mod catalog;
mod chart;
mod compose;
mod composer;
mod deno;
mod dockerfile;
mod gomod;
mod gradle;
mod image;
mod maven;
mod msbuild;
mod npm;
mod nuspec;
mod pep508;
mod pubspec;
mod pyproject;
mod requirements;
mod ruby;
mod setup_cfg;
mod tokens;
mod version_file;

pub(crate) use gomod::used_modules;

use super::{Declaration, Manifest};

use crate::formats::markup::Result;
use crate::formats::range::Syntax;

const ALL: &[Format] = &[
    npm::FORMAT,
    catalog::PNPM,
    catalog::YARN,
    cargo::FORMAT,
    gomod::FORMAT,
    pyproject::FORMAT,
    requirements::FORMAT,
    setup_cfg::FORMAT,
    maven::FORMAT,
    gradle::SCRIPT,
    gradle::PROPERTIES,
    gradle::CATALOG,
    msbuild::PROJECT,
    msbuild::PROPS,
    nuspec::FORMAT,
    ruby::GEMSPEC,
    ruby::GEMFILE,
    chart::FORMAT,
    deno::FORMAT,
    composer::FORMAT,
    pubspec::FORMAT,
    compose::FORMAT,
    dockerfile::FORMAT,
    version_file::PYTHON,
    version_file::RUBY,
    version_file::PLAIN,
];

/// The format of the files called `file_name`.
pub(super) fn of(file_name: &str) -> Option<&'static Format> {
    ALL.iter().find(|format| (format.recognises)(file_name))
}

type Read = fn(path: &str, text: &str) -> Result<Manifest>;
type SetBuild = fn(text: &str, build: &str) -> Result<String>;

/// One kind of manifest.
pub(super) struct Format {
    pub(super) ecosystem: &'static str,
    pub(super) name: &'static str,
    recognises: fn(file_name: &str) -> bool,
    /// What the text states, with a span for each value that can be overwritten.
    pub(super) read: Read,
    pub(super) syntax: Syntax,
    /// Whether a scan takes it up. A file that only holds a version is found through a manifest.
    pub(super) is_scanned: bool,
    /// Refuses a range or a version that would parse and that the ecosystem's tools would reject.
    pub(super) check: fn(&str) -> Result<()>,
    /// The spelling that all spellings of one name share.
    canonical: fn(&str) -> String,
    /// Whether an edit must name the kind of its dependency.
    pub(super) keeps_kinds_apart: bool,
    /// Whether the provider of a declaration must be published first.
    pub(super) is_edge: fn(&Declaration) -> bool,
    /// The files that it may inherit from, in its own folder or one above.
    pub(super) workspace_files: &'static [&'static str],
    /// The text with this build number, or as it is if it has no place for one.
    pub(super) set_build: Option<SetBuild>,
    pub(super) linker: Option<&'static dyn Linker>,
}

impl Format {
    /// A format with the usual rules, and without build numbers or links.
    const fn new(
        ecosystem: &'static str,
        name: &'static str,
        recognises: fn(&str) -> bool,
        read: Read,
    ) -> Self {
        Self {
            ecosystem,
            name,
            recognises,
            read,
            syntax: Syntax::Npm,
            is_scanned: true,
            check: |_| Ok(()),
            canonical: str::to_owned,
            keeps_kinds_apart: true,
            is_edge: |_| true,
            workspace_files: &[],
            set_build: None,
            linker: None,
        }
    }

    pub(super) fn is_same_name(&self, one: &str, other: &str) -> bool {
        (self.canonical)(one) == (self.canonical)(other)
    }
}

/// The links of a format that has them. Removing a link that was added restores the text.
pub(super) trait Linker: Sync {
    /// `text` with a new link, unless `name` is redirected to something that is no folder: that
    /// could not be put back afterwards.
    fn add(&self, text: &str, name: &str, path: &str) -> Result<Option<String>>;

    /// `text` without the link of `name`, spelt as [`Format::read`] gave it.
    fn remove(&self, text: &str, name: &str) -> Result<String>;
}

/// Whether `value` names a property that a build fills in, which a literal must not replace.
pub(super) fn is_placeholder(value: &str) -> bool {
    let is_between = |open, close| value.strip_prefix(open).is_some_and(|it| it.ends_with(close));
    is_between("${", "}") || is_between("$(", ")") || is_between("$", "$")
}
