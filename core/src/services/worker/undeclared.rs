//! What a build has left outside its outputs, although a later stage might miss it.

use std::fmt::{self, Display};
use std::path::Path;

use crate::base::{RepoPath, folders_around};
use crate::ports::SlotChanges;
use crate::protocols::mail::Assignment;

/// Where package managers put dependencies. Each machine installs its own.
const INSTALLATIONS: [&str; 5] = ["node_modules", ".venv", ".yarn", ".pnp.cjs", ".pnp.loader.mjs"];

/// The most paths that the advice adds to `buildOutputs`.
const MAX_SUGGESTED: usize = 8;

/// Why a build fails although its commands have succeeded.
pub(super) struct UndeclaredOutputs<'a> {
    assignment: &'a Assignment,
    /// At least one path. Those in the package come first.
    lost: Vec<&'a RepoPath>,
}

/// Fails if the `assignment` guards any of the `stray` changes.
pub(super) fn check<'a>(
    assignment: &'a Assignment,
    stray: &'a SlotChanges,
) -> Result<(), UndeclaredOutputs<'a>> {
    let Assignment { guarded, guards_checkout, caches, package, .. } = assignment;
    let holds = |outer: &RepoPath, inner: &RepoPath| outer.relative(inner.as_str()).is_some();
    // A new folder stands for all that is in it.
    let is_guarded = |path: &&RepoPath| {
        guarded.iter().any(|it| holds(it, path) || holds(path, it))
            || *guards_checkout && !may_hold_cache(path, caches)
    };
    let built = stray.new.iter().filter(|path| !is_installation(path));
    let mut lost: Vec<_> = built.chain(&stray.edited).filter(is_guarded).collect();
    lost.sort_by_key(|path| !holds(&package.dir, path));
    if lost.is_empty() { Ok(()) } else { Err(UndeclaredOutputs { assignment, lost }) }
}

fn is_installation(path: &RepoPath) -> bool {
    path.as_str().split('/').any(|name| INSTALLATIONS.contains(&name))
}

/// Whether `path` is one of `caches` or a folder around one. Any earlier task may have left that.
fn may_hold_cache(path: &RepoPath, caches: &[String]) -> bool {
    let folders = caches.iter().flat_map(|cache| folders_around(cache));
    folders.filter(|it| !it.is_empty()).any(|it| Path::new(path.as_str()).ends_with(it))
}

impl Display for UndeclaredOutputs<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Assignment { outputs, guards_checkout, package, .. } = self.assignment;
        write!(f, "the build has left {}", self.lost[0])?;
        if self.lost.len() > 1 {
            write!(f, " and {} more", self.lost.len() - 1)?;
        }
        write!(f, ", which would stay on the worker; ")?;

        let inside = self.lost.iter().map(|path| package.dir.relative(path.as_str()));
        match inside.collect::<Option<Vec<_>>>() {
            Some(inside) => {
                let more = (inside.len() > MAX_SUGGESTED).then_some("...");
                let added = inside.into_iter().take(MAX_SUGGESTED).chain(more);
                let all: Vec<_> = outputs.iter().map(String::as_str).chain(added).collect();
                write!(f, "write `buildOutputs: [{}]` to bring it back", all.join(", "))?;
            }
            None => write!(
                f,
                "buildOutputs can only be inside the package, so build into that or set `runOnly: orchestrator`"
            )?,
        }
        if *guards_checkout {
            write!(
                f,
                ", or write `buildOutputs: [{}]` if no later stage needs it",
                outputs.join(", ")
            )?;
        }
        Ok(())
    }
}
