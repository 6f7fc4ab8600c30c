//! Releases under a shared tag of which an earlier run has published only some packages.
//!
//! The tag marks the changes of all its packages as released, so it waits for the last of them. A later
//! run publishes the rest if it would release the same thing. Otherwise a person pins a higher version,
//! which all packages get. The tag is then never written, and its entries stay in the ledger, so that no
//! other branch can publish that version.

use semver::Prerelease;

use super::due::Due;
use super::edits::Edits;
use crate::base::{Bump, Channel, PackageName, Version, counter_of, quote};
use crate::model::workspace::Workspace;
use crate::planning::plan::{Note, Plan, Planned};
use crate::protocols::ledger::Entry;

/// A shared tag that still waits for packages.
pub(super) struct Unfinished {
    /// The packages that are published, as they were planned then. There is at least one.
    pub(super) published: Vec<Due>,
    pub(super) missing: Vec<PackageName>,
    /// Whether the files of any package of the tag have changed since.
    pub(super) has_changed: bool,
}

impl Unfinished {
    /// The entry of `planned`, if that is one of the versions that are published.
    pub(super) fn entry_of(&self, planned: &Planned) -> Option<&Entry> {
        let is_it = |due: &&Due| due.planned.id == planned.id && due.planned.next == planned.next;
        self.published.iter().find(is_it).map(|due| &due.entry)
    }

    /// Why `planned` may not be released while this tag waits, and what to do.
    pub(super) fn rejection(
        &self,
        workspace: &Workspace,
        plan: &Plan,
        planned: &Planned,
        edits: &Edits,
    ) -> Option<String> {
        let Due { tag, commit, planned: then, .. } = self.published.first()?;
        let (series, version) = (workspace[then.id].tag_series(), &then.next);
        let is_passed = planned.baseline.as_ref().is_some_and(|baseline| baseline > version);
        if workspace[planned.id].tag_series() != series || is_passed {
            return None;
        }
        let members = || plan.releasing().filter(|it| workspace[it.id].tag_series() == series);
        if planned.next > *version && members().any(|member| member.is_pinned) {
            return None;
        }
        let has_new_commits = |due: &Due| {
            let then = || due.planned.notes.iter().map(Note::content);
            let mut own = members().filter(|now| now.id == due.planned.id);
            own.any(|now| now.notes.iter().map(Note::content).ne(then()))
        };
        let difference = if planned.next != *version {
            format!("later commits call for {}", planned.next)
        } else if self.has_changed || members().any(|member| edits.concern(member.id)) {
            "files of its packages have changed since".into()
        } else if self.published.iter().any(has_new_commits) {
            "later commits concern a package that is already published".into()
        } else {
            return None;
        };
        let pin = after(version).max(planned.next.clone());
        let header = format!("release({}): {pin}", workspace[then.id].name);
        Some(format!(
            "{tag} was published from commit {} without {}, and {difference}. To finish that release, take \
             those changes back and release again. To give it up and release all packages as {pin}, run \
             `git commit --allow-empty -m {} -m 'Release-As: {pin}'`",
            commit.short(),
            self.missing.join(", "),
            quote(&header)
        ))
    }
}

/// The next version above `version` on its channel.
fn after(version: &Version) -> Version {
    if version.pre.is_empty() {
        return Bump::Patch.raise(version);
    }
    let counter = counter_of(version).and_then(|counter| counter.parse::<u64>().ok());
    let next = counter.map_or(0, |counter| counter.saturating_add(1));
    let pre = Prerelease::new(&format!("{}.{next}", Channel::of(version))).unwrap_or_default();
    Version { pre, ..version.clone() }
}
