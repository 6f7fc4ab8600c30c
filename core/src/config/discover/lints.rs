//! Settings that are valid and hardly what was meant.
//!
//! Each of these gives a plan that looks sound while it leaves out a change or releases too much.
//! They stay warnings, because a repository that has always had one must keep its versions.

use std::collections::BTreeMap;

use crate::config::error::{ConfigError, Result};
use crate::config::files::Files;
use crate::model::workspace::{Package, SharedNumbers, Versioning, Workspace};

pub(super) fn find(files: &dyn Files, workspace: &Workspace) -> Vec<String> {
    let mut lints: Vec<_> = linked_paths(files, workspace).collect();
    lints.extend(shared_folders(&workspace.packages));
    lints.extend(sharing_tags(&workspace.packages).map(describe_shared_tags));
    lints.extend(outputs_of_no_script(workspace));
    lints.extend(changelog_of_no_group(&workspace.packages));
    lints
}

fn changelog_of_no_group(packages: &[Package]) -> Option<String> {
    let is_asked = packages.iter().any(|package| package.changelog.is_per_group);
    let is_used = packages.iter().any(|package| package.changelog.group_folder.is_some());
    (is_asked && !is_used).then(|| {
        "changelog.perGroup is set for no member of a fixed group, so each package keeps its own changelog; give the packages `versioning: fixed`".into()
    })
}

fn outputs_of_no_script(workspace: &Workspace) -> impl Iterator<Item = String> {
    let is_defined =
        |name: &String| workspace.packages.iter().any(|package| package.scripts.contains_key(name));
    workspace.run.sweep_outputs.keys().filter(move |name| !is_defined(name)).map(|name| {
        format!("runOutputs names {name:?}, which is no script of any package; use the name that `dispat run` is given")
    })
}

/// Git knows a file by its real path alone, so no commit changes anything below a link.
fn linked_paths(files: &dyn Files, workspace: &Workspace) -> impl Iterator<Item = String> {
    workspace.spaces.iter().flat_map(|space| &space.paths).filter_map(move |path| {
        let written = path.under(&workspace.root);
        let real = files.canonical(&written).ok().filter(|real| *real != written)?;
        Some(format!(
            "path {path:?} leads to {:?}, so commits without a scope never count for it; name the real folder",
            real.strip_prefix(&workspace.root).unwrap_or(&real).to_string_lossy()
        ))
    })
}

fn shared_folders(packages: &[Package]) -> impl Iterator<Item = String> {
    let mut owners = BTreeMap::new();
    packages.iter().filter_map(move |Package { name, scope_dir, .. }| {
        let owner = *owners.entry(scope_dir).or_insert(name);
        (owner != name).then(|| {
            format!(
                "packages {owner:?} and {name:?} have the same folder, and commits without a scope count for only one of them; give each a folder or a src of its own"
            )
        })
    })
}

/// Nobody chose the tags of a package that `discover` has only just found, so there it is an error.
pub(super) fn refuse_shared_tags(packages: &[Package]) -> Result<()> {
    let is_discovered = |package: &&Package| package.stated.is_discovered;
    let Some(pair) = sharing_tags(packages).find(|pair| pair.iter().any(is_discovered)) else {
        return Ok(());
    };
    let advice = "give one of them a tagFormat of its own, or give both `versioning: fixed`";
    Err(ConfigError::new(format_args!("{}, {advice}", describe_shared_tags(pair))))
}

fn describe_shared_tags([first, other]: [&Package; 2]) -> String {
    format!(
        "packages {:?} and {:?} have the same tags, so each takes the other's releases for its own; put {{name}} in tagFormat",
        first.name, other.name
    )
}

/// One pair for each set of tags, however many packages read it.
fn sharing_tags(packages: &[Package]) -> impl Iterator<Item = [&Package; 2]> {
    let mut readers = BTreeMap::<_, Vec<&Package>>::new();
    for package in packages.iter().filter(|package| package.versioning != Versioning::None) {
        readers.entry(package.tag_series()).or_default().push(package);
    }
    readers.into_values().filter_map(|readers| {
        let (first, others) = readers.split_first()?;
        let other = others.iter().find(|other| !have_one_version(first, other))?;
        Some([*first, *other])
    })
}

fn have_one_version(a: &Package, b: &Package) -> bool {
    let shares_all = |package: &Package| {
        matches!(package.versioning, Versioning::Shared { numbers: SharedNumbers::All, .. })
    };
    shares_all(a) && shares_all(b) && a.versioning.group() == b.versioning.group()
}
