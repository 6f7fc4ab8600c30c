//! Workspaces of uv, and projects of Poetry.

use std::collections::BTreeSet;

use super::{Globs, Member, Reader, Tool};
use crate::base::RepoPath;
use crate::formats::markup::{Node, Result};

pub(super) const MANIFEST: &str = "pyproject.toml";

/// uv builds a project with any backend, so it stands for every tool but Poetry.
pub(super) fn tool(reader: &Reader<'_>, dir: &RepoPath) -> Result<Tool> {
    let top = reader.tree(&dir.join(MANIFEST))?;
    let backend = top["build-system"]["build-backend"].text().unwrap_or_default();
    let is_uv = reader.has(&dir.join("uv.lock")) || top["tool"]["uv"].is_map();
    let is_poetry = reader.has(&dir.join("poetry.lock"))
        || top["tool"]["poetry"].is_map()
        || backend.starts_with("poetry");
    Ok(if is_poetry && !is_uv { Tool::Poetry } else { Tool::Uv })
}

/// The members, and the root if it is alone or is a package.
pub(super) fn uv_folders(reader: &Reader<'_>, top: &RepoPath) -> Result<BTreeSet<RepoPath>> {
    let file = &top.join(MANIFEST);
    let root = reader.tree(file)?;
    let workspace = &root["tool"]["uv"]["workspace"];
    let globs = Globs { reader, file, manifest: MANIFEST };
    let mut found = BTreeSet::new();
    for dir in globs.with_negations(&workspace["members"].texts())? {
        let is_excluded = workspace["exclude"].texts().iter().any(|it| globs.matches(it, &dir));
        if !is_excluded && !reader.tree(&dir.join(MANIFEST))?["tool"]["uv"]["managed"].is_false() {
            found.insert(dir);
        }
    }
    found.remove(top);

    if root["project"].is_map() && (found.is_empty() || is_built_by_uv(&root) && !is_private(&root))
    {
        found.insert(top.clone());
    }
    Ok(found)
}

/// Poetry has no workspaces. These are the project in `top` and all that it depends on by path.
pub(super) fn poetry_folders(reader: &Reader<'_>, top: &RepoPath) -> Result<BTreeSet<RepoPath>> {
    let mut found = super::reachable([top.clone()], |dir| {
        let needs = Member::read(reader, dir, MANIFEST)?.into_iter().flat_map(|it| it.needs);
        let folders = needs.filter_map(|need| need.folder);
        Ok(folders.filter(|folder| reader.has(&folder.join(MANIFEST))).collect())
    })?;
    let root = Member::read(reader, top, MANIFEST)?;
    if root.is_none_or(|root| root.name.is_none() || root.is_private && found.len() > 1) {
        found.remove(top);
    }
    Ok(found)
}

pub(super) fn complete(reader: &Reader<'_>, dir: &RepoPath, member: &mut Member) -> Result<()> {
    let top = reader.tree(&member.file)?;
    // Other tools take a project without a build system to mean setuptools.
    let is_application = !is_built_by_uv(&top) && reader.nearest(dir, "uv.lock").is_some();
    member.is_private = member.name.is_none() || is_application || is_private(&top);
    // A lock file of Poetry's would have to name a version that is not published yet.
    member.needs_link = reader.has(&dir.join("poetry.lock"));
    Ok(())
}

fn is_built_by_uv(top: &Node) -> bool {
    top["build-system"].is_map() || top["tool"]["uv"]["package"].is_true()
}

/// PyPI rejects every classifier that starts with `Private ::`.
fn is_private(top: &Node) -> bool {
    let (uv, poetry) = (&top["tool"]["uv"], &top["tool"]["poetry"]);
    let classifiers = [top["project"]["classifiers"].texts(), poetry["classifiers"].texts()];
    uv["package"].is_false()
        || poetry["package-mode"].is_false()
        || classifiers.concat().iter().any(|classifier| classifier.starts_with("Private ::"))
}
