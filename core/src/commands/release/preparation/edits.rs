//! Uncommitted edits, which would be published although no tag names them.
//!
//! What dispat's commands and the scripts of earlier releases have left in a checkout is no edit,
//! so a release can be run again there. The checkout remembers those files by their content. What
//! only the scripts have left is no part of a later release, unless that writes it again.

mod shared;
mod untracked;

use std::collections::{BTreeMap, BTreeSet};

use shared::EditedFile;
use untracked::Untracked;

use crate::base::{RepoPath, Version, last_segment};
use crate::commands::release::policy::RecordPolicy;
use crate::formats::manifest::Document;
use crate::model::workspace::{PackageId, Repository, RepositoryId, Workspace};
use crate::planning::plan::{Plan, Planned};
use crate::ports::{Author, Change, Provenance, ShellError};
use crate::runtime::context::Context;
use crate::runtime::owners::Owners;
use crate::runtime::refusal::{CannotRecord, Refusal, Uncommitted};

/// The largest manifest or lock file that is compared with its committed version.
const MAX_COMPARED_BYTES: usize = 16 << 20;

/// The files of a workspace that somebody has edited and not committed.
#[derive(Debug, Default)]
pub(crate) struct Edits {
    /// The edited files that reach each due package or its release commit, from the root of the workspace.
    of_packages: BTreeMap<PackageId, Vec<RepoPath>>,
    /// An edited file that a fleet would commit because of `commit.include`.
    included: Option<RepoPath>,
    /// The packages that are released.
    due: BTreeSet<PackageId>,
    /// What each repository is to remember of the changes that it did not know.
    findings: Vec<(RepositoryId, Vec<(RepoPath, Provenance)>)>,
}

impl Edits {
    /// Looks at the repositories in which `plan` releases something, and at those of `others`.
    /// It changes nothing.
    pub(crate) async fn find(
        context: Context<'_>,
        workspace: &Workspace,
        plan: &Plan,
        others: &[RepositoryId],
    ) -> Result<Self, ShellError> {
        let mut edits = Self::default();
        for (id, _) in workspace.repositories() {
            if others.contains(&id) || plan.releasing().any(|it| workspace[it.id].repository == id)
            {
                context.step(edits.find_in(context, workspace, plan, id)).await?;
            }
        }
        Ok(edits)
    }

    /// Whether `package` is due and has edits, which `--allow-dirty` lets the release go ahead with.
    pub(crate) fn concern(&self, package: PackageId) -> bool {
        self.of_packages.contains_key(&package)
    }

    /// Refuses a release that would publish or commit an edit.
    pub(crate) fn check(&self, workspace: &Workspace) -> Result<(), Refusal> {
        if !self.of_packages.is_empty() {
            let packages = self.of_packages.keys().map(|id| workspace[*id].name.clone()).collect();
            let mut files: Vec<_> = self.of_packages.values().flatten().cloned().collect();
            files.sort();
            files.dedup();
            return Err(Refusal::Edits(Uncommitted { packages, files }));
        }
        match &self.included {
            Some(file) => Err(CannotRecord::LocalChanges(file.clone()).into()),
            None => Ok(()),
        }
    }

    /// Has the checkouts remember what was found, so that the release commit and the step commands
    /// can tell it from what the run changes.
    pub(crate) async fn remember(
        &self,
        context: Context<'_>,
        workspace: &Workspace,
    ) -> Result<(), ShellError> {
        for (id, files) in &self.findings {
            context.step(context.shell.forget_unchanged(&workspace[*id])).await?;
            context.step(context.shell.remember(&workspace[*id], files)).await?;
        }
        Ok(())
    }

    /// Has the checkouts remember what the run has left uncommitted, and which of it holds a secret.
    /// If that fails, the next release takes those files for edits and says so.
    pub(crate) async fn remember_leftovers(&self, context: Context<'_>, workspace: &Workspace) {
        for (id, _) in &self.findings {
            let repository = &workspace[*id];
            let remember = async {
                let changes = context.shell.changes(repository).await?;
                let could_leave = |it: &&Change| {
                    it.is_tracked || it.provenance.is_some() || it.is_included(repository)
                };
                let files: Vec<_> =
                    changes.iter().filter(could_leave).map(|it| it.path.clone()).collect();
                context.shell.adding_secrets(repository, &files, context.mask).await?;
                let (owners, due) = (&Owners::new(workspace, *id), &self.due);
                let untracked = Untracked { workspace, repository: *id, owners, due };
                let leftover = |change: Change| {
                    let would_be_edit = change.is_tracked || untracked.is_packed(&change.path);
                    as_leftover(change, would_be_edit)
                };
                let left: Vec<_> = changes.into_iter().filter_map(leftover).collect();
                context.shell.remember(repository, &left).await
            };
            let _ = context.step(remember).await;
        }
    }

    async fn find_in(
        &mut self,
        context: Context<'_>,
        workspace: &Workspace,
        plan: &Plan,
        id: RepositoryId,
    ) -> Result<(), ShellError> {
        let repository = &workspace[id];
        let mut changes = context.shell.changes(repository).await?;
        // A fleet has checks of its own for the pins.
        let is_pin = |file: &RepoPath| repository.links.iter().any(|link| link.path == *file);
        changes.retain(|it| !is_pin(&it.path));
        let planned: BTreeMap<_, _> = plan.packages.iter().map(|it| (it.id, it)).collect();
        let due = plan.releasing().map(|it| it.id).filter(|it| workspace[*it].repository == id);
        let due: BTreeSet<_> = due.collect();
        let owners = Owners::following_links(context.shell, workspace, id, due.clone()).await;
        let untracked = Untracked { workspace, repository: id, owners: &owners, due: &due };
        let is_edit = |it: &Change| {
            let is_secret = context.is_env_file(repository, &it.path);
            it.is_tracked
                || is_secret && untracked.lies_in_preset(&it.path)
                || !it.is_included(repository) && untracked.is_edit(&it.path)
        };
        changes.retain(|it| if it.is_dispats() { it.writing().is_none() } else { is_edit(it) });
        self.due.extend(&due);

        let mut findings = Vec::new();
        for change in changes {
            let is_of_scripts = change.is_dispats();
            let is_included = change.is_included(repository);
            let Change { path, provenance, .. } = change;
            let owners: Vec<_> =
                owners.of(&path).iter().filter_map(|it| planned.get(it).copied()).collect();
            let mut author = Author::Dispat;
            let says_more = !only_states_version(context, repository, &path, &owners).await?;
            if says_more && !is_of_scripts {
                author = Author::User;
                let file = repository.path.join(path.as_str());
                for owner in owners.iter().filter(|it| it.is_releasing()) {
                    self.of_packages.entry(owner.id).or_default().push(file.clone());
                }
                let is_elsewhere = !is_included && !owners.iter().any(|it| it.is_releasing());
                if is_elsewhere {
                    let (manifest, has_other_ranges) =
                        as_manifest(context, repository, &path).await?;
                    let edited =
                        EditedFile { path: &file, owners: &owners, manifest, has_other_ranges };
                    let due = plan.releasing().filter(|it| workspace[it.id].repository == id);
                    for due in due.filter(|it| edited.reaches(workspace, it)) {
                        self.of_packages.entry(due.id).or_default().push(file.clone());
                    }
                }
                if is_included && RecordPolicy::of(workspace).commits_each_package(repository) {
                    self.included.get_or_insert(file);
                }
            }
            let is_leftover = says_more && is_of_scripts;
            let provenance = Provenance { author, is_leftover, ..provenance.unwrap_or_default() };
            findings.push((path, provenance));
        }
        self.findings.push((id, findings));
        Ok(())
    }
}

/// The provenance of a file that the run has changed, or had found left over. Every edit was marked
/// when the run started.
fn as_leftover(change: Change, would_be_edit: bool) -> Option<(RepoPath, Provenance)> {
    let is_changed = would_be_edit && !change.is_dispats();
    let provenance = change.provenance.unwrap_or_default();
    if provenance.author == Author::User || !(is_changed || provenance.is_leftover) {
        return None;
    }
    Some((change.path, Provenance { author: Author::Dispat, is_leftover: false, ..provenance }))
}

/// Whether `file` is a manifest or a lock file whose only change is the version of one of `owners`.
/// A run that is killed after `npm version` has had no time to remember that change.
async fn only_states_version(
    context: Context<'_>,
    repository: &Repository,
    file: &RepoPath,
    owners: &[&Planned],
) -> Result<bool, ShellError> {
    let name = last_segment(file.as_str());
    let is_lock = name == "npm-shrinkwrap.json" || name.split(['.', '-']).any(|it| it == "lock");
    if owners.is_empty() || !(is_lock || Document::recognises(name)) {
        return Ok(false);
    }
    let [Some(old), Some(new)] = before_and_after(context, repository, file).await? else {
        return Ok(false);
    };
    if !is_lock && !has_same_ranges(name, &old, &new) {
        return Ok(false);
    }
    let (Ok(old), Ok(new)) = (str::from_utf8(&old), str::from_utf8(&new)) else { return Ok(false) };
    let mut versions = owners.iter().flat_map(|it| it.published.iter().chain([&it.next]));
    Ok(versions.any(|version| differs_by_version(old, new, &version.to_string())))
}

/// What `file` says if it is a manifest, and whether its dependencies differ from the committed ones.
async fn as_manifest(
    context: Context<'_>,
    repository: &Repository,
    file: &RepoPath,
) -> Result<(Option<Document>, bool), ShellError> {
    let name = last_segment(file.as_str());
    if !Document::recognises(name) {
        return Ok((None, false));
    }
    let [old, new] = before_and_after(context, repository, file).await?;
    let is_same = old.as_ref().zip(new.as_ref()).is_some_and(|(a, b)| has_same_ranges(name, a, b));
    let readable = [new, old].into_iter().flatten().find_map(|it| Document::parse(name, &it).ok());
    Ok((readable, !is_same))
}

/// The committed content of `file`, and that in the work tree.
async fn before_and_after(
    context: Context<'_>,
    repository: &Repository,
    file: &RepoPath,
) -> Result<[Option<Vec<u8>>; 2], ShellError> {
    let old = context.shell.committed_content(repository, file, MAX_COMPARED_BYTES).await?;
    let new = context.shell.read_file(&file.under(&repository.root), MAX_COMPARED_BYTES + 1).await;
    Ok([old, new.ok()])
}

fn has_same_ranges(name: &str, old: &[u8], new: &[u8]) -> bool {
    let ranges = |bytes| {
        let document = Document::parse(name, bytes).ok()?;
        Some(
            document
                .manifest()
                .entries
                .iter()
                .map(|it| (it.name.clone(), it.range.clone()))
                .collect::<Vec<_>>(),
        )
    };
    ranges(old).is_some_and(|old| Some(old) == ranges(new))
}

/// Whether some lines differ, and each of those has `version` where it had another version.
fn differs_by_version(old: &str, new: &str, version: &str) -> bool {
    let is_restated = |(old, new): (&str, &str)| {
        new.match_indices(version).any(|(at, _)| {
            let rest = old.strip_prefix(&new[..at]);
            let replaced = rest.and_then(|rest| rest.strip_suffix(&new[at + version.len()..]));
            replaced.is_some_and(|text| text.parse::<Version>().is_ok())
        })
    };
    let mut differing = old.lines().zip(new.lines()).filter(|(old, new)| old != new).peekable();
    old.lines().count() == new.lines().count()
        && differing.peek().is_some()
        && differing.all(is_restated)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_planned_version_may_take_the_place_of_another() {
        let old = "name = \"ui\"\nversion = \"1.0.0\"\n";
        for (new, is_version_only) in [
            ("name = \"ui\"\r\nversion = \"1.1.0\"\r\n", true),
            ("name = \"ui\"\nversion = \"9.0.0\"\n", false),
            ("name = \"ui\"\nversion = \"11.1.0\"\n", false),
            ("name = \"ux\"\nversion = \"1.1.0\"\n", false),
            ("name = \"ui\"\nversion = \"1.1.0\"\nbuild = \"x\"\n", false),
            (old, false),
        ] {
            assert_eq!(differs_by_version(old, new, "1.1.0"), is_version_only, "{new}");
        }
    }

    #[test]
    fn a_refusal_names_only_the_first_files() {
        let files = (0..12).map(|at| RepoPath::new(at.to_string())).collect();
        let text = Uncommitted { packages: vec!["ui".into()], files }.to_string();
        assert!(text.ends_with("8, 9 and 2 more"), "{text}");
    }
}
