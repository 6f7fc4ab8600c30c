//! The ledger as a value, and the changes that it takes.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::name::{NodeName, PackageName, RefName, RepositoryName, RunId, TagName};
use crate::object_id::ObjectId;
use crate::remote::Remote;
use crate::stored::{self, Moment, StoreError};
use crate::version::Version;
use crate::workspace::{PackageId, Workspace};

const FORMAT: u32 = 1;

/// What the ledger's ref holds.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Book {
    /// One more with each write.
    pub sequence: u64,
    /// The run that made the latest write. Two runs therefore never write the same document.
    pub writer: RunId,
    /// The publications without a tag on the remote, the oldest first.
    pub entries: Vec<Entry>,
}

/// One publication.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    /// The package.
    pub package: PackageName,
    /// Its version.
    pub version: String,
    /// The tag that it is due.
    pub tag: TagName,
    /// The source that was built.
    pub commit: ObjectId,
    /// The run that published it.
    pub run: RunId,
    /// The machine that ran the publish commands.
    pub node: NodeName,
    /// How far it has got.
    pub state: State,
    /// Whether its scripts have asked for a forge release.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub forge: bool,
    /// In a fleet, the revisions of other repositories that it was planned with.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub includes: BTreeMap<RepositoryName, ObjectId>,
}

/// How far a publication has got.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// Its commands may be running.
    Started,
    /// They have ended, and may or may not have reached the registry.
    Stopped,
    /// The registry has it.
    Published,
}

/// Why an entry cannot be settled. Each text ends in what to do.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Doubt {
    /// Its run's lease lasts until then.
    #[error(
        "that run may still be publishing it: its lease ends at {0} unless it is renewed; release again after that"
    )]
    Alive(Moment),
    /// Its run's lease could not be read.
    #[error(
        "that run may still be publishing it, and its lease cannot be read ({0}); release again"
    )]
    NoLease(StoreError),
    /// The registry lacks it, and its commands were never seen to end.
    #[error(
        "the registry does not have it yet, and its publisher may still be running; once that has stopped, run `dispat recover`"
    )]
    MayArrive,
    /// `verifyPublish` gave no answer.
    #[error(
        "verifyPublish cannot tell whether the registry has it; release again once it can, or run `dispat recover`"
    )]
    Unanswered,
    /// There is no `verifyPublish`, and `state.onUnknown` is `refuse`.
    #[error("nothing can tell whether the registry has it; look there, then run `dispat recover`")]
    Refused,
    /// It was published from a commit that is not part of this history.
    #[error(
        "it was published from a commit that HEAD does not reach; tag it on a commit that HEAD reaches, and push the tag"
    )]
    Elsewhere,
    /// Nothing says whether it was published, from a commit that is not part of this history.
    #[error(
        "it may have been published from a commit that HEAD does not reach; if the registry has it, tag it on a commit that HEAD reaches and push the tag, else run `dispat recover`"
    )]
    MaybeElsewhere,
    /// This checkout has its tag on another history.
    #[error(
        "it was published, and this checkout has its tag on a commit that HEAD does not reach; merge that commit, or delete the tag here"
    )]
    TaggedElsewhere,
    /// The workspace has no such package, or cannot read the version.
    #[error("the configuration has no such package; push its tag to take it out of the ledger")]
    Foreign,
}

/// One change of the ledger. Each names an entry by its package and version.
#[derive(Debug, Clone)]
pub(crate) enum Change {
    /// Its commands are about to run. It replaces an entry that was found to be owed.
    Start(Entry),
    Publish(Entry),
    /// These two are made only over the same run's `started`.
    Stop(Entry),
    Forget(Entry),
    /// Its tag is on the remote.
    Retire(Entry),
    /// Another run's entry was found to be owed. It goes only if it is as it was found.
    Dismiss(Entry),
}

impl Book {
    /// Reads the document of the ref `name`.
    pub fn parse(name: &RefName, document: &str) -> Result<Self, StoreError> {
        stored::parse(name, document, FORMAT)
    }

    /// The document.
    pub fn render(&self) -> String {
        stored::render(FORMAT, self)
    }

    /// The ledger at `name`, and its revision. One that was never written is empty.
    pub async fn read(
        remote: &Remote<'_>,
        name: &RefName,
    ) -> Result<(Option<ObjectId>, Self), StoreError> {
        Self::of(name, remote.read(name).await?)
    }

    pub(super) fn of(
        name: &RefName,
        found: Option<crate::ports::Entry>,
    ) -> Result<(Option<ObjectId>, Self), StoreError> {
        let Some(found) = found else { return Ok(Default::default()) };
        Ok((Some(found.revision), Self::parse(name, &found.document)?))
    }

    /// The publications whose commands may be running.
    pub fn started(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.state == State::Started)
    }

    /// What `writer` writes in order to make `changes`.
    pub(crate) fn after<'c>(
        &self,
        writer: &RunId,
        changes: impl IntoIterator<Item = &'c Change>,
    ) -> Self {
        let (sequence, entries) = (self.sequence.wrapping_add(1), self.entries.clone());
        let mut next = Self { sequence, writer: writer.clone(), entries };
        changes.into_iter().for_each(|change| next.apply(change));
        next
    }

    fn apply(&mut self, change: &Change) {
        use Change::{Dismiss, Forget, Publish, Retire, Start, Stop};
        let (Start(new) | Publish(new) | Stop(new) | Forget(new) | Retire(new) | Dismiss(new)) =
            change;
        let at = self.entries.iter().position(|old| old.is_of(new));
        let old = at.map(|at| &self.entries[at]);
        let is_own_start = old.is_some_and(|old| old.state == State::Started && old.run == new.run);
        let state = match change {
            Retire(_) => None,
            _ if old.is_some_and(|old| old.state == State::Published) => return,
            Start(_) => Some(State::Started),
            Publish(_) => Some(State::Published),
            Stop(_) if is_own_start => Some(State::Stopped),
            Forget(_) if is_own_start => None,
            Dismiss(_) if old == Some(new) => None,
            Stop(_) | Forget(_) | Dismiss(_) => return,
        };
        at.map(|at| self.entries.remove(at));
        self.entries.extend(state.map(|state| Entry { state, ..new.clone() }));
    }
}

impl Entry {
    /// Its package and version, unless `workspace` has no such package.
    pub(crate) fn locate(&self, workspace: &Workspace) -> Option<(PackageId, Version)> {
        let (id, _) = workspace.packages().find(|(_, package)| package.name == self.package)?;
        Some((id, self.version.parse().ok()?))
    }

    /// Whether both are about the same version of the same package.
    pub fn is_of(&self, other: &Self) -> bool {
        self.package == other.package && self.version == other.version
    }
}

impl State {
    /// The word that the ledger knows it by.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Started => "started",
            Self::Stopped => "stopped",
            Self::Published => "published",
        }
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { package, version, run, node, commit, state, .. } = self;
        write!(
            f,
            "the ledger has {package} {version} as {} (run {run}, on {node}, from commit {})",
            state.as_str(),
            commit.short()
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DOCUMENT: &str = concat!(
        r#"{"format":1,"sequence":4,"writer":"a","entries":[{"package":"ui","version":"1.0.0","tag":"ui@1.0.0","#,
        r#""commit":"0123456789012345678901234567890123456789","run":"a","node":"ci","state":"started","forge":true}]}"#,
        "\n"
    );

    fn book() -> Book {
        Book::parse(&"refs/x".into(), DOCUMENT).unwrap()
    }

    #[test]
    fn format_1_reads_and_writes_as_it_always_has() {
        assert_eq!(book().render(), DOCUMENT);
    }

    #[test]
    fn only_a_tag_ends_published_and_only_its_run_ends_started() {
        use Change::{Dismiss, Forget, Publish, Retire, Start, Stop};
        use State::{Published, Started, Stopped};
        let own = || book().entries.remove(0);
        let other = || Entry { run: "b".into(), ..own() };
        let after = |changes: &[Change]| {
            book().after(&"b".into(), changes).entries.pop().map(|it| it.state)
        };
        assert_eq!(after(&[Stop(own())]), Some(Stopped));
        assert_eq!(after(&[Forget(own())]), None);
        assert_eq!(after(&[Stop(other()), Forget(other()), Dismiss(other())]), Some(Started));
        assert_eq!(after(&[Stop(own()), Forget(own()), Dismiss(own())]), Some(Stopped));
        assert_eq!(after(&[Publish(other()), Start(own()), Forget(own())]), Some(Published));
        assert_eq!(after(&[Forget(own()), Publish(other())]), Some(Published));
        assert_eq!(after(&[Publish(own()), Retire(other())]), None);
    }
}
