//! The formats. A further one is a file here and a line in [`ALL`].

mod cargo;
mod compose;
mod composer;
mod dockerfile;
mod gomod;
mod image;
mod maven;
mod msbuild;
mod npm;
mod pep508;
mod pubspec;
mod pyproject;
mod requirements;

pub(crate) use gomod::used_modules;

use super::{Declaration, Manifest};
use crate::base::version::Version;
use crate::formats::markup::Result;
use crate::model::workspace::RangePolicy;

const ALL: &[&dyn Format] = &[
    &npm::Npm,
    &cargo::Cargo,
    &gomod::GoMod,
    &pyproject::Pyproject,
    &requirements::Requirements,
    &maven::Maven,
    &msbuild::MsBuild,
    &composer::Composer,
    &pubspec::Pubspec,
    &compose::Compose,
    &dockerfile::Dockerfile,
];

/// The format of the files called `file_name`.
pub(super) fn of(file_name: &str) -> Option<&'static dyn Format> {
    ALL.iter().copied().find(|format| format.recognises(file_name))
}

/// One kind of manifest.
pub(super) trait Format: Sync {
    /// Its ecosystem, and its own name within that.
    fn id(&self) -> (&'static str, &'static str);

    fn recognises(&self, file_name: &str) -> bool;

    /// What `text` states, with a span for each value that can be overwritten.
    fn read(&self, file_name: &str, text: &str) -> Result<Manifest>;

    /// The range that asks for `version`.
    fn range(&self, policy: &RangePolicy, version: &Version) -> String {
        policy.render(version, None)
    }

    /// Refuses a range or a version that would parse and that the ecosystem's tools would reject.
    fn check(&self, _value: &str) -> Result<()> {
        Ok(())
    }

    /// The spelling that all spellings of one name share.
    fn canonical(&self, name: &str) -> String {
        name.to_owned()
    }

    /// Whether an edit must name the kind of its dependency.
    fn keeps_kinds_apart(&self) -> bool {
        true
    }

    /// Whether the provider of `declaration` must be published first.
    fn is_edge(&self, _declaration: &Declaration) -> bool {
        true
    }

    /// Whether a manifest of the same name in a folder above may be its workspace.
    fn has_workspaces(&self) -> bool {
        false
    }

    /// `text` with this build number, or as it is if it has no place for one. `None` is for formats
    /// without build numbers.
    fn set_build(&self, _text: &str, _build: &str) -> Option<Result<String>> {
        None
    }

    fn linker(&self) -> Option<&dyn Linker> {
        None
    }
}

/// The links of a format that has them. Removing a link that was added restores the text.
pub(super) trait Linker {
    /// `text` with a new link, unless `name` is redirected to something that is no folder: that
    /// could not be put back afterwards.
    fn add(&self, text: &str, name: &str, path: &str) -> Result<Option<String>>;

    /// `text` without the link of `name`, spelt as [`Format::read`] gave it.
    fn remove(&self, text: &str, name: &str) -> Result<String>;
}

/// Whether `value` names a property that a build fills in, which a literal must not replace.
pub(super) fn is_placeholder(value: &str) -> bool {
    [("${", "}"), ("$(", ")"), ("$", "$")]
        .iter()
        .any(|(open, close)| value.strip_prefix(open).is_some_and(|rest| rest.ends_with(close)))
}
